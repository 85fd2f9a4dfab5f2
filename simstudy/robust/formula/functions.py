"""The functions that a formula may call, with R's names and arguments.

One that depends on the data takes `state`. It stores there what it learns from the fitted data,
and finds it there when it is called on new data.
"""

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial, reduce
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import Contrasts, PolyContrasts

from simstudy._util.arrays import Floats
from simstudy._util.collation import collated
from simstudy.errors import InputError
from simstudy.robust.design import MAX_COEFFICIENTS
from simstudy.robust.formula.operators import constants
from simstudy.robust.formula.values import (
    Factor,
    Logical,
    Value,
    as_factor,
    gaps,
    level_name,
    numbers,
    reads_as_number,
    used_levels,
    with_known_levels,
    with_levels,
)

State = dict[str, Any]


def _plain(value: Value) -> Any:
    """An option as Python's own number, truth value, text or list."""
    if isinstance(value, list):
        return [_plain(item) for item in constants(value)]
    (value,) = constants(value)
    if isinstance(value, str):
        return value
    number = numbers(value).item()
    if isinstance(value, Logical):
        return bool(number)
    return int(number) if number.is_integer() else number


def _factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    ordered: Value | None = None,
    state: State,
) -> Factor:
    factor = as_factor(x)
    if levels is None:
        known = state.setdefault("levels", used_levels(factor))
        factor = with_known_levels(factor, known, "its column")
    else:
        factor = with_levels(factor, [level_name(level) for level in constants(levels)])
    if labels is not None:
        names = tuple(map(level_name, constants(labels)))
        if len(names) != len(factor.levels):
            raise InputError(f"there are {len(names)} labels for {len(factor.levels)} levels")
        factor = with_levels(replace(factor, levels=names), list(dict.fromkeys(names)))
    if ordered is not None and _plain(ordered):
        return replace(factor, contrasts=PolyContrasts())
    return factor


def _as_factor(x: Value, *, state: State) -> Factor:
    return as_factor(x) if isinstance(x, Factor) and not x.is_text else _factor(x, state=state)


def _coded(
    x: Value, contrasts: Contrasts | None = None, *, levels: Value | None = None, state: State
) -> Factor:
    factor = _factor(x, levels, state=state)
    return factor if contrasts is None else replace(factor, contrasts=contrasts)


def _relevel(x: Value, ref: Value) -> Factor:
    if not isinstance(x, Factor):
        raise InputError('it needs a factor, as in relevel(factor(g), ref = "2")')
    first = _plain(ref)
    if isinstance(first, int) and 1 <= first <= len(x.levels):  # in R, a number is a position
        first = x.levels[first - 1]
    if first not in x.levels:
        raise InputError(f"there is no level {first!r}. Give one in quotes: {x.levels[:10]}")
    return with_levels(as_factor(x), [first, *(level for level in x.levels if level != first)])


def _as_numeric(x: Value) -> Floats:
    if not isinstance(x, Factor):
        return numbers(x)
    if not x.is_text:
        return np.where(x.codes < 0, np.nan, x.codes + 1.0)
    values = [float(level) if reads_as_number(level) else np.nan for level in x.levels]
    if np.isnan(values).all():
        raise InputError("the text holds no numbers; as.numeric(factor(g)) numbers its levels")
    return np.array([*values, np.nan])[x.codes]


def _log(x: Value, base: Value | None = None) -> Floats:
    return np.asarray(np.log(numbers(x)) / (1 if base is None else np.log(numbers(base))))


def _round(x: Value, digits: Value | None = None) -> Floats:
    return np.round(numbers(x), 0 if digits is None else _plain(digits))


def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    chosen = numbers(test)
    if isinstance(yes, str | Factor) or isinstance(no, str | Factor):
        return _chosen_text(chosen, _text_branch(yes), _text_branch(no))
    values = np.select([np.isnan(chosen), chosen != 0], [np.nan, numbers(yes)], numbers(no))
    return Logical(values) if isinstance(yes, Logical) and isinstance(no, Logical) else values


