"""Draw bootstrap distributions."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simstudy._util import plotting
from simstudy._util.text import printable
from simstudy.errors import InputError
from simstudy.resampling.histogram import Histogram

_MOST = 36


def check_panel_count(count: int) -> None:
    """Refuse more distributions than a figure holds.

    Parameters
    ----------
    count : int
        The number of distributions to draw.

    Raises
    ------
    InputError
        If there are too many.
    """
    if count > _MOST:
        raise InputError(f"a figure holds {_MOST} distributions, and there are {count}")


def plot_distributions(groups: Mapping[str, Sequence[Histogram]]) -> Any:
    """A new figure, with a panel for each histogram of each group, under the group's title."""
    count = sum(len(histograms) for histograms in groups.values())
    check_panel_count(count)
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    with plotting.style():
        figure = plotting.Plot(figsize=(2 + 2.4 * across, 0.9 + 2.2 * down), layout="constrained")
        for title, histograms in groups.items():
            axes = [figure.add_subplot(down, across, len(figure.axes) + 1) for _ in histograms]
            draw(histograms, axes)
            for one in axes:
                one.set_title(textwrap.fill(printable(title), 28 + 24 // across, max_lines=3))
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def draw(histograms: Sequence[Histogram], axes: Any) -> None:
    """Draw a histogram on each of `axes`, until either runs out."""
    for one, histogram in zip(np.ravel(axes), histograms, strict=False):
        plotting.histogram(one, histogram.replicates)
        one.axvline(histogram.estimate, color="black", label="estimate")
        for end, label in ((histogram.lower, histogram.interval_name), (histogram.upper, None)):
            if math.isfinite(end):
                one.axvline(end, color=plotting.COLOURS[1], linestyle="--", label=label)
        one.set(xlabel=textwrap.fill(printable(histogram.label), 30, max_lines=2), yticks=[])
        one.locator_params(axis="x", nbins=4)
        one.spines["left"].set_visible(False)
