import math
import os
import pty
import resource
import signal
import struct
import time
import unittest
import zlib

from harness import SANITIZED, ProgramTest


def png_chunks(data):
    chunks, at = {}, 8
    while at < len(data):
        length, kind = struct.unpack(">I4s", data[at : at + 8])
        chunks[kind] = chunks.get(kind, b"") + data[at + 8 : at + 8 + length]
        at += length + 12
    return chunks


def gif_frame_count(data):
    frames, at = 0, 13 + 3 * 256
    while data[at] != 0x3B:
        frames += data[at] == 0x2C
        at += 11 if data[at] == 0x2C else 2
        while data[at] != 0:
            at += data[at] + 1
        at += 1
    return frames


class Radar(ProgramTest):
    def test_a_frame_has_the_published_value(self):
        self.assertIn("frames a second", self.bk("radar", "--time", "3.21", "--out", "f.npy"))
        header, field = self.read_npy("f.npy")
        self.assertEqual((header["descr"], header["shape"]), ("<f8", (200, 200)))
        self.assertAlmostEqual(field[3 * 200 + 177], 4.737054163048, 11)

    def test_size_sources_and_times_are_honoured(self):
        sources = ["--source", "-1,2.5,3", "--source", "4, 0, -1"]
        times = ["--time", "-1", "--frames", "3", "--step", "0.25"]
        self.bk("radar", "--size", "7x4", *sources, *times, "--out", "f.npy")
        header, field = self.read_npy("f.npy")
        self.assertEqual(header["shape"], (3, 4, 7))
        t, y, x = -0.5, 3, 6
        waves = [(math.hypot(y + 1, x - 2.5), 3), (math.hypot(y - 4, x), -1)]
        self.assertAlmostEqual(
            field[-1], sum(math.cos(math.tau * (d + t) + t * p) for d, p in waves)
        )

    def test_precision_comes_from_the_flag_then_the_environment(self):
        self.environment["BK_PRECISION"] = "float32"
        self.assertEqual(self.json("radar", "--time", "0")["precision"], "float32")
        report = self.json("radar", "--time", "0", "--precision", "float64", "--threads", "3")
        self.assertEqual((report["precision"], report["threads"]), ("float64", 3))

    def test_a_png_is_red_at_a_crest_and_blue_in_a_trough(self):
        for moment, strongest in (("0", 0), ("0.5", 2)):
            self.bk(
                "radar", "--size", "3x1", "--source", "0,0,0", "--time", moment, "--out", "f.PNG"
            )
            chunks = png_chunks((self.folder / "f.PNG").read_bytes())
            self.assertEqual(struct.unpack(">II", chunks[b"IHDR"][:8]), (3, 1))
            colour = chunks[b"PLTE"][3 * zlib.decompress(chunks[b"IDAT"])[1] :][:3]
            self.assertEqual(colour.index(max(colour)), strongest)

    def test_a_gif_has_every_frame(self):
        self.bk("radar", "--size", "30x20", "--frames", "7", "--out", "f.gif")
        data = (self.folder / "f.gif").read_bytes()
        self.assertEqual(data[:10], b"GIF89a" + struct.pack("<HH", 30, 20))
        self.assertEqual(gif_frame_count(data), 7)

    def test_compare_lists_each_way_with_its_error(self):
        ways = self.json("radar", "--compare", "--size", "40x30", "--threads", "2")["ways"]
        found = {(w["way"], w["precision"], w["threads"]): w["largest_error"] for w in ways}
        for way in [("reference", 1), ("eager", 2), ("compiled", 1), ("compiled", 2)]:
            self.assertLess(found[way[0], "float64", way[1]], 1e-11)
        self.assertTrue(1e-7 < found["compiled", "float32", 2] < 1e-3)

    def test_explain_shows_one_kernel(self):
        self.assertEqual(self.json("radar", "--explain")["kernels"], 1)

    def test_a_terminal_gets_a_progress_bar(self):
        ours, theirs = pty.openpty()
        self.start("radar", "--frames", "3", stderr=theirs).communicate()
        self.assertIn(b"] 1/3", os.read(ours, 1000))
        os.close(ours)
        os.close(theirs)

    @unittest.skipIf(SANITIZED, "the sanitizers take memory of their own")
    def test_the_large_job_holds_no_value_for_each_source(self):
        with self.start("radar", "--size", "2048", "--array", "64", "--time", "1") as process:
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        self.assertLess(usage.ru_maxrss * 1024, 150e6)

    def test_bad_options_get_one_line(self):
        self.assert_refused('--size: "0x5" is not', "radar", "--size", "0x5")
        self.assert_refused("overflows", "radar", "--size", "9999999999x9999999999")
        self.assert_refused("out of memory", "radar", "--size", "4000000x4000000")
        self.assert_refused("three numbers y,x,phase", "radar", "--source", "1,2")
        self.assert_refused('"nan" is not a finite number', "radar", "--time", "nan")
        self.assert_refused("must end in .npy, .png or .gif", "radar", "--out", "f.jpg")
        self.assert_refused("holds one frame", "radar", "--out", "f.png", "--frames", "2")
        self.assert_refused("No such file", "radar", "--out", "absent/f.gif")
        self.assertEqual(list(self.folder.iterdir()), [])

    def assert_only_the_old_file_remains(self):
        self.assertEqual([f.read_text() for f in self.folder.iterdir()], ["good"])

    def test_a_full_disk_leaves_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        for name in ("f.npy", "f.png", "f.gif"):
            (self.folder / name).write_text("good")
            self.assert_refused("File too large", "radar", "--out", name, preexec_fn=limit)
            self.assert_only_the_old_file_remains()
            (self.folder / name).unlink()

    def test_an_interruption_leaves_the_old_file(self):
        (self.folder / "f.gif").write_text("good")
        process = self.start("radar", "--frames", "1000000", "--out", "f.gif")
        while len(list(self.folder.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.communicate()[1], "bk: interrupted\n")
        self.assertEqual(process.returncode, 130)
        self.assert_only_the_old_file_remains()
