"""Run a prepared bootstrap: the statistic on each resample, and its standard error on demand."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.resampling import frames, jackknife
from simstudy.resampling.evaluation import evaluate_plain, evaluate_vectorized
from simstudy.resampling.jackknife import Evaluate
from simstudy.resampling.layout import Layout
from simstudy.resampling.problem import Problem
from simstudy.resampling.samples import Restore, as_batch
from simstudy.resampling.schemes import Scheme

_FEWEST_KEPT = 0.1  # below this share, the resamples that are left are a special few


class Replicates(NamedTuple):
    """The statistic on the resamples that have a result."""

    values: Floats  # (kept, components)
    kept: NDArray[np.bool_]  # for each resample
    drop_reason: str


def replicate(problem: Problem, resamples: int) -> Replicates:
    """Evaluate the statistic on each resample, and drop those with no result."""
    evaluate, estimate = problem.evaluate, problem.estimate
    values = _on_resamples(problem, problem.plan, evaluate, resamples)
    kept = np.asarray(np.isfinite(values).all(axis=1))
    values = values if kept.all() else values[kept]
    reasons = list(evaluate.examples.values())
    if reasons and evaluate.failures.total() < resamples - len(values):
        reasons.append("the statistic was not finite")
    reason = "; or ".join(reasons)
    if evaluate.failures["label"] > resamples / 2:
        reason += ". If its labels vary with the data, return an array to match values by position"
    if evaluate.failures["shape"] > resamples / 2:
        raise InputError(
            f"{evaluate.examples['shape']}. If it gives a value for each group, return a Series "
            "or a dict. If it looks a row up by its label, note that a resample repeats labels"
        )
    if len(values) < _FEWEST_KEPT * resamples:
        raise InputError(
            f"the statistic is undefined on {resamples - len(values):,} of {resamples:,} "
            f"resamples, leaving too few: {reason or 'it was not finite'}"
        )
    if problem.plan.shrink is not None:
        values = estimate + problem.plan.shrink * (values - estimate)
    return Replicates(values, kept, reason)


def error_source(problem: Problem, standard_error: Callable[..., Any] | None) -> str:
    """Where a studentized interval gets its standard errors; empty if there can be none."""
    if problem.plan.shrink is not None:
        return ""
    if standard_error is not None:
        return "the standard_error function"
    if not problem.plan.independent:
        return ""
    if problem.built_in and problem.built_in.se:
        return "the formula for independent rows, with the sample variance over n"
    return "a jackknife within it"


def standard_errors(
    problem: Problem,
    standard_error: Callable[..., Any] | None,
    vectorized: bool,
    kept: NDArray[np.bool_],
) -> tuple[Floats, Floats]:
    """The standard error of the estimate, and of each replicate that was kept."""
    errors: Evaluate
    if standard_error is not None:
        errors, own = _users_errors(problem, standard_error, vectorized)
    elif problem.built_in and problem.built_in.se:
        errors, own = evaluate_vectorized(problem.built_in.se, problem.samples, "the formula")
    else:
        errors = partial(jackknife.standard_errors, problem.evaluate)
        own = errors(as_batch(problem.samples))[0]
    return own, _on_resamples(problem, problem.restart(), errors, len(kept))[kept]


def _users_errors(
    problem: Problem, function: Callable[..., Any], vectorized: bool
) -> tuple[Evaluate, Floats]:
    what = "standard_error"
    if vectorized:
        errors, own = evaluate_vectorized(partial(function, axis=1), problem.samples, what)
    else:
        errors, own = evaluate_plain(function, problem.data, what)
        errors = errors.with_restore(
            problem.evaluate.restore or [_with_values(x) for x in problem.data]
        )
    if len(own) != len(problem.estimate):
        raise InputError(
            f"{what} gives {len(own)} values, and the statistic gives {len(problem.estimate)}"
        )
    order = _order(errors.layout, problem)
    return lambda batch: errors(batch)[:, order], own[order]


def _with_values(data: Any) -> Restore:
    """A built-in statistic resamples values, so there are no row labels to give back."""
    columns = frames.shape_of(data)[1:]
    return lambda values: frames.like(data, values.reshape(-1, *columns))


def _order(layout: Layout, problem: Problem) -> list[int]:
    """For each component, its place among the standard errors."""
    own, wanted = layout.names or [], problem.names or []
    if own == wanted or not set(own) & set(wanted):  # names such as "se_x" can only be in order
        return list(range(len(problem.estimate)))
    if sorted(own) != sorted(set(wanted)):
        raise InputError(f"standard_error gives values for {own}, and the statistic for {wanted}")
    return [own.index(name) for name in wanted]


def _cut(numbers: Ints, size: int) -> Iterator[Ints]:
    return (numbers[first : first + size] for first in range(0, len(numbers), size))


def _on_resamples(problem: Problem, plan: Scheme, evaluate: Evaluate, count: int) -> Floats:
    size = max(1, jackknife.BATCH // sum(x.size for x in problem.samples))
    groups, out = [np.arange(count)], np.empty((count, len(problem.estimate)))
    if plan.shapes:
        keys = np.concatenate([plan.shapes(numbers) for numbers in _cut(groups[0], size)])
        order = keys.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    for group in groups:
        for numbers in _cut(group, size):
            out[numbers] = evaluate(plan.draw(numbers))
    return out
