"""Compiled loops that draw row numbers and gather rows.

Random bits come from SplitMix64 used as a counter: resample b always reads the same bits, so
neither the size of a batch nor the order of batches changes a result.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Floats, Ints
from simstudy._util.jit import helper, kernel, precompile

Rows: TypeAlias = NDArray[np.uint32]
_BLOCK = 256  # at most, or the digits in `_tally` overflow
_TILE = 32

# Once a block this large has been freed, glibc keeps smaller ones for reuse (see M_MMAP_THRESHOLD
# in mallopt(3)). Otherwise each batch is paged in afresh, which takes five times as long.
np.empty(2**21)


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.random() * 2**53)


@helper
def _bits(seed: int, counter: int) -> np.uint64:
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def _pair(seed: int, counter: int, first: int, second: int) -> tuple[np.uint64, np.uint64]:
    """Two numbers, below `first` and below `second`, from the halves of one output."""
    bits, half, low = _bits(seed, counter), np.uint64(32), np.uint64(0xFFFFFFFF)
    return (bits >> half) * np.uint64(first) >> half, (bits & low) * np.uint64(second) >> half


@kernel
def uniform(seed: int, numbers: Ints, bounds: Rows) -> Rows:
    """For each resample of `numbers`, a draw below each of `bounds`."""
    out, half = np.empty((len(numbers), len(bounds)), np.uint32), len(bounds) // 2
    upper = bounds[half:]
    for b in range(len(out)):
        left, right, start = out[b], out[b, half:], numbers[b] * (half + 1)
        for i in range(half):
            left[i], right[i] = _pair(seed, start + i, bounds[i], upper[i])
        if len(bounds) % 2:
            left[-1] = _pair(seed, start + half, bounds[-1], bounds[-1])[0]
    return out


@kernel
def gather(columns: Floats, rows: Rows) -> Floats:
    """(k, n) and (count, m) to (k, count, m)."""
    out, flat = np.empty((len(columns), *rows.shape)), rows.ravel()
    for j in range(len(columns)):
        column, target = columns[j], out[j].ravel()
        for i in range(len(flat)):
            target[i] = column[flat[i]]
    return out


@kernel
def distinct(offsets: Rows, n: int) -> Rows:
    """Rows without replacement: a Fisher-Yates shuffle, where offset i is below n - i."""
    out, order = np.empty_like(offsets), np.arange(n)
    for b in range(len(out)):
        for i in range(out.shape[1]):
            other = i + offsets[b, i]
            out[b, i], order[other] = order[other], order[i]
        for i in range(out.shape[1]):
            order[i + offsets[b, i]] = i + offsets[b, i]
    return out


@kernel
def runs(starts: Rows, lengths: Rows, size: int, n: int) -> Rows:
    """Runs of consecutive rows, wrapping at n, joined and cut to `size`."""
    out = np.empty((len(starts), size), np.uint32)
    for b in range(len(out)):
        filled = 0
        for k in range(starts.shape[1]):
            part = out[b, filled : filled + lengths[b, k]]
            for i in range(len(part)):
                row = starts[b, k] + i
                part[i] = row if row < n else row - n
            filled += len(part)
    return out


@kernel
def restarts(seed: int, numbers: Ints, n: int, probability: float) -> Rows:
    """Rows that follow one another round a circle, and jump anywhere with `probability`."""
    out = np.empty((len(numbers), n), np.uint32)
    for b in range(len(out)):
        row, start, bar = 0, numbers[b] * n, np.uint64(probability * 2**31)
        for i in range(n):
            jump, chance = _pair(seed, start + i, n, 2**31)
            row = row + 1 if row + 1 < n else 0
            row = int(jump) if (i == 0) | (chance < bar) else row
            out[b, i] = row
    return out


@kernel
def without(group: Ints, omitted: Ints, size: int) -> Rows:
    """For each omitted group, the `size` rows of the others."""
    out = np.empty((len(omitted), size), np.uint32)
    for b in range(len(out)):
        kept, gone, target = np.uint64(0), omitted[b], out[b]
        for i in range(len(group)):
            if group[i] != gone:
                target[kept] = i
                kept += np.uint64(1)
    return out


def count_blocks(rng: np.random.Generator, n: int, size: int) -> Iterator[tuple[int, Floats]]:
    """How often each of `size` resamples holds each row, (rows, size), a block of rows at a time.

    A block comes with its first row. A binomial gives each block its share of a resample's n draws,
    which is exactly multinomial.
    """
    left = np.full(size, n)
    for first in range(0, n, _BLOCK):
        rows = min(_BLOCK, n - first)
        draws = left if first + rows == n else rng.binomial(left, rows / (n - first))
        left = left - draws
        yield first, _tally(new_seed(rng), rows, draws)


@kernel
def _tally(seed: int, rows: int, draws: Ints) -> Floats:
    """An output is read as a 56-bit fraction, whose first four digits in base `rows` are draws."""
    counts = np.empty((rows, len(draws)))
    tile = np.zeros(rows * _TILE, np.int32)  # scattered writes stay in the nearest cache
    counter, point, below = 0, np.uint64(56), np.uint64(2**56 - 1)
    for first in range(0, len(draws), _TILE):
        wanted = draws[first : first + _TILE]
        for lane in range(len(wanted)):
            own = tile[lane:]
            for left in range(wanted[lane], 0, -4):
                counter += 1
                bits = _bits(seed, counter)
                for digit in range(4):
                    bits = (bits & below) * np.uint64(rows)
                    own[(bits >> point) * np.uint64(_TILE)] += 1
                    if left == digit + 1:
                        break
        for row in range(rows):
            part, source = counts[row, first:], tile[row * _TILE :]
            for lane in range(len(wanted)):
                part[lane], source[lane] = source[lane], 0
    return counts


precompile(
    "the resampler",
    {
        uniform: "i8, i8[::1], u4[::1]",
        gather: "f8[:, ::1], u4[:, ::1]",
        distinct: "u4[:, ::1], i8",
        runs: "u4[:, ::1], u4[:, ::1], i8, i8",
        restarts: "i8, i8[::1], i8, f8",
        without: "i8[::1], i8[::1], i8",
        _tally: "i8, i8, i8[::1]",
    },
)
