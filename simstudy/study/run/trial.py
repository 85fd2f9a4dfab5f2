"""Try a study briefly before committing to it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from simstudy._util.text import scenario_text
from simstudy.errors import InputError, RunError, suggest
from simstudy.store.ranges import Range
from simstudy.store.rows import Rows
from simstudy.study.plan.planner import Plan
from simstudy.study.plan.series import Ledger
from simstudy.study.run import schedule
from simstudy.study.worker.tasks import Backend, Outcome, Segment

_PATIENCE = 50  # failures, with no success, that stop a run
_KILLED = 10  # what a crash or a timeout counts as: they are slow to repeat


def raise_fault(outcome: Outcome, ledger: Ledger) -> None:
    if fault := outcome.fault:
        raise ledger.plan.error(ledger.labels.get(fault.key or ""), fault.option, fault.problem)


def trial(
    ledger: Ledger,
    backend: Backend,
    missing: dict[str, list[Range]],
    costs: schedule.Costs,
    succeeded: set[str],
) -> Iterator[Outcome]:
    """Run each series once, and go on while a method has not yet succeeded anywhere.

    Such a method's failures are held back, so that a missing package or a typo leaves no rows.
    """
    labels = ledger.labels
    proven = {labels[key] for key in succeeded & labels.keys()}
    held: dict[str, list[Rows]] = {}
    attempts: Counter[str] = Counter()
    tracebacks: dict[str, str] = {}
    todo = {key: schedule.first_of(left, 1) for key, left in missing.items()}
    repeat, count = _first_jobs(schedule.segments(ledger.jobs, todo), labels), 1
    while segments := schedule.segments(ledger.jobs, todo):
        tasks = schedule.tasks(segments, costs, backend.workers)
        for outcome in backend.map(task._replace(trial=True, repeat=repeat) for task in tasks):
            raise_fault(outcome, ledger)
            costs.note(outcome)
            schedule.remove(todo, outcome)
            schedule.remove(missing, outcome)
            for rows in outcome.rows:
                label = labels[rows.key]
                held.setdefault(label, []).append(rows)
                attempts[label] += rows.stop - rows.start + _KILLED * (rows.key in outcome.killed)
                if rows.succeeded:
                    proven.add(label)
                if rows.key in outcome.tracebacks:
                    tracebacks.setdefault(rows.key, outcome.tracebacks[rows.key])
            outcome.rows = [rows for label in proven & held.keys() for rows in held.pop(label)]
            yield outcome
        if not any(todo.values()):
            count *= 2
            doubtful = {label for label in held if attempts[label] < _PATIENCE}
            todo = {
                k: schedule.first_of(v, count) for k, v in missing.items() if labels[k] in doubtful
            }
    for label, failures in held.items():
        raise _hopeless(label, failures, tracebacks, ledger)


def check_estimands(plan: Plan, known: Iterable[str]) -> None:
    known = dict.fromkeys(known)
    for name in plan.config.estimands or ():
        if name not in known:
            problem = f"the generator has no truth called {name!r}. {suggest(name, known)}"
            raise plan.origin.error(("estimands",), problem)


def _first_jobs(segments: list[Segment], labels: dict[str, str]) -> frozenset[int]:
    """The first job of each method: running those twice is enough to show stray randomness."""
    return frozenset({labels[k]: s.job for s in reversed(segments) for k in s.methods}.values())


def _hopeless(
    label: str, failures: list[Rows], tracebacks: dict[str, str], ledger: Ledger
) -> InputError | RunError:
    first = min(failures, key=lambda rows: rows.start)
    column = next(iter(first.columns.values()))
    message = str(column.message[0]) if column.message is not None else ""
    who = "The generator" if message.startswith("generator: ") else f"The method {label}"
    count = sum(rows.stop - rows.start for rows in failures)
    index = next(i for i, keys in enumerate(ledger.keys) if first.key in keys.values())
    where = scenario_text(ledger.plan.scenarios[index].levels)
    return RunError(
        f"{who} failed on all of its first {count} replications, so the run stopped. "
        f"In replication {first.start}{where and f' of {where}'}:\n\n"
        f"{tracebacks.get(first.key, message)}"
    )
