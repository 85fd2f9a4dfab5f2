"""The bootstrap: schemes, statistics and intervals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy.resampling.general import bootstrap
    from simstudy.resampling.result import BootstrapResult, Interval

__all__ = ["BootstrapResult", "Interval", "bootstrap"]


def __getattr__(name: str) -> Any:
    """Import on first use: these load numba, and `intervals` alone must not."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        import_module(f"{__name__}.{'general' if name == 'bootstrap' else 'result'}"), name
    )
