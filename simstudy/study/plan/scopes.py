"""Which names a piece of source code defines, changes and uses."""

import ast
import re
from collections.abc import Iterable, Iterator

Dotted = tuple[str, ...]  # `helpers.tools.fit` is ("helpers", "tools", "fit")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all below them, without entering functions, classes and comprehensions."""
    queue = list(nodes)
    for node in queue:
        yield node
        if not isinstance(node, (*FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)):
            queue += ast.iter_child_nodes(node)


def dotted(node: ast.AST) -> Dotted:
    """The name and attributes that an expression starts with, or () if it starts otherwise."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        attributes = [node.attr, *attributes] if isinstance(node, ast.Attribute) else []
        node = node.value
    return (node.id, *attributes) if isinstance(node, ast.Name) else ()


def imported(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str, str]]:
    """For each import among the nodes: the name that it binds, to what, and all that it loads."""
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import) else ():
            top = alias.name.partition(".")[0]
            yield alias.asname or top, alias.name if alias.asname else top, alias.name
        if isinstance(node, ast.ImportFrom):
            module = "." * node.level + (f"{node.module}." if node.module else "")
            for alias in node.names:
                yield alias.asname or alias.name, module + alias.name, module + alias.name


def defined(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that statements bind in their own scope, other than by importing."""
    names = set()
    for node in in_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
    return names


def changed(nodes: Iterable[ast.AST]) -> set[str]:
    """The names of the objects that statements act on, as `table[k] = v` and `table.sort()` do."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            names.update(dotted(node)[:1])
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            names.update(dotted(node.value.func)[:1])
        elif isinstance(node, ast.Global):
            names.update(node.names)
    return names - {"print"}


def _body(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else list(function.body)


def used(tree: ast.AST, *, body_only: bool = False) -> list[Dotted]:
    """What code takes from outside itself. `body_only` leaves out a function's header."""
    found: set[Dotted] = set()
    stack: list[tuple[ast.AST, frozenset[str]]] = [(tree, frozenset())]
    while stack:
        node, local = stack.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, FUNCTIONS):
            body = _body(node)
            shared = {n for x in in_scope(body) if isinstance(x, ast.Global) for n in x.names}
            parameters = {x.arg for x in ast.iter_child_nodes(node.args) if isinstance(x, ast.arg)}
            stack += [(child, (local | parameters | defined(body)) - shared) for child in body]
            children = [] if body_only and node is tree else [c for c in children if c not in body]
        elif isinstance(node, _COMPREHENSIONS):
            stack.append((node.generators[0].iter, local))
            local |= defined(loop.target for loop in node.generators)
        elif isinstance(node, ast.Name | ast.Attribute) and (name := dotted(node)):
            if name[0] not in local:
                found.add(name)
            while isinstance(node, ast.Attribute):
                node = node.value
            children = [node] if isinstance(node, ast.Subscript) else []
        stack += [(child, local) for child in children]
    return sorted(found)


def texts(tree: ast.AST) -> Iterator[str]:
    """The texts in some code, less its docstrings. An f-string has `*` for each of its fields."""
    queue = [tree]
    for node in queue:
        if isinstance(node, ast.JoinedStr):
            yield "".join(str(x.value) if isinstance(x, ast.Constant) else "*" for x in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            queue += ast.iter_child_nodes(node)


def mentioned(text: str) -> list[tuple[bool, str]]:
    """The words of a formula or a query, which run against their caller's names.

    Each comes with whether it is marked as such a name, as in pandas' `@limit`.
    """
    words = re.findall(r"(@?)([^\W\d]\w*)", text) if "~" in text or "@" in text else []
    return [(bool(at), word) for at, word in words]
