"""Timing, R and tables for the benchmarks."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
SIMSTUDY = [str(Path(sys.executable).with_name("simstudy"))]


def seconds(function: Callable[[], Any], rounds: int = 3) -> float:
    """The quickest of a few rounds: noise only ever adds time."""
    best = float("inf")
    for _ in range(rounds):
        began = time.perf_counter()
        function()
        best = min(best, time.perf_counter() - began)
        if best > 5:
            break
    return best


def process(command: Sequence[Any], cwd: str | Path | None = None) -> tuple[float, float]:
    """A command's seconds, and the peak megabytes of its largest process."""
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        running = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=log, stderr=log)
        family, looks = [running], 0
        while running.poll() is None:
            with suppress(psutil.Error):
                if looks % 50 == 10:
                    family = [running, *running.children(recursive=True)]
                peak = max(peak, *(p.memory_info().rss for p in family if p.is_running()))
            looks += 1
            time.sleep(0.01)
        if running.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()}")
    return time.perf_counter() - began, peak / 1e6


@cache
def r_has(package: str) -> bool:
    code = f"cat(format(packageVersion('{package}')))"
    found = shutil.which(RSCRIPT) and subprocess.run([RSCRIPT, "-e", code], capture_output=True)
    version = found.stdout.decode() if found else ""
    print(f"\nR's {package}: {version or 'not installed, so it is not timed'}")
    return bool(version)


_R_PRELUDE = """
options(warn = -1)
input <- function(name, ...) array(readBin(name, "double", prod(...)), c(...))
seconds <- function(f, rounds = 3) {
  best <- Inf
  for (round in seq_len(rounds)) {
    began <- Sys.time(); f(); best <- min(best, as.numeric(Sys.time() - began, units = "secs"))
    if (best > 5) break
  }
  best
}
say <- function(...) cat(sprintf("%.15g", c(...)), "")
"""


def run_r(code: str, **arrays: np.ndarray) -> np.ndarray:
    """Run R code that `say`s numbers, with each array defined under its name."""
    with tempfile.TemporaryDirectory() as folder:
        lines = [_R_PRELUDE]
        for name, array in arrays.items():
            np.asarray(array, float).T.tofile(Path(folder, name))
            lines.append(f'{name} <- input("{name}", {", ".join(map(str, array.shape))})')
        Path(folder, "main.R").write_text("\n".join([*lines, code]))
        done = subprocess.run([RSCRIPT, "main.R"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return np.array(done.stdout.split(), float)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: Any) -> None:
    def text(cell: Any) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return "-" if cell != cell else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"

    print(f"| {' | '.join(map(text, cells))} |", flush=True)
