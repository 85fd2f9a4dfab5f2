"""The functions and other objects that a config names: their parameters and dependencies."""

import importlib
import inspect
import json
import re
import sys
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from simstudy.config.load import type_problem
from simstudy.errors import InputError, suggest
from simstudy.study.plan.session import object_dependencies
from simstudy.study.plan.source import Dependencies, SourceReader
from simstudy.study.syntax import short_hash
from simstudy.study.worker.files import recorded_name, short_name
from simstudy.study.worker.loading import CATALOG, builtins, load_function
from simstudy.study.worker.r import installation
from simstudy.study.worker.r.describe import Description, describe
from simstudy.study.worker.r.use import Role, Use, names_r
from simstudy.study.worker.tasks import Ref

_FUNCTION = re.compile(r".+\.py:\w+")


@dataclass
class Function:
    ref: Ref
    name: str
    description: str
    parameters: dict[str, inspect.Parameter]  # those that take a keyword, less a method's data
    takes_any: bool
    hints: dict[str, Any]
    built_in: bool

    def check(self, name: str, value: Any) -> str | None:
        """What is wrong with an argument, going by the parameter's annotation."""
        default = self.parameters[name].default if name in self.parameters else None
        # Unannotated, `robust: no` would reach the function as a text, which counts as true.
        hint = self.hints.get(name, bool if isinstance(default, bool) and value else Any)
        if not is_plain(value) or (value is None and default is None) or _names_function(value):
            return None
        try:
            if adapter := _adapter(hint):
                adapter.validate_json(json.dumps(value), strict=True)
        except ValidationError as error:
            return type_problem(max(error.errors(), key=lambda e: e["type"] == "literal_error"))
        except TypeError:  # an annotation that cannot be hashed
            pass
        return None


@cache
def _adapter(hint: Any) -> TypeAdapter[Any] | None:
    try:
        return None if hint is Any else TypeAdapter(hint)
    except PydanticUserError:  # it is not a type that YAML can spell
        return None


def _names_function(value: Any) -> bool:
    return isinstance(value, str) and bool(_FUNCTION.fullmatch(value))


def is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return all(map(is_plain, value.items()))
    return value is None or type(value) in (bool, int, float, str)


