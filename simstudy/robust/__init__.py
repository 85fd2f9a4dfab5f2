"""MM regression, its asymptotic covariance and the fast and robust bootstrap."""

from simstudy.robust.fit import MMFit
from simstudy.robust.mm import mm_regression

__all__ = ["MMFit", "mm_regression"]
