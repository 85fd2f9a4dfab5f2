"""A block of replications as the measures see it, and the one way that they average over it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy._util.arrays import Bools, Floats

if TYPE_CHECKING:  # the store would bring other libraries into every import of the registry
    from simstudy.store.block import Block

_SLICE = 2**16  # entries at a time: temporaries stay small, and in cache


class Measurement(NamedTuple):
    """A value, its Monte Carlo error and the replications behind it: a row for each cell."""

    value: Floats
    mcse: Floats
    n: Floats

    @property
    def variance(self) -> Floats:
        return self.mcse**2 * self.n


@dataclass
class Replications:
    """Arrays with a row for each cell and a column for each replication. Those in `use` count."""

    block: "Block"
    use: Bools
    level: Floats
    null: float = 0.0
    other: "Replications | None" = None  # the reference method's, in a comparison
    part: slice = field(default_factory=lambda: slice(None))  # of the replications

    def __getitem__(self, name: str) -> Floats:
        return self.block[name][:, self.part]

    @property
    def reference(self) -> "Replications":
        assert self.other is not None
        return replace(self.other, part=self.part)

    @property
    def error(self) -> Floats:
        return self["estimate"] - self["truth"]

    @property
    def deviation(self) -> Floats:
        """What varies about an estimate: its error, as the truth may vary too, or else itself."""
        return self["estimate"] - np.nan_to_num(self["truth"], posinf=0, neginf=0)

    @property
    def width(self) -> Floats:
        return self["upper"] - self["lower"]

    def covers(self, shift: Floats | float = 0.0) -> Bools:
        target = self["truth"] + shift
        return (self["lower"] <= target) & (target <= self["upper"])

    def is_significant(self) -> Bools:
        return self["p_value"] <= np.round(1 - self.level, 12)

    def excludes_null(self) -> Bools:
        return (self["lower"] > self.null) | (self["upper"] < self.null)

    def having(self, *names: str) -> "Replications":
        """The entries that have all of these columns."""
        use = self.use.copy()
        for side in filter(None, (self, self.other)):
            for name in names:
                use &= ~np.isnan(side[name]) if name in side.block else False
        return replace(self, use=use)

    def _slices(self) -> Iterator["Replications"]:
        step = max(_SLICE // len(self.use), 1024)
        for first in range(0, self.use.shape[1], step):
            yield replace(self, part=slice(first, min(first + step, self.use.shape[1])))

    def mean(self, function: Callable[["Replications"], Any]) -> Measurement:
        """The mean of a function of each replication, with its standard error."""
        n, total, squares = np.zeros((3, len(self.use), 1))
        for piece in self._slices():
            use = self.use[:, piece.part]
            if not (count := np.count_nonzero(use, axis=1, keepdims=True)).any():
                continue
            values = np.where(use, function(piece), 0.0)
            subtotal = values.sum(axis=1, keepdims=True)
            centre = subtotal / np.maximum(count, 1)
            values -= centre
            values *= use
            # Chan, Golub and LeVeque's update of a sum of squares.
            between = (
                (centre - total / np.maximum(n, 1)) ** 2 * n * count / np.maximum(n + count, 1)
            )
            squares = squares + np.einsum("ij,ij->i", values, values)[:, None] + between
            n, total = n + count, total + subtotal
        return Measurement(total / n, np.sqrt(squares / (n * (n - 1))), n)

    def share(self, event: Callable[["Replications"], Any]) -> Measurement:
        """The share of replications with an event, with its binomial standard error."""
        hits = sum((event(p) & self.use[:, p.part]).sum(axis=1) for p in self._slices())
        n = self.use.sum(axis=1)
        value = hits / n
        return Measurement(*np.array([value, np.sqrt(value * (1 - value) / n), n])[..., None])
