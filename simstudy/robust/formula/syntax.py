"""Read a formula into a tree, with formulaic's parser and R's operators.

Formulaic leaves the inside of a call to Python, where `n.prod`, `class`, `!a` and `a > 1 & b` are
errors or mean something else. So calls are split into tokens too, and no text is ever executed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokens_to_ast import tokens_to_ast
from formulaic.parser.types import Operator, Token

from simstudy.errors import InputError

_TOKEN = re.compile(
    r"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?(?![\w.]))
    |(?P<name>(?:\w+::)?[\w.][\w.\u0300-\u036f]*)
    |(?P<quoted>`[^`]+`)
    |(?P<text>"[^"]*"|'[^']*')
    |(?P<symbol>%(?:in|/)?%|\*\*|[<>=!]=|\S)""",
    re.VERBOSE,
)
# From the loosest to the tightest, as in R's ?Syntax. "u-" is a sign, and "^-" an exponent's sign.
_PRECEDENCE = (
    *(",", "=", "~", "|", "&", "u!", "< > <= >= == !=", "+ -", "* /", "%in% %% %/%", ":"),
    *("u+ u-", "^ ^+ ^-", "call"),
)
_PREFIXES = ("u!", "u+", "u-", "^+", "^-")
_OPERATORS = {
    symbol: Operator(
        symbol,
        arity=1 if symbol in _PREFIXES else 2,
        precedence=precedence,
        associativity="right" if symbol in (*_PREFIXES, "^") else "left",
        fixity="prefix" if symbol in _PREFIXES else "infix",
    )
    for precedence, symbols in enumerate(_PRECEDENCE)
    for symbol in symbols.split()
}
_TIGHTER_THAN_NOT = " ".join(_PRECEDENCE[_PRECEDENCE.index("u!") + 1 :]).split()
_RESOLVER = SimpleNamespace(resolve=lambda token: [(token, [_OPERATORS[token.token]])])
_BRACKETS = {"(": ("(", ")"), "[": ("c", "]"), "{": ("I", "}")}  # the function, and its end
_LOGICAL = {"TRUE": "TRUE", "True": "TRUE", "FALSE": "FALSE", "False": "FALSE"}
_METHODS = ("mean", "median", "min", "max", "sum", "std", "var")
_ADVICE = {
    "$": "name the column alone, as x and not d$x",
    "%": "the remainder is %%",
    "/": "whole division is %/%",
    "&": "write one & for and",
    "|": "write one | for or",
    "~": "write ! for not",
    "in": "write g %in% c('a', 'b')",
    "and": "write & for and",
    "or": "write | for or",
    "not": "write ! for not",
    "if": "write ifelse(test, yes, no)",
}


@dataclass(frozen=True)
class Node:
    """A part of a formula.

    Attributes
    ----------
    kind : str
        What it is. Parentheses are a call of "(", and a named argument is the operator "=".
    text : str
        The name, the constant, the function or the operator.
    args : tuple of Node
        The arguments or operands.
    """

    kind: Literal["name", "dot", "number", "text", "logical", "call", "operator"]
    text: str
    args: tuple["Node", ...] = ()

    def __str__(self) -> str:
        args = [str(arg) for arg in self.args]
        if self.kind == "call":
            return f"{self.text.strip('(')}({', '.join(args)})"
        if self.kind == "text":
            return repr(self.text)
        if self.kind == "name" and not self.text.replace(".", "_").isidentifier():
            return f"`{self.text}`"
        if len(args) == 2:
            tight = self.text in ("^", ":", "=")
            return (self.text if tight else f" {self.text} ").join(args)
        return self.text + "".join(args)

    @property
    def label(self) -> str:
        """Its name in a table, where a column needs no backticks."""
        return self.text if self.kind == "name" else str(self)

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all that can stand for a value inside it, from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            named = node.kind == "operator" and node.text == "="
            pending += reversed(node.args[1:] if named else node.args)


class Formula(NamedTuple):
    """The two sides of a formula."""

    left: Node
    right: Node


@lru_cache(maxsize=256)
def parse(text: str) -> Formula:
    """Read a formula. The result depends on no data, so it is kept for the next fit.

    Parameters
    ----------
    text : str
        Such as ``"log(y) ~ x * factor(g)"``.

    Returns
    -------
    Formula
    """
    left, tilde, right = text.partition("~")
    if not (left.strip() and tilde and right.strip()):
        raise InputError('give a formula with a response, such as "y ~ x1 + x2"')
    try:
        tree = _node(tokens_to_ast(_tokens(text), _RESOLVER))
    except FormulaicError:
        raise _unreadable(text, "an operator is missing or out of place") from None
    tildes = [node for node in tree.walk() if (node.kind, node.text) == ("operator", "~")]
    if tildes != [tree]:
        raise _unreadable(text, "it needs one ~, outside any brackets, and a + between terms")
    return Formula(*tree.args)


