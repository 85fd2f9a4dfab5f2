"""The `simstudy` command: argument parsing and printing only.

Commands import what they need when they run, so that `--help` is instant.
"""

import gc
import os
import signal
import sys
from typing import Annotated

import typer

from simstudy._util.text import printable
from simstudy.cli import authoring, boot, fit, solve, studies
from simstudy.errors import InputError, RunError
from simstudy.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(studies.run, studies.report, authoring.check, authoring.replay, studies.prune),
    *(studies.verify, studies.merge, solve.solve),
    *(authoring.new, authoring.list_, authoring.schema, fit.fit, boot.boot),
):
    app.command(command.__name__.rstrip("_"))(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"simstudy {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Statistical simulation studies, with the bootstrap and robust regression built in."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as for Ctrl-C
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin at import
    gc.set_threshold(50_000)  # importing makes many objects and little garbage
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, RunError) as error:
        print("error:", "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # spares the exit a collection of every module
