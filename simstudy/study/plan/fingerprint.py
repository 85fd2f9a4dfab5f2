"""What a function's results depend on: a digest of each piece of code and each value it reaches.

It follows names from the bytecode to the live objects, so it sees what will really run (in a
notebook too), and ignores comments, layout and whatever else shares the file. Libraries count
by name only; their versions go in the provenance.
"""

import dis
import functools
import importlib.machinery
import importlib.util
import inspect
import io
import pickle
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from simstudy.study.plan.syntax import effects, parse, short_hash
from simstudy.study.worker.files import data_file
from simstudy.study.worker.loading import is_users, location

_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}


@dataclass
class Fingerprint:
    pieces: dict[str, str] = field(default_factory=dict)  # name: digest
    files: set[str] = field(default_factory=set)  # that its constants name
    sources: set[Path] = field(default_factory=set)  # of modules that it imports when called
    imports: set[str] = field(default_factory=set)  # the names of those, and of libraries
    libraries: set[str] = field(default_factory=set)  # every one that it uses
    mentioned: dict[str, Any] = field(default_factory=dict)  # by a script's formulas alone


def fingerprint(value: Any, folder: Path, *, with_package: bool = False) -> Fingerprint:
    """`with_package` follows a function into its own package even if that is an installed one."""
    package = (getattr(value, "__module__", None) or "").partition(".")[0] if with_package else None
    walk = _Walk(folder, package)
    root = walk.digest(value)
    if not isinstance(value, FunctionType):
        walk.record(getattr(value, "__name__", type(value).__name__), root)
    return walk.found


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, walk: "_Walk") -> None:
        super().__init__(file, 5)
        self.fast = True  # no memo, so equal values give equal bytes
        self.walk = walk

    def persistent_id(self, value: Any) -> Any:
        return self.walk.stand_in(value)


