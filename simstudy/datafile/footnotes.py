"""Tell the notes below a table from its rows."""

import re
from collections import deque
from collections.abc import Iterator

from simstudy.datafile.cells import Row, is_value

_MAX_NOTES = 50
_OPENING = re.compile(r"(notes?|sources?|notas?|fuentes?|quellen?) ?:", re.IGNORECASE)
_MARK = re.compile(r"[#*]+ ")


def without_footnotes(rows: Iterator[Row], width: int, notes: list[str]) -> Iterator[Row]:
    """The rows of the table. What is skipped is told in `notes`."""
    held: deque[Row] = deque()
    for row in rows:
        held.append(row)
        if len(held) > _MAX_NOTES:
            yield held.popleft()
    last = list(held)
    for start in range(1, len(last)):
        if _are_notes(last[start:], last[start - 1].line, width):
            notes.append(f"Skipped the notes below the table, from line {last[start].line}.")
            del last[start:]
            break
    yield from last


def _are_notes(rows: list[Row], line_above: int, width: int) -> bool:
    return all(
        _is_note(row, width, set_apart=row.line > line_above + count)
        for count, row in enumerate(rows, 1)
    )


def _is_note(row: Row, width: int, set_apart: bool) -> bool:
    """A row that may be data with a slip in it is no note, so that it gets its error."""
    cells = row.cells
    filled = [cell.strip() for cell in cells if cell.strip()]
    text = " ".join(filled)
    if len(cells) == width and any(map(is_value, filled[1:])):
        # It fits the table, but so does "Source: survey, 2020" when it is typed.
        return not row.quoted and bool(_OPENING.match(text))
    if _OPENING.match(text) or _MARK.match(text):
        return True
    if is_value(filled[0]) or not any(map(str.isalpha, filled[0])):
        return False
    prose = " " in filled[0]
    if len(filled) == 1 and width > 1:
        return prose or set_apart
    if not set_apart:
        return False
    if len(cells) != width:
        return prose or not any(map(is_value, filled)) or len(cells) > width + 1
    return prose
