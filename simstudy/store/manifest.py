"""The manifest: which stored series make up the current study, and what each was computed from.

A series is every replication of one method on one scenario's data.
"""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from simstudy.errors import InputError
from simstudy.store.folder import owned, publish

FORMAT = 1
NAME = "manifest.json"
Level = bool | int | float | str


class Basis(BaseModel):
    """A state of the code and data files under which a series' rows hold."""

    code: tuple[str, str]  # the generator's and the method's entries in `Manifest.code`
    files: dict[str, str] = {}


class Series(BaseModel):
    identity: str  # digest of the seed and of both functions' names and arguments
    bases: list[Basis]  # more than one after an edit that was declared harmless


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


class Manifest(BaseModel):
    format: int = FORMAT
    study: Study | None = None
    series: dict[str, Series] = {}
    code: dict[str, dict[str, str]] = {}
    outputs: set[str] = set()  # files that the user's code writes: naming one makes it no input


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
            return Manifest.model_validate(content)
    except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, ValidationError):
        pass
    if NAME not in owned(folder):
        raise InputError(f"{path} exists and simstudy did not write it. Choose another folder.")
    raise InputError(
        f"{path} is damaged. Restore it, or delete it and run the study again: "
        "stored replications whose code has not changed are found again."
    )


def write_manifest(folder: Path, manifest: Manifest) -> None:
    publish(folder, {NAME: manifest.model_dump_json(indent=1).encode()})
