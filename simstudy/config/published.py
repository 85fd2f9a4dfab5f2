"""Read the file of published values that a config names."""

import math
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from simstudy._util.text import level_text
from simstudy.datafile import read_table
from simstudy.datafile.cells import folded
from simstudy.errors import InputError, suggest
from simstudy.measures.registry import MEASURES
from simstudy.store.manifest import Level


def read_published(
    path: Path, factors: dict[str, list[Level]], named: Sequence[str] = ()
) -> list[dict[str, Level]]:
    """A row for each cell, with its factors, method and estimand, and some measures.

    `named` are the measures that the config names, which are no misspellings. Any other column
    of numbers is kept too, since it may turn out to be a metric's.
    """
    names = list(dict.fromkeys([*MEASURES, *named]))
    known = [*factors, "method", "estimand", *names]
    table = read_table(path, known)
    table.name = path.name
    absent = [name for name in known if not table.has(name)]
    others = {}
    # Other columns, such as remarks, are ignored unless they look misspelt.
    for head in (head for head in table.header if folded(head) not in map(folded, known)):
        if get_close_matches(folded(head), absent, 1, 0.75):
            problem = f"{head!r} is no factor or measure. {suggest(head, absent)}"
            raise InputError(f"{path.name}: {problem}")
        with suppress(InputError):
            others[head] = table.numbers(head).tolist()
    measures = {name: table.numbers(name).tolist() for name in names if table.has(name)} | others
    if not measures:
        raise InputError(f"{path.name} has no column of a measure, such as coverage")
    keys: dict[str, list[Any]] = {}
    for name in filter(table.has, (*factors, "method", "estimand")):
        levels = factors.get(name, [])
        if levels and all(type(level) in (int, float) for level in levels):
            keys[name] = [x if x == x else None for x in table.numbers(name).tolist()]
        else:
            spelt = {folded(level_text(level)): level for level in levels}
            keys[name] = [spelt.get(folded(x), x or None) for x in table.texts(name)]
        if None in keys[name]:
            raise table.error(keys[name].index(None), name, "the cell is empty")
    rows: dict[Any, dict[str, Level]] = {}
    for row, line in enumerate(table.lines):
        cell = {name: column[row] for name, column in keys.items()}
        if tuple(cell.values()) in rows:
            raise InputError(f"{path.name}, line {line}: an earlier row is for the same cell")
        values = {
            name: column[row] for name, column in measures.items() if math.isfinite(column[row])
        }
        if values.get("coverage", 0) > 1:
            raise table.error(row, "coverage", "give a proportion, such as 0.95, not a percentage")
        rows[tuple(cell.values())] = cell | values
    return list(rows.values())
