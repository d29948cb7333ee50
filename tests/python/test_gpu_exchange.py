"""DLPack in CUDA memory, to and from PyTorch and CuPy. It needs a card, and not the cpu backend."""

import gc

import numpy as np
import pytest

import bktensor as bk

DTYPES = "bool i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
VIEWS = {
    "transposed": lambda a: a.T,
    "gaps": lambda a: a[::2, 1::3],
    "offset": lambda a: a[1:, 1:],
    "column": lambda a: a[:, 2],
    "element": lambda a: a[2, 3, ...],
    "empty": lambda a: a[:0, :],
}
GRID = np.arange(35, dtype="f4").reshape(5, 7)
LONG = np.arange(1 << 20, dtype="f4")
# About a quarter of a second.
STALL_CYCLES = 500_000_000


class PyTorch:
    def __init__(self):
        self.module = torch = pytest.importorskip("torch", reason="PyTorch is not installed")
        if not torch.cuda.is_available():
            pytest.skip("PyTorch finds no card")
        self.from_dlpack, self.wait = torch.from_dlpack, torch.cuda.synchronize
        self.side = torch.cuda.Stream()

    def place(self, array):
        return self.module.tensor(array, device="cuda")

    def fetch(self, a):
        return a.cpu().numpy()

    def address(self, a):
        return a.data_ptr()

    def on_side_stream(self):
        return self.module.cuda.stream(self.side)

    def stall(self):
        self.module.cuda._sleep(STALL_CYCLES)

    def is_busy(self):
        return not self.side.query()


class CuPy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy", reason="CuPy is not installed")
        if not cupy.cuda.is_available():
            pytest.skip("CuPy finds no card")
        self.from_dlpack, self.wait = cupy.from_dlpack, cupy.cuda.runtime.deviceSynchronize
        self.place, self.fetch = cupy.array, cupy.asnumpy
        self.side = cupy.cuda.Stream(non_blocking=True)
        self.spin = cupy.RawKernel(
            """extern "C" __global__ void spin(long long cycles) {
                 for (const long long start = clock64(); clock64() - start < cycles;) {}
               }""",
            "spin",
        )

    def address(self, a):
        return a.data.ptr

    def on_side_stream(self):
        return self.side

    def stall(self):
        self.spin((1,), (1,), (np.int64(STALL_CYCLES),))

    def is_busy(self):
        return not self.side.done


@pytest.fixture(scope="module")
def gpu():
    try:
        device = bk.backend("cuda:0").device
    except bk.BackendError as error:
        pytest.skip(f"there is no card: {error}")
    if "simulated" in device.name:
        pytest.skip("there is no card, only the simulator")
    return device


@pytest.fixture(scope="module", params=[PyTorch, CuPy])
def peer(gpu, request):
    return request.param()


def assert_same(array, expected):
    np.testing.assert_array_equal(array, expected, strict=True)


def sample(dtype):
    values = GRID % 3 + 1j * GRID if np.dtype(dtype).kind == "c" else GRID % 3
    return values.astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_comes_in(peer, dtype):
    x = bk.from_dlpack(peer.place(sample(dtype)))
    assert x.device.id == "cuda:0"
    assert_same(np.asarray(x), sample(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_goes_out(gpu, peer, dtype):
    a = peer.from_dlpack(bk.asarray(sample(dtype), device=gpu))
    assert a.__dlpack_device__() == (2, 0)
    assert_same(peer.fetch(a), sample(dtype))


def test_bfloat16_goes_to_pytorch_and_back(gpu):
    peer = PyTorch()
    a = peer.from_dlpack(bk.asarray(GRID, dtype=bk.bfloat16, device=gpu))
    assert a.dtype == peer.module.bfloat16
    x = bk.from_dlpack(a * 2)
    assert (x.dtype, x.tolist()) == (bk.bfloat16, (GRID * 2).tolist())


@pytest.mark.parametrize("view", VIEWS.values(), ids=list(VIEWS))
def test_a_view_comes_in(peer, view):
    x = bk.from_dlpack(view(peer.place(GRID)))
    assert_same(np.asarray(x + x), view(GRID + GRID))


@pytest.mark.parametrize(
    "view", [*VIEWS.values(), lambda a: a[::-1, ::-2]], ids=[*VIEWS, "reversed"]
)
def test_a_view_goes_out(gpu, peer, view):
    a = peer.from_dlpack(view(bk.asarray(GRID, device=gpu)))
    assert_same(peer.fetch(a + a), view(GRID + GRID))


def test_memory_that_comes_in_is_shared_unless_a_copy_is_asked_for(peer):
    a = peer.place(GRID)
    shared, copied = bk.from_dlpack(a), bk.from_dlpack(a, copy=True)
    assert peer.address(peer.from_dlpack(shared)) == peer.address(a)
    a += 1
    peer.wait()
    assert_same(np.asarray(shared), GRID + 1)
    assert_same(np.asarray(copied), GRID)


def test_memory_that_goes_out_is_shared(gpu, peer):
    x = bk.asarray(GRID, device=gpu)
    whole, rows = peer.from_dlpack(x), peer.from_dlpack(x[1:, :])
    assert peer.address(rows) - peer.address(whole) == GRID[0].nbytes


def test_each_side_keeps_the_others_memory_alive(gpu, peer):
    x, a = bk.from_dlpack(peer.place(LONG)), peer.from_dlpack(bk.asarray(LONG, device=gpu))
    gc.collect()
    others = [(peer.place(-LONG), bk.asarray(-LONG, device=gpu)) for _ in range(4)]
    peer.wait()
    gpu.synchronize()
    assert_same(np.asarray(x), LONG)
    assert_same(peer.fetch(a), LONG)
    del others


# The first round of each of these compiles and allocates, which waits for the card.
ROUNDS = (1, 2, 3)


def test_a_producers_queued_work_is_waited_for(peer):
    a = peer.place(LONG)
    for number in ROUNDS:
        peer.wait()
        with peer.on_side_stream():
            peer.stall()
            a += 1
            was_queued = peer.is_busy()
            x = bk.from_dlpack(a)
        assert_same(np.asarray(x + x), 2 * (LONG + number))
        del x
    assert was_queued, "the stall was too short to test anything"


def test_memory_is_not_reused_under_a_consumers_queued_work(gpu, peer):
    source = bk.asarray(LONG, device=gpu)
    for number in ROUNDS:
        with peer.on_side_stream():
            a = peer.from_dlpack(source + number)
            peer.stall()
            doubled = a + a
            was_queued = peer.is_busy()
        del a
        gc.collect()
        overwriters = [-source for _ in range(8)]
        gpu.synchronize()
        peer.wait()
        assert_same(peer.fetch(doubled), 2 * (LONG + number))
        del overwriters, doubled
    assert was_queued, "the stall was too short to test anything"
