"""Write tables for the terminal, Markdown, LaTeX and spreadsheets. Labels stay text in each."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from typing import Any

import pandas as pd
from rich.cells import cell_len

from simstudy._util.text import printable
from simstudy.report.tables import MARK, Table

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


def without_repeated_labels(table: Table) -> Iterator[tuple[bool, list[str]]]:
    """Rows with repeated labels left blank, and whether each starts a group of the first."""
    before: list[str] = []
    for row in table.rows:
        same = 0
        while same < min(table.labels - 1, len(before)) and row[same] == before[same]:
            same += 1
        yield bool(before) and same == 0 and table.labels > 1, [""] * same + row[same:]
        before = row


def terminal(table: Table) -> str:
    rows = [
        [printable(text) for text in row]
        for row in [table.header, *(r for _, r in without_repeated_labels(table))]
    ]
    for column in range(table.labels, len(table.header)):
        if any(f"{MARK} (" in row[column] for row in rows[1:]):  # keep the brackets in line
            for row in rows[1:]:
                row[column] = re.sub(r"^([^ *]+) \(", r"\1  (", row[column])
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

    rule = "|" + ":--|" * table.labels + "--:|" * (len(table.header) - table.labels)
    body = "\n".join([line(table.header), rule, *map(line, table.rows)])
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

    def line(row: list[str], values_from: int) -> str:
        texts = [latex_text(text) for text in row]
        texts[values_from:] = [_latex_value(text) for text in texts[values_from:]]
        return " & ".join(texts) + r" \\"

    lines = [f"% {printable(table.title)}. Needs \\usepackage{{booktabs}}."]
    lines += [
        rf"\begin{{tabular}}{{{'l' * table.labels}{'r' * (len(table.header) - table.labels)}}}"
    ]
    # Prose wraps to about the table's width: a longer line would stretch its last column.
    width = sum(max(map(len, column)) + 2 for column in zip(table.header, *table.rows, strict=True))

    def across(texts: list[str], size: str) -> list[str]:
        return [
            rf"\multicolumn{{{len(table.header)}}}{{l}}{{\{size} {latex_text(part)}}} \\"
            for text in texts
            for part in textwrap.wrap(text, max(width, 40))
        ]

    lines += across([table.title] * titled, "small")
    lines += [r"\toprule", line(table.header, len(table.header)), r"\midrule"]
    for starts_group, row in without_repeated_labels(table):
        lines += [r"\addlinespace"] * starts_group + [line(row, table.labels)]
    lines += [r"\bottomrule", *across(table.notes, "footnotesize")]
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"


def _latex_value(text: str) -> str:
    text = re.sub(r"(?<!e)-(?=\d|inf)", "$-$", text).replace("inf", r"$\infty$")
    return text.replace(" (", r"\ \ (").replace(f"{{{MARK}}}", r"\rlap{$^*$}")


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
    return frame.rename(columns=safe).to_csv(index=False, lineterminator="\n", float_format="%.10g")
