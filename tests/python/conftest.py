import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The NumPy and SciPy counterparts of the ops, which the C++ tests use too.
sys.path.append(str(Path(__file__).parents[1] / "oracle"))

# Some tests press Ctrl-C, and a background job starts with that ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("BK_TEST_EXAMPLES", "15")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["cpu", "reference"])
def device(request):
    return request.param
