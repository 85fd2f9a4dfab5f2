"""The driver's side of the store: what is there, and saving more every few seconds."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from simstudy.store import ranges
from simstudy.store.folder import PARTS, locked
from simstudy.store.manifest import Manifest, read_manifest, write_manifest
from simstudy.store.parts import (
    DamagedPartError,
    Part,
    keep_only,
    next_number,
    part_paths,
    read_index,
    write_part,
)
from simstudy.store.ranges import Range
from simstudy.store.reader import no_results
from simstudy.store.rows import Rows

_SECONDS = 1.5  # between saves: the most work that a kill can cost, beside the tasks in hand
_MOST_ROWS = 500_000  # held in memory
_MERGE = 40  # small parts are merged by this many, so a long run leaves few files


class Writer:
    """Use it with the folder locked."""

    def __init__(self, folder: Path, versions: dict[str, str], say: Callable[[str], None]) -> None:
        self.folder, self.versions = folder, versions
        self.manifest = read_manifest(folder) or Manifest()
        self.changed = False  # whether the manifest must be saved before the next part
        self.parts: list[Part] = []
        damaged = []
        for path in part_paths(folder):
            try:
                self.parts.append(read_index(path))
            except DamagedPartError:
                damaged.append(path)
        for path in damaged:
            say(set_aside(path))
        for leftover in (folder / PARTS).glob(".part-*.tmp"):
            leftover.unlink()
        self.done, self.succeeded = stored(self.parts)
        self._number = next_number(folder)
        self._held: list[Rows] = []  # since the last merge; the first `_saved` are on disk
        self._saved = self._held_rows = self._small_parts = 0
        self._due = float("inf")

    def use_versions(self, versions: dict[str, str]) -> None:
        """Say what computed the next rows. A part holds rows of one environment."""
        if versions != self.versions:
            self.save()
            self._forget()
            self.versions = versions

    def _forget(self) -> None:
        self._held, self._saved, self._held_rows, self._small_parts = [], 0, 0, 0

    def add(self, rows: Rows) -> None:
        self._held.append(rows)
        self._held_rows += sum(len(column.failed) for column in rows.columns.values())
        self._due = min(self._due, time.monotonic() + _SECONDS - rows.seconds)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due or self._held_rows >= _MOST_ROWS:
            self.save()

    def save_manifest(self) -> None:
        if self.changed:
            write_manifest(self.folder, self.manifest)
            self.changed = False

    def save(self) -> None:
        self.save_manifest()
        if self._saved == len(self._held):
            return
        merge = self._small_parts >= _MERGE
        self._number += 1
        rows = self._held[0 if merge else self._saved :]
        part = write_part(self.folder, self._number - 1, rows, self.versions)
        for _ in range(self._small_parts if merge else 0):
            self.parts.pop().path.unlink()
        self.parts.append(part)
        self._saved, self._small_parts = len(self._held), self._small_parts + 1
        self._due = float("inf")
        if merge or self._held_rows >= _MOST_ROWS:
            self._forget()


def stored(parts: Iterable[Part]) -> tuple[dict[str, list[Range]], set[str]]:
    """The replications of each series, and the series that have a success."""
    done: dict[str, list[Range]] = {}
    succeeded = set()
    for part in parts:
        for key, holding in part.series.items():
            done.setdefault(key, []).extend(holding.ranges)
            if holding.succeeded:
                succeeded.add(key)
    return {key: ranges.union(found) for key, found in done.items()}, succeeded


def set_aside(path: Path) -> str:
    kept = path.replace(path.with_suffix(".damaged"))
    return f"{path} is damaged. It is now {kept.name}, and its rows are computed again."


def prune(folder: Path) -> int:
    """Delete the series that the study as last run does not use. Returns their number."""
    if not (folder / PARTS).is_dir():
        raise no_results(folder)
    with locked(folder):
        manifest = read_manifest(folder)
        if manifest is None or manifest.study is None:
            raise no_results(folder)
        keys = {e.key for scenario in manifest.study.scenarios for e in scenario.methods.values()}
        parts = [read_index(path) for path in part_paths(folder)]
        gone = {key for part in parts for key in part.series} - keys
        for part in parts:
            keep_only(part, keys)
        manifest.series = {key: s for key, s in manifest.series.items() if key in keys}
        used = {code for s in manifest.series.values() for b in s.bases for code in b.code}
        manifest.code = {code: pieces for code, pieces in manifest.code.items() if code in used}
        write_manifest(folder, manifest)
    return len(gone)
