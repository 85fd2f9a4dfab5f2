"""The manifest: which stored series make up the study as it was last run.

A series is every replication of one method on one scenario's data. Whether its rows can be
trusted is decided from the parts alone, so losing the manifest never revives stale rows.
"""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from simstudy._util.redact import redacted
from simstudy._util.text import scenario_text
from simstudy.errors import InputError
from simstudy.store.folder import owned

FORMAT = 2
NAME = "manifest.json"
Level = bool | int | float | str


class Entry(BaseModel):
    key: str
    level: float


class Scenario(BaseModel):
    levels: dict[str, Level]
    replications: int
    methods: dict[str, Entry]


class Study(BaseModel):
    """The study as last run."""

    name: str
    command: list[str]  # the config and its overrides, as `simstudy replay` takes them
    config: dict[str, Any]
    factors: dict[str, list[Level]]
    scenarios: list[Scenario]
    descriptions: dict[str, str] = {}  # of each method's function; "" is the generator's
    truths: list[str] = []  # the estimands that the generator has been seen to give
    published: list[dict[str, Level]] = []
    provenance: dict[str, Any] = {}
    shard: tuple[int, int] | None = None

    def series_keys(self) -> set[str]:
        return {entry.key for scenario in self.scenarios for entry in scenario.methods.values()}


class SeriesNote(BaseModel):
    """What a series is, so that messages can name it and say what has changed since."""

    identity: str  # digest of the seed and of both functions' names and arguments
    method: str
    scenario: str
    # The generator's and the method's entries in `Manifest.code`. Format 1 had no such entries.
    code: tuple[str, str] | None = None
    inputs: dict[str, str] = {}  # format 1 kept these here, and not in the parts


class Manifest(BaseModel):
    format: int = FORMAT
    study: Study | None = None
    series: dict[str, SeriesNote] = {}  # by key, the most recently used last
    code: dict[str, dict[str, str]] = {}  # the digest of each definition that a function reaches
    runs: int = 0  # each run checks another sample


def check_format(version: object, path: Path) -> None:
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{path} is in store format {version}, and this simstudy reads up to format "
            f"{FORMAT}. Upgrade simstudy; nothing was changed."
        )


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / NAME
    if not path.is_file():
        return None
    try:
        content = json.loads(path.read_bytes())
        check_format(content.get("format"), path)
        if "series" in content:
            return _from_format_1(content) if content["format"] == 1 else Manifest(**content)
    except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, KeyError, ValidationError):
        pass
    if NAME not in owned(folder):
        raise InputError(f"{path} exists and simstudy did not write it. Choose another folder.")
    raise InputError(
        f"{path} is damaged. Restore it, or delete it and run the study again: "
        "stored replications that still hold are found again."
    )


def _from_format_1(content: dict[str, Any]) -> Manifest:
    """Note the series that a run may adopt: those that the last run's code computed."""
    if content["study"] is None:
        return Manifest(format=1)
    study = Study(**content["study"])
    study.config, study.command = redacted(study.config), redacted(study.command)
    places = {
        entry.key: (method, scenario_text(scenario.levels))
        for scenario in study.scenarios
        for method, entry in scenario.methods.items()
    }
    bases = {key: series["bases"][-1] for key, series in content["series"].items()}
    methods = {tuple(bases[key]["code"]): method for key, (method, _) in places.items()}
    notes = {}
    for key in sorted(bases, key=places.__contains__):
        if (code := tuple(bases[key]["code"])) in methods:
            method, scenario = places.get(key, (methods[code], "an earlier scenario"))
            inputs = {k: v for k, v in bases[key]["files"].items() if k not in content["outputs"]}
            identity = content["series"][key]["identity"]
            notes[key] = SeriesNote(
                identity=identity, method=method, scenario=scenario, inputs=inputs
            )
    return Manifest(format=1, study=study, series=notes)
