"""Small data sets that ship with simstudy. NOTICE.md beside this file credits them."""

from pathlib import Path
from typing import TYPE_CHECKING

from simstudy.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

PATHS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.csv"))}


def load(name: str) -> "pd.DataFrame":
    """One of law, law82, mouse, scor and stackloss."""
    import pandas as pd

    if name not in PATHS:
        raise InputError(f"there is no data set {name!r}. {suggest(name, PATHS)}")
    return pd.read_csv(PATHS[name])
