"""Nonparametric resamples as counts: how often each resample holds each row."""

from collections.abc import Iterator

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.jit import kernel, precompile

_BLOCK = 256
_TILE = 32


def count_blocks(rng: np.random.Generator, n: int, size: int) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows with their counts, (rows, size), so that memory does not grow with n.

    A binomial gives each block its share of a resample's n draws, which is exactly multinomial.
    """
    left = np.full(size, n)
    for first in range(0, n, _BLOCK):
        rows = min(_BLOCK, n - first)
        draws = left if first + rows == n else rng.binomial(left, rows / (n - first))
        left = left - draws
        yield slice(first, first + rows), _tally(int(rng.random() * 2**53), rows, draws)


@kernel
def _tally(seed: int, rows: int, draws: Ints) -> Floats:
    """Throw each resample's draws at the rows, two from each SplitMix64 output."""
    counts = np.empty((rows, len(draws)))
    tile = np.empty((rows, _TILE), np.int32)  # scattered writes stay in the nearest cache
    width, half = np.uint64(rows), np.uint64(32)
    state = np.uint64(seed)
    for first in range(0, len(draws), _TILE):
        wanted = draws[first : first + _TILE]
        tile[:] = 0
        for lane in range(len(wanted)):
            for left in range(wanted[lane], 0, -2):
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                bits ^= bits >> np.uint64(31)
                tile[((bits >> half) * width) >> half, lane] += 1
                tile[((bits & np.uint64(0xFFFFFFFF)) * width) >> half, lane] += left > 1
        for row in range(rows):
            part = counts[row, first:]
            for lane in range(len(wanted)):
                part[lane] = tile[row, lane]
    return counts


precompile("the resampler", {_tally: "i8, i8, i8[::1]"})
