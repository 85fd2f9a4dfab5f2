"""Lay results out as tables of plain text, ready for any format."""

import math
import statistics
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from simstudy._util.text import level_text
from simstudy.config.layout import Layout
from simstudy.measures.registry import MEASURES, Z95
from simstudy.report.overview import level_ranks
from simstudy.store.manifest import Level

Record = Mapping[Hashable, Any]
MARK = "*"
_MISSING = "-"
PAIRED_TITLES = {
    "coverage_difference": "difference in coverage",
    "width_difference": "difference in mean width",
    "mse_difference": "difference in MSE",
    "precision_gain": "relative gain in precision",
}
_LACKED = {"se": "a standard error", "p_value": "a p-value"}
POLICIES = {
    "own": "Each method's measures use its own successes.",
    "complete": "Measures use the replications in which every method succeeded.",
    "miss": "A failure counts as a miss in coverage; other measures use the successes.",
}


@dataclass
class Table:
    title: str
    header: list[str]
    labels: int  # how many leading columns name the row
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def named_level(name: str, level: Any) -> str:
    """A level that makes sense alone: `Cauchy`, but `n = 30`."""
    return level if isinstance(level, str) else f"{name} = {level_text(level)}"


def number(value: float, digits: int, sign: str = "") -> str:
    if not math.isfinite(value):
        return _MISSING if math.isnan(value) else str(value)
    if abs(value) >= 1e7 or digits > 15 or (digits > 7 and abs(value) < 1e-4):
        return f"{value:{sign}.2e}"
    return f"{value:{sign}z.{digits}f}"


def suitable_digits(records: Sequence[Record], name: str) -> int:
    """Decimal places that reach the first digit of the Monte Carlo error."""
    if name == "coverage_difference" or (name in MEASURES and MEASURES[name].is_share):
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


def chosen_measures(summary: pd.DataFrame, layout: Layout) -> list[str]:
    """The config's, or else the most telling of those that the methods allow."""
    if layout.measures:
        return list(layout.measures)
    for names in (["coverage", "width"], ["rejection"], ["bias", "empirical_se"]):
        if summary[names[0]].notna().any():
            return names
    return ["empirical_se"]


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
        self, title: str, frame: pd.DataFrame, cells: Callable[[list[Record]], list[str]]
    ) -> Table:
        """`cells` writes together the cells that differ only in method: they share their digits."""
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
                column: text + _failed(grid[key][column])
                for group in alike.values()
                for column, text in zip(group, cells([grid[key][c] for c in group]), strict=True)
            }
            rows.append([*map(level_text, key), *(found.get(column, "") for column in columns)])
        heads = [", ".join(map(named_level, self.columns, column)) or "value" for column in columns]
        return Table(title, [*self.rows, *heads], len(self.rows), rows)


def _failed(record: Record) -> str:
    return f" [{record['failures']}/{record['replications']} failed]" if record["failures"] else ""


def _bracketed(texts: Sequence[str]) -> str:
    return f"{texts[0]} ({', '.join(texts[1:])})" if len(texts) > 1 else texts[0]


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _digits(records: list[Record], name: str, layout: Layout) -> int:
    return suitable_digits(records, name) if layout.digits is None else layout.digits


def main_table(summary: pd.DataFrame, pivot: Pivot, layout: Layout, names: Sequence[str]) -> Table:
    def cells(records: list[Record], names: Sequence[str] = names) -> list[str]:
        digits = {name: _digits(records, name, layout) for name in names}

        def text(record: Record, name: str) -> str:
            return number(record[name], digits[name]) + MARK * (
                name == "coverage" and off_nominal(record)
            )

        return [_bracketed([text(record, name) for name in names]) for record in records]

    needed = [*names, *(f"{name}_mcse" for name in names), "coverage_lower", "coverage_upper"]
    columns = [*pivot.rows, *pivot.columns, "replications", "failures", "nominal", *needed]
    titles, frame = [MEASURES[name].title for name in names], summary[list(dict.fromkeys(columns))]
    if pivot.columns:
        table = pivot.table(_capital(_bracketed(titles)), frame, cells)
    else:  # nothing else goes across, so the measures do
        table, *others = (
            pivot.table("Results", frame, partial(cells, names=[name])) for name in names
        )
        table.header[table.labels :] = titles
        for row, *more in zip(table.rows, *(other.rows for other in others), strict=True):
            row += [other[-1].partition(" [")[0] for other in more]
    table.notes = _notes(summary, layout, names)
    return table


