"""What an object from a script or a notebook depends on.

Such a function is read from its source too. But its names are looked up in the session, where a
value may come from a cell that has since been edited, so values count by their contents.
"""

import __future__

import ast
import functools
import inspect
import io
import linecache
import pickle
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from simstudy.study.plan import scopes
from simstudy.study.plan.source import Dependencies, SourceReader
from simstudy.study.syntax import short_hash, tree_digest
from simstudy.study.worker.loading import is_users, location

_FUTURE = __future__.annotations.compiler_flag
# Before Python 3.14, a function's first constant is always its docstring or None.
_HAS_DOCSTRING = getattr(inspect, "CO_HAS_DOCSTRING", inspect.CO_NEWLOCALS)
_trees: dict[str, ast.AST] = {}  # the source of each function seen so far, by its shape
_CODE = (FunctionType, staticmethod, classmethod, property, functools.cached_property, type)
_DATA = (int, float, str, tuple, list, dict, set, frozenset, np.ndarray, np.generic)


def object_dependencies(value: Any, folder: Path) -> Dependencies:
    walk = _Walk(folder)
    root = walk.digest(value)
    if not isinstance(value, FunctionType) or not walk.found.pieces:
        walk.found.record(getattr(value, "__name__", type(value).__name__), root)
    return walk.found


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, walk: "_Walk") -> None:
        super().__init__(file, 5)
        self.fast = True  # no memo, so equal values give equal bytes
        self.walk = walk

    def persistent_id(self, value: Any) -> Any:
        return self.walk.stand_in(value)


class _Walk:
    """The digest of a generator's argument enters its random stream, so it must not change."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.found = Dependencies()
        self.reader = SourceReader(self.found)
        self.seen: dict[int, Any] = {}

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
            self.found.texts.add(text := str(value))
            if text.startswith(str(self.folder)):  # moving the study changes nothing
                return text.removeprefix(str(self.folder)).encode()
            return None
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

    def _definition(self, value: Any) -> Any:
        name = getattr(value, "__qualname__", value.__name__)
        module, users = _home(value)
        if not users:
            self.found.note_library(f"{module}.{name}")
            own = vars(value) if isinstance(value, FunctionType) else {}
            # A decorator of a library's may hold the user's code; `registry` is singledispatch's.
            return f"{module}.{name}".encode(), own.get("__wrapped__"), own.get("registry")
        if id(value) not in self.seen:
            self.seen[id(value)] = value
            if isinstance(value, FunctionType):
                self._function(value)
            else:
                self._members(name, value)
        return name.encode()

    def _members(self, name: str, value: ModuleType | type) -> None:
        """Its code and its data, and not the books that Python and libraries keep there."""
        for key, item in list(vars(value).items()):
            is_code = isinstance(item, _CODE) and not key.startswith("__annotate")
            if is_code or (isinstance(item, _DATA) and not key.startswith(("__", "_abc"))):
                self.found.record(f"{name}.{key}", self.digest(item))
        self.found.record(name, self.digest(getattr(value, "__bases__", ())))

    def _function(self, function: FunctionType) -> None:
        code, scope = function.__code__, dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                scope[name] = cell.cell_contents
            except ValueError:  # not yet assigned
                scope.pop(name, None)
        if (tree := _syntax_tree(code)) is not None:
            body: Any = tree_digest(tree)
            names, texts = scopes.used(tree, body_only=True), list(scopes.texts(tree))
            self.reader.read_code(tree, names, scope.get("__package__") or "")
        else:  # it was typed at a prompt, or its file has been changed since
            body, codes = _shape(code), list(_codes(code))
            constants = [constant for c in codes for constant in c.co_consts]
            names = [(name,) for c in codes for name in (*c.co_names, *c.co_freevars)]
            texts = [text for text in constants if isinstance(text, str)]
        if {("globals",), ("eval",), ("exec",)} & set(names):  # it could reach any name
            names += [(k,) for k in scope if k[0] != "_" and k not in ("In", "Out")]
        texts += [text for name in names if isinstance(text := scope.get(name[0]), str)]
        for marked, word in (one for text in texts for one in scopes.mentioned(text)):
            # A formula's other words are columns, whatever else has their names.
            if word in scope and (
                marked or callable(scope[word]) or isinstance(scope[word], int | float)
            ):
                names.append((word,))
                if scope.get("__name__") == "__main__":
                    self.found.mentioned[word] = scope[word]
        for dotted in names:
            if dotted[0] in scope and dotted[0] not in ("__name__", "__file__"):
                self._name(dotted, scope[dotted[0]])
        extras = function.__defaults__, function.__kwdefaults__, vars(function)
        self.found.record(code.co_qualname, self.digest((body, extras)))

    def _name(self, dotted: scopes.Dotted, value: Any) -> None:
        name = dotted[0]
        for attribute in dotted[1:]:  # of `helpers.f`, only f matters
            if not isinstance(value, ModuleType) or attribute not in vars(value):
                break
            if not _home(value)[1]:
                self.found.note_library(f"{value.__name__}.{attribute}")
                break
            name, value = f"{name}.{attribute}", vars(value)[attribute]
        digest = self.digest(value)
        is_recorded = getattr(value, "__qualname__", None) in self.found.pieces
        self.found.record(f"the name {name}" if is_recorded else name, digest)


def _home(value: Any) -> tuple[str, bool]:
    """The module of a function, class or module, and whether that is the user's own."""
    file: str | None
    if isinstance(value, FunctionType):  # not __module__, which functools.wraps copies
        module, file = value.__globals__.get("__name__", ""), value.__code__.co_filename
        if file.startswith("<"):  # frozen, or made by a library from a text
            file = None if file.startswith("<frozen") else value.__globals__.get("__file__", file)
    else:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        home = value if isinstance(value, ModuleType) else sys.modules.get(module)
        if home is None and module.partition(".")[0] not in sys.modules:
            return module, True  # the user's modules are put away while a study is planned
        file = location(home)
    return module, module == "__main__" or (file is not None and is_users(file))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _shape(code: CodeType, has_docstring: int = _HAS_DOCSTRING) -> Any:
    """A compiled function without its docstring and its place in a file, to compare as a whole."""
    constants = [_shape(x, 0) if isinstance(x, CodeType) else x for x in code.co_consts]
    if code.co_flags & has_docstring and constants and isinstance(constants[0], str):
        constants[0] = None
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_exceptiontable, code.co_argcount, names, constants


