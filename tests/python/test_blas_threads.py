import os
import subprocess
import sys

import pytest

LIBRARY = os.environ.get("BK_TEST_PTHREADS_OPENBLAS")

PROGRAM = """
import ctypes, sys, time
blas = ctypes.CDLL(sys.argv[1])
blas.openblas_set_num_threads(3)
import bktensor as bk
x = bk.ones((1000, 1000))
assert blas.openblas_get_parallel() == 1
assert sum("/libopenblas" in name for name in set(open("/proc/self/maps").read().split())) == 1
time.sleep(1)  # OpenBLAS's new threads spin for a while.
elsewhere, own = time.process_time() - time.thread_time(), time.thread_time()
assert all(float((x @ x)[0, 0]) == 1000 for _ in range(5))
elsewhere = time.process_time() - time.thread_time() - elsewhere
print(elsewhere / (time.thread_time() - own), blas.openblas_get_num_threads())
"""


@pytest.mark.skipif(not LIBRARY, reason="BK_TEST_PTHREADS_OPENBLAS names no library")
def test_one_thread_holds_after_a_pthreads_openblas_was_loaded():
    environment = os.environ | {"BK_THREADS": "1", "BK_BACKEND": "cpu"}
    command = [sys.executable, "-c", PROGRAM, LIBRARY]
    share, setting = subprocess.check_output(command, env=environment, text=True).split()
    assert float(share) < 0.2
    assert setting == "3"
