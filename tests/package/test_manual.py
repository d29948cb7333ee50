"""Builds and runs the code blocks of the README and the manual, against the installed package."""

import os
import re
import shutil
import struct
import zipfile
import zlib
from pathlib import Path

from harness import BUILD, SAMPLES, complex_npy_bytes, npy_bytes
from installation import SOURCE, Installed, run

BLOCKS = [
    (page.name, language, text)
    for page in [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
]
CONTEXT = """
#include <bk/bk.hpp>
#include <bk/table.hpp>
#include <bk/workloads/mixed_model.hpp>
#include <iostream>
// What the fragments take as given.
bk::Backend& backend = bk::default_backend();
bk::Tensor x = bk::ones({100, 1000}), w = bk::ones({1000}) / 1000, initial = bk::ones({2});
bk::Tensor loss(const bk::Tensor& at) { return bk::sum(at * at); }
bk::Tensor log_density(const bk::Tensor& at) { return -loss(at); }
"""


def blocks(language):
    return [(page, text) for page, kind, text in BLOCKS if kind == language]


def grey_png(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(
        b"\0" + bytes((i * i * 7 + j * j * j + i * j) % 251 for j in range(side))
        for i in range(side)
    )
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


class Manual(Installed):
    @classmethod
    def setUpClass(cls):
        """The files that the blocks name."""
        super().setUpClass()
        cls.addClassCleanup(os.chdir, Path.cwd())
        os.chdir(cls.folder)
        layer = SOURCE / "tests/model/samples/layer"
        shutil.copy(layer / "model.onnx", "classifier.onnx")
        shutil.copy(layer / "weights.bin", "weights.bin")
        shutil.copy(SAMPLES / "laplacian.mtx", "A.mtx")
        side = int(
            next(row for row in Path("A.mtx").read_text().splitlines() if row[0] != "%").split()[1]
        )
        Path("B.npy").write_bytes(npy_bytes([1] * side, (side,)))
        Path("x.npy").write_bytes(npy_bytes([1, 2], (2,)))
        Path("image.npy").write_bytes(npy_bytes([], (1, 3)).replace(b"<f8", b"<f4") + bytes(12))
        Path("cube.npy").write_bytes(complex_npy_bytes([1j] * 512, (16, 2, 16)))
        Path("image.png").write_bytes(grey_png(12))
        with zipfile.ZipFile("data.npz", "w") as archive:
            for name in ("left", "right"):
                archive.write("x.npy", f"{name}.npy")
        rows = [f"{250 + 10 * (i % 5) + i * i % 17},{i // 5},{i % 5}" for i in range(30)]
        Path("sleep.csv").write_text("\n".join(["Reaction,Subject,Days", *rows]))

    def built(self, file, code, more_cmake=""):
        """With the README's lines of CMake."""
        project = self.folder / file.replace(".", "_")
        project.mkdir()
        (project / file).write_text(code)
        ((_, lines),) = blocks("cmake")
        start = "cmake_minimum_required(VERSION 3.25)\nproject(manual C CXX)\n"
        start += f"add_executable(my_program {file})\n"
        (project / "CMakeLists.txt").write_text(start + lines + more_cmake)
        run(
            "cmake",
            "-G",
            "Ninja",
            "-S",
            project,
            "-B",
            project,
            f"-DCMAKE_PREFIX_PATH={self.prefix}",
        )
        run("cmake", "--build", project)
        return project / "my_program"

    def test_every_language_is_one_that_is_run(self):
        # tests/cli/test_internals.py checks each listing, and tests/python each session.
        kinds = {kind for _, kind, _ in BLOCKS} - {"listing", "diagram", "pycon"}
        self.assertLessEqual(kinds, {"c", "cmake", "cpp", "python", "sh", "text", "toml"})

    def test_cpp_and_what_it_prints(self):
        code, calls = [CONTEXT], []
        for number, (page, text) in enumerate(blocks("cpp")):
            if page == "architecture.md":
                self.assertIn(text, (SOURCE / "ops/elementwise_functions.cpp").read_text())
            elif "int main" in text:
                self.assertIn(
                    text, [file.read_text() for file in SOURCE.glob("examples/*/main.cpp")]
                )
                code.append(text.replace("int main", f"void block_{number}"))
            elif page != "cuda.md" or (BUILD / "simulator").is_dir():
                code.append(f"void block_{number}() {{\n{text}}}")
            calls += [f"block_{number}();"] * (f"block_{number}" in code[-1])
        program = "\n".join([*code, "int main() {", *calls, "}"])
        link_table = "target_link_libraries(my_program PRIVATE bk::formula)\n"
        output = run(self.built("all.cpp", program, link_table))
        for _, printed in blocks("text"):
            self.assertIn(printed, output)

    def test_c(self):
        body = "".join(f"{{\n{text}}}\n" for _, text in blocks("c"))
        run(
            self.built(
                "all.c", f"#include <bk/bk.h>\n#include <stdio.h>\nint main(void) {{{body}}}"
            )
        )
        self.assertTrue(Path("spectrum.npy").read_bytes().endswith(struct.pack("4d", 3, 0, -1, 0)))

    def test_python_is_the_example_that_its_own_tests_run(self):
        examples = {
            "python.md": "first_program.py",
            "distributions.md": "garch11.py",
            "foscat.md": "foscat_synthesis.py",
            "linalg.md": "gaussian_process.py",
            "mixed-models.md": "mixed_model.py",
            "radar-detection.md": "radar_targets.py",
            "radar-imaging.md": "radar_autofocus.py",
            "signal.md": "find_tone.py",
        }
        for page, text in blocks("python"):
            self.assertEqual(text, (SOURCE / "examples/python" / examples[page]).read_text())

    def test_settings(self):
        for _, text in blocks("toml"):
            Path("config.toml").write_text(text)
            output = run(
                self.prefix / "bin/bk", "radar", "--frames=1", "--json", BK_CONFIG="config.toml"
            )
            self.assertIn('"threads": 4', output)

    def test_commands(self):
        variables = {
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }
        for _, text in blocks("sh"):
            if text.startswith("scripts/"):
                # These build the project and run this very test.
                for script in re.findall(r"^\S+", text, re.M):
                    self.assertRegex((SOURCE / ".ci/run").read_text(), rf"(?m)^{script}$")
            elif "mpirun" not in text or any(self.prefix.glob("lib*/libbk_mpi.so")):
                run("bash", "-e", "-c", text, **variables)
