"""Probability laws as configs spell them.

norm                                     a scipy.stats distribution, by its name
{dist: t, df: 3}                         with its own parameters
{mixture: [{weight: 0.9, dist: norm}, {weight: 0.1, dist: norm, scale: 10}]}
"""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import OptionError
from simstudy.resampling.families import find_family, parameter_names

_PLACEMENT = ("loc", "scale")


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
    if hasattr(spec, "rvs"):
        return spec
    return _frozen(json.dumps(spec), option)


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
        if not isinstance(value, int | float):
            raise OptionError(option, f"{key} must be a number, not {value!r}")
    if missing := [key for key in known if key not in (*parameters, *_PLACEMENT)]:
        raise OptionError(option, f"{name} needs {', '.join(missing)}")
    frozen = found(**parameters)
    if np.isnan(frozen.support()[0]):
        raise OptionError(option, f"{parameters} is outside the range that {name} allows")
    if "rvs" not in vars(type(found)):  # a few families adjust their draws there
        frozen.rvs = _unchecked_rvs(found, parameters)
    return frozen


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
    if not all(isinstance(weight, int | float) and weight >= 0 for weight in weights):
        raise OptionError(option, example)
    if abs(sum(weights) - 1) > 1e-9:
        raise OptionError(option, f"the weights of the mixture add up to {sum(weights):g}, not 1")
    return Mixture(weights, [law(part, option) for part in parts])
