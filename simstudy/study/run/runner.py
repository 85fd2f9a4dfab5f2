"""Compute any replications of a plan, on this machine or on a cluster. Nothing here stores them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from itertools import chain, takewhile
from typing import TYPE_CHECKING

from joblib import cpu_count

from simstudy.errors import RunError
from simstudy.store import ranges
from simstudy.store.ranges import Selection
from simstudy.store.rows import METRIC
from simstudy.study.plan.plan import Plan
from simstudy.study.run import schedule
from simstudy.study.run.inputs import Inputs
from simstudy.study.run.pool import Pool
from simstudy.study.run.provenance import library_versions
from simstudy.study.worker.tasks import Outcome

if TYPE_CHECKING:
    from simstudy.study.run.cluster import Cluster


class Runner:
    """Owns the worker processes, and what it has learnt of the calls' costs and files."""

    def __init__(self, plan: Plan, jobs: int | None) -> None:
        self.plan, self.workers = plan, jobs or cpu_count()
        self.pool = Pool(plan.briefing)
        self.costs = schedule.Costs()
        self.inputs = Inputs(plan)
        self.truths: dict[str, None] = {}  # the estimands that the generator has given
        self.metrics: set[str] = set()  # that any function has given
        self.succeeded: set[str] = set()  # the labels of methods that have given a result

    def close(self) -> None:
        self.pool.close()

    def restart(self) -> None:
        """Replace the workers by ones that have run nothing."""
        self.pool.close()
        self.pool = Pool(self.plan.briefing)

    def follow(self, plan: Plan) -> None:
        """Go on to a plan of the same study with other levels, keeping the workers if they fit.

        What is known of the files stays, since a worker may still hold one in memory.
        """
        before, self.plan = self.plan, plan
        for name, known in before.briefing.sources.items():
            if plan.briefing.sources.get(name) != known:
                raise RunError(f"{name} was edited during the run. Run the study again.")
        self.inputs.plan, self.costs = plan, schedule.Costs()
        if plan.briefing != before.briefing:
            self.restart()

    @property
    def versions(self) -> dict[str, str]:
        return library_versions(*self.plan.briefing.libraries)

    def compute(
        self,
        selection: Selection,
        *,
        workers: int | None = None,
        cluster: "Cluster | None" = None,
        avoid: Mapping[int, str] | None = None,
        backwards: bool = False,
        pause: Callable[[], bool] = lambda: False,
    ) -> Iterator[Outcome]:
        """Give the outcomes of some replications as they finish.

        Parameters
        ----------
        selection
            The replications. Each group's first one goes ahead of the rest, so that faults in
            any scenario show early.
        workers
            How many processes to use, if fewer than all.
        cluster
            Where to compute, if not on this machine.
        avoid
            For some groups, a worker that must not compute them.
        backwards
            Take the groups in reverse order, as a check does.
        pause
            Once this is true, no more tasks start.
        """
        left = ranges.without(selection, {})
        # A task hands back what it has after a few seconds, so there may be several rounds.
        while left and not pause():
            count = cluster.workers if cluster else min(workers or self.workers, ranges.total(left))
            firsts = {
                key: ranges.take(own, 1) for key, own in left.items() if key not in self.costs.tried
            }
            ahead = schedule.segments(self.plan.groups, firsts)
            rest = schedule.segments(self.plan.groups, ranges.without(left, firsts))
            if backwards:
                stages = [ahead[::-1], rest[::-1]]
            else:
                # Workers start on unlike scenarios, so any state that they keep from those differs.
                ahead = schedule.from_both_ends(ahead)
                stages = [*([segment] for segment in ahead[:count]), ahead[count:], rest]
            # Each stage is cut into tasks only when it is reached, and the costs are known.
            cut = (schedule.tasks(stage, self.costs, count, avoid or {}) for stage in stages)
            tasks = takewhile(lambda _: not pause(), chain.from_iterable(cut))
            with closing(cluster.map(tasks) if cluster else self.pool.map(tasks, count)) as results:  # type: ignore[type-var]
                for outcomes in results:
                    self.inputs.look_for_edits()
                    for outcome in outcomes:
                        self._note(outcome)
                        for rows in outcome.rows:
                            left[rows.key] = ranges.subtract(left[rows.key], rows.details.ranges)
                        yield outcome
            left = ranges.without(left, {})

    def _note(self, outcome: Outcome) -> None:
        if fault := outcome.fault:
            label = self.plan.series[fault.key].label if fault.key else None
            raise self.plan.error(label, fault.option, fault.problem)
        self.costs.note(outcome)
        self.inputs.note(outcome)
        self.truths.update(dict.fromkeys(outcome.truths))
        for rows in outcome.rows:
            rows.details.versions = rows.details.versions or self.versions
            self.metrics.update(k.removeprefix(METRIC) for k in rows.values if k.startswith(METRIC))
            label = self.plan.series[rows.key].label
            if label not in self.succeeded and not rows.failed.all():
                self.succeeded.add(label)
