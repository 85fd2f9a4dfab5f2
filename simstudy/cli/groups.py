"""From the arguments of `simstudy boot` to the data sets that it resamples."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from simstudy.datafile.table import Table
from simstudy.errors import InputError

Groups = dict[str, tuple[Any, dict[str, Any]]]  # by title: the data, and its strata or clusters


def read_groups(
    read: Callable[[list[str]], Table],
    columns: str,
    by: str | None,
    design: dict[str, str],
    two_samples: bool,
) -> tuple[Groups, list[str]]:
    if two_samples and design:
        raise InputError(
            f"mean_difference takes two independent samples, and no --{next(iter(design))}"
        )
    names = [name.strip() for name in columns.split(",")]
    labels = [name for name in (by, *design.values()) if name]
    table = read(names + labels)
    names = [columns] if table.has(columns) else names  # a name with a comma in it
    if len({*names, *labels}) < len(names) + len(labels):
        raise InputError("a column is named twice")
    if two_samples and not by and len(names) == 2:  # side by side, perhaps of unequal length
        first, second = (table.select([name])[1][name] for name in names)
        title = f"{names[0]} ({len(first)} rows) less {names[1]} ({len(second)} rows), unpaired"
        return {title: ((first, second), {})}, table.notes
    frame = pd.DataFrame(table.select(names + labels, labels)[1])
    parts: dict[Any, pd.DataFrame] = (
        dict(iter(frame.groupby(by, sort=False))) if by else {"": frame}
    )
    shown = ", ".join(names)
    if two_samples:
        if len(parts) != 2:
            found = f"{by} has {len(parts)} groups" if by else "give two columns, or one with --by"
            raise InputError(f"mean_difference needs two samples: {found}")
        title = " less ".join(f"{by} = {group} ({len(rows)} rows)" for group, rows in parts.items())
        return {
            f"{shown}: {title}": (tuple(rows[names] for rows in parts.values()), {})
        }, table.notes
    groups: Groups = {}
    for group, rows in parts.items():
        title = f"{shown}, {by} = {group}" if by else shown
        own = {option: rows[column] for option, column in design.items()}
        groups[f"{title} ({len(rows)} rows)"] = rows[names], own
    return groups, table.notes
