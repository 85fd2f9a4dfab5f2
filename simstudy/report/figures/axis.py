"""What runs along a figure's horizontal axis, and what is left to make its panels."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy._util.arrays import Floats, Ints
from simstudy._util.text import level_text
from simstudy.measures.curves import grid_of
from simstudy.report.figures.panels import varying, wrapped
from simstudy.report.overview import Overview, level_ranks

_MOST_TICKS = 8


@dataclass(frozen=True)
class Axis:
    """A horizontal axis.

    Attributes
    ----------
    title : str
        The key along it, or the keys that move together along it. Empty if nothing varies.
    labels : list of str
        Its levels, from left to right.
    numbers : ndarray or None
        The same as numbers, if they are numbers.
    rank : ndarray
        For each row of the frame, the position of its level in `labels`.
    panel_keys : list of str
        The keys that are left to make the panels.
    """

    title: str
    labels: list[str]
    numbers: Floats | None
    rank: Ints
    panel_keys: list[str]

    def label_ranks(self, axes: Any) -> None:
        """Put the levels at 0, 1, 2 and so on."""
        step = 1 if self.numbers is None else math.ceil(len(self.labels) / _MOST_TICKS)
        step = max(step, math.ceil(len(self.labels) / (2 * _MOST_TICKS)))
        labels = [wrapped(label, 16) for label in self.labels[::step]]
        room = 11 * axes.figure.get_figwidth() / axes.get_gridspec().ncols
        slant = {}
        if max(map(len, labels)) * len(labels) > room:
            slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        if self.title:
            axes.set_xticks(range(0, len(self.labels), step), labels, **slant)
        else:
            axes.set_xticks([])
        axes.set_xlim(-0.5, len(self.labels) - 0.5)


def default_factor(overview: Overview, frame: pd.DataFrame) -> str | None:
    """Choose a factor for the axis: a test's effect, or else the first numeric one."""
    factors = [name for name in varying(frame, list(overview.factors)) if name != "level"]
    factors.sort(
        key=lambda name: (
            frame[name].dtype.kind not in "if",
            name not in overview.null_scenario,
            name in overview.together,
        )
    )
    return next(iter(factors), None)


def keys_along(overview: Overview, frame: pd.DataFrame, x: str | None) -> list[str]:
    """List `x`, and the factors that move with it if panels of them would hold single points."""
    if x is None:
        return []
    others = [name for name in varying(frame, overview.together) if name != x]
    if x in overview.together and others and frame.groupby(others)[x].nunique().median() < 2:
        return [x, *others]
    return [x]


def horizontal(overview: Overview, frame: pd.DataFrame) -> Axis:
    """Choose the horizontal axis for some rows of the summary."""
    estimands = list(frame["estimand"].unique())
    is_curve = grid_of(estimands) is not None
    x = overview.x
    if x == "estimand" and len(estimands) == 1:
        x = None
    if x is None:
        x = "estimand" if is_curve else default_factor(overview, frame)
    along = keys_along(overview, frame, x)
    panel_keys = [key for key in (*overview.factors, "estimand") if key not in along]
    if x is None:
        return Axis("", [""], None, np.zeros(len(frame), np.int64), panel_keys)

    rows = [tuple(row) for row in frame[along].to_numpy(object).tolist()]
    ranks = level_ranks(overview.summary, overview.factors, overview.methods)
    levels = sorted(
        set(rows), key=lambda row: [ranks[k][v] for k, v in zip(along, row, strict=True)]
    )
    numbers = None
    if is_curve if x == "estimand" else all(type(row[0]) in (int, float) for row in levels):
        levels.sort(key=lambda row: float(row[0]))
        numbers = np.array([float(row[0]) for row in levels])
        if not (np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()):
            numbers = None
    position = {row: index for index, row in enumerate(levels)}
    return Axis(
        title=", ".join(along),
        labels=[", ".join(map(level_text, row)) for row in levels],
        numbers=numbers,
        rank=np.array([position[row] for row in rows]),
        panel_keys=panel_keys,
    )
