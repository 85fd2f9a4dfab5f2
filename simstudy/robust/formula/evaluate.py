"""Compute the variables of a formula, such as `log(x + 1)`, from a data frame."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.transforms import contrasts

from simstudy._util.arrays import Bools
from simstudy.errors import InputError, suggest
from simstudy.robust.formula import functions, operators
from simstudy.robust.formula.frames import missing_cells, read_column, read_labels
from simstudy.robust.formula.syntax import Node
from simstudy.robust.formula.values import (
    Factor,
    Logical,
    Value,
    as_factor,
    gaps,
    level_name,
    numbers,
    reads_as_number,
    take,
    with_known_levels,
    with_levels,
)

# A column of the same name comes first.
CONSTANTS: dict[str, Value] = {
    "pi": np.array(np.pi),
    "np.pi": np.array(np.pi),
    "NA": np.array(np.nan),
    "T": Logical(np.array(1.0)),
    "F": Logical(np.array(0.0)),
}
_CONTRASTS = {
    "treatment": contrasts.TreatmentContrasts,
    "sum": contrasts.SumContrasts,
    "helmert": contrasts.HelmertContrasts,
    "poly": contrasts.PolyContrasts,
    "diff": contrasts.DiffContrasts,
    "sas": contrasts.SASContrasts,
}
_STRAY_SHARE = 0.25  # text of which this much is numbers is probably numbers with a slip


@dataclass
class Memory:
    """What the fitted data has settled, so that new data is treated in the same way.

    Attributes
    ----------
    columns : dict
        Each column that was read, without its rows: its type and its levels.
    states : dict
        For each call that depends on the data, what it learnt, such as a mean.
    fitted : bool
        Whether the fitted data has been read, so that any other is new.
    """

    columns: dict[str, Value] = field(default_factory=dict)
    states: dict[Node, functions.State] = field(default_factory=dict)
    fitted: bool = False


def column_names(node: Node) -> Iterator[str]:
    """Yield the names in a node that stand for columns, or else for `CONSTANTS`."""
    codings = {part for call in node.walk() for arg in _codings(call) for part in arg.walk()}
    return (part.text for part in node.walk() if part.kind == "name" and part not in codings)


def variable(node: Node, frame: pd.DataFrame, memory: Memory) -> Value:
    """Compute a variable, which has a value or a gap for each row."""
    with np.errstate(all="ignore"):
        value = _evaluate(node, frame, memory)
    if isinstance(value, Factor):
        return value
    if isinstance(value, str | list) or numbers(value).ndim == 0:
        raise InputError(f"{node} is a constant, not a column of the data")
    if isinstance(value, Logical) and value.values.ndim == 2:
        if value.values.shape[1] > 1:
            raise InputError(f"{node} has several true or false columns; write a term for each")
        return Logical(value.values[:, 0])
    return value


def removed_variable(node: Node, frame: pd.DataFrame) -> Value:
    """A variable that no term uses. Only its gaps count, so a column may be of any type."""
    if node.kind != "name" or node.text not in frame:
        return variable(node, frame, Memory())
    missing = missing_cells(frame, node.text)
    _check_not_empty(node.text, missing)
    return np.where(missing, np.nan, 0)


def _check_not_empty(name: str, missing: Bools) -> None:
    if missing.all():
        raise InputError(
            f"the column {name!r} is empty, so no row is complete, even if the formula removes it "
            "with -. Drop it from the data, or list the other columns by name"
        )


def row_name(frame: pd.DataFrame, position: int) -> str:
    """Such as "row 7", or "line 8" for a file."""
    return f"{'line' if frame.index.name == 'line' else 'row'} {frame.index[position]}"


def check_text(name: str, value: Value, frame: pd.DataFrame) -> None:
    """Refuse text that looks like numbers, which would silently become a level for each value."""
    if not (isinstance(value, Factor) and value.is_text):
        return
    present = value.codes >= 0
    numeric = np.array([*map(reads_as_number, value.levels), False])[value.codes]
    if numeric.sum() < _STRAY_SHARE * present.sum() or not present.any():
        return
    factor = f"C({Node('name', name)})"
    if (stray := present & ~numeric).any():
        row = int(stray.argmax())
        raise InputError(
            f"{name} is {value.levels[value.codes[row]]!r} in {row_name(frame, row)}, not a "
            f"number. Correct it, or write {factor} if the column is a factor"
        )
    raise InputError(
        f"{name} holds numbers as text. Write as.numeric{factor[1:]}, or {factor} for a factor"
    )


def _evaluate(node: Node, frame: pd.DataFrame, memory: Memory) -> Value:
    if node.kind == "name":
        return _column(node.text, frame, memory)
    if node.kind == "number":
        return np.array(float(node.text))
    if node.kind == "logical":
        return Logical(np.array(float(node.text == "TRUE")))
    if node.kind == "text":
        return node.text
    if node.kind == "dot":
        raise InputError("a dot stands for the other columns only as a term, as in y ~ .")
    if node.kind == "call":
        return _call(node, frame, memory)
    if node.text in ("=", ","):
        raise InputError(f"{node} cannot be used; to compare, write ==")
    if _compares(node) and _compares(node.args[0]):
        raise InputError(f"{node} chains comparisons; join them with &, as in I(0 < x & x < 1)")
    operands = [_evaluate(arg, frame, memory) for arg in node.args]
    try:
        if len(operands) == 1:
            return operators.unary(node.text, *operands)
        return operators.binary(node.text, *operands)
    except ValueError as error:
        raise _failure(node, error, frame) from None


def _compares(node: Node) -> bool:
    return node.kind == "operator" and node.text in operators.COMPARISONS


def _call(node: Node, frame: pd.DataFrame, memory: Memory) -> Value:
    function = functions.find(node.text)
    args: list[object] = []
    options: dict[str, object] = {}
    for arg in node.args:
        key, given = _argument(arg)
        value = _contrasts(given) if given in _codings(node) else _evaluate(given, frame, memory)
        if key is None:
            args.append(value)
        elif key in options or key == "state" or key.startswith("_"):
            raise InputError(f"{node} cannot be used: {key} is repeated or unknown")
        else:
            options[key] = value
    if node.text in functions.STATEFUL:
        options["state"] = memory.states.setdefault(node, {})
    try:
        return function(*args, **options)
    except TypeError:
        raise InputError(
            f"{node} cannot be used: {node.text}() does not take those arguments here. "
            "Compute it as a column of the data"
        ) from None
    except (ValueError, IndexError, RuntimeError, FormulaicError) as error:
        raise _failure(node, error, frame) from None


def _failure(node: Node, error: Exception, frame: pd.DataFrame) -> InputError:
    if node.text not in (*functions.FACTOR_MAKERS, "relevel"):
        for arg in node.args:  # a slip in a column of numbers is the likeliest cause
            if arg.kind == "name" and arg.text in frame:
                column = read_column(frame, arg.text)
                check_text(arg.text, column, frame)
                if isinstance(column, Factor) and all(map(reads_as_number, column.levels)):
                    return InputError(
                        f"{node} cannot be used: {error}. {arg} is a factor; for the numbers in "
                        f"its labels, write as.numeric(as.character({arg}))"
                    )
    return InputError(f"{node} cannot be used: {error}")


def _argument(arg: Node) -> tuple[str | None, Node]:
    if (arg.kind, arg.text) == ("operator", "="):
        return arg.args[0].text.replace(".", "_"), arg.args[1]
    return None, arg


def _codings(node: Node) -> list[Node]:
    """The argument of C() that names contrasts, if there is one."""
    if (node.kind, node.text) != ("call", "C"):
        return []
    return [given for key, given in map(_argument, node.args[1:]) if key in (None, "contrasts")]


def _contrasts(node: Node) -> contrasts.Contrasts:
    name = node.text.removeprefix("contr.").lower()
    if name in _CONTRASTS and not node.args:
        return _CONTRASTS[name]()
    if name == "treatment" and len(node.args) == 1:
        key, base = _argument(node.args[0])
        # In R, the number in contr.treatment(3) is a count of levels.
        if base.kind == "text" and key in (None, "base", "reference"):
            return contrasts.TreatmentContrasts(base.text)
        if base.kind == "number" and node.text == "Treatment":
            return contrasts.TreatmentContrasts(level_name(float(base.text)))
    raise InputError(
        f"{node} is not a known coding; write contr.treatment, contr.sum, contr.helmert or "
        "contr.poly, or for another baseline, relevel(factor(g), ref = 'b')"
    )


def _column(name: str, frame: pd.DataFrame, memory: Memory) -> Value:
    if name in CONSTANTS and name not in memory.columns and (memory.fitted or name not in frame):
        return CONSTANTS[name]
    if name not in frame:
        raise InputError(f"the data has no column {name!r}. {suggest(name, list(frame.columns))}")
    if memory.fitted:
        fitted = memory.columns[name]
        is_categorical = isinstance(fitted, Factor) and not fitted.is_text
        read = read_labels if is_categorical else read_column
        return _as_fitted(name, read(frame, name), fitted)
    value = read_column(frame, name)
    _check_not_empty(name, gaps(value))
    memory.columns[name] = take(value, np.zeros(len(frame), bool))
    return value


def _as_fitted(name: str, value: Value, fitted: Value) -> Value:
    """New data takes the fitted data's types: a factor with numbered levels stays a factor."""
    if isinstance(fitted, Factor):
        factor = replace(as_factor(value), is_text=fitted.is_text)
        if fitted.is_text:  # a new text is no error in I(g == "a")
            return with_levels(factor, list(dict.fromkeys(fitted.levels + factor.levels)))
        return with_known_levels(factor, fitted.levels, name)
    if isinstance(value, Factor):
        if isinstance(fitted, Logical) or not all(map(reads_as_number, value.levels)):
            wanted = "True or False" if isinstance(fitted, Logical) else "numbers"
            raise InputError(f"{name} must hold {wanted}, as it did in the fit")
        return np.array([*map(float, value.levels), np.nan])[value.codes]
    if not isinstance(fitted, Logical):
        return numbers(value)
    if not np.isin(numbers(value)[~gaps(value)], (0, 1)).all():
        raise InputError(f"{name} must hold True or False, as it did in the fit")
    return Logical(numbers(value))
