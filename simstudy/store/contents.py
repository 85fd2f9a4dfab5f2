"""Read, copy and remove rows across a set of parts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simstudy.store import ranges
from simstudy.store.manifest import Study
from simstudy.store.parts import Part, read_rows, write_part
from simstudy.store.ranges import Range, Selection
from simstudy.store.rows import Details, Rows

MOST_ROWS = 500_000  # in a part, and so in memory at once


def details_by_key(parts: Iterable[Part]) -> dict[str, list[Details]]:
    """What each part says of each series."""
    found: dict[str, list[Details]] = {}
    for part in parts:
        for key, details in part.series.items():
            found.setdefault(key, []).append(details)
    return found


def stored(parts: Iterable[Part]) -> Selection:
    """The replications that some parts hold."""
    return {
        key: ranges.union(one for details in held for one in details.ranges)
        for key, held in details_by_key(parts).items()
    }


def finished(held: Mapping[str, Sequence[Details]]) -> Selection:
    """The replications that neither crashed nor timed out."""
    return {
        key: ranges.union(r for d in own for r in ranges.subtract(d.ranges, ranges.of(d.killed)))
        for key, own in held.items()
    }


def tally(study: Study, held: Mapping[str, Sequence[Details]]) -> dict[str, Any]:
    """For a study's provenance: each method's time, and those kept across an edit."""
    seconds = dict.fromkeys(study.config["methods"], 0.0)
    kept = set()
    for method, key in {(m, e.key) for s in study.scenarios for m, e in s.methods.items()}:
        for details in held.get(key, ()):
            seconds[method] += details.seconds
            if details.kept:
                kept.add(method)
    rounded = {method: round(total, 3) for method, total in seconds.items()}
    return {"seconds": rounded, "kept_across_edits": sorted(kept)}


def replications_in(found: Iterable[Rows]) -> Selection:
    selection: Selection = {}
    for rows in found:
        selection.setdefault(rows.key, []).extend(rows.details.ranges)
    return {key: ranges.union(own) for key, own in selection.items()}


def rows_of(parts: Sequence[Part], selection: Mapping[str, list[Range]]) -> Iterator[Rows]:
    """Each selected replication once. Where two parts hold it, the later one counts."""
    left = dict(selection)
    for part in reversed(parts):
        for rows in read_rows(part, left):
            left[rows.key] = ranges.subtract(left[rows.key], rows.details.ranges)
            yield rows


def in_batches(found: Iterable[Rows], *, by_versions: bool = True) -> Iterator[list[Rows]]:
    """Runs of rows that fit in memory, and by default come from one set of library versions."""
    batch: list[Rows] = []
    count = 0
    for rows in found:
        mixed = by_versions and batch and rows.details.versions != batch[0].details.versions
        if mixed or count >= MOST_ROWS:
            yield batch
            batch, count = [], 0
        batch.append(rows)
        count += len(rows.failed)
    if batch:
        yield batch


def write_rows(directory: Path, found: Iterable[Rows]) -> list[Part]:
    """Write any number of rows."""
    return [write_part(directory, batch) for batch in in_batches(found)]


def remove_rows(parts: Sequence[Part], selection: Mapping[str, list[Range]]) -> list[Part]:
    """Replace the parts that hold some replications by parts without them, and return all."""
    if any(part.format == 1 and part.series.keys() & selection.keys() for part in parts):
        # Parts of format 1 may overlap, and their order decides, so they go all together.
        touched = [p for p in parts if p.format == 1 or p.series.keys() & selection.keys()]
    else:
        touched = [part for part in parts if part.series.keys() & selection.keys()]
    if not touched:
        return list(parts)
    left = rows_of(touched, ranges.without(stored(touched), selection))
    return replaced(parts, touched, write_rows(touched[0].path.parent, left))


def replaced(parts: Sequence[Part], old: Iterable[Part], new: Iterable[Part]) -> list[Part]:
    """Delete the old parts, now that the new ones are written, and return all that are left."""
    written = {part.path: part for part in new}
    gone = {part.path for part in old} - written.keys()
    for path in gone:
        path.unlink()
    left = {part.path: part for part in parts if part.path not in gone} | written
    return [left[path] for path in sorted(left)]
