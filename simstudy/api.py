"""Run a study and open its results: the engine and the reporter, joined."""

import sys
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy._util.text import printable
from simstudy.errors import OptionError
from simstudy.store.folder import check_ours, locked
from simstudy.store.manifest import read_manifest

if TYPE_CHECKING:
    from simstudy.report.results import Results


def run(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    replications: int | None = None,
    overrides: Sequence[str] = (),
    dask: str | None = None,
    retry_failed: bool = False,
    keep_results: bool = False,
    quiet: bool = False,
) -> "Results":
    """Compute what the study asks for and `out` lacks, and write the report there.

    `config` is a YAML file, a shipped study's name, or a dict, whose `use` may be a function.
    `out` defaults to results/<name>, and `jobs` to all cores. `overrides` are "KEY=VALUE" texts.
    `keep_results` declares the edits since the last run harmless.
    """
    from simstudy.config.layout import FILES
    from simstudy.store.parts import DamagedPartError
    from simstudy.store.reader import Store
    from simstudy.store.writer import set_aside
    from simstudy.study.plan.planner import make_plan
    from simstudy.study.run.engine import Options, running

    if jobs is not None and not (isinstance(jobs, Integral) and (jobs >= 1 or jobs == -1)):
        raise OptionError("jobs", f"must be at least 1, or -1 for all cores, not {jobs!r}")
    plan = make_plan(config, [overrides] if isinstance(overrides, str) else overrides, replications)
    folder = plan.origin.results if out is None else Path(out)
    read_manifest(folder)  # refuses a newer format or a stranger's file before anything is made
    check_ours(folder, FILES)
    options = Options(None if jobs == -1 else jobs, dask, retry_failed, keep_results, not quiet)
    say = _hush if quiet else _say
    with locked(folder):
        while True:
            try:
                with running(plan, folder, options, say) as engine:
                    if isinstance(asked := plan.config.replications, int):
                        engine.execute(dict.fromkeys(range(len(plan.scenarios)), asked))
                    else:
                        from simstudy.control.precision import run_to_precision

                        run_to_precision(engine, asked)
                return _report(folder, Store(engine.study, engine.writer.parts))
            except DamagedPartError as error:  # damage to its data shows only when that is read
                say(set_aside(error.path))


def _report(folder: Path, store: Any) -> "Results":
    from simstudy.report.results import Results
    from simstudy.report.write import write_report

    results = Results(folder, store)
    write_report(results, every_figure=False)
    return results


def load(folder: str | Path) -> "Results":
    """Open the results in a folder."""
    from simstudy.report.results import Results
    from simstudy.store.reader import Store

    return Results(Path(folder), Store.open(Path(folder)))


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def _hush(line: str) -> None:
    pass
