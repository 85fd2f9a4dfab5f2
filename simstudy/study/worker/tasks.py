"""What travels between the driver and the workers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.store.rows import Rows

GENERATOR = -1  # the generator's slot; the methods' slots count from 0


class Ref(NamedTuple):
    """An entry of `Briefing.objects`: a function, or a value that is not plain data."""

    number: int


class Call(NamedTuple):
    """A function with its arguments."""

    function: Ref
    arguments: dict[str, Any]  # plain data, a `Ref`, or for `setup` the call that gives it
    stream: str  # the key of its random stream
    takes_rng: bool
    design_stream: str | None  # the key of its `design_rng`, the same in every replication
    score: "Call | None" = None  # of a method's result


class Segment(NamedTuple):
    """Replications `start` to `stop` (exclusive) of some methods on one generator's data."""

    group: int
    generator: Call
    methods: dict[str, Call]  # by the key of their series
    start: int
    stop: int


class Task(NamedTuple):
    """What a worker is given at one time."""

    segments: list[Segment]
    avoid: str | None = None  # the worker that computed them before


class Briefing(NamedTuple):
    """What a worker needs once."""

    folder: Path
    seed: int
    objects: list[str | bytes]  # a `use`, or a pickle
    imports: list[str]  # done ahead, so that importing and compiling count against no timeout
    sources: dict[str, str]  # the user's modules, relative to `folder`, with their digests
    timeout: float | None
    libraries: tuple[str, ...]  # that the functions use, for the provenance
    settings: bytes | None  # the warnings filters and NumPy error state of the user's session
    secrets: list[str]  # credentials in the config, to mask in messages
    taken_names: frozenset[str]  # the factors and the results' columns, which no metric may be
    scratch: Path | None = None  # where the workers of one machine share the values of `setup`


class Fault(NamedTuple):
    """An option that a function rejected."""

    key: str | None  # the series whose method it is; None for the generator
    option: str
    problem: str


@dataclass
class FileUse:
    """The user's files that a segment touched."""

    # For each slot, or None for what was read while importing: each file's digest.
    reads: dict[int | None, dict[str, str]] = field(default_factory=dict)
    read_only: set[str] = field(default_factory=set)  # of those, what it cannot have changed
    writes: set[str] = field(default_factory=set)


@dataclass
class Outcome:
    """What came of a segment, which may have stopped early."""

    group: int
    rows: list[Rows] = field(default_factory=list)  # one for each method
    seconds: float = 0.0
    truths: tuple[str, ...] = ()
    last_data: int = 0  # a checksum of the last data set, to tell whose fault a difference is
    bugs: dict[str, int] = field(default_factory=dict)  # calls that raised an evident bug, by key
    tracebacks: dict[str, str] = field(default_factory=dict)  # each series' first such call
    files: FileUse = field(default_factory=FileUse)
    fault: Fault | None = None
    worker: str = ""
