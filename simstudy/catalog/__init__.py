"""Built-in generators and methods. `use: NAME` in a config means `simstudy.catalog:NAME`."""

from simstudy.catalog.regression import linear_model, mm_asymptotic, mm_frb

__all__ = ["linear_model", "mm_asymptotic", "mm_frb"]
