"""Which columns of a file a formula needs, before any is read."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from simstudy.robust.formula.evaluate import CONSTANTS, column_names
from simstudy.robust.formula.functions import FACTOR_MAKERS, NUMBER_MAKERS
from simstudy.robust.formula.syntax import Formula, Node
from simstudy.robust.formula.terms import expand


def required_columns(formula: Formula, header: Sequence[str] = ()) -> list[str]:
    """List the columns that a formula uses, spelt as it spells them.

    Parameters
    ----------
    formula : Formula
        From `parse`.
    header : sequence of str
        The file's columns. A dot takes them all, in their order.

    Returns
    -------
    list of str
    """
    names = [name for side in formula for name in column_names(side)]
    names = [name for name in names if name in header or name not in CONSTANTS]
    if any(node.kind == "dot" for node in formula.right.walk()):
        respelt = {_folded(name): name for name in names if name not in header}
        names = [respelt.get(_folded(name), name) for name in header if name] + names
    return list(dict.fromkeys(names))


def label_columns(formula: Formula, columns: Sequence[str]) -> set[str]:
    """List the columns that need not hold numbers: those only removed, or only in ``factor(g)``.

    Parameters
    ----------
    formula : Formula
        From `parse`.
    columns : sequence of str
        From `required_columns`.

    Returns
    -------
    set of str
    """
    terms = expand(formula, tuple(columns))
    computed = [node for node in terms.variables if node.kind != "name"]
    used = {terms.response, *computed, *(node for term in terms.terms for node in term)}
    nodes = [node for variable in used for node in variable.walk()]
    makers = [node for node in nodes if node.kind == "call" and node.text in FACTOR_MAKERS]
    inside = [arg for maker in makers for arg in maker.args[:1] if arg.kind == "name"]
    as_values = Counter(nodes) - Counter(inside)
    return {name for name in columns if Node("name", name) not in as_values}


def converted_columns(formula: Formula) -> set[str]:
    """List the columns that are turned into numbers, as in ``as.numeric(x)``.

    Parameters
    ----------
    formula : Formula
        From `parse`.

    Returns
    -------
    set of str
    """
    nodes = [node for side in formula for node in side.walk()]
    calls = [node for node in nodes if node.kind == "call" and node.text in NUMBER_MAKERS]
    return {arg.text for call in calls for arg in call.args if arg.kind == "name"}


def _folded(name: str) -> str:
    """A file's columns are found whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
