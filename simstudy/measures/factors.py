"""Tell the factors of a user's table from columns that vary by replication."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from simstudy._util.arrays import Ints
from simstudy.errors import InputError

_FEW_ROWS = 20  # a table this small may well have a row for each cell


def group_numbers(codes: Sequence[Ints], rows: int) -> Ints:
    """A number for each combination of codes, from 0 and in their order."""
    group = np.zeros(rows, np.int64)
    for code in codes:
        group = pd.factorize(group * (code.max() + 1) + code, sort=True)[0]
    return group


def check_factors(
    factors: Mapping[str, Ints], keys: Sequence[Ints], replication: Ints | None
) -> None:
    """Refuse a column, such as a seed or a count of iterations, that would split cells by chance.

    Parameters
    ----------
    factors
        The codes of each column that would be taken for a factor.
    keys
        The codes of the methods and of the estimands.
    replication
        The ranks of the replications, if the table numbers them.
    """
    rows = len(keys[0])
    most_levels_first = sorted(factors, key=lambda name: -factors[name].max())
    for name in most_levels_first:
        # A column that merely restates this one, such as a code for it, must not hide it.
        code = factors[name]
        distinct = [
            v for v in factors.values() if group_numbers([code, v], rows).max() > code.max()
        ]
        if _splits_by_chance(code, group_numbers([*keys, *distinct], rows), replication):
            raise _refusal(name, replication)
    # Two such columns hide each other, since each leaves the other nothing to split.
    sizes = np.bincount(group_numbers([*keys, *factors.values()], rows))
    if factors and rows > _FEW_ROWS and np.mean(sizes == 1) > 0.5:
        raise _refusal(most_levels_first[0], replication)


def _splits_by_chance(code: Ints, others: Ints, replication: Ints | None) -> bool:
    """A real factor is needed to tell rows apart, or comes in blocks, or is balanced."""
    cell = group_numbers([others, code], len(code))
    if cell.max() == others.max():
        return False
    if replication is not None and group_numbers([others, replication], len(code)).max() + 1 < len(
        code
    ):
        return False
    in_order = cell[np.lexsort([others] if replication is None else [replication, others])]
    if np.count_nonzero(np.diff(in_order)) == cell.max() and np.bincount(cell).min() > 1:
        return False
    sizes = pd.Series(np.bincount(cell)[cell]).groupby(others)
    # Where replications are not numbered, failed ones may have been left out.
    share = 0.9 if replication is None else 1.0
    return bool((sizes.min() < share * sizes.max()).any())


def _refusal(name: str, replication: Ints | None) -> InputError:
    remedy = "number the replications from 1 in each scenario"
    if replication is None:
        remedy += ", in a column called `replication`. If it is that column, rename it"
    return InputError(
        f"the column {name!r} varies from one replication to the next, so it is not a factor: "
        f"drop it, or name it in `metrics=` to summarise it. If it is a factor, {remedy}."
    )
