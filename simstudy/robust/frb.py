"""The fast and robust bootstrap (Salibián-Barrera and Zamar 2002).

A resample is not refitted. It takes one weighted least-squares step with the original fit's
weights, and a linear correction stands for the steps that would follow:

    replicate - estimate = M (sum k w x x')^-1 sum k w x r  +  d sum (k - 1) rho
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from simstudy.arrays import Floats, Seed
from simstudy.errors import OptionError
from simstudy.resampling.draws import count_blocks
from simstudy.resampling.result import BootstrapResult, check_resamples
from simstudy.robust.design import Design
from simstudy.robust.kernels import solve_systems, weighted_systems

ScaleTerm = Literal["exact", "published"]


class Linearisation(NamedTuple):
    """An MM fit to first order. `a_inverse` is for `design.z`; `d` and `influence` are for x."""

    design: Design
    residuals: Floats
    weights: Floats
    rho: Floats
    a_inverse: Floats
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
    influence = linear.influence
    if scale_term == "published":
        influence = influence - 2 * np.outer(linear.d, linear.rho - linear.rho.mean())
        linear = linear._replace(d=-linear.d)
    rng, n = np.random.default_rng(rng), len(linear.rho)
    batch = 1024 if len(coef) < 8 else 256 if len(coef) < 100 else 32  # the systems stay in cache
    sizes = [min(batch, resamples - done) for done in range(0, resamples, batch)]
    found = np.hstack([shifts(linear, count_blocks(rng, n, size), size) for size in sizes])
    return BootstrapResult(
        coef,
        (found + coef[:, None]).T,
        dropped=resamples - found.shape[1],
        names=names,
        influence=partial(np.transpose, influence),
    )


def shifts(linear: Linearisation, blocks: Iterable[tuple[slice, Floats]], size: int) -> Floats:
    """Replicate less estimate, (p, kept), for `size` resamples; singular ones are left out.

    Each block is some rows and how often each resample holds them, (rows, size).
    """
    p = len(linear.d)
    systems, gram = np.zeros(((p + 1) * (p + 2) // 2, size)), np.zeros((p, p))
    scale_shift = np.full(size, -linear.rho.sum())
    for rows, counts in blocks:
        z = linear.design.z[:, rows].copy()
        z[p] = linear.residuals[rows]
        z *= np.sqrt(linear.weights[rows])
        weighted_systems(z, counts, systems)
        gram += z[:p] @ z[:p].T
        scale_shift += linear.rho[rows] @ counts
    steps, ok = np.empty((p, size)), np.empty(size, bool)
    solve_systems(systems, steps, ok)
    found: Floats = (
        linear.design.back @ linear.a_inverse @ gram @ steps + linear.d[:, None] * scale_shift
    )
    return found if ok.all() else found[:, ok]
