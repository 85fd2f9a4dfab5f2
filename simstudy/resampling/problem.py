"""Check the arguments of `bootstrap`, and turn them into what the computation needs."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats, Seed
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling import frames, groups, row_labels
from simstudy.resampling.draws import new_seed
from simstudy.resampling.evaluation import Evaluator, evaluate_plain, evaluate_vectorized
from simstudy.resampling.sampler import from_sampler
from simstudy.resampling.samples import (
    ByRowNumber,
    ByValue,
    Restore,
    Samples,
    as_floats,
    checked,
    first_gap,
    in_column_order,
    require_complete,
    unchanged,
)
from simstudy.resampling.schemes import NEW_VALUES, SCHEMES, Scheme
from simstudy.resampling.statistics import STATISTICS, Statistic

_IMPLIED = {
    "strata": "stratified",
    "clusters": "cluster",
    "family": "parametric",
    "fixed": "parametric",
}
_IDS = (
    "is needed, because the statistic uses the clusters' ids. Give True if it groups by them, so "
    "that a cluster drawn twice counts twice, or False if it needs their own values"
)
_RENUMBERED = (
    "Resamples are indexed 0, 1, ...: the statistic does not need the labels of {}, and their "
    "repeats would change it."
)


@dataclass(frozen=True)
class Problem:
    """A bootstrap that is ready to run.

    Attributes
    ----------
    data : list
        The samples in the form that the user gave.
    samples : tuple of ndarray
        What the scheme resamples: values, or row numbers.
    plan : Scheme
        The scheme.
    restart : callable
        Gives the scheme anew, so that standard errors can later be taken on the same resamples.
    evaluate : Evaluator
        The statistic.
    estimate : ndarray
        Its value on the data, flat.
    names : list of str, or None
        The names of the components.
    built_in : Statistic or None
        What else is known of a built-in statistic.
    details : list of str
        Sentences to print with the result.
    """

    data: list[Any]
    samples: Samples
    plan: Scheme
    restart: Callable[[], Scheme]
    evaluate: Evaluator
    estimate: Floats
    names: list[str] | None
    built_in: Statistic | None
    details: list[str]


def prepare(
    data: Any,
    statistic: str | Callable[..., Any],
    scheme: str | Callable[..., Any] | None,
    vectorized: bool,
    rng: Seed,
    options: Mapping[str, Any],
) -> Problem:
    """Check the arguments, which are those of `bootstrap`, and take the estimate."""
    if not isinstance(statistic, str) and not callable(statistic):
        raise OptionError("statistic", f"must be a name or a function, not {statistic!r}")
    is_built_in = isinstance(statistic, str)
    plain = not is_built_in and not vectorized
    given = _checked_samples(data)
    labels = _group_labels(given, options, drop=not plain)
    if is_built_in:
        model = next(iter(given.values()))
        given = {which: in_column_order(x, model) for which, x in given.items()}
    parts = list(given.values())

    scheme = scheme or next((_IMPLIED[key] for key in options if key in _IMPLIED), "nonparametric")
    if callable(scheme):
        make_scheme = from_sampler(scheme, parts, isinstance(data, tuple), not plain)
    else:
        make_scheme = _named(SCHEMES, scheme, "scheme")
    make_statistic = _named(STATISTICS, statistic, "statistic") if is_built_in else None
    scheme_options, own_options = _share_out({**options, **labels}, make_scheme, make_statistic)

    new_values = make_scheme.__name__ in NEW_VALUES
    gaps = _gaps(given, refuse=is_built_in or new_values)
    by_value = [not plain or new_values or _is_floats(x) for x in parts]
    samples = tuple(
        as_floats(x, which) if own else np.arange(len(x), dtype=float)
        for (which, x), own in zip(given.items(), by_value, strict=True)
    )
    built_in = None
    if make_statistic:
        samples = tuple(x[:, 0] if x.shape[1:] == (1,) else x for x in samples)
        built_in = make_statistic(samples, **own_options)
    seed = new_seed(np.random.default_rng(rng))

    def restart() -> Scheme:
        made: Scheme = make_scheme(samples, np.random.default_rng(seed), **scheme_options)
        return made

    plan = restart()
    evaluate, estimate = _estimate(built_in or statistic, vectorized, parts, samples, gaps)
    details = [f"The statistic gets the data as it is: {gap}." for gap in gaps]
    if plain and callable(scheme):
        evaluate = evaluate.with_restore([unchanged] * len(parts))
    elif plain:
        restore = [_restore(parts, j, own, evaluate, estimate) for j, own in enumerate(by_value)]
        evaluate = evaluate.with_restore(restore)
        details += [
            _RENUMBERED.format(which)
            for which, back in zip(given, restore, strict=True)
            if _loses_labels(back)
        ]
    ids = None
    if plain and "clusters" in labels:
        ids = groups.find_ids(parts[0], options["clusters"], labels["clusters"])
    evaluate = _with_new_ids(evaluate, plan, ids, options.get("new_ids"))

    names = evaluate.layout.names
    if built_in and built_in.names:
        names = built_in.names(_column_names(parts[0], samples[0]))
    return Problem(parts, samples, plan, restart, evaluate, estimate, names, built_in, details)


def _checked_samples(data: Any) -> dict[str, Any]:
    """Each sample, under the name that messages give it."""
    if isinstance(data, tuple):
        given = {f"sample {j}": checked(x, f"sample {j}") for j, x in enumerate(data, 1)}
    else:
        given = {"the data": checked(data, "the data")}
    if sum(map(len, given.values())) <= len(given):
        raise InputError("the bootstrap needs at least two rows")
    return given


def _group_labels(given: dict[str, Any], options: Mapping[str, Any], drop: bool) -> dict[str, Any]:
    """The rows' strata or clusters. With `drop`, a column that holds them leaves `given`."""
    first, labels = next(iter(given)), {}
    for key in ("strata", "clusters"):
        if key not in options:
            continue
        labels[key] = groups.group_labels(given[first], options[key], key)
        names = frames.column_names(given[first])
        if drop and groups.is_name(options[key]) and options[key] in names:
            names.remove(options[key])
            if not names:
                raise OptionError(key, "names the only column of the data")
            given[first] = frames.select(given[first], list(dict.fromkeys(names)))
    return labels


