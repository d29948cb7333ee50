"""Writes the operands and results of every conformance case, from NumPy 2 and SciPy.

The build runs it, with the path of the archive as its argument.

The archive has two members. `bytes` holds the elements of all arrays, each array once. `index` is
text with a line for each case and dtype: the name, the dtype, and then the result and each operand
as dtype:offset:shape.
"""

import contextlib
import sys
import warnings

import arrangement
import control
import numpy as np
import pointwise
import pooling
import products
import search
from recipes import Operands

import linear_algebra

DTYPES = "bool int8 int16 uint32 int64 uint64 float16 float32 float64 complex64 complex128".split()


def main(path):
    warnings.simplefilter("ignore")
    offsets = {}
    elements = bytearray()

    def store(array):
        array = np.asarray(array)
        data = array.tobytes()
        if data not in offsets:
            offsets[data] = len(elements)
            elements.extend(data)
        return f"{array.dtype.name}:{offsets[data]}:{'x'.join(map(str, array.shape))}"

    lines = []
    families = pointwise, arrangement, pooling, products, control, linear_algebra, search
    cases = {name: case for family in families for name, case in family.CASES.items()}
    for name, (recipe, function) in cases.items():
        for dtype in DTYPES:
            operands = recipe(Operands(dtype))
            # NumPy refuses dtypes that an op has no meaning for. The test names any that it misses.
            with contextlib.suppress(TypeError):
                lines.append(" ".join([name, dtype, *map(store, [function(*operands), *operands])]))
    np.savez_compressed(
        path,
        index=np.frombuffer("\n".join(lines).encode(), np.uint8),
        bytes=np.frombuffer(elements, np.uint8),
    )


if __name__ == "__main__":
    main(sys.argv[1])
