"""From a formula and a DataFrame to x and y, through formulaic."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from formulaic import model_matrix
from formulaic.errors import DataMismatchWarning, FormulaicError

from simstudy._util.arrays import Floats
from simstudy.errors import InputError, suggest
from simstudy.robust.design import MAX_COEFFICIENTS
from simstudy.robust.fit import Model

# A name, bare or in backticks, that is no function, module, keyword argument or quoted text.
_VARIABLE = re.compile(
    r"""'[^']*'|"[^"]*"|(?P<factor>\bC\(\s*)?(?:`(?P<quoted>[^`]+)`|(?<![\w.])(?P<bare>[^\W\d][\w.]*+)(?!\s*\(|\s*=[^=]))"""
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_CONSTANTS = re.compile(
    r"(np|contr)\..*|True|False|None|Treatment|Sum|Helmert|Poly|Diff|and|or|not|in|if|else"
)


def variables(formula: str, columns: Sequence[str]) -> dict[str, bool]:
    """The columns that a formula names, and whether each is inside `C()`. A dot names them all."""
    found: dict[str, bool] = {}
    for match in _VARIABLE.finditer(formula):
        name = match["quoted"] or match["bare"]
        if name and (name in columns or not _CONSTANTS.fullmatch(name)):
            found[name] = found.get(name, False) or bool(match["factor"])
    if re.search(r"[~+(]\s*\.\s*($|[-+)*:])", formula):
        spelt = {name.casefold() for name in found}
        found |= {name: False for name in columns if name and name.casefold() not in spelt}
    return found


def removed(formula: str) -> set[str]:
    """The columns that only `- name` mentions, as in `y ~ . - note`. Their gaps cost no rows."""
    term = re.compile(r"-\s*(`[^`]+`|[^\W\d][\w.]*)\s*(?=$|[-+])")

    def drop(match: re.Match[str]) -> str:
        before = formula[: match.start()]
        return (
            match[0] if len(re.findall(r"[({]", before)) > len(re.findall(r"[)}]", before)) else ""
        )

    return variables(formula, []).keys() - variables(term.sub(drop, formula), []).keys()


def _matrices(spec: Any, frame: pd.DataFrame) -> Any:
    try:
        with (
            np.errstate(all="ignore"),
            warnings.catch_warnings(action="error", category=DataMismatchWarning),
        ):
            return model_matrix(spec, frame, context={}, na_action="ignore")
    except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError, ValueError) as error:
        problem = re.sub(r"\x1b\[[\d;]*m", "", str(error)).partition("\n")[0]
        raise InputError(f"the formula cannot be used: {problem}") from None


def _finite(matrix: pd.DataFrame) -> Floats:
    values = matrix.to_numpy(float)
    if not (good := np.isfinite(values)).all():
        row, column = np.argwhere(~good)[0]
        where = f"{matrix.index.name or 'row'} {matrix.index[row]}"
        raise InputError(f"{matrix.columns[column]} is {values[row, column]} in {where}")
    return values


def _used(frame: Any, names: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame(frame)
    for name in names:
        if name not in frame:
            raise InputError(f"the data has no column {name!r}. {suggest(name, map(str, frame))}")
    return frame[list(names)]  # type: ignore[no-any-return]


def _typed(frame: pd.DataFrame, named: dict[str, bool]) -> pd.DataFrame:
    """Floats, whose powers cannot overflow, and factors."""
    for name, factor in named.items():
        column = frame[name]
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.remove_unused_categories()
        elif column.dtype.kind in "iuf" and not factor:
            column = column.astype(float)
        elif column.dtype.kind == "O":
            column, numbers = column.astype(object), pd.to_numeric(column, errors="coerce")
            if not factor and numbers.notna().mean() >= 0.25:
                if numbers.isna().any():
                    row = int(numbers.isna().argmax())
                    where = f"in row {frame.index[row]}"
                    raise InputError(f"{name} is {column.iloc[row]!r} {where}, not a number")
                column = numbers.astype(float)
        if (factor or column.dtype.kind == "O") and (count := column.nunique()) > MAX_COEFFICIENTS:
            raise InputError(f"{name} has {count:,} levels; a fit takes at most {MAX_COEFFICIENTS}")
        frame = frame.assign(**{name: column})
    return frame


def from_formula(
    formula: str, data: Any, intercept: bool
) -> tuple[Floats, Floats, list[str], Model]:
    if (
        not hasattr(data, "keys")
        or not formula.partition("~")[2].strip()
        or formula.lstrip()[0] == "~"
    ):
        raise InputError('give a formula with a response, such as "y ~ x1 + x2", and a DataFrame')
    if "|" in _QUOTED.sub("", formula).partition("(")[0]:
        raise InputError("a formula has no parts after `|`; for groups, add `+ C(group)`")
    # R's power. Python would take it for an exclusive or.
    formula = re.sub(rf"({_QUOTED.pattern})|\^", lambda match: match[1] or "**", formula)
    named = variables(formula, [str(name) for name in data])
    frame, unused = _used(data, list(named)), removed(formula)
    named = {name: factor for name, factor in named.items() if name not in unused}
    frame = _typed(frame[list(named)].dropna(), named)
    y, x = _matrices(formula if intercept else f"{formula} - 1", frame)
    if y.shape[1] != 1:
        raise InputError(f"the response must be one numeric column, not {', '.join(y.columns[:4])}")
    intercept = "Intercept" in x.columns[:1]
    left, _, right = formula.partition("~")
    response = variables(left, []).keys() - variables(right, []).keys()
    encode = partial(
        _encode, x.model_spec, frame.dtypes.drop(list(response), errors="ignore"), intercept
    )
    model = Model(intercept, frame.index, len(pd.DataFrame(data)) - len(frame), encode)
    return (
        _finite(x)[:, int(intercept) :],
        _finite(y)[:, 0],
        list(x.columns[int(intercept) :]),
        model,
    )


def _encode(spec: Any, dtypes: "pd.Series[Any]", intercept: bool, new: Any) -> Floats:
    """New data takes the fitted data's types: a factor with numbered levels stays a factor."""
    frame = _used(new, list(dtypes.index))
    frame = frame[complete := frame.notna().all(axis=1).to_numpy()]
    for name, dtype in dtypes.items():
        column = frame[name]
        if isinstance(dtype, pd.CategoricalDtype) and not column.isin(dtype.categories).all():
            unknown = column[~column.isin(dtype.categories)].iloc[0]
            raise InputError(f"{name} has the level {unknown}, which the fit has not seen")
        if dtype.kind == "f" and pd.to_numeric(column, errors="coerce").isna().any():
            raise InputError(f"{name} must hold numbers, as it did in the fit")
    rows = np.full((len(complete), len(spec.column_names)), np.nan)
    rows[complete] = _finite(
        _matrices(spec, frame.astype({k: v for k, v in dtypes.items() if v.kind not in "iu"}))
    )
    return rows[:, int(intercept) :]
