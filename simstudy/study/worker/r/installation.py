"""Whether R and rpy2 are there, and which versions."""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from simstudy.errors import InputError

LIBRARY = "R"  # among a study's libraries; each of its packages is `PACKAGE` and a name
PACKAGE = "R package "
_VERSIONS = """
cat("\\nR=", format(getRversion()), "\\n", sep = "")
for (name in commandArgs(TRUE)) try(cat(name, "=", format(packageVersion(name)), "\\n", sep = ""))
"""


def rscript() -> str | None:
    """The Rscript of the R that rpy2 embeds: under `R_HOME` if that is set, or else on the path."""
    home = os.environ.get("R_HOME")
    return shutil.which("Rscript", path=Path(home, "bin") if home else None)


def what_is_missing(*packages: str) -> str | None:
    """What to install before a function in R that uses these packages can run, or None."""
    steps = []
    if not rscript():
        steps.append(
            "install R (`apt-get install r-base`, `brew install r`, or from r-project.org), "
            "with Rscript on the PATH or R_HOME set"
        )
    if importlib.util.find_spec("rpy2") is None:
        steps.append('run `pip install "rpy2>=3.5.17,<3.6"`, which is simstudy\'s extra `r`')
    for name in packages:
        if PACKAGE + name not in versions([PACKAGE + name]):
            steps.append(f'run `install.packages("{name}")` in R')
    return f"a function in R needs R and rpy2: {'; then '.join(steps)}" if steps else None


def require() -> str:
    """The path of Rscript. Raises `InputError` if R or rpy2 is missing."""
    if missing := what_is_missing():
        raise InputError(missing)
    return str(rscript())


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Of R, and of those of its packages among `libraries` that are installed."""
    if not (program := rscript()):
        return {}
    known = {name.removeprefix(PACKAGE): name for name in libraries if name.startswith(PACKAGE)}
    packages = sorted(name for name in known if name[:1].isalpha())  # so that none is an option
    command = [program, "--default-packages=utils", "-e", ";".join(_VERSIONS.strip().splitlines())]
    done = subprocess.run(
        [*command, *packages], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    known[LIBRARY] = LIBRARY
    lines = (line.partition("=") for line in done.stdout.splitlines())
    return {known[name]: version for name, _, version in lines if name in known}
