"""Turn what a generator and a method return into rows."""

from collections.abc import Callable, Collection, Mapping
from math import inf, nan
from typing import Any

import numpy as np

from simstudy._util.arrays import Bools, Floats
from simstudy.contract import Estimate
from simstudy.errors import OptionError
from simstudy.store.failure import problems
from simstudy.store.rows import METRIC, VALUES, Details, Label, Rows
from simstudy.study.worker.metrics import check_name, joined_metrics, metric_values
from simstudy.study.worker.returned import FIELDS, ContractError, Truth, components, joined, kind_of

_LONGEST_MESSAGE = 500
_WIDTH = 2 + len(VALUES)  # a row's label and replication, then its values


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


class Collector:
    """The rows of one series over one segment. No metric may have one of the `taken` names."""

    def __init__(self, taken: Collection[str] = ()) -> None:
        self.seconds, self._taken = 0.0, taken
        self._metrics: dict[str, dict[int, float]] = {}  # by name, then by row
        self._labels: dict[tuple[str | None, str | None, bool], int] = {}
        self._flat: list[float | None] = []  # row after row
        self._failures: dict[int, str] = {}  # by row
        self._notes: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._flat) // _WIDTH

    def add(self, replication: int, result: Any, truth: Truth, of_sample: Any = None) -> None:
        """Add a method's result. `of_sample` has the metrics of its data set."""
        if isinstance(result, Estimate):
            self._estimate(replication, "", result, truth, of_sample)
        elif not isinstance(result, Mapping) or not result:
            raise ContractError(
                f"a method must return an Estimate or a dict of them, not {kind_of(result)}"
            )
        else:
            for variant, estimate in result.items():
                try:
                    if isinstance(estimate, Exception):
                        raise estimate
                    if not isinstance(estimate, Estimate):
                        raise ContractError(f"{variant} is {kind_of(estimate)}, not an Estimate")
                    self._estimate(replication, str(variant), estimate, truth, of_sample)
                except OptionError:
                    raise
                except Exception as error:
                    self.fail(replication, describe_error(error), truth, str(variant))

    def fail(
        self, replication: int, message: str, truth: Truth | None, variant: str | None = None
    ) -> None:
        for name, value in truth.items() if truth else [(None, nan)]:
            self._failures[len(self)] = message
            label = self._labels.setdefault((variant, name, False), len(self._labels))
            self._flat += label, replication, value, None, None, None, None, None

    def flag(self, replication: int, warned: str) -> None:
        """Add the warnings of a call to its rows, which are the last ones."""
        row = len(self) - 1
        while row >= 0 and self._flat[row * _WIDTH + 1] == replication:
            self._notes[row] = joined(self._notes.get(row), warned)
            row -= 1

    def _estimate(
        self, replication: int, variant: str, result: Estimate, truth: Truth, of_sample: Any
    ) -> None:
        found = components(result, truth)
        if result.metrics is not None or of_sample:
            found = list(found)
            self._add_metrics(
                joined_metrics(result.metrics, of_sample or {}), [row[0] for row in found]
            )
        for name, estimate, se, lower, upper, p_value, note, failure in found:
            if note:
                self._notes[len(self)] = note
            if failure:
                self._failures[len(self)] = failure
            if lower is None and upper is not None:
                lower = -inf
            elif upper is None and lower is not None:
                upper = inf
            label = self._labels.setdefault((variant, name, True), len(self._labels))
            self._flat += label, replication, truth.get(name), estimate, se, lower, upper, p_value

    def _add_metrics(self, metrics: Any, names: list[str]) -> None:
        """For the rows that come next. All are read first, so that a bad one leaves no trace."""
        for name, values in list(metric_values(metrics, names, "an Estimate's `metrics`")):
            if name not in self._metrics:
                check_name(name, self._taken)
            self._metrics.setdefault(name, {}).update(enumerate(values, len(self)))

    def rows(self, key: str, details: Details, redact: Callable[[str], str]) -> Rows:
        """Apply the rule for a failed row, and give what was collected."""
        label, replication, *columns = np.array(self._flat, float).reshape(-1, _WIDTH).T.copy()
        values = dict(zip(VALUES, columns, strict=True))
        failures, notes = self._failures, self._notes
        given_as_nan = {name: self._given_as_nan(name, values[name]) for name in FIELDS}
        for message, broken in problems(values, given_as_nan):
            for row in broken.nonzero()[0].tolist():
                failures.setdefault(row, message)
        for row in self._untested(values, given_as_nan["p_value"]):
            failures.setdefault(row, "the p-value is missing")
        for name, by_row in self._metrics.items():
            values[METRIC + name] = np.full(len(self), nan)
            values[METRIC + name][list(by_row)] = list(by_row.values())
        for name, word in (("se", "standard error"), ("p_value", "p-value")):
            for row in given_as_nan[name].nonzero()[0].tolist():
                if row not in failures:
                    notes.setdefault(row, f"the {word} is missing")
        failed = np.zeros(len(self), bool)
        failed[list(failures)] = True
        messages = np.full(len(self), None) if failures or notes else None
        for row in failures.keys() | notes.keys():
            text = redact(joined(failures.get(row), notes.get(row)))
            messages[row] = text  # type: ignore[index]
        labels = [Label(*one) for one in self._labels]
        return Rows(
            key,
            details,
            labels,
            label.astype(int),
            replication.astype(int),
            values,
            failed,
            messages,
        )

    def _untested(self, values: Mapping[str, Floats], no_p_value: Bools) -> list[int]:
        """The rows of a test that has nothing else to show, and whose p-value is NaN."""
        empty = no_p_value & np.isnan(values["estimate"]) & np.isnan(values["lower"])
        return [int(row) for row in empty.nonzero()[0]]

    def _given_as_nan(self, name: str, column: Any) -> Any:
        """In `column`, a field that the method left out is NaN too."""
        missing = np.isnan(column)
        if missing.any():
            given = self._flat[2 + VALUES.index(name) :: _WIDTH]
            missing &= given.count(None) < len(given) and np.not_equal(given, None)  # type: ignore[call-overload]
        return missing


def shortened(message: str) -> str:
    """At most 500 characters, all of which a file can hold."""
    return message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
