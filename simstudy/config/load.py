"""Find and read a config, with errors that point at its lines."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simstudy.config.layout import Layout
from simstudy.config.measure_names import check_measures, may_have_metrics, named_measures
from simstudy.config.schema import Config, Precision, expand
from simstudy.config.yamlfile import MAX_BYTES, Place, read_yaml
from simstudy.errors import InputError, suggest

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


@dataclass
class Origin:
    """Where a config came from."""

    name: str  # of the study
    shown: str  # how messages refer to the file
    folder: Path  # that relative paths start from
    command: list[str]  # the words that name it on the command line
    lines: dict[Place, int] = field(default_factory=dict)
    overrides: dict[Place, str] = field(default_factory=dict)

    @property
    def results(self) -> Path:
        """The default results folder."""
        return Path("results", self.name)

    def error(self, place: Place, problem: str) -> InputError:
        where = self.shown
        for length in range(len(place), 0, -1):
            if place[:length] in self.overrides:
                where = self.overrides[place[:length]]
                break
            if place[:length] in self.lines:
                where += f", line {self.lines[place[:length]]}"
                break
        path = ".".join(part for part in place if isinstance(part, str))
        return InputError(f"{where}: {path}: {problem}" if path else f"{where}: {problem}")


def shipped_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def find_config(name: str | Path) -> Path:
    if (path := Path(os.path.expanduser(name))).is_file():  # noqa: PTH111
        return path
    if (beside := Path(f"{name}.yaml")).is_file():
        return beside
    if str(name) in (shipped := shipped_studies()):
        return shipped[str(name)]
    nearby = [str(path) for path in Path(name).parent.glob("*.y*ml")]
    raise InputError(f"{name} is no file or shipped study. {suggest(name, [*nearby, *shipped])}")


def load_config(
    source: str | Path | Mapping[str, Any],
    overrides: Sequence[str] = (),
    replications: int | None = None,
) -> tuple[Config, Origin]:
    if isinstance(source, Mapping):
        content, origin = dict(source), Origin("study", "config", Path.cwd(), ["CONFIG"])
    else:
        path = find_config(source)
        try:
            with path.open("rb") as file:
                content, lines = read_yaml(file.read(MAX_BYTES + 1), str(path))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        command = [str(source), *(word for text in overrides for word in ("--set", text))]
        origin = Origin(path.stem, str(path), path.parent.resolve(), command, lines)
        if not isinstance(content, dict):
            raise origin.error((), "a config is a mapping with seed, replications and so on")
    settings = [(f"--set {text}", text) for text in overrides]
    if replications is not None:
        settings.append((f"--replications {replications}", f"replications={replications}"))
    return validate(content, origin, settings), origin


def validate(content: Any, origin: Origin, settings: Sequence[tuple[str, str]]) -> Config:
    """Apply settings, each the words that gave it and its KEY=VALUE, and check the result."""
    for shown, text in settings:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{shown}: write it as KEY=VALUE, such as factors.n=[30,50]")
        place = tuple(key.strip().split("."))
        content = _with(content, place, read_yaml(value.encode(), shown, place)[0], shown)
        origin.lines = {at: n for at, n in origin.lines.items() if at[: len(place)] != place}
        origin.overrides[place] = shown
    try:
        config = Config.model_validate(content)
    except ValidationError as error:
        # A misspelt key is also a missing one: name the misspelling.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise origin.error(*_explain(first)) from None
    _check_layout(config, origin)
    return config


def _check_layout(config: Config, origin: Origin) -> None:
    layout = config.report
    factors = config.factor_names
    names = [*factors, "estimand", "method"]
    placed: list[str] = []
    for side in ("rows", "columns"):
        for name in getattr(layout, side) or ():
            if name not in names:
                raise origin.error(
                    ("report", side), f"there is no {name!r}. {suggest(name, names)}"
                )
            if name in placed:
                raise origin.error(("report", side), f"{name} is in the table twice")
            placed.append(name)
    if layout.x is not None and layout.x not in (axes := [*factors, "estimand"]):
        problem = f"there is no factor {layout.x!r}. {suggest(layout.x, axes)}"
        raise origin.error(("report", "x"), problem)
    for name in layout.null_scenario or ():
        if name not in factors:
            problem = f"there is no factor {name!r}. {suggest(name, factors)}"
            raise origin.error(("report", "null_scenario"), problem)
    for place, name in named_measures(config):
        if name == "size_adjusted_power" and place[0] == "replications":
            problem = f"{name} depends on two scenarios, so it cannot stop one. Use `rejection`"
            raise origin.error(place, problem)
        if name == "size_adjusted_power" and not layout.null_scenario:
            raise origin.error(place, f"{name} needs `null_scenario`, such as {{delta: 0}}")
    if not may_have_metrics(config) and (unknown := check_measures(config, ())):
        raise origin.error(*unknown)
    methods, reference = config.methods, layout.reference
    if reference and not any(reference == m or reference.startswith(f"{m}-") for m in methods):
        problem = f"there is no method {reference!r}. {suggest(reference, methods)}"
        raise origin.error(("report", "reference"), problem)
    if layout.published and not layout.published_replications:
        problem = "give `published_replications` too: the z-scores allow for their error"
        raise origin.error(("report", "published"), problem)


def _with(content: Any, place: Place, value: Any, shown: str) -> Any:
    """A copy with one entry replaced: YAML aliases and the caller's dict must not change."""
    if not place:
        return value
    content = expand(content) if content is not None else {}
    if not isinstance(content, Mapping):
        raise InputError(f"{shown}: {place[0]} is inside something that is not a mapping")
    return {**content, place[0]: _with(content.get(place[0]), place[1:], value, shown)}


def _explain(error: Any) -> tuple[Place, str]:
    place, kind, value = tuple(error["loc"]), error["type"], error["input"]
    if place[0] == "replications":
        place = place[:1] + place[2:]  # less the union's tag
    if kind == "extra_forbidden":
        model: Any = {"report": Layout, "replications": Precision}.get(place[0], Config)
        known = (Config if len(place) == 1 else model).model_fields
        return place, f"there is no such key. {suggest(place[-1], known)}"
    if kind == "missing":
        return place[:-1], f"`{place[-1]}` is missing"
    if place == ("level",):
        return place, level_problem(value)
    return place, type_problem(error)


def type_problem(error: Any) -> str:
    problem = error["msg"].removeprefix("Input ").partition(", unable")[0]
    if error["type"] in ("model_type", "dict_type"):
        problem = "should be a mapping of `key: value` entries"
    return f"{problem[0].lower()}{problem[1:]}, not {str(error['input'])[:60]!r}"


def level_problem(value: object) -> str:
    percent = str(value).rstrip("% ")
    hint = percent.replace(".", "", 1).isdigit() and 1 < float(percent) < 100
    meant = f". Did you mean {float(percent) / 100:g}?" if hint else ""
    return f"must be between 0 and 1, not {value}{meant}"
