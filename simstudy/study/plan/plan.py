"""A plan: every call that a config asks for, with the key of its results."""

from dataclasses import dataclass, field
from typing import NamedTuple

from simstudy.config.load import Origin
from simstudy.config.scenarios import Factors, Levels
from simstudy.config.schema import Config
from simstudy.errors import InputError
from simstudy.study.worker.tasks import Briefing, Call


class Step(NamedTuple):
    """A call of the generator or of a method, with what determines its results."""

    call: Call
    identity: str  # digest of the seed, names and arguments; a method's covers its generator's
    code: str  # an entry of `Plan.code`
    files: frozenset[str]  # that its arguments and its code name
    built_in: bool  # and runs none of the user's code
    repeatable: bool


@dataclass
class Scenario:
    """One combination of levels. The dicts are by the methods' labels."""

    levels: Levels
    generator: Step
    methods: dict[str, Step]
    nominal: dict[str, float]  # the confidence level
    keys: dict[str, str] = field(default_factory=dict)


class Series(NamedTuple):
    """The replications of one method on one generator's data."""

    label: str
    scenario: int  # the first that has it
    generator: Step
    method: Step

    @property
    def code(self) -> tuple[str, str]:
        return self.generator.code, self.method.code

    @property
    def files(self) -> frozenset[str]:
        return self.generator.files | self.method.files

    @property
    def repeatable(self) -> bool:
        return self.generator.repeatable and self.method.repeatable


class Group(NamedTuple):
    """The series that share their data sets."""

    generator: Call
    methods: dict[str, Call]  # by key


@dataclass
class Plan:
    """What `make_plan` finds out, before anything is computed."""

    config: Config
    origin: Origin
    factors: Factors
    scenarios: list[Scenario]
    series: dict[str, Series]  # by key
    groups: list[Group]
    code: dict[str, dict[str, str]]  # the digest of each definition that a step reaches
    function_names: dict[str, str]  # by label; "" is the generator
    descriptions: dict[str, str]
    briefing: Briefing
    inputs: dict[str, str]  # the files under the config's `inputs`, with their digests
    scripts: set[str]  # those beside the config, if a function starts other programs
    texts: set[str]  # the constants of the user's code

    def error(self, method: str | None, option: str | None, problem: str) -> InputError:
        """An error at the line of an option, or else of its factor or its function."""
        place = ("generator",) if method is None else ("methods", method)
        spec = self.config.generator if method is None else self.config.methods[method]
        if option in self.config.factors and option not in (spec.model_extra or {}):
            return self.origin.error(("factors", option), problem)
        return self.origin.error((*place, option) if option else place, problem)

    def with_same_method(self, keys: set[str]) -> set[str]:
        """Every series whose method is the function of one of these."""
        functions = {self.series[key].method.call.function for key in keys}
        return {k for k, series in self.series.items() if series.method.call.function in functions}
