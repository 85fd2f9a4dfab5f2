"""The settings of the user's session that change results, so that workers can share them."""

import warnings
from typing import NamedTuple

import cloudpickle
import numpy as np

from simstudy.study.syntax import short_hash

_IGNORED_BY_PYTHON = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
_NUMPY_DEFAULT = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}


class Settings(NamedTuple):
    pickled: bytes
    digest: str


def session_settings() -> Settings | None:
    """The warnings filters and NumPy's error state, or None if they are the usual ones."""
    filters = []
    for action, message, category, module, line in warnings.filters:
        text = getattr(message, "pattern", "")
        usual = category in _IGNORED_BY_PYTHON or text.startswith("numpy.")
        if action == "error" or (action == "ignore" and not usual):
            filters.append((action, text, category, getattr(module, "pattern", ""), line))
    if not filters and np.geterr() == _NUMPY_DEFAULT:
        return None
    settings = filters, np.geterr()
    return Settings(cloudpickle.dumps(settings), short_hash(repr(settings).encode()))
