"""From factors to scenarios."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from simstudy.config.load import Origin
from simstudy.config.ranges import is_range, levels_of_range
from simstudy.config.schema import Config, Selector
from simstudy.config.yamlfile import Place
from simstudy.errors import InputError, suggest
from simstudy.measures.registry import MEASURES
from simstudy.store.manifest import Level
from simstudy.store.rows import COLUMNS

MAX_SCENARIOS = 100_000
_COUNTS = (
    "replications",
    "failures",
    "flagged",
    "infinite",
    "nominal",
    "used",
    "missing_se",
    "missing_p_value",
)
RESULT_COLUMNS = {*COLUMNS, *_COUNTS, *MEASURES, *(f"{name}_mcse" for name in MEASURES)}
RESULT_COLUMNS |= {"coverage_lower", "coverage_upper", "reference", "milliseconds"}
RESULT_COLUMNS |= {"is_null", "rejection_lower", "rejection_upper", "curve_failures", "curve_used"}

Factors = dict[str, dict[Level, Any]]  # each factor's values, by label
Levels = dict[str, Level]  # a scenario: each factor's label


def label_of(value: Any) -> Level:
    if isinstance(value, np.generic):
        return label_of(value.item())
    if isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={label_of(item)}" for key, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(str(label_of(item)) for item in value)}]"
    return str(getattr(value, "__name__", value))


def design(config: Config, origin: Origin) -> tuple[Factors, list[Levels]]:
    crossed = {name: _levels(name, given, origin) for name, given in config.factors.items()}
    factors, together = _together(config, origin)
    factors |= crossed
    count = len(together) * math.prod(map(len, crossed.values())) + len(config.extra)
    if count > MAX_SCENARIOS:
        problem = f"the grid has {count:,} scenarios, and the limit is {MAX_SCENARIOS:,}"
        raise origin.error(("factors",), problem)
    grid = [
        levels | dict(zip(crossed, labels, strict=True))
        for levels in together
        for labels in product(*crossed.values())
    ]
    extra = [_extra(one, factors, ("extra", i), origin) for i, one in enumerate(config.extra)]
    for index, selector in enumerate(config.exclude):
        chosen = selection(selector, factors, ("exclude", index), origin)
        grid = [levels for levels in grid if not matches(levels, chosen)]
    unique = {tuple(levels.values()): levels for levels in grid + extra}
    if not unique:
        raise origin.error(("exclude",), "every scenario is excluded")
    ranks = [{label: i for i, label in enumerate(levels)} for levels in factors.values()]
    listed = {tuple(levels.values()): rank for rank, levels in enumerate(together)}
    width = len(together[0])

    def rank(labels: tuple[Level, ...]) -> list[int]:
        own = [ranking[label] for ranking, label in zip(ranks, labels, strict=True)]
        return [listed.get(labels[:width], len(listed)), *own]

    order = sorted(unique, key=rank)
    return factors, [unique[labels] for labels in order]


def _together(config: Config, origin: Origin) -> tuple[Factors, list[Levels]]:
    """The factors under `scenarios`, and the combinations of their levels."""
    factors: Factors = {name: {} for name in config.scenarios[0]} if config.scenarios else {}
    for name in factors:
        _check_name(name, ("scenarios", 0, name), origin)
        if name in config.factors:
            raise origin.error(("factors", name), "it is under `scenarios` too; remove one of them")
    combinations: dict[tuple[Level, ...], Levels] = {}
    for index, scenario in enumerate(config.scenarios or [{}]):
        place = ("scenarios", index)
        for name in sorted(scenario.keys() ^ factors.keys()):
            raise origin.error(place, f"every scenario needs the same factors; see `{name}`")
        levels = {}
        for name, known in factors.items():
            value = scenario[name]
            known.setdefault(
                label := label_of(value), value.item() if isinstance(value, np.generic) else value
            )
            levels[name] = label
        if combinations.setdefault(tuple(levels.values()), levels) is not levels:
            raise origin.error(place, "this scenario is given twice")
    return factors, list(combinations.values())


def selection(
    selector: Selector, factors: Factors, place: Place, origin: Origin
) -> dict[str, list[Level]]:
    """Check a choice of scenarios: for some factors, a level or a list of levels."""
    chosen = {}
    for name, given in selector.items():
        _check_factor(name, factors, place, origin)
        several = isinstance(given, list | tuple) and label_of(given) not in factors[name]
        chosen[name] = [label_of(one) for one in (given if several else [given])]
        for label in chosen[name]:
            _check_label(name, label, factors, place, origin)
    return chosen


def matches(levels: Levels, chosen: Mapping[str, list[Level]]) -> bool:
    return all(levels[name] in labels for name, labels in chosen.items())


def _check_name(name: str, place: Place, origin: Origin) -> None:
    if name in RESULT_COLUMNS:
        raise origin.error(place, f"`{name}` is a column of the results; rename the factor")
    if name in ("rng", "design_rng"):
        raise origin.error(place, f"`{name}` is the random stream; rename the factor")


def _levels(name: str, given: Any, origin: Origin) -> dict[Level, Any]:
    place = ("factors", name)
    _check_name(name, place, origin)
    if is_range(given):
        try:
            given = levels_of_range(given)
        except InputError as error:
            raise origin.error(place, str(error)) from None
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, list | tuple | range) or np.ndim(getattr(given, "values", given)):
        pairs = [(value, value) for value in given]
    elif isinstance(given, str) and ("," in given or ";" in given):
        raise origin.error(place, f"levels go in brackets. Did you mean [{given}]?")
    else:
        pairs = [] if given is None else [(given, given)]
    if not pairs:
        raise origin.error(place, "a factor needs at least one level")
    levels: dict[Level, Any] = {}
    shown = set()
    for key, value in pairs:
        if (label := label_of(key)) in levels or str(label) in shown:
            raise origin.error(place, f"the level {label} is given twice")
        if " at 0x" in str(label):
            raise origin.error(
                place, "these levels have no names: give a mapping of labels to them"
            )
        levels[label] = value.item() if isinstance(value, np.generic) else value
        shown.add(str(label))
    return levels


def _extra(scenario: Selector, factors: Factors, place: Place, origin: Origin) -> Levels:
    """One more scenario. Its new levels join `factors`; `{label: value}` gives a labelled one."""
    for name in scenario:
        _check_factor(name, factors, place, origin)
    levels = {}
    for name, known in factors.items():
        if name not in scenario:
            raise origin.error(place, f"an extra scenario needs a level of `{name}` too")
        value, label = scenario[name], label_of(scenario[name])
        if any(label_of(item) != key for key, item in known.items()):
            if isinstance(value, Mapping) and len(value) == 1:
                ((key, value),) = value.items()
                label = label_of(key)
                if known.get(label, value) != value:
                    raise origin.error((*place, name), f"{label} already labels another value")
            else:
                _check_label(name, label, factors, place, origin)
        known.setdefault(label, value)
        levels[name] = next(key for key in known if key == label)  # 1 and 1.0 are one level
    return levels


def _check_factor(name: str, factors: Factors, place: Place, origin: Origin) -> None:
    if name not in factors:
        raise origin.error((*place, name), f"there is no such factor. {suggest(name, factors)}")


def _check_label(name: str, label: Level, factors: Factors, place: Place, origin: Origin) -> None:
    if label not in factors[name]:
        hint = suggest(label, map(str, factors[name]))
        raise origin.error((*place, name), f"there is no level {label}. {hint}")


def plain(value: Any) -> Any:
    """A config's entry as JSON can hold it."""
    if isinstance(value, Mapping):
        return {str(label_of(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return None if value is None else label_of(value)
