"""Finds the attributes that a function reads while it is traced.

Only those can change its result. An object's step counter, log or unused data then costs a
compiled function nothing.
"""

import collections
import contextlib
import threading
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

Reads: TypeAlias = dict[type, frozenset[str]]
"""The names read from the instances of each class. Of a class that is absent, any may have been."""

EVERYTHING = frozenset(["__dict__", "__getstate__", "__reduce__", "__reduce_ex__", "__slots__"])
"""Whoever reads one of these can reach the other attributes unseen."""

_lock = threading.RLock()
_users: collections.Counter[type] = collections.Counter()
_originals: dict[type, Any] = {}
_this_thread = threading.local()


def _watch(kind: Any) -> bool:
    """Gives the class a __getattribute__ that records names. One that is built in refuses."""
    own = vars(kind).get("__getattribute__")

    def recorded(self: Any, name: str) -> Any:
        names = getattr(_this_thread, "names", {}).get(type(self))
        if names is not None:
            names.add(name)
        return own(self, name) if own else super(kind, self).__getattribute__(name)

    with _lock:
        if _users[kind] == 0:
            try:
                type.__setattr__(kind, "__getattribute__", recorded)
            except TypeError:
                return False
            _originals[kind] = own
        _users[kind] += 1
    return True


def _release(kind: type) -> None:
    with _lock:
        _users[kind] -= 1
        if _users[kind] > 0:
            return
        del _users[kind]
        if own := _originals.pop(kind):
            type.__setattr__(kind, "__getattribute__", own)
        else:
            type.__delattr__(kind, "__getattribute__")


@contextlib.contextmanager
def recording_reads(classes: Iterable[type], reads: Reads) -> Iterator[None]:
    """Adds to `reads` what this thread reads from instances of the classes, which it restores."""
    names: dict[type, set[str]] = {}
    try:
        for kind in classes:
            if _watch(kind):
                names[kind] = set()
        _this_thread.names = names
        yield
    finally:
        _this_thread.names = {}
        for kind, found in names.items():
            _release(kind)
            reads[kind] = reads.get(kind, frozenset()) | found
