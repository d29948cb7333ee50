import numpy as np
import tifffile
from image_harness import LUMINANCE, SHAPE, ImageTest, levels, noise
from PIL import Image

COLOUR = levels(shape=(*SHAPE, 3))
DEEP = levels(65535, dtype=np.uint16)


class Tiff(ImageTest):
    def write(self, pixels, photometric="minisblack", **options):
        tifffile.imwrite(self.folder / "a.tif", pixels, photometric=photometric, **options)
        return "a.tif"

    def with_tags(self, name, **values):
        with tifffile.TiffFile(self.folder / name, mode="r+") as file:
            for tag, value in values.items():
                file.pages[0].tags[tag].overwrite(value)
        return name

    def by_pillow(self, picture, **options):
        """Its name, and its luminance as Pillow reads it back."""
        picture.save(self.folder / "a.TIFF", **options)
        with Image.open(self.folder / "a.TIFF") as saved:
            return "a.TIFF", np.asarray(saved.convert("RGB")) @ LUMINANCE / 255

    def test_levels_go_from_0_to_1_and_measurements_are_as_stored(self):
        self.assert_reads(self.write(levels()), levels() / 255)
        self.assert_reads(self.write(DEEP), DEEP / 65535)
        for pixels in [
            levels(2**32 - 1, dtype=np.uint32),
            *(levels(100, dtype=dtype) - 50 for dtype in ("i1", "i2", "i4")),
            *(noise(dtype=dtype) for dtype in ("f2", "f4", "f8")),
        ]:
            self.assert_reads(self.write(pixels, byteorder=">"), pixels)

    def test_strips_tiles_and_compression(self):
        for options in [
            {"rowsperstrip": 5, "byteorder": ">"},
            {"tile": (16, 32), "bigtiff": True},
            {"tile": (64, 64), "compression": "zlib", "predictor": True},
        ]:
            self.assert_reads(self.write(DEEP, **options), DEEP / 65535)
        for compression in "tiff_lzw", "packbits", "jpeg":
            self.assert_reads(*self.by_pillow(Image.fromarray(COLOUR), compression=compression))
        picture = Image.fromarray(COLOUR).convert("YCbCr")
        self.assert_reads(*self.by_pillow(picture, compression="jpeg"))

    def test_samples_that_are_not_whole_bytes(self):
        picture = Image.fromarray(levels() > 99)
        self.assert_reads(*self.by_pillow(picture, compression="group4"))
        for bits in 4, 12:
            pixels = levels(2**bits - 1, dtype=np.uint16)
            digits = pixels[..., None] >> np.arange(bits)[::-1] & 1
            name = self.write(np.packbits(digits.reshape(SHAPE[0], -1), 1))
            self.with_tags(name, BitsPerSample=bits, ImageWidth=SHAPE[1])
            self.assert_reads(name, pixels / (2**bits - 1))

    def test_min_is_white(self):
        self.assert_reads(self.write(DEEP, "miniswhite"), 1 - DEEP / 65535)
        self.assert_reads(self.write(noise(), "miniswhite"), noise())

    def test_colour_is_taken_as_luminance(self):
        pixels = levels(65535, (*SHAPE, 4), np.uint16)
        expected = pixels[..., :3] @ LUMINANCE / 65535
        self.assert_reads(self.write(pixels[..., :3], "rgb", tile=(16, 16)), expected)
        self.assert_reads(self.write(pixels, "rgb"), expected)
        planes = np.moveaxis(pixels, 2, 0)
        self.assert_reads(self.write(planes, "rgb", planarconfig="separate"), expected)
        floats = noise((*SHAPE, 3))
        self.assert_reads(self.write(floats, "rgb"), floats @ LUMINANCE)

    def test_palettes_of_8_and_16_bits(self):
        self.assert_reads(*self.by_pillow(Image.fromarray(COLOUR).quantize()))
        for white in 255, 65535:
            palette = levels(white, (3, 256), np.uint16)
            name = self.write(levels(), "palette", colormap=palette)
            self.assert_reads(name, (LUMINANCE @ palette / white)[levels()])

    def test_pages_and_channels_are_a_stack(self):
        stack = noise((2, 3, *SHAPE))
        self.assert_reads(self.write(stack, imagej=True), stack.reshape(6, *SHAPE))
        self.assert_reads(self.write(stack, planarconfig="separate"), stack.reshape(6, *SHAPE))
        channels = self.write(np.moveaxis(stack[0], 0, 2), planarconfig="contig")
        self.assert_reads(channels, stack[0])
        self.assert_refused("holds 3 images", "scatter", "synthesize", channels, "--out=new.png")

    def test_thumbnails_and_alpha_are_left_out(self):
        self.write(levels(shape=(9, 9)), subfiletype=1, metadata=None)
        self.assert_reads(self.write(DEEP, append=True, metadata=None), DEEP / 65535)
        self.assert_reads(*self.by_pillow(Image.fromarray(levels(shape=(*SHAPE, 2)))))

    def test_missing_data_are_not_made_up(self):
        for options in {}, {"tile": (16, 16)}, {"compression": "zlib"}:
            cut = self.rewritten(self.write(DEEP, **options), lambda b: b[:-50])
            self.assert_unreadable(cut, "cut short")
        stack = noise((3, *SHAPE))
        cut = self.rewritten(self.write(stack), lambda b: b[: len(b) // 2])
        self.assert_unreadable(cut, "cut short")
        self.assert_unreadable(self.write(stack, imagej=True, truncate=True), "stack of 3")
        name, _ = self.by_pillow(Image.fromarray(COLOUR), compression="jpeg")
        self.assert_unreadable(self.with_tags(name, StripByteCounts=900), "cut short")

    def test_bad_files_are_refused_with_the_cause(self):
        self.assert_unreadable(self.write(levels(shape=(*SHAPE, 4)), "separated"), "CMYK")
        self.assert_unreadable(self.write(noise(dtype=np.complex64)), "must be real")
        volume = self.write(noise((2, *SHAPE)), volumetric=True, tile=(16, 16))
        self.assert_unreadable(volume, "volume")
        self.assert_unreadable(
            self.rewritten(volume, lambda b: b"This is no picture"), "Not a TIFF"
        )
        self.write(DEEP)
        self.assert_unreadable(self.write(DEEP[:20], append=True), "differ in size")
        vast = self.with_tags(self.write(DEEP, compression="zlib"), ImageWidth=10**7)
        self.assert_unreadable(vast, "limit of 2^27")

    def test_a_synthesis_has_the_depth_of_the_original(self):
        for pixels, mode in (levels(), "L"), (DEEP, "I;16"), (noise(), "I;16"):
            with Image.open(self.synthesize(self.write(pixels), "new.png")) as new:
                self.assertEqual((new.mode, new.size), (mode, SHAPE[::-1]))

    def test_a_build_without_libtiff_says_so(self):
        self.hide_modules()
        self.assert_unreadable(self.write(DEEP), "need a build with libtiff")
