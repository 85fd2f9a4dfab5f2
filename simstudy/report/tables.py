"""Lay results out as tables, ready for any format."""

import math
import statistics
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simstudy._util.text import level_text
from simstudy.config.layout import Layout
from simstudy.measures.registry import Z95, definition
from simstudy.measures.summary import measures_in
from simstudy.report.cells import MARK, Number, Table, TableCell, TableRow, rounded
from simstudy.report.overview import level_ranks
from simstudy.store.manifest import Level

Record = Mapping[Hashable, Any]
_LACKED = {"se": "a standard error", "p_value": "a p-value"}
POLICIES = {
    "own": "Each method's measures use its own successes.",
    "complete": "Measures use the replications in which every method succeeded.",
    "miss": "A failure counts as a miss in coverage; other measures use the successes.",
}


def named_level(name: str, level: Any) -> str:
    """A level that makes sense alone: `Cauchy`, but `n = 30`."""
    return level if isinstance(level, str) else f"{name} = {level_text(level)}"


def suitable_digits(records: Sequence[Record], name: str) -> int:
    """Decimal places that reach the first digit of the Monte Carlo error."""
    if definition(name.removesuffix("_difference")).is_share:
        typical = math.sqrt(0.05 * 0.95 / max(r["replications"] for r in records))
        return max(2, math.ceil(-math.log10(typical)))
    sizes = [abs(r[name]) for r in records if 0 < abs(r[name]) < math.inf] or [1.0]
    errors = [e for r in records if 1e-9 * max(sizes) < (e := r[f"{name}_mcse"]) < math.inf]
    if max(sizes) < 1e-13 and not errors:
        return 3
    # Past four significant digits, more precision only makes a table harder to read.
    unit = max(statistics.median_low(errors or [min(sizes) / 100]), min(sizes) / 1000)
    return max(0, math.ceil(-math.log10(unit)))


def off_nominal(record: Record) -> bool:
    return bool(
        record["nominal"] < record["coverage_lower"] or record["nominal"] > record["coverage_upper"]
    )


def off_size(record: Record) -> bool:
    """Whether this is a null scenario whose size is beyond Monte Carlo error of alpha."""
    if not record.get("is_null"):
        return False
    alpha = 1 - record["nominal"]
    return bool(alpha < record["rejection_lower"] or alpha > record["rejection_upper"])


def _is_marked(record: Record, name: str) -> bool:
    if name == "coverage":
        return off_nominal(record)
    return name == "rejection" and off_size(record)


def paired_title(name: str) -> str:
    """What a sentence calls a measure of a paired comparison."""
    if name == "precision_gain":
        return "relative gain in precision"
    return f"difference in {definition(name.removesuffix('_difference')).title}"


def chosen_measures(
    summary: pd.DataFrame, layout: Layout, metrics: Sequence[str] = ()
) -> list[str]:
    """The config's, or else the most telling of those that the methods allow."""
    if layout.measures:
        return list(layout.measures)
    choices = [["coverage", "width"], ["rejection"], ["bias", "empirical_se"]]
    if layout.null_scenario:
        choices.insert(0, ["rejection"])
    for names in choices:
        if summary[names[0]].notna().any():
            return names
    return list(metrics) or ["empirical_se"]


class Pivot:
    """Which keys go down the side and which across the top."""

    def __init__(
        self,
        summary: pd.DataFrame,
        factors: Mapping[str, list[Level]],
        layout: Layout,
        methods: Sequence[str],
    ) -> None:
        self.ranks = level_ranks(summary, factors, methods)
        rows = layout.rows or []
        self.columns = (
            ["method"] * ("method" not in rows) if layout.columns is None else layout.columns
        )
        # A key that the config leaves out still tells cells apart, so it goes down the side.
        rest = [k for k in self.ranks if k not in (*rows, *self.columns)]
        self.rows = [*rows, *(k for k in rest if k in factors or len(self.ranks[k]) > 1)]
        self.rows = self.rows or rest[:1]

    def _order(self, keys: list[str], found: Any) -> list[tuple[Any, ...]]:
        return sorted(
            found, key=lambda xs: [self.ranks[k][x] for k, x in zip(keys, xs, strict=True)]
        )

    def table(
        self, title: str, frame: pd.DataFrame, cells: Callable[[list[Record]], list[TableCell]]
    ) -> Table:
        """`cells` makes together the cells that differ only in method: they share their digits."""
        grid: dict[tuple[Any, ...], dict[tuple[Any, ...], Record]] = {}
        for record in frame.to_dict("records"):
            row, column = (tuple(record[k] for k in keys) for keys in (self.rows, self.columns))
            grid.setdefault(row, {})[column] = record
        columns = self._order(self.columns, {column for row in grid.values() for column in row})
        rows = []
        for key in self._order(self.rows, grid):
            alike: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
            for column, own in grid[key].items():
                alike.setdefault(tuple(own[k] for k in self.columns if k != "method"), []).append(
                    column
                )
            found = {
                column: _with_failures(cell, grid[key][column])
                for group in alike.values()
                for column, cell in zip(group, cells([grid[key][c] for c in group]), strict=True)
            }
            in_order = tuple(found.get(column, TableCell()) for column in columns)
            rows.append(TableRow(tuple(map(level_text, key)), in_order))
        heads = [", ".join(map(named_level, self.columns, column)) or "value" for column in columns]
        return Table(title, tuple(self.rows), tuple(heads), tuple(rows))


