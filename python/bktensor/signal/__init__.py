"""Signal processing, with the names, arguments and results of scipy.signal.

Each function works along one axis, and the other axes are a batch.
"""

from bktensor._core._signal import *
from bktensor.signal import windows as windows
