"""Statistics beside SciPy's bootstrap at its best batch size: BCa, 9,999 resamples, one core."""

import warnings
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.common import heading, row, seconds
from simstudy.resampling import bootstrap


def covariance(*columns, axis):
    x = np.stack(columns, axis=-2)
    x = x - x.mean(axis=-1, keepdims=True)
    return x @ x.swapaxes(-1, -2) / (x.shape[-1] - 1)


def correlation(x, y, axis):
    c = covariance(x, y, axis=axis)
    return c[..., 0, 1] / np.sqrt(c[..., 0, 0] * c[..., 1, 1])


def share(*columns, axis):
    values = np.linalg.eigvalsh(covariance(*columns, axis=axis))
    return values[..., -1] / values.sum(axis=-1)


def loadings(*columns, axis):
    return abs(np.linalg.eigh(covariance(*columns, axis=axis))[1][..., -1]).T


def slopes(*columns, axis):
    c = covariance(*columns, axis=axis)
    return np.linalg.solve(c[..., :-1, :-1], c[..., :-1, -1:])[..., 0].T


# Each built-in's options, its columns (0 for two samples), and a vectorised NumPy equivalent.
CASES = {
    "mean": ({}, 1, np.mean),
    "median": ({}, 1, np.median),
    "quantile": ({"q": 0.9}, 1, lambda x, axis: np.quantile(x, 0.9, axis=axis)),
    "trimmed_mean": ({}, 1, lambda x, axis: stats.trim_mean(x, 0.1, axis=axis)),
    "variance": ({}, 1, lambda x, axis: x.var(axis, ddof=1)),
    "sd": ({}, 1, lambda x, axis: x.std(axis, ddof=1)),
    "min": ({}, 1, np.min),
    "max": ({}, 1, np.max),
    "mean_difference": ({}, 0, lambda x, y, axis: x.mean(axis) - y.mean(axis)),
    "correlation": ({}, 2, correlation),
    "eigenvalue_share": ({}, 4, share),
    "loadings": ({}, 4, loadings),
    "least_squares": ({}, 4, slopes),
}
SIZES = (30, 1000, 10_000)


def ours(*arguments, **options):
    bootstrap(*arguments, rng=0, **options).interval("bca")


def main() -> None:
    warnings.simplefilter("ignore")  # SciPy has no BCa interval for a minimum
    rng = np.random.default_rng(0)
    heads = [f"{what}, n = {n:,}" for what in ("built-in", "user's") for n in SIZES]
    heading("Times faster than SciPy (our ms)", "statistic", *heads)
    for name, (options, width, function) in CASES.items():
        built_in, users = [], []
        for n in SIZES:
            columns = tuple(rng.exponential(size=(width or 2, n)))
            data = columns if width == 0 else np.column_stack(columns).squeeze()
            peer = partial(stats.bootstrap, columns, function, paired=width > 1, random_state=0)
            batches = {max(1, 2**power // (n * len(columns))) for power in (14, 16, 18, 20)}
            theirs = min(seconds(partial(peer, batch=b), 3 if n < 10_000 else 1) for b in batches)
            own = seconds(partial(ours, data, name, **options))
            built_in.append(f"{theirs / own:.1f} ({own * 1e3:.3g})")
            own = seconds(partial(ours, data, function, vectorized=True)) if width < 2 else np.nan
            users.append(f"{theirs / own:.1f}" if width < 2 else "")
        row(name, *built_in, *users)
