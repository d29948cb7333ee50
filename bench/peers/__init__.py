"""The jobs as users of other libraries would write them.

Each function takes the operands and returns the call to be timed.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Array: TypeAlias = Any
Operands = dict[str, Array]
Job = Callable[[], object]
