"""Built-in generators and methods. `use: NAME` in a config means `simstudy.catalog:NAME`.

They import SciPy and numba only when called, so planning a study needs neither.
"""

from simstudy.catalog.classical import (
    clopper_pearson,
    mean_t,
    mean_z,
    normal_correlation,
    wald,
    wilson,
)
from simstudy.catalog.generators import ar1, iid, multivariate_normal, population, two_samples
from simstudy.catalog.regression import (
    least_squares,
    linear_model,
    mm_asymptotic,
    mm_bootstrap,
    mm_frb,
)
from simstudy.catalog.resampled import bootstrap

__all__ = [
    "ar1",
    "bootstrap",
    "clopper_pearson",
    "iid",
    "least_squares",
    "linear_model",
    "mean_t",
    "mean_z",
    "mm_asymptotic",
    "mm_bootstrap",
    "mm_frb",
    "multivariate_normal",
    "normal_correlation",
    "population",
    "two_samples",
    "wald",
    "wilson",
]
