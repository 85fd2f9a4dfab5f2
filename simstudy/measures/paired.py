"""Compare each method with a reference on the same replications."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy._util.text import level_text
from simstudy.errors import OptionError, suggest
from simstudy.measures.replications import Measurement, Replications
from simstudy.measures.summary import ReplicationReader, keys_of
from simstudy.store.block import ABSENT, FAILED, Block, Cell, batches

_COLUMNS = ("truth", "estimate", "lower", "upper", "p_value")


def compare(
    reader: ReplicationReader, reference: str | float, rejection: bool = False
) -> pd.DataFrame:
    """Give the paired differences. That in rejection needs p-values, or `rejection` to be true."""
    source = reader.source
    if not isinstance(reference, str):  # the methods are numbered, as 1 or as 1.0
        spellings = (str(reference), level_text(reference), f"{reference}.0")
        reference = next((c.method for c in source.cells if c.method in spellings), spellings[0])
    references = {(c.scenario, c.estimand): c for c in source.cells if c.method == reference}
    if not references:
        hint = suggest(reference, dict.fromkeys(cell.method for cell in source.cells))
        raise OptionError("reference", f"there is no method {reference!r}. {hint}")
    cells = [c for c in source.cells if references.get((c.scenario, c.estimand), c) != c]
    parts = [
        _compare(reader, batch, [references[c.scenario, c.estimand] for c in batch])
        for batch in batches(cells, len(source.metrics))
    ]
    names = parts[0] if parts else ()
    columns = {name: np.concatenate([part[name].ravel() for part in parts]) for name in names}
    if parts and not (columns.pop("has_p_values").any() or rejection):
        del columns["rejection_difference"], columns["rejection_difference_mcse"]
    keys = keys_of(source, cells)
    if keys.duplicated().any():  # a user's table may have one method at several levels
        keys["nominal"] = [cell.level for cell in cells]
    return keys.assign(reference=reference, **columns)


@np.errstate(all="ignore")
def _compare(
    reader: ReplicationReader, cells: Sequence[Cell], references: Sequence[Cell]
) -> dict[str, Any]:
    stored = [*_COLUMNS, *reader.metric_columns]
    own, other = reader.read(cells, stored), reader.read(references, stored)
    tests = [_as_test(own), _as_test(other)]
    both = own.part = other.part = slice(min(own.use.shape[1], other.use.shape[1]))
    states = own.block.state[:, both], other.block.state[:, both]
    attempted = (states[0] != ABSENT) & (states[1] != ABSENT)
    failed = attempted & ((states[0] == FAILED) | (states[1] == FAILED))
    pairs = Replications(
        own.block, own.use[:, both] & other.use[:, both], own.level, other=other, part=both
    )

    covering = pairs.having("lower", "upper", "truth")
    if reader.failures == "miss":
        covering.use |= failed & covering.use.any(axis=1, keepdims=True)
    means = {
        "coverage_difference": covering.mean(lambda r: _covers(r) - _covers(r.reference)),
        "width_difference": pairs.having("lower", "upper").mean(
            lambda r: r.width - r.reference.width
        ),
        "mse_difference": pairs.having("estimate", "truth").mean(
            lambda r: r.error**2 - r.reference.error**2
        ),
        "precision_gain": _precision_gain(pairs.having("estimate")),
        "rejection_difference": _difference(
            replace(tests[0], use=pairs.use, other=tests[1], part=both), "rejects"
        ),
    }
    for name in reader.source.metrics:
        means[f"{name}_difference"] = _difference(pairs, f"metric_{name}")
    columns = {"replications": attempted.sum(axis=1), "failures": failed.sum(axis=1)}
    for name, mean in means.items():
        columns[name], columns[f"{name}_mcse"] = mean.value, mean.mcse
    for name in reader.source.metrics:  # where a cell has any
        defined = means[f"{name}_difference"].n.ravel().astype(int)
        columns[f"missing_{name}"] = np.where(defined > 0, pairs.use.sum(axis=1) - defined, 0)
    columns["has_p_values"] = pairs.having("p_value").use.any(axis=1)
    return columns


def _difference(pairs: Replications, column: str) -> Measurement:
    return pairs.having(column).mean(lambda r: r[column] - r.reference[column])


def _as_test(method: Replications) -> Replications:
    """The same replications, with the one column `rejects`, decided as `rejection` does."""
    has_p_values = method.having("p_value").use.any(axis=1, keepdims=True)
    rejects = np.where(has_p_values, method.is_significant(), method.excludes_null())
    unknown = np.isnan(np.where(has_p_values, method["p_value"], method["lower"]))
    block = Block(*method.use.shape)
    block.put("rejects", slice(None), np.where(unknown, np.nan, rejects).ravel())
    return replace(method, block=block)


def _covers(replications: Replications) -> Any:
    return (replications.covers() & replications.use[:, replications.part]).astype(float)


def _precision_gain(pairs: Replications) -> Measurement:
    """The reference's variance over the method's, less 1."""
    own, other = pairs.mean(lambda r: r.deviation), pairs.mean(lambda r: r.reference.deviation)
    ratio = other.variance / own.variance
    influence = pairs.mean(
        lambda r: (
            (r.reference.deviation - other.value) ** 2 / other.variance
            - (r.deviation - own.value) ** 2 / own.variance
        )
    )
    return Measurement(ratio - 1, ratio * influence.mcse, own.n)
