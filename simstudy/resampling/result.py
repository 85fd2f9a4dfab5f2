"""A bootstrap distribution and what is read from it."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy._util.arrays import Floats, Ints
from simstudy._util.text import number_table, printable
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling import intervals
from simstudy.resampling.histogram import Histogram
from simstudy.resampling.intervals import Ends
from simstudy.resampling.moments import acceleration, moments

MAX_RESAMPLES = 10_000_000
KINDS = {"bca": "BCa", **{k: k for k in ("percentile", "basic", "normal", "studentized")}}
_LARGE_ATOM = 0.1
_MOST_SKIPPED = 0.25  # of the jackknife; with more, the rest says little of the skewness
_TOO_FEW = "too few resamples for this level: an end is the most extreme replicate"
_REFUSALS = {
    "bca": "BCa needs a jackknife that mirrors the resampling, and this scheme has none",
    "studentized": "a studentized interval needs `standard_error=` and resamples of full size",
}


def check_resamples(resamples: int) -> None:
    if not isinstance(resamples, int | np.integer) or not 2 <= resamples <= MAX_RESAMPLES:
        raise OptionError(
            "resamples", f"must be a whole number from 2 to {MAX_RESAMPLES:,}, not {resamples!r}"
        )


class Interval(tuple[Any, Any]):
    """(lower, upper). `flags` are the reasons to distrust it; `notes` has them by component."""

    flags: tuple[str, ...]
    notes: list[list[str]]


class BootstrapResult:
    """An estimate with its replicates, which have one more axis in front.

    `dropped` counts the resamples on which the statistic was not finite, or singular. `influence`
    gives influence values for BCa. `errors` gives the standard error of the estimate and of each
    replicate, for studentized intervals. `parameter` gives the statistic's true value in the
    bootstrap's world, where that is not the estimate. Each is called only when needed.
    `caveat` is a flag for every interval.

    `drop_reason` says why resamples were dropped, and `error_source` where `errors` come from.
    `fitted` has the parameters of the law that a parametric scheme fitted to each sample.
    `details` are sentences to print under the table. With `skip_undefined`, BCa leaves out
    influence values that are NaN, and flags that.
    """

    def __init__(
        self,
        estimate: ArrayLike,
        replicates: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        dropped: int = 0,
        influence: Callable[[], Floats] | None = None,
        errors: Callable[[], tuple[Floats, Floats]] | None = None,
        parameter: Callable[[], ArrayLike] | None = None,
        rescaled: bool = False,
        caveat: str = "",
        drop_reason: str = "",
        error_source: str = "",
        fitted: Sequence[dict[str, Any]] = (),
        details: Sequence[str] = (),
        skip_undefined: bool = False,
    ) -> None:
        self.replicates = np.asarray(replicates, float)
        if len(self.replicates) < 2:
            raise InputError(f"the statistic is undefined on {dropped} resamples, leaving too few")
        self._centre = np.asarray(estimate, float).ravel()
        self.estimate = self._shaped(self._centre)
        self.names = tuple(names or (f"[{j}]" for j in range(len(self._centre))))
        self.dropped = dropped
        self._influence, self._errors, self._rescaled = influence, errors, rescaled
        self._parameter, self._caveat = parameter, caveat
        self._drop_reason = drop_reason or "singular, or with no result"
        self._skip_undefined = skip_undefined
        self.error_source, self.fitted, self.details = error_source, tuple(fitted), tuple(details)
        self.withheld: dict[int, str] = {}  # components that get no inference, with the reason

    def _shaped(self, values: Floats | Ints) -> Any:
        return (
            values.reshape(self.replicates.shape[1:]) if self.replicates.ndim > 1 else values.item()
        )

    @property
    def _rows(self) -> Floats:
        """(components, replicates)."""
        return self.replicates.reshape(len(self.replicates), -1).T

    @cached_property
    def _ordered(self) -> Floats:
        ordered = self._rows.copy()
        ordered.sort()
        return ordered

    @cached_property
    def _shift(self) -> Floats:
        """The replicates' mean less the estimate."""
        return np.asarray((self._ordered - self._centre[:, None]).mean(axis=1))

    @cached_property
    def _se(self) -> Floats:
        se = np.sqrt(moments(self._ordered)[1].ravel())
        for j in self.withheld:
            se[j] = np.nan
        return se

    @cached_property
    def _offset(self) -> Floats:
        """A fitted law's own value less the estimate: its median is not the sample's."""
        if self._parameter is None:
            return np.zeros(len(self._centre))
        offset = np.ravel(self._parameter()) - self._centre
        return np.where(np.isfinite(offset), offset, 0)

    @property
    def bias(self) -> Any:
        return self._shaped(self._shift - self._offset)

    @property
    def se(self) -> Any:
        return self._shaped(self._se)

    @property
    def se_mcse(self) -> Any:
        """The Monte Carlo standard error of `se` (Efron and Tibshirani, equation 6.9)."""
        bias, se = self._shift, self._se
        standard = (self._rows - (self._centre + bias)[:, None]) / np.where(se > 0, se, 1)[:, None]
        return self._shaped(
            se * np.std(standard**2, axis=1) / (2 * math.sqrt(len(self.replicates)))
        )

    @property
    def covariance(self) -> Floats:
        return np.atleast_2d(np.cov(self._rows - self._centre[:, None]))

    @cached_property
    def _jackknife(self) -> tuple[Floats, list[int]]:
        """Each component's acceleration, and how many influence values that leaves out."""
        if self._influence is None:
            raise OptionError("intervals", _REFUSALS["bca"])
        values = np.asarray(self._influence(), float)
        if not self._skip_undefined:
            return acceleration(values), [0] * len(self._centre)
        skipped = np.isnan(values)
        skipped &= skipped.mean(axis=0) < _MOST_SKIPPED
        return acceleration(np.where(skipped, 0, values)), skipped.sum(axis=0).tolist()

    @property
    def _acceleration(self) -> Floats:
        return self._jackknife[0]

    @property
    def acceleration(self) -> Any:
        return self._shaped(self._acceleration)

    @cached_property
    def _pivots(self) -> tuple[Floats, Floats, Ints, Ints]:
        if self._errors is None:
            raise OptionError("intervals", _REFUSALS["studentized"])
        own, each = self._errors()
        zero = ~(16 * np.spacing(abs(self._rows)) < each.T)
        shifts = self._rows - (self._centre + self._offset)[:, None]
        with np.errstate(all="ignore"):
            pivots = shifts / np.where(zero, 0, each.T)
        pivots[abs(shifts) <= 16 * np.spacing(abs(self._centre))[:, None]] = 0
        return np.sort(pivots), own, zero.sum(axis=1), np.isnan(each).sum(axis=0)

    @property
    def zero_se(self) -> Any:
        """Replicates whose own standard error is 0 or undefined. Their pivots are infinite."""
        return self._shaped(self._pivots[2])

    @cached_property
    def _sides(self) -> list[tuple[int, int]]:
        pairs = zip(self._ordered, self._centre.tolist(), strict=True)
        return [intervals.sides(ordered.data, estimate) for ordered, estimate in pairs]

    @property
    def default_interval(self) -> str:
        if self._influence:
            return "bca"
        # A fitted law's maximum lies beyond every replicate, so only their deviations can help.
        edge = self._parameter and any(min(sides) == 0 < max(sides) for sides in self._sides)
        return "basic" if self._rescaled or edge else "percentile"

    @property
    def flags(self) -> tuple[str, ...]:
        """Reasons to distrust the distribution, at 95%. An interval's `flags` add its own."""
        return self.interval("basic").flags

    def interval(self, kind: str | None = None, level: float = 0.95) -> Interval:
        """A "bca", "percentile", "basic", "normal" or "studentized" interval.

        The default is BCa where the scheme allows it. An end that does not exist is NaN.
        """
        kind, tails = self._kind(kind), intervals.tail_probabilities(level)
        notes = [self._caveats(j) for j in range(len(self._centre))]
        ends = np.array([self._ends(kind, j, tails, own) for j, own in enumerate(notes)]).T
        found = Interval((self._shaped(ends[0]), self._shaped(ends[1])))
        found.notes, found.flags = notes, ()
        for note in dict.fromkeys(note for own in notes for note in own):
            names = [name for name, own in zip(self.names, notes, strict=True) if note in own]
            found.flags += (note if len(names) == len(notes) else f"{', '.join(names)}: {note}",)
        return found

    def p_value(self, null: float = 0.0, kind: str | None = None) -> Any:
        """1 less the level at which the interval starts to hold `null`; at least 2 / (B + 1)."""
        kind, found = self._kind(kind), np.empty(len(self._centre))
        for j in range(len(found)):
            low, high = 2 / (len(self.replicates) + 1), 1.0
            for _ in range(40):
                middle = (low + high) / 2
                lower, upper = self._ends(kind, j, (middle / 2, 1 - middle / 2), [])
                low, high = (middle, high) if lower <= null <= upper else (low, middle)
            found[j] = math.nan if math.isnan(lower) else low
        return self._shaped(found)

    def combine(self, weights: ArrayLike) -> "BootstrapResult":
        """Linear combinations of the components: `weights` is (components,) or (m, components)."""
        matrix, influence = np.asarray(weights, float).T, self._influence
        if matrix.shape[:1] != self._centre.shape or matrix.ndim > 2:
            raise OptionError("weights", f"needs one for each of {', '.join(self.names)}")
        combined = BootstrapResult(
            self._centre @ matrix,
            self._rows.T @ matrix,
            dropped=self.dropped,
            influence=influence and (lambda: influence() @ matrix.reshape(len(matrix), -1)),
            parameter=lambda: (self._centre + self._offset) @ matrix,
            rescaled=self._rescaled,
            caveat=self._caveat,
            drop_reason=self._drop_reason,
            fitted=self.fitted,
            details=self.details,
            skip_undefined=self._skip_undefined,
        )
        for j, reason in self.withheld.items():
            combined.withheld |= dict.fromkeys(np.flatnonzero(matrix[j]).tolist(), reason)
        return combined

    def _kind(self, kind: str | None) -> str:
        if (key := (kind or self.default_interval).lower()) not in KINDS:
            raise OptionError("intervals", f"there is no {kind!r} interval. {suggest(kind, KINDS)}")
        return key

    def _caveats(self, j: int) -> list[str]:
        count, (below, above) = len(self.replicates), self._sides[j]
        notes = [self._caveat] if self._caveat else []
        if self.dropped:
            were = "resample was" if self.dropped == 1 else "resamples were"
            notes.append(f"{self.dropped} {were} dropped: {self._drop_reason}")
        tied = 1 - (below + above) / count
        if tied == 1:
            notes.append("degenerate: every replicate equals the estimate")
        elif not (below and above) and tied >= _LARGE_ATOM and not self._rescaled:
            notes.append(
                "the estimate is at the edge of its replicates, and many of them equal it: "
                "the bootstrap fails for such statistics"
            )
        return notes

    def _ends(self, kind: str, j: int, tails: Ends, notes: list[str]) -> Ends:
        if j in self.withheld:
            notes.append(self.withheld[j])
            return math.nan, math.nan
        ordered = self._ordered[j].data  # a memoryview gives floats far quicker than an array
        estimate, (below, above) = self._centre.item(j), self._sides[j]
        if kind == "normal":  # bias-corrected, as in R's boot
            bias, se = self._shift.item(j) - self._offset.item(j), self._se.item(j)
            return intervals.normal_interval(estimate - bias, se, tails[1] - tails[0])
        if kind == "bca":
            skew, skipped = self._acceleration.item(j), self._jackknife[1][j]
            if skipped:
                notes.append(f"BCa leaves out {skipped} of the jackknife's samples, with no result")
            if below and above and math.isfinite(skew):
                share = 0.5 + (below - above) / (2 * len(ordered))  # ties count half
                tails = intervals.bca_tails(share, skew, tails)
            elif below or above:
                cause = (
                    "the jackknife is not finite"
                    if below and above
                    else "no replicate is on one side of the estimate"
                )
                notes.append(f"no BCa interval: {cause}")
                return math.nan, math.nan
        if (len(ordered) + 1) * min(tails[0], 1 - tails[1]) < 1 - 1e-9:
            notes.append(_TOO_FEW)
        if kind == "studentized":
            pivots, own, unusable, undefined = self._pivots
            if zero := unusable[j] - undefined[j]:
                notes.append(f"{zero} replicates have a standard error of 0")
            if undefined[j]:
                notes.append(f"{undefined[j]} replicates have no standard error, which counts as 0")
            if not math.isfinite(own.item(j)):
                notes.append("no studentized interval: the estimate has no standard error")
                return math.nan, math.nan
            return intervals.studentized(pivots[j].data, estimate, own.item(j), tails)
        if kind == "basic":
            return intervals.basic(ordered, estimate, self._offset.item(j), tails)
        if (
            kind == "percentile"
            and max(below, above) > tails[1] * len(ordered) > len(ordered) / 1.1
        ):
            notes.append(
                "the interval leaves out the estimate: the replicates are not centred on it"
            )
        return intervals.percentile(ordered, tails)

    def interval_name(self, kind: str | None, level: float) -> str:
        return f"{100 * level:g}% {KINDS[self._kind(kind)]} interval"

    def describe(self, kind: str | None = None, level: float = 0.95) -> str:
        """The estimate, standard error, bias and interval of each component, as a table."""
        ends = self.interval(kind, level)
        heads = ["estimate", "se", "se mcse", "bias", "lower", "upper"]
        columns = (self.estimate, self.se, self.se_mcse, self.bias, *ends)
        title = f"{len(self.replicates):,} replicates; {self.interval_name(kind, level)}"
        names = self.names if self.replicates.ndim > 1 else [""]
        table = number_table(names, dict(zip(heads, map(np.ravel, columns), strict=True)))
        lines = list(self.details)
        if self._kind(kind) == "studentized" and self.error_source:
            lines.append(f"Each resample's standard error comes from {self.error_source}.")
        lines += [f"Warning: {flag}" for flag in ends.flags]
        return "\n".join([f"Bootstrap with {title}", table, *map(printable, lines)])

    def __repr__(self) -> str:
        return self.describe()

    def __getstate__(self) -> dict[str, Any]:
        """For pickle: the statistic may not pickle, so BCa's part is computed now."""
        influence = self._influence and self._influence().copy
        kept = {
            "_offset": self._offset,
            "_influence": influence,
            "_errors": None,
            "_parameter": None,
        }
        return vars(self) | kept

    def histograms(
        self, kind: str | None = None, level: float = 0.95, scalar_label: str = "replicate"
    ) -> tuple[Histogram, ...]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        kind : str, optional
            The kind of interval, as for `interval`.
        level : float
            Its confidence level.
        scalar_label : str
            The label of a scalar statistic. Components are labelled by their names.

        Returns
        -------
        tuple of Histogram
            One for each component.
        """
        lower, upper = map(np.ravel, self.interval(kind, level))
        labels = self.names if self.replicates.ndim > 1 else (scalar_label,)
        return tuple(
            Histogram(
                label=label,
                replicates=replicates,
                estimate=self._centre.item(j),
                lower=lower.item(j),
                upper=upper.item(j),
                interval_name=self.interval_name(kind, level),
            )
            for j, (label, replicates) in enumerate(zip(labels, self._rows, strict=False))
        )

    def plot(self, kind: str | None = None, level: float = 0.95, axes: Any = None) -> Any:
        """Draw each component's distribution with its interval, on a new figure or on `axes`."""
        from simstudy.resampling import plot

        if axes is None:
            plot.check_panel_count(len(self.names))  # before intervals, which may be slow
            return plot.plot_distributions({"": self.histograms(kind, level)})
        plot.draw(self.histograms(kind, level), axes)
        return np.ravel(axes)[0].figure
