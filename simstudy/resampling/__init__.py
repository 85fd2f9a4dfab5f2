"""The bootstrap: schemes, statistics and intervals."""

from typing import TYPE_CHECKING, Any

from simstudy.resampling.result import BootstrapResult, Interval

if TYPE_CHECKING:
    from simstudy.resampling.general import bootstrap

__all__ = ["BootstrapResult", "Interval", "bootstrap"]


def __getattr__(name: str) -> Any:
    if name != "bootstrap":
        raise AttributeError(f"module 'simstudy.resampling' has no attribute {name!r}")
    from simstudy.resampling.general import bootstrap  # on first use: it loads numba

    return bootstrap
