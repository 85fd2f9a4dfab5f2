"""A measure as a function of one factor: its scales, its measurements and a local model."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from simstudy._util.arrays import Floats
from simstudy.measures.registry import Z95

_NORMAL = NormalDist()
_ROUNDING = 1e-6  # the least relative error of a measurement, for measures that do not vary
_MOST_PROBIT_SPREAD = 1.5  # a rare event's is larger, and would make "near" mean too much


class Reading(NamedTuple):
    """A measure at one level of the factor, from its first replications."""

    value: float
    mcse: float
    replications: int
    failures: int = 0
    curves_used: int | None = None  # for a measure of whole curves

    @property
    def is_usable(self) -> bool:
        return math.isfinite(self.value) and math.isfinite(self.mcse)

    @property
    def used(self) -> int:
        if self.curves_used is not None:
            return max(self.curves_used, 1)
        return max(self.replications - self.failures, 1)


@dataclass(frozen=True)
class Problem:
    """Where between `low` and `high` does a measure equal `target`?

    Attributes
    ----------
    whole : bool
        Whether the factor takes whole numbers only.
    is_share : bool
        Whether the measure is a share of the replications.
    budget : int
        The replications to spend, at all levels together.
    same_data : bool
        Whether all levels see the same data sets, so that their errors are correlated.
    setup_varies : bool
        Whether each level draws its own setup, whose error no number of replications reduces.
    """

    low: float
    high: float
    target: float
    whole: bool
    is_share: bool
    budget: int
    same_data: bool = False
    setup_varies: bool = False

    def position(self, level: float) -> float:
        """A level on the scale of the search, which is logarithmic for a positive range."""
        return math.log(level) if self.low > 0 else level

    def level(self, position: float) -> float:
        """The level at a position, or the nearer end of the range."""
        if position <= self.position(self.low):
            return self.low
        if position >= self.position(self.high):
            return self.high
        return math.exp(position) if self.low > 0 else position

    @property
    def span(self) -> float:
        return self.position(self.high) - self.position(self.low)

    def excess(self, reading: Reading) -> tuple[float, float]:
        """How far a reading is above the target, and the error of that. Shares are probits."""
        if not self.is_share:
            least = _ROUNDING * (abs(self.target) or abs(reading.value) or 1)
            return reading.value - self.target, max(reading.mcse, least)
        share = (reading.value * reading.used + 0.5) / (reading.used + 1)
        error = max(reading.mcse, math.sqrt(share * (1 - share) / reading.used))
        probit = _NORMAL.inv_cdf(share)
        return probit - _NORMAL.inv_cdf(self.target), error / _NORMAL.pdf(probit)

    def z_score(self, reading: Reading) -> float:
        """The evidence that the measure is above the target."""
        if self.is_share:
            binomial = math.sqrt(self.target * (1 - self.target) / reading.used)
            return (reading.value - self.target) / max(binomial, reading.mcse)
        excess, error = self.excess(reading)
        return excess / error

    def spread(self, reading: Reading) -> float:
        """The standard deviation of one replication, on the scale of `excess`."""
        spread = self.excess(reading)[1] * math.sqrt(reading.used)
        return min(spread, _MOST_PROBIT_SPREAD) if self.is_share else spread


class Parabola:
    """A weighted least-squares model of the excess near a position. Two readings give a line."""

    def __init__(self, problem: Problem, readings: dict[float, Reading], centre: float) -> None:
        positions = np.array([problem.position(level) for level in readings])
        excess, errors = np.array([problem.excess(one) for one in readings.values()]).T
        counts = np.array([one.used for one in readings.values()], float)
        errors = self._errors(problem, errors, counts, positions)
        self.start, self.stop = float(positions.min()), float(positions.max())
        self._centre, self._terms = centre, min(3, len(readings))

        design = self._design(positions) / errors[:, None]
        solver = np.linalg.pinv(design)
        self._coefficients = solver @ (excess / errors)
        self._covariances = [solver @ solver.T]
        if problem.same_data:  # at worst, readings differ only in how many data sets they saw
            overlap = np.sqrt(np.minimum.outer(counts, counts) / np.maximum.outer(counts, counts))
            self._covariances.append(solver @ overlap @ solver.T)
        self._misfit = float(((design @ self._coefficients - excess / errors) ** 2).sum())
        self._freedom = len(readings) - self._terms

    def _errors(self, problem: Problem, own: Floats, counts: Floats, positions: Floats) -> Floats:
        """The errors by which the readings are weighted."""
        return own if problem.is_share else _smoothed(own, counts, positions)

    def _design(self, positions: Floats) -> Floats:
        scaled = (positions - self._centre) / (self.stop - self.start)
        return np.asarray(np.vander(scaled, self._terms, increasing=True), float)

    @property
    def fits(self) -> bool:
        """Whether the residuals pass a chi-squared test, at about 1%."""
        return not self._freedom or self._misfit < self._freedom + 4 * math.sqrt(2 * self._freedom)

    @property
    def slopes(self) -> bool:
        """Whether it clearly rises or falls from its first reading to its last."""
        ends = np.array([self.start, self.stop])
        return bool(np.ptp(self.at(ends)) > 2 * self.margin(ends).sum())

    def at(self, positions: Floats) -> Floats:
        return np.asarray(self._design(positions) @ self._coefficients)

    def margin(self, positions: Floats) -> Floats:
        """Half the width of a 95% interval for the excess."""
        design = self._design(positions)
        variances = [((design @ one) * design).sum(axis=1) for one in self._covariances]
        return np.asarray(Z95 * np.sqrt(np.abs(variances).max(axis=0)))


class ScatteredParabola(Parabola):
    """A parabola through readings of about equal length, each with an error of its level's own.

    The margin comes from the residuals, so it needs well over three readings.
    """

    def _errors(self, problem: Problem, own: Floats, counts: Floats, positions: Floats) -> Floats:
        if problem.is_share:  # a probit's own error grows with it, which would bias the fit
            return np.full_like(own, np.sqrt(np.mean(own**2)))
        return _smoothed(own, np.full_like(counts, counts.mean()), positions)

    def margin(self, positions: Floats) -> Floats:
        independent, *shared = self._covariances
        dispersion = max(self._misfit / self._freedom, 1)
        # An error that all the levels share, through their data sets, leaves no residuals.
        covariance = dispersion * independent + sum(shared)
        design = self._design(positions)
        variance = np.abs(((design @ covariance) * design).sum(axis=1))
        return np.asarray(stdtrit(self._freedom, 0.975) * np.sqrt(variance))


def _smoothed(errors: Floats, counts: Floats, positions: Floats) -> Floats:
    """Errors from a trend in the spread of one replication.

    A short run's own error is small just when a skewed measure is low by chance, so weights from
    it would bias a fit. It may even show no variation at all.
    """
    spreads = errors * np.sqrt(counts)
    spreads = np.maximum(spreads, np.average(spreads, weights=counts) / 4)
    trend = np.polynomial.Polynomial.fit(positions, np.log(spreads), 1, w=np.sqrt(counts))
    return np.asarray(np.exp(trend(positions)) / np.sqrt(counts))
