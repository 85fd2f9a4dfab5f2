"""Inference from an MM fit, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simstudy._util.arrays import Floats
from simstudy._util.text import number_table, printable
from simstudy.resampling.result import BootstrapResult
from simstudy.robust.rows import LOW_WEIGHT, FittedRows

_MOST_ROWS = 20
COLUMNS = ("estimate", "se", "lower", "upper", "p_value")


@dataclass(repr=False, eq=False)
class Summary:
    """`COLUMNS` have a value for each name. A p-value tests 0, and agrees with its interval."""

    rows: FittedRows
    names: Sequence[str]
    method: str  # in words
    level: float
    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats
    p_value: Floats
    flags: list[str]
    distribution: BootstrapResult | None  # of the coefficients
    kind: str  # of its intervals
    row_word: str = "row"

    @property
    def downweighted(self) -> Any:
        """The positions of the rows with a low weight, furthest from the fit first."""
        return self.rows.downweighted

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in COLUMNS}, index=list(self.names))

    def plot(self) -> Any:
        """Residuals, weights and the bootstrap distributions, as a matplotlib Figure."""
        from simstudy.robust.plot import plot_fit

        histograms = (
            self.distribution.histograms(self.kind, self.level) if self.distribution else ()
        )
        return plot_fit(self.rows, histograms, self.row_word)

    def __repr__(self) -> str:
        rows, low = self.rows, self.downweighted
        floor = 2 / (len(self.distribution.replicates) + 1) if self.distribution else 1e-16
        columns: dict[str, Any] = {name: getattr(self, name) for name in COLUMNS[:-1]}
        columns["p"] = [f"<={floor:.2g}" if p <= floor else f"{p:.3g}" for p in self.p_value]
        lines = [
            *rows.heading,
            f"{100 * self.level:g}% intervals: {self.method}\n",
            number_table(self.names, columns),
            f"\nRows with a weight below {LOW_WEIGHT}: {len(low):,}",
        ]
        if len(shown := low[:_MOST_ROWS]):
            lines[-1] += f"; the furthest {_MOST_ROWS} are" * (len(low) > _MOST_ROWS)
            labels = [f"{self.row_word} {label}" for label in rows.labels[shown]]
            weights = [f"{weight:.3f}" for weight in rows.weights[shown]]
            lines.append(
                number_table(labels, {"residual": rows.residuals[shown], "weight": weights})
            )
        return "\n".join([*lines, *(f"Warning: {printable(flag)}" for flag in self.flags)])
