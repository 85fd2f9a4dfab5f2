"""The fast and robust bootstrap (Salibián-Barrera and Zamar 2002).

A resample is not refitted. It takes one weighted least-squares step with the original fit's
weights, and a linear correction stands for the steps that would follow:

    replicate - estimate = M (sum k w x x')^-1 sum k w x r  +  d sum (k - 1) rho
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from simstudy._util.arrays import Floats, Seed
from simstudy.errors import OptionError
from simstudy.resampling.draws import count_blocks
from simstudy.resampling.result import BootstrapResult, check_resamples
from simstudy.robust.design import Design
from simstudy.robust.kernels import add_resampled_rows, resampled_shifts

ScaleTerm = Literal["exact", "published"]


class Linearisation(NamedTuple):
    """An MM fit to first order. `correction` is M, from the coordinates of `design.z` to x's."""

    design: Design
    residuals: Floats
    weights: Floats
    rho: Floats
    correction: Floats
    d: Floats
    influence: Floats


def fast_robust_bootstrap(
    names: Sequence[str],
    coef: Floats,
    linear: Linearisation,
    resamples: int,
    scale_term: ScaleTerm,
    rng: Seed,
) -> BootstrapResult:
    check_resamples(resamples)
    if scale_term not in ("exact", "published"):
        raise OptionError("scale_term", f"must be 'exact' or 'published', not {scale_term!r}")
    influence = influence_values(linear, scale_term)
    rng, n = np.random.default_rng(rng), len(linear.rho)
    if scale_term == "published":
        linear = linear._replace(d=-linear.d)
    batch = 1024 if len(coef) < 8 else 256 if len(coef) < 100 else 32  # the systems stay in cache
    sizes = [min(batch, resamples - done) for done in range(0, resamples, batch)]
    found = np.concatenate([shifts(linear, count_blocks(rng, n, m), m) for m in sizes], axis=1)
    return BootstrapResult(
        coef,
        (found + coef[:, None]).T,
        dropped=resamples - found.shape[1],
        names=names,
        influence=partial(np.transpose, influence),
    )


def influence_values(linear: Linearisation, scale_term: ScaleTerm) -> Floats:
    """Each row's influence on the coefficients, (p, n), under either sign of the scale's effect."""
    if scale_term == "exact":
        return linear.influence
    centred = linear.rho - linear.rho.sum() / len(linear.rho)
    return np.asarray(linear.influence - 2 * linear.d[:, None] * centred)


def shifts(linear: Linearisation, blocks: Iterable[tuple[int, Floats]], size: int) -> Floats:
    """Replicate less estimate, (p, kept), for `size` resamples; singular ones are left out.

    Each block is its first row, and how often each resample holds its rows, (rows, size).
    """
    p, terms = len(linear.d), (linear.design.z, linear.residuals, linear.weights, linear.rho)
    systems = np.zeros(((p + 1) * (p + 2) // 2, size))
    for first, counts in blocks:
        add_resampled_rows(*terms, first, counts, systems)
    return resampled_shifts(systems, linear.correction, linear.d, linear.rho)
