"""The data files that a study names, opens or lists. They count as its code."""

import glob
import hashlib
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.store.folder import OWNED
from simstudy.study.worker.loading import is_users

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
        found = glob.glob(name, root_dir=folder, recursive=True)  # noqa: PTH207
        matches = sorted(match for match in found if not _is_output(folder, Path(match)))
        return hashlib.sha256(repr(matches).encode()).hexdigest()[:16] if matches else MISSING
    return digest


def _is_output(folder: Path, path: Path) -> bool:
    """Results, bytecode, and the folders that hold them come with a run, so they are no input."""
    places = [path, *path.parents[:-1]]
    return (
        "__pycache__" in path.parts
        or any((folder / place / OWNED).exists() for place in places)
        or any((folder / path).glob(f"*/{OWNED}"))
    )


class Access(NamedTuple):
    path: str  # or a pattern
    writing: bool
    existed: bool  # the file, or the folder that a pattern starts from


def _base(text: str) -> str:
    return re.split(r"[^/\\]*[*?\[]", text)[0] or "."


def accessed(event: str, arguments: Any) -> Access | None:
    """What an audit event touches, unless that is code."""
    writing = False
    if event == "open" and isinstance(path := arguments[0], str | os.PathLike):
        writing = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    elif event == "glob.glob":
        path = arguments[0]
    elif event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
        path = Path(arguments[0], "**" if "rglob" in event else "", arguments[1])
    elif event in ("os.listdir", "os.scandir") and isinstance(arguments[0], str | os.PathLike):
        caller: Any = sys._getframe(2)
        while caller.f_code.co_name in ("iterdir", "walk", "_walk") and not _by_user(caller):
            caller = caller.f_back
        if not _by_user(caller):  # libraries list the study's folder to look for packages
            return None
        path = Path(arguments[0], "*")
    else:
        return None
    if (text := os.fsdecode(path)).endswith((".py", ".pyc")) or "__pycache__" in text:
        return None
    return Access(text, writing, os.access(_base(text), os.F_OK))


def _by_user(frame: Any) -> bool:
    file = frame.f_code.co_filename
    return is_users(file) and not file.startswith("<frozen")


def is_data(access: Access, folder: Path) -> bool:
    """Whether it is the user's data, as against a library's file or a temporary one."""
    text, path = access.path, folder / access.path
    if not is_users(str(path)):
        return False
    hidden = any(part.startswith(".") and part != ".." for part in Path(text).parts)
    if not path.is_relative_to(folder) and (hidden or str(path).startswith(_SYSTEM)):
        return False
    if not os.access(folder / _base(text), os.F_OK):
        return not (access.existed or access.writing)  # opened in vain: supplying it is a change
    return not os.path.isdir(path)  # noqa: PTH112


def modified_since(path: Path, time: float) -> bool:
    return path.is_file() and path.stat().st_mtime > time - 0.02  # file times lag the clock
