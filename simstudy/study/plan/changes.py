"""What has changed in a study's code since its stored series were computed."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from simstudy.store.counts import Change
from simstudy.store.manifest import Manifest
from simstudy.study.plan.plan import Plan


class Predecessor(NamedTuple):
    """A stored series with the same seed, names and arguments as a planned one, but other code."""

    key: str
    change: str | None  # the definitions that differ; None if format 1 stored it
    in_last_run: bool


def predecessors(plan: Plan, manifest: Manifest, stored: Collection[str]) -> dict[str, Predecessor]:
    """For each planned series that has no rows, the latest that it takes the place of."""
    last_run = manifest.study.series_keys() if manifest.study else set()
    candidates: dict[str, list[str]] = {}
    for key, note in manifest.series.items():
        if key in stored and key not in plan.series:
            candidates.setdefault(note.identity, []).append(key)
    planned = Counter(series.method.identity for series in plan.series.values())
    found = {}
    for key, series in plan.series.items():
        same = [] if key in stored else candidates.get(series.method.identity, [])
        # Two lambdas can share an identity, and then only their labels tell them apart.
        if planned[series.method.identity] > 1 or len(last_run.intersection(same)) > 1:
            same = [old for old in same if manifest.series[old].method == series.label]
        if same:
            code = manifest.series[same[-1]].code
            change = code and _edited(code, manifest.code, series.code, plan.code)
            found[key] = Predecessor(same[-1], change, same[-1] in last_run)
    return found


def _edited(
    before: Iterable[str],
    old_pieces: Mapping[str, dict[str, str]],
    after: Iterable[str],
    new_pieces: Mapping[str, dict[str, str]],
) -> str:
    pairs = [(old_pieces[a], new_pieces[b]) for a, b in zip(before, after, strict=True)]
    edited = [name for old, new in pairs for name in new if old.get(name, new[name]) != new[name]]
    added_or_removed = [name for old, new in pairs for name in sorted(old.keys() ^ new.keys())]
    return changed(edited or added_or_removed or ["its code"])


def changed(names: Iterable[str]) -> str:
    """Words such as "f, g changed"."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - 4} more" if len(unique) > 4 else ""
    return f"{', '.join(unique[:4])}{more} changed"


def summarised(plan: Plan, causes: Mapping[str, str], kept: Collection[str] = ()) -> list[Change]:
    """One entry for each method and cause, from the cause for each series."""
    keys = [key for key in plan.series if key in causes]
    counts = Counter((plan.series[key].label, causes[key], key in kept) for key in keys)
    return [Change(*what, count) for what, count in counts.items()]
