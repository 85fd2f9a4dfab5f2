"""Bootstrap distributions and their intervals."""

from simstudy.resampling.result import BootstrapResult

__all__ = ["BootstrapResult"]
