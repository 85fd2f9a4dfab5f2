"""The general bootstrap: any data, scheme and statistic."""

from collections.abc import Callable
from functools import partial
from typing import Any

from simstudy._util.arrays import Seed
from simstudy.resampling import jackknife
from simstudy.resampling.problem import Problem, prepare
from simstudy.resampling.replicates import Replicates, error_source, replicate, standard_errors
from simstudy.resampling.result import BootstrapResult, check_resamples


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

    Parameters
    ----------
    data : array_like, DataFrame, Series or tuple of these
        A vector, or a table whose rows stay together. Frames may be from pandas or polars. A tuple
        holds independent samples.
    statistic : str or callable
        The name of a built-in, or a function with one argument for each sample. A function gets
        the kind of frame that was given. It returns a number, an array, a dict, a Series or a
        DataFrame, and values that have labels are matched by label.
    resamples : int, default 9999
        The number of resamples.
    scheme : str or callable, optional
        The name of a scheme, or a function ``(data, rng)`` that gives one resample. The default
        is the scheme that `options` imply, and otherwise "nonparametric".
    vectorized : bool, default False
        Call the functions as ``statistic(*batches, axis=1)``, on arrays of resamples that are
        stacked along axis 0.
    standard_error : callable, optional
        For studentized intervals. It is called like the statistic. Without it, independent rows
        use a formula or a jackknife.
    rng : int or numpy.random.Generator, optional
        The source of the draws.
    **options
        For the scheme: `strata`, `clusters`, `new_ids`, `family`, `fixed`, `block_length`, `m`
        and `rate`. For a built-in statistic: `q`, `trim` and `component`.

    Returns
    -------
    BootstrapResult
        The estimate, which is ``statistic(data)``, with its replicates and intervals. Resamples
        on which the statistic raises, lacks a label or is not finite are dropped and flagged.

    Raises
    ------
    InputError
        If an argument cannot be used, or if the statistic fails on the data itself or on more
        than nine resamples in ten.

    References
    ----------
    .. [1] B. Efron and R. J. Tibshirani, An Introduction to the Bootstrap, Chapman & Hall, 1993.

    Examples
    --------
    >>> from simstudy import datasets
    >>> from simstudy.resampling import bootstrap
    >>> result = bootstrap(datasets.load("law"), "correlation", rng=0)
    >>> round(result.estimate, 3), round(result.se, 3)
    (0.776, 0.134)
    >>> lower, upper = result.interval("percentile", level=0.9)
    """
    check_resamples(resamples)
    problem = prepare(data, statistic, scheme, vectorized, rng, options)
    replicates = replicate(problem, resamples)
    return _result(problem, replicates, standard_error, vectorized)


def _result(
    problem: Problem,
    replicates: Replicates,
    standard_error: Callable[..., Any] | None,
    vectorized: bool,
) -> BootstrapResult:
    """Wrap the replicates, with the ways to compute what only some intervals need."""
    plan, evaluate, estimate = problem.plan, problem.evaluate, problem.estimate
    source = error_source(problem, standard_error)
    of_law = problem.built_in.of_law if problem.built_in else None
    influence = errors = parameter = None
    if plan.units:
        influence = partial(jackknife.influence, problem.samples, plan.units, evaluate, estimate)
    if source:
        errors = partial(standard_errors, problem, standard_error, vectorized, replicates.kept)
    if plan.fits and of_law:
        parameter = partial(_of_fitted_laws, of_law, problem)
    return BootstrapResult(
        estimate,
        replicates.values.reshape(-1, *evaluate.layout.shape),
        names=problem.names,
        dropped=len(replicates.kept) - len(replicates.values),
        influence=influence,
        errors=errors,
        parameter=parameter,
        rescaled=plan.shrink is not None,
        caveat=plan.caveat,
        drop_reason=replicates.drop_reason,
        error_source=source,
        fitted=[fit.parameters for fit in plan.fits],
        details=[*(f"Fitted law: {fit.description}." for fit in plan.fits), *problem.details],
        skip_undefined=problem.built_in is None,
    )


def _of_fitted_laws(of_law: Callable[..., Any], problem: Problem) -> Any:
    return of_law(*(fit.law() for fit in problem.plan.fits))
