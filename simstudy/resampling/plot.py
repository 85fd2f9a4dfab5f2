"""Draw bootstrap distributions."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy._util import plotting
from simstudy._util.text import printable
from simstudy.errors import InputError
from simstudy.resampling.result import BootstrapResult

_MOST = 36


def plot_distributions(
    results: Mapping[str, BootstrapResult], kind: str | None, level: float, what: str = "replicate"
) -> Any:
    """A new figure, with a panel for each component of each result, under its title."""
    count = sum(len(result.names) for result in results.values())
    if count > _MOST:
        raise InputError(f"a figure holds {_MOST} distributions, and there are {count}")
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    with plotting.style():
        figure = plotting.Plot(figsize=(2 + 2.4 * across, 0.9 + 2.2 * down), layout="constrained")
        for title, result in results.items():
            axes = [figure.add_subplot(down, across, len(figure.axes) + 1) for _ in result.names]
            draw(result, kind, level, axes, what)
            for one in axes:
                one.set_title(textwrap.fill(printable(title), 28 + 24 // across, max_lines=3))
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def draw(
    result: BootstrapResult, kind: str | None, level: float, axes: Any, what: str = "replicate"
) -> None:
    rows = result.replicates.reshape(len(result.replicates), -1).T
    lower, upper = map(np.ravel, result.interval(kind, level))
    name = result.interval_name(kind, level)
    for j, (one, values) in enumerate(zip(np.ravel(axes), rows, strict=False)):
        plotting.histogram(one, values)
        one.axvline(np.ravel(result.estimate)[j], color="black", label="estimate")
        for end, label in ((lower[j], name), (upper[j], None)):
            if math.isfinite(end):
                one.axvline(end, color=plotting.COLOURS[1], linestyle="--", label=label)
        component = printable(result.names[j]) if result.replicates.ndim > 1 else what
        one.set(xlabel=textwrap.fill(component, 30, max_lines=2), yticks=[])
        one.locator_params(axis="x", nbins=4)
        one.spines["left"].set_visible(False)
