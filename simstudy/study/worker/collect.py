"""Turn what a method returns into rows, deciding which of them failed."""

from collections.abc import Mapping, Sequence
from math import inf, nan
from typing import Any

import numpy as np

from simstudy.contract import Estimate, Sample
from simstudy.store.rows import THETA, Column, Label, Rows

_LONGEST_MESSAGE = 500
Truth = dict[str, float]


class ContractError(TypeError):
    """A function returned something other than what it must."""


def truth_of(sample: Any) -> Truth:
    if not isinstance(sample, Sample):
        raise ContractError(f"a generator must return Sample(data, truth=...), not {_kind(sample)}")
    truth = sample.truth
    try:
        if isinstance(truth, float) or not hasattr(truth, "items"):
            return {THETA: float(truth)}  # type: ignore[arg-type]
        if found := {str(name): float(value) for name, value in truth.items()}:
            return found
    except (TypeError, ValueError):
        pass
    raise ContractError("the truth must be a number, or a mapping from names to numbers")


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _kind(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


class Collector:
    """The rows of one series over one segment."""

    def __init__(self) -> None:
        self.seconds = 0.0
        # For each label: the replication and the six values, row after row; then the messages.
        self._columns: dict[Any, tuple[list[float], dict[int, tuple[bool, str]]]] = {}

    def add(self, replication: int, result: Any, truth: Truth, warned: str) -> None:
        if isinstance(result, Estimate):
            self._estimate(replication, "", result, truth, warned)
        elif not isinstance(result, Mapping) or not result:
            raise ContractError(
                f"a method must return an Estimate or a dict of them, not {_kind(result)}"
            )
        else:
            for variant, estimate in result.items():
                try:
                    if isinstance(estimate, Exception):
                        raise estimate
                    if not isinstance(estimate, Estimate):
                        raise ContractError(f"{variant} is {_kind(estimate)}, not an Estimate")
                    self._estimate(replication, str(variant), estimate, truth, warned)
                except Exception as error:
                    self.fail(replication, describe_error(error), truth, str(variant))

    def fail(
        self, replication: int, message: str, truth: Truth | None, variant: str | None = None
    ) -> None:
        for name, value in truth.items() if truth else [(None, nan)]:
            self._row((variant, name, False), (replication, value, *[nan] * 5), True, message)

    def _row(self, label: Any, row: tuple[float, ...], failed: bool, message: str) -> None:
        values, messages = self._columns.get(label) or self._columns.setdefault(label, ([], {}))
        if message:
            text = message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
            messages[len(values) // 7] = failed, text
        values += row

    def _estimate(
        self, replication: int, variant: str, result: Estimate, truth: Truth, warned: str
    ) -> None:
        for name, estimate, se, lower, upper, p_value, note in _components(result, truth):
            problem = ""
            if lower is None and upper is None:
                lower = upper = nan
            else:
                lower, upper = -inf if lower is None else lower, inf if upper is None else upper
                if not lower <= upper:
                    problem = f"the interval is {'reversed' if lower > upper else 'missing'}"
            if not -inf < estimate < inf:
                problem = "the estimate is not finite"
            elif se is not None and se < 0:
                problem = "the standard error is negative"
            elif p_value is not None and (p_value < 0 or p_value > 1):
                problem = "the p-value is outside [0, 1]"
            elif not note and not problem and (se != se or p_value != p_value):
                note = f"the {'standard error' if se != se else 'p-value'} is missing"
            if problem or warned:
                note = "; ".join(filter(None, (problem, note, warned)))
            se, p_value = nan if se is None else se, nan if p_value is None else p_value
            row = replication, truth.get(name, nan), estimate, se, lower, upper, p_value
            self._row((variant, name, True), row, bool(problem), note)

    def rows(self, key: str, start: int, stop: int) -> Rows:
        columns = {}
        for label, (flat, messages) in self._columns.items():
            table = np.array(flat, float).reshape(-1, 7)
            failed = np.zeros(len(table), bool)
            texts = np.full(len(table), None) if messages else None
            if texts is not None:
                failed[list(messages)], texts[list(messages)] = zip(*messages.values(), strict=True)
            columns[Label(*label)] = Column(
                table[:, 0].astype(np.int64), table[:, 1:], failed, texts
            )
        return Rows(key, start, stop, self.seconds, columns)


def _components(result: Estimate, truth: Truth) -> Any:
    """For each estimand: its name, five numbers or Nones, and its note."""
    fields = result.estimate, result.se, result.lower, result.upper, result.p_value
    if result.estimate is None:
        raise ContractError("the estimate is None")
    given: Any = result.names
    if given is None and len(truth) > 1 and hasattr(result.estimate, "iloc"):
        given = result.estimate.index  # type: ignore[union-attr]
    if given is None:
        if len(truth) > 1:
            raise ContractError(f"give the Estimate `names=`: the truth has {', '.join(truth)}")
        numbers = [
            x if x is None else float(x) if isinstance(x, float) else _one(x) for x in fields
        ]
        return [(*truth, *numbers, str(result.note or ""))]
    names = [given] if isinstance(given, str) else [str(name) for name in given]
    if len(names) == 1 and len(truth) == 1 and THETA in truth:
        names = [THETA]
    if truth.keys().isdisjoint(names):
        raise ContractError(f"no name of {names} is among the truth's: {', '.join(truth)}")
    if len(set(names)) < len(names):
        raise ContractError(f"the names {names} are not all different")
    columns = [[None] * len(names) if x is None else _many(x, names) for x in fields]
    note = "" if result.note is None else result.note
    notes = [note] * len(names) if isinstance(note, str) else list(note)
    if any(len(column) != len(names) for column in (*columns, notes)):
        raise ContractError(f"each field of the Estimate needs {len(names)} values, one per name")
    return zip(names, *columns, map(str, notes), strict=True)


def _many(value: Any, names: Sequence[str] = ()) -> Any:
    if hasattr(value, "iloc") and sorted(labels := list(map(str, value.index))) == sorted(names):
        value = value.iloc[list(map(labels.index, names))]  # a Series goes by its labels
    return np.asarray(value, float).ravel().tolist()


def _one(value: Any) -> float:
    if len(values := _many(value)) != 1:
        raise ContractError(f"an Estimate of {len(values)} values needs `names=`")
    return float(values[0])
