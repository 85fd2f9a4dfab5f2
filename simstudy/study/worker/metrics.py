"""Named numbers from a sample, an estimate or a score."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.contract import Estimate
from simstudy.errors import OptionError
from simstudy.study.worker.returned import (
    NO_TRUTH,
    ContractError,
    Truth,
    as_array,
    kind_of,
    main_field,
)

_NUMBERS = (float, int, bool, np.float64, np.int64, np.bool_)


def check_name(name: object, taken: Collection[str]) -> None:
    """Refuse a name that the summary could not tell from one of its other columns."""
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise OptionError("metrics", f"a metric's name must be a text, not {name!r}")
    derived = name.endswith(("_mcse", "_difference")) or name.startswith(("median_", "missing_"))
    if derived or name in taken:
        raise OptionError(
            "metrics",
            f"`{name}` clashes with a factor or a column of the results; rename the metric. A name "
            "may not start with `median_` or `missing_`, or end in `_mcse` or `_difference`.",
        )


def metric_values(
    metrics: Any, names: Sequence[str], whose: str
) -> Iterator[tuple[Any, list[float]]]:
    """Each metric's value for each estimand. One number serves them all."""
    if not hasattr(metrics, "items"):
        raise ContractError(f"{whose} must be a dict of numbers, not {kind_of(metrics)}")
    for name, value in metrics.items():
        if type(value) in _NUMBERS:
            yield name, [float(value)] * len(names)
            continue
        array = as_array(np.nan if value is None else value, names)
        if array.dtype.kind not in "biuf" or len(array) not in (1, len(names)):
            found = f"{len(array)} values" if array.dtype.kind in "biuf" else kind_of(value)
            raise ContractError(f"{whose} must be a dict of numbers, and {name!r} is {found}")
        yield name, np.resize(np.ma.filled(array.astype(float), np.nan), len(names)).tolist()


def with_scores(
    result: Any, truth: Truth, score: Callable[[Any], Any], name: str
) -> tuple[Any, Truth]:
    """A result with its scores among its metrics, and the truth that its rows have."""
    if isinstance(result, Estimate):
        return _scored_estimate(result, truth, score, name), truth
    if isinstance(result, Mapping) and any(isinstance(one, Estimate) for one in result.values()):
        variants = {
            key: _scored_estimate(one, truth, score, name) if isinstance(one, Estimate) else one
            for key, one in result.items()
        }
        return variants, truth
    return Estimate(metrics=_scores(result, score, name)), NO_TRUTH


def _scored_estimate(
    result: Estimate, truth: Truth, score: Callable[[Any], Any], name: str
) -> Estimate:
    metrics = joined_metrics(result.metrics, _scores(result, score, name))
    main = main_field(result)
    if (
        truth is NO_TRUTH
        and result.names is None
        and not hasattr(main, "iloc")
        and np.size(main) > 1
    ):
        return Estimate(note=result.note, metrics=metrics)  # only the score can read such an array
    return replace(result, metrics=metrics)


def _scores(result: Any, score: Callable[[Any], Any], name: str) -> dict[Any, float]:
    whose = f"what the score function `{name}` returns"
    scores = {key: value for key, (value,) in metric_values(score(result), [""], whose)}
    if not scores:
        raise ContractError(f"{whose} must be a dict of numbers, and it is empty")
    return scores


def joined_metrics(first: Any, second: Mapping[Any, Any]) -> Any:
    """The metrics of two sources, which may not share a name."""
    if not hasattr(first, "items"):
        return second if first is None else first  # `metric_values` says what is wrong with it
    for name in second.keys() & first.keys():
        raise OptionError("metrics", f"two of the sample, the method and the score give `{name}`")
    return {**first, **second}


def sample_metrics(metrics: Any, taken: Collection[str]) -> dict[str, float]:
    """A data set's metrics, each of which is one number."""
    found = {name: value for name, (value,) in metric_values(metrics, [""], "a Sample's `metrics`")}
    for name in found:
        check_name(name, taken)
    return found
