"""MM regression (Yohai 1987): an S estimate for the scale, then an efficient M step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from simstudy.arrays import Floats, Seed
from simstudy.errors import InputError, OptionError
from simstudy.resampling.intervals import normal_interval
from simstudy.resampling.result import BootstrapResult
from simstudy.robust.design import prepare
from simstudy.robust.frb import Linearisation, ScaleTerm, fast_robust_bootstrap
from simstudy.robust.kernels import descend, linearise
from simstudy.robust.loss import breakdown_constant, efficiency_constant
from simstudy.robust.search import s_estimate

MAX_STARTS = 1_000_000
_EXACT = "exact fit: most rows lie on one plane, so the scale is 0 and there is no inference"
_FLAT = "the rows that keep a weight do not determine every coefficient, so there is no inference"


@dataclass(repr=False, eq=False)
class MMFit:
    """An MM fit. A missing standard error is NaN, and `flags` then says why."""

    names: tuple[str, ...]
    coef: Floats
    se: Floats
    covariance: Floats
    scale: float
    s_coef: Floats
    residuals: Floats
    weights: Floats
    converged: bool
    exact_fit: bool
    flags: tuple[str, ...]
    _linear: Linearisation | None

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The asymptotic (AV) interval of each coefficient."""
        return normal_interval(self.coef, self.se, level)

    @property
    def influence(self) -> Floats:
        """(n, p): the derivative of the coefficients with respect to each row's weight."""
        return self._linearisation().influence.T

    def frb(
        self, resamples: int = 999, *, scale_term: ScaleTerm = "exact", rng: Seed = None
    ) -> BootstrapResult:
        """The fast and robust bootstrap of the coefficients.

        `scale_term="published"` reverses the sign of the scale's effect, as Bussi, Marí and
        Méndez print it. It is wrong under skewed errors: use it only to reproduce their table.
        """
        return fast_robust_bootstrap(
            self.names, self.coef, self._linearisation(), resamples, scale_term, rng
        )

    def _linearisation(self) -> Linearisation:
        if self._linear is None:
            raise InputError(_EXACT if self.exact_fit else _FLAT)
        return self._linear

    def __repr__(self) -> str:
        width = max(map(len, self.names))
        lines = [f"MM regression on {len(self.weights)} rows, scale {self.scale:.6g}"]
        for name, coef, se in zip(self.names, self.coef, self.se, strict=True):
            lines.append(f"  {name:<{width}} {coef:>12.6g}  (se {se:.4g})")
        return "\n".join([*lines, *self.flags])


def mm_regression(
    x: ArrayLike,
    y: ArrayLike,
    *,
    intercept: bool = True,
    breakdown: float = 0.5,
    efficiency: float = 0.95,
    scale_divisor: Literal["n-p", "n"] = "n-p",
    starts: int = 500,
    names: Sequence[str] | None = None,
    rng: Seed = None,
) -> MMFit:
    """Regress `y` on the columns of `x`, after an intercept, with Tukey's bisquare.

    The defaults are those of R's `lmrob`. `starts` is the number of random elemental fits that
    the S search begins from, and `names` labels the columns of `x`.
    """
    if scale_divisor not in ("n-p", "n"):
        raise OptionError("scale_divisor", f"must be 'n-p' or 'n', not {scale_divisor!r}")
    if not 1 <= starts <= MAX_STARTS:
        raise OptionError("starts", f"must be from 1 to {MAX_STARTS:,}, not {starts}")
    c0, c1 = breakdown_constant(breakdown), efficiency_constant(efficiency)
    if c1 < c0:
        raise OptionError("efficiency", "is below that of the S estimate: raise it or `breakdown`")
    x, y, labels = _arrays(x, y, names, intercept)
    design = prepare(x, y, intercept, labels)
    n, p = len(y), len(labels)

    target = breakdown * (n if scale_divisor == "n" else n - p)
    s_fit, converged = s_estimate(design, target, starts, np.random.default_rng(rng))
    s_coef = design.back.dot(s_fit[:p])
    if (a := s_fit.item(p)) == math.inf:
        residuals = y - s_fit[:p] @ design.z[:p]
        on_plane = abs(residuals) <= 100 * design.rounding @ abs(s_fit[:p])
        missing = np.full((p, p), np.nan)
        return MMFit(
            labels, s_coef, missing[0], missing, 0.0, s_coef, residuals, on_plane.astype(float),
            converged=True, exact_fit=True, flags=(_EXACT,), _linear=None,
        )  # fmt: skip

    m_fit, m_converged = s_fit.copy(), np.empty(1, bool)
    m_fit[p] = a * c0 / c1
    descend(design.z, m_fit[None], 0.0, design.rounding, m_converged)
    converged = converged and m_converged.item()
    residuals, weights, rho, a_inverse, d, influence, covariance = linearise(
        design.z, s_fit, m_fit, design.back, breakdown
    )
    variances = covariance.diagonal().tolist()
    flags = [] if converged else ["the fit did not converge"]
    if math.isnan(d[0]):
        linear = None
        flags.append(_FLAT)
    else:
        linear = Linearisation(design, residuals, weights, rho, a_inverse, d, influence)
        flags += [
            f"the asymptotic variance of {name} is not positive, so it has no standard error"
            for name, variance in zip(labels, variances, strict=True)
            if not variance > 0
        ]
    se = np.array([math.sqrt(v) if v > 0 else math.nan for v in variances])
    return MMFit(
        labels, design.back.dot(m_fit[:p]), se, covariance, 1 / (c0 * a), s_coef,
        residuals, weights, converged, exact_fit=False, flags=tuple(flags), _linear=linear,
    )  # fmt: skip


def _arrays(
    x: ArrayLike, y: ArrayLike, names: Sequence[str] | None, intercept: bool
) -> tuple[Floats, Floats, tuple[str, ...]]:
    columns = getattr(x, "columns", None) if names is None else names
    try:
        x, y = np.asarray(x, float), np.asarray(y, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"x and y must hold numbers: {error}") from None
    if x.ndim == 1:
        x = x[:, None]
    if x.ndim != 2 or y.ndim != 1 or len(x) != len(y):
        raise InputError(f"x must be (n, k) and y (n,); their shapes are {x.shape} and {y.shape}")
    if columns is None:
        columns = [f"x{j + 1}" for j in range(x.shape[1])]
    elif len(columns) != x.shape[1]:
        raise InputError(f"there are {len(columns)} names for {x.shape[1]} columns of x")
    return x, y, ("Intercept",) * intercept + tuple(map(str, columns))
