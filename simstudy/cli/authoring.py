"""Commands for writing a study: start one, see what is built in, check it, debug it."""

import json
import re
import shlex
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from simstudy._util.text import level_text, printable
from simstudy.cli.studies import Config, Jobs, Out, Replications, Settings
from simstudy.errors import InputError, suggest

_STARTER = Path(__file__).parent / "starter"


def new(
    name: Annotated[str, Argument(help="Makes NAME.yaml and the files beside it.")],
    source: Annotated[
        str | None, Option("--from", metavar="STUDY", help="Copy a shipped study.")
    ] = None,
) -> None:
    """Write a starter study that runs."""
    from simstudy.config.load import SHIPPED, shipped_studies

    config = Path(f"{name.removesuffix('.yaml')}.yaml")
    if not re.fullmatch(r"\w[\w.-]*", config.stem):
        raise InputError(f"a study's name takes letters, digits, `_`, `-` and `.`, not {name!r}")
    if source is None:
        text = (_STARTER / "study.yaml").read_text("utf-8").replace("NAME", config.stem)
        files = {config.with_suffix(".py"): (_STARTER / "study.py").read_text("utf-8")}
    elif source in (studies := shipped_studies()):
        text = studies[source].read_text("utf-8")
        beside = [path for path in SHIPPED.glob("*.csv") if path.name in text]
        files = {config.with_name(path.name): path.read_text("utf-8") for path in beside}
        # Its code takes the new name, so that two copies in one folder can be edited apart.
        for path in (p for p in SHIPPED.glob(f"{source}.*") if p.suffix in (".py", ".R")):
            files[config.with_suffix(path.suffix)] = path.read_text("utf-8")
            text = text.replace(f"{path.name}:", f"{config.stem}{path.suffix}:")
    else:
        raise InputError(f"there is no shipped study {source!r}. {suggest(source, studies)}")
    files[config] = text
    for path, content in files.items():
        if path.exists() and (path == config or path.read_bytes() != content.encode()):
            raise InputError(f"{path} exists already; choose another name")
    if not (schema_file := config.with_name("simstudy.schema.json")).exists():
        files[schema_file] = _schema()
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content.encode())
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    print(f"Wrote {', '.join(map(str, files))}.\nNext: simstudy run {shlex.quote(str(config))}")


def _schema() -> str:
    from simstudy.config.schema import json_schema

    return json.dumps(json_schema(), indent=1) + "\n"


def schema() -> None:
    """Print the JSON Schema of a config, for editors."""
    print(_schema(), end="")


def list_() -> None:
    """List the built-in generators and methods, and the shipped studies."""
    import inspect
    import textwrap

    from simstudy.config.load import load_config, shipped_studies
    from simstudy.study.plan.functions import summary_line
    from simstudy.study.worker.loading import builtins

    groups: dict[str, list[str]] = {"Generators": [], "Methods": []}
    for name, function in sorted(builtins().items()):
        parameters = inspect.signature(function).parameters
        options = ", ".join(
            "..."
            if p.kind == p.VAR_KEYWORD
            else k
            if p.default is p.empty
            else f"{k}={json.dumps(p.default)}"
            for k, p in parameters.items()
            if k not in ("data", "rng", "design_rng", "level")
        )
        head = textwrap.fill(
            f"{name}({options})", 98, initial_indent="  ", subsequent_indent=" " * 10
        )
        groups["Methods" if "data" in parameters else "Generators"] += [
            head,
            f"      {summary_line(function)}",
        ]
    groups["Studies"] = [
        f"  {k:<18}{load_config(v)[0].title}" for k, v in shipped_studies().items()
    ]
    print("\n\n".join("\n".join([title, *lines]) for title, lines in groups.items()))


def check(
    config: Config,
    out: Out = None,
    jobs: Jobs = None,
    replications: Replications = None,
    settings: Settings = None,
) -> None:
    """Validate a study, try each scenario, and forecast its time and precision."""
    from simstudy.study.plan.planner import make_plan
    from simstudy.study.run.forecast import forecast
    from simstudy.study.run.runner import Runner

    plan = make_plan(config, settings or (), replications)
    with closing(Runner(plan, jobs)) as runner:
        found = forecast(runner, out or plan.origin.results)
    fixed = isinstance(plan.config.replications, int)
    lines = [
        f"{plan.origin.shown} is valid: each of its {len(plan.scenarios):,} scenarios was tried."
    ]
    for name, levels in plan.factors.items():
        shown = ", ".join(map(level_text, list(levels)[:12])) + ", ..." * (len(levels) > 12)
        lines.append(f"  {name}: {shown}")
    lines += [
        f"  methods: {', '.join(plan.config.methods)}",
        f"Replications: {'' if fixed else 'about '}{found.replications:,} for each scenario.",
        f"Precision: a coverage of {plan.config.level:g} gets a Monte Carlo standard error of "
        f"{found.coverage_mcse:.2g}; a bias, {found.replications**-0.5:.2g} empirical SEs.",
        *map(str, found.changes),
        f"To compute: {found.calls_left:,} of {found.calls:,} method calls, in about "
        f"{timedelta(seconds=round(found.seconds + 0.5))} "
        f"with {found.workers} worker(s), plus start-up.",
    ]
    for (method, message), _ in found.failures.most_common(5):
        lines.append(f"{method} failed in the trial: {message}")
    print("\n".join(map(printable, lines)))


def replay(
    config: Config,
    scenario: Annotated[str, Option(help="Factor levels, as in n=30,errors=t3.")] = "",
    replication: Annotated[int, Option(help="Its number, from 1.")] = 1,
    method: Annotated[str | None, Option(help="[default: all]")] = None,
    pdb: Annotated[bool, Option("--pdb", help="Open the debugger at an exception.")] = False,
    settings: Settings = None,
) -> None:
    """Run one replication in this process."""
    from simstudy.store.rows import METRIC
    from simstudy.study.plan.planner import make_plan
    from simstudy.study.run import replay as engine
    from simstudy.study.worker.loading import users_traceback

    plan, failed = make_plan(config, settings or ()), False
    for label, found in engine.replay(
        plan, engine.find_scenario(plan, scenario), replication, method
    ):
        if isinstance(found, Exception):
            failed = True
            print(f"{printable(label)} failed:\n{users_traceback(found)}", file=sys.stderr)
            if pdb:
                from pdb import post_mortem

                post_mortem(found.__traceback__)
            continue
        for row, position in enumerate(found.label):
            variant, estimand, _ = found.labels[position]
            values = [
                f"{k.removeprefix(METRIC)} {v[row]:.10g}"
                for k, v in found.values.items()
                if v[row] == v[row]
            ]
            if found.message is not None and found.message[row]:
                values.append(
                    f"{'failed' if found.failed[row] else 'flagged'}: {found.message[row]}"
                )
            name = f"{label}-{variant}" if variant else label
            print(printable(f"{name}, {estimand}: {', '.join(values)}"))
        failed |= bool(found.failed.any())
    raise Exit(int(failed))
