"""Compute a sample of rows again, and compare. This finds what reading the code cannot."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from simstudy.store import contents, ranges
from simstudy.store.compare import Difference, first_difference
from simstudy.store.ranges import Selection
from simstudy.store.rows import Details, Rows
from simstudy.study.plan.plan import Plan
from simstudy.study.run.runner import Runner

THOROUGH = 4  # times the usual effort, where there is reason to expect a difference
_FREE_SECONDS = 1.0  # every series is sampled while that costs less than this,
_SHARE_OF_TIME = 0.01  # or less than this share of the time that the rows took
_SPARE_SECONDS = 0.1  # for more than one replication of each
_ONE_IN = 50  # replications, at the most
_OVERHEAD = 3e-4  # seconds to read, schedule and compare one series


def sample(
    plan: Plan,
    rows: Selection,
    held: Mapping[str, Sequence[Details]],
    turn: int | None,
    effort: int = 1,
) -> Selection:
    """Choose some of `rows` to compute again. `held` tells how long they took.

    Each `turn` gives other replications and, if not every series can be afforded, other series.
    With no turn, the sample is of each series' last replications.
    """
    rows = ranges.without(rows, {})
    groups = [keys for group in plan.groups if (keys := [k for k in group.methods if k in rows])]
    seconds = {key: _seconds_per_call(held[key]) for key in rows}
    took = sum(seconds[key] * ranges.size(own) for key, own in rows.items())
    one_each = sum(seconds.values()) + _OVERHEAD * len(rows)
    if turn is not None:  # an earlier run computed these, so their setups must run again
        one_each += sum(max(d.setup_seconds for d in held[keys[0]]) for keys in groups)
    affordable = effort * max(_FREE_SECONDS, _SHARE_OF_TIME * took)
    spare = effort * max(_SPARE_SECONDS, _SHARE_OF_TIME * took)
    most = max(1, int(spare / max(sum(seconds.values()), 1e-9))) if one_each <= affordable else 1
    if one_each > affordable:
        groups = _rotation(plan, groups, math.ceil(one_each / affordable), turn or 0)

    chosen = {}
    for number, keys in enumerate(groups):
        # The methods of a group get the same replications, so that each data set is drawn once.
        place = 1.0 if turn is None else random.Random(f"{turn} {number}").random()
        for key in keys:
            size = ranges.size(rows[key])
            count = min(most, effort * (1 + size // _ONE_IN), max(1, size // 4))
            chosen[key] = ranges.take(rows[key], count, round(place * (size - count)))
    return chosen


def _seconds_per_call(held: Sequence[Details]) -> float:
    seconds = sum(details.seconds + details.generator_seconds for details in held)
    return seconds / sum(ranges.size(details.ranges) for details in held)


def _rotation(plan: Plan, groups: list[list[str]], step: int, turn: int) -> list[list[str]]:
    """One group in `step`, and a series of each method that those leave out."""
    groups = random.Random(0).sample(groups, len(groups))  # so that the step meets every factor
    first = turn % min(step, len(groups))
    chosen = groups[first::step]
    labels = {plan.series[key].label for keys in chosen for key in keys}
    for keys in groups[first:] + groups[:first]:
        if more := [key for key in keys if plan.series[key].label not in labels]:
            chosen.append(more)
            labels.update(plan.series[key].label for key in more)
    return chosen


def unusual(found: Iterable[Rows]) -> Selection:
    """Each series' least and greatest estimates and a failure: likely marks of a rare branch."""
    marks: dict[tuple[str, str], tuple[float, int]] = {}
    for rows in found:
        estimate = rows.values.get("estimate", np.zeros(len(rows.failed)))
        scores = {
            "least": -estimate,
            "greatest": estimate,
            "failed": np.where(rows.failed, 1, np.nan),
        }
        for kind, score in scores.items():
            if not np.isnan(score).all():
                row = np.nanargmax(score)
                mark = float(score[row]), int(rows.replication[row])
                marks[rows.key, kind] = max(mark, marks.get((rows.key, kind), mark))
    chosen: Selection = {}
    for (key, _), (_, replication) in marks.items():
        ranges.add(chosen, key, ranges.of([replication]))
    return chosen


@dataclass
class Findings:
    """What came of computing rows again."""

    checked: Selection = field(default_factory=dict)
    differences: dict[str, Difference] = field(default_factory=dict)  # each series' first
    data: dict[tuple[int, int], int] = field(default_factory=dict)  # by group and replication

    def replications(self) -> Selection:
        return {key: ranges.of([one.replication]) for key, one in self.differences.items()}


def compute_again(
    runner: Runner,
    stored: Iterable[Rows],
    findings: Findings | None = None,
    *,
    avoid: Mapping[int, str] | None = None,
) -> Findings:
    """Compare rows with what the plan's functions give now. Adds to `findings`, if given."""
    findings = findings or Findings()
    for batch in contents.in_batches(stored, by_versions=False):
        by_key: dict[str, list[Rows]] = {}
        for rows in batch:
            by_key.setdefault(rows.key, []).append(rows)
        selection = contents.replications_in(batch)
        # Starting a worker takes about a second, which a small check would not win back.
        seconds = sum(rows.details.seconds + rows.details.generator_seconds for rows in batch)
        workers = min(runner.workers, max(runner.pool.size, math.ceil(seconds)))
        for outcome in runner.compute(selection, workers=workers, avoid=avoid, backwards=True):
            for fresh in outcome.rows:
                own = fresh.details.ranges
                ranges.add(findings.checked, fresh.key, own)
                findings.data[outcome.group, own[-1][1] - 1] = outcome.last_data
                for rows in by_key[fresh.key]:
                    if difference := first_difference(rows, fresh):
                        findings.differences.setdefault(fresh.key, difference)
    return findings
