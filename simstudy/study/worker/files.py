"""The user's files: their names and digests, and which of them a worker touches."""

import ast
import glob
import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.store.folder import OWNED
from simstudy.study.syntax import short_hash, tree_digest
from simstudy.study.worker.loading import is_searched_for_modules, is_users
from simstudy.study.worker.tasks import FileUse

MISSING = "missing"
Stamp = tuple[int, int, int] | None
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/bin/", "/lib", "/var/", "/run/")
_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system")
_MAKES_A_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def short_name(text: str, folder: Path) -> str:
    """A path from the config's folder, or else from the home folder, where it lies in one."""
    path = Path(os.path.normpath(folder / text))
    if path.is_relative_to(folder) or not Path(text).is_absolute():
        return Path(os.path.relpath(path, folder)).as_posix()
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return path.as_posix()


def recorded_name(name: str) -> str:
    """A file's name as the store has it. An absolute path is reduced to its end and a digest."""
    if not Path(name).is_absolute():
        return name
    return f".../{Path(name).name} ({short_hash(os.fsencode(name))[:8]})"


def full_path(name: str, folder: Path) -> Path:
    return Path.home() / name[2:] if name.startswith("~/") else folder / name


def data_file(text: str, folder: Path) -> str | None:
    """The name of the file that a text names, or None."""
    if len(text) < 300 and not text.endswith((".py", ".pyc")) and os.path.isfile(folder / text):  # noqa: PTH113
        return short_name(text, folder)
    return None


def stamp(path: Path) -> Stamp:
    """Changes whenever the file does, and is quick to take."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_mtime_ns, found.st_size, found.st_ino


def matches(pattern: str, folder: Path) -> list[str]:
    """What a pattern matches, less results and bytecode, which come with a run."""
    if pattern.startswith("~/"):
        pattern = glob.escape(str(Path.home())) + pattern[1:]
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(match for match in found if not _comes_with_a_run(folder, Path(match)))


def _comes_with_a_run(folder: Path, path: Path) -> bool:
    places = [path, *path.parents[:-1]]
    return (
        "__pycache__" in path.parts
        or any(holds_results(folder / place) for place in places)
        or any(map(holds_results, (folder / path).glob("*/")))
    )


def holds_results(folder: Path) -> bool:
    return os.access(folder / OWNED, os.F_OK) or os.access(folder / "replications/.lock", os.F_OK)


def input_digest(name: str, folder: Path) -> str:
    """Of a file's content, or of the names that a pattern matches."""
    path = full_path(name, folder)
    with suppress(OSError):
        if path.suffix == ".py":
            with suppress(SyntaxError, ValueError):
                return tree_digest(ast.parse(path.read_bytes()))
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    found = matches(name, folder) if glob.escape(name) != name else []
    return short_hash(repr(found).encode()) if found else MISSING


def _base(pattern: str) -> str:
    """The folder that a pattern starts from, or a plain path itself."""
    return re.split(r"[^/\\]*[*?\[]", pattern)[0] or "."


class FileWatcher:
    """Learns from Python's audit events which files the user's functions touch."""

    def __init__(self, folder: Path, sources: set[str], scratch: Path | None) -> None:
        self.folder, self.sources, self.scratch = folder, sources, scratch
        self.slot: Any = lambda: None  # gives the slot of the call in hand
        self._digests: dict[tuple[str, Stamp], str] = {}
        self._touched: dict[tuple[int | None, str, str], Stamp] = {}  # by slot, path and kind
        self._first_program = float("inf")  # when this segment first started one

    def audit(self, event: str, arguments: Any) -> None:
        if event == "open":
            kind = "may write" if arguments[2] & os.O_RDWR else "read"
            self._touch(arguments[0], "write" if arguments[2] & _MAKES_A_FILE else kind)
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            self._touch(arguments[0], "may write")
        elif event in ("os.rename", "os.link"):  # as a cache is written, through a temporary name
            self._touch(arguments[1], "write")
        elif event == "glob.glob":
            self._touch(arguments[0], "pattern")
        elif event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
            depth = "**" if event.endswith("rglob") else ""
            self._touch(Path(arguments[0], depth, arguments[1]), "pattern")
        elif event in ("os.listdir", "os.scandir") and isinstance(arguments[0], str | os.PathLike):
            self._touch(Path(arguments[0], "*"), "listing")
        elif event in _STARTS_A_PROGRAM:
            self._first_program = min(self._first_program, time.time())

    def _touch(self, path: Any, kind: str) -> None:
        if isinstance(path, str | os.PathLike):
            text = os.fsdecode(path)
            if (key := (self.slot(), text, kind)) not in self._touched:
                self._touched[key] = stamp(self.folder / _base(text))

    def collect(self) -> FileUse:
        """What has been touched since the last call."""
        touched, self._touched = self._touched, {}
        since, self._first_program = self._first_program, float("inf")
        use = FileUse()
        if not touched:
            return use
        # A pattern is matched by listing folders, but only its matches count.
        searched = [self.folder / _base(text) for _, text, kind in touched if kind == "pattern"]
        for (slot, text, kind), before in touched.items():
            path = self.folder / _base(text)
            if kind == "listing" and any(map(path.is_relative_to, searched)):
                continue
            now = stamp(path)
            if not self._is_data(text, kind) or (before and not now):  # a temporary file
                continue
            name = short_name(text, self.folder)
            is_file = kind not in ("pattern", "listing")
            # File times lag the clock a little.
            by_a_program = is_file and now is not None and now[0] / 1e9 > since - 0.02
            if kind == "write" or by_a_program or (kind == "may write" and now != before):
                use.writes.add(name)
            elif is_file and now != before:
                use.reads.setdefault(slot, {})[name] = "changed while it was read"
            elif now is not None or kind != "may write":
                use.reads.setdefault(slot, {})[name] = self._digest(name, now)
            if kind == "read":
                use.read_only.add(name)
        self._touched = {}  # taking digests opens files too
        return use

    def _digest(self, name: str, now: Stamp) -> str:
        if (name, now) not in self._digests:
            self._digests[name, now] = input_digest(name, self.folder)
        return self._digests[name, now]

    def _is_data(self, text: str, kind: str) -> bool:
        """Whether it is the user's, as against the system's, a library's or the study's source."""
        path = self.folder / text
        if (
            not is_users(str(path))
            or "__pycache__" in path.parts
            or self.scratch in (path, path.parent)
        ):
            return False
        hidden = any(part.startswith(".") and part != ".." for part in Path(text).parts)
        if not path.is_relative_to(self.folder) and (hidden or str(path).startswith(_SYSTEM)):
            return False
        if kind == "listing":  # libraries list these to look for modules and packages
            return not is_searched_for_modules(path.parent)
        if is_searched_for_modules(path):  # a zip file of modules
            return False
        return short_name(text, self.folder) not in self.sources and not os.path.isdir(path)  # noqa: PTH112