class _Walk:
    def __init__(self, folder: Path, package: str | None) -> None:
        self.folder, self.package = folder, package
        self.found = Fingerprint()
        self.seen: dict[int, Any] = {}

    def record(self, name: str, digest: str) -> None:
        if self.found.pieces.setdefault(name, digest) != digest:  # two things of one name
            self.found.pieces[name] = short_hash((self.found.pieces[name] + digest).encode())

    def digest(self, value: Any) -> str:
        buffer = io.BytesIO()
        try:
            _Pickler(buffer, self).dump(value)
        except Exception:  # it holds a lock, a handle or a cycle: go in by hand
            if id(value) in self.seen:
                return "cycle"
            self.seen[id(value)] = value
            inner = getattr(value, "__dict__", value)
            inner = list(inner.items()) if isinstance(inner, dict) else inner
            parts = map(self.digest, inner if isinstance(inner, list | tuple) else ())
            return short_hash(f"{self.stand_in(type(value))}{list(parts)}".encode())
        return short_hash(buffer.getvalue())

    def stand_in(self, value: Any) -> Any:
        """What to digest in place of an object, or None for the object itself."""
        if isinstance(value, str | PurePath):
            return self._path(value)
        if isinstance(value, int | float | bytes | list | tuple | dict | np.ndarray):
            return None
        if isinstance(value, set | frozenset):
            return "".join(sorted(map(self.digest, value))).encode()
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return b"random state"  # SciPy's frozen laws carry the global one
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, MappingProxyType):
            return list(value.items())
        if isinstance(value, ModuleType | FunctionType | type):
            return self._definition(value)
        wrapped = inspect.getattr_static(value, "__wrapped__", None)  # lru_cache, numba, ...
        if wrapped is not None and not isinstance(value, functools.partial):
            return type(value), value.__wrapped__
        return None

    def _path(self, value: str | PurePath) -> bytes | None:
        text = str(value)
        if len(text) < 300 and "\n" not in text and (name := data_file(text, self.folder)):
            self.found.files.add(name)
        if text.startswith(str(self.folder)):  # moving the study changes nothing
            return text.removeprefix(str(self.folder)).encode()
        return None

    def _follows(self, module: str, file: str | None) -> bool:
        own = module.partition(".")[0] == self.package
        return own or module == "__main__" or (file is not None and is_users(file))

    def _definition(self, value: Any) -> Any:
        file: str | None
        if isinstance(value, FunctionType):  # not __module__, which functools.wraps copies
            module, file = value.__globals__.get("__name__", ""), value.__code__.co_filename
            if file.startswith("<frozen"):
                file = sys.prefix + "/lib"
        else:
            module = value.__name__ if isinstance(value, ModuleType) else value.__module__
            home = value if isinstance(value, ModuleType) else sys.modules.get(module)
            file = location(home)
            if home is None and module.partition(".")[0] not in sys.modules:
                file = "<unimported>"
        name = getattr(value, "__qualname__", value.__name__)
        if not self._follows(module, file):
            self.found.libraries.add(module.partition(".")[0])
            own = vars(value) if isinstance(value, FunctionType) else {}
            # A decorator of a library's may hold the user's code; `registry` is singledispatch's.
            return f"{module}.{name}".encode(), own.get("__wrapped__"), own.get("registry")
        if id(value) not in self.seen:
            self.seen[id(value)] = value
            if isinstance(value, FunctionType):
                self._function(value)
            else:
                self._namespace(name, value)
        return name.encode()

    def _namespace(self, name: str, value: Any) -> None:
        for key, item in list(vars(value).items()):
            if key not in _BOOKKEEPING and not (isinstance(value, ModuleType) and key[:2] == "__"):
                self.record(f"{name}.{key}", self.digest(item))
        self.record(name, self.digest(getattr(value, "__bases__", ())))

    def _function(self, function: FunctionType) -> None:
        code = function.__code__
        self.found.pieces["the Python version"] = "{}.{}".format(*sys.version_info)
        scope = dict(function.__globals__)
        # A script's own statements are not run in the workers.
        if scope.get("__name__") != "__main__" and (calls := _settings(code.co_filename, scope)):
            self.found.pieces[f"the top level of {Path(code.co_filename).name}"] = calls
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                scope[name] = cell.cell_contents
            except ValueError:  # not yet assigned
                scope.pop(name, None)
        body = self._code(code, scope, set(code.co_freevars))
        extras = function.__defaults__, function.__kwdefaults__, vars(function)
        self.record(code.co_qualname, self.digest((body, extras)))

    def _code(self, code: CodeType, scope: dict[str, Any], free: set[str]) -> Any:
        steps = [i for i in dis.get_instructions(code) if i.opname not in ("NOP", "EXTENDED_ARG")]
        body = []
        for index, step in enumerate(steps):
            argument = step.argval
            if step.opname == "KW_NAMES":
                argument = code.co_consts[step.arg or 0]
            if isinstance(argument, CodeType):
                argument = self._code(argument, scope, free & set(argument.co_freevars))
            elif step.opname == "IMPORT_NAME":
                level, members = steps[index - 2].argval, steps[index - 1].argval
                self._import("." * level + argument, members or (), scope.get("__package__"))
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") or (
                step.opname == "LOAD_DEREF" and argument in free
            ):
                self._name(argument, scope, steps[index + 1 : index + 6])
            elif step.opcode in dis.hasconst:
                self._mentions(argument, scope)
            if isinstance(argument, str) and step.opcode not in dis.hasconst:
                argument = argument.encode()  # a variable's name is not a file's
            body.append((step.opname.encode(), argument))
        count = code.co_argcount + code.co_kwonlyargcount
        return " ".join(code.co_varnames[:count]).encode(), code.co_exceptiontable, body

    def _name(self, name: str, scope: dict[str, Any], following: list[dis.Instruction]) -> None:
        if name not in scope and name in ("globals", "eval", "exec"):  # it could reach any name
            for other in [key for key in scope if key[0] != "_" and key not in ("In", "Out")]:
                self._name(other, scope, [])
        if name not in scope or name == "__name__":
            return
        value = scope[name]
        self._mentions(value, scope)
        for step in following:  # of `helpers.f`, only f matters
            attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
            if not (attribute and isinstance(value, ModuleType) and step.argval in vars(value)):
                break
            if not self._follows(value.__name__, location(value)):
                break
            name, value = f"{name}.{step.argval}", vars(value)[step.argval]
        digest = self.digest(value)
        if name != "__file__" and getattr(value, "__qualname__", None) not in self.found.pieces:
            self.record(name, digest)
        elif name != "__file__":
            self.record(f"the name {name}", digest)

    def _mentions(self, value: Any, scope: dict[str, Any]) -> None:
        """A formula, or a query with `@name`, is run against its caller's names."""
        if isinstance(value, str) and ("~" in value or "@" in value):
            for at, name in re.findall(r"(@?)([^\W\d]\w*)", value):
                # A formula's other words are columns, whatever else has their names.
                found = scope.get(name)
                if callable(found) or isinstance(found, int | float) or (at and found is not None):
                    if not isinstance(found, str):
                        self._name(name, scope, [])
                    if scope.get("__name__") == "__main__":
                        self.found.mentioned[name] = found

    def _import(self, name: str, members: Any, package: str | None, direct: bool = True) -> None:
        """A module that is imported only in the call counts whole, by its syntax tree."""
        if name.startswith(".") and not package:
            return
        name = importlib.util.resolve_name(name, package)
        if direct:
            self.found.imports.add(name)
        for member in ("", *members):
            parts, search = [*name.split("."), member], None
            for depth in range(1, len(parts) + bool(member)):
                dotted = ".".join(parts[:depth])
                spec = _find(dotted, search)
                if spec is None:
                    break
                if not self._follows(dotted, spec.origin or ""):
                    if direct:
                        self.found.libraries.add(parts[0])
                    break
                if direct:
                    self.found.imports.add(dotted)
                if dotted != "simstudy" and (spec.origin or "").endswith(".py"):
                    self._source(dotted, Path(spec.origin), spec.parent)
                search = list(spec.submodule_search_locations or ())

    def _source(self, name: str, path: Path, package: str) -> None:
        if path not in self.found.sources:
            self.found.sources.add(path)
            digest, imports = parse(path.read_bytes(), is_users(str(path)))
            self.record(f"module {name}", digest)
            for imported, members in imports:
                self._import(imported, members, package, direct=False)


def _settings(file: str, scope: dict[str, Any]) -> str:
    path = Path(file)
    if scope.get("__file__") != file or not is_users(file) or not path.is_file():
        return ""
    return effects(path.read_bytes())


def _find(name: str, search: list[str] | None) -> Any:
    """A module's spec, without importing it or its package."""
    if search is not None:
        return importlib.machinery.PathFinder.find_spec(name, search)
    skip = name in sys.stdlib_module_names or name == "__main__"
    return None if skip else importlib.util.find_spec(name)