def name_of(function: Any) -> str:
    if isinstance(function, partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


class Objects:
    """Everything that must be sent to the workers other than as plain data."""

    def __init__(self, folder: Path, seed: int, session: dict[str, ModuleType]) -> None:
        self.folder, self.seed = folder, seed
        self.session = session  # the user's modules that were imported before the run
        self.entries: list[str | bytes] = []
        self.dependencies: list[Dependencies] = []
        self.identities: list[Any] = []  # how each stands in keys and in the stored config
        self._values: list[Any] = []
        self._refs: dict[Any, Ref] = {}
        self._r_files: dict[str, Description] = {}

    def function(self, use: Any, *, takes_data: bool, role: Role | None = None) -> Function:
        """`role` says what a function in R returns, if it is not a method's or a generator's."""
        if not isinstance(use, str) and not callable(use):
            raise InputError(f"must name a function, not {use!r}")
        if names_r(use):
            file, _, name = use.rpartition(":")
            ref = self._add_r(Use(file, name, role or ("method" if takes_data else "generator")))
        else:
            ref = self._add(use)
        function = self._values[ref.number]
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            raise InputError(f"{name_of(function)} shows no parameters; wrap it in a def") from None
        if takes_data:
            if not parameters or parameters[0].name == "rng" or parameters[0].kind > 2:
                raise InputError(f"the first parameter of {name_of(function)} must take the data")
            del parameters[0]
        named = {
            p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        }
        takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
        try:
            hints = typing.get_type_hints(function, include_extras=True)
        except (NameError, TypeError):  # annotations that only a type checker can resolve
            hints = {}
        about, built_in = summary_line(function), function in builtins().values()
        return Function(ref, name_of(function), about, named, takes_any, hints, built_in)

    def argument(self, value: Any) -> Any:
        """Plain data as it is, and anything else as a `Ref`. `file.py:function` is a function."""
        if isinstance(value, np.generic):
            return value.item()
        return value if is_plain(value) and not _names_function(value) else self._add(value)

    def identity(self, argument: Any) -> Any:
        return self.identities[argument.number] if isinstance(argument, Ref) else argument

    def _add(self, given: Any) -> Ref:
        key = given if isinstance(given, str) else id(given)
        if key not in self._refs:
            value = (
                load_function(given, self.folder, self.seed) if isinstance(given, str) else given
            )
            found = self._dependencies(given, value)
            self.entries.append(given if isinstance(given, str) else self._pickle(value, found))
            self.dependencies.append(found)
            self.identities.append(_identity(value, self.folder))
            self._values.append(value)
            self._refs[key] = Ref(len(self.entries) - 1)
        return self._refs[key]

    def _add_r(self, use: Use) -> Ref:
        """R is not embedded in this process, which plans with a stand-in for the function."""
        if use not in self._refs:
            if use.file not in self._r_files:
                self._r_files[use.file] = describe(use.file, self.folder, self.seed)
            file = self._r_files[use.file]
            if use.name not in file.functions:
                hint = suggest(use.name, file.functions)
                raise InputError(f"{use.file} has no function {use.name!r}. {hint}")
            self.entries.append(str(use))
            self.dependencies.append(_r_dependencies(file, self.folder))
            self.identities.append(use.name)
            self._values.append(_stand_in(use.name, file.signature(use.name)))
            self._refs[use] = Ref(len(self.entries) - 1)
        return self._refs[use]

    def _dependencies(self, given: Any, value: Any) -> Dependencies:
        found = Dependencies()
        if any(value is function for function in builtins().values()):
            revisions = importlib.import_module(f"{CATALOG}.revisions")
            name = value.__name__
            found.record(f"the built-in {name}", str(revisions.REVISIONS[name]))
            found.imports.update(revisions.IMPORTS.get(name, ()))
        elif isinstance(given, str):
            where, _, name = given.rpartition(":")
            if where.endswith(".py"):
                SourceReader(found).read_file((self.folder / where).resolve(), name)
            else:
                package = where.partition(".")[0]
                found.libraries.add(package)
                SourceReader(found, package).read_import((*where.split("."), name))
        else:
            found = object_dependencies(value, self.folder)
        return found

    def _pickle(self, value: Any, found: Dependencies) -> bytes:
        """By value, so that workers run the session's code, which may not be what is on disk."""
        current = {name: sys.modules[name] for name in self.session if name in sys.modules}
        sys.modules.update(self.session)
        for module in self.session.values():
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps((value, found.mentioned)))
        except Exception as error:
            raise InputError(f"{name_of(value)} cannot be sent to the workers: {error}") from None
        finally:
            for name, module in self.session.items():
                cloudpickle.unregister_pickle_by_value(module)
                del sys.modules[name]
            sys.modules.update(current)


def _stand_in(name: str, signature: inspect.Signature) -> Callable[..., Any]:
    def function() -> None:
        raise NotImplementedError

    function.__name__ = name
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _r_dependencies(file: Description, folder: Path) -> Dependencies:
    found = Dependencies(texts=set(file.texts), sources=set(file.code))
    found.libraries = {"rpy2", installation.LIBRARY}
    found.libraries |= {installation.PACKAGE + name for name in file.packages}
    for path, code in file.code.items():
        found.record(recorded_name(short_name(str(path), folder)), short_hash(code.encode()))
    return found


def _identity(value: Any, folder: Path) -> Any:
    if isinstance(value, np.ndarray) and value.size <= 1000 and is_plain(value.tolist()):
        return value.tolist()
    if isinstance(value, partial) and is_plain([value.args, value.keywords]):
        return [name_of(value), value.args, value.keywords]
    if hasattr(value, "__name__"):
        return name_of(value)
    return f"{name_of(value)} {object_dependencies(value, folder).pieces[type(value).__name__]}"


def summary_line(function: Callable[..., Any]) -> str:
    text = inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
    return " ".join(text.split("\n\n")[0].split())
