"""Tuning constants of Tukey's bisquare, from its moments under the standard normal."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import Polynomial

from simstudy.errors import OptionError


@cache
def breakdown_constant(breakdown: float) -> float:
    """The c0 with E rho(Z) = `breakdown`, which makes the S scale consistent at the normal."""
    if not 0.01 <= breakdown <= 0.5:
        raise OptionError("breakdown", f"must be from 0.01 to 0.5, not {breakdown}")
    if breakdown == 0.5:
        return 1.54764  # the customary rounding, which lmrob uses too
    return _root(lambda c: 1 - _expect(_t(c) ** 3, c) - breakdown)


@cache
def efficiency_constant(efficiency: float) -> float:
    """The c1 with (E psi')^2 / E psi^2 = `efficiency`."""
    if not 0.3 <= efficiency <= 0.999:
        raise OptionError("efficiency", f"must be from 0.3 to 0.999, not {efficiency}")
    if efficiency == 0.95:
        return 4.685061

    def excess(c: float) -> float:
        psi = Polynomial([0, 1]) * _t(c) ** 2
        return _expect(psi.deriv(), c) ** 2 / _expect(psi**2, c) - efficiency

    return _root(excess)


def _t(c: float) -> Polynomial:
    return Polynomial([1, 0, -1 / c**2])


def _expect(f: Polynomial, c: float) -> float:
    """E f(Z) over |Z| <= c, by parts: m_k = (k - 1) m_(k-2) - 2 c^(k-1) phi(c)."""
    moments = [math.erf(c / math.sqrt(2))]
    for k in range(2, len(f.coef), 2):
        edge = c ** (k - 1) * math.exp(-c * c / 2) * math.sqrt(2 / math.pi)
        moments.append((k - 1) * moments[-1] - edge)
    return float(np.dot(f.coef[::2], moments))


def _root(f: Callable[[float], float]) -> float:
    from scipy.optimize import brentq

    return float(brentq(f, 1, 30))
