"""Commands that run a study and report it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from simstudy._util.text import printable
from simstudy.errors import RunError

if TYPE_CHECKING:
    from simstudy.report.results import Results

Config = Annotated[str, Argument(help="A YAML file, or the name of a shipped study.")]
Folder = Annotated[Path, Argument(help="A results folder.")]
Out = Annotated[Path | None, Option(help="The results folder. [default: results/<name>]")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes. [default: all cores]")]
Replications = Annotated[int | None, Option(help="Replications for each scenario.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Replace an entry of the config, as in seed=2."),
]
_MOST_ROWS = 200
_MOST_MESSAGES = 5


def run(
    config: Config,
    out: Out = None,
    jobs: Jobs = None,
    replications: Replications = None,
    settings: Settings = None,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run failures again.")] = False,
    keep_results: Annotated[
        bool, Option("--keep-results", help="Declare the edits since the last run harmless.")
    ] = False,
) -> None:
    """Run what is missing of a study, and write its report."""
    from simstudy import api

    try:
        results = api.run(
            config,
            out,
            jobs=jobs,
            replications=replications,
            overrides=settings or (),
            dask=dask,
            retry_failed=retry_failed,
            keep_results=keep_results,
        )
    except KeyboardInterrupt:
        raise RunError("stopped. Finished work is stored: run the same command to go on.") from None
    _show(results)


def report(
    folder: Folder,
    failures: Annotated[
        str | None,
        Option(
            metavar="own|complete|miss",
            help="Use each method's own successes, the replications in which all succeeded, "
            "or count a failure as a miss.",
        ),
    ] = None,
    reference: Annotated[str | None, Option(help="The method to compare the others with.")] = None,
    settings: Settings = None,
) -> None:
    """Rebuild the tables, every figure and the page from the store."""
    from simstudy import api
    from simstudy.report.write import write_report
    from simstudy.study.plan.record import override_layout

    results = api.load(folder)
    results.layout = override_layout(results.study, settings or (), failures, reference)
    write_report(results)
    _show(results)


def prune(folder: Folder) -> None:
    """Delete stored rows that the study, as last run, no longer uses."""
    from simstudy.store import writer

    print(f"Removed {writer.prune(folder):,} superseded series.")


def _show(results: "Results") -> None:
    from dataclasses import replace

    from simstudy.report import formats, published

    table, lines = results.table, []
    if len(table.rows) > _MOST_ROWS:
        note = f"These are the first {_MOST_ROWS} of {len(table.rows):,} rows; table.md has all."
        table = replace(table, rows=table.rows[:_MOST_ROWS], notes=[note, *table.notes])
    print(formats.terminal(table), end="\n\n")
    if results.study.published:
        lines += published.agreement(results.published(), results.study)
        lines.append(f"Cell by cell: {results.folder / 'published.md'}")
    for message in results.messages[:_MOST_MESSAGES]:
        lines.append(f"{message.headline} {message.text}")
        lines += [f"    {message.replay}"] * message.failed
    if len(results.messages) > _MOST_MESSAGES:
        lines.append("The report has the other messages.")
    if any(message.failed for message in results.messages):
        lines.append("Failures are stored too; `simstudy run --retry-failed` runs them again.")
    lines += [*results.caveats, f"Report: {results.folder / 'report.html'}"]
    print("\n".join(map(printable, lines)))
