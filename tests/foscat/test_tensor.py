"""The adapter's tensor beside torch's, on the same lines of Python."""

import itertools
import types

import numpy as np
import pytest
import torch

from bktensor.foscat import Tensor
from bktensor.foscat._backend import Backend
from bktensor.foscat._loss import LossBackend

VALUES = np.array([[[0.0, -1.5, 2.0, 2.0], [0.5, 2.0, -0.25, 1.0], [3.0, 1.0, -2.0, 3.0]]])
VALUES = np.concatenate([VALUES, 0.3 - 0.7 * VALUES[:, ::-1]])

EXPRESSIONS = """
x + 1; 2 - x; x * x[0]; 3 / (x + 5)
x.detach() // 0.7; x % 0.7; -x; abs(x); x**2; x**3; 2**x; (x + 5) ** x
x.abs() ** 1.5; x.sign(); x.square(); x.relu(); (x + 5).sqrt(); x.exp(); (x + 5).log(); x.tanh()
(x + 5).log10(); (x + 5).log1p(); x.sin(); x.cos(); x.sigmoid(); x.atan2(x[0] + 5); z.angle()
x.sum(); x.sum(1); x.sum((0, -1), True); x.sum(axis=[1]); x.mean(dim=-1, keepdim=True); z.mean(0)
x.std(); x.std(False); x.std((1, 2)); x.var(1, unbiased=False); x.var(correction=2); z.std(-1)
x.max(); x.min(); x.max(2)[0]; x.min(1, keepdim=True).values; x.max(2).indices; x.argmax()
x.argmin(1); x.max(x[0, 0]); x.minimum(x[0, 1]); x.clamp(-1.5, 2); x.clamp(min=0); x.clip(max=x[0])
(x > 1) * x; (x <= 1) & (x != 0); ~(x == 2) | (x < 0); (x >= 2).sum(); (x > 2).any(1); x.isnan()
x[1]; x[..., ::2]; x[:, None, -1]; x[0, :, [1, 3]]; x[[0, 1], :, [1, 3]]; x[x > 1]; x[:, x[0] > 1]
x[np.int64(1), 1:np.int64(3)]; x[:, np.array([[0, 0], [2, 1]])]; x[x.argmin() % 2]; x[0, 0, 1]
x.reshape(4, -1); x.view([-1]); x.flatten(1); x.permute(2, 0, 1).reshape(-1); x[0].T.contiguous()
x.transpose(0, -1); x.unsqueeze(-1); x[:1].squeeze(); x.squeeze(1); x[:, :1].expand(3, -1, 2, -1)
x.flip([0, 2]); x.roll(1, 2); x.roll(5); x.tile([2]); x.repeat_interleave(2, 1); x @ x[0].T
x.repeat_interleave(3); x.detach() * x; x.clone(); x.long(); x.to(torch.complex128); z.to(x.dtype)
z.real; z.imag; z.conj() * z[0]; z.abs(); z / (x + 5); x / z; z**2; z.exp(); z * 1j; x + 2j; z.log()
torch.cat([x, z], 1); torch.stack([x, x * x], dim=-1); torch.concat([x[0], x[1]], axis=1)
torch.where(x > 1, x, 0); torch.where(x > 1, 1.0, 0.5); torch.complex(x, x * x); torch.ones_like(x)
torch.fft.fft(x); torch.fft.ifft(z, dim=1); torch.fft.rfft(x); torch.fft.irfft(z); torch.fft.fft2(x)
torch.fft.fftn(x); torch.fft.ifftn(z, dim=(-2, -1), norm="ortho"); torch.fft.fftn(x, dim=-1)
torch.ones(4) * x; torch.ones(4) - x; torch.ones(4) / (x + 5); torch.ones(4) < x; torch.sum(x, 0)
np.abs(c).std(); np.log(c + 5).max(0)[0]; np.clip(c, 0, 1).var(); np.isnan(c); np.square(c.sum())
c.float() * np.full(4, 0.1); c.long() / np.arange(1, 5); c.float() ** np.ones(4); c @ np.eye(4)
torch.add(0.1, x); torch.sub(0.1, x); torch.mul(0.1, x); torch.div(0.1, x + 5); torch.pow(0.1, x)
torch.where(x > 1, np.float64(0.1), np.float64(0.3)); torch.ones(4) ** x; torch.pow(x, 2)
(x + gaps).abs(); (x + gaps).sign(); (x + gaps).clamp(0, 1); x.detach().clamp(max=gaps)
x[:, [0, 1], ..., [1, 2]]; x[None, ..., [1, 2]]; x[..., 0, None, :]; x[None][..., x[0] > 1]
np.isfinite(c).sum() / 2; torch.fft.fft(x.long()); torch.fft.fft2(x > 1)[..., 0, 0]
c == np.full(4, 2.0); (c > 0) & np.array([True, False, True, True]); c % np.full(4, 0.7)
"""

