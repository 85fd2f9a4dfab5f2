"""Turn terms into the columns of a design, coding factors by R's rules."""

import math
from collections.abc import Mapping

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import InputError
from simstudy.robust.design import MAX_COEFFICIENTS
from simstudy.robust.formula.syntax import Node
from simstudy.robust.formula.terms import Terms
from simstudy.robust.formula.values import Factor, Logical, Value, numbers

Block = tuple[Floats, list[str]]  # columns and their names
_MOST_COLUMNS = 4 * MAX_COEFFICIENTS  # many may turn out to be aliased


def design_columns(terms: Terms, values: Mapping[Node, Value], rows: int) -> Block:
    """The columns of all the terms, without the intercept. `values` must have no gaps."""
    blocks: list[Floats] = [np.empty((rows, 0))]
    names: list[str] = []
    for term, full in zip(terms.terms, _fully_coded(terms, values), strict=True):
        parts = [_block(node, values[node], node in full) for node in term]
        if len(names) + math.prod(len(labels) for _, labels in parts) > _MOST_COLUMNS:
            raise InputError(f"the formula has too many coefficients: over {MAX_COEFFICIENTS}")
        columns, labels = parts[0]
        for more, more_labels in parts[1:]:  # the first variable varies fastest
            columns = np.hstack([columns * column[:, None] for column in more.T])
            labels = [f"{first}:{second}" for second in more_labels for first in labels]
        blocks.append(columns)
        names += labels
    return np.hstack(blocks), names


def _fully_coded(terms: Terms, values: Mapping[Node, Value]) -> list[set[Node]]:
    """For each term, the factors that get a column for every level instead of contrasts.

    Contrasts suffice where an earlier term holds the rest of this one. Without an intercept, the
    first factor stands in for it.
    """
    found: list[set[Node]] = []
    earlier: list[set[Node]] = [set()]
    has_constant = terms.intercept
    for term in terms.terms:
        factors = [node for node in term if isinstance(values[node], Factor | Logical)]
        full = {f for f in factors if not any(set(term) - {f} <= other for other in earlier)}
        if factors and not has_constant:
            full.add(factors[0])
            has_constant = True
        found.append(full)
        earlier.append(set(term))
    return found


def _block(node: Node, value: Value, full: bool) -> Block:
    name = "`Intercept`" if node.label == "Intercept" else node.label
    if isinstance(value, Factor):
        coding, suffixes = _coding(name, value, full)
        return coding[value.codes], [f"{name}[{suffix}]" for suffix in suffixes]
    x = numbers(value)
    if isinstance(value, Logical) and full:
        return np.column_stack([1 - x, x]), [f"{name}[FALSE]", f"{name}[TRUE]"]
    if x.ndim == 1:
        return x[:, None], [name]
    return x, [f"{name}[{j + 1}]" for j in range(x.shape[1])]


def _coding(name: str, factor: Factor, full: bool) -> Block:
    levels = list(factor.levels)
    if len(levels) < 2:
        raise InputError(f"{name} has only the level {levels[0]} in the rows used; remove it")
    if len(levels) > MAX_COEFFICIENTS:
        raise InputError(
            f"{name} has {len(levels):,} levels; a fit takes at most {MAX_COEFFICIENTS}"
        )
    if full:
        return np.eye(len(levels)), levels
    if factor.contrasts is None:
        return np.eye(len(levels))[:, 1:], [f"T.{level}" for level in levels[1:]]
    try:
        coding = factor.contrasts.get_coding_matrix(levels, reduced_rank=True)
    except ValueError:
        raise InputError(f"the baseline of {name} is not among its levels {levels[:10]}") from None
    form = factor.contrasts.get_factor_format(levels, reduced_rank=True)
    return coding.to_numpy(float), [form.format(name="", field=c)[1:-1] for c in coding.columns]
