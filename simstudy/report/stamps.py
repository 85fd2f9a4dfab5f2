"""Stamps, which tell a later run whether a file of the report still shows the current results.

They travel with the files, so they hold in a clone that has neither the store nor the page.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from simstudy.config.layout import Layout
from simstudy.version import __version__

_PNG_COMMENT = re.compile(rb"tEXtComment\0([0-9a-f]{64})(?: ([0-9a-f]{64}))?")


class Stamp(NamedTuple):
    """What a file was made from.

    Attributes
    ----------
    results : str
        A digest of the results and of the config's `report` section.
    override : str
        A digest of the layout that `simstudy report` used in place of the config's, or "".
    """

    results: str
    override: str

    @property
    def text(self) -> str:
        """The stamp as a PNG file's comment holds it."""
        return f"{self.results} {self.override}".rstrip()


def make_stamp(summary: pd.DataFrame, configured: Layout, used: Layout) -> Stamp:
    """Stamp the files of a report.

    Parameters
    ----------
    summary : DataFrame
        The summary under the config's layout, which is the one that a later run computes.
    configured, used : Layout
        The config's layout, and the one that the files follow.

    Returns
    -------
    Stamp
    """
    # Which figures are asked for changes none of them.
    ignored = {"figures"} if configured.null_scenario else {"figures", "null_scenario"}
    settings, overridden = (x.model_dump(exclude=ignored) for x in (configured, used))
    results = _digest(((summary.to_json(double_precision=8), settings), __version__))
    return Stamp(results, "" if overridden == settings else _digest(overridden))


def png_stamp(png: bytes) -> Stamp | None:
    """Read the stamp of a PNG file, if it has one."""
    found = _PNG_COMMENT.search(png)
    return Stamp(*(part.decode() for part in found.groups(b""))) if found else None


def table_stamps(stamp: Stamp, cost: pd.DataFrame) -> dict[str, str]:
    """Stamp the tables that `simstudy report` can add to those that the config asks for."""
    # Rows that are computed again keep their values, but not their timings.
    return {"comparison": stamp.results, "cost": _digest((stamp.results, cost.to_json()))}


def write_listing(stamps: Mapping[str, str]) -> bytes:
    """List tables' stamps for a file of their own, as a CSV file has no place for one."""
    return "".join(f"{name} {stamp}\n" for name, stamp in stamps.items()).encode()


def read_listing(listing: bytes) -> dict[str, str]:
    """Read what `write_listing` wrote. A damaged line matches no table."""
    lines = (line.partition(" ") for line in listing.decode(errors="replace").splitlines())
    return {name: stamp for name, _, stamp in lines}


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