def _with_failures(cell: TableCell, record: Record) -> TableCell:
    return TableCell(cell.numbers, cell.extras, record["failures"], record["replications"])


def _bracketed(texts: Sequence[str]) -> str:
    return f"{texts[0]} ({', '.join(texts[1:])})" if len(texts) > 1 else texts[0]


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _digits(records: list[Record], name: str, layout: Layout) -> int:
    return suitable_digits(records, name) if layout.digits is None else layout.digits


def main_table(summary: pd.DataFrame, pivot: Pivot, layout: Layout, names: Sequence[str]) -> Table:
    def cells(records: list[Record], names: Sequence[str] = names) -> list[TableCell]:
        digits = {name: _digits(records, name, layout) for name in names}

        def cell(record: Record) -> TableCell:
            first, *others = (
                rounded(record[name], digits[name], marked=_is_marked(record, name))
                for name in names
            )
            return TableCell((first,), tuple(others))

        return [cell(record) for record in records]

    needed = [*names, *(f"{name}_mcse" for name in names), "coverage_lower", "coverage_upper"]
    if "is_null" in summary:
        needed += ["is_null", "rejection_lower", "rejection_upper"]
    columns = [*pivot.rows, *pivot.columns, "replications", "failures", "nominal", *needed]
    titles, frame = (
        [definition(name).title for name in names],
        summary[list(dict.fromkeys(columns))],
    )
    if pivot.columns:
        table = pivot.table(_capital(_bracketed(titles)), frame, cells)
    else:  # nothing else goes across, so the measures do
        each = [pivot.table("Results", frame, partial(cells, names=[name])) for name in names]
        table = _side_by_side(each, titles)
    return replace(table, notes=tuple(_notes(summary, layout, names)))


def _side_by_side(tables: Sequence[Table], heads: Sequence[str]) -> Table:
    """Join tables of one column each. A row's failures are the same in all, so they show once."""
    rows = []
    for first, *others in zip(*(table.rows for table in tables), strict=True):
        more = tuple(other.cells[0]._replace(failures=0) for other in others)
        rows.append(TableRow(first.labels, first.cells + more))
    return replace(tables[0], cell_heads=tuple(heads), rows=tuple(rows))


def replications_text(frame: pd.DataFrame, column: str = "replications") -> str:
    least, most = frame[column].min(), frame[column].max()
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _notes(summary: pd.DataFrame, layout: Layout, names: Sequence[str]) -> list[str]:
    def largest_error(name: str) -> float:
        """NaN where it is only rounding, or the 0 of a share of 0 or 1, which is not certain."""
        return float(summary[f"{name}_mcse"].where(lambda e: e > 1e-12 * summary[name].abs()).max())

    errors = ", ".join(
        f"{worst:.2g} for {definition(name).title}"
        for name in names
        if math.isfinite(worst := largest_error(name))
    )
    count = replications_text(summary)
    notes = [f"{count} replication{'s' * (count != '1')} a cell."]
    notes[0] += f" Monte Carlo standard errors are at most {errors}." if errors else ""
    levels = summary.groupby("method", sort=False)["nominal"].unique()
    if len({tuple(own) for own in levels}) > 1 and "level" not in summary:
        notes.append(
            f"Nominal levels: {'; '.join(f'{m} {own[0]:g}' for m, own in levels.items())}."
        )
    nominal, lower, upper = (summary[k] for k in ("nominal", "coverage_lower", "coverage_upper"))
    if "coverage" in names and ((nominal < lower) | (nominal > upper)).any():
        level = f"{nominal.iloc[0]:g}" if nominal.nunique() == 1 else "level"
        notes.append(f"{MARK} The nominal {level} is outside this coverage's 95% Wilson interval.")
    if any(definition(name).is_rejection for name in names):
        notes += _notes_on_tests(summary, layout, names)
    if summary["failures"].any():
        notes.append(f"[failed/attempted] {POLICIES[layout.failures]}")
        if layout.failures == "complete":
            notes[-1] += f" A cell has {replications_text(summary, 'used')} of those."
    counted = {"flagged": "Flagged, and counted", "infinite": "Infinite intervals"}
    for measure in (definition(name) for name in names):
        if measure.may_lack and (column := f"missing_{measure.may_lack}") in summary:
            why = "as undefined"
            if measure.may_lack in _LACKED:
                why = f"without {_LACKED[measure.may_lack]}"
            titles = [
                one.title for one in map(definition, names) if one.may_lack == measure.may_lack
            ]
            counted[column] = f"Left out of the {' and the '.join(titles)}, {why}"
    totals = summary.groupby("method", sort=False)[["replications", *counted]].sum()
    for column, text in counted.items():
        counts = [
            f"{m} {t[column]:,} of {t['replications']:,}" for m, t in totals.iterrows() if t[column]
        ]
        if counts:
            notes.append(f"{text}: {'; '.join(counts)}.")
    return notes


