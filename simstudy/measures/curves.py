"""Gather a method's estimands in a scenario, for the measures that take them all at once."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.measures.registry import MEASURES, Failures, with_misses
from simstudy.measures.replications import Measurement, Replications
from simstudy.store.block import FAILED, Block, Cell

_NAMES = [name for name, measure in MEASURES.items() if measure.scope == "curve"]


def grid_of(estimands: Iterable[str]) -> Floats | None:
    """Give the points that estimands are named after, or None if they are not a grid."""
    try:
        points = np.array([float(name) for name in estimands])
    except ValueError:
        return None
    distinct = len(np.unique(points)) == len(points)
    return points if len(points) > 1 and distinct and np.isfinite(points).all() else None


def partial_curves(cells: Iterable[Cell]) -> set[tuple[int, str]]:
    """Find each scenario and method that lacks some points of the grid that other methods have."""
    grids: dict[int, set[str]] = {}
    counts: Counter[tuple[int, str]] = Counter()
    for cell in cells:
        grids.setdefault(cell.scenario, set()).add(cell.estimand)
        counts[cell.scenario, cell.method] += 1
    return {
        (scenario, method)
        for (scenario, method), count in counts.items()
        if count < len(grids[scenario]) and grid_of(grids[scenario]) is not None
    }


def _trapezoid_weights(estimands: Sequence[str]) -> Floats:
    weights = np.full(len(estimands), np.nan)
    if (points := grid_of(estimands)) is not None:
        order = points.argsort()
        padded = np.pad(points[order], 1, "edge")
        weights[order] = (padded[2:] - padded[:-2]) / 2
    return weights


class _Curve:
    """Running totals over the points of one curve, with an entry for each replication."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        names = [cell.estimand for cell in cells]
        self.waiting = dict(zip(names, _trapezoid_weights(names), strict=True))
        length = max(cell.length for cell in cells)
        self.use, self.failed = np.ones(length, bool), np.zeros(length, bool)
        self.misses, self.integral = np.zeros((2, length))

    def add(self, cell: Cell, replications: Replications, row: int) -> None:
        own = slice(cell.length)
        truth, estimate, lower, upper = (
            replications[name][row, own] for name in ("truth", "estimate", "lower", "upper")
        )
        self.use[own] &= replications.use[row, own]
        self.use[cell.length :] = False
        self.failed[own] |= replications.block.state[row, own] == FAILED
        unknown = np.isnan(truth) | np.isnan(lower)
        self.misses[own] += np.where(unknown, np.nan, (truth < lower) | (upper < truth))
        self.integral[own] += self.waiting.pop(cell.estimand) * (estimate - truth) ** 2

    def measured(self, level: float, failures: Failures) -> dict[str, Measurement]:
        block = Block(1, len(self.use))
        block.put("misses", slice(None), self.misses)
        block.put("integral", slice(None), self.integral)
        whole = Replications(block, self.use[None], np.array([[level]]))
        found = {name: MEASURES[name].function(whole) for name in _NAMES}
        for name in _NAMES:
            has_no_intervals = self.use.any() and not found[name].n.any()
            if failures == "miss" and MEASURES[name].is_coverage and not has_no_intervals:
                found[name] = with_misses(found[name], np.array([[self.failed.sum()]], float))
        return found


class Curves:
    """Measures whole curves as their points are read. Only unfinished curves take memory.

    Parameters
    ----------
    cells : sequence of Cell
        All the cells that will be added.
    failures : {"own", "complete", "miss"}
        How to treat failures. A curve fails in a replication if any of its points does.
    """

    def __init__(self, cells: Sequence[Cell], failures: Failures) -> None:
        self._keys = [(cell.scenario, cell.method) for cell in cells]
        self._failures = failures
        self._points: dict[tuple[int, str], list[Cell]] = {}
        for key, cell in zip(self._keys, cells, strict=True):
            self._points.setdefault(key, []).append(cell)
        self._partial = partial_curves(cells)
        self._several = len(self._points) < len(cells)
        self._open: dict[tuple[int, str], _Curve] = {}
        self._measured: dict[tuple[int, str], dict[str, Measurement]] = {}
        self._counts: dict[tuple[int, str], tuple[int, int]] = {}

    def add(self, cells: Sequence[Cell], replications: Replications) -> None:
        """Take in the replications of some cells."""
        if not self._several:
            return
        for row, cell in enumerate(cells):
            if (key := (cell.scenario, cell.method)) not in self._open:
                self._open[key] = _Curve(self._points[key])
            curve = self._open[key]
            curve.add(cell, replications, row)
            if not curve.waiting:
                if key in self._partial:  # its measures would flatter it
                    curve.misses[:] = curve.integral[:] = np.nan
                self._measured[key] = curve.measured(cell.level, self._failures)
                self._counts[key] = int(curve.failed.sum()), int(curve.use.sum())
                del self._open[key]

    def measurements(self) -> dict[str, Measurement]:
        """Give each measure that some curve has. Every cell gets the value of its curve."""
        if not self._several:
            return {}
        found = {
            name: Measurement(*np.hstack([self._measured[key][name] for key in self._keys]))
            for name in _NAMES
        }
        return {name: one for name, one in found.items() if not np.isnan(one.value).all()}

    def counts(self) -> dict[str, list[int]]:
        """Give, for each cell, the replications in which its curve failed, and those used."""
        return {
            "curve_failures": [self._counts[key][0] for key in self._keys],
            "curve_used": [self._counts[key][1] for key in self._keys],
        }
