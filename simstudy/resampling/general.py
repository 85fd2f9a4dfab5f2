"""The general bootstrap: any data, scheme and statistic."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats, Ints, Seed
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling import jackknife
from simstudy.resampling.draws import new_seed
from simstudy.resampling.evaluation import Evaluator
from simstudy.resampling.jackknife import Evaluate
from simstudy.resampling.result import BootstrapResult, check_resamples
from simstudy.resampling.samples import (
    Samples,
    by_row_number,
    by_value,
    checked,
    is_pandas,
    resolve_groups,
    with_distinct_clusters,
)
from simstudy.resampling.schemes import NEW_VALUES, SCHEMES, Scheme, from_sampler
from simstudy.resampling.statistics import STATISTICS, Statistic

_IMPLIED = {"strata": "stratified", "clusters": "cluster", "family": "parametric"}
_IDS = (
    "is needed, because the statistic uses the column {}. Give True if it groups by it, so that a "
    "cluster drawn twice counts twice, or False if it needs the column's own values"
)


def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    resamples: int = 9999,
    scheme: str | Callable[..., Any] | None = None,
    vectorized: bool = False,
    standard_error: Callable[..., Any] | None = None,
    rng: Seed = None,
    **options: Any,
) -> BootstrapResult:
    """The bootstrap distribution of a statistic.

    `data` is a vector, or an array or DataFrame whose rows stay together; a tuple holds
    independent samples. `statistic` is a built-in's name, or a function of the samples. With
    `vectorized`, it is called as `statistic(*batches, axis=1)`, on resamples stacked along axis 0.
    `scheme` is a name (nonparametric by default) or a function `(data, rng)` that gives one
    resample. `standard_error` is called like the statistic, for studentized intervals. `options`
    go to the scheme or the built-in statistic; docs/bootstrap.md lists them.
    """
    check_resamples(resamples)
    scheme = scheme or next((_IMPLIED[key] for key in options if key in _IMPLIED), "nonparametric")
    several, numeric = isinstance(data, tuple), vectorized or isinstance(statistic, str)
    which = [f"sample {i + 1}" for i in range(len(data))] if several else ["the data"]
    given = [checked(x, name) for x, name in zip(data if several else (data,), which, strict=True)]
    if sum(map(len, given)) <= len(given):
        raise InputError("the bootstrap needs at least two rows")
    ids, new_ids = options.get("clusters"), options.pop("new_ids", None)
    given[0] = resolve_groups(given[0], options, drop=numeric)

    if callable(scheme):
        make_scheme = from_sampler(scheme, tuple(given) if several else given[0])
    else:
        make_scheme = _named(SCHEMES, scheme, "scheme")
    new_values = callable(scheme) or make_scheme.__name__ in NEW_VALUES
    forms = [
        by_value(x, name) if numeric or new_values or _is_floats(x) else by_row_number(x)
        for x, name in zip(given, which, strict=True)
    ]
    samples, restore = tuple(x for x, _ in forms), [back for _, back in forms]
    if isinstance(statistic, str):
        samples = tuple(x[:, 0] if x.shape[1:] == (1,) else x for x in samples)
    scheme_options = _claim(make_scheme, options, 2)

    def wrap(function: Callable[..., Any], what: str) -> Evaluator:
        return (
            Evaluator(partial(function, axis=1), None, what)
            if vectorized
            else Evaluator(function, restore, what)
        )

    if isinstance(statistic, str):
        make_statistic = _named(STATISTICS, statistic, "statistic")
        built_in = make_statistic(samples, **_claim(make_statistic, options, 1))
        evaluate = Evaluator(np.errstate(all="ignore")(built_in.value), None)
        columns = [str(c) for c in getattr(given[0], "columns", ())] or _numbered(samples[0])
        evaluate.names = built_in.names(columns) if built_in.names else None
    else:
        built_in, evaluate = Statistic(statistic), wrap(statistic, "the statistic")
    for key in options:
        raise OptionError(
            key, f"neither this statistic nor the {make_scheme.__name__} scheme takes it"
        )

    # A function of the seed, so that standard errors can later be taken on the same resamples.
    start = partial(
        _start, make_scheme, samples, new_seed(np.random.default_rng(rng)), scheme_options
    )
    plan, estimate = start(), evaluate(_whole(samples))[0]
    if not np.isfinite(estimate).all():
        raise InputError(f"the statistic is {estimate.squeeze()} on the data itself")
    if isinstance(ids, str) and not numeric:
        renamed = with_distinct_clusters(restore[0], given[0][ids])
        if new_ids is None and _sees_ids(plan, evaluate, Evaluator(built_in.value, [renamed])):
            raise OptionError("new_ids", _IDS.format(ids))
        restore[0] = renamed if new_ids else restore[0]
    elif new_ids:
        raise OptionError("new_ids", "needs a plain function, and `clusters` as a column's name")
    replicates = _replicates(plan, samples, evaluate, resamples, len(estimate))
    kept = np.isfinite(replicates).all(axis=1)
    replicates = replicates if kept.all() else replicates[kept]
    if plan.shrink is not None:
        replicates = estimate + plan.shrink * (replicates - estimate)

    errors: Evaluate = partial(jackknife.standard_errors, evaluate)
    if standard_error is not None:
        errors = wrap(standard_error, "standard_error")
    elif built_in.se is not None:
        errors = Evaluator(built_in.se, None)
    extras: dict[str, Any] = {"rescaled": plan.shrink is not None, "caveat": plan.caveat}
    if plan.units:
        extras["influence"] = partial(jackknife.influence, samples, plan.units, evaluate, estimate)
    if plan.shrink is None and (plan.independent or standard_error is not None):
        extras["errors"] = partial(_errors, start, samples, errors, kept, len(estimate))
    if plan.laws and built_in.of_law:
        extras["parameter"] = lambda: built_in.of_law(*(law() for law in plan.laws or ()))
    shape, dropped = evaluate.shape or (), resamples - len(replicates)
    return BootstrapResult(
        estimate, replicates.reshape(-1, *shape), names=evaluate.names, dropped=dropped, **extras
    )


def _sees_ids(plan: Scheme, plain: Evaluator, renamed: Evaluator) -> bool:
    """Whether the statistic changes when repeated clusters get new ids."""
    for number in np.arange(5)[:, None]:
        try:
            other = renamed(plan.draw(number))
        except LookupError:  # it looks the ids up, so they must stay
            return False
        if not np.allclose(plain(plan.draw(number)), other, 1e-9, 0, equal_nan=True):
            return True
    return False


def _named(known: Mapping[str, Any], name: str, option: str) -> Any:
    if (key := name.lower().replace("-", "_")) not in known:
        raise OptionError(option, f"there is no {option} {name!r}. {suggest(name, known)}")
    return known[key]


@lru_cache(maxsize=64)
def _parameters(function: Callable[..., Any]) -> Sequence[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _claim(function: Callable[..., Any], options: dict[str, Any], skip: int) -> dict[str, Any]:
    parameters = _parameters(function)[skip:]
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in options:
            raise OptionError(parameter.name, f"is missing, and {function.__name__} needs it")
    return {p.name: options.pop(p.name) for p in parameters if p.name in options}


def _is_floats(x: Any) -> bool:
    return not is_pandas(x) and x.dtype == float and x.ndim <= 2


def _numbered(x: Floats) -> list[str]:
    return [""] if x.ndim == 1 else [f"x{j + 1}" for j in range(x.shape[1])]


def _whole(samples: Samples) -> Samples:
    """The data as a batch of one. A copy, as every batch is: a statistic may reorder it."""
    return tuple(x[None].copy("K") for x in samples)


def _start(
    make: Callable[..., Scheme], samples: Samples, seed: int, options: dict[str, Any]
) -> Scheme:
    return make(samples, np.random.default_rng(seed), **options)


def _cut(numbers: Ints, size: int) -> Iterator[Ints]:
    return (numbers[first : first + size] for first in range(0, len(numbers), size))


def _replicates(plan: Scheme, samples: Samples, evaluate: Evaluate, count: int, k: int) -> Floats:
    size = max(1, jackknife.BATCH // sum(x.size for x in samples))
    groups, out = [np.arange(count)], np.empty((count, k))
    if plan.shapes:
        keys = np.concatenate([plan.shapes(numbers) for numbers in _cut(groups[0], size)])
        order = keys.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    for group in groups:
        for numbers in _cut(group, size):
            out[numbers] = evaluate(plan.draw(numbers))
    return out


def _errors(
    start: Callable[[], Scheme], samples: Samples, errors: Evaluate, kept: Any, k: int
) -> tuple[Floats, Floats]:
    own = errors(_whole(samples))[0]
    if len(own) != k:
        raise InputError(f"standard_error gives {len(own)} values, and the statistic gives {k}")
    return own, _replicates(start(), samples, errors, len(kept), k)[kept]
