"""The one object that changes a store: it adds rows, sets them aside and keeps the manifest."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from simstudy.store import contents, ranges
from simstudy.store.folder import PARTS, publish, write_atomically
from simstudy.store.manifest import FORMAT, NAME, Manifest, SeriesNote, Study, read_manifest
from simstudy.store.parts import DamagedPartError, Part, opened, part_paths, read_index
from simstudy.store.ranges import Range, Selection
from simstudy.store.rows import Rows

SET_ASIDE = "set-aside"  # under the parts: a numbered folder for each time that rows went stale
IN_COMMON = "in-common"  # under the parts: rows that every shard computes, for comparison
_REASON = "reason.json"
_SECONDS = 1.5  # between saves: the most work that a kill can cost, beside the tasks in hand
_MERGE = 40  # small parts are merged by this many, so a long run leaves few files


class SetAside(NamedTuple):
    """Rows that went stale together. They come back into use if they hold again."""

    parts: list[Part]
    differences: Selection  # replications that were seen to differ, which a check must include
    unrepeatable: bool  # whether they differed within one run


class Writer:
    """Use it with the folder locked."""

    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self.folder, self.directory, self._say = folder, folder / PARTS, say
        self.manifest = read_manifest(folder) or Manifest()
        for leftover in self.directory.rglob(".*.tmp"):
            leftover.unlink()
        self.parts = self._sound_parts(self.directory)
        self._unsaved: list[Rows] = []
        self._unsaved_count = 0
        self._small: list[Part] = []  # saved since the last merge
        self._due = float("inf")

    def _sound_parts(self, directory: Path) -> list[Part]:
        parts = []
        for path in part_paths(directory):
            try:
                part = read_index(path)
                if part.format == 1:  # only its pages have checksums
                    with opened(path) as file:
                        file.read()
                parts.append(part)
            except DamagedPartError:
                kept = path.replace(path.with_suffix(".damaged"))
                self._say(
                    f"{path} is damaged. It is now {kept.name}, and its rows are computed again."
                )
        return parts

    def add(self, rows: Rows) -> None:
        """Take new rows, which are saved within a few seconds."""
        self._unsaved.append(rows)
        self._unsaved_count += len(rows.failed)
        self._due = min(self._due, time.monotonic() + _SECONDS - rows.details.seconds)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due or self._unsaved_count >= contents.MOST_ROWS:
            self.save()

    def save(self) -> None:
        """Write the rows that were added."""
        self._unsaved.sort(key=lambda rows: sorted(rows.details.versions.items()))
        new = contents.write_rows(self.directory, self._unsaved)
        self.parts = contents.replaced(self.parts, [], new)
        if self._unsaved_count < contents.MOST_ROWS / 10:
            self._small += new
        self._unsaved, self._unsaved_count, self._due = [], 0, float("inf")
        if len(self._small) >= _MERGE:
            self.rewrite(self._small, contents.rows_of(self._small, contents.stored(self._small)))

    def rewrite(self, old: Iterable[Part], rows: Iterable[Rows]) -> None:
        """Write rows, and then delete the parts that they replace."""
        self.parts = contents.replaced(self.parts, old, contents.write_rows(self.directory, rows))
        self._small = []

    def remove(self, selection: Mapping[str, list[Range]]) -> None:
        """Delete some replications."""
        if selection:
            self.save()
            self.parts, self._small = contents.remove_rows(self.parts, selection), []

    def set_aside(
        self, keys: Collection[str], differences: Selection, *, unrepeatable: bool = False
    ) -> None:
        """Move whole series out of the way, so that a key never has rows of two versions."""
        self.save()
        selection = {key: own for key, own in contents.stored(self.parts).items() if key in keys}
        if selection:
            number = 1 + max((int(path.name) for path in self._set_aside_folders()), default=0)
            directory = self.directory / SET_ASIDE / str(number)
            directory.mkdir(parents=True, exist_ok=True)
            reason = {"differences": differences, "unrepeatable": unrepeatable}
            write_atomically(directory / _REASON, json.dumps(reason).encode())
            contents.write_rows(directory, contents.rows_of(self.parts, selection))
            self.remove(selection)

    def _set_aside_folders(self) -> list[Path]:
        found = (path.parent for path in self.directory.glob(f"{SET_ASIDE}/*/{_REASON}"))
        numbered = [path for path in found if path.name.isdecimal()]
        return sorted(numbered, key=lambda path: -int(path.name))

    def all_set_aside(self) -> list[SetAside]:
        """The latest first."""
        found = []
        for directory in self._set_aside_folders():
            reason = json.loads((directory / _REASON).read_bytes())
            selection = {key: ranges.union(own) for key, own in reason["differences"].items()}
            found.append(SetAside(self._sound_parts(directory), selection, reason["unrepeatable"]))
        return found

    def restore(self, earlier: SetAside, keys: Collection[str]) -> None:
        """Bring series that were set aside back into use."""
        selection = dict.fromkeys(keys, ranges.EVERY)
        self.rewrite([], contents.rows_of(earlier.parts, selection))
        contents.remove_rows(earlier.parts, selection)

    def set_common(self, rows: Iterable[Rows]) -> None:
        """Replace the rows that are kept only to compare this shard with others."""
        new = {part.path for part in contents.write_rows(self.directory / IN_COMMON, rows)}
        for path in set(part_paths(self.directory / IN_COMMON)) - new:
            path.unlink()

    def record(
        self,
        study: Study | None,
        notes: Mapping[str, SeriesNote],
        code: Mapping[str, dict[str, str]],
    ) -> None:
        """Make this the study that reports show. Notes on series that have no rows are dropped."""
        held = {key for part in self.parts for key in part.series}
        earlier = {k: v for k, v in self.manifest.series.items() if k in held and k not in notes}
        series = earlier | dict(notes)
        known = self.manifest.code | dict(code)
        used = {name for note in series.values() for name in note.code or ()}
        self.manifest = Manifest(
            format=FORMAT,
            study=study,
            series=series,
            code={name: pieces for name, pieces in known.items() if name in used},
            runs=self.manifest.runs,
        )
        publish(self.folder, {NAME: self.manifest.model_dump_json().encode()})

    def count_run(self) -> int:
        """The number of runs before this one. The next `record` saves it."""
        self.manifest.runs += 1
        return self.manifest.runs - 1

    def forget(self, keys: Collection[str]) -> None:
        """Drop the notes on some series, so that no later run adopts their rows."""
        self.manifest.series = {k: v for k, v in self.manifest.series.items() if k not in keys}
