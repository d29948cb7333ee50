import ast
import math
import random
import statistics
import struct
import zipfile
import zlib

from harness import ProgramTest, npy_bytes

HEIGHT, WIDTH = 18, 21
RANDOM = random.Random(1)
LEVELS = [
    round(128 + 60 * math.sin(x + y / 2) + RANDOM.uniform(-40, 40))
    for y in range(HEIGHT)
    for x in range(WIDTH)
]


def png_bytes(pixels, bits, colour_type, extra=(), size=(WIDTH, HEIGHT)):
    """`pixels` has the bytes of each."""
    rows = b"".join(b"\0" + b"".join(pixels[y * WIDTH :][:WIDTH]) for y in range(HEIGHT))
    header = struct.pack(">IIBBxxx", *size, bits, colour_type)
    chunks = [b"IHDR" + header, *extra, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def elements(npy):
    header, data = npy.split(b"\n", 1)
    if b"<c16" in header:
        return [complex(*parts) for parts in struct.iter_unpack("<2d", data)]
    return [value for (value,) in struct.iter_unpack("<d", data)]


GREY = png_bytes([bytes([v]) for v in LEVELS], 8, 0)


class Scatter(ProgramTest):
    def write(self, name, content):
        (self.folder / name).write_bytes(content)
        return name

    def array(self, name, values, shape=(HEIGHT, WIDTH)):
        return self.write(name, npy_bytes(values, shape))

    def stats(self, *arguments):
        self.bk("scatter", "stats", *arguments, "--out", "stats.npz")
        with zipfile.ZipFile(self.folder / "stats.npz") as archive:
            return {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}

    def mean(self, *arguments):
        return elements(self.stats(*arguments)["S0"])[0]

    def test_members_and_their_shapes(self):
        members = self.stats(
            self.array("two.npy", LEVELS * 2, (2, HEIGHT, WIDTH)), "--scales=2", "--orientations=3"
        )
        shapes = [(2,), (2, 3), (2, 3), (3, 3, 3), (4, 3, 3, 3)]
        self.assertEqual(
            {
                name: ast.literal_eval(data[10 : data.index(b"}") + 1].decode())["shape"]
                for name, data in members.items()
            },
            {
                f"{kind}S{i}": (2, 1, *shape)
                for kind in ("", "sigma")
                for i, shape in enumerate(shapes)
            },
        )

    def test_every_kind_of_png_gives_the_same_statistics(self):
        expected = self.stats(self.write("grey.png", GREY))
        palette = b"PLTE" + bytes(255 - i // 3 for i in range(768))
        for name, content in {
            "16 bits.png": png_bytes([bytes([v, v]) for v in LEVELS], 16, 0),
            "colour.PNG": png_bytes([bytes([v] * 3) for v in LEVELS], 8, 2),
            "alpha.png": png_bytes([bytes([v] * 6 + [255] * 2) for v in LEVELS], 16, 6),
            "palette.png": png_bytes([bytes([255 - v]) for v in LEVELS], 8, 3, [palette]),
            "gamma.png": png_bytes([bytes([v]) for v in LEVELS], 8, 0, [b"gAMA\0\1\x86\xa0"]),
        }.items():
            self.assertTrue(self.stats(self.write(name, content)) == expected, name)

    def test_colour_is_taken_as_luminance(self):
        green = self.write("green.png", png_bytes([bytes([0, v, 0]) for v in LEVELS], 8, 2))
        self.assertAlmostEqual(self.mean(green), 0.7152 * statistics.mean(LEVELS) / 255, 12)

    def test_nan_under_a_zero_mask(self):
        image = self.array("image.npy", [math.nan, *LEVELS[1:]])
        mask = self.array("mask.npy", [0] + [1] * (len(LEVELS) - 1))
        self.assertAlmostEqual(self.mean(image, "--mask", mask), statistics.mean(LEVELS[1:]), 10)

    def test_bad_images_are_refused_with_the_cause(self):
        for name, cause in {
            self.array("small.npy", LEVELS[:64], (8, 8)): "too small",
            self.array("flat.npy", [3] * len(LEVELS)): "constant",
            self.array("gap.npy", [*LEVELS[1:], math.inf]): "row 17 and column 20",
            self.array("line.npy", LEVELS, (len(LEVELS),)): "[H, W]",
            self.write("cut.png", GREY[:99]): "ends before",
            self.write("text.png", b"This is no picture."): "Not a PNG",
            self.write("vast.png", png_bytes([], 8, 0, size=(10**5, 10**5))): "limit",
            "absent.png": "No such file",
            "photo.bmp": "does not end in .png",
        }.items():
            self.assert_refused(cause, "scatter", "stats", name)
            self.assert_refused(cause, "scatter", "synthesize", name, "--out", "new.png")
        self.assertFalse((self.folder / "new.png").exists())

    def test_stripes_are_too_regular_to_synthesize(self):
        stripes = self.array("stripes.npy", [i % WIDTH % 2 for i in range(len(LEVELS))])
        self.assert_refused("too regular", "scatter", "synthesize", stripes, "--out=new.npy")

    def test_a_texture_on_a_large_offset_is_kept(self):
        image = self.array("image.npy", [1e12 + level for level in LEVELS])
        self.bk("scatter", "synthesize", image, "--iterations=5", "--out=new.npy")
        self.assertTrue(10 < statistics.stdev(self.read_npy("new.npy")[1]) < 255)

    def test_an_image_that_the_precision_makes_constant_is_refused(self):
        image = self.array("image.npy", [1e12 + level for level in LEVELS])
        self.assert_refused("Subtract its mean", "scatter", "stats", image, "--precision=float32")

    def test_it_warns_of_errors_that_underflow(self):
        image = self.array("image.npy", [1e-14 * level for level in LEVELS])
        process = self.start("scatter", "stats", image, "--precision=float32")
        self.assertIn("too small for float32", process.communicate()[1])

    def test_synthesis_gives_a_new_image_of_the_same_kind(self):
        command = ["scatter", "synthesize", self.write("grey.png", GREY), "--iterations=40"]
        report = self.json(*command, "--out", "new.npy")
        self.assertEqual([level["width"] for level in report["levels"]], [10, 21])
        self.assertLess(report["loss"], report["noise_loss"] / 100)
        header, values = self.read_npy("new.npy")
        self.assertEqual(header["shape"], (HEIGHT, WIDTH))
        found, wanted = self.stats("new.npy"), self.stats("grey.png")
        distances = [
            abs((a - b) / error) ** 2
            for s in ("S0", "S1", "S2", "S3", "S4")
            for a, b, error in zip(
                *map(elements, [found[s], wanted[s], wanted["sigma" + s]]), strict=True
            )
        ]
        self.assertAlmostEqual(statistics.mean(distances) / report["loss"], 1, 2)
        self.assertLess(abs(statistics.correlation(values, LEVELS)), 0.9)

        self.bk(*command, "--out", "new.png")
        self.assertEqual((self.folder / "new.png").read_bytes()[:33], GREY[:33])
        self.assertAlmostEqual(self.mean("new.png"), statistics.mean(values), 2)
