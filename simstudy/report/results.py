"""A study's results, as Python sees them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import narwhals
import pandas as pd
from narwhals.typing import IntoDataFrame

from simstudy._util.arrays import Floats
from simstudy._util.text import printable
from simstudy.config.layout import FIGURES, Layout
from simstudy.errors import InputError, OptionError, suggest
from simstudy.measures import paired, published
from simstudy.measures.curves import partial_curves
from simstudy.measures.frame import FrameSource, to_frame
from simstudy.measures.registry import MEASURES, Failures, definition
from simstudy.measures.summary import ReplicationReader, UserMeasure, measures_in, summary_frame
from simstudy.report import figures, formats, messages, page, tables
from simstudy.report.cells import Table
from simstudy.report.overview import Overview, whole_curves
from simstudy.store import ranges
from simstudy.store.counts import RunCounts
from simstudy.store.manifest import Level
from simstudy.store.reader import Store


def summarize(
    frame: IntoDataFrame,
    *,
    level: float = 0.95,
    failures: Failures = "own",
    null: float = 0.0,
    measures: Mapping[str, UserMeasure] | None = None,
    reference: str | float | None = None,
    metrics: str | Sequence[str] = (),
    null_scenario: Mapping[str, Level] | None = None,
) -> pd.DataFrame:
    """Summarise a table of estimates that were made elsewhere.

    Parameters
    ----------
    frame : DataFrame
        A pandas or polars frame with some of the columns `replication`, `method`, `estimand`,
        `truth`, `estimate`, `se`, `lower`, `upper`, `p_value`, `status`, `message` and `nominal`.
        Its other columns are factors.
    level : float
        The confidence level, where the table has no `nominal` or `level` column.
    failures : {"own", "complete", "miss"}
        Use each method's own successes, the replications in which all succeeded, or count a
        failure as a miss.
    null : float
        The value that an interval must exclude to count as a rejection.
    measures : dict, optional
        Measures of your own, by name. Each is a function of one cell's successful rows.
    reference : str or number, optional
        Return each other method's paired comparison with this one, in place of the summary.
    metrics : str or sequence of str, optional
        Columns of numbers that vary by replication. Each one's mean and median are measures.
    null_scenario : dict, optional
        The factor levels at which the null hypothesis holds. It adds `size_adjusted_power`.

    Returns
    -------
    pandas.DataFrame
        A row for each scenario, method and estimand, with each measure's Monte Carlo error.
    """
    if not isinstance(frame, pd.DataFrame):
        try:
            frame = narwhals.from_native(frame, eager_only=True).to_pandas()
        except TypeError:
            raise InputError(f"give a DataFrame, not a {type(frame).__name__}") from None
    if not 0 < level < 1:
        raise OptionError("level", f"must be between 0 and 1, such as 0.95, not {level}")
    is_paired = reference is not None or failures == "complete"
    source = FrameSource(
        frame, level, is_paired, [metrics] if isinstance(metrics, str) else metrics
    )
    reader = ReplicationReader(source, failures, null, null_scenario)
    if null_scenario and not reader.nulls:
        raise OptionError("null_scenario", "no row of the table has these levels")
    return (
        summary_frame(reader, measures) if reference is None else paired.compare(reader, reference)
    )


class Results:
    """The study as last run into a folder. Nothing here imports the study's own code."""

    def __init__(self, folder: Path, store: Store, layout: Layout | None = None) -> None:
        self.folder, self.store, self.study = folder, store, store.study
        self.layout = layout or Layout.model_validate(store.study.config.get("report", {}))
        self.counts: RunCounts | None = None  # of the run that returned these results
        self.command = store.study.command  # the words that name the config
        self._compared: dict[tuple[str | float, Failures], pd.DataFrame] = {}

    def replications(self) -> pd.DataFrame:
        """One row for each scenario, replication, method and estimand."""
        return to_frame(self.store)

    def summary(
        self, *, failures: Failures | None = None, measures: Mapping[str, UserMeasure] | None = None
    ) -> pd.DataFrame:
        """Each measure beside its Monte Carlo standard error. `measures` adds your own."""
        if failures is None and measures is None:
            return self._summary.copy()
        return summary_frame(self.reader(failures), measures)

    def compare(
        self, reference: str | float | None = None, *, failures: Failures | None = None
    ) -> pd.DataFrame:
        """Each method less the reference, replication by replication."""
        reference = self.layout.reference if reference is None else reference
        if reference is None:
            raise InputError("name the reference method, here or as `reference` under `report`")
        if (key := (reference, failures or self.layout.failures)) not in self._compared:
            self._compared[key] = paired.compare(
                self.reader(failures), reference, "rejection" in (self.layout.measures or ())
            )
        return self._compared[key].copy()

    def published(self) -> pd.DataFrame:
        """Each result beside its published value, with a z-score."""
        return published.beside_published(self._summary, self.study, self.layout.failures)

    def cost(self) -> pd.DataFrame:
        """The mean milliseconds that a call of each method took, in each scenario."""
        return pd.DataFrame(
            {
                **scenario.levels,
                "method": method,
                "milliseconds": 1e3 * self.store.seconds_per_call(entry.key),
            }
            for scenario in self.study.scenarios
            for method, entry in scenario.methods.items()
        )

    def reader(self, failures: Failures | None = None) -> ReplicationReader:
        return ReplicationReader(
            self.store,
            failures or self.layout.failures,
            self.layout.null,
            self.layout.null_scenario,
        )

    @cached_property
    def _summary(self) -> pd.DataFrame:
        summary = summary_frame(self.reader())
        for name in self.layout.measures or ():
            if name not in summary:  # no replication so far has what it needs
                summary[[name, f"{name}_mcse"]] = float("nan")
        return summary

    @cached_property
    def tabulated(self) -> tuple[pd.DataFrame, tables.Pivot]:
        """The rows of the summary that the main table shows, and their arrangement."""
        if any(definition(name).scope != "curve" for name in self.measures):
            return self._summary, self.pivot
        rows, layout = whole_curves(self._summary, list(self.study.factors)), self.layout
        sides = {
            side: [key for key in keys if key != "estimand"]
            for side, keys in (("rows", layout.rows), ("columns", layout.columns))
            if keys is not None
        }
        layout = layout.model_copy(update=sides)
        return rows, tables.Pivot(rows, self.study.factors, layout, self.store.methods)

    @cached_property
    def pivot(self) -> tables.Pivot:
        return tables.Pivot(self._summary, self.study.factors, self.layout, self.store.methods)

    @cached_property
    def measures(self) -> list[str]:
        return tables.chosen_measures(self._summary, self.layout, self.store.metrics)

    @cached_property
    def overview(self) -> Overview:
        """The summary and the design, as plain data for the figures and the prose."""
        return Overview(
            summary=self.summary(),
            factors=self.study.factors,
            scenario_count=len(self.study.scenarios),
            methods=tuple(self.store.methods),
            measures=tuple(self.measures),
            failures=self.layout.failures,
            x=self.layout.x,
            together=tuple(next(iter(self.study.config.get("scenarios") or ()), ())),
            null_scenario=self.layout.null_scenario or {},
        )

    @cached_property
    def table(self) -> Table:
        return tables.main_table(*self.tabulated, self.layout, self.measures)

    @cached_property
    def messages(self) -> list[messages.Message]:
        noted = (self._summary["failures"] + self._summary["flagged"]) > 0
        return messages.commonest(
            self.store, [self.store.cells[i] for i in self._summary.index[noted]]
        )

    @cached_property
    def caveats(self) -> list[str]:
        """What a reader of the table must also know."""
        lines = []
        asked, done = self.store.progress()
        if done < asked:
            lines.append(f"This run is partial: {done:,} of {asked:,} method calls are stored.")
        if self.study.shard and done < asked:
            lines.append(
                "It is shard {}/{}; `simstudy merge` joins shards.".format(*self.study.shard)
            )
        if missing := self.study.provenance.get("missing_shards"):
            numbers = ranges.text(ranges.of(missing))
            count = self.study.provenance["shards"]
            lines.append(f"Shards that are missing or unfinished, of {count}: {numbers}.")
        if not self.store.cells:
            return lines
        summary, estimated = self._summary, {cell.estimand for cell in self.store.cells}
        if unseen := [k for k in self.study.config.get("estimands", ()) if k not in estimated]:
            lines.append(f"No method estimates {', '.join(unseen)}: check the methods' `names`.")
        if len(unknown := summary.estimand[summary.bias.isna() & summary.empirical_se.notna()]):
            lines.append(f"The generator gives no truth for {', '.join(unknown.unique())}.")
        if partial := sorted({method for _, method in partial_curves(self.store.cells)}):
            lines.append(
                f"Some points of the grid have no estimate from {', '.join(partial)}, so the "
                "measures of the whole curve are left empty there."
            )
        if self.layout.null_scenario and "is_null" not in summary:
            lines.append("No stored scenario has the levels of `null_scenario`.")
        known = [*MEASURES, *FIGURES, *self.store.metrics]
        for name in dict.fromkeys([*self.measures, *(self.layout.figures or ())]):
            if name not in known and definition(name).may_lack not in self.store.metrics:
                lines.append(
                    f"No stored replication has the metric {name!r}. {suggest(name, known)}"
                )
        for library, versions in self.store.versions().items():
            if len(versions) > 1:
                lines.append(f"These results mix versions of {library}: {', '.join(versions)}.")
        if kept := self.study.provenance.get("kept_across_edits"):
            lines.append(f"Results of {', '.join(kept)} were kept across an edit of their code.")
        specs = {"the generator": self.study.config.get("generator", {})}
        specs |= self.study.config.get("methods", {})
        if unchecked := [name for name, spec in specs.items() if spec.get("repeatable") is False]:
            lines.append(
                f"Declared not repeatable, and so not checked: {', '.join(unchecked)}. "
                "Another run may give other results."
            )
        if short := self.study.provenance.get("short_of_target"):
            lines.append(
                f"{len(short)} scenario(s) reached the maximum before the target precision."
            )
        return lines

    def __repr__(self) -> str:
        table = [formats.terminal(self.table)] if self.store.cells else []
        return "\n".join([*table, *map(printable, self.caveats)])

    def _repr_html_(self) -> str:
        return page.fragment(self.table, self.caveats)

    def figure(self, name: str) -> Any:
        """One of the report's figures, or any measure against `x`, as a matplotlib Figure."""
        every = [*FIGURES, *measures_in(self._summary)]
        if name not in (known := figures.applicable(self.overview, every)):
            raise InputError(f"this study has no figure {name!r}. {suggest(name, known)}")
        return figures.draw(self.overview, name, self._read_columns)

    def _read_columns(self, row: int, names: Sequence[str]) -> list[Floats]:
        replications = self.reader().read([self.store.cells[row]], names).having(*names)
        return [replications[name][replications.use] for name in names]
