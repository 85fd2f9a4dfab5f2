"""Digests of source code that ignore comments, docstrings, layout and the version of Python."""

import ast
import hashlib
from typing import Any


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def tree_digest(*trees: ast.AST) -> str:
    """Unlike `ast.dump`, this skips empty fields, which each new Python adds."""
    words: list[Any] = []
    queue: list[Any] = list(trees)
    for node in queue:
        words.append(type(node).__name__)
        if isinstance(node, ast.Constant):
            words.append(node.value)
            continue
        for name, value in sorted(ast.iter_fields(node)):
            items = value if isinstance(value, list) else [value]
            items = [item for item in items if not _says_nothing(item, node)]
            if any(item is not None for item in items):
                words.append((name, [... if isinstance(x, ast.AST) else x for x in items]))
                queue += [item for item in items if isinstance(item, ast.AST)]
    return short_hash(ascii(words).encode())


def _says_nothing(item: Any, parent: ast.AST) -> bool:
    if isinstance(parent, ast.JoinedStr):
        return isinstance(item, ast.Constant) and item.value == ""
    return isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant)
