"""Stop a run early for an evident bug, and never for a method that merely often fails."""

from collections import Counter
from collections.abc import Collection, Iterable

from simstudy._util.text import scenario_text
from simstudy.config.measure_names import check_measures
from simstudy.errors import RunError, suggest
from simstudy.store import ranges
from simstudy.store.rows import CRASHED, Rows
from simstudy.study.plan.plan import Plan
from simstudy.study.worker.tasks import Outcome

PATIENCE = 50  # calls, each ending in an evident bug, that stop a run
_CRASH = 10  # what a crash counts as, since it is slow to repeat


class Trial:
    """Watches each method until one of its calls does not end in an evident bug."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._cleared: set[str] = set()
        self._calls: Counter[str] = Counter()
        self._crashes: Counter[str] = Counter()
        self._first: dict[str, tuple[Rows, str]] = {}  # with its traceback

    def clear(self, labels: Iterable[str]) -> None:
        self._cleared.update(labels)

    def note(self, outcome: Outcome) -> None:
        for rows in outcome.rows:
            if (label := self.plan.series[rows.key].label) in self._cleared:
                continue
            calls = ranges.size(rows.details.ranges)
            crashes = list(rows.details.killed.values()).count(CRASHED)
            if outcome.bugs.get(rows.key, 0) + crashes < calls or rows.message is None:
                self._cleared.add(label)
                continue
            self._calls[label] += calls
            self._crashes[label] += crashes
            traceback = outcome.tracebacks.get(rows.key, rows.message[0])
            self._first.setdefault(label, (rows, traceback))

    def suspects(self) -> list[str]:
        """The methods whose every call so far has ended in an evident bug."""
        # Copied first, because the threads that hand out tasks ask this too.
        return [label for label in list(self._first) if label not in self._cleared]

    def calls_left(self, label: str) -> int:
        """How many more such calls would settle it."""
        if self._crashes[label]:
            return min(1, PATIENCE // _CRASH - self._calls[label])
        return PATIENCE - self._calls[label]

    def error(self, label: str) -> RunError:
        rows, traceback = self._first[label]
        where = scenario_text(self.plan.scenarios[self.plan.series[rows.key].scenario].levels)
        in_generator = rows.message is not None and rows.message[0].startswith("generator: ")
        who = "The generator" if in_generator else f"The method {label}"
        return RunError(
            f"{who} failed on all of its first {self._calls[label]} replications, so the run "
            f"stopped. In replication {rows.replication[0]}{where and f' of {where}'}:\n\n"
            f"{traceback}"
        )


def check_estimands(plan: Plan, known: Iterable[str]) -> None:
    known = dict.fromkeys(known)
    for name in plan.config.estimands or ():
        if known and name not in known:
            problem = f"the generator has no truth called {name!r}. {suggest(name, known)}"
            raise plan.origin.error(("estimands",), problem)


def check_metrics(plan: Plan, known: Collection[str], succeeded: Collection[str]) -> None:
    """Refuse a measure that nothing gives, once every method has shown what it does give."""
    if plan.config.methods.keys() <= set(succeeded) and (
        found := check_measures(plan.config, known)
    ):
        raise plan.origin.error(*found)
