"""Draw a bootstrap distribution."""

import math
from typing import Any

import numpy as np

from simstudy import plotting
from simstudy.errors import InputError
from simstudy.text import printable

_MOST = 36


def plot_distribution(result: Any, kind: str, level: float, axes: Any) -> Any:
    rows = result.replicates.reshape(len(result.replicates), -1).T
    if axes is None and len(rows) > _MOST:
        raise InputError(f"a figure holds {_MOST} components; pick some with `combine` first")
    lower, upper = map(np.ravel, result.interval(kind, level))
    with plotting.style():
        own = axes is None
        if own:
            from matplotlib import pyplot

            across = min(len(rows), 3 if len(rows) != 4 else 2)
            down = math.ceil(len(rows) / across)
            figure = pyplot.figure(
                figsize=(1.8 + 2.6 * across, 0.9 + 2.2 * down), layout="constrained"
            )
            axes = [figure.add_subplot(down, across, j + 1) for j in range(len(rows))]
        for j, (one, values) in enumerate(zip(np.ravel(axes), rows, strict=False)):
            plotting.histogram(one, values)
            one.axvline(np.ravel(result.estimate)[j], color="black", label="estimate")
            for end, label in ((lower[j], f"{100 * level:g}% {kind} interval"), (upper[j], None)):
                if math.isfinite(end):
                    one.axvline(end, color=plotting.COLOURS[1], linestyle="--", label=label)
            one.set(
                xlabel=printable(result.names[j]) if result.replicates.ndim > 1 else "replicate",
                yticks=[],
            )
            one.locator_params(axis="x", nbins=5)
            one.spines["left"].set_visible(False)
        if own:
            one.figure.legend(*one.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return one.figure
