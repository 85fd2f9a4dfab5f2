"""Commands that run a study and report it."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Abort, Argument, Exit, Option, confirm

from simstudy._util.text import printable
from simstudy.errors import InputError, RunError

if TYPE_CHECKING:
    from simstudy.report.results import Results
    from simstudy.store.pruning import Unused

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
_MOST_LISTED = 20


def run(
    config: Config,
    out: Out = None,
    jobs: Jobs = None,
    replications: Replications = None,
    settings: Settings = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Compute one of N equal shares, counted from 1.")
    ] = None,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run failures again.")] = False,
    keep_results: Annotated[
        bool, Option("--keep-results", help="Keep the last run's rows if a sample still agrees.")
    ] = False,
    recompute: Annotated[
        list[str] | None, Option(metavar="METHOD", help="Compute this method's rows afresh.")
    ] = None,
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
            shard=None if shard is None else _shard(shard),
            dask=dask,
            retry_failed=retry_failed,
            keep_results=keep_results,
            recompute=recompute or (),
        )
    except KeyboardInterrupt:
        raise RunError("stopped. Finished work is stored: run the same command to go on.") from None
    _show(results)


def _shard(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    try:
        return int(number), int(count)
    except ValueError:
        raise InputError(f"--shard {text}: write it as I/N, such as 3/20") from None


def verify(
    config: Config,
    out: Out = None,
    everything: Annotated[bool, Option("--all", help="Every row, and not a sample.")] = False,
    jobs: Jobs = None,
    settings: Settings = None,
) -> None:
    """Compute stored rows again and compare. Exits with 1 if any differs."""
    from simstudy import api

    found = api.verify(config, out, all=everything, jobs=jobs, overrides=settings or ())
    verdict = "they agree" if found.ok else f"{len(found.differences):,} series differ"
    lines = [f"Computed {found.checked:,} of {found.stored:,} stored calls again: {verdict}."]
    for one in found.differences[:_MOST_LISTED]:
        where = ", ".join(
            filter(None, (one.method, one.scenario, f"replication {one.replication}"))
        )
        lines.append(f"  {where}, stored and now: {one.text}")
    lines += [f"{one.method}: {one.cause} since its rows were stored." for one in found.changes]
    if methods := dict.fromkeys(one.method for one in found.differences):
        options = shlex.join(word for method in methods for word in ("--recompute", method))
        lines.append(f"To replace their rows, run the study with {options}.")
    if found.skipped:
        lines.append(f"Not checked, as declared not repeatable: {', '.join(found.skipped)}.")
    print("\n".join(map(printable, lines)))
    raise Exit(0 if found.ok else 1)


def merge(
    folders: Annotated[list[Path], Argument(help="Results folders of one study.")],
    out: Annotated[Path, Option(help="The folder for their union.")],
) -> None:
    """Join the results of shards or coauthors, and say what is still missing."""
    from simstudy import api

    _show(api.merge(folders, out))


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


def prune(
    folder: Folder, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False
) -> None:
    """List the stored rows that the study, as last run, does not use, and delete them."""
    from simstudy.store import pruning

    def agreed(unused: list["Unused"]) -> bool:
        print("The last run does not use these series:")
        for one in unused[:_MOST_ROWS]:
            why = (
                "superseded" if one.superseded else "left out of that run, and perhaps still valid"
            )
            name = ", ".join(filter(None, (one.method, one.scenario)))
            print(printable(f"  {name}: {one.replications:,} replications, {why}"))
        if len(unused) > _MOST_ROWS:
            valid = sum(not one.superseded for one in unused[_MOST_ROWS:])
            print(f"  and {len(unused) - _MOST_ROWS:,} more, of which {valid:,} may be valid")
        try:
            return yes or confirm("Delete them?")
        except Abort:
            raise RunError(
                "nothing was deleted. Give --yes to delete without a question."
            ) from None

    print(f"Removed {pruning.prune(folder, agreed):,} series.")


def _show(results: "Results") -> None:
    from dataclasses import replace

    from simstudy.report import formats, published

    if not results.store.cells:
        print("\n".join(results.caveats))
        return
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
        lines += [f"    {message.replay(results.command)}"] * message.failed
    if len(results.messages) > _MOST_MESSAGES:
        lines.append("The report has the other messages.")
    if any(message.failed for message in results.messages):
        lines.append("Failures are stored too; `simstudy run --retry-failed` runs them again.")
    lines += [*results.caveats, f"Report: {results.folder / 'report.html'}"]
    print("\n".join(map(printable, lines)))
