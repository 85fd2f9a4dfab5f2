"""Delete the rows that the study, as last run, does not use."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from simstudy.store import contents, ranges
from simstudy.store.folder import PARTS, locked
from simstudy.store.reader import no_results
from simstudy.store.writer import SET_ASIDE, Writer


class Unused(NamedTuple):
    """A series that pruning would delete."""

    method: str
    scenario: str
    replications: int
    superseded: bool  # or else only left out of the last run, and perhaps still valid


def prune(folder: Path, confirm: Callable[[list[Unused]], bool]) -> int:
    """Delete the unused series if `confirm` agrees, and return how many were deleted."""
    if not (folder / PARTS).is_dir():
        raise no_results(folder)
    with locked(folder):
        writer = Writer(folder, print)
        study, notes = writer.manifest.study, writer.manifest.series
        if study is None:
            raise no_results(folder)
        keys = study.series_keys()
        current = {notes[key].identity for key in keys if key in notes}
        extra = {k: own for k, own in contents.stored(writer.parts).items() if k not in keys}
        stale = [
            series
            for earlier in writer.all_set_aside()
            for series in contents.stored(earlier.parts).items()
        ]

        def described(key: str, own: list[ranges.Range], superseded: bool) -> Unused:
            if (note := notes.get(key)) is None:
                return Unused("an earlier method", "", ranges.size(own), superseded)
            superseded = superseded or note.identity in current
            return Unused(note.method, note.scenario, ranges.size(own), superseded)

        unused = [described(key, own, False) for key, own in extra.items()]
        unused += [described(key, own, True) for key, own in stale]
        if not unused or not confirm(sorted(unused)):
            return 0
        writer.remove(extra)
        shutil.rmtree(writer.directory / SET_ASIDE, ignore_errors=True)
        writer.record(study, {key: note for key, note in notes.items() if key in keys}, {})
    return len(unused)
