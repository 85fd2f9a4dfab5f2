"""Parts: immutable Parquet files of rows, each with an index of its contents in its footer.

Where two parts hold the same replication of a series, the later one counts.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.errors import InputError
from simstudy.store import ranges
from simstudy.store.folder import PARTS, write_atomically
from simstudy.store.manifest import FORMAT, check_format
from simstudy.store.ranges import Range
from simstudy.store.rows import VALUES, Column, Label, Rows

GROUP_ROWS = 2**16
_NAME = re.compile(r"part-(\d+)\.(parquet|damaged)")
_TEXT = ("key", "variant", "estimand", "status", "message")


class DamagedPartError(InputError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). Run the study again: that sets the file aside and "
            "recomputes its rows alone."
        )
        self.path = path


@dataclass
class Holding:
    """What a part holds of one series."""

    ranges: list[Range] = field(default_factory=list)
    seconds: float = 0.0
    succeeded: bool = False
    spans: dict[Label, Range] = field(default_factory=dict)  # row numbers in the file


@dataclass
class Part:
    path: Path
    versions: dict[str, str]
    series: dict[str, Holding]


def part_paths(folder: Path) -> list[Path]:
    return sorted(p for p in (folder / PARTS).glob("*.parquet") if _NAME.fullmatch(p.name))


def next_number(folder: Path) -> int:
    found = (_NAME.fullmatch(path.name) for path in (folder / PARTS).iterdir())
    return 1 + max((int(match[1]) for match in found if match), default=0)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, read_dictionary=_TEXT, page_checksum_verification=True) as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} has gone: a run is changing the store. Try again.") from None
    except PermissionError:
        raise InputError(f"cannot read {path}: permission denied") from None
    except (pa.ArrowException, OSError, KeyError, UnicodeError, json.JSONDecodeError) as error:
        raise DamagedPartError(path, str(error).partition("\n")[0].rstrip(".")) from None


def read_index(path: Path) -> Part:
    with opened(path) as file:
        index = json.loads((file.metadata.metadata or {})[b"simstudy"])
        check_format(index["format"], path)
        series = {
            key: Holding(
                [(start, stop) for start, stop in done],
                seconds,
                succeeded,
                {Label(*span[:3]): (span[3], span[4]) for span in spans},
            )
            for key, (done, seconds, succeeded, spans) in index["series"].items()
        }
        return Part(path, index["versions"], series)


def write_part(folder: Path, number: int, found: Iterable[Rows], versions: dict[str, str]) -> Part:
    """Write rows grouped by series and label, so that a reader can go straight to its own."""
    series: dict[str, Holding] = {}
    groups: dict[tuple[str, Label], list[Column]] = {}
    for rows in found:
        holding = series.setdefault(rows.key, Holding())
        holding.ranges.append((rows.start, rows.stop))
        holding.seconds += rows.seconds
        holding.succeeded = holding.succeeded or rows.succeeded
        for label, column in rows.columns.items():
            groups.setdefault((rows.key, label), []).append(column)
    sizes = [sum(len(column.failed) for column in group) for group in groups.values()]
    for (key, label), size, stop in zip(groups, sizes, np.cumsum(sizes).tolist(), strict=True):
        series[key].spans[label] = stop - size, stop
    for holding in series.values():
        holding.ranges = ranges.union(holding.ranges)

    columns = [column for group in groups.values() for column in group]
    values = np.concatenate([column.values for column in columns])
    failed = np.concatenate([column.failed for column in columns])
    messages = [
        pa.nulls(len(c.failed), pa.string()) if c.message is None else pa.array(c.message, "string")
        for c in columns
    ]

    def repeated(texts: Sequence[str | None]) -> Any:
        return pa.array(texts, "string").dictionary_encode().take(which)

    which = np.repeat(np.arange(len(sizes)), sizes)
    table = pa.table(
        {
            "key": repeated([key for key, _ in groups]),
            "replication": np.concatenate([column.replication for column in columns]),
            "variant": repeated([label.variant for _, label in groups]),
            "estimand": repeated([label.estimand for _, label in groups]),
            **{name: values[:, j] for j, name in enumerate(VALUES)},
            "status": pa.DictionaryArray.from_arrays(failed.view(np.int8), ["ok", "failed"]),
            "message": pa.concat_arrays(messages),
        }
    )
    return _write(Part(folder / PARTS / f"part-{number:08d}.parquet", versions, series), table)


def keep_only(part: Part, keys: Collection[str]) -> None:
    """Replace a part by its rows of `keys`, or remove it if it has none."""
    series = {key: holding for key, holding in part.series.items() if key in keys}
    if not series:
        part.path.unlink()
    elif len(series) < len(part.series):
        rows, count = [], 0
        for holding in series.values():
            for label, (start, stop) in holding.spans.items():
                rows.append(np.arange(start, stop))
                holding.spans[label] = count, count + stop - start
                count += stop - start
        with opened(part.path) as file:
            table = file.read().take(np.concatenate(rows))
        _write(Part(part.path, part.versions, series), table)


def _write(part: Part, table: Any) -> Part:
    series = {
        key: [h.ranges, h.seconds, h.succeeded, [[*label, *at] for label, at in h.spans.items()]]
        for key, h in part.series.items()
    }
    index = json.dumps({"format": FORMAT, "versions": part.versions, "series": series})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        use_dictionary=[*_TEXT, "truth", "p_value"],
        column_encoding={"replication": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        writer.write_table(table, row_group_size=GROUP_ROWS)
        writer.add_key_value_metadata({"simstudy": index})
    write_atomically(part.path, memoryview(sink.getvalue()))
    return part
