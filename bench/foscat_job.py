"""A script of FOSCAT, which saves its time and its results in outcome.npz.

foscat_job.py torch|bktensor step|synthesis|levels image|sphere SIDE
"""

import statistics
import sys
import time
import timeit
from typing import Any

import numpy as np

library, job, domain, side = sys.argv[1:]
if library == "bktensor":
    import bktensor.foscat

    bktensor.foscat.install()

from foscat import Synthesis, scat_cov, scat_cov2D

STEPS = 100
shape = (int(side), int(side)) if domain == "image" else (12 * int(side) ** 2,)
noise, start = np.random.default_rng(0).normal(size=(2, *shape))
data = np.exp(0.5 * noise)
operator_class = (scat_cov2D if domain == "image" else scat_cov).funct
operator = operator_class(TEMPLATE_PATH="kernels")
# This reads the kernels of the sphere, or on the first run computes them.
target = operator.eval(data)


def distance(u: Any, *_: object) -> Any:  # noqa: ANN401
    return operator.reduce_distance(operator.eval(u), target)


loss = Synthesis.Loss(distance, operator)
synthesis = Synthesis.Synthesis([loss])
began = time.perf_counter()
if job == "step":
    x = operator.backend.bk_cast(start)
    value, gradient = (part.numpy() for part in synthesis.bk.loss(x, None, loss, None))
    timer = timeit.Timer(lambda: synthesis.bk.loss(x, None, loss, None))
    calls = max(1, round(0.2 / timer.timeit(1)))
    seconds = statistics.median(timer.repeat(3, calls)) / calls
    result = np.append(gradient / abs(gradient).max(), np.log(value))
else:
    made = operator.synthesis(data, nstep=1 if job == "synthesis" else 4, NUM_EPOCHS=STEPS)
    seconds = time.perf_counter() - began
    if job == "levels":
        # In float32, a change in the data's last digit moves this result by several per cent, on
        # torch too. So the two sides are compared on a short search in float64.
        operator = operator_class(TEMPLATE_PATH="kernels", all_type="float64")
        made = operator.synthesis(data, nstep=4, NUM_EPOCHS=3)
    # Rounding sends the two searches different ways, so only their statistics can be compared.
    result = operator.eval(made).S1.numpy().ravel()
np.savez("outcome.npz", seconds=seconds, result=result)
