"""A pandas frame, a dict of columns or a CSV file as the table that a formula reads."""

import math
import numbers
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from bktensor._core import Table, _glmm

Column = tuple[Any, list[str] | None]
"""Numbers with NaN where one is missing; or indices with -1 there, and the labels."""


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _label(value: Any) -> str:
    """As a CSV file from R would have it."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number) and not isinstance(value, bool | complex)


def _of_objects(name: str, values: list[Any], as_labels: bool) -> Column:
    values = [None if isinstance(x, float) and math.isnan(x) else x for x in values]
    distinct = set(values) - {None}
    kinds = {_is_number(x) for x in distinct}
    if kinds == {True, False} and not as_labels:
        row, odd = next((i, x) for i, x in enumerate(values) if x in distinct and not _is_number(x))
        raise ValueError(
            f"row {row}: column {name!r} has {odd!r} among numbers. Mend it, or use factor()"
        )
    if False not in kinds and not as_labels:
        return np.array([math.nan if x is None else float(x) for x in values]), None
    ordered = sorted(distinct) if kinds == {True} else sorted(distinct, key=_label)
    places = {label: i for i, label in enumerate(dict.fromkeys(map(_label, ordered)))}
    codes = {x: places[_label(x)] for x in distinct} | {None: -1}
    return np.array([codes[x] for x in values], np.int64), list(places)


def _column(name: str, given: Any, as_labels: bool) -> Column:
    categorical = getattr(given, "cat", given)
    if hasattr(categorical, "categories"):
        return np.asarray(categorical.codes, np.int64), list(map(_label, categorical.categories))
    if isinstance(given, list | tuple | range):
        return _of_objects(name, list(given), as_labels)
    values = np.asarray(given)
    if as_labels and values.dtype.kind == "M":
        values = np.where(np.isnat(values), None, np.datetime_as_string(values, "auto"))  # type: ignore[call-overload]
    elif as_labels and getattr(getattr(given, "dtype", None), "kind", None) in ("i", "u"):
        # With a missing value pandas gives floats, in which large numbers would merge.
        values = np.asarray(given.astype(object))
    if values.ndim != 1 or values.dtype.kind not in "biufOSUT":
        raise ValueError(
            f"column {name!r} must be one axis of real numbers or labels, and is "
            f"{values.dtype}{list(values.shape)}"
        )
    # pandas and NumPy's masked arrays each have their own marks for a missing value.
    missing = np.asarray(given.isna()) if hasattr(given, "isna") else np.ma.getmask(given)
    if values.dtype.kind == "f" or (values.dtype.kind in "iu" and not as_labels):
        return np.where(missing, math.nan, values.astype(np.float64)), None
    objects = values.astype(object)
    objects[missing] = None
    return _of_objects(name, objects.tolist(), as_labels)


def table_of(data: Any, columns: Sequence[_glmm.ColumnSpec], encoding: str) -> Table:
    """It has only `columns`, so that the others may hold anything."""
    if is_path(data):
        return _glmm.load_table(os.fspath(data), columns, encoding)
    if not hasattr(data, "keys"):
        raise TypeError(
            "the data must be a pandas frame, a dict of columns or the path of a CSV file, and not "
            + type(data).__name__
        )
    names = list(data.keys())
    made = []
    for spec in columns:
        if spec.name not in names:
            listed = ", ".join(map(repr, names[:50]))
            raise ValueError(f"there is no column {spec.name!r}. The columns are {listed}")
        made.append((spec.name, *_column(spec.name, data[spec.name], spec.is_labels)))
    rows = len(made[0][1]) if made else len(data[names[0]]) if names else 0
    return _glmm.table_of(made, rows)
