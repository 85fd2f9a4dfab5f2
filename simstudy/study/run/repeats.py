"""Repeat some of a run's new rows in another process, to expose hidden state and unseeded draws."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from simstudy._util.text import scenario_text
from simstudy.errors import InputError
from simstudy.store import contents, ranges
from simstudy.store.compare import Difference
from simstudy.store.ranges import Range, Selection
from simstudy.store.rows import Details, Rows
from simstudy.study.run import checks
from simstudy.study.run.checks import Findings
from simstudy.study.run.runner import Runner
from simstudy.study.worker.tasks import Outcome

_REMEDY = (
    "It keeps state between calls, such as a cache of simulated values or a warm start, or it "
    "draws unseeded numbers, as `default_rng()` does. Give it a parameter `rng` and draw from "
    "that, or pass that on as `random_state`; give a simulation that it caches a fixed seed. If "
    "it cannot repeat itself, as with timings, add `repeatable: false` to its entry."
)


class _Latest(NamedTuple):
    """The segment of a group that has its highest replication so far."""

    span: Range
    worker: str
    last_data: int


class Repeats:
    """Remembers who computed the new rows, and has others compute a sample of them again."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.plan = runner, runner.plan
        self.new: Selection = {}  # all that this run has computed
        self.count = 0  # of calls repeated
        self._latest: dict[int, _Latest] = {}
        self._failures: dict[str, tuple[str, int]] = {}  # each method's first, from a cluster

    def note(self, outcome: Outcome, remote: bool) -> None:
        latest = _Latest(outcome.rows[0].details.ranges[0], outcome.worker, outcome.last_data)
        self._latest[outcome.group] = max(latest, self._latest.get(outcome.group, latest))
        for rows in outcome.rows:
            ranges.add(self.new, rows.key, rows.details.ranges)
            if remote and rows.failed.any():  # perhaps for want of a file that stayed here
                failure = rows.key, int(rows.replication[rows.failed.argmax()])
                self._failures.setdefault(self.plan.series[rows.key].label, failure)

    def check(
        self,
        held: Mapping[str, Sequence[Details]],
        read: Callable[[Selection], Iterable[Rows]],
        *,
        earliest: bool = False,
    ) -> Findings:
        """Repeat each series' last replications or, with `earliest`, its first.

        `held` describes the new rows, and `read` gives any of them.
        """
        held = {key: held[key] for key in self.new if self.plan.series[key].repeatable}
        rows = ranges.common(contents.finished(held), self.new)
        chosen = checks.sample(self.plan, rows, held, None)
        if earliest:
            chosen = {key: ranges.take(rows[key], ranges.size(own)) for key, own in chosen.items()}
        for key, number in self._failures.values():
            failed = ranges.intersect(rows.get(key, []), ranges.of([number]))
            ranges.add(chosen, key, failed)
        avoid = {group: latest.worker for group, latest in self._latest.items()}
        findings = checks.compute_again(self.runner, read(chosen), avoid=avoid)
        self.count += ranges.total(findings.checked)
        return findings

    def affected(self, findings: Findings) -> set[str]:
        """Every series of the functions that did not repeat themselves."""
        if self._generator_differs(findings):
            return set(self.plan.series)
        return self.plan.with_same_method(set(findings.differences))

    def error(self, findings: Findings, cause: str = "") -> InputError:
        """The error that names the function and the remedy."""
        differences = findings.differences
        guilty = [key for key in self.plan.series if key in differences]
        by_generator = self._generator_differs(findings)
        series = self.plan.series[guilty[0]]
        label = None if by_generator else series.label
        name = self.plan.function_names[label or ""]
        step = series.generator if by_generator else series.method
        helpers = {
            "setup": self.plan.config.setup and "setup" in step.call.arguments,
            "score": step.call.score,
        }
        if served_by := [role for role, used in helpers.items() if used]:
            name += f", or its {' or '.join(served_by)},"
        problem = f"{name} gave different results when {self._where(differences[guilty[0]])}. "
        problem += cause or _REMEDY
        others = {self.plan.series[key].label for key in guilty} - {series.label}
        if others and not by_generator:
            problem += f" The same goes for {', '.join(sorted(others))}."
        return self.plan.error(label, None, problem)

    def _where(self, difference: Difference) -> str:
        scenario = self.plan.scenarios[self.plan.series[difference.key].scenario]
        where = scenario_text(scenario.levels)
        return (
            f"replication {difference.replication}{where and f' of {where}'} was run again in "
            f"another process ({difference.text})"
        )

    def _generator_differs(self, findings: Findings) -> bool:
        if any(difference.column == "truth" for difference in findings.differences.values()):
            return True
        for group, latest in self._latest.items():
            differs = not findings.differences.keys().isdisjoint(self.plan.groups[group].methods)
            data = findings.data.get((group, latest.span[1] - 1), latest.last_data)
            if differs and data != latest.last_data:
                return True
        return False
