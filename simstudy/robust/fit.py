"""An MM fit, and what can be asked of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy._util.arrays import Bools, Floats, Seed
from simstudy._util.text import number_table
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling.intervals import normal_interval
from simstudy.resampling.result import BootstrapResult, check_resamples
from simstudy.robust import support
from simstudy.robust.design import Design
from simstudy.robust.frb import Linearisation, ScaleTerm, fast_robust_bootstrap
from simstudy.robust.inference import NO_SE, Estimates, named, standard_errors, summarise
from simstudy.robust.rows import FittedRows
from simstudy.robust.summary import Summary

_EXACT = "exact fit: most rows lie on one plane, so the scale is 0 and there is no inference"
_FLAT = "the rows that keep a weight do not determine every coefficient, so there is no inference"


class Model(NamedTuple):
    """How the user's data became the design."""

    intercept: bool
    rows: Any = None  # the labels of the rows used, if not 0, 1, ...
    left_out: int = 0  # rows with a missing value
    encode: Callable[[object], tuple[Floats, Floats]] | None = None  # new data to x and offset
    labelled: bool = False  # whether the columns came with names, which new data must then match
    response: str | None = None  # the left side of a formula
    offset: Floats | float = 0.0  # the part of the response that needs no coefficient
    notes: tuple[str, ...] = ()  # which rows were left out, and why


