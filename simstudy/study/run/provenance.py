"""Where and with what a study was run."""

import platform
import subprocess
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from simstudy.study.worker.r import installation
from simstudy.version import __version__

_ALWAYS = ("numpy", "scipy", "numba")


@cache
def library_versions(*libraries: str) -> dict[str, str]:
    """Of Python, simstudy, the numerical libraries, the named top-level modules, and R if named."""
    versions = {"python": platform.python_version(), "simstudy": __version__}
    of_r = {n for n in libraries if n == installation.LIBRARY or n.startswith(installation.PACKAGE)}
    for name in sorted({*_ALWAYS, *libraries} - {"simstudy", *of_r, *sys.stdlib_module_names}):
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:  # such as sklearn, installed as scikit-learn
            for distribution in metadata.packages_distributions().get(name, ())[:1]:
                versions[distribution] = metadata.version(distribution)
    return versions | (installation.versions(of_r) if of_r else {})


def provenance(folder: Path, versions: dict[str, str]) -> dict[str, Any]:
    return {"versions": versions, "platform": platform.platform(), "git_commit": _commit(folder)}


def _commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None
