"""Probability laws as configs spell them.

norm                                     a scipy.stats distribution, by its name
{dist: t, df: 3}                         with its own parameters
{mixture: [{weight: 0.9, dist: norm}, {weight: 0.1, dist: norm, scale: 10}]}
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import OptionError
from simstudy.resampling.families import find_family, parameter_names

_PLACEMENT = ("loc", "scale")
# Infinity here lifts a truncation. Elsewhere SciPy often takes it, and draws NaN or a constant.
_MAY_BE_INFINITE = {
    "boltzmann": ("N",),
    "truncexpon": ("b",),
    "truncnorm": ("a", "b"),
    "truncpareto": ("c",),
    "truncweibull_min": ("b",),
}
# SciPy wraps these families' draws onto a fixed circle, but not their moments or quantiles.
_CIRCLES = {
    "vonmises": (-math.pi, math.pi),
    "vonmises_line": (-math.pi, math.pi),
    "wrapcauchy": (0.0, 2 * math.pi),
}


class Mixture:
    """A finite mixture, with the parts of a frozen scipy.stats law that the generators use."""

    def __init__(self, weights: Sequence[float], parts: Sequence[Any]) -> None:
        self.weights, self.parts = np.array(weights, float), parts

    def rvs(self, size: Any, random_state: np.random.Generator) -> Floats:
        which = self.weights.cumsum()[:-1].searchsorted(random_state.random(size), "right")
        draws = np.empty(size)
        for index, part in enumerate(self.parts):
            chosen = which == index
            draws[chosen] = part.rvs(size=np.count_nonzero(chosen), random_state=random_state)
        return draws

    def _average(self, values: Sequence[Any]) -> Any:
        return sum(w * value for w, value in zip(self.weights, values, strict=True) if w > 0)

    def mean(self) -> Any:
        return self._average([part.mean() for part in self.parts])

    def var(self) -> Any:
        return self._average([part.var() + (part.mean() - self.mean()) ** 2 for part in self.parts])

    def cdf(self, x: Any) -> Any:
        return self._average([part.cdf(x) for part in self.parts])

    def ppf(self, q: Any) -> Any:
        """The least x with cdf(x) >= q, by bisection, which also lands on a discrete law's atom."""
        ends = [part.ppf(q) for w, part in zip(self.weights, self.parts, strict=True) if w > 0]
        low, high = np.nextafter(np.min(ends, axis=0), -np.inf), np.max(ends, axis=0)
        for _ in range(80):
            reached = self.cdf(middle := (low + high) / 2) >= q
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return high

    def support(self) -> tuple[float, float]:
        ends = [part.support() for w, part in zip(self.weights, self.parts, strict=True) if w > 0]
        return min(low for low, _ in ends), max(high for _, high in ends)


def law(spec: Any, option: str) -> Any:
    """The frozen law that `option` spells. One that is frozen already passes through."""
    if not hasattr(spec, "rvs"):
        return _frozen(json.dumps(spec), option)
    if hasattr(spec, "dist") and hasattr(spec, "kwds"):
        _check_frozen(spec, option)
    return spec


@lru_cache(maxsize=1024)
def _check_frozen(frozen: Any, option: str) -> None:
    """Hold a law that SciPy froze to the rules for one that is spelt."""
    family = frozen.dist
    given = dict(zip(parameter_names(family), frozen.args, strict=False)) | frozen.kwds
    parameters = {key: value for key, value in given.items() if np.ndim(value) == 0}
    _check_finite(family.name, parameters, option)
    _check_circle(family.name, parameters, option)
    if _stable_shift(family, parameters):
        problem = "SciPy's quantiles of this law are not its draws'. Write {dist: levy_stable, ...}"
        raise OptionError(option, problem)


