"""Grids of panels, their titles and their legend."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.lines import Line2D

from simstudy._util.plotting import Plot, series_style
from simstudy._util.text import printable
from simstudy.report.overview import Overview, level_ranks
from simstudy.report.tables import named_level
from simstudy.store.manifest import Level

MOST_PANELS = 48
REFERENCE: Any = {"color": "#555555", "linestyle": "--", "linewidth": 0.8, "zorder": 1}
Panel = tuple[Any, pd.DataFrame]  # the axes, and the rows of the summary that it shows


def wrapped(text: str, width: int) -> str:
    text = printable(text).replace(" = ", "\xa0=\xa0")  # keeps a level with its factor
    return textwrap.fill(text, width, max_lines=3, placeholder=" ...")


def varying(frame: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    return [key for key in keys if frame[key].nunique() > 1]


def title_of(row: Any, keys: Sequence[str]) -> str:
    return ", ".join(named_level(key, row[key]) for key in keys)


def one_estimand(frame: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """For figures that have no room for more: the first estimand's rows, and a note saying so."""
    first, count = frame["estimand"].iloc[0], frame["estimand"].nunique()
    return frame[frame["estimand"] == first], f"{first}, the first of {count} estimands" * (
        count > 1
    )


def grid(
    overview: Overview,
    frame: pd.DataFrame,
    keys: Sequence[str],
    height: float,
    note: str = "",
    **shared: Any,
) -> tuple[Plot, list[Panel]]:
    """A panel for each combination of `keys` that exists. The last key runs across."""
    keys = varying(frame, keys)
    ranks = level_ranks(overview.summary, overview.factors, overview.methods)
    # Thousands of groups may exist, so only those that are shown become frames.
    positions: dict[tuple[Level, ...], list[int]] = {}
    for position, levels in enumerate(frame[keys].to_numpy(object).tolist()):
        positions.setdefault(tuple(levels), []).append(position)
    groups = sorted(
        positions, key=lambda group: [ranks[k][x] for k, x in zip(keys, group, strict=True)]
    )
    last = (
        sorted(frame[keys[-1]].unique().tolist(), key=ranks[keys[-1]].__getitem__) if keys else []
    )
    # Factors that move together would fill only the diagonal of a crossed grid.
    tied = [key for key in keys if key in overview.together]
    crossed = len(keys) > 1 and len(last) <= 5 and not (len(tied) > 1 and keys[-1] in tied)
    across = (
        len(last) if crossed else 2 if len(groups) == 4 else min(len(groups), 3 + (len(groups) > 9))
    )
    lines: dict[Any, int] = {}
    places = [divmod(index, across) for index in range(len(groups))]
    if crossed:  # a combination that does not exist leaves a gap
        places = [
            (lines.setdefault(group[:-1], len(lines)), last.index(group[-1])) for group in groups
        ]
    fitting = [
        (at, group)
        for at, group in zip(places, groups, strict=True)
        if at[0] < MOST_PANELS // across
    ]
    shown = [(at, frame.iloc[positions[group]]) for at, group in fitting[:MOST_PANELS]]
    if len(shown) < len(groups):
        note = "; ".join(filter(None, (note, f"the first {len(shown)} of {len(groups)} panels")))
    down, width = max(at[0] for at, _ in shown) + 1, {1: 5.5, 2: 3.3}.get(across, 2.4)
    figure = Plot(
        figsize=(0.6 + width * across, 1 + height * down * (1.4 if down == 1 else 1)),
        layout="constrained",
    )
    unused = set((every := figure.subplots(down, across, squeeze=False, **shared)).ravel())
    for at, rows in shown:
        unused.remove(every[at])
        every[at].set_title(wrapped(title_of(rows.iloc[0], keys), int(12 * width)))
        every[at].tick_params(labelleft=True)
    for axes in unused:
        axes.remove()
    figure.note = note
    return figure, [(every[at], rows) for at, rows in shown]


def styles(overview: Overview, frame: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """For the methods in `frame`. A method looks the same in every figure."""
    shown = set(frame["method"])
    return {m: series_style(i) for i, m in enumerate(overview.methods) if m in shown}


def finish(figure: Plot, entries: dict[str, dict[str, Any]], x: str = "", y: str = "") -> Plot:
    """Add the legend, under the figure's note, and the labels that all panels share."""
    labels = [wrapped(label, 32) for label in entries]
    widths = [
        0.8 + 0.068 * max(map(len, label.splitlines()), default=0) for label in labels
    ]  # inches
    room = figure.get_figwidth()
    columns = max(1, len(labels) if sum(widths) < room else int(room / max(widths)))
    rows = math.ceil(len(labels) / columns)
    title = wrapped(figure.note, int(12 * figure.get_figwidth())) or None
    if entries or title:
        handles = [Line2D([], [], **style) for style in entries.values()]
        figure.set_figheight(figure.get_figheight() + 0.2 * max(rows - 1, 0))
        ncols = math.ceil(len(labels) / rows) if labels else 1
        legend = figure.legend(
            handles,
            ["x" * len(label) for label in labels],
            title=title,
            loc="outside upper center",
            ncols=ncols,
            handlelength=3,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)  # given at first, a label that starts with "_" would be dropped
    if x:
        figure.supxlabel(wrapped(x, int(12 * figure.get_figwidth())))
    if y:
        figure.supylabel(y)
    return figure
