"""beside_peers.py MODULE...: imports the modules in that order, and uses all in one process."""

import importlib
import sys
from pathlib import Path

modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
np, scipy_linalg = modules["numpy"], modules["scipy.linalg"]
bk, torch, jax, numba, onnx = (modules[n] for n in ("bktensor", "torch", "jax", "numba", "onnx"))
a = np.random.default_rng(1).random((300, 300), "f4")
expected = np.tanh(a @ a.T / 300)


def job(xp, x):
    return xp.tanh(x @ x.T / 300)


@numba.njit
def in_numba(x):
    return np.tanh(x / 300)


jobs = {
    "scipy.linalg": lambda: np.tanh(scipy_linalg.blas.sgemm(1 / 300, a, a, trans_b=True)),
    "bktensor": lambda: bk.compile(job)(bk, a),
    "torch": lambda: job(torch, torch.from_numpy(a)),
    "jax": lambda: jax.jit(job, static_argnums=0)(jax.numpy, a),
    "numba": lambda: in_numba(a @ a.T),
}
for name in 2 * [name for name in modules if name in jobs]:
    np.testing.assert_allclose(np.asarray(jobs[name]()), expected, 1e-5, err_msg=name)

# Several of the peers have their own LAPACK and FFT, whose symbols could be taken for ours.
positive = (a @ a.T).astype("f8") + np.eye(300)
ours = bk.asarray(positive)
np.testing.assert_allclose(bk.linalg.eigvalsh(ours), scipy_linalg.eigvalsh(positive), 1e-9)
np.testing.assert_allclose(bk.linalg.cholesky(ours), np.linalg.cholesky(positive), atol=1e-10)
np.testing.assert_allclose(bk.fft.rfftn(ours), torch.fft.rfftn(torch.tensor(positive)), atol=1e-7)

path = Path(__file__).parents[1] / "model/samples/layer/model.onnx"
assert onnx.load(path).graph.input[0].name == bk.Model(path).inputs[0].name

x = bk.asarray(a)
address = np.asarray(x).ctypes.data
assert (
    torch.from_dlpack(x.T).data_ptr() == jax.numpy.from_dlpack(x).unsafe_buffer_pointer() == address
)
np.testing.assert_array_equal(torch.from_dlpack(x[::-1, ::2]), a[::-1, ::2])
np.testing.assert_array_equal(jax.numpy.from_dlpack(x.T), a.T)
theirs, on_jax = torch.arange(6.0).reshape(2, 3).T, jax.numpy.arange(3.0)
assert np.asarray(bk.from_dlpack(theirs)).ctypes.data == theirs.data_ptr()
assert np.asarray(bk.from_dlpack(on_jax)).ctypes.data == on_jax.unsafe_buffer_pointer()
assert (bk.asarray(theirs.bfloat16())[:, 1] + on_jax).tolist() == [3, 5, 7]
assert torch.from_dlpack(bk.asarray([1.5], dtype=bk.bfloat16)).tolist() == [1.5]
assert x[torch.tensor([1])].shape == (1, 300)
assert bk.asarray(torch.tensor([1j]).conj().imag).item() == -1
np.testing.assert_array_equal(jax.numpy.asarray(x), a)
