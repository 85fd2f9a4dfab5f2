"""Read the current study's replications from the store, a block at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.errors import InputError
from simstudy.store import ranges
from simstudy.store.block import FAILED, FLAGGED, OK, Block, Cell
from simstudy.store.failure import PROMISES
from simstudy.store.folder import PARTS
from simstudy.store.manifest import Study, read_manifest
from simstudy.store.parts import GROUP_ROWS, Part, opened, read_parts
from simstudy.store.rows import THETA, Details, Label

Pair = tuple[str, str]  # a variant and an estimand


def no_results(folder: Path) -> InputError:
    return InputError(f"{folder} holds no stored replications. `simstudy run` makes them.")


class Store:
    """A `Source` over parts. Its cells are in the config's order."""

    def __init__(self, study: Study, parts: Sequence[Part]) -> None:
        self.study, self.parts = study, parts
        self.factors = study.factors
        self.scenarios = [scenario.levels for scenario in study.scenarios]
        self._parts_of: dict[str, list[int]] = {}
        for index, part in enumerate(parts):
            for key in part.series:
                self._parts_of.setdefault(key, []).append(index)
        self.cells: list[Cell] = []
        # Each cell's series, variant, and method as the config labels it.
        self.origin: dict[Cell, tuple[str, str, str]] = {}
        self._find_cells()
        self.metrics = self._find_metrics()

    @classmethod
    def open(cls, folder: Path) -> "Store":
        manifest = read_manifest(folder)
        if manifest is None or manifest.study is None:
            raise no_results(folder)
        return cls(manifest.study, read_parts(folder / PARTS))

    def _find_cells(self) -> None:
        labels = {key: self._labels(key) for key in self._parts_of}
        elsewhere: dict[str, dict[Label, None]] = {}
        for scenario in self.study.scenarios:
            for method, entry in scenario.methods.items():
                elsewhere.setdefault(method, {}).update(dict.fromkeys(labels.get(entry.key, ())))
        wanted = self.study.config.get("estimands")
        owners: dict[str, str] = {}  # each reported name's label in the config
        for index, scenario in enumerate(self.study.scenarios):
            found: dict[str, list[Cell]] = {estimand: [] for estimand in wanted or ()}
            for method, entry in scenario.methods.items():
                if not (done := self._done(entry.key, scenario.replications)):
                    continue
                length = done[-1][1] - 1
                omitted = {name for held in self.details(entry.key) for name in held.omitted}
                for variant, estimand in _pairs(labels[entry.key], elsewhere[method], omitted):
                    if not wanted or estimand in wanted:
                        name = f"{method}-{variant}" if variant else method
                        cell = Cell(index, name, estimand, entry.level, length)
                        if (owners.setdefault(name, method)) != method:
                            raise InputError(
                                f"the methods {owners[name]} and {method} both give results called "
                                f"{name}. Relabel one and run again; nothing is recomputed."
                            )
                        found.setdefault(estimand, []).append(cell)
                        self.origin[cell] = entry.key, variant, method
            self.cells += [cell for cells in found.values() for cell in cells]
        order = {label: i for i, label in enumerate(self.study.config.get("methods", ()))}
        self.methods = sorted(owners, key=lambda name: order.get(owners[name], 0))

    def _find_metrics(self) -> list[str]:
        keys = self.study.series_keys()
        found: set[str] = set()
        for part in self.parts:
            new, own = set(part.metrics) - found, keys & part.series.keys()
            if len(own) == len(part.series):
                found |= new
            elif own:  # some of its metrics may belong only to series that have left the study
                spans = [span for key in own for span in part.spans[key].values()]
                found |= {name for name in new if _has_values(part, f"metric_{name}", spans)}
        return sorted(found)

    def details(self, key: str) -> list[Details]:
        """What each part says of a series."""
        return [self.parts[index].series[key] for index in self._parts_of.get(key, ())]

    def _done(self, key: str, most: int) -> list[ranges.Range]:
        held = (one for details in self.details(key) for one in details.ranges)
        return [(start, min(stop, most + 1)) for start, stop in ranges.union(held) if start <= most]

    def progress(self) -> tuple[int, int]:
        """The calls of methods that the study asks for, and how many of them are stored."""
        asked = [(e.key, s.replications) for s in self.study.scenarios for e in s.methods.values()]
        return sum(n for _, n in asked), sum(ranges.size(self._done(*one)) for one in asked)

    def seconds_per_call(self, key: str) -> float:
        held = self.details(key)
        calls = sum(ranges.size(details.ranges) for details in held)
        return sum(details.seconds for details in held) / calls if calls else float("nan")

    def versions(self) -> dict[str, list[str]]:
        """Every version of each library that computed some of the study's rows."""
        found: dict[str, dict[str, None]] = {}
        for index in sorted({i for key, _, _ in self.origin.values() for i in self._parts_of[key]}):
            for library, version in self.parts[index].versions.items():
                found.setdefault(library, {})[version] = None
        return {library: list(versions) for library, versions in found.items()}

    def _labels(self, key: str) -> list[Label]:
        # By first replication, so that the order does not depend on which task finished first.
        parts = [self.parts[index] for index in self._parts_of[key]]
        parts.sort(key=lambda part: part.series[key].ranges[0])
        return list(dict.fromkeys(label for part in parts for label in part.spans[key]))

    def read(self, cells: Sequence[Cell], columns: Sequence[str]) -> Block:
        block = Block(len(cells), max(cell.length for cell in cells))
        columns = list(dict.fromkeys([*columns, *PROMISES]))
        rows_of: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            rows_of.setdefault(self.origin[cell][0], []).append(row)
        for index in sorted({index for key in rows_of for index in self._parts_of[key]}):
            part, spans = self.parts[index], []
            for key in rows_of.keys() & part.series.keys():
                for row in rows_of[key]:
                    cell, variant = cells[row], self.origin[cells[row]][1]
                    for start, stop in part.series[key].ranges:
                        _clear(block, row, start - 1, min(stop - 1, cell.length), columns)
                    spans += [
                        (*part.spans[key][label], row, cell.length)
                        for label in _labels_of(variant, cell.estimand)
                        if label in part.spans[key]
                    ]
            if spans:
                _fill(block, part.path, np.array(spans), columns)
        block.apply_failure_rule("message" in columns)
        return block


