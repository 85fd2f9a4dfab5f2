"""What a fingerprint reads from a module's source, where its bytecode is not enough."""

import ast
import functools
import hashlib
import re
from typing import Any

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@functools.lru_cache(maxsize=256)
def parse(source: bytes, users: bool) -> tuple[str, list[tuple[str, list[str]]]]:
    """A digest and the imports. Nobody edits comments in an installed file, so its bytes do."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the call will report it
        return short_hash(source), []
    imports: list[tuple[str, list[str]]] = []
    nodes: list[Any] = [tree]
    for node in nodes:  # statements only: `ast.walk` would spend its time in expressions
        nodes += [child for block in _BLOCKS for child in getattr(node, block, ())]
        if isinstance(node, ast.Import):
            imports += [(alias.name, []) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports.append(("." * node.level + (node.module or ""), [a.name for a in node.names]))
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
    return short_hash(ast.dump(tree).encode() if users else source), imports


@functools.lru_cache(maxsize=256)
def effects(source: bytes) -> str:
    """A digest of the top-level statements that act on something else, such as a filter."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # edited since the session imported it
        return ""
    return short_hash(repr([ast.dump(node) for node in statements if _acts(node)]).encode())


def _acts(node: Any) -> bool:
    if isinstance(node, ast.Expr):
        return bool(re.match(r"(?!print\()[\w.]+\(", ast.unparse(node)))
    if isinstance(node, ast.Assign):
        return bool(re.match(r"\w+\.", ast.unparse(node.targets[0])))
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return False
    if isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
        return False
    return any(_acts(child) for block in _BLOCKS for child in getattr(node, block, ()))