def _text_branch(value: Value) -> Factor:
    """One side of an ``ifelse`` that gives text. A constant has one code for all the rows."""
    if isinstance(value, str):
        return Factor(np.array(0), (value,))
    if not isinstance(value, Factor):
        if not gaps(value).all():
            raise InputError("it mixes text and numbers; put both in quotes, or neither")
        return Factor(np.array(-1), ())
    if not value.is_text:  # R would take the numbers of its levels
        raise InputError("it cannot choose from a factor; write as.character(g) for its labels")
    return value


def _chosen_text(chosen: Floats, yes: Factor, no: Factor) -> Factor:
    if chosen.ndim != 1:
        raise InputError("its test must be one column")
    levels = collated({*yes.levels, *no.levels})
    codes = np.where(chosen != 0, with_levels(yes, levels).codes, with_levels(no, levels).codes)
    return Factor(np.where(np.isnan(chosen), -1, codes), levels, is_text=True)


def _as_character(x: Value) -> Factor:
    factor = as_factor(x)
    return with_levels(Factor(factor.codes, factor.levels, is_text=True), collated(factor.levels))


def _elementwise(function: np.ufunc, /, *args: Value) -> Value:
    if len(args) != function.nin:  # NumPy would write its result into a further one
        raise InputError(f"it takes {function.nin} argument(s), not {len(args)}")
    result = np.asarray(function(*map(numbers, args)))
    return Logical(result.astype(float)) if result.dtype == bool else result


def _parallel(function: np.ufunc, /, *args: Value) -> Floats:
    return np.asarray(reduce(function, map(numbers, args)))


def _summary(
    function: Callable[[Floats], object], x: Value, /, *, na_rm: Value | None = None, state: State
) -> Floats:
    if "value" not in state:
        if gaps(x).any() and (na_rm is None or not _plain(na_rm)):
            raise InputError("its column has missing values, so add na.rm = TRUE")
        state["value"] = function(numbers(x)[~gaps(x)])
    return np.asarray(state["value"], float)


def _scale(
    x: Value, center: Value | None = None, scale: Value | None = None, *, state: State
) -> Floats:
    values = numbers(x)
    if not state:
        present = values[~gaps(x)]
        state["center"] = _chosen(center, present.mean(axis=0), 0)
        squares = ((present - state["center"]) ** 2).sum(axis=0)
        state["scale"] = _chosen(scale, np.sqrt(squares / (len(present) - 1)), 1)
    return np.asarray((values - state["center"]) / state["scale"])


def _chosen(option: Value | None, if_true: Floats, if_false: float) -> Floats | float:
    given = True if option is None else _plain(option)
    if isinstance(given, bool):
        return if_true if given else if_false
    return float(given)


def _center(x: Value, *, state: State) -> Floats:
    return _scale(x, scale=Logical(np.array(0.0)), state=state)


def _poly(
    x: Value, degree: Value | None = None, *, raw: Value | None = None, state: State
) -> Floats:
    values, top = numbers(x), 1 if degree is None else _plain(degree)
    if values.ndim != 1 or not isinstance(top, int) or not 1 <= top <= MAX_COEFFICIENTS:
        raise InputError("it takes one column and a whole degree, as in poly(x, 2)")
    if raw is not None and _plain(raw):
        return np.asarray(values[:, None] ** np.arange(1, top + 1))
    if not state and top >= len(np.unique(values[~gaps(x)])):
        raise InputError("the degree must be less than the number of distinct values")
    return _basis("poly", x, degree=np.array(top, float), state=state)


def _basis(name: str, x: Value, /, *args: Value, state: State, **options: Value) -> Floats:
    """Formulaic's polynomials and splines, on the rows that have a value."""
    present = ~gaps(x)
    plain = {key: _plain(option) for key, option in options.items()}
    if "knots" in plain:  # formulaic's B-splines are wrong if the knots are out of order
        plain["knots"] = sorted(np.atleast_1d(plain["knots"]).tolist())
    if "Boundary_knots" in plain:
        plain["lower_bound"], plain["upper_bound"] = sorted(plain.pop("Boundary_knots"))
    if "intercept" in plain:
        plain["include_intercept"] = plain.pop("intercept")
    if name == "bs":
        _check_spline_range(numbers(x)[present], plain, state)
    found = TRANSFORMS[name](numbers(x)[present], *map(_plain, args), _state=state, **plain)
    columns = np.column_stack(list(found.values())) if isinstance(found, dict) else np.array(found)
    basis = np.full((len(present), columns.shape[1]), np.nan)
    basis[present] = columns
    return basis


