"""Statistical simulation studies: declare one in YAML, run it, and report it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simstudy.version import __version__

if TYPE_CHECKING:
    from simstudy.api import load, merge, run, solve, verify
    from simstudy.contract import Estimate, Sample
    from simstudy.errors import InputError, OptionError, RunError
    from simstudy.report.results import Results, summarize

__all__ = [
    "Estimate",
    "InputError",
    "OptionError",
    "Results",
    "RunError",
    "Sample",
    "__version__",
    "load",
    "merge",
    "run",
    "solve",
    "summarize",
    "verify",
]

# Imported on first use: a worker needs the contract alone, and `--help` needs nothing.
_HOMES = {
    "api": ("load", "merge", "run", "solve", "verify"),
    "contract": ("Estimate", "Sample"),
    "errors": ("InputError", "OptionError", "RunError"),
    "report.results": ("Results", "summarize"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"simstudy.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'simstudy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