@lru_cache(maxsize=1024)  # freezing a law takes longer than a replication
def _frozen(text: str, option: str) -> Any:
    spec = json.loads(text)
    parameters = {"dist": spec} if isinstance(spec, str) else spec
    if isinstance(parameters, dict) and set(parameters) == {"mixture"}:
        return _mixture(parameters["mixture"], option)
    if not isinstance(parameters, dict) or "dist" not in parameters:
        raise OptionError(option, f"must be a law, such as {{dist: t, df: 3}}, not {spec}")
    name = parameters.pop("dist")
    found = find_family(name, option)
    known = parameter_names(found)
    for key, value in parameters.items():
        if key not in known:
            raise OptionError(option, f"{name} has no parameter {key!r}; it has {', '.join(known)}")
        if not _is_number(value):
            raise OptionError(option, f"{key} must be a number, not {value!r}")
    if missing := [key for key in known if key not in (*parameters, *_PLACEMENT)]:
        raise OptionError(option, f"{name} needs {', '.join(missing)}")
    if name == "t" and parameters["df"] == math.inf:  # the usual last level of a factor `df`
        del parameters["df"]
        return law({"dist": "norm", **parameters}, option)
    _check_finite(name, parameters, option)
    try:
        frozen = found(**parameters)
        allowed = not np.isnan(frozen.support()[0])
    except ZeroDivisionError:
        allowed = False
    if not allowed:
        raise OptionError(option, f"{parameters} is outside the range that {name} allows")
    if shift := _stable_shift(found, parameters):
        loc, scale = parameters.get("loc", 0), parameters["scale"]
        frozen.ppf = lambda q: loc + shift + scale * found.ppf(q, 1, parameters["beta"])
    if name == "vonmises_line" and _leaves_circle(name, parameters):
        frozen.rvs = _unchecked_rvs(found, parameters)  # a law on the line must not be wrapped
        return frozen
    _check_circle(name, parameters, option)
    if "rvs" not in vars(type(found)):  # a few families adjust their draws there
        frozen.rvs = _unchecked_rvs(found, parameters)
    return frozen


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _check_finite(name: str, parameters: dict[str, float], option: str) -> None:
    for key, value in parameters.items():
        if math.isnan(value) or (math.isinf(value) and key not in _MAY_BE_INFINITE.get(name, ())):
            raise OptionError(option, f"{name} needs a finite {key}, not {value}")


def _stable_shift(family: Any, parameters: dict[str, float]) -> float:
    """What SciPy adds to the draws of a stable law with alpha = 1, but not to its quantiles."""
    if getattr(family, "parameterization", None) != "S1" or parameters.get("alpha") != 1:
        return 0.0
    scale = parameters.get("scale", 1)
    return 2 / math.pi * parameters.get("beta", 0) * scale * math.log(scale)


def _leaves_circle(name: str, parameters: dict[str, float]) -> bool:
    low, high = _CIRCLES[name]
    loc, scale = parameters.get("loc", 0), parameters.get("scale", 1)
    return loc + scale * low < low or loc + scale * high > high


def _check_circle(name: str, parameters: dict[str, float], option: str) -> None:
    if name in _CIRCLES and _leaves_circle(name, parameters):
        remedy = "Leave out loc and scale"
        if name != "wrapcauchy":
            remedy += ", or write {dist: vonmises_line, ...}, which is not wrapped"
        raise OptionError(
            option,
            f"with this loc and scale the draws of {name} wrap round the circle, so the law's "
            f"mean and quantiles are not theirs. {remedy}",
        )


def _unchecked_rvs(family: Any, parameters: dict[str, float]) -> Callable[..., Floats]:
    """The same draws as `rvs`, whose checks of the parameters take ten times as long as drawing.

    `_rvs` is the method that SciPy documents for a family to define.
    """
    loc, scale = parameters.get("loc", 0), float(parameters.get("scale", 1))
    shapes = [np.asarray(parameters[k]) for k in parameter_names(family) if k not in _PLACEMENT]

    def rvs(size: Any, random_state: np.random.Generator) -> Any:
        size = size if isinstance(size, tuple) else (size,)
        return family._rvs(*shapes, size=size, random_state=random_state) * scale + loc

    return rvs


def _mixture(parts: Any, option: str) -> Mixture:
    example = "a mixture is a list of laws with weights, such as {weight: 0.9, dist: norm}"
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise OptionError(option, example)
    weights = [part.pop("weight", None) for part in parts]
    if not all(_is_number(weight) and weight >= 0 for weight in weights):
        raise OptionError(option, example)
    if abs(sum(weights) - 1) > 1e-9:
        raise OptionError(option, f"the weights of the mixture add up to {sum(weights):g}, not 1")
    return Mixture(weights, [law(part, option) for part in parts])
