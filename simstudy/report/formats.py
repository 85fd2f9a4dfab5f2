"""Write tables for the terminal, Markdown, LaTeX and spreadsheets. Labels stay text in each."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd
from rich.cells import cell_len

from simstudy._util.text import printable
from simstudy.report.cells import MARK, Number, Table, TableCell, TableRow

_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # `\\` would take them as options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "`": "{`}"},
    **{"\u2264": r"$\le$", "\u2265": r"$\ge$", "\u221e": r"$\infty$", "\u2212": "$-$"},
    **{"\u2260": r"$\ne$", "\u2248": r"$\approx$", "\u221a": r"$\surd$"},
}
_LATEX_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_TEXT_IN_OT1 = re.compile("[ -~\u2013\u2014\u2018\u2019\u201c\u201d¡¿£§°±²³¹µ·½\xd7ÆØßæøŁłŒœ]")
_ACCENTS_IN_OT1 = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"


def without_repeated_labels(table: Table) -> Iterator[tuple[bool, TableRow]]:
    """Rows with repeated labels left blank, and whether each starts a group of the first."""
    count = len(table.label_heads)
    before: tuple[str, ...] = ()
    for labels, cells in table.rows:
        same = 0
        while same < min(count - 1, len(before)) and labels[same] == before[same]:
            same += 1
        starts_group = bool(before) and same == 0 and count > 1
        yield starts_group, TableRow(("",) * same + labels[same:], cells)
        before = labels


def _plain_number(number: Number) -> str:
    return number.text + MARK if number.marked else number.text


def _write_cell(
    cell: TableCell, number: Callable[[Number], str], gap: str, escape: Callable[[str], str]
) -> str:
    """A format supplies its way to write a number, the gap before the extras, and its escapes."""
    text = " / ".join(map(number, cell.numbers))
    if cell.extras:
        text += f"{gap}({', '.join(map(number, cell.extras))})"
    if cell.failures:
        text += escape(f" [{cell.failures}/{cell.attempts} failed]")
    return text


def cell_text(cell: TableCell, gap: str = " ") -> str:
    """Write a cell as plain text, with `gap` before its brackets."""
    return _write_cell(cell, _plain_number, gap, str)


def _plain_row(row: TableRow) -> list[str]:
    return [*row.labels, *map(cell_text, row.cells)]


def _terminal_column(cells: Sequence[TableCell]) -> list[str]:
    """A space stands in for a mark that other cells have, to keep the brackets in line."""
    marks = [bool(cell.extras) and cell.numbers[-1].marked for cell in cells]
    unmarked_gap = "  " if any(marks) else " "
    return [
        cell_text(cell, " " if marked else unmarked_gap)
        for cell, marked in zip(cells, marks, strict=True)
    ]


def terminal(table: Table) -> str:
    """Write a table as aligned plain text, with its title and notes."""
    body = [row for _, row in without_repeated_labels(table)]
    columns = [_terminal_column(cells) for cells in zip(*(row.cells for row in body), strict=True)]
    rows = [[printable(head) for head in table.header]]
    for index, row in enumerate(body):
        rows.append([*map(printable, row.labels), *(column[index] for column in columns)])
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [
        "  ".join(t + " " * (w - cell_len(t)) for t, w in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    notes = [textwrap.fill(printable(note), 100) for note in table.notes]
    return "\n".join([printable(table.title), "", *lines, "", *notes]).rstrip()


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))


def markdown(table: Table) -> str:
    def line(row: list[str]) -> str:
        return f"| {' | '.join(map(markdown_text, row))} |"

    rule = "|" + ":--|" * len(table.label_heads) + "--:|" * len(table.cell_heads)
    body = "\n".join([line(table.header), rule, *(line(_plain_row(row)) for row in table.rows)])
    return (
        "\n\n".join([f"**{markdown_text(table.title)}**", body, *map(markdown_text, table.notes)])
        + "\n"
    )


def latex_text(text: str) -> str:
    text = "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", text)


def _latex_character(character: str) -> str:
    """For pdfLaTeX with no packages. What it has no glyph for is shown by its code point."""
    if character in _LATEX:
        return _LATEX[character]
    base, *accents = list(unicodedata.normalize("NFD", character))
    accented = len(accents) == 1 and accents[0] in _ACCENTS_IN_OT1 and ord(character) < 0x180
    if _TEXT_IN_OT1.match(character) or (accented and base.isascii()):
        return character
    name = unicodedata.name(character, "").replace("LAMDA", "LAMBDA")
    if (
        greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", name)
    ) and character < "\u03ca":
        letter = greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
        if letter != "omicron" and (letter.islower() or letter in _LATEX_CAPITALS.split()):
            return f"$\\{letter}$"
    if script := re.fullmatch(r"<(sub|super)> 003(\d)", unicodedata.decomposition(character)):
        return f"${{}}{'_' if script[1] == 'sub' else '^'}{script[2]}$"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def latex(table: Table, titled: bool = False) -> str:
    """A booktabs tabular, to `\\input` inside the paper's own table environment."""

    def line(labels: Sequence[str], cells: Sequence[TableCell]) -> str:
        texts = [latex_text(label) for label in labels]
        texts += [_write_cell(cell, _latex_number, r"\ \ ", latex_text) for cell in cells]
        return " & ".join(texts) + r" \\"

    lines = [f"% {printable(table.title)}. Needs \\usepackage{{booktabs}}."]
    lines += [rf"\begin{{tabular}}{{{'l' * len(table.label_heads)}{'r' * len(table.cell_heads)}}}"]
    # Prose wraps to about the table's width: a longer line would stretch its last column.
    plain = [table.header, *map(_plain_row, table.rows)]
    width = sum(max(map(len, column)) + 2 for column in zip(*plain, strict=True))

    def across(texts: Sequence[str], size: str) -> list[str]:
        return [
            rf"\multicolumn{{{len(table.header)}}}{{l}}{{\{size} {latex_text(part)}}} \\"
            for text in texts
            for part in textwrap.wrap(text, max(width, 40))
        ]

    if titled:
        lines += across([table.title], "small")
    lines += [r"\toprule", line(table.header, ()), r"\midrule"]
    for starts_group, row in without_repeated_labels(table):
        if starts_group:
            lines.append(r"\addlinespace")
        lines.append(line(row.labels, row.cells))
    lines += [r"\bottomrule", *across(table.notes, "footnotesize")]
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"


def _latex_number(number: Number) -> str:
    sign = "$-$" if number.sign == "-" else number.sign
    magnitude = r"$\infty$" if math.isinf(number.value) else number.magnitude
    mark = r"\rlap{$^*$}" if number.marked else ""
    return sign + magnitude + mark


def spreadsheet(frame: pd.DataFrame) -> str:
    """CSV. A text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def safe(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        risky = re.match(r"\s*[-=+@]", value) and not re.fullmatch(r"[-+]?[\d.]+", value)
        return "'" * bool(risky) + printable(value)

    texts = frame.select_dtypes(exclude="number")
    frame = frame.assign(
        **{str(k): texts[k].map({v: safe(v) for v in texts[k].unique()}) for k in texts}
    )
    # Several times faster than `float_format`, with which pandas inspects each value in turn.
    columns = [
        ["" if math.isnan(x) else f"{x:.10g}" for x in column.tolist()]
        if column.dtype.kind == "f"
        else column.to_numpy(object)
        for _, column in frame.items()
    ]
    written = pd.DataFrame(dict(enumerate(columns)), dtype=object)
    return written.to_csv(index=False, header=list(map(safe, frame.columns)), lineterminator="\n")
