"""Parts: Parquet files of rows, each with an index of its contents in its footer.

A part is never changed, and it is named after its contents.
"""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.store import ranges
from simstudy.store.folder import write_atomically
from simstudy.store.manifest import FORMAT, check_format
from simstudy.store.ranges import Range
from simstudy.store.rows import CRASHED, VALUES, Details, Label, Rows, combined

GROUP_ROWS = 2**16
_NAME = re.compile(r"part-[0-9a-f]+\.parquet")
_TEXT = ("key", "variant", "estimand", "status", "message")
_NUMBERS = (*VALUES, "df")  # every part has these; each metric adds a column `metric_NAME`
_CHECKSUM = b'"crc32": "'  # eight hex digits follow, and they cover every other byte of the file


class DamagedPartError(InputError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). Run the study again: that sets the file aside and "
            "recomputes its rows alone."
        )


@dataclass
class Part:
    """A part's index."""

    path: Path
    format: int
    versions: dict[str, str]
    series: dict[str, Details]
    spans: dict[str, dict[Label, Range]]  # the numbers of each series' rows in the file
    metrics: tuple[str, ...] = ()  # the names of those that any of its series has


def part_paths(directory: Path) -> list[Path]:
    return sorted(path for path in directory.glob("*.parquet") if _NAME.fullmatch(path.name))