# Each leaves its result in y, which starts as a copy of x.
ASSIGNMENTS = """
other = y; other /= 2
y.real.mul_(3)
y.reshape(-1)[5] = 7
y[1][2][3] = x[0, 0, 2]
part = y[0]; y += 1; y = part
part = y.unsqueeze(0); part *= x
y[..., 1] += x[..., 2] * x[..., 3]
y[x > 1] = 0
y[0, :, [1, 3]] = x[1, :, :2]
y[1] = x[:1]
y.transpose(0, 2)[3].zero_()
y[:, 1:].clone().fill_(9)
y[[0]].add_(1)
y.to(torch.float64).sub_(1)
y.contiguous().div_(4)
y = z.clone(); y.imag[0] = 2; y.real.mul_(x)
y = z.clone(); y.conj()[1] *= 1j
y = z.clone(); part = y.real; y *= 1j; y = part
y = y[:, 1:].reshape(-1); y += 1
y **= 2
y = c.float(); other = y; y += np.full(4, 0.1); y = y - other
y = x * torch.no_grad()(x.clone)()
y = x * torch.no_grad()(x.numpy)().sum()
part = y[0]; y *= 2; torch.no_grad()(part.sum)(); y = part + x
"""


def evaluated(code, x):
    names = {"x": x, "y": x.clone(), "z": torch.complex(x + 5, x * x), "torch": torch, "np": np}
    names["c"] = x.detach().clone()
    names["gaps"] = torch.tensor([0, np.nan, 0, 1], dtype=torch.float64)
    exec(code, names)
    return names["y"]


def weighed(y):
    weights = torch.cos(torch.arange(y.numel(), dtype=torch.float64))
    flat = y.flatten()
    return (weights * (flat.real + 2 * flat.imag if y.is_complex() else flat)).sum()


def assert_as_in_torch(code):
    x = torch.tensor(VALUES, requires_grad=True)
    expected = evaluated(code, x)
    found = evaluated(code, Tensor.of(VALUES.copy()))
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(
        found.numpy(), expected.detach().resolve_conj().numpy(), 1e-13, 1e-13, strict=True
    )
    if expected.requires_grad:
        weighed(expected).backward()
        loss = types.SimpleNamespace(eval=lambda x, _: weighed(evaluated(code, x)))
        _, gradient = LossBackend(None, 0, 0).loss(VALUES.copy(), None, loss, None)
        np.testing.assert_allclose(gradient.numpy(), x.grad.numpy(), 1e-12, 1e-12)


@pytest.mark.filterwarnings("ignore:Casting complex values", "ignore:__array_wrap__")
@pytest.mark.parametrize(
    "code",
    [f"y = {text}" for line in EXPRESSIONS.strip().splitlines() for text in line.split("; ")]
    + ASSIGNMENTS.strip().splitlines(),
)
def test_values_dtypes_and_gradients_are_those_of_torch(code):
    assert_as_in_torch(code)


@pytest.mark.parametrize(
    "text", ["(x > 0) * 0.1", "x.long() * 0.1j", "x.long().exp()", "torch.where(x > 0, 0.1, 0.2)"]
)
def test_numbers_follow_torchs_default_dtype(text, request):
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    assert_as_in_torch(f"y = {text}")
    assert Backend("float32").bk_zeros([2]).dtype == torch.zeros(2).dtype


def test_an_index_that_torch_refuses_or_reads_in_another_way_raises():
    x = Tensor.of(VALUES.copy())
    with pytest.raises(IndexError, match="mask of 2 elements cannot index an axis of 3"):
        x[:, np.array([True, False])]
    with pytest.raises(NotImplementedError, match="nested list"):
        x[[[0, 1], [1, 0]]]


@pytest.mark.parametrize("text", ["y[:, 0, None]", "torch.fft.fft(x, dim=1)"])
def test_a_write_to_what_torch_has_copied_does_not_reach_the_original(text):
    code = f"y = {text}; y.reshape(-1).add_(1); y = y + 0"
    assert not evaluated(f"y = {text}", torch.tensor(VALUES)).is_contiguous()
    with pytest.raises(NotImplementedError, match="clone"):
        evaluated(code, Tensor.of(VALUES.copy()))


def test_dtypes_combine_as_in_torch():
    names = ["bool", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128"]
    arrays = [np.ones(shape, name) for name in names for shape in [(), (2,)]]
    numbers = [True, 2, 2.5, 2j, np.float64(2), np.float32(2), np.int64(2)]
    for a, b in itertools.product(arrays, arrays + numbers):
        theirs = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in (a, b)]
        ours = [Tensor.of(x) if isinstance(x, np.ndarray) else x for x in (a, b)]
        assert (ours[0] * ours[1]).dtype == (theirs[0] * theirs[1]).dtype, (a, b)
        assert (ours[0] / ours[1]).dtype == (theirs[0] / theirs[1]).dtype, (a, b)


@pytest.mark.parametrize(
    "code",
    [
        "y = torch.as_tensor(x)",
        "y = torch.tensor(x)",
        "y = x * np.ones(4)",
        "y = torch.linalg.norm(x)",
        "y = torch.nn.Linear(4, 2)(x)",
        "y = torch.nn.functional.mse_loss(x, 2 * x)",
        "y = x * torch.ones(4, requires_grad=True)",
        "y = torch.zeros(2, 3, 4); y += x",
        "y = torch.zeros(2, 3, 4); y[0] = x[1]",
        "y = torch.ones(4).where(x > 1, 0)",
        "with torch.no_grad(): y += 1",
    ],
)
def test_what_would_lose_a_gradient_raises(code):
    loss = types.SimpleNamespace(eval=lambda x, _: x.sum() + evaluated(code, x).sum())
    with pytest.raises((NotImplementedError, RuntimeError, TypeError), match=r"foscat"):
        LossBackend(None, 0, 0).loss(VALUES.copy(), None, loss, None)
