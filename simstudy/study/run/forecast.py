"""Try every scenario of a study, storing nothing, and forecast the full run."""

import math
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from joblib import cpu_count

from simstudy.config.schema import Precision
from simstudy.store import ranges
from simstudy.store.manifest import Manifest, read_manifest
from simstudy.store.parts import part_paths, read_index
from simstudy.store.writer import stored
from simstudy.study.plan.planner import Plan
from simstudy.study.plan.record import study_view
from simstudy.study.plan.series import Ledger
from simstudy.study.run import schedule
from simstudy.study.run.backend import Local
from simstudy.study.run.trial import check_estimands, raise_fault, trial

_TIMING_SECONDS = 1.0


@dataclass
class Forecast:
    replications: int  # for each scenario; with a target, what it takes if coverage is nominal
    coverage_mcse: float
    workers: int
    calls: int = 0
    calls_left: int = 0
    seconds: float = 0.0
    changes: list[str] = field(default_factory=list)
    failures: dict[tuple[str, str], int] = field(default_factory=dict)  # by method and message


def check(plan: Plan, folder: Path, jobs: int | None) -> Forecast:
    asked, spread = plan.config.replications, plan.config.level * (1 - plan.config.level)
    if isinstance(asked, Precision):
        needed = math.ceil(spread / asked.mcse**2) if asked.measure == "coverage" else asked.max
        asked = min(max(needed, asked.min), asked.max)
    done, _ = stored([read_index(path) for path in part_paths(folder)])
    ledger = Ledger(plan, read_manifest(folder) or Manifest(), done)
    study_view(plan, ledger.keys, asked)
    forecast = Forecast(
        asked, math.sqrt(spread / asked), jobs or cpu_count(), changes=ledger.changes()
    )

    costs, untried = schedule.Costs(), {key: [(1, asked + 1)] for key in ledger.labels}
    with closing(Local(plan.setup, min(forecast.workers, len(ledger.jobs)))) as backend:
        outcomes = list(trial(ledger, backend, untried, costs, set()))
        check_estimands(plan, (name for outcome in outcomes for name in outcome.truths))
        # The trial's times include first calls and its own checks: time a few more, if quick.
        once = {key: schedule.first_of(left, 1) for key, left in untried.items()}
        each = costs.total(schedule.segments(ledger.jobs, once))
        count = min(200, int(_TIMING_SECONDS / max(each, 1e-9)) + (each < 5))
        more = {key: schedule.first_of(left, count) for key, left in untried.items() if count}
        for outcome in backend.map(schedule.tasks(schedule.segments(ledger.jobs, more), costs, 1)):
            raise_fault(outcome, ledger)
            costs.note(outcome)
            outcomes.append(outcome)
    for rows in (rows for outcome in outcomes for rows in outcome.rows):
        for column in rows.columns.values():
            for message in column.message[column.failed] if column.message is not None else ():
                key = ledger.labels[rows.key], message
                forecast.failures[key] = forecast.failures.get(key, 0) + 1

    missing = {key: ranges.subtract([(1, asked + 1)], done.get(key, [])) for key in ledger.labels}
    forecast.calls, forecast.calls_left = (
        asked * len(missing),
        sum(map(ranges.size, missing.values())),
    )
    todo = schedule.segments(ledger.jobs, missing)
    work = sum(costs.total([s]) * len(s.methods) / len(ledger.jobs[s.job].methods) for s in todo)
    forecast.seconds = work / forecast.workers
    return forecast
