"""A results folder: one writer at a time, whole files or none, and only files that are ours."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from simstudy.errors import InputError, RunError

PARTS = "replications"
OWNED = ".simstudy"  # lists the files that simstudy wrote; commit it with the tables


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror}. What was stored before is safe: "
            "put that right and run the same command again."
        ) from None
    finally:
        temporary.unlink(missing_ok=True)


def owned(folder: Path) -> set[str]:
    listing = folder / OWNED
    return set(listing.read_text("utf-8").splitlines()) if listing.is_file() else set()


def check_ours(folder: Path, names: Iterable[str]) -> None:
    for name in sorted(set(names) - owned(folder)):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} exists and simstudy did not write it. "
                "Move it, or choose another folder with --out."
            )


def publish(folder: Path, files: Mapping[str, bytes], remove: Iterable[str] = ()) -> None:
    """Write `files` into the folder, and remove those of `remove` that are ours."""
    check_ours(folder, files)
    before = owned(folder)
    stale = before.intersection(remove) - set(files)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    if (after := before - stale | set(files)) != before:
        write_atomically(folder / OWNED, "".join(f"{n}\n" for n in sorted(after)).encode())
    for name, content in files.items():
        write_atomically(folder / name, content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for writing. The system frees the lock however the process ends."""
    lock = FileLock(folder / PARTS / ".lock", timeout=0)
    try:
        (folder / PARTS).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise RunError(
            f"another run is using {folder}. Wait for it, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise InputError(f"cannot use {folder} for results: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
