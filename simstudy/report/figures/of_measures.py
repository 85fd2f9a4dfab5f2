"""Figures drawn from the summary."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy._util.plotting import BAND, Plot
from simstudy._util.text import level_text
from simstudy.measures.registry import Z95, definition
from simstudy.measures.summary import sample_sizes
from simstudy.report.figures.axis import horizontal
from simstudy.report.figures.panels import (
    REFERENCE,
    finish,
    grid,
    one_estimand,
    styles,
    title_of,
    varying,
    wrapped,
)
from simstudy.report.overview import Overview

_MOST_LOLLIPOPS = 60


def _band(axes: Any, rows: pd.DataFrame, at: Any, width: float) -> None:
    low = rows.nominal - rows._margin
    axes.bar(at, 2 * rows._margin, width, low, color=BAND, zorder=0, antialiased=False)
    axes.hlines(rows.nominal, at - width / 2, at + width / 2, **REFERENCE)


def coverage_plot(overview: Overview) -> Plot:
    frame = overview.summary.dropna(subset="coverage").copy()
    axis = horizontal(overview, frame)
    x, keys, ordinal = axis.title, axis.panel_keys, axis.numbers is not None
    frame["_x"] = axis.rank
    looks = styles(overview, frame)
    sizes = sample_sizes(frame, "coverage", overview.failures)
    sizes = sizes.where(sizes < 0.9 * frame.replications, frame.replications)  # alike to the eye
    frame["_margin"] = Z95 * np.sqrt(frame.nominal * (1 - frame.nominal) / sizes)
    alike = frame.groupby([*keys, "_x"])._margin.nunique().max() == 1
    spread = min(0.07 if x and alike else 1, 0.6 / len(looks))
    figure, panels = grid(overview, frame, keys, 1.9, sharey="row" if "level" in keys else True)
    for axes, rows in panels:
        bands = rows.drop_duplicates(["_x", "nominal", "_margin"])
        shared = not bands._x.duplicated().any()  # or else each method gets its own
        if shared:
            _band(axes, bands, bands._x, 1)
        axes.use_sticky_edges = False
        for index, (method, look) in enumerate(looks.items()):
            own = rows[rows.method == method].sort_values("_x")
            shifted = own._x + spread * (index - (len(looks) - 1) / 2)
            if not shared:
                _band(axes, own, shifted, spread)
            axes.vlines(
                shifted, own.coverage_lower, own.coverage_upper, color=look["color"], linewidth=0.8
            )
            axes.plot(shifted, own.coverage, **(look if ordinal else look | {"linestyle": ""}))
        axis.label_ranks(axes)
    return finish(figure, looks, x, "coverage")


def coverage_width_plot(overview: Overview) -> Plot:
    frame = overview.summary.dropna(subset="coverage")
    axis = horizontal(overview, frame)
    x, keys, frame = axis.title, axis.panel_keys, frame.assign(_rank=axis.rank)
    width = "width" if np.isfinite(frame.width).all() else "median_width"
    looks, levels = styles(overview, frame), axis.labels
    note = (
        f"larger markers are later levels of {x}: {('; ' if ', ' in x else ', ').join(levels)}"
        if x
        else ""
    )
    if not np.isfinite(frame[width]).all():
        note = "; ".join(filter(None, (note, "infinite widths are not drawn")))
    figure, panels = grid(overview, frame, keys, 1.9, note, sharey=True)
    for axes, rows in panels:
        for nominal in rows.nominal.unique():
            axes.axhline(nominal, **REFERENCE)
        for method, look in looks.items():
            own = rows[rows.method == method]
            rank = own._rank.to_numpy(float) / max(len(levels) - 1, 1) if x else 0.6
            axes.plot(own[width], own.coverage, **look | {"marker": "", "linewidth": 0.8})
            axes.scatter(
                own[width],
                own.coverage,
                (3 + 4 * rank) ** 2,
                marker=look["marker"],
                color=look["color"],
            )
        axes.locator_params(axis="x", nbins=4)
    return finish(figure, looks, definition(width).title, "coverage")


def lollipop_plot(overview: Overview) -> Plot:
    frame, note = one_estimand(overview.summary)
    keys, looks = varying(frame, list(overview.factors)), styles(overview, frame)
    groups = [rows for _, rows in frame.groupby(keys or "method", sort=False)]
    shown = groups[: max(1, _MOST_LOLLIPOPS // max(map(len, groups)))]
    if len(shown) < len(groups):
        note = "; ".join(filter(None, (note, f"the first {len(shown)} of {len(groups)} scenarios")))
    frame = pd.concat(rows.assign(_gap=index) for index, rows in enumerate(shown))
    frame["_y"] = np.arange(len(frame)) + frame._gap * (1.2 if keys else 1)
    names = overview.measures
    figure = Plot(
        figsize=(2 + 2.3 * max(len(names), 1.6), 1.4 + 0.15 * (frame._y.max() + 2)),
        layout="constrained",
    )
    figure.note = note
    for axes, name in zip(
        figure.subplots(1, len(names), sharey=True, squeeze=False)[0], names, strict=True
    ):
        frame["_stem"] = frame.nominal if definition(name).is_coverage else 0.0
        for target in frame._stem.unique():
            axes.axvline(target, **REFERENCE)
        for method, look in looks.items():
            own = frame[(frame.method == method) & np.isfinite(frame[name])]
            margin, colour = Z95 * own[f"{name}_mcse"], look["color"]
            ends = (
                (own.coverage_lower, own.coverage_upper)
                if name == "coverage"
                else (own[name] - margin, own[name] + margin)
            )
            axes.hlines(own._y, own._stem, own[name], color=colour, linewidth=0.7)
            for end in ends:
                axes.plot(end, own._y, "|", color=colour, markersize=6)
            axes.plot(own[name], own._y, **look | {"linestyle": ""})
        axes.set_xlabel(wrapped(definition(name).title, 28))
        axes.locator_params(axis="x", nbins=4)
        axes.tick_params(axis="y", length=0)
    labels = [wrapped(title_of(rows.iloc[0], keys or ["method"]), 30) for rows in shown]
    axes.set_yticks(frame.groupby("_gap")._y.mean(), labels)
    axes.set_ylim(frame._y.max() + 1, -1)
    return finish(figure, {k: v | {"linestyle": ""} for k, v in looks.items()} if keys else {})


def nested_loop_plot(overview: Overview) -> Plot:
    """After Rücker and Schwarzer (2014)."""
    frame, note = one_estimand(overview.summary)
    keys, name, looks = (
        varying(frame, list(overview.factors)),
        overview.measures[0],
        styles(overview, frame),
    )
    frame = frame.assign(_x=frame.groupby(keys or "estimand", sort=False).ngroup())
    scenarios = frame.drop_duplicates("_x")
    edges = np.arange(len(scenarios) + 1) - 0.5
    figure = Plot(figsize=(7.5, 3.4 + 0.6 * len(keys)), layout="constrained")
    figure.note = note
    top, *below = np.ravel(
        figure.subplots(1 + len(keys), sharex=True, height_ratios=[9] + [1] * len(keys))
    )
    if definition(name).is_coverage:
        top.stairs(scenarios.nominal, edges, baseline=None, **REFERENCE)
    for method, look in looks.items():
        values = frame[frame.method == method].set_index("_x")[name].reindex(scenarios._x)
        values = values.where(np.isfinite(values))
        top.stairs(
            values,
            edges,
            baseline=None,
            color=look["color"],
            linestyle=look["linestyle"],
            linewidth=1.2,
        )
        top.plot(
            values.index, values, **look | {"linestyle": "", "markevery": 1 + len(values) // 40}
        )
    top.set(ylabel=definition(name).title, xticks=[], xlim=edges[[0, -1]])
    for axes, key in zip(below, keys, strict=True):
        levels = overview.factors[key]
        ranks = scenarios[key].map({level: i for i, level in enumerate(levels)})
        axes.stairs(ranks, edges, baseline=None, color="#555555")
        axes.set_title(
            wrapped(f"{key}: {', '.join(map(level_text, levels))}", 95), loc="left", pad=2
        )
        axes.set_axis_off()
    return finish(figure, looks)
