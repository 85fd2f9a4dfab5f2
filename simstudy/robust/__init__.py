"""MM regression, its asymptotic covariance and the fast and robust bootstrap."""

from simstudy.robust.mm import MMFit, mm_regression

__all__ = ["MMFit", "mm_regression"]
