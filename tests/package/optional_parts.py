"""What CMake and the scripts do when a dependency is missing. scripts/test-wheel runs these."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).parents[2]
OPTIONAL_PACKAGES = {"libmatio-dev", "libcfitsio-dev", "libjpeg-dev", "libtiff-dev", "libzstd-dev"}


class WithTools(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tool(self, name, script):
        (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)

    def llvm(self, name, version, has_libraries=True):
        self.tool(name, f'[ "$1" = --version ] && echo {version} || exit {int(not has_libraries)}')

    def output(self, *command, **environment):
        return subprocess.check_output(
            [shutil.which(command[0]), *command[1:]],
            env=environment or None,
            stderr=subprocess.STDOUT,
            text=True,
        )


class Summary(WithTools):
    def summary(self, *options):
        text = self.output("cmake", "-G", "Ninja", "-S", SOURCE, "-B", self.folder, *options)
        rows = text.partition("The optional parts of bktensor:\n")[2].splitlines()
        return dict(row[5:].split(": ", 1) for row in rows if row.startswith("--   "))

    def test_it_says_what_is_lost_without_a_library(self):
        packages = ["CUDAToolkit", "MPI", "JPEG", "TIFF"]
        files = ["LLVM_CONFIG", "LIBRARY_matio", "LIBRARY_cfitsio", "CFITSIO_INCLUDE"]
        parts = self.summary(
            *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in packages),
            *(f"-DBK_{file}=" for file in files),
        )
        for part in ("LLVM", "CUDA", "MPI", "MATIO", "FITS", "JPEG", "TIFF"):
            self.assertRegex(parts[part], r"^left out, as .+ was not found\. \w.+\.$")
        self.assertRegex(parts["CPU"], "^with .*openblas")

    def test_it_says_what_is_lost_by_an_option(self):
        names = ["CPU", "CUDA", "MPI", "MATIO", "TABLE", "PYTHON", "PROGRAM"]
        parts = self.summary(*(f"-DBK_BUILD_{name}=OFF" for name in names))
        self.assertEqual(list(parts), names)
        for name in names:
            self.assertRegex(parts[name], r"^left out, as .+\. \w.+\.$")
        cache = (self.folder / "CMakeCache.txt").read_text()
        self.assertEqual(re.findall("BK_OPENBLAS|BK_FFTW|BK_CSV|CLI11|BK_FONT", cache), [])


class Scripts(WithTools):
    def installed(self, has_llvm_19=True, **environment):
        """What scripts/run would install on a Debian that has only the tools in our folder."""
        self.tool("apt-get", '[ "$1" = update ] || echo "apt-get $*"')
        self.tool("apt-cache", "echo llvm-19-dev" if has_llvm_19 else "")
        self.tool("sudo", '"$@"')
        self.tool("dpkg-query", "exit 1")
        for name in ("dirname", "env"):
            self.tool(name, f'{shutil.which(name)} "$@"')
        script = 'source "$0"; need_packages "${build_packages[@]}"'
        command = ["bash", "-euc", script, SOURCE / "scripts/common.sh"]
        text = self.output(*command, PATH=self.folder, HOME=self.folder, **environment)
        return set(text.partition("apt-get install")[2].split())

    def llvm_of_cmake(self):
        script = self.folder / "find.cmake"
        script.write_text(f'include("{SOURCE}/cmake/Llvm.cmake")\nmessage("${{BK_LLVM_CONFIG}}")')
        return Path(self.output("cmake", "-P", script, PATH=self.folder).strip()).name

    def test_a_tool_from_elsewhere_is_not_installed_again(self):
        self.assertLessEqual({"cmake", "ninja-build", "g++"}, self.installed())
        self.tool("cmake", "")
        self.tool("ninja", "")
        self.assertEqual(self.installed() & {"cmake", "ninja-build", "g++"}, {"g++"})

    def test_optional_parts_can_be_declined(self):
        left = self.installed() - self.installed(BK_WITHOUT="llvm matio fits jpeg tiff")
        self.assertEqual(left, OPTIONAL_PACKAGES | {"llvm-19-dev"})

    def test_a_release_without_llvm_19_gets_its_own(self):
        self.assertEqual(self.installed(has_llvm_19=False) - self.installed(), {"llvm-dev"})

    def test_any_whole_llvm_from_19_on_serves(self):
        self.llvm("llvm-config", "14.0.6")
        self.llvm("llvm-config-20", "20.1.8", has_libraries=False)
        self.assertIn("llvm-19-dev", self.installed())
        self.assertEqual(self.llvm_of_cmake(), "BK_LLVM_CONFIG-NOTFOUND")
        for name, version in [("llvm-config", "23.0.0git"), ("llvm-config-21", "21.1.0")]:
            self.llvm(name, version)
            self.assertNotIn("llvm-19-dev", self.installed())
            self.assertEqual(self.llvm_of_cmake(), name)


if __name__ == "__main__":
    unittest.main()
