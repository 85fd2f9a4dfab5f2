"""From a parsed formula and a data frame to the numbers of a regression, and again for new data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy._util.arrays import Bools, Floats
from simstudy.errors import InputError
from simstudy.robust.formula.coding import design_columns
from simstudy.robust.formula.evaluate import (
    Memory,
    check_text,
    column_names,
    removed_variable,
    row_name,
    variable,
)
from simstudy.robust.formula.frames import as_pandas, missing_cells
from simstudy.robust.formula.syntax import Formula, Node
from simstudy.robust.formula.terms import Terms, expand
from simstudy.robust.formula.values import (
    Factor,
    Value,
    gaps,
    numbers,
    take,
    used_levels,
    with_known_levels,
    with_levels,
)

_LISTED = 10


@dataclass(frozen=True, eq=False)
class Encoder:
    """Gives new data the columns of the fitted data."""

    terms: Terms
    memory: Memory
    levels: dict[Node, tuple[str, ...]]

    def __call__(self, new: object) -> tuple[Floats, Floats]:
        """Return x, without the intercept, and the offset. A row with a gap is NaN."""
        frame = as_pandas(new)
        used = [*(node for term in self.terms.terms for node in term), *self.terms.offsets]
        values = {node: variable(node, frame, self.memory) for node in dict.fromkeys(used)}
        complete = _complete(values, frame)
        values = {node: take(value, complete) for node, value in values.items()}
        for node, value in values.items():
            if isinstance(value, Factor):
                values[node] = with_known_levels(value, self.levels[node], node.label)
        columns, _ = design_columns(self.terms, values, complete.sum())
        x, offset = np.full((len(frame), columns.shape[1]), np.nan), np.full(len(frame), np.nan)
        x[complete], offset[complete] = columns, _offset(self.terms, values)
        return x, offset


class Matrices(NamedTuple):
    """A formula applied to data.

    Attributes
    ----------
    x : ndarray of shape (n, k)
        The design, without the intercept.
    y, offset : ndarray of shape (n,)
        The response, and the sum of the offsets.
    names : list of str
        The names of the columns of `x`.
    response : str
        The left side.
    intercept : bool
        Whether there is one.
    rows, left_out : pandas.Index
        The labels of the rows used, and of the others.
    notes : tuple of str
        Which rows were left out, and why.
    encode : Encoder
        Builds `x` and `offset` for new data.
    """

    x: Floats
    y: Floats
    offset: Floats
    names: list[str]
    response: str
    intercept: bool
    rows: pd.Index
    left_out: pd.Index
    notes: tuple[str, ...]
    encode: Encoder


def build(formula: Formula, data: object, intercept: bool = True) -> Matrices:
    """Apply a formula to data, as R's ``model.frame`` and ``model.matrix`` do.

    Variables are computed from all the rows. Then rows with a gap in any of them are left out,
    and then the levels that no row has.

    Parameters
    ----------
    formula : Formula
        From `parse`.
    data : data frame or dict
        The columns.
    intercept : bool
        False acts as ``- 1`` at the end of the formula.

    Returns
    -------
    Matrices
    """
    frame, memory = as_pandas(data), Memory()
    if not len(frame):
        raise InputError("the data has no rows")
    terms = expand(formula, tuple(frame.columns))
    terms = terms._replace(intercept=terms.intercept and intercept)
    used = [terms.response, *terms.offsets, *(node for term in terms.terms for node in term)]
    values = {node: variable(node, frame, memory) for node in dict.fromkeys(used)}
    values |= {n: removed_variable(n, frame) for n in terms.variables if n not in values}
    memory.fitted = True
    for node in values:
        if node.kind == "name":
            check_text(node.text, values[node], frame)
    complete = ~np.any([gaps(value) for value in values.values()], axis=0)
    notes = () if complete.all() else (_left_out_note(values, frame, complete, used),)
    if complete.sum() < 2 and notes:
        raise InputError(f"too few rows are complete. {notes[0]}")
    values = {node: values[node] for node in used}
    _check_finite(values, frame, complete)
    values = {node: take(value, complete) for node, value in values.items()}
    levels = {}
    for node, value in values.items():
        if isinstance(value, Factor):
            levels[node] = tuple(used_levels(value))
            values[node] = with_levels(value, levels[node])
    with np.errstate(over="ignore", invalid="ignore"):
        x, names = design_columns(terms, values, complete.sum())
    for name in np.array(names)[~np.isfinite(x).all(axis=0)]:
        raise InputError(f"{name} is too large to compute; rescale its columns")
    return Matrices(
        x=x,
        y=_one_column(terms.response, values[terms.response], "the response"),
        offset=np.zeros(len(x)) + _offset(terms, values),
        names=names,
        response=terms.response.label,
        intercept=terms.intercept,
        rows=frame.index[complete],
        left_out=frame.index[~complete],
        notes=notes,
        encode=Encoder(terms, memory, levels),
    )


def _complete(values: dict[Node, Value], frame: pd.DataFrame) -> Bools:
    complete = np.ones(len(frame), bool)
    for value in values.values():
        complete &= ~gaps(value)
    _check_finite(values, frame, complete)
    return complete


def _check_finite(values: dict[Node, Value], frame: pd.DataFrame, rows: Bools) -> None:
    for node, value in values.items():
        if isinstance(value, np.ndarray) and np.isinf(value[rows]).any():
            table = value.reshape(len(value), -1)
            row, column = np.argwhere(np.isinf(table) & rows[:, None])[0]
            raise InputError(f"{node.label} is {table[row, column]} in {row_name(frame, row)}")


def _one_column(node: Node, value: Value, role: str) -> Floats:
    if isinstance(value, Factor) or numbers(value).shape[1:] not in ((), (1,)):
        raise InputError(f"{role} must be one numeric column, and {node.label} is not")
    return numbers(value).ravel()


def _offset(terms: Terms, values: dict[Node, Value]) -> Floats | float:
    return sum((_one_column(node, values[node], "an offset") for node in terms.offsets), 0.0)


def _left_out_note(
    values: dict[Node, Value], frame: pd.DataFrame, complete: Bools, used: list[Node]
) -> str:
    causes: list[str] = []
    for node, value in values.items():
        unexplained = gaps(value)
        for name in column_names(node):
            if name in frame and (missing := missing_cells(frame, name) & gaps(value)).any():
                causes.append(name)
                unexplained = unexplained & ~missing
        if unexplained.any():  # such as the logarithm of a negative number
            causes.append(node.label)
    labels = [str(label) for label in frame.index[~complete]]
    word = "on line" if frame.index.name == "line" else "in row"
    note = (
        f"Left out {len(labels):,} of {len(frame):,} rows with no value in "
        f"{_listed(list(dict.fromkeys(causes)))}, {word}{'s' if len(labels) > 1 else ''} "
        f"{_listed(labels)}."
    )
    if removed := [n.label for n in values if n not in used and gaps(values[n]).any()]:
        note += f" As in R, gaps count in {_listed(removed)}, which the formula removes."
    return note


def _listed(items: list[str]) -> str:
    return ", ".join(items if len(items) <= _LISTED else [*items[:_LISTED], "..."])
