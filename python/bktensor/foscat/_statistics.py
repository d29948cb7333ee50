"""FOSCAT's `eval` and `reduce_distance`, each as one op of a loss.

`eval` is thousands of ops, and noting them on each step would take longer than running them. But
it depends only on its arguments and on a few attributes of the operator. So those are noted, and
FOSCAT's code runs only while the loss is compiled.
"""

import functools
import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import bktensor as bk
from bktensor.foscat._array import is_torch_tensor
from bktensor.foscat._covariances import ByScale
from bktensor.foscat._deferred import Value, apply, computed, is_waiting
from bktensor.foscat._tensor import Tensor

_ATTRIBUTES = """KERNELSZ NORIENT padding slope use_1D use_2D use_median return_data mask_thres
mask_norm mask_mask P1_dic P2_dic ww_RealT ww_ImagT ww_Real ww_Imag w_smooth Idx_Neighbours InitWave
down up backend all_type all_bk_type all_cbk_type silent TEMPLATE_PATH TMPFILE_VERSION
dtype_code_map dtype_dcode_map rank isMPI comm""".split()
"""All that `eval` reads. It is given no others, so one that were missing here would raise."""

_METHODS = (
    """convol masked_mean ud_grade_2 up_grade div_norm _compute_S3 _compute_S4 diff_data""".split()
)
"""Those that the two call each time."""

_KERNELS = "Idx_Neighbours ww_Real ww_Imag w_smooth down up".split()
"""Where `eval` keeps the kernels of the sphere. It knows them by nside, whatever their cells."""

_FIELDS = ("image1", "image2", "mask", "cmat", "cmat2")
_MEMBERS = {"S0": "s0", "S1": "s1", "S2": "s2", "S3": "s3", "S3P": "s3p", "S4": "s4"}
_PLAIN = (type(None), bool, int, float, str, np.generic)
_Place = tuple[Any, ...]
"""An argument of `eval`, and the keys that lead to a field within its dicts and lists."""


class _NotFixed(Exception):
    """The operator holds something that depends on the unknown."""


def _frozen(x: Any) -> tuple[Any, Hashable]:
    """A copy that later changes cannot reach, and a key that is equal while there are none."""
    if isinstance(x, _PLAIN):
        return x, x
    if isinstance(x, dict):
        pairs = {name: _frozen(member) for name, member in x.items()}
        return (
            {name: copy for name, (copy, _) in pairs.items()},
            tuple([(name, key) for name, (_, key) in pairs.items()]),
        )
    if type(x) in (list, tuple):
        copies, key = _frozen(dict(enumerate(x)))
        return list(copies.values()), key
    if isinstance(x, np.ndarray) or is_torch_tensor(x):
        array = np.array(x if isinstance(x, np.ndarray) else Tensor.of(x))
        copy = array if isinstance(x, np.ndarray) else Tensor.of(array)
        return copy, (isinstance(x, np.ndarray), array.dtype.str, array.shape, array.tobytes())
    if isinstance(x, Tensor):
        if is_waiting(x.value):
            raise _NotFixed
        value = computed(x.value)
        return Tensor(value), id(value)
    return x, id(x)


def _fields_in(x: Any, place: _Place = ()) -> Iterator[tuple[_Place, Value]]:
    if isinstance(x, dict | list | tuple):
        for key, member in x.items() if isinstance(x, dict) else enumerate(x):
            yield from _fields_in(member, (*place, key))
    elif x is not None:
        yield place, Tensor.of(x).value


@functools.cache
def _by_scale(kind: type) -> type:
    return type(kind.__name__, (ByScale, kind), {})


class _Evaluation:
    """A call of `eval` as a function of its fields. Calls that must give the same are equal."""

    def __init__(
        self,
        evaluate: Callable[..., Any],
        operator: Any,
        given: dict[str, Any],
        places: tuple[_Place, ...],
    ) -> None:
        self.evaluate = evaluate
        self.kind: Any = type(operator)
        state = {name: vars(operator)[name] for name in _ATTRIBUTES if name in vars(operator)}
        # Only its keys are read. Its arrays are too large to compare on each step.
        state["Idx_Neighbours"] = dict.fromkeys(state["Idx_Neighbours"])
        self.state, state_key = _frozen(state)
        self.options = {name: x for name, x in given.items() if name not in _FIELDS}
        if (cell_ids := given.get("cell_ids")) is not None:
            self.options["cell_ids"] = np.asarray(cell_ids, np.int64)
        self.options, options_key = _frozen(self.options)
        is_cross = given.get("image2") is not None
        self.members = [name for name in _MEMBERS if name != "S3P" or is_cross]
        self.places = places
        self.new_kernels: dict[str, Any] = {}
        self.key = self.kind, state_key, options_key, places
        self.hash = hash(self.key)

    def __hash__(self) -> int:
        return self.hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Evaluation) and self.key == other.key

    def _is_plain(self, arguments: dict[str, Any]) -> bool:
        most_axes = 3 if self.state["use_2D"] else 2
        return (
            arguments["image1"].ndim <= most_axes
            and arguments.keys().isdisjoint(["cmat", "cmat2"])
            and not any(map(arguments.get, ["calc_var", "spin"]))
        )

    def __call__(self, *fields: bk.Tensor) -> list[Value]:
        arguments = dict(self.options)
        for (*keys, last), field in zip(self.places, fields, strict=True):
            holder = functools.reduce(lambda outer, key: outer.setdefault(key, {}), keys, arguments)
            holder[last] = Tensor(field)
        operator: Any = object.__new__(
            _by_scale(self.kind) if self._is_plain(arguments) else self.kind
        )
        vars(operator).update(_frozen(self.state)[0])
        if isinstance(operator, ByScale):
            result = operator.eval_by_scale(self.evaluate, arguments)
        else:
            result = self.evaluate(operator, **arguments)
        if result is None:
            raise ValueError("FOSCAT's eval refused its arguments, and has printed why")
        for name in _KERNELS:
            kernels = getattr(operator, name)
            if new := {key: kernels[key] for key in kernels if key not in self.state[name]}:
                self.new_kernels[name] = new
        sets = result if isinstance(result, tuple) else [result]
        return [getattr(statistics, name).value for statistics in sets for name in self.members]


