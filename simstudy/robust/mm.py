"""MM regression (Yohai 1987): an S estimate for the scale, then an efficient M step."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from simstudy._util.arrays import Floats, Seed
from simstudy.errors import InputError, OptionError
from simstudy.robust.design import prepare
from simstudy.robust.fit import MMFit, Model
from simstudy.robust.frb import Linearisation
from simstudy.robust.kernels import descend, linearise
from simstudy.robust.loss import breakdown_constant, efficiency_constant
from simstudy.robust.search import s_estimate

MAX_STARTS = 1_000_000


def mm_regression(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    intercept: bool = True,
    breakdown: float = 0.5,
    efficiency: float = 0.95,
    scale_divisor: Literal["n-p", "n"] = "n-p",
    starts: int = 500,
    names: Sequence[str] | None = None,
    rng: Seed = None,
) -> MMFit:
    """Regress `y` on an intercept and the columns of `x`, with Tukey's bisquare.

    Or give a formula and a DataFrame: `mm_regression("y ~ x + C(group)", data=frame)`. The
    defaults are those of R's `lmrob`. `starts` is the number of random elemental fits that the S
    search begins from, and `names` labels the columns of `x`.
    """
    if scale_divisor not in ("n-p", "n"):
        raise OptionError("scale_divisor", f"must be 'n-p' or 'n', not {scale_divisor!r}")
    if not (isinstance(starts, int | np.integer) and 1 <= starts <= MAX_STARTS):
        raise OptionError(
            "starts", f"must be a whole number from 1 to {MAX_STARTS:,}, not {starts}"
        )
    c0, c1 = breakdown_constant(breakdown), efficiency_constant(efficiency)
    if c1 < c0:
        raise OptionError("efficiency", "is below that of the S estimate: raise it or `breakdown`")
    if (y is None) == (data is None) or (data is not None and not isinstance(x, str)):
        raise InputError("give a formula and its data, or the arrays x and y")
    if isinstance(x, str):
        from simstudy.robust.formula_fit import fit_formula  # arrays need no pandas

        if names is not None:
            raise OptionError("names", "labels the columns of an array; a formula names its own")
        fit_arrays = partial(
            mm_regression,
            breakdown=breakdown,
            efficiency=efficiency,
            scale_divisor=scale_divisor,
            starts=starts,
            rng=rng,
        )
        return fit_formula(x, data if y is None else y, intercept, fit_arrays)
    model = Model(intercept, labelled=names is not None or hasattr(x, "columns"))
    x, y, labels = _arrays(x, y, names, model.intercept)
    design = prepare(x, y, model.intercept, labels)
    n, p = len(y), len(labels)

    target = breakdown * (n if scale_divisor == "n" else n - p)
    s_fit, converged = s_estimate(design, x, target, starts, np.random.default_rng(rng))
    refit = partial(
        mm_regression,
        intercept=False,
        breakdown=breakdown,
        efficiency=efficiency,
        scale_divisor=scale_divisor,
        starts=starts,
    )
    fit = partial(
        MMFit,
        names=labels,
        s_coef=design.back.dot(s_fit[:p]),
        model=model,
        _design=design,
        _refit=refit,
    )
    if (a := s_fit.item(p)) == math.inf:
        residuals = y - s_fit[:p] @ design.z[:p]
        on_plane = abs(residuals) <= 100 * design.rounding @ abs(s_fit[:p])
        return fit(
            coef=design.back.dot(s_fit[:p]),
            covariance=np.full((p, p), np.nan),
            scale=0.0,
            residuals=residuals,
            weights=on_plane.astype(float),
            converged=True,
            _linear=None,
        )

    m_fit, m_converged = s_fit.copy(), np.empty(1, bool)
    m_fit[p] = a * c0 / c1
    descend(design.z, m_fit[None], 0.0, design.rounding, m_converged)
    *terms, covariance = linearise(design.z, s_fit, m_fit, design.back, breakdown)
    linear = Linearisation(design, *terms)
    return fit(
        coef=design.back.dot(m_fit[:p]),
        covariance=covariance,
        scale=1 / (c0 * a),
        residuals=linear.residuals,
        weights=linear.weights,
        converged=converged and m_converged.item(),
        _linear=None if math.isnan(linear.d[0]) else linear,
    )


def _arrays(
    x: Any, y: Any, names: Sequence[str] | None, intercept: bool
) -> tuple[Floats, Floats, tuple[str, ...]]:
    columns = getattr(x, "columns", None) if names is None else names
    if hasattr(x, "iloc") and hasattr(y, "iloc") and not x.index.equals(y.index):
        raise InputError("x and y have different indexes, so their rows may not match; align them")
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
