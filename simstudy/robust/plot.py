"""Draw an MM fit's residuals, weights and bootstrap distributions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from simstudy._util import plotting
from simstudy.resampling.histogram import Histogram
from simstudy.resampling.plot import draw
from simstudy.robust.rows import LOW_WEIGHT, FittedRows

_MOST_POINTS = 20_000
_MOST_DISTRIBUTIONS = 12
_LABELLED = 5


def plot_fit(rows: FittedRows, histograms: Sequence[Histogram], row_word: str) -> Any:
    """Draw residuals and weights, above the coefficients' bootstrap distributions.

    Parameters
    ----------
    rows : FittedRows
        The rows of the fit.
    histograms : sequence of Histogram
        One for each coefficient, or none if there was no bootstrap.
    row_word : str
        What a row is called on its axis, such as "row" or "line".

    Returns
    -------
    matplotlib.figure.Figure
    """
    count = min(len(histograms), _MOST_DISTRIBUTIONS)
    across = 2 if count in (2, 4) else min(count, 3)
    down = math.ceil(count / across) if count else 0
    shown = np.union1d(
        np.arange(0, len(rows.weights), 1 + len(rows.weights) // _MOST_POINTS),
        rows.downweighted[:1000],
    )
    low = rows.weights[shown] < LOW_WEIGHT
    labels = np.asarray(rows.labels)
    numbered = all(str(label).isdecimal() for label in labels[shown])  # R's row names are texts
    places = np.arange(1, len(labels) + 1)
    places[shown] = labels[shown].astype(np.int64) if numbered else places[shown]
    with plotting.style():
        figure: Any = plotting.Plot(figsize=(7.5, 3.2 + 1.8 * down), layout="constrained")
        top, *rest = np.ravel(
            figure.subfigures(
                1 + bool(down), height_ratios=[3.2, 1.8 * down + 0.2][: 1 + bool(down)]
            )
        )
        left, right = top.subplots(1, 2)
        for which, marker, colour, label in (
            (~low, "o", 0, "other rows"),
            (low, "x", 1, f"weight below {LOW_WEIGHT}"),
        ):
            chosen, look = (
                shown[which],
                {
                    "marker": marker,
                    "color": plotting.COLOURS[colour],
                    "s": 16 if len(shown) < 500 else 3,
                },
            )
            left.scatter(rows.fitted[chosen], rows.residuals[chosen], label=label, **look)
            right.scatter(places[chosen], rows.weights[chosen], **look)
        _label(left, rows.fitted, rows.residuals, rows.downweighted[:_LABELLED], labels)
        left.axhline(0, color="#555555", linewidth=0.7)
        left.set(xlabel="fitted value", ylabel="residual")
        left.margins(0.1)
        right.set(xlabel=row_word, ylabel="weight", ylim=(-0.05, 1.05))
        right.locator_params(axis="x", integer=True, nbins=6)
        top.legend(loc="outside upper center", ncols=2)
        if histograms:
            axes = [rest[0].add_subplot(down, across, j + 1) for j in range(count)]
            draw(histograms, axes)
            title = (
                f"the first {count} of {len(histograms)} coefficients"
                if count < len(histograms)
                else None
            )
            rest[0].legend(
                *axes[0].get_legend_handles_labels(),
                title=title,
                loc="outside upper center",
                ncols=2,
            )
    return figure


def _label(axes: Any, x: Any, y: Any, rows: Any, labels: Any) -> None:
    """Name the furthest rows, skipping any whose label would land on an earlier one."""
    placed: list[int] = []
    for row in rows:
        if all(
            abs(x[row] - x[i]) > 0.1 * np.ptp(x) or abs(y[row] - y[i]) > 0.07 * np.ptp(y)
            for i in placed
        ):
            axes.annotate(
                str(labels[row])[:12], (x[row], y[row]), (4, 2), textcoords="offset points"
            )
            placed.append(row)
