"""Compare each method with a reference on the same replications."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import OptionError, suggest
from simstudy.measures.draws import Draws, Mean
from simstudy.measures.summary import Reader, keys_of
from simstudy.store.block import ABSENT, FAILED, Cell, batches

_COLUMNS = ("truth", "estimate", "lower", "upper")
TITLES = {
    "coverage_difference": "difference in coverage",
    "width_difference": "difference in mean width",
    "mse_difference": "difference in MSE",
    "precision_gain": "relative gain in precision",
}


def compare(reader: Reader, reference: str) -> pd.DataFrame:
    source = reader.source
    references = {(c.scenario, c.estimand): c for c in source.cells if c.method == reference}
    if not references:
        hint = suggest(reference, dict.fromkeys(cell.method for cell in source.cells))
        raise OptionError("reference", f"there is no method {reference!r}. {hint}")
    cells = [c for c in source.cells if references.get((c.scenario, c.estimand), c) != c]
    parts = [
        _compare(reader, batch, [references[c.scenario, c.estimand] for c in batch])
        for batch in batches(cells)
    ]
    names = parts[0] if parts else ()
    columns = {name: np.concatenate([part[name].ravel() for part in parts]) for name in names}
    return keys_of(source, cells).assign(reference=reference, **columns)


@np.errstate(all="ignore")
def _compare(reader: Reader, cells: Sequence[Cell], references: Sequence[Cell]) -> dict[str, Any]:
    own, other = reader.draws(cells, _COLUMNS), reader.draws(references, _COLUMNS)
    both = own.part = other.part = slice(min(own.use.shape[1], other.use.shape[1]))
    states = own.block.state[:, both], other.block.state[:, both]
    attempted = (states[0] != ABSENT) & (states[1] != ABSENT)
    failed = attempted & ((states[0] == FAILED) | (states[1] == FAILED))
    pairs = Draws(
        own.block, own.use[:, both] & other.use[:, both], own.level, other=other, part=both
    )

    covering = pairs.having("lower", "upper", "truth")
    if reader.failures == "miss":
        covering.use |= failed & covering.use.any(axis=1, keepdims=True)
    means = {
        "coverage_difference": covering.mean(lambda d: _covers(d) - _covers(d.reference)),
        "width_difference": pairs.having("lower", "upper").mean(
            lambda d: d.width - d.reference.width
        ),
        "mse_difference": pairs.having("estimate", "truth").mean(
            lambda d: d.error**2 - d.reference.error**2
        ),
        "precision_gain": _precision_gain(pairs.having("estimate")),
    }
    columns = {"replications": attempted.sum(axis=1), "failures": failed.sum(axis=1)}
    for name, mean in means.items():
        columns[name], columns[f"{name}_mcse"] = mean.value, mean.mcse
    return columns


def _covers(draws: Draws) -> Any:
    return (draws.covers() & draws.use[:, draws.part]).astype(float)


def _precision_gain(pairs: Draws) -> Mean:
    """The reference's variance over the method's, less 1."""
    own, other = pairs.mean(lambda d: d.deviation), pairs.mean(lambda d: d.reference.deviation)
    ratio = other.variance / own.variance
    influence = pairs.mean(
        lambda d: (
            (d.reference.deviation - other.value) ** 2 / other.variance
            - (d.deviation - own.value) ** 2 / own.variance
        )
    )
    return Mean(ratio - 1, ratio * influence.mcse, own.n)
