"""Rows on their way between a worker and the store. Workers import this, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Bools, Floats, Ints
from simstudy.store import ranges
from simstudy.store.ranges import Range

VALUES = ("truth", "estimate", "se", "lower", "upper", "p_value")
COLUMNS = ("replication", "method", "estimand", *VALUES, "status", "message")
THETA = "theta"  # the estimand of a truth that has no name
METRIC = "metric_"  # a metric's column is this and its name
CRASHED = 0.0  # in `Details.killed`, in place of a time limit


class Label(NamedTuple):
    """What a row is about. A failure can come before the variants or estimands are known."""

    variant: str | None  # "" for a method without variants; None stands for all of them
    estimand: str | None
    estimated: bool  # false where the row only carries a failure


@dataclass
class Details:
    """What there is to know about some rows of one series, apart from their values.

    Attributes
    ----------
    ranges
        The replications that were run.
    seconds, generator_seconds
        The time in the method, and its share of the time in the generator.
    setup_seconds
        The time that the scenario's setup takes, once for any number of rows.
    versions
        Of the libraries that computed the rows.
    inputs
        The digest of each file that the rows depend on.
    outputs
        Files that look like inputs, but that the study itself writes.
    killed
        The replications that ended their worker, each with its time limit or `CRASHED`.
    omitted
        Estimands that have a truth, and that the method gave no estimate of.
    kept
        Whether the user kept the rows across an edit.
    """

    ranges: list[Range]
    seconds: float = 0.0
    generator_seconds: float = 0.0
    setup_seconds: float = 0.0
    versions: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    killed: dict[int, float] = field(default_factory=dict)
    omitted: list[str] = field(default_factory=list)
    kept: bool = False


def combined(all_details: Sequence[Details]) -> Details:
    """The details of several sets of rows of one series, taken together."""
    if len(all_details) == 1:
        return all_details[0]
    return Details(
        ranges=ranges.union(one for details in all_details for one in details.ranges),
        seconds=sum(details.seconds for details in all_details),
        generator_seconds=sum(details.generator_seconds for details in all_details),
        setup_seconds=max(details.setup_seconds for details in all_details),
        versions=all_details[0].versions,
        inputs={k: v for details in all_details for k, v in details.inputs.items()},
        outputs=sorted({name for details in all_details for name in details.outputs}),
        killed={k: v for details in all_details for k, v in details.killed.items()},
        omitted=sorted({name for details in all_details for name in details.omitted}),
        kept=any(details.kept for details in all_details),
    )


class Rows(NamedTuple):
    """Some replications of one series. The arrays have an entry for each row."""

    key: str
    details: Details
    labels: list[Label]
    label: Ints  # positions in `labels`
    replication: Ints
    values: dict[str, Floats]  # a column that is absent is missing in every row
    failed: Bools
    message: NDArray[np.object_] | None  # None where no row has one

    def select(self, wanted: list[Range]) -> "Rows":
        """The rows of some replications."""
        before = self.details
        left = ranges.intersect(before.ranges, wanted)
        if left == before.ranges:
            return self
        edges = np.ravel(left)
        share = ranges.size(left) / ranges.size(before.ranges)
        details = replace(
            before,
            ranges=left,
            seconds=share * before.seconds,
            generator_seconds=share * before.generator_seconds,
            killed={k: v for k, v in before.killed.items() if edges.searchsorted(k, "right") % 2},
        )
        chosen = np.flatnonzero(edges.searchsorted(self.replication, "right") % 2)
        return self._replace(
            details=details,
            label=self.label[chosen],
            replication=self.replication[chosen],
            values={name: column[chosen] for name, column in self.values.items()},
            failed=self.failed[chosen],
            message=None if self.message is None else self.message[chosen],
        )
