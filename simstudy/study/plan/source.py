"""What a function depends on, read from the source of the user's files.

Names are followed from statement to statement and from module to module, so comments, layout and
unrelated definitions do not count. Libraries count by name alone. Whatever this cannot see, the
run's check of stored rows finds.
"""

import ast
import importlib.machinery
import importlib.util
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.study.plan import scopes
from simstudy.study.plan.scopes import Dotted
from simstudy.study.syntax import short_hash, tree_digest
from simstudy.study.worker.loading import is_users

_SETTINGS = ""  # in place of a name: the statements that act on something else, such as a filter
_REACH_ANY_NAME = {("globals",), ("eval",), ("exec",), ("sys", "modules")}
_START_PROGRAMS = ("subprocess", "os.system", "os.popen", "rpy2")


@dataclass
class Dependencies:
    """What one function, or one value of an argument, depends on."""

    pieces: dict[str, str] = field(default_factory=dict)  # the digest of each definition, by name
    texts: set[str] = field(default_factory=set)  # its constants, some of which name files
    sources: set[Path] = field(default_factory=set)  # the user's modules
    imports: set[str] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)
    starts_programs: bool = False
    mentioned: dict[str, Any] = field(default_factory=dict)  # by a script's formulas alone

    def record(self, name: str, digest: str) -> None:
        if self.pieces.setdefault(name, digest) != digest:  # two things of one name
            self.pieces[name] = short_hash((self.pieces[name] + digest).encode())

    def note_library(self, name: str) -> None:
        self.libraries.add(name.partition(".")[0])
        self.starts_programs |= name.startswith(_START_PROGRAMS)


class _Module(NamedTuple):
    path: Path
    package: str


@lru_cache(maxsize=256)
def _statements(source: bytes) -> dict[str, list[ast.AST]]:
    """A module's top-level statements, under each name that they define or change."""
    body: list[ast.AST] = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):  # one name a statement, so that adding one is harmless
            body += [ast.Import([alias]) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            body += [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
        elif not (isinstance(node, ast.If) and "__main__" in scopes.texts(node.test)):
            body.append(node)
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    own = scopes.defined(body)
    found: dict[str, list[ast.AST]] = {}
    for statement in body:
        nodes = list(scopes.in_scope([statement]))
        names = scopes.defined([statement]) | {name for name, _, _ in scopes.imported(nodes)}
        names |= {n if n in own - functions.keys() else _SETTINGS for n in scopes.changed(nodes)}
        # A registry is filled by a call or a decorator: `register(f)`, `@table.register`.
        callees = [node.func for node in nodes if isinstance(node, ast.Call)]
        for decorator in getattr(statement, "decorator_list", ()):
            callees.append(getattr(decorator, "func", decorator))
            if len(name := scopes.dotted(callees[-1])) > 1:
                names |= own & {name[0]}
        for name in map(scopes.dotted, callees):
            if len(name) == 1 and name[0] in functions:
                inside = functions[name[0]]
                outer = {used[0] for used in scopes.used(inside)}
                names |= scopes.changed(ast.walk(inside)) & outer - functions.keys() & own
        for one in names:
            found.setdefault(one, []).append(statement)
    return found


class SourceReader:
    """Adds to `found` all that some names reach. It also enters `package`, installed or not."""

    def __init__(self, found: Dependencies, package: str = "") -> None:
        self.found, self.package = found, package
        self._seen: set[Any] = set()

    def read_file(self, path: Path, name: str) -> None:
        self._follow(_Module(path, ""), (name,))

    def read_code(self, tree: ast.AST, names: list[Dotted], package: str) -> None:
        """Note a piece of code's texts, and follow those of its `names` that it imports itself."""
        self.found.texts.update(scopes.texts(tree))
        for bound, target, loaded in scopes.imported(ast.walk(tree)):
            with suppress(ImportError):  # a relative import outside a package
                self.found.imports.add(importlib.util.resolve_name(loaded, package))
                target = importlib.util.resolve_name(target, package)
                for name in (name for name in names if bound in (name[0], "*")):
                    rest = name if bound == "*" else name[1:]
                    self.read_import((*target.removesuffix(".*").split("."), *rest))

    def read_import(self, name: Dotted) -> None:
        """Follow a name such as `package.module.function`."""
        search = None
        for depth in range(1, len(name) + 1):
            spec = _find(".".join(name[:depth]), search)
            if spec is None and depth > 1:
                return
            place = spec and (spec.origin or next(iter(spec.submodule_search_locations), None))
            if not place or not (is_users(place) or name[0] == self.package):
                self.found.note_library(".".join(name))
                return
            self.found.imports.add(spec.name)
            if place.endswith(".py"):
                self._follow(_Module(Path(place), spec.parent), name[depth:])
            elif spec.origin:  # compiled
                self.found.sources.add(Path(place))
                self.found.record(f"the module {spec.name}", short_hash(Path(place).read_bytes()))
            search = list(spec.submodule_search_locations or ())

    def _follow(self, module: _Module, first: Dotted) -> None:
        """With no name, the whole module counts."""
        try:
            table = _statements(module.path.read_bytes())
        except (SyntaxError, ValueError, OSError):  # importing it will report this
            return
        self.found.sources.add(module.path)
        everything = [(name,) for name in sorted(table)]
        queue = [(_SETTINGS,), *([first] if first else everything)]
        for name in queue:
            if (module, name) in self._seen:
                continue
            self._seen.add((module, name))
            if name[:1] in _REACH_ANY_NAME or name[:2] in _REACH_ANY_NAME:
                queue += everything
            statements = table.get(name[0], [] if name[0] == _SETTINGS else table.get("*", []))
            for statement in statements:
                self.read_code(statement, [name], module.package)
            if name[0] in table and (module, name[0]) not in self._seen:
                self._seen.add((module, name[0]))
                piece = name[0] or f"the top level of {module.path.name}"
                self.found.record(piece, tree_digest(*statements))
                for statement in statements:
                    used = scopes.used(statement)
                    self.read_code(statement, used, module.package)
                    words = [w for text in scopes.texts(statement) for w in scopes.mentioned(text)]
                    queue += [*used, *((word,) for _, word in words)]


def _find(name: str, search: list[str] | None) -> Any:
    """A module's spec, without importing it or its package."""
    if search is not None:
        return importlib.machinery.PathFinder.find_spec(name, search)
    if name in sys.stdlib_module_names or name == "__main__":
        return None
    with suppress(ValueError):  # it was made by hand, and has no spec
        return importlib.util.find_spec(name)
    return None