@dataclass(repr=False, eq=False)
class MMFit:
    names: tuple[str, ...]
    coef: Floats
    covariance: Floats  # asymptotic
    scale: float
    s_coef: Floats
    residuals: Floats
    weights: Floats
    converged: bool
    model: Model
    _design: Design
    _refit: Callable[..., "MMFit"]
    _linear: Linearisation | None

    @property
    def exact_fit(self) -> bool:
        return self.scale == 0

    @property
    def se(self) -> Floats:
        """Asymptotic standard errors. A missing one is NaN, and `flags` says why."""
        se = standard_errors(self.covariance.diagonal())
        se[self._lone] = np.nan
        return se

    @cached_property
    def _lone(self) -> Bools:
        if self._linear is None:
            return np.zeros(len(self.coef), bool)
        return support.rests_on_one_row(self._design, self.weights)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        flags = [] if self.converged else ["the fit did not converge"]
        if self._linear is None:
            return (*flags, _EXACT if self.exact_fit else _FLAT)
        if not (self.covariance.diagonal()[~self._lone] > 0).all():
            flags.append(NO_SE)
        few = support.rests_on_few_rows(self._design, self.weights) & ~self._lone
        return (
            *flags,
            *named(self.names, self._lone, support.LONE),
            *named(self.names, few, support.FEW),
        )

    @property
    def fitted(self) -> Floats:
        return self._design.z[-1] - self.residuals + self.model.offset  # type: ignore[no-any-return]

    @property
    def rows(self) -> Any:
        """The label of each row used: a DataFrame's index, or its position."""
        return np.arange(len(self.weights)) if self.model.rows is None else self.model.rows

    @property
    def influence(self) -> Floats:
        """(n, p): the derivative of the coefficients with respect to each row's weight."""
        return self._linearisation().influence.T

    def _linearisation(self) -> Linearisation:
        if self._linear is None:
            raise InputError(self.flags[-1])
        return self._linear

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The asymptotic (AV) interval of each coefficient."""
        return normal_interval(self.coef, self.se, level)

    def frb(
        self, resamples: int = 999, *, scale_term: ScaleTerm = "exact", rng: Seed = None
    ) -> BootstrapResult:
        """The fast and robust bootstrap of the coefficients.

        `scale_term="published"` reverses the sign of the scale's effect, as Bussi, Marí and
        Méndez print it. It is wrong under skewed errors: use it only to reproduce their table.
        """
        linear = self._linearisation()
        return self._guard(
            fast_robust_bootstrap(self.names, self.coef, linear, resamples, scale_term, rng)
        )

    def _guard(self, result: BootstrapResult) -> BootstrapResult:
        result.withheld = self._withheld()
        return result

    def _withheld(self) -> dict[int, str]:
        return dict.fromkeys(self._lone.nonzero()[0].tolist(), support.LONE)

    def bootstrap(self, resamples: int = 999, *, rng: Seed = None) -> BootstrapResult:
        """The classical bootstrap: the whole search and fit again, on each resample of the rows."""
        check_resamples(resamples)
        influence, rng, z = self.influence, np.random.default_rng(rng), self._design.z
        replicates = []
        for _ in range(resamples):
            rows = z.take(rng.integers(z.shape[1], size=(z.shape[1],)), axis=1)
            try:
                refit = self._refit(rows[:-1].T, rows[-1], rng=rng)
            except InputError:  # singular
                continue
            if refit.converged:
                replicates.append(self._design.back.dot(refit.coef))
        dropped, given = resamples - len(replicates), partial(np.asarray, influence)
        return self._guard(
            BootstrapResult(
                self.coef, replicates, names=self.names, dropped=dropped, influence=given
            )
        )

    def design(self, new: Any) -> Floats:
        """The rows that multiply `coef`, for new x or, under a formula, a new DataFrame."""
        return self._encoded(new)[0]

    def _encoded(self, new: Any) -> tuple[Floats, Floats | float]:
        """The design of new data, and its offset."""
        k = len(self.coef) - self.model.intercept
        offset: Floats | float = 0.0
        if hasattr(new, "keys") and not hasattr(new, "columns"):  # a dict, or a Series
            from simstudy.robust.formula.frames import as_pandas

            is_column = k == 1 and hasattr(new, "iloc") and self.names[-1] not in new
            if self.model.encode is not None or not is_column:
                new = as_pandas({name: np.atleast_1d(value) for name, value in new.items()})
        if self.model.encode is not None:
            new, offset = self.model.encode(new)
        elif hasattr(new, "columns"):
            columns = {str(name): name for name in new.columns}
            wanted = self.names[self.model.intercept :]
            if not (absent := [name for name in wanted if name not in columns]):
                new = new[[columns[name] for name in wanted]]
            elif self.model.labelled:
                hint = suggest(absent[0], columns)
                raise InputError(f"the new data has no column {absent[0]!r}. {hint}")
        try:
            x = np.asarray(new, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"the new data must hold numbers: {error}") from None
        x = x.reshape((-1, 1) if k == 1 else (1, -1)) if x.ndim < 2 else x
        if x.shape[1:] != (k,):
            raise InputError(
                f"the fit has {k} predictors, and the new data has the shape {x.shape}"
            )
        return np.column_stack([np.ones(len(x)), x]) if self.model.intercept else x, offset

    def predict(self, new: Any = None) -> Floats:
        """Fitted values. For their intervals, use `combination(fit.design(new))`."""
        if new is None:
            return self.fitted
        x, offset = self._encoded(new)
        return self._combined(x) + offset

    def _combined(self, matrix: Floats) -> Floats:
        return matrix @ self.coef

    def _estimates(self) -> Estimates:
        rows = FittedRows(
            labels=self.rows,
            fitted=self.fitted,
            residuals=self.residuals,
            weights=self.weights,
            scale=self.scale,
            left_out=self.model.left_out,
            response=self.model.response,
            notes=self.model.notes,
        )
        return Estimates(
            coef=self.coef,
            covariance=self.covariance,
            flags=self.flags,
            has_inference=self._linear is not None,
            rows=rows,
            design=self._design,
            frb=self.frb,
            bootstrap=self.bootstrap,
        )

    def summary(
        self,
        method: str = "frb",
        *,
        interval: str = "bca",
        level: float = 0.95,
        resamples: int = 1999,
        rng: Seed = None,
    ) -> Summary:
        """Standard errors, intervals and p-values by "frb", "av" or the classical "bootstrap"."""
        return self._summary(None, self.names, method, interval, level, resamples, rng)

    def _summary(
        self,
        matrix: Floats | None,
        names: Sequence[str],
        method: str,
        interval: str,
        level: float,
        resamples: int,
        rng: Seed,
    ) -> Summary:
        return summarise(self._estimates(), matrix, names, method, interval, level, resamples, rng)

    def combination(
        self,
        weights: Mapping[str, float] | ArrayLike,
        method: str = "frb",
        *,
        interval: str = "bca",
        level: float = 0.95,
        resamples: int = 1999,
        rng: Seed = None,
    ) -> Summary:
        """As `summary`, for linear combinations: weights by name, or a row of them for each."""
        if getattr(weights, "ndim", 0) == 1 and hasattr(weights, "to_dict"):
            weights = weights.to_dict()
        if isinstance(weights, Mapping):
            for name in weights.keys() - set(self.names):
                raise OptionError(
                    "weights", f"there is no coefficient {name!r}. {suggest(name, self.names)}"
                )
            weights = [weights.get(name, 0.0) for name in self.names]
        matrix = np.atleast_2d(np.asarray(weights, float))
        if matrix.shape[1:] != self.coef.shape or not np.isfinite(matrix).all():
            raise OptionError("weights", f"needs a number for each of {', '.join(self.names)}")
        names = [f"[{i}]" for i in range(len(matrix))]
        summary = self._summary(matrix, names, method, interval, level, resamples, rng)
        if np.any(self.model.offset):
            summary.flags.append("these combine the coefficients only, without the offset")
        return summary

    def __repr__(self) -> str:
        heading = self._estimates().rows.heading
        table = number_table(self.names, {"estimate": self.coef, "se": self.se})
        return "\n".join([*heading, table, *(f"Warning: {flag}" for flag in self.flags)])
