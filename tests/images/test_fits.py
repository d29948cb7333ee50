import gzip
import resource

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable
from image_harness import SHAPE, ImageTest, levels, noise


def sky(axes=2):
    wcs = WCS(naxis=axes)
    wcs.wcs.ctype = ["RA---TAN", "DEC--TAN", "FREQ", "STOKES"][:axes]
    wcs.wcs.crval = [83.8, -5.4, 1.4e9, 1][:axes]
    wcs.wcs.crpix = [20.5, 17, 1, 1][:axes]
    wcs.wcs.cdelt = [-1e-3, 1e-3, 1e6, 1][:axes]
    return wcs


def table():
    return fits.BinTableHDU.from_columns([fits.Column("flux", "E", array=np.arange(99))])


class Fits(ImageTest):
    def write(self, *hdus, name="a.fits", **options):
        if not isinstance(hdus[0], fits.PrimaryHDU):
            hdus = (fits.PrimaryHDU(), *hdus)
        with (self.folder / name).open("wb") as file:
            fits.HDUList(list(hdus)).writeto(file, **options)
        return name

    def assert_as_astropy(self, name, **options):
        self.assert_reads(name, np.squeeze(fits.getdata(self.folder / name)), **options)

    def test_every_type_of_pixel(self):
        for dtype in "u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8":
            pixels = levels(np.iinfo(dtype).max, dtype=dtype)
            self.assert_reads(self.write(fits.PrimaryHDU(pixels)), pixels)
        for dtype in "f4", "f8":
            self.assert_reads(self.write(fits.PrimaryHDU(noise(dtype=dtype))), noise(dtype=dtype))

    def test_scaled_pixels_with_blanks_under_a_mask(self):
        stored = levels(999, dtype=np.int16)
        stored[3, 5] = -32768
        mask = self.write(fits.PrimaryHDU((stored >= 0).astype(np.uint8)), name="mask.fits")
        expected = np.where(stored < 0, np.nan, stored * 0.25 - 7)
        for kind in fits.PrimaryHDU, fits.CompImageHDU:
            hdu = kind(stored.copy(), do_not_scale_image_data=True)
            hdu.header.update(BSCALE=0.25, BZERO=-7, BLANK=-32768)
            name = self.write(hdu)
            np.testing.assert_array_equal(fits.getdata(self.folder / name), expected)
            self.assert_reads(name, expected, shared=["--mask", mask])
            self.assert_unreadable(name, "at 1 pixel, the first in row 3 and column 5")

    def test_nan_in_plain_and_compressed_floats(self):
        pixels = noise()
        pixels[3, 5] = np.nan
        np.save(self.folder / "mask.npy", np.isfinite(pixels))
        for hdu in [
            fits.PrimaryHDU(pixels),
            fits.CompImageHDU(pixels),
            fits.CompImageHDU(pixels, compression_type="GZIP_2", quantize_level=0),
        ]:
            self.assert_as_astropy(self.write(hdu), shared=["--mask=mask.npy"])

    def test_compressed_tiles(self):
        counts = levels(60000, dtype=np.uint16)
        for pixels, options in [
            (counts, {}),
            (counts, {"compression_type": "GZIP_1", "tile_shape": (16, 16)}),
            (counts.astype(np.int32), {"compression_type": "HCOMPRESS_1"}),
            (levels(dtype=np.int16), {"compression_type": "PLIO_1"}),
            (noise(), {"quantize_method": 1, "dither_seed": 5}),
            (noise((2, *SHAPE)), {"quantize_method": 2, "dither_seed": 5}),
        ]:
            self.assert_as_astropy(self.write(fits.CompImageHDU(pixels, **options), name="a.fz"))

    def test_compression_that_cfitsio_would_misread_is_refused(self):
        wide = fits.CompImageHDU(levels(dtype=np.int64), compression_type="GZIP_1")
        self.assert_unreadable(self.write(wide), "64-bit integers compressed by GZIP_1")
        exact = fits.CompImageHDU(noise(), quantize_level=0)
        self.assert_unreadable(self.write(exact), "unquantised floats compressed by RICE_1")

    def test_gzip_and_an_unfilled_last_block(self):
        name = self.write(fits.PrimaryHDU(noise()))
        packed = gzip.compress((self.folder / name).read_bytes())
        (self.folder / "a.FITS.gz").write_bytes(packed)
        self.assert_reads("a.FITS.gz", noise())
        self.assert_reads(self.rewritten(name, lambda b: b[: 2880 + noise().nbytes]), noise())
        self.assert_unreadable(self.rewritten("a.FITS.gz", lambda b: b[:-99]), "ends before")
        wrong_sum = self.rewritten("a.FITS.gz", lambda b: b[:-8] + bytes(4) + b[-4:])
        self.assert_unreadable(wrong_sum, "damaged")

    def test_the_choice_of_an_extension(self):
        first, second, weights = noise(), noise()[::-1], levels()
        name = self.write(
            table(),
            fits.ImageHDU(np.arange(9.0), name="WAVE"),
            fits.ImageHDU(first, name="SCI", ver=1),
            fits.CompImageHDU(weights, name="WHT"),
            fits.ImageHDU(second, name="SCI", ver=2),
        )
        self.assert_reads(name, first)
        self.assert_reads(name, weights, "--hdu=wht")
        self.assert_reads(name, second, "--hdu=5")
        self.assert_reads(name, second, "--hdu=SCI,2")
        mean = self.stats(name, "--mask", name, "--mask-hdu=WHT")["S0"].flat[0]
        self.assertAlmostEqual(mean, np.average(first.astype(float), weights=weights), 12)
        for hdu in "6", "ERR", "SCI,3", "-1", "9" * 99:
            self.assert_unreadable(name, "it has no HDU", f"--hdu={hdu}")
        for hdu in "0", "1", "WAVE":
            self.assert_unreadable(name, "has no image", f"--hdu={hdu}")
        self.assert_unreadable("expected.npy", "only a FITS file", "--hdu=1")

    def test_further_axes(self):
        for lead in (1,), (1, 1), (3,), (1, 3), (3, 1):
            self.assert_as_astropy(self.write(fits.PrimaryHDU(noise((*lead, *SHAPE)))))
        self.assert_refused("holds 3 images", "scatter", "synthesize", "a.fits", "--out=b.fits")
        cube = self.write(fits.PrimaryHDU(noise((2, 3, *SHAPE))))
        self.assert_unreadable(cube, "more than three axes")
        deep = self.write(fits.PrimaryHDU(noise((1,) * 5 + SHAPE)))
        self.assert_unreadable(deep, "limit of 6 axes")

    def test_a_name_is_only_a_name(self):
        (self.folder / "file:").mkdir()
        (self.folder / "~").mkdir()
        self.write(fits.PrimaryHDU(levels()))
        for name in "a[1].fits", "!a.fits", "file://a.fits", "~/a.fits", " a.fits", "b(a).fits":
            self.assert_reads(self.write(fits.PrimaryHDU(noise()), name=name), noise())
            with self.synthesize(name, name).open("rb") as file:
                self.assertEqual(fits.getdata(file).dtype, ">f8")
        np.testing.assert_array_equal(fits.getdata(self.folder / "a.fits"), levels())
        self.assert_unreadable("a.fits[0]", "--hdu")
        (self.folder / "a.fits").rename(self.folder / "a.fits.gz")
        self.assert_unreadable("a.fits", "No such file")

    def test_bad_files_are_refused_with_the_cause(self):
        self.assert_unreadable(self.write(table()), "only tables")
        for hdu in fits.PrimaryHDU(noise()), fits.CompImageHDU(noise(), quantize_level=999):
            cut = self.rewritten(self.write(hdu), lambda b: b[:-2880])
            self.assert_unreadable(cut, "ends before the image")
        name = self.write(fits.PrimaryHDU(noise()))
        width = b"NAXIS1  = %20d"
        for cause, change in [
            ("not a FITS file", lambda b: b""),
            ("not a FITS file", lambda b: b"<html>Not found</html>"),
            ("cfitsio finds a fault", lambda b: b[:200]),
            ("limit of 2^27", lambda b: b.replace(width % SHAPE[1], width % 10**7)),
        ]:
            self.assert_unreadable(self.rewritten(name, change), cause)

    def test_a_synthesis_keeps_the_header_that_is_still_true(self):
        header = sky(4).to_header()
        header.update(BUNIT="Jy/beam", BMAJ=0.004, OBJECT="Orion " * 20, DATAMAX=999)
        header["HIERARCH ESO DET GAIN"] = 2.5
        header["HISTORY"] = "Cleaned"
        stored = levels(60000, (1, 1, *SHAPE), np.uint16)
        for kind in fits.PrimaryHDU, fits.ImageHDU, fits.CompImageHDU:
            name = self.write(kind(stored, header), checksum=True)
            with fits.open(self.synthesize(name, "new.fits")) as (new,):
                new.verify("exception")
                self.assertEqual(new.data.shape, stored.shape)
                np.testing.assert_array_equal(
                    new.data[0, 0], np.load(self.synthesize(name, "new.npy"))
                )
                structure = {"SIMPLE", "BITPIX", "EXTEND", "COMMENT", "NAXIS"}
                self.assertEqual(
                    {key for key in new.header if key.rstrip("1234") not in structure},
                    set(header) - {"DATAMAX"},
                )
                for key in set(header) - {"DATAMAX", "HISTORY"}:
                    self.assertEqual(new.header[key], header[key])
                self.assertRegex(str(new.header["HISTORY"]), "Cleaned\nSynthetic")

    def test_coordinates_stay_readable_without_their_tables_of_distortion(self):
        wcs = sky()
        wcs.cpdis1 = wcs.cpdis2 = DistortionLookupTable(noise((4, 4)), (0, 0), (0, 0), (9, 9))
        hdus = wcs.to_fits()
        hdus[0].data = noise()
        with fits.open(self.synthesize(self.write(*hdus), "new.fits")) as new:
            found = WCS(new[0].header, new).all_pix2world([[3, 4]], 0)
        np.testing.assert_allclose(found, sky().all_pix2world([[3, 4]], 0), 1e-12)

    def test_a_card_with_an_unlawful_name_does_not_cost_the_synthesis(self):
        name = self.write(fits.PrimaryHDU(noise(), fits.Header({"CCD_TEMP": -20, "GAIN": 2})))
        odd = self.rewritten(name, lambda b: b.replace(b"CCD_TEMP", b"CCD TEMP"))
        self.assertEqual(fits.getval(self.synthesize(odd, "new.fits"), "GAIN"), 2)

    def test_a_failed_write_leaves_the_old_file(self):
        name = self.write(fits.PrimaryHDU(noise()))
        old = self.synthesize(name, "new.fits").read_bytes()
        self.assert_refused(
            "File too large",
            *("scatter", "synthesize", name, "--levels=1", "--iterations=1", "--out=new.fits"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        )
        self.assertEqual((self.folder / "new.fits").read_bytes(), old)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), [name, "new.fits"])

    def test_a_build_without_cfitsio_says_so_before_the_work(self):
        self.hide_modules()
        self.assert_unreadable(self.write(fits.PrimaryHDU(noise())), "need a build with cfitsio")
        self.assert_refused("with cfitsio", "scatter", "synthesize", "absent.npy", "--out=a.fits")
