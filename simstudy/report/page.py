"""report.html: one file that needs nothing else, and the table that a notebook shows."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from simstudy.report import formats, prose
from simstudy.report.figures import CAPTIONS
from simstudy.report.tables import Table

if TYPE_CHECKING:
    from simstudy.report.results import Results

_TEMPLATES = Environment(
    loader=PackageLoader("simstudy.report", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["without_repeated_labels"] = formats.without_repeated_labels


def render(
    results: "Results", tables: Mapping[str, Sequence[Table]], pictures: Mapping[str, bytes]
) -> str:
    study = results.study
    return _TEMPLATES.get_template("report.html").render(
        title=study.config.get("title") or study.name,
        findings=prose.findings(results),
        tables=tables,
        figures=[(CAPTIONS[name], b64encode(png).decode()) for name, png in pictures.items()],
        messages=results.messages,
        methods=prose.methods_paragraph(results),
        provenance=study.provenance,
        versions=results.store.versions(),
        config=yaml.safe_dump(
            study.config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    )


def fragment(results: "Results") -> str:
    macros: Any = _TEMPLATES.get_template("table.html").module
    return str(macros.show(results.table, 200, results.caveats))
