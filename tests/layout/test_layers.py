"""Each layer includes only from those below it."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = [
    "src/core/ include/bk/plugin/ "
    + " ".join(
        f"include/bk/{name}.hpp"
        for name in "cuda_launch device dtype error export settings shape tensor".split()
    ),
    "ops/ include/bk/detail/positions.hpp include/bk/ops/ include/bk/cuda.hpp",
    "src/transform/ include/bk/detail/ "
    + " ".join(
        f"include/bk/{name}.hpp" for name in "compile custom_vjp grad jacobian jvp vmap".split()
    ),
    "src/control/ include/bk/control.hpp",
    "src/linalg/ include/bk/linalg.hpp include/bk/sparse_linalg.hpp",
    "src/signal/ include/bk/signal.hpp",
    "src/backend/ include/bk/backend.hpp",
    "src/io/ src/model/ src/algorithms/ src/distributed/ include/bk/bk.hpp "
    + " ".join(
        f"include/bk/{name}.hpp"
        for name in "compare distributed dlpack io mcmc model optimize".split()
    ),
    "src/stats/ include/bk/distributions.hpp include/bk/posterior.hpp",
    "src/c_api/ src/conformance/ src/table/ "
    "include/bk/bk.h include/bk/conformance.hpp include/bk/table.hpp",
    "workloads/ include/bk/workloads/",
    "cli/ python/ bench/ examples/",
]
OUTSIDERS = ("backends/", "workloads/", "cli/", "python/", "bench/", "examples/", "include/")


def layer_of(path):
    """A backend stands on the lowest layer, and so may use no other."""
    if path.startswith("backends/"):
        return 0
    for number, layer in enumerate(LAYERS):
        if any(
            path == part or (part[-1] == "/" and path.startswith(part)) for part in layer.split()
        ):
            return number
    raise AssertionError(f"{path} is in no layer")


def fault(source, included):
    if layer_of(included) > layer_of(source):
        return "is from a layer above"
    if source.startswith(OUTSIDERS) and included.startswith(("src/", "ops/")):
        return "is not public"
    if included.startswith("backends/") and included.split("/")[:2] != source.split("/")[:2]:
        return "is of a backend"
    return None


def includes():
    for top in ("include", "src", "ops", *OUTSIDERS[:-1]):
        for file in (ROOT / top).rglob("*"):
            if file.suffix not in (".cpp", ".hpp", ".c", ".h", ".cuh"):
                continue
            for name in re.findall(r'^#\s*include ["<](.+)[">]', file.read_text(), re.MULTILINE):
                found = [
                    p
                    for p in (file.parent / name, ROOT / name, ROOT / "include" / name)
                    if p.is_file()
                ]
                if found:
                    yield (
                        str(file.relative_to(ROOT)),
                        str(found[0].resolve().relative_to(ROOT.resolve())),
                    )


class Layers(unittest.TestCase):
    def test_the_sources_keep_to_their_layers(self):
        pairs = list(includes())
        self.assertGreater(len(pairs), 500)
        self.assertEqual([f"{a}: {b} {fault(a, b)}" for a, b in pairs if fault(a, b)], [])

    def test_each_kind_of_fault_is_seen(self):
        self.assertEqual(fault("ops/fft.cpp", "include/bk/compile.hpp"), "is from a layer above")
        self.assertEqual(fault("backends/cpu/fft.cpp", "src/core/fail.hpp"), "is not public")
        self.assertEqual(fault("cli/main.cpp", "backends/cpu/blas.hpp"), "is of a backend")
