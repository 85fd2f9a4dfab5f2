"""Cut what is left to do into tasks of about equal time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from simstudy.store import ranges
from simstudy.store.ranges import Range
from simstudy.study.plan.series import Job
from simstudy.study.worker.tasks import Outcome, Segment, Task

_TASK_SECONDS = 0.4  # long enough to hide a task's overhead, short enough to lose and to wait for
_SHORTEST = 0.02  # tasks shrink to this near the end, so that the workers finish together
_SEGMENT_SECONDS = 2e-4  # the overhead of a segment
_MOST_REPLICATIONS = 50_000


def segments(jobs: Sequence[Job], missing: Mapping[str, list[Range]]) -> list[Segment]:
    """Runs of replications that the same methods lack, so that each data set is drawn once."""
    found = []
    for index, job in enumerate(jobs):
        starts: dict[int, list[str]] = {}
        for key in job.methods:
            for edges in missing.get(key, ()):
                for edge in edges:
                    starts.setdefault(edge, []).append(key)
        lacking: set[str] = set()
        for start, stop in pairwise(sorted(starts)):
            lacking.symmetric_difference_update(starts[start])
            if lacking:
                methods = {key: call for key, call in job.methods.items() if key in lacking}
                found.append(Segment(index, job.generator, methods, start, stop))
    return found


class Costs:
    """The seconds that a replication of each job takes, as last measured."""

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}
        self._typical = _TASK_SECONDS

    def __getitem__(self, job: int) -> float:
        return self._seconds.get(job, self._typical)

    def note(self, outcome: Outcome) -> None:
        if outcome.rows:
            each = max(outcome.seconds / (outcome.rows[0].stop - outcome.rows[0].start), 1e-6)
            self._seconds[outcome.job] = _TASK_SECONDS if outcome.killed else each
            self._typical = each

    def total(self, todo: Iterable[Segment]) -> float:
        return sum(self[segment.job] * (segment.stop - segment.start) for segment in todo)


def tasks(todo: Sequence[Segment], costs: Costs, workers: int) -> Iterator[Task]:
    """Made as they are asked for, so that each uses the latest costs."""
    later = [0.0] * (len(todo) + 1)
    for index in reversed(range(len(todo))):
        later[index] = later[index + 1] + costs.total(todo[index : index + 1])
    batch: list[Segment] = []
    seconds = 0.0
    for index, segment in enumerate(todo):
        start = segment.start
        while start < segment.stop:
            each = costs[segment.job]
            left = later[index + 1] + each * (segment.stop - start)
            budget = min(_TASK_SECONDS, max(_SHORTEST, left / (3 * workers)))
            count = min(int((budget - seconds) / each) + 1, _MOST_REPLICATIONS)
            batch.append(
                segment._replace(start=start, stop=min(start + max(count, 1), segment.stop))
            )
            seconds += each * (batch[-1].stop - start) + _SEGMENT_SECONDS
            start = batch[-1].stop
            if seconds >= budget or start < segment.stop:
                yield Task(batch)
                batch, seconds = [], 0.0
    if batch:
        yield Task(batch)


def first_of(missing: list[Range], count: int) -> list[Range]:
    """At most the first `count` replications, for a trial."""
    return [(start, min(stop, start + count)) for start, stop in missing[:1]]


def remove(missing: dict[str, list[Range]], outcome: Outcome) -> int:
    """Take what was done off `missing`, and return how many calls of a method that was."""
    for rows in outcome.rows:
        missing[rows.key] = ranges.subtract(missing[rows.key], [(rows.start, rows.stop)])
    return sum(rows.stop - rows.start for rows in outcome.rows)