def _check_spline_range(values: Floats, options: dict[str, Any], state: State) -> None:
    """B-splines are defined between two bounds, which are those of the fitted data by default."""
    if not len(values):
        return
    lower = state.get("lower_bound", options.get("lower_bound", values.min()))
    upper = state.get("upper_bound", options.get("upper_bound", values.max()))
    span = f"the spline's range, {lower:g} to {upper:g}"
    if not all(lower <= knot <= upper for knot in options.get("knots", ())):
        raise InputError(f"a knot is outside {span}")
    if "extrapolation" not in options and (values.min() < lower or values.max() > upper):
        raise InputError(
            f"a value is outside {span}. To go beyond it as R does, "
            "fit with bs(..., extrapolation = 'extend')"
        )


_UFUNCS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("log10", "log2", "log1p", "exp", "exp2", "expm1")},
    **{name: getattr(np, name) for name in ("sqrt", "abs", "sign", "floor", "trunc")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "tanh")},
    **{
        f"np.{name}": found
        for name, found in vars(np).items()
        if isinstance(found, np.ufunc) and found.signature is None and found.nout == 1
    },
    "ceiling": np.ceil,
}
_SUMMARIES: dict[str, Callable[[Floats], object]] = {
    **{name: getattr(np, name) for name in ("mean", "median", "min", "max", "sum")},
    **{f"np.{name}": getattr(np, name) for name in ("mean", "median", "min", "max", "std")},
    "sd": partial(np.std, ddof=1),
    "var": partial(np.var, ddof=1),
}
_ordered = partial(_factor, ordered=Logical(np.array(1.0)))
FACTOR_MAKERS: dict[str, Callable[..., Value]] = {
    "C": _coded,
    "factor": _factor,
    "as.factor": _as_factor,
    "ordered": _ordered,
    "as.ordered": _ordered,
}
NUMBER_MAKERS: dict[str, Callable[..., Value]] = {
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": lambda x: np.trunc(_as_numeric(x)),
}
STATEFUL: dict[str, Callable[..., Value]] = {
    **FACTOR_MAKERS,
    **{name: partial(_summary, function) for name, function in _SUMMARIES.items()},
    **{name: partial(_basis, name) for name in ("bs", "cr", "cs", "cc")},
    "scale": _scale,
    "center": _center,
    "poly": _poly,
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **STATEFUL,
    **NUMBER_MAKERS,
    **{name: partial(_elementwise, function) for name, function in _UFUNCS.items()},
    "(": lambda x: x,
    "I": lambda x: x,
    "c": lambda *items: list(items),
    "offset": lambda x: numbers(x),
    "relevel": _relevel,
    "as.character": _as_character,
    "is.na": lambda x: Logical(gaps(x).astype(float)),
    "log": _log,
    "round": _round,
    "np.round": _round,
    "ifelse": _ifelse,
    "np.where": _ifelse,
    "pmin": partial(_parallel, np.minimum),
    "pmax": partial(_parallel, np.maximum),
}
_INSTEAD = {
    "cbind": "A fit has one response, and its predictors are joined by +",
    "interaction": "Write a:b, or a*b",
    "ns": "cr(x, df = 4, constraints = 'center') is a natural spline with other knots",
}


def find(name: str) -> Callable[..., Value]:
    """The function of that name, or an error that says what to write."""
    if name not in FUNCTIONS:
        close = get_close_matches(name, FUNCTIONS, 1, 0.75)
        advice = _INSTEAD.get(name, "Compute it as a column of the data")
        hint = f" Or did you mean {close[0]}()?" if close else ""
        raise InputError(f"a formula has no function {name}(). {advice}.{hint}")
    return FUNCTIONS[name]