def read_parts(directory: Path) -> list[Part]:
    return [read_index(path) for path in part_paths(directory)]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} has gone: a run is changing the store. Try again.") from None
    except PermissionError:
        raise InputError(f"cannot read {path}: permission denied") from None
    except (pa.ArrowException, OSError, KeyError, UnicodeError, json.JSONDecodeError) as error:
        raise DamagedPartError(path, str(error).partition("\n")[0].rstrip(".")) from None


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The part as a `ParquetFile`."""
    with (
        _reading(path),
        pq.ParquetFile(path, read_dictionary=_TEXT, page_checksum_verification=True) as file,
    ):
        yield file


def _checksum(content: bytes | bytearray, at: int) -> bytes:
    view = memoryview(content)
    return b"%08x" % zlib.crc32(view[at + 8 :], zlib.crc32(view[:at]))


def _metrics(columns: Iterable[str]) -> tuple[str, ...]:
    return tuple(name.removeprefix("metric_") for name in columns if name.startswith("metric_"))


def read_index(path: Path) -> Part:
    """Check the whole file against its checksum, and read its index."""
    with _reading(path):
        content = path.read_bytes()
        at = content.rfind(_CHECKSUM) + len(_CHECKSUM)
        intact = content[at : at + 8] == _checksum(content, at)
        if not intact and at >= len(_CHECKSUM):
            raise DamagedPartError(path, "its checksum is wrong")
        footer = pq.read_metadata(pa.BufferReader(content))
        index = json.loads((footer.metadata or {})[b"simstudy"])
        check_format(index["format"], path)
    if not intact and index["format"] != 1:
        raise DamagedPartError(path, "it has no checksum")
    part = Part(path, index["format"], index["versions"], {}, {}, _metrics(footer.schema.names))
    for key, entry in index["series"].items():
        if part.format == 1:
            entry = {"ranges": entry[0], "seconds": entry[1], "spans": entry[3]}
        part.spans[key] = {Label(*span[:3]): (span[3], span[4]) for span in entry.pop("spans")}
        entry["ranges"] = [(start, stop) for start, stop in entry["ranges"]]
        entry["killed"] = {int(number): limit for number, limit in entry.get("killed", {}).items()}
        part.series[key] = Details(versions=part.versions, **entry)
    return part


def read_rows(part: Part, selection: Mapping[str, list[Range]]) -> list[Rows]:
    """The rows that a part has of some replications."""
    keys = [
        key
        for key, details in part.series.items()
        if ranges.intersect(details.ranges, selection.get(key, []))
    ]
    if not keys:
        return []
    with opened(part.path) as file:
        table = file.read(use_threads=False)
    replication = table["replication"].to_numpy()
    failed = pc.equal(table["status"], "failed").to_numpy()
    values = {
        name: table[name].to_numpy()
        for name in table.column_names
        if name not in (*_TEXT, "replication") and table[name].null_count < len(table)
    }
    message = None
    if table["message"].null_count < len(table):
        message = table["message"].cast(pa.string()).to_numpy()
    found = []
    for key in keys:
        starts, stops = np.array(list(part.spans[key].values())).T
        sizes = stops - starts
        own = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        rows = Rows(
            key,
            part.series[key],
            list(part.spans[key]),
            np.repeat(np.arange(len(sizes)), sizes),
            replication[own],
            {name: column[own] for name, column in values.items()},
            failed[own],
            None if message is None else message[own],
        )
        found.append((_with_killed(rows) if part.format == 1 else rows).select(selection[key]))
    return found


def _with_killed(rows: Rows) -> Rows:
    """Format 1 told crashes and time-outs from other failures only by their messages."""
    killed = {}
    for row in np.flatnonzero(rows.failed) if rows.message is not None else ():
        text = str(rows.message[row]).removeprefix("generator: ")  # type: ignore[index]
        if match := re.match(r"timed out after (\S+) s$|the worker process died", text):
            killed[int(rows.replication[row])] = float(match[1] or CRASHED)
    return rows._replace(details=replace(rows.details, killed=killed))


def write_part(directory: Path, found: Iterable[Rows]) -> Part:
    """Write rows from one set of library versions, in order of series, label and replication.

    A reader can then go straight to its own rows, and the order in which they were computed
    leaves no trace.
    """
    pieces = sorted(found, key=lambda rows: (rows.key, rows.details.ranges))
    numbers: dict[tuple[str, Label], int] = {}
    by_key: dict[str, list[Details]] = {}
    groups = []
    for rows in pieces:
        by_key.setdefault(rows.key, []).append(rows.details)
        own = [numbers.setdefault((rows.key, label), len(numbers)) for label in rows.labels]
        groups.append(np.array(own)[rows.label])
    group = np.concatenate(groups)
    order = group.argsort(kind="stable")
    sizes = np.bincount(group, minlength=len(numbers))

    spans: dict[str, dict[Label, Range]] = {key: {} for key in by_key}
    for (key, label), size, stop in zip(
        numbers, sizes.tolist(), sizes.cumsum().tolist(), strict=True
    ):
        if size:
            spans[key][label] = stop - size, stop
    series = {key: combined(all_details) for key, all_details in by_key.items()}
    entries = {key: _entry(details, spans[key]) for key, details in series.items()}
    table, content = _table(pieces, list(numbers), group[order], order)

    # Timings and library versions are not content: the same rows get the same name.
    content.update(json.dumps(entries, sort_keys=True).encode())
    path = directory / f"part-{content.hexdigest()[:20]}.parquet"
    for key, details in series.items():
        entries[key]["seconds"] = round(details.seconds, 7)
        entries[key]["generator_seconds"] = round(details.generator_seconds, 7)
        if details.setup_seconds:
            entries[key]["setup_seconds"] = round(details.setup_seconds, 7)
    versions = pieces[0].details.versions
    _write(path, table, {"format": FORMAT, "versions": versions, "series": entries})
    return Part(path, FORMAT, versions, series, spans, _metrics(table.column_names))


def _entry(details: Details, spans: Mapping[Label, Range]) -> dict[str, Any]:
    estimated = {label.estimand for label in spans if label.estimated}
    entry = {
        "ranges": details.ranges,
        "spans": [[*label, *span] for label, span in spans.items()],
        "inputs": details.inputs,
        "outputs": details.outputs,
        "killed": details.killed,
        "omitted": sorted(set(details.omitted) - estimated),
        "kept": details.kept,
    }
    return {name: value for name, value in entry.items() if value}


def _table(
    pieces: Sequence[Rows], groups: Sequence[tuple[str, Label]], group: Ints, order: Ints
) -> tuple[Any, "hashlib._Hash"]:
    """The rows as an Arrow table, and a hash of their values."""
    content = hashlib.sha256()

    def repeated(texts: Sequence[str | None]) -> Any:
        return pa.array(texts, "string").dictionary_encode().take(group)

    def numbers(name: str) -> Any:
        if not any(name in rows.values for rows in pieces):
            return pa.nulls(len(order), pa.float64())
        column: Floats = np.concatenate(
            [r.values[name] if name in r.values else np.full(len(r.failed), np.nan) for r in pieces]
        )[order]
        if not (missing := np.isnan(column)).all():
            content.update(name.encode())
            content.update(np.where(missing, np.nan, column).data)  # NaN has many bit patterns
        return pa.array(column, mask=missing)

    replication = np.concatenate([rows.replication for rows in pieces])[order]
    failed = np.concatenate([rows.failed for rows in pieces])[order]
    message = pa.concat_arrays(
        [
            pa.nulls(len(r.failed), "string")
            if r.message is None
            else pa.array(r.message, "string")
            for r in pieces
        ]
    ).take(order)
    content.update(replication.tobytes() + failed.tobytes())
    content.update(message.is_null().to_numpy(zero_copy_only=False).tobytes())
    content.update(json.dumps(message.drop_null().to_pylist()).encode())
    metrics = sorted({name for rows in pieces for name in rows.values} - set(_NUMBERS))
    columns = {
        "key": repeated([key for key, _ in groups]),
        "replication": replication,
        "variant": repeated([label.variant for _, label in groups]),
        "estimand": repeated([label.estimand for _, label in groups]),
        **{name: numbers(name) for name in (*_NUMBERS, *metrics)},
        "status": pa.DictionaryArray.from_arrays(failed.view(np.int8), ["ok", "failed"]),
        "message": message,
    }
    return pa.table(columns), content


def _write(path: Path, table: Any, index: dict[str, Any]) -> None:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        use_dictionary=[*_TEXT, "truth"],
        column_encoding={"replication": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        writer.write_table(table, row_group_size=GROUP_ROWS)
        writer.add_key_value_metadata({"simstudy": json.dumps(index | {"crc32": "0" * 8})})
    content = bytearray(sink.getvalue())
    at = content.rindex(_CHECKSUM) + len(_CHECKSUM)
    content[at : at + 8] = _checksum(content, at)
    directory = path.parent
    directory.mkdir(parents=True, exist_ok=True)
    write_atomically(path, memoryview(content))
