"""Find the function that a `use` names. The driver and the workers both do this."""

import importlib
import importlib.machinery as machinery
import importlib.util
import os
import random
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from simstudy.errors import InputError, suggest
from simstudy.study.worker.r import installation
from simstudy.study.worker.r.use import Use, names_r
from simstudy.study.worker.streams import digest, seed_globals

CATALOG = "simstudy.catalog"
_PACKAGE = Path(__file__).parents[2]
_importing = ContextVar("importing", default=False)


@cache
def _library_folders() -> set[Path]:
    """Each as Python spells it and with its links resolved, since modules come by both names."""
    folders = [_PACKAGE, Path(os.__file__).parent, Path(sysconfig.get_path("stdlib"))]
    folders += [Path(sys.prefix, "lib"), Path(sys.base_exec_prefix, "DLLs")]
    folders += [Path(entry) for entry in sys.path if entry.endswith("lib-dynload")]
    folders.append(Path(sys.base_prefix, "lib", "python{}{}.zip".format(*sys.version_info)))
    return {*folders, *(folder.resolve() for folder in folders)}


@cache
def is_users(path: str) -> bool:
    """Whether a file is the user's own, as against Python's, a library's or simstudy's."""
    if "site-packages" in Path(path).parts or "dist-packages" in Path(path).parts:
        return False
    roots = _library_folders()
    return roots.isdisjoint(Path(path).parents) and roots.isdisjoint(
        Path(os.path.realpath(path)).parents
    )


def is_searched_for_modules(folder: Path) -> bool:
    """Whether the import system looks there: it is on the path, or it is a package's folder."""
    return any(Path(entry).absolute() == folder for entry in (*sys.path, *sys.path_importer_cache))


def location(module: ModuleType | None) -> str | None:
    """A module's file, or the folder of a package that has no __init__.py."""
    names = vars(module) if isinstance(module, ModuleType) else {}
    try:
        found = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    except (KeyError, TypeError):  # its parent has gone, or it is only dressed as a package
        return None
    return found if isinstance(found, str) else None


def users_modules(folder: Path | None = None) -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if (file := location(module))
        and name not in ("__main__", "__mp_main__")
        and name.partition(".")[0] not in sys.stdlib_module_names
        and is_users(file)
        and (folder is None or Path(file).is_relative_to(folder))
    }


class _FreshLoader(machinery.SourceFileLoader):
    """Skips the bytecode cache, which misses an edit of the same length within a second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _fresh_finder(path: str) -> Any:
    if not (Path(path).is_absolute() and is_users(path) and Path(path).is_dir()):
        raise ImportError
    extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
    return machinery.FileFinder(path, extensions, (_FreshLoader, machinery.SOURCE_SUFFIXES))


def add_to_path(folder: Path) -> None:
    """Put a folder after the standard library, so that a user's `statistics.py` is harmless."""
    if _fresh_finder not in sys.path_hooks:
        sys.path_hooks.insert(0, _fresh_finder)
    sys.path_importer_cache.pop(str(folder), None)
    if str(folder) not in sys.path:
        packages = (i for i, entry in enumerate(sys.path) if entry.endswith("-packages"))
        sys.path.insert(next(packages, len(sys.path)), str(folder))


@contextmanager
def fresh_imports(folder: Path) -> Iterator[None]:
    """Import the user's modules as they are on disk now, and leave the session's own as it was."""
    if _importing.get():
        raise InputError(
            "the study imports the file that runs it: put the call of simstudy.run under "
            '`if __name__ == "__main__":`'
        )
    path, hooks, before = sys.path.copy(), sys.path_hooks.copy(), users_modules()
    for name, module in before.items():
        if not str(location(module)).endswith(tuple(machinery.EXTENSION_SUFFIXES)):
            del sys.modules[name]
    token = _importing.set(True)
    # The files may change these as they are imported, and a later run must not inherit that.
    states = np.random.get_state(), random.getstate()
    try:
        with chdir(folder), warnings.catch_warnings(), np.errstate(**np.geterr()):
            add_to_path(folder)
            importlib.invalidate_caches()
            yield
    finally:
        _importing.reset(token)
        np.random.set_state(states[0])
        random.setstate(states[1])
        for name in users_modules():
            del sys.modules[name]
        sys.modules.update(before)
        sys.path[:], sys.path_hooks[:] = path, hooks


def builtins() -> dict[str, Callable[..., Any]]:
    catalog = importlib.import_module(CATALOG)
    return {name: getattr(catalog, name) for name in catalog.__all__}


def load_function(use: str, folder: Path, seed: int) -> Callable[..., Any]:
    """Import it with the global generators seeded, so that its file draws alike everywhere."""
    seed_globals(digest(seed), 0)
    if names_r(use):
        return _load_r(Use.parse(use), folder, seed)
    where, _, name = use.rpartition(":")
    if not where:
        if name not in builtins():
            hint = "Write `file.py:function`." if "." in name else suggest(name, builtins())
            raise InputError(f"there is no built-in {name!r}. {hint}")
        return builtins()[name]
    if where.endswith(".py") and not (folder / where).is_file():
        nearby = suggest(where, [path.name for path in folder.glob("*.py")])
        raise InputError(f"there is no file {where} beside the config. {nearby}")
    try:
        if where.endswith(".py"):
            module = _import_file((folder / where).resolve())
        else:
            module = importlib.import_module(where)
    except (Exception, SystemExit) as error:
        raise InputError(f"importing {where} failed:\n{users_traceback(error)}") from None
    if not callable(function := getattr(module, name, None)):
        known = [
            k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__
        ]
        raise InputError(f"{where} has no function {name!r}. {suggest(name, known)}")
    return function  # type: ignore[no-any-return]


def _load_r(use: Use, folder: Path, seed: int) -> Callable[..., Any]:
    installation.require()
    try:
        from simstudy.study.worker.r.session import RFunction
    except Exception as error:  # cffi has its own kind, for an R that rpy2 does not support
        raise InputError(
            f"rpy2 cannot load R: {error}\n`python -m rpy2.situation` shows what it finds."
        ) from None
    return RFunction(use, folder, seed)


def _import_file(path: Path) -> ModuleType:
    add_to_path(path.parent)
    for module in users_modules(path.parent).values():
        if location(module) == str(path):
            return module
    name = path.stem.replace(".", "_")
    while name in sys.modules or (
        (spec := importlib.util.find_spec(name)) and spec.origin != str(path)
    ):
        name += "_"  # the plain name belongs to another module
    spec = importlib.util.spec_from_file_location(name, path, loader=_FreshLoader(name, str(path)))
    assert spec is not None and spec.loader is not None  # noqa: PT018
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def users_traceback(error: BaseException) -> str:
    """A traceback that starts where the engine called the user's code."""
    report = traceback.TracebackException.from_exception(error)
    engine = (str(Path(__file__).parents[1]), "<frozen", str(Path(importlib.__file__).parent))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(engine)]
    return "".join(report.format()).rstrip()
