"""The wheel's OpenBLAS stays on the calling thread, and NumPy's and SciPy's keep their threads."""

import os
import time

os.environ |= {"BK_THREADS": "1", "BK_BACKEND": "cpu"}

# Under RTLD_GLOBAL, as this package loads it, a library can stand in for one with the same symbols.
import scipy.linalg  # noqa: F401
import scipy_openblas32  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

import bktensor as bk

x = bk.ones((1000, 1000))
threadpool_limits(3, "blas")
time.sleep(1)  # OpenBLAS's new threads spin for a while.
elsewhere, own = time.process_time() - time.thread_time(), time.thread_time()
assert all(float((x @ x)[0, 0]) == 1000 for _ in range(5))
elsewhere = time.process_time() - time.thread_time() - elsewhere
assert elsewhere < 0.2 * (time.thread_time() - own)
assert [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"] == [3] * 3
