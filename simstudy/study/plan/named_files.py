"""The files that a study is known to depend on before it runs."""

import glob
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simstudy.config.load import Origin
from simstudy.config.schema import Config
from simstudy.errors import suggest
from simstudy.study.plan.source import Dependencies
from simstudy.study.worker.files import data_file, holds_results, input_digest, matches, short_name

_SCRIPTS = (".r", ".py", ".sh", ".jl", ".m", ".do", ".ado", ".sas", ".stan", ".jags", ".bug")
_SCRIPT_DEPTH = 3  # folders below the config's


def files_matching(pattern: str, folder: Path) -> list[str]:
    """The files that a name or a pattern stands for. A folder stands for all that it holds."""
    if (folder / pattern).exists():
        pattern = glob.escape(pattern)
    found = matches(pattern, folder)
    folders = [match for match in found if (folder / match).is_dir()]
    found += [inner for one in folders for inner in matches(f"{glob.escape(one)}/**", folder)]
    return sorted({short_name(match, folder) for match in found if (folder / match).is_file()})


def declared_inputs(config: Config, origin: Origin) -> dict[str, str]:
    """The digest of each file under the config's `inputs`."""
    digests: dict[str, str] = {}
    for index, pattern in enumerate(config.inputs or ()):
        if not (names := files_matching(pattern, origin.folder)):
            hint = suggest(pattern, matches("*", origin.folder))
            raise origin.error(("inputs", index), f"no file matches {pattern}. {hint}")
        digests |= {name: input_digest(name, origin.folder) for name in names}
    return digests


def files_beside(folder: Path, depth: int = _SCRIPT_DEPTH) -> Iterator[Path]:
    """The files in a folder and a few levels down, less hidden ones, results and environments."""
    for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else ():  # noqa: PTH208
        path = folder / name
        if name.startswith(".") or name in ("__pycache__", "renv", "site-packages", "node_modules"):
            continue
        if not path.is_dir():
            yield path
        elif depth and not holds_results(path) and not os.access(path / "pyvenv.cfg", os.F_OK):
            yield from files_beside(path, depth - 1)


class NamedFiles:
    """Finds the files that arguments and code name. Other programs may open those unseen."""

    def __init__(self, folder: Path, sources: set[str]) -> None:
        self.folder, self.sources = folder, sources
        self.scripts_found: set[str] = set()
        self._in_code: dict[int, frozenset[str]] = {}

    def in_arguments(self, value: Any) -> frozenset[str]:
        if isinstance(value, list | dict):
            items = value.values() if isinstance(value, dict) else value
            return frozenset().union(*map(self.in_arguments, items))
        name = data_file(value, self.folder) if isinstance(value, str) else None
        return frozenset([name] if name else [])

    def in_code(self, found: Dependencies) -> frozenset[str]:
        if id(found) not in self._in_code:
            names = self.in_arguments(sorted(found.texts))
            self._in_code[id(found)] = names | self._scripts() if found.starts_programs else names
        return self._in_code[id(found)]

    def _scripts(self) -> set[str]:
        """Another program may run any of them. The study's own Python is read more finely."""
        if not self.scripts_found:
            running = short_name(getattr(sys.modules["__main__"], "__file__", ""), self.folder)
            scripts = (p for p in files_beside(self.folder) if p.suffix.lower() in _SCRIPTS)
            names = {short_name(str(path), self.folder) for path in scripts}
            self.scripts_found = names - self.sources - {running}
        return self.scripts_found
