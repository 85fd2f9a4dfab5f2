"""Resampling schemes: each is one small function from the samples to a `Scheme`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import InputError, OptionError
from simstudy.resampling import draws
from simstudy.resampling.draws import Rows
from simstudy.resampling.families import Fitted, Fixed, fit_family
from simstudy.resampling.groups import group_codes
from simstudy.resampling.jackknife import Units
from simstudy.resampling.samples import Samples, take

Rng = np.random.Generator
Draw = Callable[[Ints], Samples]  # the numbers of some resamples to a batch of each sample


class Scheme(NamedTuple):
    draw: Draw
    units: list[Units] | None = None  # that a jackknife deletes, in each sample; None: no BCa
    independent: bool = True  # whether a resample's rows are, as automatic standard errors assume
    shrink: float | None = None  # from a small resample's deviations to the full sample's
    shapes: Callable[[Ints], Ints] | None = None  # a batch holds resamples with one such key
    fits: tuple[Fitted, ...] = ()  # the laws that a parametric scheme draws from
    caveat: str = ""


def _too_few(size: float, what: str) -> str:
    """Resampling m units gives (m - 1) / m of their variance."""
    return f"there are too few {what}, so intervals are too narrow" if size < 10 else ""


def _uniform(rng: Rng, bounds: Any) -> Callable[[Ints], Rows]:
    seed, bounds = draws.new_seed(rng), np.array(bounds, np.uint32)
    return lambda numbers: draws.uniform(seed, numbers, bounds)


def _taking(samples: Samples, rows: list[Callable[[Ints], Rows]]) -> Draw:
    return lambda numbers: tuple(
        take(x, draw(numbers)) for x, draw in zip(samples, rows, strict=True)
    )


def _single(samples: Samples, name: str) -> Floats:
    if len(samples) > 1:
        raise InputError(
            f"the {name} scheme takes one sample, and a tuple holds independent ones. "
            "Put columns that belong together in one table, with any response last."
        )
    return samples[0]


def nonparametric(samples: Samples, rng: Rng) -> Scheme:
    """Rows with replacement, from each sample."""
    rows = [_uniform(rng, np.full(len(x), len(x))) for x in samples]
    lone = "a sample of one row is taken as exact" if min(map(len, samples)) == 1 else ""
    return Scheme(_taking(samples, rows), [Units(np.arange(len(x))) for x in samples], caveat=lone)


def pairs(samples: Samples, rng: Rng) -> Scheme:
    """Rows of predictors and response with replacement."""
    return nonparametric((_single(samples, "pairs"),), rng)


def stratified(samples: Samples, rng: Rng, strata: Any) -> Scheme:
    """Each row is replaced by one of its own stratum."""
    stratum = group_codes(strata, len(_single(samples, "stratified")), "strata")
    order, sizes = np.argsort(stratum, kind="stable").astype(np.uint32), np.bincount(stratum)
    within, starts = _uniform(rng, sizes[stratum]), (sizes.cumsum() - sizes)[stratum]
    draw = _taking(samples, [lambda numbers: order.take(starts + within(numbers))])
    caveat = _too_few(sizes.mean().item(), "rows in the strata")
    return Scheme(draw, [Units(np.arange(len(stratum)), stratum)], independent=False, caveat=caveat)


def cluster(samples: Samples, rng: Rng, clusters: Any) -> Scheme:
    """Whole clusters with replacement."""
    member = group_codes(clusters, len(x := _single(samples, "cluster")), "clusters")
    ordered = np.asfortranarray(x[np.argsort(member, kind="stable")])
    sizes = np.bincount(member).astype(np.uint32)
    starts, choose = sizes.cumsum(dtype=np.uint32) - sizes, _uniform(rng, [len(sizes)] * len(sizes))

    def rows(numbers: Ints) -> Rows:
        lengths = sizes.take(chosen := choose(numbers))
        return draws.runs(starts.take(chosen), lengths, int(lengths[0].sum()), len(x))

    def totals(numbers: Ints) -> Ints:
        return np.asarray(sizes.take(choose(numbers)).sum(axis=1, dtype=np.int64))

    draw, caveat = _taking((ordered,), [rows]), _too_few(len(sizes), "clusters")
    return Scheme(draw, [Units(member)], independent=False, shapes=totals, caveat=caveat)


def _blocks(
    samples: Samples, length: float, rows: Callable[[int], Callable[[Ints], Rows]]
) -> Scheme:
    shortest = min(map(len, samples))
    if not 1 <= length < shortest:
        raise OptionError("block_length", f"must be from 1 to {shortest - 1}, not {length}")
    # BCa's jackknife deletes blocks too: single rows would ignore the dependence.
    units = [Units(np.arange(len(x)) // round(length)) for x in samples]
    return Scheme(_taking(samples, [rows(len(x)) for x in samples]), units, independent=False)


def _fixed_blocks(samples: Samples, rng: Rng, length: int, wrap: bool) -> Scheme:
    if length != int(length):
        raise OptionError("block_length", f"must be a whole number, not {length}")

    def rows(n: int) -> Callable[[Ints], Rows]:
        choose = _uniform(rng, [n if wrap else n - length + 1] * int(-(-n // length)))
        return lambda numbers: draws.runs(at := choose(numbers), np.full_like(at, length), n, n)

    return _blocks(samples, length, rows)


def moving_blocks(samples: Samples, rng: Rng, block_length: int) -> Scheme:
    """Overlapping blocks of a series (Künsch 1989)."""
    return _fixed_blocks(samples, rng, block_length, wrap=False)


def circular_blocks(samples: Samples, rng: Rng, block_length: int) -> Scheme:
    """Blocks that wrap round the end, so that every row is as likely (Politis and Romano 1992)."""
    return _fixed_blocks(samples, rng, block_length, wrap=True)


def stationary_blocks(samples: Samples, rng: Rng, block_length: float) -> Scheme:
    """Circular blocks of geometric length with this mean (Politis and Romano 1994)."""

    def rows(n: int) -> Callable[[Ints], Rows]:
        seed = draws.new_seed(rng)
        return lambda numbers: draws.restarts(seed, numbers, n, 1 / block_length)

    return _blocks(samples, block_length, rows)


def _smaller(samples: Samples, name: str, rate: float, m: int | None) -> tuple[int, int]:
    n = len(_single(samples, name))
    m = round(n**0.5) if m is None else m
    if not 1 <= m < n or m != int(m):
        raise OptionError("m", f"must be a whole number from 1 to {n - 1}, not {m}")
    if not rate > 0:
        raise OptionError("rate", f"must be positive: 0.5 for a mean, 1 for a maximum; not {rate}")
    return n, int(m)


def m_out_of_n(samples: Samples, rng: Rng, rate: float, m: int | None = None) -> Scheme:
    """m rows with replacement, for an estimate whose error falls as n to the power -`rate`."""
    n, m = _smaller(samples, "m_out_of_n", rate, m)
    return Scheme(_taking(samples, [_uniform(rng, [n] * m)]), None, False, (m / n) ** rate)


def subsampling(samples: Samples, rng: Rng, rate: float, m: int | None = None) -> Scheme:
    """m rows without replacement. n - m in place of n is the finite-population correction."""
    n, m = _smaller(samples, "subsampling", rate, m)
    offsets = _uniform(rng, n - np.arange(m))
    draw = _taking(samples, [lambda numbers: draws.distinct(offsets(numbers), n)])
    return Scheme(draw, None, False, (m / (n - m)) ** rate)


def _regression(samples: Samples, name: str) -> tuple[Floats, Callable[[Floats], Samples]]:
    """Least-squares residuals over sqrt(1 - leverage), and the batch that has given errors."""
    table = _single(samples, name)
    if table.ndim < 2 or len(table) <= table.shape[1]:
        raise InputError(
            f"the {name} scheme needs predictors, the response last, and more rows than columns"
        )
    x, y = table[:, :-1], table[:, -1]
    basis = np.linalg.qr(np.column_stack([np.ones(len(y)), x - x.mean(axis=0)]))[0]
    fitted = basis @ (basis.T @ y)

    def batch(errors: Floats) -> Samples:
        out = np.empty((table.shape[1], *errors.shape))
        out[:-1], out[-1] = x.T[:, None], fitted + errors
        return (out.transpose(1, 2, 0),)

    return (y - fitted) / np.sqrt(np.maximum(1 - (basis**2).sum(axis=1), 1e-8)), batch


def residual(samples: Samples, rng: Rng) -> Scheme:
    """Fixed predictors, and centred residuals with replacement."""
    residuals, batch = _regression(samples, "residual")
    errors = nonparametric((residuals - residuals.mean(),), rng).draw
    return Scheme(lambda numbers: batch(*errors(numbers)))


def wild(samples: Samples, rng: Rng) -> Scheme:
    """Fixed predictors, and each row's own residual with a random sign: for unequal variances."""
    residuals, batch = _regression(samples, "wild")
    coins, signs = _uniform(rng, [2] * len(residuals)), np.array([-1.0, 1.0])
    return Scheme(lambda numbers: batch(residuals * take(signs, coins(numbers))))


def parametric(
    samples: Samples, rng: Rng, family: Any = "norm", fixed: Fixed | None = None
) -> Scheme:
    """Draws from a scipy.stats family fitted to each sample; for rows, the multivariate normal."""
    fits = tuple(fit_family(x, family, fixed or {}) for x in samples)
    pairs = [(fit.draw, np.random.default_rng(draws.new_seed(rng))) for fit in fits]
    return Scheme(lambda numbers: tuple(draw(own, len(numbers)) for draw, own in pairs), fits=fits)


SCHEMES: dict[str, Callable[..., Scheme]] = {
    scheme.__name__: scheme
    for scheme in (
        *(nonparametric, parametric, stratified, cluster, pairs, residual, wild),
        *(moving_blocks, circular_blocks, stationary_blocks, m_out_of_n, subsampling),
    )
}
NEW_VALUES = ("parametric", "residual", "wild")  # the others only pick rows