def _unreadable(text: str, problem: str) -> InputError:
    return InputError(f"the formula {text!r} cannot be used: {problem}")


def _tokens(text: str) -> list[Token]:
    """Formulaic's tokens. A value is spelt "kind text", and a call is the operator "call"."""
    tokens: list[Token] = []
    ends: list[str] = []
    previous = "symbol"  # or the kind of the value that has just ended
    for match in _TOKEN.finditer(text):
        kind, word = str(match.lastgroup), match[0]
        if kind != "symbol":
            if previous != "symbol":
                advice = "put an operator there, or backticks round a name with spaces"
                advice = _ADVICE.get(word, advice)
                raise _unreadable(text, f"{word} follows a value directly; {advice}")
            tokens.append(Token(f"{kind} {word}", kind="value"))
        elif word in _BRACKETS:
            function, end = _BRACKETS[word]
            if previous == "symbol":
                tokens.append(Token(f"name {function}", kind="value"))
            elif (previous, word) != ("name", "("):
                raise _unreadable(text, f"{word} follows a value; name whole columns of the data")
            tokens += [Token("call", kind="operator"), Token("(", kind="context")]
            ends.append(end)
        elif word in ")]}":
            if not ends or ends.pop() != word:
                raise _unreadable(text, f"nothing opens its {word}")
            if tokens[-1].token == "(":
                tokens.append(Token("empty ", kind="value"))
            tokens.append(Token(")", kind="context"))
            kind = "bracket"
        else:
            symbol = "^" if word == "**" else word
            if previous == "symbol":
                in_exponent = bool(tokens) and tokens[-1].token.startswith("^")
                symbol = ("^" if in_exponent else "u") + word
            if symbol not in _OPERATORS:
                advice = _ADVICE.get(word, "a name that holds it needs backticks")
                raise _unreadable(text, f"{word} is out of place; {advice}")
            if symbol == "u!" and tokens and tokens[-1].token in _TIGHTER_THAN_NOT:
                raise _unreadable(text, "this ! needs parentheses, as in x * (!a)")
            tokens.append(Token(symbol, kind="operator"))
        previous = kind
    if ends:
        raise _unreadable(text, f"a {ends[-1]} is missing")
    return tokens


def _node(tree: Any) -> Node:
    if isinstance(tree, Token):
        return _value(*tree.token.split(" ", 1))
    symbol = tree.operator.symbol
    if symbol == "call":
        return _call(tree.args[0].token.removeprefix("name "), _operands(tree.args[1], ","))
    if symbol == "+":
        return _sum(_operands(tree, "+"))
    symbol = symbol[1:] if symbol in _PREFIXES else symbol
    return Node("operator", symbol, tuple(map(_node, tree.args)))


def _operands(tree: Any, symbol: str) -> list[Node]:
    """The parts of `a, b, c` or `a + b + c`."""
    parts = []
    while not isinstance(tree, Token) and tree.operator.symbol == symbol:
        tree, last = tree.args
        parts.append(_node(last))
    if not (isinstance(tree, Token) and tree.token == "empty "):
        parts.append(_node(tree))
    return parts[::-1]


def _sum(parts: list[Node]) -> Node:
    """A balanced tree, so that hundreds of terms do not exhaust Python's stack."""
    if len(parts) == 1:
        return parts[0]
    half = (len(parts) + 1) // 2
    return Node("operator", "+", (_sum(parts[:half]), _sum(parts[half:])))


def _value(kind: str, word: str) -> Node:
    if kind == "number":
        return Node("number", word.removesuffix("L"))
    if kind == "text":
        return Node("text", word[1:-1])
    if kind == "quoted":
        return Node("name", word[1:-1])
    if word in _LOGICAL:
        return Node("logical", _LOGICAL[word])
    return Node("dot" if word == "." else "name", word)


def _call(function: str, args: list[Node]) -> Node:
    function = function.rpartition("::")[2]
    column, _, method = function.rpartition(".")
    if column and method in _METHODS and not args:  # pandas' x.mean(), which skips gaps
        skip = Node("operator", "=", (Node("name", "na.rm"), Node("logical", "TRUE")))
        return Node("call", "sd" if method == "std" else method, (Node("name", column), skip))
    if function == "Q" and [arg.kind for arg in args] == ["text"]:
        return Node("name", args[0].text)
    if function == "(" and len(args) != 1:
        raise InputError("parentheses in a formula hold one thing; for a list, write c(a, b)")
    return Node("call", function, tuple(args))
