"""The generator and methods of the study beside this file."""

import numpy as np
from scipy.special import stdtrit

from simstudy import Estimate, Sample


def draw(rng: np.random.Generator, n: int, sigma: float) -> Sample:
    """A lognormal sample, with its mean as the truth."""
    return Sample(rng.lognormal(sigma=sigma, size=n), truth=np.exp(sigma**2 / 2))


def t_interval(data: np.ndarray, level: float) -> Estimate:
    """Student's t interval."""
    mean, se = data.mean(), data.std(ddof=1) / np.sqrt(len(data))
    margin = stdtrit(len(data) - 1, (1 + level) / 2) * se
    return Estimate(mean, se=se, lower=mean - margin, upper=mean + margin)
