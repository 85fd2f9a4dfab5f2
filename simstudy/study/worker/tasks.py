"""What travels between the driver and the workers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from simstudy.store.rows import Rows

GENERATOR = -1  # the generator's slot; the methods' slots count from 0


class Ref(NamedTuple):
    """An entry of `Setup.objects`: a function, or a value that is not plain data."""

    number: int


class Call(NamedTuple):
    function: Ref
    arguments: dict[str, Any]  # plain data, or a `Ref`
    stream: str | None  # the key of its `rng`, if it takes one
    design_stream: str | None = None  # of its `design_rng`, the same in every replication


class Segment(NamedTuple):
    """Replications `start` to `stop` (exclusive) of some methods on one generator's data."""

    job: int
    generator: Call
    methods: dict[str, Call]  # by the key of their series
    start: int
    stop: int


class Task(NamedTuple):
    segments: list[Segment]
    trial: bool = False  # check the functions' use of options and of random numbers
    repeat: frozenset[int] = frozenset()  # jobs to run twice, to see that they give the same


class Setup(NamedTuple):
    """What a worker needs once."""

    folder: Path
    objects: list[str | bytes]  # a `use`, or a pickle
    imports: list[str]  # done ahead, so that importing and compiling count against no timeout
    sources: dict[str, str]  # the user's modules, relative to `folder`, with their digests
    timeout: float | None
    libraries: tuple[str, ...]  # that the functions use, for the provenance


class Fault(NamedTuple):
    """A fault in the study itself, found at the trial."""

    key: str | None  # the series whose method has it; None for the generator
    option: str | None
    problem: str


@dataclass
class Outcome:
    """What came of a segment, which may have stopped early."""

    job: int
    rows: list[Rows] = field(default_factory=list)
    seconds: float = 0.0
    truths: tuple[str, ...] = ()
    tracebacks: dict[str, str] = field(default_factory=dict)  # each series' first
    reads: dict[Ref | None, set[str]] = field(default_factory=dict)  # None: while importing
    writes: set[str] = field(default_factory=set)
    versions: dict[str, str] | None = None  # of the libraries, from another machine
    fault: Fault | None = None
    killed: set[str] = field(default_factory=set)  # series with a call that ended its worker


class Backend(Protocol):
    workers: int

    def map(self, tasks: Iterable[Task]) -> Iterator[Outcome]: ...