@dataclass(frozen=True)
class _Distance:
    """A call of `reduce_distance` as a function of the members of its sets of statistics."""

    reduce_distance: Callable[..., Any]
    statistics_class: type
    operator: Any
    members: tuple[str, ...]

    def __call__(self, *values: bk.Tensor) -> Value:
        count = len(self.members)
        sets = [
            _set_of(self.statistics_class, self.operator, self.members, values[i : i + count])
            for i in range(0, len(values), count)
        ]
        return Tensor.of(self.reduce_distance(self.operator, *sets)).value


def _set_of(kind: type, operator: Any, names: Sequence[str], values: Sequence[Value]) -> Any:
    members = {_MEMBERS[name]: Tensor(x) for name, x in zip(names, values, strict=True)}
    return kind(**members, backend=operator.backend, use_1D=operator.use_1D)


def make_single_ops(operator_class: Any, statistics_class: type, backend_class: type) -> None:
    """Wraps the two methods. Where a call cannot be one op, its own ops are noted one by one."""
    evaluate, reduce_distance = operator_class.eval, operator_class.reduce_distance
    methods = {name: getattr(operator_class, name) for name in _METHODS}
    backend_members = dict(vars(backend_class))
    names = list(inspect.signature(evaluate).parameters)[1:]

    def is_as_shipped(operator: Any) -> bool:
        """A subclass or a replaced method could read anything."""
        kind = type(operator)
        return (
            kind.__module__.startswith("foscat.")
            and all(getattr(kind, name) is method for name, method in methods.items())
            and methods.keys().isdisjoint(vars(operator))
            and type(operator.backend) is backend_class
            and vars(backend_class) == backend_members
            and not any(map(callable, vars(operator.backend).values()))
        )

    @functools.wraps(evaluate)
    def eval_as_one_op(operator: Any, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(names, args, strict=False), **kwargs)
        is_in_loss = any(isinstance(x, Tensor) and is_waiting(x.value) for x in given.values())
        # The first call with this norm leaves its spectra in the operator.
        has_effects = given.get("norm") == "auto" and operator.P1_dic is None
        if not is_in_loss or has_effects or operator.return_data or not is_as_shipped(operator):
            return evaluate(operator, *args, **kwargs)
        fields = dict(_fields_in({name: given.get(name) for name in _FIELDS}))
        try:
            evaluation = _Evaluation(evaluate, operator, given, tuple(fields))
        except _NotFixed:
            return evaluate(operator, *args, **kwargs)
        results, count = apply(evaluation, *fields.values()), len(evaluation.members)
        if evaluation.new_kernels:
            # The operator keeps them, and the call is noted as it will be on later steps.
            for name, kernels in evaluation.new_kernels.items():
                getattr(operator, name).update(kernels)
            return eval_as_one_op(operator, *args, **kwargs)
        sets = tuple(
            _set_of(statistics_class, operator, evaluation.members, results[i : i + count])
            for i in range(0, len(results), count)
        )
        return sets if given.get("calc_var") else sets[0]

    @functools.wraps(reduce_distance)
    def distance_as_one_op(operator: Any, x: Any, y: Any, sigma: Any = None) -> Any:
        sets = [x, y] if sigma is None else [x, y, sigma]
        if all(type(s) is statistics_class for s in sets) and is_as_shipped(operator):
            members = tuple(name for name in _MEMBERS if getattr(x, name) is not None)
            parts = [getattr(s, name) for s in sets for name in members]
            if all(type(part) is Tensor for part in parts):
                distance = _Distance(reduce_distance, statistics_class, operator, members)
                return Tensor(apply(distance, *(part.value for part in parts)))
        return reduce_distance(operator, x, y, sigma)

    operator_class.eval, operator_class.reduce_distance = eval_as_one_op, distance_as_one_op
