"""The jobs as users of other libraries would write them.

Each function makes its operands and returns the call to be timed.
"""

from collections.abc import Callable

Job = Callable[[], object]
