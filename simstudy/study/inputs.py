"""The data files that a study names, opens or lists. They count as its code."""

import glob
import hashlib
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.study.loading import is_users

MISSING = "missing"
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/var/", "/run/")


def short_name(text: str, folder: Path) -> str:
    """A path relative to the config's folder, unless it is absolute and lies elsewhere."""
    path = os.path.normpath(os.path.join(folder, text))  # noqa: PTH118
    inside = Path(path).is_relative_to(folder) or not os.path.isabs(text)  # noqa: PTH117
    return Path(os.path.relpath(path, folder) if inside else path).as_posix()


def data_file(text: str, folder: Path) -> str | None:
    """The file that a text names, or None."""
    if text.endswith((".py", ".pyc")) or not os.path.isfile(os.path.join(folder, text)):  # noqa: PTH113, PTH118
        return None
    return short_name(text, folder)


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return MISSING


def input_digest(folder: Path, name: str) -> str:
    """Of a file's content, or of the names that a pattern matches."""
    if (digest := file_digest(folder / name)) == MISSING and glob.escape(name) != name:
        matches = sorted(glob.glob(name, root_dir=folder, recursive=True))  # noqa: PTH207
        return hashlib.sha256(repr(matches).encode()).hexdigest()[:16] if matches else MISSING
    return digest


class Access(NamedTuple):
    path: str  # or a pattern
    writing: bool = False
    existed: bool = False


def accessed(event: str, arguments: Any) -> Access | None:
    """What an audit event touches."""
    if event == "open" and isinstance(path := arguments[0], str | os.PathLike):
        writing = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        return Access(os.fsdecode(path), writing, os.access(path, os.F_OK))
    if event == "glob.glob":
        return Access(os.fsdecode(arguments[0]))
    if event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
        return Access(str(Path(arguments[0], "**" if "rglob" in event else "", arguments[1])))
    if event == "os.listdir" and isinstance(arguments[0], str | os.PathLike):
        # The import system lists folders too, the study's among them.
        importing = sys._getframe(2).f_code.co_filename.startswith("<frozen importlib")
        return None if importing else Access(str(Path(arguments[0], "*")))
    return None


def is_data(access: Access, folder: Path) -> bool:
    """Whether it is the user's data, as against code, a library's file or a temporary one."""
    text, path = access.path, folder / access.path
    if text.endswith((".py", ".pyc")) or "__pycache__" in text or not is_users(str(path)):
        return False
    hidden = any(part.startswith(".") and part != ".." for part in Path(text).parts)
    if not path.is_relative_to(folder) and (hidden or str(path).startswith(_SYSTEM)):
        return False
    # A file that was looked for in vain counts too: supplying it is a change.
    return os.path.isfile(path) or not (access.existed or access.writing)  # noqa: PTH113
