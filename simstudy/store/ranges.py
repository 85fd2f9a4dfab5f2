"""Sets of replication numbers, as sorted half-open ranges."""

from collections.abc import Iterable

Range = tuple[int, int]


def union(ranges: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, stop in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return merged


def subtract(wanted: Iterable[Range], have: list[Range]) -> list[Range]:
    """Both arguments are sorted and disjoint."""
    left, index = [], 0
    for start, stop in wanted:
        while index < len(have) and have[index][0] < stop:
            if have[index][0] > start:
                left.append((start, have[index][0]))
            start = max(start, have[index][1])
            if start > stop:
                break
            index += 1
        if start < stop:
            left.append((start, stop))
    return left


def size(ranges: Iterable[Range]) -> int:
    return sum(stop - start for start, stop in ranges)
