"""Replications in memory: a row for each cell and a column for each replication.

A cell is one scenario, method and estimand. Lining replications up is what pairs the methods.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Bools, Floats
from simstudy.store.failure import PROMISES, problems
from simstudy.store.manifest import Level

ABSENT, FAILED, OK, FLAGGED = range(4)
_BLOCK = 1_000_000  # entries of each array, unless one cell alone has more


class Cell(NamedTuple):
    scenario: int
    method: str
    estimand: str
    level: float
    length: int  # the last replication that it may have


class Block:
    def __init__(self, cells: int, length: int) -> None:
        self.state = np.zeros((cells, length), np.uint8)
        self.messages: list[str] = [""]
        self._message: NDArray[np.int32] | None = None
        self._values: dict[str, Floats] = {}

    @property
    def ok(self) -> Bools:
        return self.state >= OK

    @property
    def message(self) -> NDArray[np.int32]:
        """Each entry's position in `messages`."""
        if self._message is None:
            self._message = np.zeros(self.state.shape, np.int32)
        return self._message

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __getitem__(self, name: str) -> Floats:
        """A column of the store. One that is all missing takes no memory."""
        return self._values.get(name, np.broadcast_to(np.nan, self.state.shape))

    def put(self, name: str, where: slice | NDArray[np.intp], values: Floats | float) -> None:
        """Set entries, by their position in the flattened block."""
        if name not in self._values:
            if np.isnan(values).all():
                return
            self._values[name] = np.full(self.state.shape, np.nan)
        self._values[name].ravel()[where] = values

    def apply_failure_rule(self, with_messages: bool) -> None:
        """Fail entries by the rule. A cell promises whatever any of its successes has."""
        ok = self.ok
        promised: dict[str, Any] = {
            name: (ok & ~np.isnan(self[name])).any(axis=1, keepdims=True)
            for name in PROMISES
            if name in self
        }
        for message, broken in problems(self._values, promised):
            if (broken := broken & ok).any():
                self.state[broken] = FAILED
                ok &= ~broken
                if with_messages:
                    self.message[broken] = len(self.messages)
                    self.messages.append(message)


class Source(Protocol):
    """Where replications come from: the store, or a user's table."""

    factors: dict[str, list[Level]]
    scenarios: list[dict[str, Level]]
    cells: list[Cell]
    metrics: list[str]  # `read` takes each as the column `metric_NAME`

    def read(self, cells: Sequence[Cell], columns: Sequence[str]) -> Block: ...


def batches(cells: Sequence[Cell], metrics: int = 0) -> Iterator[Sequence[Cell]]:
    """Runs of cells that fit in one block, so that memory does not grow with the study."""
    most = _BLOCK // (1 + metrics // 6)  # each metric is one more array
    first = longest = 0
    for index, cell in enumerate(cells):
        longest = max(longest, cell.length)
        if index > first and (index + 1 - first) * longest > most:
            yield cells[first:index]
            first, longest = index, cell.length
    if cells:
        yield cells[first:]
