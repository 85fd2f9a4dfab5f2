"""The keys that a study's config may have."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, StrictBool, Tag

from simstudy.config.layout import Layout, Measure, OneOrMore, Section

MAX_REPLICATIONS = 100_000_000


def _not_boolean(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1, le=MAX_REPLICATIONS), BeforeValidator(_not_boolean)]
Selector = dict[str, Any]


class Precision(Section):
    """Run each scenario until a measure's Monte Carlo standard error is small enough."""

    mcse: float = Field(gt=0)
    """The target, for every method and estimand of the scenario."""
    max: Count
    """Stop here even if the target is not met."""
    min: Count = 200
    """Precision is first checked after this many replications."""
    measure: Measure = "coverage"

    @property
    def first(self) -> int:
        """The number of replications at which precision is first checked."""
        return min(self.min, self.max)


class Generator(Section):
    """A function that draws one data set. Every other key is one of its arguments."""

    model_config = ConfigDict(extra="allow")
    use: Any
    """A built-in's name, `file.py:function` beside the config, or `package.module:function`."""
    repeatable: StrictBool | None = None
    """False if it cannot give the same result twice, as with timings. It is then not checked."""


class Method(Generator):
    """A function that analyses one data set. Every other key is one of its arguments."""

    only: Selector | None = None
    """Run on just the scenarios with these factor levels."""


class Helper(Section):
    """A function that serves the generator and the methods. Every other key is an argument."""

    model_config = ConfigDict(extra="allow")
    use: Any
    """`file.py:function` beside the config, or `package.module:function`."""


def expand(value: Any) -> Any:
    return {"use": value} if isinstance(value, str) or callable(value) else value


def _text_keys(value: Any) -> Any:
    return {str(k): v for k, v in value.items()} if isinstance(value, Mapping) else value


class Config(Section):
    """A simulation study."""

    title: str | None = None
    aim: str | None = None
    """What the study is for, in a sentence or two. The report quotes it."""
    seed: Whole
    replications: Annotated[
        Annotated[Count, Tag("count")] | Annotated[Precision, Tag("target")],
        Discriminator(lambda v: "target" if isinstance(v, Mapping | Precision) else "count"),
    ]
    """For each scenario: a number, or a target precision."""
    level: float = Field(0.95, gt=0, lt=1)
    """The confidence level."""
    timeout: float | None = Field(None, gt=0)
    """Seconds after which one call of the generator or a method is stopped and fails."""
    factors: dict[str, Any] = {}
    """Each factor's levels: a list, a mapping from labels to values, or a range."""
    scenarios: Annotated[list[Selector], Field(min_length=1)] | None = None
    """Levels that go together. They are crossed with `factors`."""
    exclude: list[Selector] = []
    """Scenarios to leave out, by some of their levels."""
    extra: list[Selector] = []
    """Scenarios to add, by all of their levels."""
    generator: Annotated[Generator, BeforeValidator(expand)]
    methods: Annotated[
        dict[str, Annotated[Method, BeforeValidator(expand)]],
        Field(min_length=1),
        BeforeValidator(_text_keys),
    ]
    setup: Annotated[Helper | None, BeforeValidator(expand)] = None
    """Computed once for a scenario, and given to each parameter called `setup`."""
    score: Annotated[Helper | None, BeforeValidator(expand)] = None
    """A function of a method's result and the truth, which returns a dict of metrics."""
    inputs: Annotated[list[str], OneOrMore] | None = None
    """Files, folders or patterns beside the config that every result depends on."""
    estimands: (
        Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], OneOrMore] | None
    ) = None
    """The estimands to report. Default: all."""
    report: Layout = Layout()

    @property
    def factor_names(self) -> list[str]:
        """Those under `scenarios`, and then those under `factors`."""
        return [*(self.scenarios[0] if self.scenarios else ()), *self.factors]


def json_schema() -> dict[str, Any]:
    """The config's schema, with the shorthands that validation expands."""
    schema = Config.model_json_schema()
    for name in ("Generator", "Method", "Helper"):
        schema["$defs"][name]["properties"]["use"]["type"] = "string"
        schema["$defs"][name]["type"] = ["object", "string"]
    layout = schema["$defs"]["Layout"]["properties"]
    lists = [layout[name] for name in ("rows", "columns", "measures", "figures")]
    for entry in (*lists, *(schema["properties"][name] for name in ("estimands", "inputs"))):
        entry["anyOf"].append(entry["anyOf"][0]["items"])
    return schema
