"""Run a study, solve it for a factor, check it, merge its shards and open its results."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy._util.text import printable
from simstudy.errors import InputError, OptionError, RunError, suggest
from simstudy.store.folder import check_ours, locked
from simstudy.store.manifest import read_manifest

if TYPE_CHECKING:
    import pandas as pd

    from simstudy.report.results import Results
    from simstudy.study.run.runner import Runner
    from simstudy.study.run.verify import Verification

ConfigSource = str | Path | Mapping[str, Any]


def run(
    config: ConfigSource,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    replications: int | None = None,
    overrides: Sequence[str] = (),
    shard: tuple[int, int] | None = None,
    dask: str | None = None,
    retry_failed: bool = False,
    keep_results: bool = False,
    recompute: Sequence[str] = (),
    quiet: bool = False,
) -> "Results":
    """Compute what a study asks for and its folder lacks, and write the report there.

    A sample of the stored rows is computed again before they are trusted, and a sample of the
    new rows is repeated in another process.

    Parameters
    ----------
    config : str, Path or dict
        A YAML file, the name of a shipped study, or a dict, whose `use` may be a function.
    out : str or Path, optional
        The results folder. The default is ``results/<name>``, or for a shard
        ``results/<name>-3-of-20``.
    jobs : int, optional
        How many calls run at once. The default, or -1, is one for each core.
    replications : int, optional
        Replaces the config's number.
    overrides : sequence of str
        Texts such as ``"factors.n=[30, 50]"``, which replace entries of the config.
    shard : tuple of two ints, optional
        ``(3, 20)`` computes the third of twenty equal shares. `merge` joins them.
    dask : str, optional
        The address of a Dask scheduler to compute on.
    retry_failed : bool
        Run the stored failures again.
    keep_results : bool
        Keep the last run's rows across the edits since, if a sample of them still agrees.
    recompute : sequence of str
        The labels of methods whose stored rows are set aside and computed again.
    quiet : bool
        Print nothing.

    Returns
    -------
    Results
        Its `counts` say how many calls were computed, reused and checked.

    Raises
    ------
    InputError
        If the config is wrong, or a function does not repeat itself.
    RunError
        If the run could not finish. Finished work is stored.
    """
    from simstudy.config.layout import FILES
    from simstudy.control import fixed

    shard = None if shard is None else fixed.checked_shard(shard)
    say = _speaker(quiet)
    with closing(_runner(config, overrides, replications, jobs)) as runner:
        origin, asked = runner.plan.origin, runner.plan.config.replications
        if shard and not isinstance(asked, int):
            problem = "shards need a fixed number. Give one, merge, and then run on to the target"
            raise origin.error(("replications",), problem)
        labels = (recompute,) if isinstance(recompute, str) else tuple(recompute)
        for label in sorted(set(labels) - (methods := runner.plan.config.methods).keys()):
            raise OptionError(
                "recompute", f"there is no method {label!r}. {suggest(label, methods)}"
            )
        folder = origin.results if out is None else Path(out)
        if shard and out is None:
            folder = folder.with_name("{}-{}-of-{}".format(folder.name, *shard))
        is_new = read_manifest(folder) is None  # it refuses a newer format or a stranger's file
        check_ours(folder, FILES)
        with locked(folder):
            # Workers load the study while this process imports what it needs.
            runner.pool.start(min(runner.workers, 2) if is_new and not dask else 1)
            from simstudy.control.precision import run_to_precision
            from simstudy.report.results import Results
            from simstudy.store.writer import Writer
            from simstudy.study.plan.record import study_record
            from simstudy.study.run.engine import Options, running

            study = study_record(runner.plan, asked if isinstance(asked, int) else asked.first)
            study.shard = shard
            options = Options(dask, retry_failed, keep_results, labels, progress=not quiet)
            with running(runner, Writer(folder, say), study, options, say) as engine:
                if not isinstance(asked, int):
                    run_to_precision(engine, asked)
                elif shard:
                    engine.execute(fixed.shard_requests(study, shard))
                    engine.add_common_rows()
                else:
                    engine.execute(fixed.requests(study.scenarios))
            runner.close()
            results = Results(folder, engine.stored(study))
            results.counts, results.command = engine.counts, origin.command
            say(str(results.counts))
            _write_report(results)
    if not shard:
        _check_some_success(results)
    return results


def solve(
    config: ConfigSource,
    *,
    factor: str,
    between: tuple[float, float],
    target: Mapping[str, float],
    out: str | Path | None = None,
    replications: int | None = None,
    whole: bool | None = None,
    jobs: int | None = None,
    overrides: Sequence[str] = (),
    quiet: bool = False,
) -> "pd.DataFrame":
    """Find the level of a factor at which a measure meets a target, such as the n for 80% power.

    The replications join the folder's store, and its report stays as it is.

    Parameters
    ----------
    config, out, jobs, overrides, quiet
        As for `run`.
    factor : str
        A factor of the config whose levels are numbers.
    between : tuple of two numbers
        The range to search. The measure should rise or fall throughout it.
    target : dict
        One measure of the summary and its value, such as ``{"rejection": 0.8}``.
    replications : int, optional
        How many to spend on each row, 24,000 by default. Four times as many halve the interval.
    whole : bool, optional
        Whether the factor takes whole numbers only. By default the functions' annotations
        decide, or else the config's levels and `between`.

    Returns
    -------
    DataFrame
        The other factors, `method`, `estimand` if there are several, the factor, the `lower` and
        `upper` ends of its 95% interval, `replications`, `failures` and `note`. The level is
        fractional even for a whole-number factor. It is NaN where the target is out of the
        range, and `note` then says so. ``attrs["computed"]`` counts the calls that were new.

    Raises
    ------
    InputError
        If an argument or the config is wrong, or a function does not repeat itself.
    RunError
        If the search could not finish. Finished work is stored.
    """
    from simstudy.control.probes import Probes
    from simstudy.control.question import checked_question
    from simstudy.control.readings import Meter
    from simstudy.control.solve import solve_all
    from simstudy.store.writer import Writer

    say = _speaker(quiet)
    overrides = [overrides] if isinstance(overrides, str) else overrides
    with closing(_runner(config, overrides, None, jobs)) as runner:
        probes = Probes(config, overrides, runner.plan, factor)
        measure, problem = checked_question(probes, between, target, replications, whole)
        for label in probes.left_out:
            say(f"{label} is left out, since `only` confines it to some levels of {factor}.")
        folder = runner.plan.origin.results if out is None else Path(out)
        read_manifest(folder)  # it refuses a newer format or a stranger's file
        with locked(folder):
            meter = Meter(probes, measure, runner, Writer(folder, say), say)
            return solve_all(meter, problem, say)


def verify(
    config: ConfigSource,
    out: str | Path | None = None,
    *,
    all: bool = False,
    jobs: int | None = None,
    overrides: Sequence[str] = (),
) -> "Verification":
    """Compute stored rows again with today's code, and compare. The folder is not changed.

    Parameters
    ----------
    config, out, jobs, overrides
        As for `run`.
    all : bool
        Compute every row again, and not just a sample.

    Returns
    -------
    Verification
        Its `ok` says whether all agree up to rounding, and its `differences` say where not.
    """
    from simstudy.study.run.verify import verify_store

    with closing(_runner(config, overrides, None, jobs)) as runner:
        return verify_store(runner, runner.plan.origin.results if out is None else Path(out), all)


def merge(folders: Iterable[str | Path], out: str | Path, *, quiet: bool = False) -> "Results":
    """Join the results of shards or of coauthors, and write the report of the whole.

    The result is the union of the stores, in whatever order they are given. Rows that `out`
    already has are part of it.

    Parameters
    ----------
    folders : iterable of str or Path
        Results folders of one study. They are not changed.
    out : str or Path
        The folder for the union.
    quiet : bool
        Print nothing.

    Returns
    -------
    Results
        Its `caveats` name the shards that are still missing.

    Raises
    ------
    InputError
        If the stores differ in their seed, code or data files, or in rows beyond rounding.
    """
    from simstudy.config.layout import FILES
    from simstudy.control.fixed import missing_shards
    from simstudy.store import contents, merging
    from simstudy.store.writer import Writer

    given = [Path(one) for one in ([folders] if isinstance(folders, str | Path) else folders)]
    if not given:
        raise InputError("give at least one folder to merge")
    folder = Path(out)
    if (manifest := read_manifest(folder)) and manifest.study:
        given.append(folder)
    check_ours(folder, FILES)
    sources = [merging.open_source(one) for one in {p.resolve(): p for p in given}.values()]
    merging.check_agreement(sources)
    with locked(folder):
        writer = Writer(folder, _speaker(quiet))
        study = merging.merge_into(writer, sources)
        if count := merging.shard_count(sources):
            missing = missing_shards(study, count, contents.stored(writer.parts))
            study.provenance |= {"shards": count, "missing_shards": missing}
        writer.record(study, *merging.notes_and_code(sources))
        _write_report(results := load(folder))
    return results


def load(folder: str | Path) -> "Results":
    """Open the results in a folder, without running or importing the study's code.

    Parameters
    ----------
    folder : str or Path
        A folder that `run` or `merge` wrote, with this release or an earlier one.

    Returns
    -------
    Results
    """
    from simstudy.report.results import Results
    from simstudy.store.reader import Store

    return Results(Path(folder), Store.open(Path(folder)))


def _runner(
    config: ConfigSource, overrides: Sequence[str], replications: int | None, jobs: int | None
) -> "Runner":
    from simstudy.study.plan.planner import make_plan
    from simstudy.study.run.runner import Runner

    if jobs is not None and not (isinstance(jobs, Integral) and (jobs >= 1 or jobs == -1)):
        raise OptionError("jobs", f"must be at least 1, or -1 for all cores, not {jobs!r}")
    plan = make_plan(config, [overrides] if isinstance(overrides, str) else overrides, replications)
    return Runner(plan, None if jobs in (None, -1) else int(jobs))


def _write_report(results: "Results") -> None:
    from simstudy.report.write import write_report

    if results.store.cells or not results.study.shard:  # there may be more shards than calls
        write_report(results, every_figure=False)


def _check_some_success(results: "Results") -> None:
    summary = results.summary()
    if (summary["failures"] == summary["replications"]).all():
        first = results.messages[0]
        raise RunError(
            f"every replication failed. {first.headline} {first.text}\n"
            f"To see where: {first.replay(results.command)}"
        )


def _speaker(quiet: bool) -> Callable[[str], None]:
    def say(text: str) -> None:
        if not quiet:
            print(printable(text), file=sys.stderr, flush=True)

    return say
