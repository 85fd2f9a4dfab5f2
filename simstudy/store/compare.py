"""Whether two computations of the same replications agree."""

from typing import NamedTuple

import numpy as np

from simstudy._util.arrays import Bools, Floats, Ints
from simstudy.store import ranges
from simstudy.store.rows import Rows

ROUNDING = 1.5e-8  # half the digits of a double, as in R's all.equal
_ON_THE_SCALE_OF_SE = ("estimate", "lower", "upper")


class Difference(NamedTuple):
    """A replication that came out in two ways."""

    key: str
    replication: int
    column: str
    text: str  # says what the two values are


def first_difference(one: Rows, other: Rows) -> Difference | None:
    """Compare the replications that both have, up to rounding.

    Messages are not compared, since a library may warn only once in a process. Nor are crashes
    and time-outs, which depend on the machine.
    """
    killed = ranges.of([*one.details.killed, *other.details.killed])
    common = ranges.subtract(ranges.intersect(one.details.ranges, other.details.ranges), killed)
    if not common:
        return None
    one, other = one.select(common), other.select(common)
    codes = {label: code for code, label in enumerate({*one.labels, *other.labels})}

    def row_ids(rows: Rows) -> Ints:
        label = np.array([codes[label] for label in rows.labels])[rows.label]
        return np.asarray((rows.replication * len(codes) + label) * 2 + rows.failed)

    ids, other_ids = row_ids(one), row_ids(other)
    if len(unmatched := np.setxor1d(ids, other_ids, assume_unique=True)):
        replication = int(unmatched[0]) // (2 * len(codes))
        text = f"{_result(one, replication)} against {_result(other, replication)}"
        return Difference(one.key, replication, "status", text)

    order, other_order = ids.argsort(), other_ids.argsort()
    se = np.nan_to_num(_column(one, "se")[order], posinf=0)
    for name in dict.fromkeys(["truth", *one.values, *other.values]):
        a, b = _column(one, name)[order], _column(other, name)[other_order]
        apart = _apart(a, b, se if name in _ON_THE_SCALE_OF_SE else 0.0) & ~one.failed[order]
        if apart.any():
            row = apart.argmax()
            text = f"{name} {a[row]:.10g} against {b[row]:.10g}"
            return Difference(one.key, int(one.replication[order[row]]), name, text)
    return None


def _column(rows: Rows, name: str) -> Floats:
    return rows.values[name] if name in rows.values else np.full(len(rows.failed), np.nan)


@np.errstate(all="ignore")
def _apart(a: Floats, b: Floats, scale: Floats | float) -> Bools:
    close = abs(a - b) <= ROUNDING * np.maximum(np.minimum(abs(a), abs(b)), scale)
    return np.asarray(~(close | (a == b) | (np.isnan(a) & np.isnan(b))))


def _result(rows: Rows, replication: int) -> str:
    own = np.flatnonzero(rows.replication == replication)
    failures = own[rows.failed[own]]
    if len(failures) and rows.message is not None:
        return f"a failure ({rows.message[failures[0]]})"
    labels = [rows.labels[position] for position in rows.label[own[:4]]]
    names = [" ".join(filter(None, (label.variant, label.estimand))) for label in labels]
    return f"a result for {', '.join(names)}"
