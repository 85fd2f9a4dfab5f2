"""Compute stored rows again and compare, changing nothing."""

import time
from pathlib import Path
from typing import NamedTuple

from simstudy._util.text import scenario_text
from simstudy.errors import InputError
from simstudy.store import ranges
from simstudy.store.counts import Change
from simstudy.store.folder import PARTS
from simstudy.store.manifest import read_manifest
from simstudy.store.parts import read_parts
from simstudy.store.reader import no_results
from simstudy.study.plan.changes import summarised
from simstudy.study.run import checks
from simstudy.study.run.runner import Runner
from simstudy.study.run.stored import Candidates


class Mismatch(NamedTuple):
    """The first replication of a series that came out differently, with the two values."""

    method: str
    scenario: str
    replication: int
    text: str


class Verification(NamedTuple):
    """What `verify` found.

    Attributes
    ----------
    checked, stored
        The calls of methods that were computed again, and those that the store has.
    differences
        One for each series that differs beyond rounding.
    changes
        Edits since the rows were stored. A run recomputes those series even if they agree.
    skipped
        The methods that were not checked, because they are declared `repeatable: false`.
    """

    checked: int
    stored: int
    differences: list[Mismatch]
    changes: list[Change]
    skipped: list[str]

    @property
    def ok(self) -> bool:
        """Whether every row that was computed again agrees."""
        return not self.differences

    def __bool__(self) -> bool:
        return self.ok


def verify_store(runner: Runner, folder: Path, everything: bool) -> Verification:
    plan = runner.plan
    if not (parts := read_parts(folder / PARTS)):
        raise no_results(folder)
    found = Candidates(plan, runner.inputs, parts, read_manifest(folder))
    if not found.held:
        raise InputError(f"{folder} holds no rows with this config's seed, functions and arguments")
    rows = found.finished([key for key in found.held if plan.series[key].repeatable])
    if not everything:  # another sample each time
        rows = checks.sample(plan, rows, found.held, time.time_ns(), checks.THOROUGH)
    findings = checks.compute_again(runner, found.rows(rows))
    differences = [
        Mismatch(
            series.label,
            scenario_text(plan.scenarios[series.scenario].levels),
            difference.replication,
            difference.text,
        )
        for key, series in plan.series.items()
        if (difference := findings.differences.get(key))
    ]
    stored = [ranges.union(r for d in held for r in d.ranges) for held in found.held.values()]
    skipped = {plan.series[key].label for key in found.held if not plan.series[key].repeatable}
    return Verification(
        checked=ranges.total(findings.checked),
        stored=sum(map(ranges.size, stored)),
        differences=differences,
        changes=summarised(plan, found.causes),
        skipped=sorted(skipped),
    )
