"""The cases that make tensors, and the elementwise ones."""

import numpy as np
from recipes import CUBE, cast, inexact, one_cube, precision, special
from scipy import special as scipy_special

HOST_VALUES = np.array([3, -1, 4, -1, 5, -9], np.int16)
REAL_DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 bfloat16 f4 f8".split()


def philox(key, counter):
    """The first 64 bits of Philox4x32-10 (Salmon and others, 2011), in Python's integers."""
    mask = 2**32 - 1
    words = [counter & mask, counter >> 32, 0, 0]
    for step in range(10):
        high0, low0 = divmod(0xD2511F53 * words[0], 2**32)
        high1, low1 = divmod(0xCD9E8D57 * words[2], 2**32)
        key0 = (key + step * 0x9E3779B9) & mask
        key1 = ((key >> 32) + step * 0xBB67AE85) & mask
        words = [high1 ^ words[1] ^ key0, low1, high0 ^ words[3] ^ key1, low0]
    return words[0] | words[1] << 32


assert philox(0, 0) == 0xE169C58D_6627E8D5, "the published answer for a key and counter of zero"


def uniform(seed, draw, shape, dtype):
    bits = np.finfo(dtype).nmant + 1
    words = [philox(philox(seed, draw), i) >> (64 - bits) for i in range(np.prod(shape))]
    return (np.array(words) / 2**bits).astype(dtype).reshape(shape)


def normal(seed, draw, shape, dtype):
    u = uniform(seed, draw, (*shape, 2), dtype).astype(np.float64)
    return (np.sqrt(-2 * np.log1p(-u[..., 0])) * np.cos(2 * np.pi * u[..., 1])).astype(dtype)


def converted(x, dtype):
    """NumPy's astype, except that floats saturate to integers and NaN gives 0."""
    if dtype == "bfloat16":
        fraction, exponent = np.frexp(x.astype(np.float64))
        return np.ldexp(np.round(fraction * 256) / 256, exponent)
    if x.dtype.kind != "f" or np.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([0 if v != v else int(min(max(v, low), high)) for v in x.tolist()], dtype)


def through_every_dtype(x):
    dtypes = [*(["?"] if x.dtype.kind == "c" else REAL_DTYPES), "c8", "c16"]
    return np.stack([converted(x, dtype).astype(complex) for dtype in dtypes])


def power(a, b):
    """NumPy refuses negative integer exponents. Here the true power is truncated."""
    if a.dtype.kind != "i":
        return a**b
    return np.where(b < 0, np.where(abs(a) == 1, a ** (b & 1), 0), a ** np.maximum(b, 0))


def make_complex(re, im):
    z = np.empty(re.shape, np.result_type(re, np.complex64))
    z.real, z.imag = re, im
    return z


def each_part(function):
    def run(x):
        parts = function(x.real), function(x.imag)
        return make_complex(*parts) if x.dtype.kind == "c" else parts[0]

    return run


def as_float(x):
    return x.astype(np.result_type(x, np.float16))


def mixed(dtype):
    return lambda make: [make.values(*CUBE), make.values(3, 1, dtype=dtype)]


def squared_length(x):
    return x.real**2 + x.imag**2 if x.dtype.kind == "c" else np.square(x)


SAME_UNARY = """negative sign real imag conj isnan isinf isfinite logical_not floor ceil trunc
    signbit bitwise_invert abs square sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh""".split()
SAME_BINARY = """add subtract multiply divide floor_divide remainder hypot atan2 copysign maximum
    minimum less less_equal greater greater_equal equal not_equal logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift""".split()

