"""Builds the examples outside the checkout, as a user would."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from installation import SOURCE, Installed, run

RELEASE = "f5a3f5f"  # The first with backend contract 1.


class Package(Installed):
    def build(self, example, *options, targets=()):
        source = shutil.copytree(
            SOURCE / "examples" / example, Path(tempfile.mkdtemp(dir=self.folder)) / "source"
        )
        run("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", *options)
        run("cmake", "--build", source / "build", *targets)
        return source / "build"

    def assert_swaps_backends(self, program):
        for backend in ("cpu", "reference"):
            self.assertEqual(run(program, BK_BACKEND=backend), f"{backend}:0 [ 14. 126.]\n")

    def test_find_package_after_the_installation_has_moved(self):
        build = self.build("first_program", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assert_swaps_backends(build / "first_program")

    def test_fetch_content_from_a_git_url(self):
        # A repository of the working tree, so that this tests what is not yet committed too.
        repository = self.folder / "repository"
        shutil.copytree(SOURCE, repository, ignore=shutil.ignore_patterns(".*", "build", "dist"))
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        run(*git, "init", "--initial-branch=main")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "--message=The working tree")
        options = [
            f"-DBK_GIT_URL={repository.as_uri()}",
            "-DBK_BUILD_CUDA=OFF",
            "-DBK_BUILD_LLVM=OFF",
            "-DBK_BUILD_MPI=OFF",
        ]
        build = self.build("first_program", *options, targets=["--target=first_program"])
        self.assertNotRegex((build / "CMakeCache.txt").read_text(), "BK_LIBRARY_(csv|utf8proc)")
        self.assert_swaps_backends(build / "first_program")

    def test_an_outside_backend_passes_the_installed_runner(self):
        source = SOURCE / "examples/array_backend/array_backend.cpp"
        self.assertLess(len(source.read_text().splitlines()), 300)
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCMAKE_BUILD_TYPE=Release"]
        # The large, long, gradient and hessian forms would take this slow backend over a minute.
        self.assert_conforms(self.build("array_backend", *options), "*/*/[!lgh]*")

    def released_sources(self):
        released = Path(tempfile.mkdtemp(dir=self.folder))
        archive = released / "sources.tar"
        parts = ["include", "examples/array_backend"]
        try:
            run("git", "-C", SOURCE, "archive", "--output", archive, RELEASE, *parts)
        except AssertionError:
            self.skipTest(f"this copy of the source lacks the commit {RELEASE}")
        shutil.unpack_archive(archive, released)
        return released

    def assert_released_program_runs(self, headers):
        library = next(self.prefix.glob("lib*/libbk.so"))
        program, source = self.folder / "released_program", "tests/package/released_program.cpp"
        run("c++", "-std=c++20", f"-I{headers}", SOURCE / source, library, f"-o{program}")
        self.assertRegex(
            run(program, LD_LIBRARY_PATH=str(library.parent)),
            "^intact\nlaunches: 1, of which kernels: 1\nbytes: 256 of results",
        )

    def test_a_program_built_from_the_released_headers_still_runs(self):
        self.assert_released_program_runs(self.released_sources() / "include")

    def test_a_released_programs_source_still_builds(self):
        self.assert_released_program_runs(self.prefix / "include")

    def test_a_backend_built_from_the_released_headers_still_passes(self):
        released = self.released_sources()
        # Nothing of today's takes part: the library's symbols are bound when it loads the module.
        run(
            *"c++ -std=c++20 -O2 -shared -fPIC -fvisibility=hidden".split(),
            f"-I{released / 'include'}",
            released / "examples/array_backend/array_backend.cpp",
            f"-o{released / 'libbk_backend_array.so'}",
        )
        self.assert_conforms(released, "*/*/[os]*")

    def assert_conforms(self, plugins, trials):
        conform = [self.prefix / "bin/bk", "conform", "--backend", "array", "--json"]
        report = json.loads(run(*conform, "--filter", trials, BK_PLUGIN_PATH=str(plugins)))
        self.assertEqual(report["failed"], 0)
        self.assertGreater(report["passed"], report["served_by_default"])

    def test_the_c_program_and_the_ctypes_wrapper_check_a_model(self):
        program = (
            self.build(
                "c_model",
                f"-DCMAKE_PREFIX_PATH={self.prefix}",
                "-DCMAKE_C_FLAGS=-Wall -Wextra -Wpedantic -Werror",
            )
            / "check_model"
        )
        wrapper = [
            sys.executable,
            SOURCE / "examples/c_model/bk_ctypes.py",
            "--library",
            next(self.prefix.glob("lib*/libbk.so")),
        ]
        for name, output in [("layer", "y"), ("layer_connx", "output_0")]:
            folder = shutil.copytree(SOURCE / "tests/model/samples" / name, self.folder / name)
            given, expected = sorted(folder.glob("test_data_set_0/*"))
            self.assertEqual(run(program, folder, given, expected), f"{output}: equal\n")
            self.assertEqual(run(*wrapper, folder), "test_data_set_0, output 0: equal\n")
            shutil.copy(given, expected)
            for command in ([program, folder, given, expected], [*wrapper, folder]):
                with self.assertRaisesRegex(AssertionError, r"should be float32\[1, 3\]"):
                    run(*command)
