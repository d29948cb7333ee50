"""The archive that CPack makes, unpacked in another folder and used from there."""

import os
import re
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from installation import SOURCE, run

BUILD = Path(os.environ["BK_BUILD_DIR"])
FIRST_PROGRAM = SOURCE / "examples/first_program"


class Archive(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.folder / "packed")
        (archive,) = cls.folder.glob("packed/bktensor-*.tar.gz")
        run("tar", "--extract", "--file", archive, "--directory", cls.folder)
        cls.prefix = next(cls.folder.glob("bktensor-*")).rename(cls.folder / "unpacked here")
        shutil.rmtree(cls.folder / "packed")
        cls.libraries = next(cls.prefix.glob("**/libbk.so")).parent

    def built_by_pkg_config(self, package, *command):
        search = {"PKG_CONFIG_PATH": str(self.libraries / "pkgconfig")}
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, **search))
        program = self.folder / package
        run(*command, *flags, f"-Wl,-rpath,{self.libraries}", "-o", program)
        return program

    def test_cmake_finds_it(self):
        build = self.folder / "first_program"
        options = ["-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}"]
        run("cmake", "-S", FIRST_PROGRAM, "-B", build, *options)
        run("cmake", "--build", build)
        self.assertEqual(run(build / "first_program"), "cpu:0 [ 14. 126.]\n")

    def test_pkg_config_serves_c(self):
        source = SOURCE / "examples/c_model/check_model.c"
        program = self.built_by_pkg_config("bktensor", "cc", source)
        layer = SOURCE / "tests/model/samples/layer"
        self.assertEqual(run(program, layer, *sorted(layer.glob("*/*.pb"))), "y: equal\n")

    def test_pkg_config_brings_what_a_library_requires(self):
        source = self.folder / "formula.cpp"
        source.write_text("""
            #include <bk/bk.hpp>
            #include <bk/workloads/formula.hpp>
            #include <iostream>
            int main() {
              const bk::workloads::Formula formula("y ~ x + (1 | g)");
              std::cout << formula.text() << bk::asarray({1, 2}).size();
            }""")
        program = self.built_by_pkg_config("bktensor-formula", "c++", "-std=c++20", source)
        self.assertEqual(run(program), "y ~ x + (1 | g)2")

    def test_each_library_has_its_pkg_config_file(self):
        files = self.libraries.glob("pkgconfig/*.pc")
        named = {re.search(r" -l(\w+)", file.read_text())[1] for file in files}
        self.assertEqual({f"lib{name}.so.0" for name in named}, self.names("*.so.0"))

    def names(self, pattern):
        return {file.name for file in self.libraries.glob(pattern)}

    def test_the_program_draws_labels_with_the_font_that_it_carries(self):
        picture = self.folder / "scene.png"
        command = [self.prefix / "bin/bk", "radar", "image", "--size=32", "--out", picture]
        run(*command)
        self.assertTrue(picture.read_bytes().startswith(b"\x89PNG"))
        font = self.libraries / "bk_labels.ttf"
        self.addCleanup(font.rename(self.folder / "font").rename, font)
        with self.assertRaisesRegex(AssertionError, "cannot read .*unpacked here.*bk_labels.ttf"):
            run(*command)

    def test_nothing_leads_back_to_the_source_or_the_build(self):
        for file in self.libraries.glob("**/*"):
            if file.suffix in (".cmake", ".pc"):
                text = file.read_text()
            elif file.suffix == ".so":
                text = run("readelf", "--dynamic", file)
            else:
                continue
            for folder in (SOURCE, BUILD):
                self.assertNotIn(str(folder), text, file.name)