def _has_values(part: Part, name: str, spans: Iterable[ranges.Range]) -> bool:
    with opened(part.path) as file:
        column = file.read([name], use_threads=False)[name]
    return any(column[start:stop].null_count < stop - start for start, stop in spans)


def _labels_of(variant: str, estimand: str) -> list[Label]:
    """The labels whose rows belong in a cell: its estimates, and the failures that cover it."""
    failures = [Label(v, e, False) for v in (variant, None) for e in (estimand, None)]
    return [Label(variant, estimand, True), *failures]


def _pairs(own: Sequence[Label], elsewhere: Iterable[Label], omitted: set[str]) -> list[Pair]:
    """The variants and estimands of a series.

    The method's other series tell what it should have given: everything if it always failed,
    and otherwise the estimands that it left out although they have a truth here.
    """
    estimated = [label for label in own if label.estimated]
    usual = [label for label in elsewhere if label.estimated]
    truths = omitted | {label.estimand for label in own if label.estimand}
    if estimated:
        given = {label.variant for label in estimated}
        known = estimated + [x for x in usual if x.variant in given and x.estimand in truths]
    else:
        known = [label for label in usual if not truths or label.estimand in truths]
    pairs = [(label.variant or "", label.estimand or THETA) for label in known]
    estimands = [e for _, e in pairs] or [x.estimand for x in own if x.estimand] or [THETA]
    variants = {variant for variant, _ in pairs}
    broken = dict.fromkeys(x.variant for x in own if x.variant not in (None, *variants))
    if not pairs and not broken:
        broken = {"": None}
    pairs += [(v or "", e) for v in broken for e in dict.fromkeys(estimands)]
    return list(dict.fromkeys(pairs))


def _clear(block: Block, row: int, start: int, stop: int, columns: Sequence[str]) -> None:
    """A replication that was run is a failure until a row says otherwise."""
    state = block.state[row, start:stop]
    if state.any():  # an earlier part had it too
        offset = row * block.state.shape[1]
        block.message[row, start:stop] = 0
        for name in columns:
            block.put(name, slice(offset + start, offset + stop), np.nan)
    state[:] = FAILED


def _fill(block: Block, path: Path, spans: Any, columns: Sequence[str]) -> None:
    """Copy rows of a part into the block. A span is: start, stop, the block's row, its length."""
    starts, stops, targets, lengths = spans.T
    first, last = starts.min() // GROUP_ROWS, (stops.max() - 1) // GROUP_ROWS
    with opened(path) as file:
        values = [name for name in columns if name != "message" and name in file.schema.names]
        names = ["replication", "status", "message", *values]
        table = file.read_row_groups(range(first, last + 1), names, use_threads=False)
    sizes = stops - starts
    take = np.repeat(starts - first * GROUP_ROWS - (sizes.cumsum() - sizes), sizes)
    take += np.arange(len(take))
    replication = table["replication"].to_numpy()[take]
    where = np.repeat(targets * block.state.shape[1] - 1, sizes) + replication
    if not (asked := replication <= np.repeat(lengths, sizes)).all():
        take, where = take[asked], where[asked]
    for name in values:
        if table[name].null_count < len(table):
            block.put(name, where, table[name].to_numpy()[take])
    state = block.state.ravel()
    state[where] = OK
    if table["message"].null_count < len(table):  # every failure has a message
        codes, texts = _decode(table["message"], take)
        state[where[codes >= 0]] = FLAGGED
        if "message" in columns:
            block.message.ravel()[where] = np.where(codes >= 0, codes + len(block.messages), 0)
            block.messages += texts
        codes, texts = _decode(table["status"], take)
        state[where[(np.array(texts) == "failed")[codes]]] = FAILED


def _decode(column: Any, take: Any) -> tuple[Any, list[str]]:
    """A text column's codes, with -1 for none, and the texts that they stand for."""
    array = column.unify_dictionaries().combine_chunks()
    return array.indices.fill_null(-1).to_numpy()[take], array.dictionary.to_pylist()
