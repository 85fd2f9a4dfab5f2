"""Try every scenario of a study, storing nothing, and forecast the full run."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from simstudy.config.scenarios import selection
from simstudy.config.schema import Precision
from simstudy.store import contents, ranges
from simstudy.store.counts import Change
from simstudy.store.folder import PARTS
from simstudy.store.manifest import read_manifest
from simstudy.store.parts import read_parts
from simstudy.store.ranges import Selection
from simstudy.store.rows import Details, Rows
from simstudy.study.plan.changes import summarised
from simstudy.study.plan.record import study_record
from simstudy.study.run import schedule
from simstudy.study.run.repeats import Repeats
from simstudy.study.run.runner import Runner
from simstudy.study.run.stored import Candidates
from simstudy.study.run.trial import Trial, check_estimands, check_metrics
from simstudy.study.worker.tasks import Outcome

_TIMING_SECONDS = 1.0


@dataclass
class Forecast:
    replications: int  # for each scenario; with a target, what it takes if coverage is nominal
    coverage_mcse: float
    workers: int
    calls: int
    calls_left: int
    seconds: float
    changes: list[Change]
    failures: Counter[tuple[str, str]]  # by method and message


def forecast(runner: Runner, folder: Path) -> Forecast:
    plan = runner.plan
    asked, spread = plan.config.replications, plan.config.level * (1 - plan.config.level)
    if isinstance(asked, Precision):
        needed = math.ceil(spread / asked.mcse**2) if asked.measure == "coverage" else asked.max
        asked = min(max(needed, asked.min), asked.max)
    null_scenario = plan.config.report.null_scenario or {}
    selection(null_scenario, plan.factors, ("report", "null_scenario"), plan.origin)
    study_record(plan, asked)  # it reads the published values
    found = Candidates(plan, runner.inputs, read_parts(folder / PARTS), read_manifest(folder))

    failures: Counter[tuple[str, str]] = Counter()
    for rows in (rows for outcome in _try(runner, asked) for rows in outcome.rows):
        for message in rows.message[rows.failed] if rows.message is not None else ():
            failures[plan.series[rows.key].label, message] += 1

    valid = {key: held for key, held in found.held.items() if key not in found.causes}
    wanted = {key: [(1, asked + 1)] for key in plan.series}
    missing = ranges.without(wanted, contents.finished(valid))
    work = sum(
        runner.costs.total([segment])
        * len(segment.methods)
        / len(plan.groups[segment.group].methods)
        for segment in schedule.segments(plan.groups, missing)
    )
    return Forecast(
        replications=asked,
        coverage_mcse=math.sqrt(spread / asked),
        workers=runner.workers,
        calls=ranges.total(wanted),
        calls_left=ranges.total(missing),
        seconds=work / runner.workers,
        changes=summarised(plan, found.causes),
        failures=failures,
    )


def _try(runner: Runner, most: int) -> list[Outcome]:
    """Run every series briefly, and raise what would stop a run."""
    plan, trial = runner.plan, Trial(runner.plan)
    firsts = {key: [(1, 2)] for key in plan.series}
    runner.pool.start(2)
    outcomes = list(runner.compute(firsts))
    # First calls are slow, so time a few more, if they are quick.
    each = runner.costs.total(schedule.segments(plan.groups, firsts))
    count = min(200, int(_TIMING_SECONDS / max(each, 1e-9)) + (each < 5), most - 1)
    if count:
        outcomes += runner.compute({key: [(2, 2 + count)] for key in plan.series})
    for outcome in outcomes:
        trial.note(outcome)
    for label in trial.suspects():
        raise trial.error(label)
    check_estimands(plan, runner.truths)
    check_metrics(plan, runner.metrics, runner.succeeded)

    repeats = Repeats(runner)
    for outcome in outcomes:
        repeats.note(outcome, remote=False)
    computed = [rows for outcome in outcomes for rows in outcome.rows]
    held: dict[str, list[Details]] = {}
    for rows in computed:
        held.setdefault(rows.key, []).append(rows.details)

    def read(chosen: Selection) -> list[Rows]:
        selected = (rows.select(chosen[rows.key]) for rows in computed if rows.key in chosen)
        return [rows for rows in selected if rows.details.ranges]

    if (findings := repeats.check(held, read)).differences:
        raise repeats.error(findings)
    return outcomes
