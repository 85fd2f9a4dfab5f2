"""Nonparametric resamples as counts: how often each resample holds each row."""

from collections.abc import Iterator

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.jit import kernel, precompile

_BLOCK = 256


def count_blocks(rng: np.random.Generator, n: int, size: int) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows with their counts, (rows, size), so that memory does not grow with n.

    A binomial gives each block its share of a resample's n draws, which is exactly multinomial.
    """
    left = np.full(size, n)
    for first in range(0, n, _BLOCK):
        rows = min(_BLOCK, n - first)
        draws = left if first + rows == n else rng.binomial(left, rows / (n - first))
        left = left - draws
        yield slice(first, first + rows), _tally(rng.integers(2**63), rows, draws)


@kernel
def _tally(seed: int, rows: int, draws: Ints) -> Floats:
    """Throw each resample's draws at the rows, two from each SplitMix64 output."""
    counts = np.zeros((rows, len(draws)))
    state, width, half = np.uint64(seed), np.uint64(rows), np.uint64(32)
    for resample in range(len(draws)):
        row = counts[:, resample]
        for left in range(draws[resample], 0, -2):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            row[((bits >> half) * width) >> half] += 1
            row[((bits & np.uint64(0xFFFFFFFF)) * width) >> half] += left > 1
    return counts


precompile("the resampler", {_tally: "i8, i8, i8[::1]"})
