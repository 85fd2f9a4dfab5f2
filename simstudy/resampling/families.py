"""Find a scipy.stats family by name, and fit one for the parametric bootstrap."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import InputError, OptionError, suggest

_R_NAMES = {
    "normal": "norm",
    "gaussian": "norm",
    "exp": "expon",
    "unif": "uniform",
    "weibull": "weibull_min",
    "lnorm": "lognorm",
    "chisq": "chi2",
}
# SciPy's discrete families have no `fit`. These have their maximum likelihood in closed form.
_FROM_MEAN = {"bernoulli": lambda m: m, "poisson": lambda m: m, "geom": lambda m: 1 / m}
# Laws of a share or an angle, which have a natural unit as well as an origin.
_UNIT_SCALE = ("arcsine", "beta", "gausshyper", "johnsonsb", "wrapcauchy")
# Their supports start at 0 only by convention: the ends are what one fits.
_FREE_ENDS = ("trapezoid", "triang", "uniform")
# Positive, but SciPy gives their supports only once it has their shapes.
_POSITIVE = ("irwinhall", "loguniform", "reciprocal", "truncweibull_min")
_HOW_TO_FREE = "To fit a parameter, free it: fixed={'loc': None}, or --fixed loc=free"

Fixed = Mapping[str, float | str | None]


def find_family(name: Any, option: str) -> Any:
    import scipy.stats

    kinds = scipy.stats.rv_continuous | scipy.stats.rv_discrete
    found = name if isinstance(name, kinds) else getattr(scipy.stats, str(name), None)
    if not isinstance(found, kinds):
        names = [key for key, value in vars(scipy.stats).items() if isinstance(value, kinds)]
        hint = suggest(_R_NAMES.get(str(name).lower(), name), names)
        raise OptionError(option, f"scipy.stats has no distribution {name!r}. {hint}")
    return found


def parameter_names(family: Any) -> list[str]:
    return [
        *(family.shapes or "").replace(",", " ").split(),
        "loc",
        *["scale"] * hasattr(family, "pdf"),
    ]


class Fitted(NamedTuple):
    """A law fitted to one sample."""

    draw: Callable[[np.random.Generator, int], Floats]  # a batch of samples like the data
    law: Callable[[], Any]  # frozen, and of each column; freezing is slow, so only on demand
    parameters: dict[str, Any]  # by SciPy's names
    description: str


def fit_family(x: Floats, name: Any, fixed: Fixed) -> Fitted:
    """Fit a family to a vector, or the multivariate normal to rows.

    Parameters
    ----------
    x : ndarray
        The sample, (n,) or (n, k).
    name : str or scipy.stats family
        The family.
    fixed : mapping
        Parameters to hold at a value. None or "free" fits one that is held by default.

    Returns
    -------
    Fitted
    """
    if x.ndim == 2:
        if getattr(name, "name", name) in ("norm", "multivariate_normal") and not fixed:
            return _multivariate_normal(x)
        if x.shape[1] > 1:
            raise OptionError("family", "rows take the multivariate normal, with nothing fixed")
    family = find_family(name, "family")
    held = _held(family, fixed)
    if hasattr(family, "fit"):
        values = _fit_continuous(family, x.ravel(), held)
    else:
        values = _fit_discrete(family, x.ravel(), held)
    parameters = dict(zip(parameter_names(family), map(float, values), strict=False))
    terms = [
        f"{key} = {value:.6g} (fixed)" if key in held else f"{key} = {value:.6g}"
        for key, value in parameters.items()
    ]
    return Fitted(
        lambda rng, count: 1.0 * family.rvs(*values, size=(count, *x.shape), random_state=rng),
        lambda: family(*values),
        parameters,
        f"{family.name} with {', '.join(terms)}",
    )


def _natural(family: Any) -> dict[str, float]:
    """The parameters that the textbook form of a family does not have."""
    if not hasattr(family, "fit") or family.name in _FREE_ENDS:
        return {}
    if family.name in _UNIT_SCALE:
        return {"loc": 0.0, "scale": 1.0}
    if family.a >= 0 or family.b <= 0 or family.name in _POSITIVE:
        return {"loc": 0.0}
    return {}


def _held(family: Any, fixed: Fixed) -> dict[str, float]:
    if not isinstance(fixed, Mapping):
        raise OptionError("fixed", f"must map names to values, as {{'loc': 0}} does; not {fixed!r}")
    held, known = _natural(family), parameter_names(family)
    for key, value in fixed.items():
        if key not in known:
            hint = suggest(key, known)
            raise OptionError("fixed", f"{family.name} has no parameter {key!r}. {hint}")
        if value is None or value == "free":
            held.pop(key, None)
        elif isinstance(value, Real) and math.isfinite(value):
            held[key] = float(value)
        else:
            raise OptionError("fixed", f"{key} must be a number or 'free', not {value!r}")
    return held


def _fit_continuous(family: Any, x: Floats, held: dict[str, float]) -> tuple[float, ...]:
    names, law, advice = parameter_names(family), family.name, ""
    if held:
        law += " with " + ", ".join(f"{key} = {value:g}" for key, value in held.items())
        advice = f". {_HOW_TO_FREE}"
    problem = f"{law} cannot be fitted to data from {x.min():g} to {x.max():g}"
    with np.errstate(all="ignore"):
        try:
            if len(held) == len(names):  # SciPy refuses to fit nothing
                values = tuple(held[key] for key in names)
            else:
                values = family.fit(x, **{f"f{key}": value for key, value in held.items()})
        except (ValueError, RuntimeError, ArithmeticError) as error:
            raise InputError(problem + advice) from error
        # SciPy's general optimiser only penalises values that lie outside the support.
        possible = not held or np.isfinite(family.logpdf(x, *values)).all()
    if not possible or not np.isfinite(values).all():
        raise InputError(problem + advice)
    return tuple(values)


def _fit_discrete(family: Any, x: Floats, held: dict[str, float]) -> tuple[float, ...]:
    if family.name not in _FROM_MEAN or held:
        choices = ", ".join(_FROM_MEAN)
        raise OptionError(
            "family", f"of the discrete families only {choices} are fitted; write a sampler"
        )
    value = _FROM_MEAN[family.name](x.mean())
    if not (family.pmf(x, value) > 0).all():
        raise InputError(f"the data has values that a {family.name} law cannot take")
    return (value,)


def _multivariate_normal(x: Floats) -> Fitted:
    # Not Cholesky, which a singular covariance defeats; in correlations, to be free of units.
    sd, mean = x.std(axis=0, ddof=1), x.mean(axis=0)
    standard = (x - mean) / np.where(sd > 0, sd, 1)
    correlation = standard.T @ standard / (len(x) - 1)
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(np.maximum(values, 0))).T * sd
    means, sds = (", ".join(f"{v:.6g}" for v in row.tolist()) for row in (mean, sd))
    return Fitted(
        lambda rng, count: rng.standard_normal((count, *x.shape)) @ root + mean,
        lambda: find_family("norm", "family")(mean, sd),
        {"mean": mean, "cov": correlation * np.outer(sd, sd)},
        f"multivariate normal with means ({means}), sds ({sds}) and the data's correlations",
    )
