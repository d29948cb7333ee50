"""bk radar image."""

import cmath
import math
import zipfile

from harness import ProgramTest, complex_npy_bytes, npy_bytes
from test_radar import png_chunks

LIGHT = 299_792_458
GRID = ["--size", "16", "--spacing", "0.5"]


def write_flight(path, phase_error=0.0, pulses=21):
    """One reflector of amplitude 2, at x = 1.5 and y = -2."""
    frequencies = [9.5e9 + 2e7 * k for k in range(16)]
    positions = [(7000, 12 * (p - pulses // 2), 7000) for p in range(pulses)]
    ranges = [math.hypot(*position) for position in positions]
    samples = [
        cmath.rect(
            2,
            phase_error * (2 * p / pulses - 1) ** 2
            - 4 * math.pi * f * (math.dist(positions[p], (1.5, -2, 0)) - ranges[p]) / LIGHT,
        )
        for p in range(pulses)
        for f in frequencies
    ]
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("samples.npy", complex_npy_bytes(samples, (pulses, 16)))
        file.writestr("frequencies.npy", npy_bytes(frequencies, (16,)))
        file.writestr("positions.npy", npy_bytes([x for p in positions for x in p], (pulses, 3)))
        file.writestr("reference_ranges.npy", npy_bytes(ranges, (pulses,)))


class RadarImage(ProgramTest):
    def test_a_reflector_is_found_at_its_place_with_its_amplitude(self):
        write_flight(self.folder / "a.npz")
        for options in [], ["--window", "kaiser,4"], ["a.npz"]:
            command = ["radar", "image", "a.npz", *options, *GRID, "--precision", "float64"]
            peak = self.json(*command, "--out", "image.npy")["peak"]
            self.assertEqual((peak["x"], peak["y"]), (1.5, -2))
            header, parts = self.read_npy("image.npy")
            self.assertEqual((header["descr"], header["shape"]), ("<c16", (16, 16)))
            place = 2 * (4 * 16 + 11)
            self.assertLess(abs(complex(*parts[place : place + 2]) - 2), 0.02)

    def test_autofocus_restores_the_entropy(self):
        write_flight(self.folder / "clean.npz")
        write_flight(self.folder / "a.npz", phase_error=5)
        clean = self.json("radar", "image", "clean.npz", *GRID)["entropy"]
        found = self.json("radar", "image", "a.npz", *GRID, "--autofocus")
        self.assertGreater(found["initial_entropy"], 1.3 * clean)
        self.assertLess(found["entropy"], 1.01 * clean)
        self.assertEqual(len(found["phases"]), 21)

    def test_a_picture(self):
        write_flight(self.folder / "a.npz")
        self.assertIn("wrote a.png", self.bk("radar", "image", "a.npz", *GRID, "--out", "a.png"))
        self.assertTrue(png_chunks((self.folder / "a.png").read_bytes())[b"IDAT"])

    def test_bad_commands(self):
        write_flight(self.folder / "a.npz")
        for text, arguments in [
            ("absent.npz", ["absent.npz"]),
            ("must be a .npz or a .mat file", ["a.txt"]),
            ("--spacing: 0 is not positive", ["a.npz", "--spacing", "0"]),
            ("--size", ["a.npz", "--size", "20000"]),
            ("--out", ["a.npz", "--out", "a.gif"]),
            ("--autofocus", ["a.npz", "--iterations", "3"]),
        ]:
            self.assert_refused(text, "radar", "image", *arguments)