def _syntax_tree(code: CodeType) -> ast.AST | None:
    """A function's source, if one can be found that compiles to the function.

    The file may have been edited since it was imported, so what was found once is remembered.
    """
    shape = _shape(code)
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename))
    module, compiled = _compiled(source, code.co_flags & _FUTURE)
    twins = [
        twin
        for twin in compiled
        if twin.co_name == code.co_name and repr(_shape(twin)) == repr(shape)
    ]
    twins.sort(key=lambda twin: abs(twin.co_firstlineno - code.co_firstlineno))
    if twins and (tree := _node_of(twins[0], module)):
        _trees[repr(shape)] = tree
    return _trees.get(repr(shape))


def _node_of(code: CodeType, module: ast.Module) -> ast.AST | None:
    spots = [(line, column) for line, _, column, end in code.co_positions() if end]
    found = None
    for node in ast.walk(module):  # outer ones come first, and the innermost is wanted
        if isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            start, end = (
                (node.body.lineno, node.body.col_offset),
                (node.end_lineno, node.end_col_offset),
            )
            if spots and start <= min(spots) and max(spots) < end:
                found = node
        elif isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first_line = min([node.lineno, *(x.lineno for x in node.decorator_list)])
            if first_line == code.co_firstlineno:
                return node
    return found


@functools.lru_cache(maxsize=64)
def _compiled(source: str, flags: int) -> tuple[ast.Module, set[CodeType]]:
    """Compiled whole, as a file is, and a statement at a time, as a notebook's cell is."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
            units = [module, *(ast.Module([statement], []) for statement in module.body)]
            flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            roots = [compile(unit, "", "exec", flags, dont_inherit=True) for unit in units]
    except (SyntaxError, ValueError):
        return ast.Module([], []), set()
    return module, {code for root in roots for code in _codes(root)}
