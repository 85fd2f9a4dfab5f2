"""Figures drawn from the replications themselves."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy._util.arrays import Floats
from simstudy._util.plotting import COLOURS, FILL, Plot, histogram, normal_curve
from simstudy.report.figures.panels import finish, grid, one_estimand
from simstudy.report.overview import Overview, ReadColumns

_MOST_REPLICATIONS = 200_000  # read for a panel
_ZIP_LINES = 300  # drawn in a panel, evenly spaced in rank


def _read(read: ReadColumns, rows: pd.DataFrame, *names: str) -> list[Floats]:
    return [column[:_MOST_REPLICATIONS] for column in read(rows.index[0], names)]


def zip_plot(overview: Overview, read: ReadColumns) -> Plot:
    """Ranked by the truth's distance from an interval's middle, in half-widths: it needs no se."""
    frame, note = one_estimand(overview.summary.dropna(subset="coverage"))
    figure, panels = grid(overview, frame, [*overview.factors, "method"], 1.5, note, sharey=True)
    for axes, rows in panels:
        truth, lower, upper = _read(read, rows, "truth", "lower", "upper")
        if not len(truth):
            continue
        ends = np.array([lower - truth, upper - truth])
        missed = (ends[0] > 0) | (ends[1] < 0)
        finite = ends[np.isfinite(ends)]
        reach = 1.15 * (np.quantile(abs(finite), 0.99) if len(finite) else 0) or 1.0
        ends = np.nan_to_num(ends, posinf=2 * reach, neginf=-2 * reach)
        distance = abs(ends.sum(axis=0)) / np.maximum(ends[1] - ends[0], 1e-12 * reach)
        count = min(len(truth), _ZIP_LINES)
        centile = (np.arange(count) + 0.5) / count
        chosen = np.lexsort((distance, missed))[(centile * len(truth)).astype(int)]
        # An interval of width 0 would not show at all.
        ends += np.outer([-1, 1], ends[0] == ends[1]) * reach / 100
        colours = np.where(missed[chosen], "#8C2D04", FILL).tolist()
        axes.hlines(
            100 * centile,
            *ends[:, chosen],
            colors=colours,
            linewidth=min(2, 130 / count),
            capstyle="projecting",
        )
        axes.axvline(0, color="black", linewidth=0.7)
        axes.axhline(100 * rows.nominal.iloc[0], color="black", linestyle="--", linewidth=0.7)
        axes.set(xlim=(-reach, reach), ylim=(0, 101), yticks=[0, 50, 100])
        axes.locator_params(axis="x", nbins=3)
    entries = {
        "covers": {"color": FILL, "linewidth": 4},
        "misses": {"color": "#8C2D04", "linewidth": 4},
    }
    return finish(figure, entries, "interval less the truth", "centile of distance from the truth")


def distribution_plot(overview: Overview, read: ReadColumns) -> Plot:
    frame, note = one_estimand(overview.summary.dropna(subset="empirical_se"))
    factors = list(overview.factors)
    distinct: list[pd.DataFrame] = []
    for _, rows in frame.groupby("method", sort=False):
        if not any(_alike(rows, other, factors) for other in distinct):
            distinct.append(rows)
    if len(distinct) < frame["method"].nunique():
        alone = f"{distinct[0]['method'].iloc[0]}; " * (len(distinct) == 1)
        note = "; ".join(
            filter(None, (f"{alone}methods whose estimates look the same are left out", note))
        )
    frame = pd.concat(distinct).sort_index()
    figure, panels = grid(overview, frame, [*factors, "method"], 1.7, note)
    centred = False
    for axes, rows in panels:
        (values,), (truth,) = _read(read, rows, "estimate"), _read(read, rows, "truth")
        if len(truth) == len(values) and np.ptp(truth) > 0:  # the truth varies: show the errors
            values, truth, centred = values - truth, np.zeros(1), True
        histogram(axes, values)
        normal_curve(axes, values.mean(), values.std(ddof=1))
        axes.plot(truth[:1], np.zeros(len(truth[:1])), "k^", clip_on=False, zorder=5)
        axes.set(yticks=[], ylim=0)
        axes.spines["left"].set_visible(False)
        axes.locator_params(axis="x", nbins=4)
    entries: dict[str, dict[str, Any]] = {
        "estimates": {"color": FILL, "linewidth": 6},
        "normal approximation": {"color": COLOURS[1]},
        "truth": {"color": "black", "marker": "^", "linestyle": ""},
    }
    return finish(
        figure,
        entries,
        "estimate, less the truth where that varies" if centred else "estimate",
        "density",
    )


def _alike(one: pd.DataFrame, other: pd.DataFrame, factors: list[str]) -> bool:
    """As are methods that differ only in their intervals."""
    if one[factors].to_numpy().tolist() != other[factors].to_numpy().tolist():
        return False
    gaps = one[["bias", "empirical_se"]].to_numpy() - other[["bias", "empirical_se"]].to_numpy()
    return bool((abs(gaps) <= 0.01 * one[["empirical_se"]].to_numpy()).all())
