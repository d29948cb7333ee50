import cmath
import csv
import itertools
import math
import os
import random
import signal
import struct
import subprocess
import unittest
import zlib

from harness import DATA, SANITIZED, ProgramTest, complex_npy_bytes, npy_bytes
from test_radar import gif_frame_count, png_chunks

LIGHT = 299_792_458
RADAR = "--carrier 77e9 --slope 30e12 --sample-rate 10e6 --chirp-period 120e-6".split()
DETECT = ["radar", "detect", "cube.npy", *RADAR]
SHAPE = (16, 8, 32)
METRES, SPEED = LIGHT * 10e6 / (2 * 30e12 * 32), LIGHT / (2 * 77e9 * 120e-6 * 16)
# Range, velocity, angle and amplitude, the strongest first. The last two share a cell.
TARGETS = [(10.3, -5.2, 41, 1), (33.1, 6.4, -25, 0.7), (33.1, 6.4, 5, 0.4)]


def frame(targets, shape=SHAPE, transmitters=1):
    draws, samples = random.Random(1), []
    for chirp, channel, n in itertools.product(*map(range, shape)):
        time = (chirp + channel * transmitters // shape[1] / transmitters) * 120e-6
        sample = complex(draws.gauss(0, 0.1), draws.gauss(0, 0.1))
        for r, v, angle, amplitude in targets:
            turns = 2 * (30e12 * r * n / 10e6 + v * 77e9 * time) / LIGHT
            sample += cmath.rect(
                amplitude, math.tau * (turns + channel * math.sin(math.radians(angle)) / 2)
            )
        samples.append(sample)
    return samples


def in_fortran_order(values, shape):
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    offsets = [range(0, size * stride, stride) for size, stride in zip(shape, strides, strict=True)]
    return [values[sum(place)] for place in itertools.product(*offsets[::-1])]


def png_rows(data):
    """Of a picture with a palette, whose rows are not filtered."""
    chunks = png_chunks(data)
    width, _ = struct.unpack(">II", chunks[b"IHDR"][:8])
    raw = zlib.decompress(chunks[b"IDAT"])
    colours = list(struct.iter_unpack("3B", chunks[b"PLTE"]))
    return [
        [colours[i] for i in raw[at + 1 : at + 1 + width]] for at in range(0, len(raw), width + 1)
    ]


class RadarDetect(ProgramTest):
    def save(self, values, shape=SHAPE, descr="<c8", fortran=False):
        stored = in_fortran_order(values, shape) if fortran else values
        (self.folder / "cube.npy").write_bytes(complex_npy_bytes(stored, shape, descr, fortran))

    def assert_found(self, detections, targets):
        self.assertEqual(len(detections), len(targets), detections)
        for found, (r, v, angle, _) in zip(detections, targets, strict=True):
            self.assertAlmostEqual(float(found["range"]), r, delta=METRES / 4)
            self.assertAlmostEqual(float(found["velocity"]), v, delta=SPEED / 4)
            self.assertAlmostEqual(float(found["angle"]), angle, delta=1)
            self.assertGreater(float(found["snr_db"]), 20)

    def test_each_way_of_saving_a_frame_gives_its_targets(self):
        for descr, precision in ("<c8", "float32"), ("<c16", "float64"):
            for fortran in False, True:
                self.save(frame(TARGETS), SHAPE, descr, fortran)
                report = self.json(*DETECT)
                self.assert_found(report["detections"], TARGETS)
                self.assertEqual((report["precision"], report["frames"]), (precision, 1))

    def test_the_table_and_the_csv_file(self):
        self.save(frame(TARGETS))
        heading, *rows, summary, wrote = self.bk(*DETECT, "--out", "t.csv").splitlines()
        self.assertIn("range (m)  velocity (m/s)  angle (deg)  SNR (dB)", heading)
        self.assert_found(
            [
                dict(zip(["range", "velocity", "angle", "snr_db"], row.split()[:4], strict=True))
                for row in rows
            ],
            TARGETS,
        )
        self.assertIn("3 detections in 1 frame of 16 x 8 x 32", summary)
        self.assertEqual(wrote, "wrote t.csv")
        self.assert_found(
            list(csv.DictReader((self.folder / "t.csv").read_text().splitlines())), TARGETS
        )

    def test_the_options_reach_the_chain(self):
        self.save(frame(TARGETS, transmitters=2))
        for options, count in [
            ("--angles mvdr --cfar ca --guard 3x2 --training 6", 3),
            ("--angles music --window chebwin,60 --rank 0.5", 3),
            ("--dynamic-range 3", 2),
        ]:
            report = self.json(*DETECT, "--transmitters", "2", *options.split())
            self.assert_found(report["detections"], TARGETS[:count])
        self.assertEqual(len(self.json(*DETECT, "--targets-per-cell", "1")["detections"]), 2)
        self.save(frame([]))
        self.assertEqual(self.json(*DETECT)["detections"], [])
        self.assertGreater(len(self.json(*DETECT, "--false-alarm-rate", "0.05")["detections"]), 5)

    def test_one_channel_has_no_angle(self):
        self.save(frame(TARGETS[:1], (16, 1, 32)), (16, 1, 32))
        self.assertIsNone(self.json(*DETECT)["detections"][0]["angle"])

    def test_a_recording_is_numbered_and_animated(self):
        scenes = [TARGETS[:1], [], TARGETS[1:]]
        for fortran in False, True:
            self.save([x for scene in scenes for x in frame(scene)], (3, *SHAPE), fortran=fortran)
            found = self.json(*DETECT, "--out", "m.gif", "--out", "t.csv")["detections"]
            self.assert_found(found, TARGETS)
            self.assertEqual([d["frame"] for d in found], [0, 2, 2])
            self.assertEqual(gif_frame_count((self.folder / "m.gif").read_bytes()), 3)
            self.assertEqual(
                [row[0] for row in (self.folder / "t.csv").read_text().split()], list("f022")
            )
        self.assert_found(
            self.json(*DETECT, "--frame", "2", "--out", "m.png")["detections"], TARGETS[1:]
        )

    def test_the_picture_rings_a_target_where_its_axes_say(self):
        self.save(frame([(8 * METRES, 4 * SPEED, 0, 1)]))
        self.bk(*DETECT, "--out", "m.png")
        rows = png_rows((self.folder / "m.png").read_bytes())
        top, bottom = (y for y, row in enumerate(rows) if row.count((0, 0, 0)) > 768)
        left = bytes(colour == (0, 0, 0) for colour in rows[top]).index(b"\1" * 768)
        ring = [
            (x, y)
            for y, row in enumerate(rows)
            for x, colour in enumerate(row)
            if colour == (255, 48, 48)
        ]
        x, y = (round(sum(axis) / len(ring)) for axis in zip(*ring, strict=True))
        self.assertAlmostEqual((x - left) / 768, 8.5 / 32, delta=0.005)
        self.assertAlmostEqual((bottom - y) / 512, 12.5 / 16, delta=0.005)
        brightest = max(
            (colour for row in rows[top:bottom] for colour in row[left : left + 768]), key=sum
        )
        self.assertEqual(rows[y][x], brightest)

    def save_recording(self, count, fortran=False):
        """Of 1 MB frames, in which every sample is 1."""
        with (self.folder / "cube.npy").open("wb") as file:
            file.write(complex_npy_bytes([], (count, 64, 8, 256), fortran_order=fortran))
            for _ in range(count):
                file.write(struct.pack("2f", 1, 0) * (64 * 8 * 256))

    @unittest.skipIf(SANITIZED, "the sanitizers take memory of their own")
    def test_memory_does_not_grow_with_a_recordings_length(self):
        def peak_megabytes(count, fortran):
            self.save_recording(count, fortran)
            outputs = ["--json", "--out", "m.gif", "--out", "t.csv"]
            with self.start(*DETECT, *outputs, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            return usage.ru_maxrss / 1024

        peak_megabytes(1, False)  # Compiling takes memory only the first time.
        self.assertLess(peak_megabytes(60, False), peak_megabytes(3, False) + 10)
        self.assertLess(peak_megabytes(128, True), peak_megabytes(64, True) + 10)

    def test_an_interruption_leaves_the_old_files(self):
        (self.folder / "cube.npy").write_bytes(
            complex_npy_bytes([], (1000, *SHAPE))
            + complex_npy_bytes(frame(TARGETS), SHAPE)[128:] * 1000
        )
        (self.folder / "t.csv").write_text("good")
        with self.start(*DETECT, "--out", "m.gif", "--out", "t.csv") as process:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.communicate()[1], "bk: interrupted\n")
        self.assertEqual(sorted(f.name for f in self.folder.iterdir()), ["cube.npy", "t.csv"])
        self.assertEqual((self.folder / "t.csv").read_text(), "good")

    def test_a_bad_file_gets_one_line(self):
        self.assert_refused("cube.npy", *DETECT)
        for contents, message in [
            (b"range,velocity\n", "not a .npy file"),
            (npy_bytes([0] * 8, (2, 2, 2)), "float64[2, 2, 2], which is real"),
            (complex_npy_bytes([0j] * 4, (2, 2)), "neither a frame [chirps, channels, samples]"),
            (complex_npy_bytes([], (0, *SHAPE)), "which is empty"),
            (complex_npy_bytes([0j], (2, *SHAPE)), "but only 8 follow"),
        ]:
            (self.folder / "cube.npy").write_bytes(contents)
            self.assert_refused(message, *DETECT)

    def test_a_nan_is_placed_and_no_file_is_written(self):
        samples = frame(TARGETS) * 2
        samples[-3] = complex(math.nan, 0)
        self.save(samples, (2, *SHAPE))
        message = "cube.npy, frame 1: detect: sample 29 of chirp 15, channel 7 is NaN"
        self.assert_refused(message, *DETECT, "--out", "m.gif", "--out", "t.csv")
        self.assertEqual([f.name for f in self.folder.iterdir()], ["cube.npy"])

    def test_bad_options_get_one_line(self):
        self.save(frame([]) * 2, (2, *SHAPE))
        self.assert_refused("--chirp-period is required", *DETECT[:-2])
        self.assert_refused("--chirp-period: 0 is not positive", *DETECT[:-1], "0")
        self.assert_refused("detect excludes --size", "radar", "--size", "9", *DETECT[1:])
        for options, message in [
            ("--pfa 2", "false-alarm rate must be from"),
            ("--cfar go", "--cfar"),
            ("--guard 2x", '--guard: "" is not a whole number'),
            ("--window kaiser,x", '--window: "x" is not a finite number'),
            ("--window round", 'no window "round"'),
            ("--transmitters 3", "cannot share the 8 channels"),
            ("--frame 2", "last frame is 1"),
            ("--out m.png", "a .png holds one frame"),
            ("--out m.jpg", "does not end in .csv or .png or .gif"),
            ("--out a.csv --out b.csv", "at most one .csv"),
            ("--out absent/t.csv", "there is no folder"),
        ]:
            self.assert_refused(message, *DETECT, *options.split())

    @unittest.skipUnless(DATA, "BK_TEST_DATA is not set")
    def test_the_real_frame_has_the_published_peaks(self):
        radar = "--carrier 77.4201e9 --slope 60e12 --sample-rate 2.5e6 --chirp-period 184e-6"
        found = self.json("radar", "detect", DATA / "radar/fmcw_frame.npy", *radar.split())
        cells = {
            (round(d["velocity"] / 0.082207), round(d["range"] / 0.048794)): d["power_db"]
            for d in reversed(found["detections"])
        }
        for cell, decibels in {
            (0, 107): 112.580,
            (7, 60): 107.907,
            (-6, 61): 101.553,
            (-10, 60): 100.778,
        }.items():
            self.assertAlmostEqual(cells[cell], decibels, delta=0.001)
