"""How a text file separates its fields and escapes its quotes."""

import re
from itertools import takewhile
from typing import NamedTuple

from simstudy.datafile.cells import is_value
from simstudy.datafile.grid import LOOKAHEAD
from simstudy.errors import InputError

ONE_COLUMN = "\x1f"  # a separator that no text holds
SEPARATORS = {",": ",", ";": ";", "|": "|", "tab": "\t", "space": " ", "none": ONE_COLUMN}
NAME_THE_SEPARATOR = "name the separator with --separator (in a config, `separator`)"
_SAMPLE = 100_000  # characters


class Dialect(NamedTuple):
    """The separator, and whether a quote within quotes has a backslash before it."""

    separator: str
    backslashes: bool


def find_dialect(text: str, name: str, separator: str | None) -> Dialect:
    """The dialect of the top of a file. A `separator` that is given is kept."""
    from clevercsv import Sniffer  # slow to import, and of no use for a workbook

    lines = [line for line in text[:_SAMPLE].splitlines()[:LOOKAHEAD] if line.strip()]
    if not lines:
        raise InputError(f"{name} is empty")
    if separator is None and re.fullmatch("sep=[,;|\t]", lines[0]):
        separator = lines[0][-1]
    found = Sniffer().sniff("\n".join(lines), delimiters=list(separator or ",;\t| "))
    if separator is None:
        if found is None:
            raise InputError(f"{name} can be split in several ways; {NAME_THE_SEPARATOR}")
        separator = found.delimiter or ONE_COLUMN
        if _is_one_column(lines, separator):
            separator = ONE_COLUMN
    # R's write.table uses spaces and backslashes, and the first of those may be far down.
    backslashes = separator == " " or (found is not None and found.escapechar == "\\")
    return Dialect(separator, backslashes)


def _is_one_column(lines: list[str], separator: str) -> bool:
    """Whether `separator` is only the decimal comma of a list of numbers, or part of its name."""
    numbers = list(takewhile(is_value, map(str.strip, reversed(lines[1:]))))
    if 2 * len(numbers) < min(len(lines), 4):
        return False
    header = lines[-len(numbers) - 1]
    return separator not in header or not any(separator in number for number in numbers)
