"""Runs a model on its test data through bktensor's C interface, with no Python packages.

python3 bk_ctypes.py FOLDER [--library PREFIX/lib/libbk.so] [--backend NAME]
"""

import argparse
import ctypes
import os
import sys
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_double, c_int64, c_size_t, c_void_p
from pathlib import Path


class BkError(Exception):
    """A call has failed."""


class Comparison(ctypes.Structure):
    _fields_ = (
        ("equal", ctypes.c_bool),
        ("mismatches", c_int64),
        ("worst", c_int64),
        ("worst_difference", c_double),
        ("summary", ctypes.c_char * 512),
    )


class Library:
    def __init__(self, path: str = "libbk.so.0") -> None:
        self.c = ctypes.CDLL(path)
        self.c.bk_last_error.restype = c_char_p
        if self.c.bk_abi_version() < 1:
            raise BkError(f"{path} is too old")

    def call(self, name: str, *arguments: object) -> None:
        if self.c[name](*arguments) != 0:
            raise BkError(self.c.bk_last_error().decode(errors="replace"))


class Handle:
    """ctypes passes it as its pointer, which is destroyed along with it."""

    def __init__(self, library: Library, destroy: str, address: int | None = None) -> None:
        self.library = library
        self._as_parameter_ = c_void_p(address)
        self.result = byref(self._as_parameter_)
        weakref.finalize(self, library.c[destroy], self._as_parameter_)


class Tensor(Handle):
    def __init__(self, library: Library, address: int | None = None) -> None:
        super().__init__(library, "bk_tensor_destroy", address)

    def compare(self, expected: "Tensor", rtol: float = 1e-3, atol: float = 1e-7) -> Comparison:
        outcome = Comparison()
        self.library.call(
            "bk_tensor_compare", self, expected, c_double(rtol), c_double(atol), byref(outcome)
        )
        return outcome


class Backend(Handle):
    def __init__(self, library: Library, name: str | None = None) -> None:
        super().__init__(library, "bk_backend_destroy")
        library.call("bk_backend_create", name.encode() if name else None, -1, -1, self.result)

    def load_tensor(self, path: Path) -> Tensor:
        tensor = Tensor(self.library)
        self.library.call("bk_tensor_load", self, os.fsencode(path), tensor.result)
        return tensor


class Model(Handle):
    def __init__(self, backend: Backend, path: Path) -> None:
        super().__init__(backend.library, "bk_model_destroy")
        self.library.call("bk_model_load", backend, os.fsencode(path), self.result)
        inputs, outputs = c_size_t(), c_size_t()
        self.library.call("bk_model_input_count", self, byref(inputs))
        self.library.call("bk_model_output_count", self, byref(outputs))
        self.input_count, self.output_count = inputs.value, outputs.value

    def run(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        given = (c_void_p * len(inputs))(*(x._as_parameter_ for x in inputs))
        results = (c_void_p * self.output_count)()
        self.library.call(
            "bk_model_run", self, given, c_size_t(len(given)), results, c_size_t(len(results))
        )
        return [Tensor(self.library, address) for address in results]


def check_folder(backend: Backend, folder: Path) -> bool:
    model = Model(backend, folder)
    suffix = ".pb" if (folder / "model.onnx").exists() else ".data"
    data_sets = sorted(folder.glob("test_data_set_*"))
    if not data_sets:
        raise BkError(f"{folder} has no test_data_set_0")
    all_equal = True
    for data in data_sets:
        files = [data / f"input_{i}{suffix}" for i in range(model.input_count)]
        for i, output in enumerate(model.run([backend.load_tensor(file) for file in files])):
            outcome = output.compare(backend.load_tensor(data / f"output_{i}{suffix}"))
            print(
                f"{data.name}, output {i}:", "equal" if outcome.equal else outcome.summary.decode()
            )
            all_equal &= outcome.equal
    return all_equal


def main() -> int:
    parser = argparse.ArgumentParser(description="Runs a model on its test data.")
    parser.add_argument("folder", type=Path, help="with a model and its test_data_set_0")
    parser.add_argument("--library", default="libbk.so.0")
    parser.add_argument("--backend")
    arguments = parser.parse_args()
    try:
        backend = Backend(Library(arguments.library), arguments.backend)
        return 0 if check_folder(backend, arguments.folder) else 1
    except (BkError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
