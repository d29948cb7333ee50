"""FOSCAT's `eval` as one op of a loss.

`eval` is thousands of ops, and noting them on each step would take longer than running them. But
it depends only on its arguments and on a few attributes of the operator. So those are noted, and
FOSCAT's code runs only while the loss is compiled.
"""

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

import bktensor as bk
from bktensor.foscat._covariances import ByScale
from bktensor.foscat._deferred import Value, apply, computed, is_waiting
from bktensor.foscat._tensor import Tensor

_ATTRIBUTES = """KERNELSZ NORIENT padding slope use_1D use_2D use_median return_data mask_thres
mask_norm mask_mask P1_dic P2_dic ww_RealT ww_ImagT ww_Real ww_Imag w_smooth Idx_Neighbours InitWave
down up backend all_type all_bk_type all_cbk_type silent TEMPLATE_PATH TMPFILE_VERSION
dtype_code_map dtype_dcode_map rank isMPI comm""".split()
"""All that `eval` reads. It is given no others, so one that were missing here would raise."""

_METHODS = """convol masked_mean ud_grade_2 up_grade div_norm _compute_S3 _compute_S4""".split()
"""Those that `eval` calls each time."""

_FIELDS = ("image1", "image2", "mask", "cmat", "cmat2")
_MEMBERS = {"S0": "s0", "S1": "s1", "S2": "s2", "S3": "s3", "S3P": "s3p", "S4": "s4"}
_PLAIN = (type(None), bool, int, float, str, np.generic)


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
    if isinstance(x, Tensor):
        if is_waiting(x.value):
            raise _NotFixed
        value = computed(x.value)
        return Tensor(value), id(value)
    return x, id(x)


@functools.cache
def _by_scale(kind: type) -> type:
    return type(kind.__name__, (ByScale, kind), {})


class _Evaluation:
    """A call of `eval` as a function of its fields. Calls that must give the same are equal."""

    def __init__(self, evaluate: Callable[..., Any], operator: Any, given: dict[str, Any]) -> None:
        self.evaluate = evaluate
        self.kind: Any = type(operator)
        state = {name: vars(operator)[name] for name in _ATTRIBUTES if name in vars(operator)}
        self.state, state_key = _frozen(state)
        self.options = {name: x for name, x in given.items() if name not in _FIELDS}
        options_key = dict(self.options)
        if (cell_ids := given.get("cell_ids")) is not None:
            self.options["cell_ids"] = ids = np.array(cell_ids, np.int64)
            options_key["cell_ids"] = ids.shape, ids.tobytes()
        self.is_cross = given.get("image2") is not None
        self.places: list[tuple[str, Any]] = []
        self.fields: list[Value] = []
        for name in _FIELDS:
            field = given.get(name)
            for key, member in field.items() if isinstance(field, dict) else [(None, field)]:
                if member is not None:
                    self.places.append((name, key))
                    self.fields.append(Tensor.of(member).value)
        self.key = self.kind, state_key, tuple(options_key.items()), tuple(self.places)
        self.hash = hash(self.key)

    def __hash__(self) -> int:
        return self.hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Evaluation) and self.key == other.key

    @property
    def members(self) -> list[str]:
        return [name for name in _MEMBERS if name != "S3P" or self.is_cross]

    def _is_plain(self, arguments: dict[str, Any]) -> bool:
        most_axes = 3 if self.state["use_2D"] else 2
        return arguments["image1"].ndim <= most_axes and not any(
            map(arguments.get, ["calc_var", "cmat", "cmat2", "spin"])
        )

    def __call__(self, *fields: bk.Tensor) -> list[Value]:
        arguments = dict(self.options)
        for (name, key), field in zip(self.places, fields, strict=True):
            if key is None:
                arguments[name] = Tensor(field)
            else:
                arguments.setdefault(name, {})[key] = Tensor(field)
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
        sets = result if isinstance(result, tuple) else [result]
        return [getattr(statistics, name).value for statistics in sets for name in self.members]


def as_one_op(operator_class: Any, statistics_class: type) -> Callable[..., Any]:
    """Wraps `funct.eval`. Where it cannot be one op, its own ops are noted one by one."""
    evaluate = operator_class.eval
    methods = {name: getattr(operator_class, name) for name in _METHODS}
    names = list(inspect.signature(evaluate).parameters)[1:]

    def is_as_shipped(operator: Any) -> bool:
        """A subclass or a replaced method could read anything."""
        kind = type(operator)
        return (
            kind.__module__.startswith("foscat.")
            and all(
                getattr(kind, name) is x and name not in vars(operator)
                for name, x in methods.items()
            )
            and type(operator.backend).__module__.startswith("bktensor.")
            and not any(map(callable, vars(operator.backend).values()))
        )

    @functools.wraps(evaluate)
    def wrapper(operator: Any, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(names, args, strict=False), **kwargs)
        is_in_loss = any(isinstance(x, Tensor) and is_waiting(x.value) for x in given.values())
        # The first call with this norm leaves its spectra in the operator.
        has_effects = given.get("norm") == "auto" and operator.P1_dic is None
        if not is_in_loss or has_effects or operator.return_data or not is_as_shipped(operator):
            return evaluate(operator, *args, **kwargs)
        try:
            evaluation = _Evaluation(evaluate, operator, given)
        except _NotFixed:
            return evaluate(operator, *args, **kwargs)
        fields, evaluation.fields = evaluation.fields, []
        results = iter(apply(evaluation, *fields))
        sets = tuple(
            statistics_class(
                **{_MEMBERS[name]: Tensor(next(results)) for name in evaluation.members},
                backend=operator.backend,
                use_1D=operator.use_1D,
            )
            for _ in range(2 if given.get("calc_var") else 1)
        )
        return sets if given.get("calc_var") else sets[0]

    return wrapper
