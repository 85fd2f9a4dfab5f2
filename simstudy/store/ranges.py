"""Sets of replication numbers, as sorted half-open ranges."""

from collections.abc import Iterable, Mapping

Range = tuple[int, int]
Selection = dict[str, list[Range]]  # some replications of some series, by key
EVERY: list[Range] = [(1, 2**62)]


def of(numbers: Iterable[int]) -> list[Range]:
    return union((number, number + 1) for number in numbers)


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


def intersect(some: list[Range], others: list[Range]) -> list[Range]:
    return subtract(some, subtract(some, others))


def take(ranges: Iterable[Range], count: int, skip: int = 0) -> list[Range]:
    """At most `count` members, after the first `skip`."""
    taken = []
    for start, stop in ranges:
        first, last = start + max(skip, 0), min(stop, start + skip + count)
        if first < last:
            taken.append((first, last))
        skip -= stop - start
    return taken


def total(selection: Mapping[str, list[Range]]) -> int:
    """The number of calls of methods that a selection stands for."""
    return sum(map(size, selection.values()))


def add(selection: Selection, key: str, more: list[Range]) -> None:
    """Add some replications of one series to a selection."""
    selection[key] = union(selection.get(key, []) + more)


def without(selection: Mapping[str, list[Range]], other: Mapping[str, list[Range]]) -> Selection:
    """What one selection has and another lacks. Series with nothing left are left out."""
    left = {key: subtract(own, other.get(key, [])) for key, own in selection.items()}
    return {key: own for key, own in left.items() if own}


def common(selection: Mapping[str, list[Range]], other: Mapping[str, list[Range]]) -> Selection:
    """What two selections both have."""
    return without(selection, without(selection, other))


def text(ranges: Iterable[Range]) -> str:
    """As in "2,5-7", which is also how SLURM's `--array` takes them."""
    return ",".join(f"{a}-{b - 1}" if b - a > 1 else str(a) for a, b in ranges)
