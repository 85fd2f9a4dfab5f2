"""Join the stores of shards or of coauthors into one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from simstudy._util.text import scenario_text
from simstudy.errors import InputError
from simstudy.store import contents, ranges
from simstudy.store.compare import first_difference
from simstudy.store.folder import PARTS
from simstudy.store.manifest import FORMAT, Manifest, Scenario, SeriesNote, Study, read_manifest
from simstudy.store.parts import Part, read_parts
from simstudy.store.ranges import Selection
from simstudy.store.reader import no_results
from simstudy.store.rows import Rows
from simstudy.store.writer import IN_COMMON, Writer


class Source(NamedTuple):
    """A store to be merged."""

    folder: Path
    manifest: Manifest
    study: Study
    parts: list[Part]
    in_common: list[Part]


def open_source(folder: Path) -> Source:
    manifest = read_manifest(folder)
    if manifest is None or manifest.study is None:
        raise no_results(folder)
    if manifest.format < FORMAT:
        raise InputError(
            f"{folder} is in store format {manifest.format}. Run its study there once, which "
            "checks and upgrades its rows, and then merge it."
        )
    keys = manifest.study.series_keys()

    def current(directory: Path) -> list[Part]:
        """Its other series were not checked by its last run, so they may be stale."""
        return [
            replace(part, series={k: v for k, v in part.series.items() if k in keys})
            for part in read_parts(directory)
        ]

    parts, in_common = current(folder / PARTS), current(folder / PARTS / IN_COMMON)
    return Source(folder, manifest, manifest.study, parts, in_common)


def check_agreement(sources: Sequence[Source]) -> None:
    """Refuse stores whose configs, code, data files or rows disagree."""
    claims: dict[str, tuple[Any, Path]] = {}
    for source in sources:
        for what, value in _claims(source):
            first, folder = claims.setdefault(what, (value, source.folder))
            if first != value:
                raise _refusal(folder, source.folder, f"they differ in {what}")
    # Each store is compared with the first that has the same replication.
    holdings = [(s, parts) for s in sources for parts in (s.parts, s.in_common) if parts]
    firsts: list[tuple[Source, list[Part], Selection]] = []
    seen: Selection = {}
    for source, parts in holdings:
        keys = _repeatable_keys(source.study)
        own = {key: held for key, held in contents.stored(parts).items() if key in keys}
        new = ranges.without(own, seen)
        shared = ranges.without(own, new)
        for other, other_parts, first in firsts if shared else ():
            overlap = ranges.common(shared, first)
            _compare(other, other_parts, source, parts, overlap)
        firsts.append((source, parts, new))
        seen |= {key: ranges.union(seen.get(key, []) + held) for key, held in new.items()}


def _refusal(one: Path, other: Path, reason: str) -> InputError:
    return InputError(f"cannot merge {one} and {other}: {reason}. Nothing was changed.")


def _claims(source: Source) -> Iterator[tuple[str, Any]]:
    """What must be the same in every store that has it, each under the words for it."""
    study, manifest = source.study, source.manifest
    yield "the seed", study.config["seed"]
    yield "the names of the factors", sorted(study.factors)
    yield "the confidence level", study.config["level"]
    held = contents.details_by_key(source.parts)
    places = [(s.levels, *item) for s in study.scenarios for item in s.methods.items()]
    for levels, method, entry in places:
        where = f" at {scenario_text(dict(sorted(levels.items())))}" if levels else ""
        code = manifest.series[entry.key].code or ()
        for role, name in zip(("the generator", f"the method {method}"), code, strict=True):
            for piece, digest in manifest.code[name].items():
                yield f"{piece}, which {role} uses{where}", digest
        yield f"the arguments or code of {method} or its generator{where}", entry.key
    outputs = {name for all_details in held.values() for d in all_details for name in d.outputs}
    for all_details in held.values():
        for details in all_details:
            for name in details.inputs.keys() - outputs:
                yield f"the file {name}", details.inputs[name]


def _repeatable_keys(study: Study) -> set[str]:
    specs = study.config["methods"]
    return {
        entry.key
        for scenario in study.scenarios
        for method, entry in scenario.methods.items()
        if specs[method].get("repeatable", True)
        and study.config["generator"].get("repeatable", True)
    }


def _compare(
    one: Source, parts: list[Part], other: Source, other_parts: list[Part], overlap: Selection
) -> None:
    for batch in contents.in_batches(contents.rows_of(parts, overlap)):
        by_key: dict[str, list[Rows]] = {}
        for rows in batch:
            by_key.setdefault(rows.key, []).append(rows)
        for theirs in contents.rows_of(other_parts, contents.replications_in(batch)):
            for ours in by_key[theirs.key]:
                if difference := first_difference(ours, theirs):
                    note = one.manifest.series[ours.key]
                    reason = (
                        f"{note.method} gave different results in replication "
                        f"{difference.replication}{note.scenario and f' of {note.scenario}'} "
                        f"({difference.text}){_version_changes(ours, theirs)}. If the machines "
                        "cannot agree, declare `repeatable: false` for it and run each store again"
                    )
                    raise _refusal(one.folder, other.folder, reason)


def _version_changes(ours: Rows, theirs: Rows) -> str:
    before, after = ours.details.versions, theirs.details.versions
    changed = [f"{k} {v} against {after[k]}" for k, v in before.items() if after.get(k, v) != v]
    return f", with {', '.join(changed)}" if changed else ""


def merge_into(writer: Writer, sources: Sequence[Source]) -> Study:
    """Add the rows that the writer lacks, and give the joint study. Order has no effect."""
    sources = sorted(
        sources, key=lambda s: (-len(s.study.series_keys()), s.study.model_dump_json())
    )
    study = _union([source.study for source in sources])
    parts = sorted((p for s in sources for p in s.parts), key=lambda part: part.path.name)
    keys = study.series_keys()
    # Rows that the writer has under these keys, but not in its study, were never compared.
    known = writer.manifest.study.series_keys() if writer.manifest.study else set()
    writer.set_aside(keys - known, {})

    # A crash or a time-out counts only where no store has a result.
    results = contents.finished(contents.details_by_key(parts))
    own = contents.details_by_key(writer.parts)
    killed = {
        k: ranges.of(n for d in own[k] for n in d.killed) for k in own.keys() & results.keys()
    }
    writer.remove(ranges.common(killed, results))
    parts = [part for part in parts if part.path.parent != writer.directory]
    for with_killed in (False, True):
        lacking = ranges.without(dict.fromkeys(keys, ranges.EVERY), contents.stored(writer.parts))
        writer.rewrite([], _new_rows(parts, lacking, with_killed))
    held = contents.details_by_key(writer.parts)
    study.provenance |= contents.tally(study, held)
    return study


def notes_and_code(sources: Sequence[Source]) -> tuple[dict[str, SeriesNote], dict[str, Any]]:
    """What the manifests say of the series that their studies use."""
    notes = {key: s.manifest.series[key] for s in sources for key in s.study.series_keys()}
    return dict(sorted(notes.items())), {k: v for s in sources for k, v in s.manifest.code.items()}


def shard_count(sources: Sequence[Source]) -> int | None:
    """The number of shards that the study was cut into, if the sources agree on one."""
    studies = [source.study for source in sources]
    counts = {s.shard[1] if s.shard else s.provenance.get("shards") for s in studies} - {None}
    return counts.pop() if len(counts) == 1 else None


def _new_rows(parts: Sequence[Part], lacking: Selection, with_killed: bool) -> Iterator[Rows]:
    for part in parts:
        wanted = {
            key: ranges.subtract(lacking[key], [] if with_killed else ranges.of(details.killed))
            for key, details in part.series.items()
            if key in lacking
        }
        for rows in contents.rows_of([part], wanted):
            lacking[rows.key] = ranges.subtract(lacking[rows.key], rows.details.ranges)
            yield rows


def _union(studies: Sequence[Study]) -> Study:
    """The first study, with the levels, scenarios, methods and replications of the others."""
    union = studies[0].model_copy(deep=True)
    scenarios: dict[Any, Scenario] = {}
    for study in studies:
        for scenario in study.scenarios:
            place = tuple(scenario.levels[name] for name in union.factors)
            joined = scenarios.setdefault(place, scenario.model_copy(deep=True))
            joined.replications = max(joined.replications, scenario.replications)
            joined.methods |= scenario.methods
        for name, levels in study.factors.items():
            union.factors[name] = list(dict.fromkeys([*union.factors[name], *levels]))
            ours, theirs = union.config["factors"].get(name), study.config["factors"].get(name)
            if isinstance(ours, dict) and isinstance(theirs, dict) and "from" not in ours:
                ours |= theirs
            elif ours is not None and ours != theirs:
                union.config["factors"][name] = union.factors[name]
        for method, spec in study.config["methods"].items():
            union.config["methods"].setdefault(method, spec)
        union.descriptions |= study.descriptions
        union.truths = sorted({*union.truths, *study.truths})
    for levels in union.factors.values():
        unsorted = not all(study.factors == studies[0].factors for study in studies)
        if unsorted and all(type(level) in (int, float) for level in levels):
            levels.sort()
    ranks = [{level: i for i, level in enumerate(levels)} for levels in union.factors.values()]
    order = sorted(scenarios, key=lambda place: [r[x] for r, x in zip(ranks, place, strict=True)])
    union.scenarios = [scenarios[place] for place in order]
    union.shard = None
    for name in ("shards", "missing_shards"):
        union.provenance.pop(name, None)
    return union
