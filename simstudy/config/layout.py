"""The config's `report` section, which the engine validates and the reporter follows."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from simstudy.measures.registry import MEASURES, Failures

# Any name may be a metric's, so `measure_names` checks these. Editors offer the examples.
Measure = Annotated[str, Field(min_length=1, examples=list(MEASURES))]
Figure = Literal["coverage", "coverage_width", "zip", "lollipop", "nested_loop", "distribution"]
FIGURES: tuple[Figure, ...] = get_args(Figure)
_FigureName = Annotated[str, Field(min_length=1, examples=[*FIGURES, *MEASURES])]
_TABLES = ("table", "comparison", "published", "cost")
TABLE_KINDS = ("md", "tex", "csv")
TABLE_STAMPS = ".simstudy-stamps"  # of the tables that `simstudy report` added to the config's
FILES = (  # all that a report may write, apart from the figures of single measures
    "summary.csv",
    "report.html",
    TABLE_STAMPS,
    *(f"{name}.{kind}" for name in _TABLES for kind in TABLE_KINDS),
    *(f"{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")),
)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


OneOrMore = BeforeValidator(_as_list)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Layout(Section):
    """How the report is laid out. Nothing here changes what is computed or stored."""

    rows: Annotated[list[str], OneOrMore] | None = None
    """Factors, `estimand` or `method` down the side. Default: all that are not columns."""
    columns: Annotated[list[str], OneOrMore] | None = None
    """Factors, `estimand` or `method` across the top. Default: `method`."""
    measures: Annotated[list[Measure], OneOrMore, Field(min_length=1)] | None = None
    """What a cell shows: the first measure, then the others in brackets."""
    digits: Annotated[int, Field(ge=0, le=15)] | None = None
    """Decimal places. Default: as many as the Monte Carlo error supports."""
    failures: Failures = "own"
    """Use each method's `own` successes, `complete` replications, or count a failure a `miss`."""
    reference: Annotated[str | None, Field(coerce_numbers_to_str=True)] = None
    """The method that the others are compared with, replication by replication."""
    null: float = 0.0
    """The value that an interval must exclude to count as a rejection."""
    null_scenario: Annotated[dict[str, bool | int | float | str], Field(min_length=1)] | None = None
    """The factor levels at which the null hypothesis holds, for size and size-adjusted power."""
    cost: bool = False
    """Add a table of the time that a call of each method took."""
    figures: Annotated[list[_FigureName], OneOrMore] | None = None
    """The figures that `run` draws, or measures to draw against `x`. Default: one."""
    x: str | None = None
    """The factor, or `estimand`, along the figures' horizontal axis. Default: a numeric one."""
    published: str | None = None
    """A CSV file of published values to set beside the results."""
    published_replications: Annotated[int, Field(ge=1)] | None = None
    """The number of replications behind each published value."""
