"""Find where a noisy measure meets a target: readings go in, and requests come out.

Short runs bracket the root. Most replications then go to the two levels beside it, and a few to
a level further out on each side, which give the slope and the curvature. The interval holds the
levels at which a parabola through those readings does not differ significantly from the target.

If each level draws its own setup, the replications go to many levels near the root instead, and
their scatter about the parabola gives the interval.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.control.curve import Parabola, Problem, Reading, ScatteredParabola

Requests = dict[float, int]  # how many replications each level should have in all
Bracket = tuple[float, float]

_CLEAR = 3.0  # standard errors, from which a reading is on one side of the target
_PILOT = 60  # replications of a short run
_PILOT_EVENTS = 12  # that a short run should see of a share's rarer outcome
_NEAR = 0.6  # of one replication's spread: neighbours that differ by less are not split
_REACH = 0.3  # of that spread: how far from the target the outer levels should be
_WINDOW = 1.6  # times the distance of the outer levels: what the parabola covers
_OUTER_SHARE = 0.02  # of the budget, for each outer level
_ROUNDS = (0.03, 0.12, 0.35, 1.0)  # each one's share of what is left of the budget
_SCATTER_ROUNDS = 3  # when each level draws its own setup
_SCATTER_LEVELS = 20  # that each of those rounds adds
_LEAST_SCATTER = 8  # levels, from which their residuals give an interval
_GRID = 4001  # positions at which the parabola is evaluated


class Root(NamedTuple):
    """An estimate with its 95% interval. They are NaN if there is none, and `note` says why."""

    estimate: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    note: str = ""


class Search:
    """The search for one root. Give `tell` the readings for `requests` until there are none."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.root = problem, Root()
        self.readings: dict[float, Reading] = {}
        rarer = min(problem.target, 1 - problem.target) if problem.is_share else 1
        pilot = max(_PILOT, round(_PILOT_EVENTS / rarer))
        self._pilot = min(pilot, problem.budget // 25)
        self._finest = problem.span / 2**14  # the least distance between positions
        if problem.low > 0:
            self._finest = min(0.01, problem.span / 64)
        self._steps = self._search()
        self.requests: Requests = next(self._steps)

    def tell(self, readings: Mapping[float, Reading]) -> None:
        """Take a reading for each request, from at least as many replications as it asked for."""
        self.readings = dict(sorted({**self.readings, **readings}.items()))
        self.requests = next((requests for requests in self._steps if requests), {})

    @property
    def spent(self) -> int:
        return sum(reading.replications for reading in self.readings.values())

    @property
    def _usable(self) -> dict[float, Reading]:
        return {level: one for level, one in self.readings.items() if one.is_usable}

    def _search(self) -> Iterator[Requests]:
        problem = self.problem
        middle = self._midpoints([(problem.low, problem.high)])
        levels = [problem.low, *middle, problem.high]
        yield dict.fromkeys([*levels, *self._midpoints(pairwise(levels))], self._pilot)
        while not self._crossings() and (requests := self._doubts()):
            yield requests
        if len(self._usable) < 2:
            self.root = Root(note="the measure has a value at fewer than two of the levels tried")
            return
        if (bracket := self._bracket()) is None:
            self.root = self._out_of_range()
            return
        while levels := self._midpoints(self._steep_gaps(bracket)):
            yield dict.fromkeys(levels, self._pilot)
            bracket = self._bracket() or bracket
        yield from self._refine(bracket)

    def _sides(self) -> dict[float, bool]:
        """For each reading that is clearly off the target, whether it is above."""
        scores = {level: self.problem.z_score(one) for level, one in self._usable.items()}
        return {level: score > 0 for level, score in scores.items() if abs(score) > _CLEAR}

    def _crossings(self) -> list[Bracket]:
        sides = self._sides()
        return [(left, right) for left, right in pairwise(sides) if sides[left] != sides[right]]

    def _doubts(self) -> Requests:
        """What might yet show a crossing: longer runs, and levels beside those that failed."""
        if self.spent > self.problem.budget / 8:
            return {}
        usable, sides = self._usable, self._sides()
        edges = [(a, b) for a, b in pairwise(self.readings) if (a in usable) != (b in usable)]
        longer = {
            level: 3 * one.replications for level, one in usable.items() if level not in sides
        }
        return longer | dict.fromkeys(self._midpoints(edges), self._pilot)

    def _bracket(self) -> Bracket | None:
        """The first clear crossing, or else the surroundings of the readings near the target."""
        if crossings := self._crossings():
            return crossings[0]
        levels, sides = list(self._usable), self._sides()
        if near := [index for index, level in enumerate(levels) if level not in sides]:
            return levels[max(near[0] - 1, 0)], levels[min(near[-1] + 1, len(levels) - 1)]
        return None

    def _within(self, bracket: Bracket) -> dict[float, Reading]:
        return {x: one for x, one in self._usable.items() if bracket[0] <= x <= bracket[1]}

    def _spread(self, bracket: Bracket) -> float:
        problem = self.problem
        nearest = min(self._within(bracket).values(), key=lambda one: abs(problem.excess(one)[0]))
        return problem.spread(nearest)

    def _steep_gaps(self, bracket: Bracket) -> list[Bracket]:
        if self.spent > self.problem.budget / 2:
            return []
        excess = {x: self.problem.excess(one)[0] for x, one in self._within(bracket).items()}
        most = _NEAR * self._spread(bracket)
        return [(a, b) for a, b in pairwise(excess) if abs(excess[b] - excess[a]) > most]

    def _midpoints(self, gaps: Iterable[Bracket]) -> list[float]:
        """A new round level near the middle of each gap that is wide enough to have one."""
        problem, found = self.problem, []
        for left, right in gaps:
            start, stop = problem.position(left), problem.position(right)
            middle = problem.level((start + stop) / 2)
            level = self._round(middle, (middle - left) / 2)
            if stop - start > self._finest and left < level < right and level not in self.readings:
                found.append(level)
        return found

    def _digits(self, tolerance: float) -> int:
        digits = -math.floor(math.log10(tolerance))
        return min(digits, 0) if self.problem.whole else digits

    def _round(self, level: float, tolerance: float) -> float:
        """Round levels are easy to read, and searches that run together meet at them."""
        if not self.problem.low < level < self.problem.high or tolerance <= 0:
            return min(max(level, self.problem.low), self.problem.high)
        rounded = round(level, self._digits(tolerance)) + 0.0  # which turns -0.0 into 0.0
        return min(max(rounded, self.problem.low), self.problem.high)

    def _refine(self, bracket: Bracket) -> Iterator[Requests]:
        problem = self.problem
        start, stop = map(problem.position, bracket)
        first, last = (problem.excess(self.readings[level])[0] for level in bracket)
        rising, spread = last > first, self._spread(bracket)
        model = Parabola(problem, self._within(bracket), (start + stop) / 2)
        centre, _ = _zero(model, (start + stop) / 2, rising)
        reach = self._reach(abs(last - first) / (stop - start), spread)
        if problem.setup_varies:
            yield from self._scatter(centre, reach, rising)
            return
        for share in _ROUNDS:
            requests = self._outer(centre, reach)
            extra = sum(count - self._count(level) for level, count in requests.items())
            count = share * max(problem.budget - self.spent - extra, 0)
            for level, weight in self._inner(centre, reach).items():
                if more := round(weight * count):
                    had = requests.get(level, self._count(level))
                    requests[level] = max(had + more, self._pilot)
            yield requests
            model = self._model(centre, reach)
            centre, crosses = _zero(model, centre, rising)
            rise = np.ptp(model.at(np.array([model.start, model.stop])))
            wanted = self._reach(float(rise) / (model.stop - model.start), spread)
            reach = min(max(wanted, reach / 2), 2 * reach)
        self.root = self._root(model, centre) if crosses else self._out_of_range()

    def _scatter(self, centre: float, reach: float, rising: bool) -> Iterator[Requests]:
        """Spread the budget evenly over many levels, so that their setups average out."""
        problem = self.problem
        levels: set[float] = set()
        for rounds_left in range(_SCATTER_ROUNDS, 0, -1):
            levels |= self._fresh_levels(centre, reach, levels)
            more = max(problem.budget - self.spent, 0) // rounds_left
            count = max((sum(map(self._count, levels)) + more) // len(levels), self._pilot // 2)
            yield {level: count for level in sorted(levels) if self._count(level) < count}
            readings = {level: one for level, one in self._usable.items() if level in levels}
            if len(readings) < _LEAST_SCATTER:
                reach *= 2
                continue
            model = ScatteredParabola(problem, readings, centre)
            centre, crosses = _zero(model, centre, rising)
            if not self._bounds_root(model):
                reach *= 2
        if len(readings) < _LEAST_SCATTER:
            self.root = self._without_interval(centre, rising)
        else:
            self.root = self._root(model, centre) if crosses else self._out_of_range()

    def _fresh_levels(self, centre: float, reach: float, taken: set[float]) -> set[float]:
        """Levels that are spread evenly around a position, and are not taken yet."""
        problem = self.problem
        low, high = problem.level(centre - reach), problem.level(centre + reach)
        if problem.whole:
            middle = problem.level(centre)
            low = min(low, middle - _LEAST_SCATTER / 2)
            high = max(high, middle + _LEAST_SCATTER / 2)
        grid = np.linspace(low, high, _SCATTER_ROUNDS * _SCATTER_LEVELS)
        step = (high - low) / len(grid)
        free = sorted({self._round(level, step) for level in grid.tolist()} - taken)
        places = np.linspace(0, len(free) - 1, min(_SCATTER_LEVELS, len(free)))
        return {free[round(place)] for place in places.tolist()}

    def _without_interval(self, centre: float, rising: bool) -> Root:
        centre, crosses = _zero(Parabola(self.problem, self._usable, centre), centre, rising)
        if not crosses:
            return self._out_of_range()
        return Root(
            self.problem.level(centre),
            note="there is no interval, since each level draws its own setup and fewer than "
            f"{_LEAST_SCATTER} levels show how much that matters; widen the range, or compute the "
            "setup without `rng`",
        )

    def _bounds_root(self, model: Parabola) -> bool:
        """It slopes, and is clearly off the target wherever it stops short of the range."""
        problem, ends = self.problem, np.array([model.start, model.stop])
        is_last = ends == [problem.position(problem.low), problem.position(problem.high)]
        return model.slopes and all(is_last | (np.abs(model.at(ends)) > model.margin(ends)))

    def _count(self, level: float) -> int:
        return self.readings[level].replications if level in self.readings else 0

    def _reach(self, slope: float, spread: float) -> float:
        """How far from the root the outer levels should be."""
        most = self.problem.span / 2
        if self.problem.low > 0:
            most = min(most, math.log(2))
        return max(min(_REACH * spread / slope, most), self._finest) if slope else most

    def _tolerance(self, centre: float, reach: float) -> float:
        return (self.problem.level(centre + reach) - self.problem.level(centre - reach)) / 5

    def _outer(self, centre: float, reach: float) -> Requests:
        """A level on each side of the root, unless one has been run there already."""
        problem, requests = self.problem, {}
        count = max(round(_OUTER_SHARE * problem.budget), self._pilot)
        runs = [problem.position(x) for x in self.readings if self._count(x) >= count]
        for side in (-1, 1):
            if not any(reach / 2 <= side * (run - centre) <= _WINDOW * reach for run in runs):
                level = problem.level(centre + side * reach)
                if problem.whole and side * (level - problem.level(centre)) < 1:
                    level = problem.level(centre) + side
                level = self._round(level, self._tolerance(centre, reach))
                if self._count(level) < count:
                    requests[level] = count
        return requests

    def _inner(self, centre: float, reach: float) -> dict[float, float]:
        """The round levels on either side of the root, with weights whose mean level it is."""
        level, tolerance = self.problem.level(centre), self._tolerance(centre, reach)
        step = 10.0 ** -self._digits(tolerance)
        below = math.floor(level / step) * step
        left, right = self._round(below, tolerance), self._round(below + step, tolerance)
        if left == right:
            return {left: 1.0}
        weight = min(max((level - left) / (right - left), 0), 1)
        return {left: 1 - weight, right: weight}

    def _model(self, centre: float, reach: float) -> Parabola:
        """A parabola near a position. It takes more readings to bound the root, or fewer to fit."""
        problem, usable = self.problem, self._usable
        distance = {level: abs(problem.position(level) - centre) for level in usable}
        levels = sorted(usable, key=distance.__getitem__)
        count = max(3, sum(one <= _WINDOW * reach for one in distance.values()))

        def nearest(count: int) -> Parabola:
            return Parabola(problem, {level: usable[level] for level in levels[:count]}, centre)

        while (
            count < len(levels)
            and not self._bounds_root(nearest(count))
            and nearest(count + 1).fits
        ):
            count += 1
        while not nearest(count).fits and nearest(count - 1).slopes:
            count -= 1
        return nearest(count)

    def _root(self, model: Parabola, centre: float) -> Root:
        problem, notes = self.problem, []
        estimate, allowance = problem.level(centre), 0.0
        if problem.whole and not float(estimate).is_integer():
            # Nothing shows the curve between whole numbers, so allow for a straight line there.
            ends = np.array([problem.position(f(estimate)) for f in (math.floor, math.ceil)])
            allowance = float(np.interp(centre, ends, model.at(ends)))
        limits = []
        for edge, end in ((model.start, problem.low), (model.stop, problem.high)):
            positions = _outwards(centre, edge)
            differs = np.abs(model.at(positions)) > np.hypot(model.margin(positions), allowance)
            if differs.any():
                limits.append(problem.level(float(positions[differs.argmax()])))
            else:  # the model says nothing further out, and only clear readings do
                beyond = [x for x in self._sides() if (x - estimate) * (end - estimate) > 0]
                beyond = [
                    x for x in beyond if abs(problem.position(x) - centre) >= abs(edge - centre)
                ]
                limits.append(min([*beyond, end], key=lambda level: abs(level - estimate)))
        if limits[0] == problem.low or limits[1] == problem.high:
            notes.append("the interval is cut off at the end of the range")
        if len(self._crossings()) > 1:
            notes.append("the measure crosses the target more than once")
        return Root(estimate, limits[0], limits[1], "; ".join(notes))

    def _out_of_range(self) -> Root:
        scores = {level: abs(self.problem.z_score(one)) for level, one in self._usable.items()}
        if min(scores.values()) <= _CLEAR:
            level = max((x for x in scores if scores[x] <= _CLEAR), key=self._count)
            value = self.readings[level].value
            return Root(
                note=f"no crossing was found, but the measure is {value:.3g} at {level:g}, "
                "which is within Monte Carlo error of the target"
            )
        (low, first), *_, (high, last) = self._usable.items()
        return Root(
            note=f"the target is out of the range: the measure is {first.value:.3g} at {low:g} "
            f"and {last.value:.3g} at {high:g}"
        )


def _outwards(centre: float, edge: float) -> Floats:
    """Positions from the centre to an edge, closest together at the centre."""
    return centre + (edge - centre) * np.linspace(0, 1, _GRID) ** 2


def _zero(model: Parabola, near: float, rising: bool) -> tuple[float, bool]:
    """Where a model crosses 0 in the given direction, or else comes closest, and which it is."""
    positions = np.linspace(model.start, model.stop, _GRID)
    values = model.at(positions) if rising else -model.at(positions)
    crossings = np.flatnonzero((values[:-1] <= 0) & (values[1:] > 0))
    if not len(crossings):
        return float(positions[np.abs(values).argmin()]), False
    index = crossings[np.abs(positions[crossings] - near).argmin()]
    return float(np.interp(0, values[index : index + 2], positions[index : index + 2])), True
