"""Expand the right side of a formula into terms, in R's order."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from simstudy.errors import InputError
from simstudy.robust.formula.syntax import Formula, Node

Term = frozenset[Node]  # the variables that it multiplies
_MOST_TERMS = 20_000


class Terms(NamedTuple):
    """A formula's meaning, given the names of the data's columns.

    Attributes
    ----------
    response : Node
        The left side.
    variables : tuple of Node
        All on the right, even if removed: in R their gaps cost rows too.
    terms : tuple of tuple of Node
        The variables of each term.
    offsets : tuple of Node
        The calls of ``offset``.
    intercept : bool
        Whether there is one.
    """

    response: Node
    variables: tuple[Node, ...]
    terms: tuple[tuple[Node, ...], ...]
    offsets: tuple[Node, ...]
    intercept: bool


@dataclass
class _Found:
    dot: list[Node]
    variables: dict[Node, None] = field(default_factory=dict)  # in order of appearance
    intercept: bool = True


@lru_cache(maxsize=256)
def expand(formula: Formula, columns: tuple[str, ...]) -> Terms:
    """List a formula's terms. A dot stands for those `columns` that the left side does not use."""
    response = _bare(formula.left)
    on_left = {node.text for node in response.walk() if node.kind == "name"}
    found = _Found([Node("name", name) for name in columns if name not in on_left])
    terms = sorted(_terms(formula.right, found, adding=True), key=len)
    if frozenset([response]) in terms:
        raise InputError(f"{response} is the response, so remove it from the right of the ~")
    offsets = [node for node in found.variables if (node.kind, node.text) == ("call", "offset")]
    for offset in offsets:
        if [term for term in terms if offset in term] != [frozenset([offset])]:
            raise InputError(f"an offset can only be added by itself: write + {offset}")
        terms.remove(frozenset([offset]))
    place = {node: i for i, node in enumerate(found.variables)}
    ordered = tuple(tuple(sorted(term, key=place.__getitem__)) for term in terms)
    return Terms(response, tuple(found.variables), ordered, tuple(offsets), found.intercept)


def _bare(node: Node) -> Node:
    while (node.kind, node.text) == ("call", "("):
        node = node.args[0]
    return node


def _terms(node: Node, found: _Found, adding: bool) -> list[Term]:
    node = _bare(node)
    if node.kind in ("name", "call", "dot"):
        variables = found.dot if node.kind == "dot" else [node]
        if not variables:
            raise InputError("the data has no other column for the dot to stand for")
        found.variables |= dict.fromkeys(variables)
        return [frozenset([variable]) for variable in variables]
    if node.kind == "number" and float(node.text) in (0, 1):
        found.intercept = (float(node.text) == 1) == adding
        return []
    if node.kind == "text":
        raise InputError(f"{node} is not a term; a column's name goes in backticks: `{node.text}`")
    if node.kind != "operator":
        raise InputError(f"{node} is not a term; arithmetic goes inside I(), as in I(x / 2)")
    if node.text in ("+", "-"):
        left = _terms(node.args[0], found, adding) if len(node.args) == 2 else []
        if node.text == "+":
            return _distinct(left + _terms(node.args[-1], found, adding))
        removed = set(_terms(node.args[-1], found, not adding))
        return [term for term in left if term not in removed]
    if node.text == "^":
        return _power(node, found, adding)
    if node.text in (":", "*", "/", "%in%"):
        return _product(node, found, adding)
    if node.text == "|":
        raise InputError(
            "a formula has no parts after `|`; for groups, add `+ C(group)`, "
            "and for a logical or, write I(a | b)"
        )
    found.variables[node] = None  # such as (x > 2)
    return [frozenset([node])]


def _product(node: Node, found: _Found, adding: bool) -> list[Term]:
    left, right = (_terms(arg, found, adding) for arg in node.args)
    if not left or not right:
        raise InputError(f"one side of {node} has no term; for arithmetic, write I({node})")
    if node.text == ":":
        return _crossed(left, right)
    if node.text == "*":
        return _distinct(left + right + _crossed(left, right))
    if node.text == "/":
        return _distinct(left + _crossed([frozenset().union(*left)], right))
    return _crossed(left, [frozenset().union(*right)])


def _power(node: Node, found: _Found, adding: bool) -> list[Term]:
    base, exponent = map(_bare, node.args)
    terms = crossed = _terms(base, found, adding)
    whole = exponent.kind == "number" and exponent.text.isdigit() and int(exponent.text) > 0
    # R takes x^2 for x, which is never what its writer meant.
    if not whole or (len(terms) < 2 and base.kind != "dot"):
        raise InputError(f"outside I(), ^ crosses terms; for a power, write I({node})")
    for _ in range(min(int(exponent.text) - 1, len(terms))):
        crossed = _crossed(terms, crossed)
    return crossed


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > _MOST_TERMS:
        raise InputError("the formula has too many interactions to fit; cross fewer terms")
    return _distinct([one | other for one in left for other in right])


def _distinct(terms: list[Term]) -> list[Term]:
    return list(dict.fromkeys(terms))