UNARY = {name: getattr(np, name) for name in SAME_UNARY}
UNARY |= {f"bk_{name}": UNARY[name] for name in "abs exp log sin cos tanh square real imag".split()}
UNARY |= {
    "round": lambda x: x if x.dtype == bool else np.round(x),
    "angle": lambda x: np.angle(as_float(x)).astype(as_float(x).real.dtype),
    "reciprocal": lambda x: 1 / x,
    "stop_gradient": lambda x: x,
    "abs_squared": squared_length,
    "sigmoid": inexact(scipy_special.expit),
    "log_sigmoid": inexact(scipy_special.log_expit),
    "log_ndtr": inexact(scipy_special.log_ndtr),
    "erf": inexact(scipy_special.erf),
    "erfc": inexact(scipy_special.erfc),
    # C99 gives +inf at -inf, where SciPy gives -inf.
    "lgamma": inexact(lambda x: np.where(x == -np.inf, np.inf, scipy_special.gammaln(x))),
    "astype": through_every_dtype,
    "multiply.scalar": lambda x: x * 3 * 0.25,
    "bk_square_comp": np.square,
    "bk_sqrt": lambda x: np.sqrt(np.abs(as_float(x))),
    "bk_L1": each_part(lambda x: np.sign(as_float(x)) * np.sqrt(np.abs(as_float(x)))),
    "bk_distcomp": squared_length,
    "bk_norm": np.abs,
    "bk_relu": each_part(lambda x: np.maximum(x, np.zeros_like(x))),
    "bk_conjugate": lambda x: np.conj(x).astype(x.dtype),
    "conj": lambda x: np.conj(x).astype(x.dtype),
    "bk_threshold.less": lambda x: np.where(x < 1, x, np.zeros_like(x)),
    "bk_clip_by_value": lambda x: np.clip(x, 0, 2),
    "bk_cast.float32": lambda x: cast(x, np.float32),
    "bk_cast.float64": lambda x: cast(x, np.float64),
    "bk_constant": lambda x: cast(x, precision(x)),
    "bk_variable": lambda x: cast(x, precision(x)),
}

BINARY = {name: getattr(np, name) for name in SAME_BINARY} | {
    "pow": power,
    "pow.complex": power,
    "nextafter": np.nextafter,
    "logaddexp": inexact(np.logaddexp),
    "complex": make_complex,
    "add.in_place": np.add,
    "bk_arctan2": np.arctan2,
    "bk_maximum": np.maximum,
    "bk_complex": make_complex,
    "bk_threshold": lambda x, t: np.where(x > t, x, np.zeros_like(x)),
    "bk_assign": lambda x, y: y,
}

CREATION = {
    "asarray": lambda x: HOST_VALUES.reshape(2, 3),
    "from_bytes": lambda x: HOST_VALUES.reshape(3, 2),
    "wrap": lambda x: HOST_VALUES.reshape(2, 3) * 2,
    "wrap_bytes": lambda x: HOST_VALUES * 2,
    "full": lambda x: np.full_like(x, 7),
    "full_like": lambda x: np.full_like(x, 7),
    "empty": lambda x: x,
    "arange": lambda x: np.arange(5, 5 - 3 * x.size, -3).astype(x.dtype),
    "arange.fractional": lambda x: np.arange(-0.5, 2.0, 0.3).astype(x.dtype),
    "linspace": lambda x: np.linspace(-1, 2.5, x.size).astype(x.dtype),
    "eye": lambda x: np.eye(3, 4, 1, x.dtype),
    "bk_empty": np.ones_like,
    "bk_tensor": lambda x: HOST_VALUES.astype(x.dtype),
    "to_host": lambda x: HOST_VALUES.astype(x.dtype)[::-1].astype(complex),
    "bk_cast.scalar": lambda x: precision(x).type(0.1),
    "bk_size": np.size,
    "bk_len": np.size,
    "bk_is_complex": np.iscomplexobj,
    "all_type": lambda x: x.dtype == np.float64,
    "all_bk_type": lambda x: precision(x).type(1),
    "all_cbk_type": lambda x: cast(np.array(1 + 0j), precision(x)),
    "ngpu": lambda x: True,
    "gpulist": lambda x: True,
    "bk_device": lambda x: np.ones(2, precision(x)),
    "bk_random_uniform": lambda x: [uniform(0, draw, CUBE, precision(x)) for draw in (0, 1)],
    "bk_random_normal": lambda x: [normal(0, draw, CUBE, precision(x)) for draw in (0, 1)],
    "bk_random_seed": lambda x: uniform(2024, 0, CUBE, precision(x)),
    "uniform": lambda x: uniform(7, 0, CUBE, precision(x)),
    "normal": lambda x: normal(7, 0, CUBE, precision(x)),
}
CREATION |= dict.fromkeys(["zeros", "zeros_like", "bk_zeros", "bk_shape_tensor"], np.zeros_like)
CREATION |= dict.fromkeys(["ones", "ones_like", "bk_ones"], np.ones_like)

CASES = {name: (special(1), function) for name, function in UNARY.items()}
CASES |= {name: (special(2), function) for name, function in BINARY.items()}
CASES |= {name: (one_cube, function) for name, function in CREATION.items()}
CASES |= {
    "add.mixed": (mixed(np.int16), np.add),
    "multiply.mixed": (mixed(np.float32), np.multiply),
    "less.mixed": (mixed(np.int64), np.less),
    "clip": (special(3), np.clip),
    "where": (special(3), lambda x, a, b: np.where(x.real > 0, a, b)),
}
