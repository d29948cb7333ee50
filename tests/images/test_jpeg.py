import struct

import numpy as np
from image_harness import LUMINANCE, SHAPE, ImageTest, levels
from PIL import Image

COLOUR = levels(shape=(*SHAPE, 3))


class Jpeg(ImageTest):
    def write(self, pixels, mode=None, name="a.jpg", **options):
        Image.fromarray(pixels).convert(mode).save(self.folder / name, **options)
        return name

    def by_pillow(self, name):
        with Image.open(self.folder / name) as picture:
            return np.asarray(picture.convert("RGB")) @ LUMINANCE / 255

    def test_grey_and_colour_in_each_coding(self):
        for pixels in levels(), COLOUR:
            for options in {}, {"progressive": True}, {"subsampling": 0, "restart_marker_rows": 1}:
                name = self.write(pixels, name="a.JPEG", **options)
                self.assert_reads(name, self.by_pillow(name))

    def test_what_cameras_add_is_harmless(self):
        name = self.write(COLOUR)
        padded = self.rewritten(name, lambda b: b.replace(b"\xff\xda", b"\0\0\xff\xda") + b"more")
        self.assert_reads(padded, self.by_pillow(name))

    def test_missing_data_are_not_made_up(self):
        for progressive in False, True:
            name = self.write(COLOUR, progressive=progressive)
            self.assert_unreadable(self.rewritten(name, lambda b: b[:-50]), "ends before")
            self.assert_unreadable(self.rewritten(name, lambda b: b[:-50] + b[-2:]), "Corrupt")

    def test_bad_files_are_refused_with_the_cause(self):
        self.assert_unreadable(self.write(COLOUR, "CMYK"), "CMYK")
        self.assert_unreadable(self.write(COLOUR, format="PNG"), "Not a JPEG")
        name, size = self.write(COLOUR), struct.pack(">HH", *SHAPE)
        self.assert_unreadable(self.rewritten(name, lambda b: b""), "Empty")
        vast = self.rewritten(name, lambda b: b.replace(size, struct.pack(">HH", 60000, 60000), 1))
        self.assert_unreadable(vast, "limit of 2^27")

    def test_a_synthesis_is_a_png_of_8_bits(self):
        with Image.open(self.synthesize(self.write(COLOUR), "new.png")) as new:
            self.assertEqual((new.mode, new.size), ("L", SHAPE[::-1]))

    def test_a_build_without_libjpeg_says_so(self):
        self.hide_modules()
        self.assert_unreadable(self.write(COLOUR), "need a build with libjpeg")
