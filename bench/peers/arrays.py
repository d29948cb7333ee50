"""Elementwise jobs, reductions, sparse products and convolutions. Large results reuse memory."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import torch
from scipy import sparse

from peers import Array, Job, Operands


def standardised(xp: Array, a: Array) -> Array:
    centred = a - a.mean(axis=1, keepdims=True)
    return centred / xp.sqrt((centred * centred).mean(axis=1, keepdims=True))


# Each takes the library, and then the operands.
FORMULAS: dict[str, Callable[..., Array]] = {
    "add": lambda xp, a, b: a + b,
    "tanh": lambda xp, a, b, c: xp.tanh(a * b + c),
    "columnsum": lambda xp, a: a.sum(0),
    "rowsum": lambda xp, a: a.sum(1),
    "softmax": lambda xp, a: (jax.nn if xp is jnp else xp).softmax(a, 1),
    "standardise": standardised,
}
IN_PLACE: dict[str, Callable[..., Array]] = {
    "add": lambda xp, out, a, b: xp.add(a, b, out=out),
    "tanh": lambda xp, out, a, b, c: xp.tanh(
        xp.add(xp.multiply(a, b, out=out), c, out=out), out=out
    ),
    "columnsum": lambda xp, out, a: a.sum(0),
    "rowsum": lambda xp, out, a: a.sum(1),
    "softmax": lambda xp, out, a: xp.softmax(a, 1, out=out),
    "standardise": lambda xp, out, a: xp.nn.functional.layer_norm(a, a.shape[1:], eps=0),
}


def tensors(operands: Operands) -> list[Array]:
    return [torch.from_numpy(x) for x in operands.values()]


def with_numpy(kind: str, operands: Operands) -> Job:
    function, arrays = IN_PLACE[kind], [np.empty_like(operands["a"]), *operands.values()]
    return lambda: function(np, *arrays)


def with_torch(kind: str, operands: Operands) -> Job:
    function, arrays = IN_PLACE[kind], tensors({"out": np.empty_like(operands["a"])} | operands)
    return lambda: function(torch, *arrays)


def with_torch_compile(kind: str, operands: Operands) -> Job:
    formula, arrays = FORMULAS[kind], tensors(operands)
    out = torch.from_numpy(formula(torch, *arrays).numpy().copy())
    torch.compiler.reset()
    compiled = torch.compile(lambda: out.copy_(formula(torch, *arrays)), dynamic=False)
    return lambda: compiled()


def with_jax(kind: str, operands: Operands) -> Job:
    formula, arrays = FORMULAS[kind], [jnp.array(x) for x in operands.values()]
    compiled = jax.jit(lambda _, *xs: formula(jnp, *xs), donate_argnums=0, keep_unused=True)
    out = formula(jnp, *arrays)

    def call() -> Array:
        nonlocal out
        out = compiled(out, *arrays).block_until_ready()
        return out

    return call


def double(operands: Operands) -> Job:
    a = operands["a"]
    return lambda: a * 2


def add(operands: Operands) -> Job:
    a, b = operands.values()
    return lambda: a + b


def sparse_product(operands: Operands) -> Job:
    size = len(operands["x"])
    csr = sparse.csr_array((operands["values"], operands["places"].T), (size, size))
    # torch's fast path takes 32-bit indices.
    parts = [csr.indptr.astype(np.int32), csr.indices.astype(np.int32), csr.data]
    matrix = torch.sparse_csr_tensor(*map(torch.from_numpy, parts), size=csr.shape)
    dense = torch.from_numpy(operands["x"])
    return lambda: matrix @ dense


def convolution(operands: Operands) -> Job:
    """Channels last, which is torch's faster layout here. The mirroring is not timed."""
    reach = (len(operands["w"]) // 2,) * 2
    mirrored = np.pad(operands["x"], [(0, 0), reach, reach, (0, 0)], "symmetric")
    x = torch.from_numpy(mirrored).permute(0, 3, 1, 2)
    w = torch.from_numpy(operands["w"][::-1, ::-1].transpose(3, 0, 1, 2).copy()).permute(0, 3, 1, 2)
    return lambda: torch.nn.functional.conv2d(x, w).permute(0, 2, 3, 1)