def _notes_on_tests(summary: pd.DataFrame, layout: Layout, names: Sequence[str]) -> list[str]:
    levels = summary["nominal"].unique()
    alphas = ", ".join(f"{1 - level:.6g}" for level in levels)
    if len(levels) == 1:
        notes = [f"Tests are at \u03b1 = {alphas}."]
    else:
        notes = [f"Tests are at \u03b1 = 1 - level: {alphas}."]
    if "is_null" not in summary or not layout.null_scenario:
        return notes
    null = ", ".join(f"{name} = {level_text(x)}" for name, x in layout.null_scenario.items())
    notes[0] += f" The null hypothesis holds at {null}."
    if "size_adjusted_power" in names and summary["size_adjusted_power"].isna().any():
        notes.append(
            "Size-adjusted power needs p-values, and at least 1 / \u03b1 of them under the null."
        )
    if "rejection" in names and any(map(off_size, summary[summary["is_null"]].to_dict("records"))):
        notes.append(f"{MARK} \u03b1 is outside this size's 95% Wilson interval.")
    return notes


def paired_tables(compared: pd.DataFrame, pivot: Pivot, layout: Layout) -> list[Table]:
    def cell(value: float, mcse: float, digits: int) -> TableCell:
        difference = rounded(value, digits, signed=True, marked=abs(value) > Z95 * mcse)
        return TableCell((difference,), (rounded(mcse, digits),))

    def one(name: str) -> Table:
        def cells(records: list[Record]) -> list[TableCell]:
            digits = _digits(records, name, layout)
            return [cell(record[name], record[f"{name}_mcse"], digits) for record in records]

        title = f"{_capital(paired_title(name))} against {layout.reference} (paired standard error)"
        notes = [f"{MARK} More than 1.96 standard errors from 0."]
        if compared["failures"].any():
            fate = "count as misses in coverage" if layout.failures == "miss" else "are left out"
            notes.append(f"[failed/attempted] Pairs in which either method failed {fate}.")
        undefined = f"missing_{name.removesuffix('_difference')}"
        if undefined in compared and (count := compared[undefined].sum()):
            notes.append(
                f"{count:,} pairs are left out, as the metric is undefined for either method."
            )
        return replace(pivot.table(title, compared, cells), notes=tuple(notes))

    # Methods that share their estimates differ in nothing but their intervals.
    found = [one(k) for k in measures_in(compared) if (compared[k].abs() > 0).any()]
    why = "No method differs from it." if len(compared) else "No method shares a scenario with it."
    return found or [Table(f"Against {layout.reference}", ("result",), (), (TableRow((why,), ()),))]


def published_tables(compared: pd.DataFrame, pivot: Pivot, layout: Layout) -> list[Table]:
    def one(name: str) -> Table:
        def cells(records: list[Record]) -> list[TableCell]:
            digits = _digits(records, name, layout)
            return [
                TableCell(
                    (rounded(r[name], digits), rounded(r[f"{name}_published"], digits)),
                    (rounded(r[f"{name}_z"], 1, signed=True),),
                )
                for r in records
            ]

        return pivot.table(
            f"{_capital(definition(name).title)}: here / published (z)", compared, cells
        )

    return [one(name) for name in measures_in(compared) if len(compared)]


def _milliseconds(value: float) -> TableCell:
    return TableCell((Number(value, "", f"{value:.3g}"),))


def cost_table(
    cost: pd.DataFrame, factors: Mapping[str, list[Level]], methods: Sequence[str]
) -> Table:
    frame = cost.assign(estimand="", failures=0, replications=0)
    return Pivot(frame, factors, Layout(), methods).table(
        "Milliseconds for one call, on the machine that ran the study",
        frame,
        lambda records: [_milliseconds(record["milliseconds"]) for record in records],
    )
