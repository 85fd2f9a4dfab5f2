"""What the text of one cell can mean."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_SPACES = " '\u2019\xa0\u202f"  # between thousands
NUMBERLIKE = re.compile(f"[-+(\u2212]?[$€£]? ?[.,]?\\d[\\d.,{_SPACES}]*([eE][-+]?\\d+)? ?[%€)-]?")
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "#N/D", "NaN", "nan")  # among numbers
LOGICAL = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "FALSE": 0.0, "False": 0.0, "false": 0.0}
DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a decimal, or thousands
NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+)([{mark}]\d*)?(?<=[\d{mark}])([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
INFINITE = {"Inf": math.inf, "inf": math.inf, "-Inf": -math.inf, "-inf": -math.inf}
SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|NAME\?|(NULL|NUM|REF|VALUE|SPILL|CALC)!|GETTING_DATA)")


class Row(NamedTuple):
    """A row's line, its cells, and which of them are in quotes (empty if none is)."""

    line: int
    cells: list[str]
    quoted: Sequence[bool] = ()


def folded(text: str) -> str:
    """A name less its letter case, its spacing and the way its accents are coded."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def evident_marks(cells: Iterable[str]) -> Iterator[str]:
    """The decimal mark of each cell that is a number under just one of them."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1 and len(cell) > 1:
                yield marks[0]


def is_value(cell: str) -> bool:
    """Whether a cell could stand in a column of numbers."""
    return cell in MISSING or bool(NUMBERLIKE.fullmatch(cell))
