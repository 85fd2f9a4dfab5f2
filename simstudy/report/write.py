"""Write a study's report into its folder."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from simstudy.config.layout import FIGURES, FILES, TABLE_KINDS, TABLE_STAMPS, Layout
from simstudy.measures.curves import grid_of
from simstudy.measures.registry import MEASURES
from simstudy.measures.summary import measures_in
from simstudy.report import figures, formats, page, prose, published, stamps, tables
from simstudy.report.cells import Table
from simstudy.report.results import Results
from simstudy.report.stamps import Stamp
from simstudy.store.folder import owned, publish

_OTHER_LAYOUT = "This figure was drawn with other settings than those of the tables above."


def write_report(results: Results, every_figure: bool = True) -> None:
    """Write the tables, figures and page, and remove the files that show older results.

    Parameters
    ----------
    results : Results
        What to show, in which layout and folder.
    every_figure : bool
        Rebuild the whole report, with every figure. Otherwise write what the layout asks for,
        and leave other files and unchanged figures alone while they show the current results.
    """
    configured = Layout.model_validate(results.study.config.get("report", {}))
    stamp = _stamp(results, configured)
    shown, files = _tables(results)
    every = list(dict.fromkeys([*FIGURES, *measures_in(results.overview.summary)]))
    kept: dict[str, bytes] = {}
    if not every_figure:
        kept = _current_figures(results.folder, every, stamp) | _current_tables(results, stamp)

    asked = figures.applicable(results.overview, results.layout.figures)
    if every_figure:
        asked = figures.applicable(results.overview, [*FIGURES, *asked])
    for name in asked:
        stem = figures.file_stem(name)
        if f"{stem}.pdf" not in kept or stamps.png_stamp(kept[f"{stem}.png"]) != stamp:
            files |= _draw(results, name, stamp)

    # A run writes the config's own tables again, so only the others need a stamp.
    by_config = {"comparison": configured.reference, "cost": configured.cost}
    if added := [name for name in by_config if name in shown and not by_config[name]]:
        current = stamps.table_stamps(stamp, results.cost())
        files[TABLE_STAMPS] = stamps.write_listing({name: current[name] for name in added})

    pictures = _pictures(kept | files, every, stamp)
    files["report.html"] = page.render(_page(results, shown, pictures)).encode()
    earlier = {*FILES, *_stamped_figures(results.folder)}
    publish(results.folder, files, remove=earlier - kept.keys())


def _stamped_figures(folder: Path) -> list[str]:
    """The files of every figure that a report drew here, even of a metric that has since gone."""
    names = [name for name in owned(folder) if re.fullmatch(r"[\w-]+\.png", name)]
    stamped = [name for name, png in _read_ours(folder, names).items() if stamps.png_stamp(png)]
    return [*stamped, *(name.removesuffix("png") + "pdf" for name in stamped)]


def _summary(results: Results) -> pd.DataFrame:
    """Measures of all estimands at once are written for a curve, or else only on request."""
    summary = results.summary()
    of_curves = [name for name, measure in MEASURES.items() if measure.scope == "curve"]
    asked = {*results.measures, *(results.layout.figures or ())}
    if asked.intersection(of_curves) or grid_of(summary["estimand"].unique()) is not None:
        return summary
    columns = [*of_curves, *(f"{name}_mcse" for name in of_curves), "curve_failures", "curve_used"]
    return summary.drop(columns=columns, errors="ignore")


def _stamp(results: Results, configured: Layout) -> Stamp:
    used, as_configured = results.layout, results
    if (used.failures, used.null) != (configured.failures, configured.null):  # they change numbers
        as_configured = Results(results.folder, results.store, configured)
    return stamps.make_stamp(_summary(as_configured), configured, used)


def _read_ours(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    paths = [folder / name for name in owned(folder).intersection(names)]
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _current_figures(folder: Path, names: Sequence[str], stamp: Stamp) -> dict[str, bytes]:
    """The figures in the folder that show these results, in any layout. A PDF goes by its PNG."""
    kept = {}
    for name in map(figures.file_stem, names):
        files = _read_ours(folder, (f"{name}.png", f"{name}.pdf"))
        found = stamps.png_stamp(files.get(f"{name}.png", b""))
        if found and found.results == stamp.results:
            kept.update(files)
    return kept


def _current_tables(results: Results, stamp: Stamp) -> dict[str, bytes]:
    """The tables that `simstudy report` added and that show these results, with their stamps."""
    listing = _read_ours(results.folder, [TABLE_STAMPS])
    if not listing:
        return {}
    found = stamps.read_listing(listing[TABLE_STAMPS])
    current = stamps.table_stamps(stamp, results.cost())
    names = [name for name in current if found.get(name) == current[name]]
    kept = _read_ours(results.folder, (f"{name}.{kind}" for name in names for kind in TABLE_KINDS))
    return kept | listing if kept else {}


def _tables(results: Results) -> tuple[dict[str, list[Table]], dict[str, bytes]]:
    """The tables that the layout asks for, and their files."""
    summary, layout, pivot, study = _summary(results), results.layout, results.pivot, results.study
    shown = [f"{name}{suffix}" for name in results.measures for suffix in ("", "_mcse")]
    rows, arrangement = results.tabulated
    frames = {
        "table": rows[[*arrangement.rows, *arrangement.columns, "replications", "failures", *shown]]
    }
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
    return found, {name: text.encode() for name, text in texts.items()}


def _draw(results: Results, name: str, stamp: Stamp) -> dict[str, bytes]:
    from simstudy._util.plotting import render  # matplotlib takes a while to import

    figure = results.figure(name)
    png = render(figure, "png", stamp.text)
    figure.set_layout_engine("none")  # the layout is settled
    stem = figures.file_stem(name)
    return {f"{stem}.png": png, f"{stem}.pdf": render(figure, "pdf")}


def _pictures(
    files: Mapping[str, bytes], names: Sequence[str], stamp: Stamp
) -> list[tuple[str, bytes]]:
    """The caption and PNG of each figure among `files`."""
    pictures = []
    for name in names:
        if png := files.get(f"{figures.file_stem(name)}.png"):
            caption = figures.caption(name)
            if stamps.png_stamp(png) != stamp:
                caption += f" {_OTHER_LAYOUT}"
            pictures.append((caption, png))
    return pictures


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
        command=study.command,
        methods=prose.methods_paragraph(results.overview, study.config, study.descriptions),
        provenance=study.provenance,
        versions=results.store.versions(),
        config=study.config,
    )
