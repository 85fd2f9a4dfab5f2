"""The look that every figure shares."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from simstudy._util.arrays import Floats

# Okabe and Ito's colours. Markers and dashes tell series apart without them.
COLOURS = ("#0072B2", "#D55E00", "#000000", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
_MARKERS = "os^Dv<>PX*h"
_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
FILL, BAND = "#B8D4E8", "#E6E6E6"
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 10,
    "figure.labelsize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # a label with dollar signs is text
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals ask for TrueType
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


def series_style(index: int) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    note = ""  # on what it leaves out

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def render(figure: Figure, kind: str, stamp: str = "") -> bytes:
    """The same bytes each time: no date goes in."""
    metadata: Any = {
        "pdf": {"CreationDate": None},
        "svg": {"Date": None},
        "png": {"Comment": stamp},
    }
    with style(), io.BytesIO() as buffer:
        figure.savefig(buffer, format=kind, dpi=150, metadata=metadata[kind])
        return buffer.getvalue()


def histogram(axes: Any, values: Floats, **options: Any) -> None:
    """A density. Values on a lattice get a bar each, and far tails do not flatten the rest."""
    low, high = np.quantile(values, [0.001, 0.999])
    quartiles = np.quantile(values, [0.25, 0.75])
    if reach := 5 * (quartiles[1] - quartiles[0]):
        low, high = max(low, quartiles[0] - reach), min(high, quartiles[1] + reach)
    edges = np.linspace(low, high, min(60, max(10, math.isqrt(len(values)))) + 1)
    distinct = np.unique(values[(low <= values) & (values <= high)])
    if len(gaps := np.diff(distinct)[np.diff(distinct) > 1e-9 * (high - low)]) == 0:
        edges = low + np.array([-0.01, 0.01]) * (abs(low) or 1)
    elif len(gaps) < 500 and np.allclose(gaps / gaps.min(), np.round(gaps / gaps.min()), atol=1e-4):
        step = gaps.min() * math.ceil((high - low) / gaps.min() / 80)
        edges = np.arange(distinct[0] - gaps.min() / 2, high + step, step)
    heights = np.histogram(values, edges)[0] / (len(values) * np.diff(edges))
    axes.stairs(
        heights,
        edges,
        **{"fill": True, "facecolor": FILL, "edgecolor": COLOURS[0], "linewidth": 0.6, **options},
    )


def normal_curve(axes: Any, mean: float, sd: float, **options: Any) -> None:
    if sd > 0:
        z = np.linspace(-3.5, 3.5, 141)
        density = np.exp(-(z**2) / 2) / (sd * math.sqrt(2 * math.pi))
        axes.plot(mean + sd * z, density, **{"color": COLOURS[1], **options})
