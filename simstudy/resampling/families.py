"""Find a scipy.stats family by name, and fit one for the parametric bootstrap."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import InputError, OptionError, suggest

_R_NAMES = {"normal": "norm", "gaussian": "norm", "exp": "expon", "unif": "uniform"}
# SciPy's discrete families have no `fit`. These have their maximum likelihood in closed form.
_FROM_MEAN = {"bernoulli": lambda m: m, "poisson": lambda m: m, "geom": lambda m: 1 / m}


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
    draw: Callable[[np.random.Generator, int], Floats]  # a batch of samples like the data
    law: Callable[[], Any]  # frozen, and of each column; freezing is slow, so only on demand


def fit_family(x: Floats, name: Any, fixed: Mapping[str, float]) -> Fitted:
    if x.ndim == 2:
        if getattr(name, "name", name) not in ("norm", "multivariate_normal") or fixed:
            raise OptionError("family", "rows take the multivariate normal, with nothing fixed")
        # Not Cholesky, which a singular covariance defeats; in correlations, to be free of units.
        sd, mean = x.std(axis=0, ddof=1), x.mean(axis=0)
        standard = (x - mean) / np.where(sd > 0, sd, 1)
        values, vectors = np.linalg.eigh(standard.T @ standard / (len(x) - 1))
        root = (vectors * np.sqrt(np.maximum(values, 0))).T * sd
        return Fitted(
            lambda rng, count: rng.standard_normal((count, *x.shape)) @ root + mean,
            lambda: find_family("norm", "family")(mean, sd),
        )
    family = find_family(name, "family")
    for key in fixed.keys() - set(known := parameter_names(family)):
        raise OptionError("fixed", f"{family.name} has no parameter {key!r}. {suggest(key, known)}")
    if hasattr(family, "fit"):
        parameters = family.fit(x, **{f"f{key}": value for key, value in fixed.items()})
    elif family.name in _FROM_MEAN and not fixed:
        parameters = (_FROM_MEAN[family.name](x.mean()),)
        if not (family.pmf(x, *parameters) > 0).all():
            raise InputError(f"the data has values that a {family.name} law cannot take")
    else:
        choices = ", ".join(_FROM_MEAN)
        raise OptionError(
            "family", f"of the discrete families only {choices} are fitted; write a sampler"
        )
    return Fitted(
        lambda rng, count: 1.0 * family.rvs(*parameters, size=(count, len(x)), random_state=rng),
        lambda: family(*parameters),
    )
