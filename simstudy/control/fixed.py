"""Ask for a fixed number of replications, or for one shard's share of them."""

from collections.abc import Iterable
from numbers import Integral

from simstudy.errors import OptionError
from simstudy.store import ranges
from simstudy.store.manifest import Scenario, Study
from simstudy.store.ranges import Selection

Shard = tuple[int, int]  # its number, from 1, and how many there are
MOST_SHARDS = 100_000


def requests(scenarios: Iterable[Scenario]) -> Selection:
    """All the replications of some scenarios."""
    counts: dict[str, int] = {}
    for scenario in scenarios:
        for entry in scenario.methods.values():
            counts[entry.key] = max(counts.get(entry.key, 0), scenario.replications)
    return {key: [(1, count + 1)] for key, count in counts.items()}


def checked_shard(shard: object) -> Shard:
    match shard:
        case (Integral() as number, Integral() as count) if (
            1 <= int(number) <= int(count) <= MOST_SHARDS
        ):
            return int(number), int(count)
    raise OptionError(
        "shard",
        f"must be a number from 1 and the count of shards (at most {MOST_SHARDS:,}), as in 3/20, "
        f"not {shard!r}",
    )


def shard_requests(study: Study, shard: Shard) -> Selection:
    """One block of every scenario's replications, so that shards get about equal work."""
    number, count = shard
    blocks: Selection = {}
    for index, scenario in enumerate(study.scenarios):
        # Blocks differ by a replication. The shift shares the longer ones out, and its second
        # term keeps a factor with `count` levels from always giving one shard its costliest.
        block = (number - 1 + index + index // count) % count
        start, stop = (1 + scenario.replications * edge // count for edge in (block, block + 1))
        for entry in scenario.methods.values():
            blocks.setdefault(entry.key, [(start, stop)] if start < stop else [])
    return ranges.without(blocks, {})


def missing_shards(study: Study, count: int, stored: Selection) -> list[int]:
    """The shards, of `count`, that have replications which are not stored."""
    lacking = ranges.without(requests(study.scenarios), stored)
    numbers = range(1, count + 1) if lacking else ()
    return [n for n in numbers if ranges.common(shard_requests(study, (n, count)), lacking)]
