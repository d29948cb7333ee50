"""Which of its kernels OpenBLAS runs for the cpu backend."""

import platform
import re
import unittest

from harness import BUILD, SANITIZED, ProgramTest

NARROW = {"AVX-512": {"Prescott", "Haswell", "Zen"}, "AVX2": {"Prescott"}, "SSE2": set()}


@unittest.skipUnless(platform.machine() == "x86_64", "the kernels' names are those of x86-64")
class BlasKernels(ProgramTest):
    def choices(self, **variables):
        """The backend's instruction set, and each choice that OpenBLAS reports."""
        self.environment.pop("OPENBLAS_CORETYPE", None)
        self.environment |= {"OPENBLAS_VERBOSE": "2"} | variables
        output, errors = self.start("devices").communicate()
        return re.search("|".join(NARROW), output)[0], re.findall(r"Core: (\w+)", errors)

    def test_they_are_as_wide_as_the_backends_vectors(self):
        instructions, choices = self.choices()
        self.assertNotIn(choices[-1], NARROW[instructions])

    def test_the_users_own_choice_stands(self):
        self.assertEqual(set(self.choices(OPENBLAS_CORETYPE="Prescott")[1]), {"Prescott"})

    @unittest.skipIf(SANITIZED, "ASan's library must be the first")
    def test_an_openblas_that_was_loaded_before_is_left_alone(self):
        cache = (BUILD / "CMakeCache.txt").read_text()
        library = re.search("BK_OPENBLAS_LIBRARY:FILEPATH=(.*)", cache)[1]
        self.assertEqual(len(set(self.choices(LD_PRELOAD=library)[1])), 1)