def _gaps(given: dict[str, Any], refuse: bool) -> list[str]:
    """Missing values are for a user's function to deal with. Our own code reads every value."""
    if not refuse:
        return [gap for which, x in given.items() if (gap := first_gap(x, which))]
    for which, x in given.items():
        require_complete(x, which)
    return []


def _estimate(
    statistic: Any, vectorized: bool, parts: list[Any], samples: Samples, gaps: list[str]
) -> tuple[Evaluator, Floats]:
    what, hint = "the statistic", "".join(f"; {gap}" for gap in gaps)
    try:
        if isinstance(statistic, Statistic):
            quiet = np.errstate(all="ignore")(statistic.value)
            evaluate, estimate = evaluate_vectorized(quiet, samples, what)
        elif vectorized:
            evaluate, estimate = evaluate_vectorized(partial(statistic, axis=1), samples, what)
        else:
            evaluate, estimate = evaluate_plain(statistic, parts, what)
    except InputError as error:
        if not gaps:
            raise
        raise InputError(f"{error}{hint}") from error
    if not estimate.size:
        raise InputError("the statistic gives no values on the data itself")
    if not np.isfinite(estimate).all():
        raise InputError(f"the statistic is {estimate.squeeze()} on the data itself{hint}")
    return evaluate, estimate


def _restore(
    parts: list[Any], j: int, by_value: bool, evaluate: Evaluator, estimate: Floats
) -> Restore:
    """The way from a resample of sample `j` back to the form that the user gave."""
    data = parts[j]
    if not frames.is_pandas(data):
        if not by_value:
            return ByRowNumber(data)
        return ByValue(data) if frames.is_frame(data) else unchanged

    def value(variant: Any) -> Floats:
        others = [variant if i == j else frames.copy_of(x) for i, x in enumerate(parts)]
        return evaluate.trial(others)

    if not by_value:
        return ByRowNumber(data, row_labels.should_renumber(data, value, estimate))
    # New values repeat no label, but a jackknife must not leave holes in mere row numbers.
    if row_labels.is_default(data.index) and row_labels.should_renumber(data, value, estimate):
        return ByValue(data)
    return ByValue(data, data.index)


def _loses_labels(restore: Restore) -> bool:
    if not isinstance(restore, ByRowNumber) or not restore.renumber:
        return False
    return not row_labels.is_row_numbers(restore.data.index)


def _with_new_ids(
    evaluate: Evaluator, plan: Scheme, ids: groups.ClusterIds | None, new_ids: bool | None
) -> Evaluator:
    if ids is None or not evaluate.restore:
        if new_ids:
            raise OptionError(
                "new_ids", "needs a plain function, and `clusters` from a column or an index level"
            )
        return evaluate
    renamed = evaluate.with_restore([ids.distinct(evaluate.restore[0])])
    if new_ids is None and _sees_ids(plan, evaluate.with_restore(evaluate.restore), renamed):
        raise OptionError("new_ids", _IDS)
    return renamed if new_ids else evaluate


def _sees_ids(plan: Scheme, plain: Evaluator, renamed: Evaluator) -> bool:
    """Whether the statistic changes when repeated clusters get new ids."""
    for number in np.arange(5)[:, None]:
        own, other = plain(plan.draw(number)), renamed(plan.draw(number))
        if renamed.failures["error"] > plain.failures["error"]:  # it looks the ids up
            return False
        if not row_labels.agree(own, other):
            return True
    return False


def _named(known: Mapping[str, Callable[..., Any]], name: Any, option: str) -> Callable[..., Any]:
    if (key := str(name).lower().replace("-", "_")) not in known:
        raise OptionError(option, f"there is no {option} {name!r}. {suggest(name, known)}")
    return known[key]


def _share_out(
    options: Mapping[str, Any], scheme: Callable[..., Any], statistic: Callable[..., Any] | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scheme's options and the built-in statistic's."""
    for_scheme = _claim(scheme, options, 2)
    for_statistic = _claim(statistic, options, 1) if statistic else {}
    for key in options:
        if key not in (*for_scheme, *for_statistic, "new_ids"):
            problem = f"neither this statistic nor the {scheme.__name__} scheme takes it"
            raise OptionError(key, problem)
    return for_scheme, for_statistic


@lru_cache(maxsize=64)
def _parameters(function: Callable[..., Any]) -> Sequence[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _claim(function: Callable[..., Any], options: Mapping[str, Any], skip: int) -> dict[str, Any]:
    parameters = _parameters(function)[skip:]
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in options:
            raise OptionError(parameter.name, f"is missing, and {function.__name__} needs it")
    return {p.name: options[p.name] for p in parameters if p.name in options}


def _is_floats(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.dtype == float and x.ndim <= 2


def _column_names(data: Any, sample: Floats) -> list[str]:
    if names := frames.column_names(data):
        return [str(name) for name in names]
    return [""] if sample.ndim == 1 else [f"x{j + 1}" for j in range(sample.shape[1])]
