"""report.html: one file that needs nothing else, and the table that a notebook shows."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from simstudy.report import formats
from simstudy.report.cells import Table
from simstudy.report.messages import Message

_TEMPLATES = Environment(
    loader=PackageLoader("simstudy.report", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["without_repeated_labels"] = formats.without_repeated_labels
_TEMPLATES.globals["cell_text"] = formats.cell_text


@dataclass(frozen=True)
class Page:
    """All that report.html shows.

    Attributes
    ----------
    title : str
        The study's title.
    findings : sequence of str
        The sentences that open the page.
    tables : mapping
        The tables, under the name of the files that also hold them.
    figures : sequence of (str, bytes)
        Each figure's caption and PNG file.
    messages : sequence of Message
        The failures and flags, commonest first.
    command : sequence of str
        The words that name the config in a command.
    methods : mapping
        The methods paragraph: each part's text under its heading.
    provenance : mapping
        Where the study was run, and how long it took.
    versions : mapping
        The versions of each library that computed some of the rows.
    config : mapping
        The config, as resolved.
    """

    title: str
    findings: Sequence[str]
    tables: Mapping[str, Sequence[Table]]
    figures: Sequence[tuple[str, bytes]]
    messages: Sequence[Message]
    command: Sequence[str]
    methods: Mapping[str, str]
    provenance: Mapping[str, object]
    versions: Mapping[str, Sequence[str]]
    config: Mapping[str, object]


def render(page: Page) -> str:
    """Write the whole page as HTML."""
    return _TEMPLATES.get_template("report.html").render(
        vars(page),
        figures=[(caption, b64encode(png).decode()) for caption, png in page.figures],
        config=yaml.safe_dump(
            page.config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    )


def fragment(table: Table, caveats: Sequence[str]) -> str:
    """Write one table as HTML, for a notebook."""
    macros: Any = _TEMPLATES.get_template("table.html").module
    return str(macros.show(table, 200, caveats))
