"""Draw an MM fit's residuals, weights and bootstrap distributions."""

import math
from typing import Any

import numpy as np

from simstudy._util import plotting
from simstudy.robust.summary import LOW_WEIGHT, Summary

_MOST_POINTS = 20_000
_MOST_DISTRIBUTIONS = 12
_LABELLED = 5


def plot_fit(summary: Summary) -> Any:
    fit, result = summary.fit, summary.distribution
    count = min(len(fit.coef), _MOST_DISTRIBUTIONS) if result else 0
    across = 2 if count in (2, 4) else min(count, 3)
    down = math.ceil(count / across) if count else 0
    shown = np.union1d(
        np.arange(0, len(fit.weights), 1 + len(fit.weights) // _MOST_POINTS),
        summary.downweighted[:1000],
    )
    low = fit.weights[shown] < LOW_WEIGHT
    labels = np.asarray(fit.rows)
    places = labels if labels.dtype.kind in "iu" else np.arange(len(labels))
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
            rows, look = (
                shown[which],
                {
                    "marker": marker,
                    "color": plotting.COLOURS[colour],
                    "s": 16 if len(shown) < 500 else 3,
                },
            )
            left.scatter(fit.fitted[rows], fit.residuals[rows], label=label, **look)
            right.scatter(places[rows], fit.weights[rows], **look)
        _label(left, fit.fitted, fit.residuals, summary.downweighted[:_LABELLED], labels)
        left.axhline(0, color="#555555", linewidth=0.7)
        left.set(xlabel="fitted value", ylabel="residual")
        left.margins(0.1)
        right.set(xlabel=summary.row_word, ylabel="weight", ylim=(-0.05, 1.05))
        right.locator_params(axis="x", integer=True, nbins=6)
        top.legend(loc="outside upper center", ncols=2)
        if result:
            axes = [rest[0].add_subplot(down, across, j + 1) for j in range(count)]
            result.plot(summary.kind, summary.level, axes)
            title = (
                f"the first {count} of {len(fit.coef)} coefficients"
                if count < len(fit.coef)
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
