"""Cut what is left to do into tasks of about equal time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from simstudy.store import ranges
from simstudy.store.ranges import Range
from simstudy.study.plan.plan import Group
from simstudy.study.worker.tasks import Outcome, Segment, Task

_TASK_SECONDS = 0.4  # long enough to hide a task's overhead, short enough to lose and to wait for
_SHORTEST = 0.02  # tasks shrink to this near the end, so that the workers finish together
_SEGMENT_SECONDS = 2e-4  # the overhead of a segment
_MOST_REPLICATIONS = 50_000


def segments(groups: Sequence[Group], missing: Mapping[str, list[Range]]) -> list[Segment]:
    """Runs of replications that the same methods lack, so that each data set is drawn once."""
    found = []
    for index, group in enumerate(groups):
        starts: dict[int, list[str]] = {}
        for key in group.methods:
            for edges in missing.get(key, ()):
                for edge in edges:
                    starts.setdefault(edge, []).append(key)
        lacking: set[str] = set()
        for start, stop in pairwise(sorted(starts)):
            lacking.symmetric_difference_update(starts[start])
            if lacking:
                methods = {key: call for key, call in group.methods.items() if key in lacking}
                found.append(Segment(index, group.generator, methods, start, stop))
    return found


class Costs:
    """The seconds that a replication of each group takes, as last measured."""

    def __init__(self) -> None:
        self.tried: set[str] = set()  # the series that have been run
        self._seconds: dict[int, float] = {}
        self.typical = _TASK_SECONDS

    def __getitem__(self, group: int) -> float:
        return self._seconds.get(group, self.typical)

    def note(self, outcome: Outcome) -> None:
        self.tried.update(rows.key for rows in outcome.rows)
        each = max(outcome.seconds / ranges.size(outcome.rows[0].details.ranges), 1e-6)
        killed = any(rows.details.killed for rows in outcome.rows)
        self._seconds[outcome.group] = _TASK_SECONDS if killed else each
        self.typical = each

    def total(self, todo: Iterable[Segment]) -> float:
        return sum(self[segment.group] * (segment.stop - segment.start) for segment in todo)


def from_both_ends(todo: Sequence[Segment]) -> list[Segment]:
    """The first, the last, the second, and so on."""
    pairs = zip(todo, reversed(todo), strict=True)
    return [segment for pair in pairs for segment in pair][: len(todo)]


def tasks(
    todo: Sequence[Segment], costs: Costs, workers: int, avoid: Mapping[int, str]
) -> Iterator[Task]:
    """`avoid` names, for some groups, a worker that must not get them."""
    by_worker: dict[str | None, list[Segment]] = {}
    for segment in todo:
        by_worker.setdefault(avoid.get(segment.group), []).append(segment)
    for worker, own in by_worker.items():
        yield from (task._replace(avoid=worker) for task in _tasks(own, costs, workers))


def _tasks(todo: Sequence[Segment], costs: Costs, workers: int) -> Iterator[Task]:
    """Made as they are asked for, so that each uses the latest costs."""
    later = [0.0] * (len(todo) + 1)
    for index in reversed(range(len(todo))):
        later[index] = later[index + 1] + costs.total(todo[index : index + 1])
    batch: list[Segment] = []
    seconds = 0.0
    for index, segment in enumerate(todo):
        start = segment.start
        while start < segment.stop:
            each = costs[segment.group]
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