def replications_text(frame: pd.DataFrame, column: str = "replications") -> str:
    least, most = frame[column].min(), frame[column].max()
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _notes(summary: pd.DataFrame, layout: Layout, names: Sequence[str]) -> list[str]:
    def largest_error(name: str) -> float:
        """NaN where it is only rounding, or the 0 of a share of 0 or 1, which is not certain."""
        return float(summary[f"{name}_mcse"].where(lambda e: e > 1e-12 * summary[name].abs()).max())

    errors = ", ".join(
        f"{worst:.2g} for {MEASURES[name].title}"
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
    if summary["failures"].any():
        notes.append(f"[failed/attempted] {POLICIES[layout.failures]}")
        if layout.failures == "complete":
            notes[-1] += f" A cell has {replications_text(summary, 'used')} of those."
    counted = {"flagged": "Flagged, and counted", "infinite": "Infinite intervals"}
    for measure in (MEASURES[name] for name in names):
        if measure.may_lack:
            counted[f"missing_{measure.may_lack}"] = (
                f"Left out of the {measure.title}, without {_LACKED[measure.may_lack]}"
            )
    totals = summary.groupby("method", sort=False)[["replications", *counted]].sum()
    for column, text in counted.items():
        counts = [
            f"{m} {t[column]:,} of {t['replications']:,}" for m, t in totals.iterrows() if t[column]
        ]
        if counts:
            notes.append(f"{text}: {'; '.join(counts)}.")
    return notes


def paired_tables(compared: pd.DataFrame, pivot: Pivot, layout: Layout) -> list[Table]:
    def one(name: str) -> Table:
        def cells(records: list[Record]) -> list[str]:
            digits = _digits(records, name, layout)
            return [
                f"{number(r[name], digits, '+')}"
                f"{MARK * (abs(r[name]) > Z95 * r[f'{name}_mcse'])} "
                f"({number(r[f'{name}_mcse'], digits)})"
                for r in records
            ]

        title = (
            f"{_capital(PAIRED_TITLES[name])} against {layout.reference} (paired standard error)"
        )
        table = pivot.table(title, compared, cells)
        table.notes.append(f"{MARK} More than 1.96 standard errors from 0.")
        if compared["failures"].any():
            fate = "count as misses in coverage" if layout.failures == "miss" else "are left out"
            table.notes.append(f"[failed/attempted] Pairs in which either method failed {fate}.")
        return table

    # Methods that share their estimates differ in nothing but their intervals.
    found = [one(k) for k in PAIRED_TITLES if k in compared and (compared[k].abs() > 0).any()]
    why = "No method differs from it." if len(compared) else "No method shares a scenario with it."
    return found or [Table(f"Against {layout.reference}", ["result"], 1, [[why]])]


def published_tables(compared: pd.DataFrame, pivot: Pivot, layout: Layout) -> list[Table]:
    def one(name: str) -> Table:
        def cells(records: list[Record]) -> list[str]:
            digits = _digits(records, name, layout)
            return [
                f"{number(r[name], digits)} / {number(r[f'{name}_published'], digits)} "
                f"({number(r[f'{name}_z'], 1, '+')})"
                for r in records
            ]

        return pivot.table(
            f"{_capital(MEASURES[name].title)}: here / published (z)", compared, cells
        )

    return [one(name) for name in MEASURES if f"{name}_z" in compared and len(compared)]


def cost_table(
    cost: pd.DataFrame, factors: Mapping[str, list[Level]], methods: Sequence[str]
) -> Table:
    frame = cost.assign(estimand="", failures=0)
    return Pivot(frame, factors, Layout(), methods).table(
        "Milliseconds for one call, on the machine that ran the study",
        frame,
        lambda records: [f"{r['milliseconds']:.3g}" for r in records],
    )
