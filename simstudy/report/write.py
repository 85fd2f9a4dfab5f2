"""Write a study's report into its folder."""

import hashlib
from collections.abc import Mapping, Sequence

import pandas as pd

from simstudy.config.layout import FIGURES, FILES
from simstudy.report import figures, formats, page, prose, published, tables
from simstudy.report.cells import Table
from simstudy.report.results import Results
from simstudy.store.folder import owned, publish
from simstudy.version import __version__


def write_report(results: Results, every_figure: bool = True) -> None:
    """Without `every_figure`, draw only those that the config asks for."""
    summary, layout, pivot, study = results.summary(), results.layout, results.pivot, results.study
    shown = [f"{name}{suffix}" for name in results.measures for suffix in ("", "_mcse")]
    frames = {"table": summary[[*pivot.rows, *pivot.columns, "replications", "failures", *shown]]}
    found = {"table": [results.table]}
    if layout.reference:
        frames["comparison"] = results.compare()
        found["comparison"] = tables.paired_tables(frames["comparison"], pivot, layout)
    if study.published:
        frames["published"] = results.published()
        found["published"] = tables.published_tables(frames["published"], pivot, layout)
    if layout.cost:
        frames["cost"] = results.cost()
        found["cost"] = [tables.cost_table(frames["cost"], study.factors, study.config["methods"])]
    texts = {"summary.csv": formats.spreadsheet(summary)}
    for name, group in found.items():
        texts[f"{name}.md"] = "\n".join(map(formats.markdown, group))
        tabulars = (formats.latex(table, titled=name != "table") for table in group)
        texts[f"{name}.tex"] = "\n\\bigskip\n".join(tabulars)
        texts[f"{name}.csv"] = formats.spreadsheet(frames[name])
    files = {name: text.encode() for name, text in texts.items()}
    wanted = figures.applicable(results.overview, FIGURES if every_figure else layout.figures)
    images, kept = _figures(results, wanted, summary, redraw=every_figure)
    present = kept | images
    pictures = [
        (figures.CAPTIONS[name], present[f"{name}.png"])
        for name in FIGURES
        if f"{name}.png" in present
    ]
    files["report.html"] = page.render(_page(results, found, pictures)).encode()
    publish(results.folder, files | images, remove=set(FILES) - kept.keys())


def _page(
    results: Results,
    shown: Mapping[str, Sequence[Table]],
    pictures: Sequence[tuple[str, bytes]],
) -> page.Page:
    study = results.study
    findings = [*results.caveats, *prose.findings(results.overview)]
    if results.layout.reference:
        findings += prose.paired_findings(results.compare())
    if study.published:
        findings += published.agreement(results.published(), study)
    return page.Page(
        title=study.config.get("title") or study.name,
        findings=findings,
        tables=shown,
        figures=pictures,
        messages=results.messages,
        methods=prose.methods_paragraph(results.overview, study.config, study.descriptions),
        provenance=study.provenance,
        versions=results.store.versions(),
        config=study.config,
    )


def _figures(
    results: Results, wanted: Sequence[str], summary: pd.DataFrame, redraw: bool
) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """Newly drawn files, and those in the folder that still show these results.

    Each PNG carries a stamp of what it shows. One with another stamp is stale, and is removed.
    """
    shown = summary.to_json(double_precision=8), results.layout.model_dump(exclude={"figures"})
    stamp = hashlib.sha256(repr((shown, __version__)).encode()).hexdigest()
    drawn: dict[str, bytes] = {}
    kept: dict[str, bytes] = {}
    ours = owned(results.folder)
    for name in FIGURES:
        paths = [results.folder / f"{name}.{kind}" for kind in ("png", "pdf")]
        present = not redraw and all(path.name in ours and path.is_file() for path in paths)
        if present and stamp.encode() in paths[0].read_bytes():
            kept |= {path.name: path.read_bytes() for path in paths}
        elif name in wanted:
            from simstudy._util.plotting import render  # matplotlib takes a while to import

            figure = results.figure(name)
            drawn[f"{name}.png"] = render(figure, "png", stamp)
            figure.set_layout_engine("none")  # the layout is settled
            drawn[f"{name}.pdf"] = render(figure, "pdf")
    return drawn, kept
