"""Write a study's report into its folder."""

from simstudy.layout import FILES
from simstudy.report import formats, tables
from simstudy.report.results import Results
from simstudy.store.folder import publish


def write_report(results: Results, every_figure: bool = True) -> None:
    """`figures` are those to draw; by default, all that the study's measures allow."""
    summary, layout, pivot = results.summary(), results.layout, results.pivot
    shown = [f"{name}{suffix}" for name in results.measures for suffix in ("", "_mcse")]
    frames = {"table": summary[[*pivot.rows, *pivot.columns, "replications", "failures", *shown]]}
    found = {"table": [results.table]}
    if layout.reference:
        frames["comparison"] = results.compare()
        found["comparison"] = tables.paired_tables(frames["comparison"], pivot, layout)
    if results.study.published:
        frames["published"] = results.published()
        found["published"] = tables.published_tables(frames["published"], summary, pivot, layout)
    texts = {"summary.csv": formats.spreadsheet(summary)}
    for name, group in found.items():
        texts[f"{name}.md"] = "\n".join(map(formats.markdown, group))
        texts[f"{name}.tex"] = "\n\\bigskip\n".join(map(formats.latex, group))
        texts[f"{name}.csv"] = formats.spreadsheet(frames[name])
    files = {name: text.encode() for name, text in texts.items()}
    publish(results.folder, files, remove=FILES)
