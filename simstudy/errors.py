"""Errors that are the user's to read: the command line shows them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A config, file or argument that cannot be used. Exit status 2."""


class OptionError(InputError):
    """An option that is wrong whatever the data. A study stops and points at its line."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option = option
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.option}: {self.problem}"


class RunError(RuntimeError):
    """A run that could not finish. Exit status 1."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence with the choice that `word` probably misspells, or else with all of them."""
    known = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(str(word).lower(), known, n=1):
        return f"Did you mean {known[close[0]]!r}?"
    if not known:
        return "There are none to choose from."
    return f"Choose from: {', '.join(list(known.values())[:20])}{', ...' * (len(known) > 20)}."
