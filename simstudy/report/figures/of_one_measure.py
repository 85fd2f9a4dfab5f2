"""Any one measure against a factor or a curve's grid. Power curves are one case."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy._util.binomial import wilson_interval
from simstudy._util.plotting import Plot
from simstudy.measures.registry import Z95, definition
from simstudy.measures.summary import sample_sizes
from simstudy.report.figures.axis import Axis, horizontal
from simstudy.report.figures.panels import (
    REFERENCE,
    finish,
    grid,
    styles,
    title_of,
    varying,
    wrapped,
)
from simstudy.report.overview import Overview, whole_curves

_MOST_MARKERS = 15  # on one line


def measure_plot(overview: Overview, name: str) -> Plot:
    """Draw a measure with its Monte Carlo error, a line for each method."""
    measure, frame = definition(name), overview.summary
    if measure.scope == "curve":
        frame = whole_curves(frame, list(overview.factors))
    frame = frame.dropna(subset=name)
    note = "" if np.isfinite(frame[name]).all() else "infinite values are not drawn"
    if lone := [
        k for k in varying(overview.summary, list(overview.factors)) if frame[k].nunique() == 1
    ]:
        note = "; ".join(filter(None, (f"only at {title_of(frame.iloc[0], lone)}", note)))
    axis, looks = horizontal(overview, frame), styles(overview, frame)
    if measure.is_binomial:
        sizes = sample_sizes(frame, name, overview.failures)
        low, high = wilson_interval(frame[name].to_numpy(), sizes.to_numpy(float))
    else:
        margin = Z95 * frame[f"{name}_mcse"].to_numpy()
        with np.errstate(invalid="ignore"):
            low, high = frame[name].to_numpy() - margin, frame[name].to_numpy() + margin
    frame = frame.assign(_rank=axis.rank, _low=low, _high=high).sort_values("_rank", kind="stable")
    figure, panels = grid(overview, frame, axis.panel_keys, 2.1, note, sharey=measure.is_share)
    for axes, rows in panels:
        _reference_lines(axes, rows, name)
        _lines(axes, rows, name, axis, looks)
    if axis.numbers is None:
        looks = {method: look | {"linestyle": ""} for method, look in looks.items()}
    return finish(figure, looks, axis.title, wrapped(measure.title, 40))


def _reference_lines(axes: Any, rows: pd.DataFrame, name: str) -> None:
    measure = definition(name)
    for nominal in rows["nominal"].unique():
        if measure.is_coverage:
            axes.axhline(nominal, **REFERENCE)
        if measure.is_rejection:
            axes.axhline(1 - nominal, **REFERENCE)
            axes.annotate(
                f"\u03b1 = {1 - nominal:.6g}",
                (1, 1 - nominal),
                xycoords=("axes fraction", "data"),
                xytext=(0, 2),
                textcoords="offset points",
                ha="right",
                color=REFERENCE["color"],
            )


def _lines(
    axes: Any, rows: pd.DataFrame, name: str, axis: Axis, looks: dict[str, dict[str, Any]]
) -> None:
    # Levels that move together, and levels that grow by multiples, are spaced evenly.
    to_scale = None
    if axis.numbers is not None and len(axis.numbers) > 2 and ", " not in axis.labels[0]:
        gaps = np.diff(axis.numbers)
        if axis.title == "estimand" or gaps.max() <= 10 * gaps.min():
            to_scale = axis.numbers
    places = np.arange(len(axis.labels), dtype=float) if to_scale is None else to_scale
    if axis.numbers is None:
        spread = 0.6 / len(looks)
    else:  # just enough to tell error bars apart
        gap = np.diff(places).min() if len(places) > 1 else 1.0
        spread = min(0.006 * max(np.ptp(places), gap), 0.4 * gap / len(looks))
    for index, (method, look) in enumerate(looks.items()):
        own = rows[(rows["method"] == method) & np.isfinite(rows[name])]
        at = places[own["_rank"].to_numpy()] + spread * (index - (len(looks) - 1) / 2)
        axes.vlines(at, own["_low"], own["_high"], color=look["color"], linewidth=0.8)
        if axis.numbers is None:
            axes.plot(at, own[name], **look | {"linestyle": ""})
        else:
            axes.plot(at, own[name], **look, markevery=1 + len(own) // _MOST_MARKERS)
    if to_scale is None:
        axis.label_ranks(axes)
