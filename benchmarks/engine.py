"""The engine's overhead beside SimDesign's, and how it scales with cores, work and scenarios."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import simstudy
from benchmarks.common import SIMSTUDY, heading, process, r_has, row, run_r, seconds

CODE = """
from simstudy import Estimate
from simstudy import Sample

def draw(rng, k):
    return Sample(rng.random(), truth=0.5)

def trivial(u):
    return Estimate(u, se=0.3, lower=u - 0.4, upper=u + 0.4)

def busy(u, k):
    sum(range(k))
    return trivial(u)
"""
SIMDESIGN = """
suppressMessages(library(SimDesign))
generate <- function(condition, fixed_objects) runif(1)
analyse <- function(condition, dat, fixed_objects)
  c(estimate = dat, se = 0.3, lower = dat - 0.4, upper = dat + 0.4)
summarise <- function(condition, results, fixed_objects) c(mean = mean(results$estimate))
run <- function(count, k = 1) seconds(function() suppressMessages(runSimulation(
  createDesign(k = seq_len(k)), count, generate, analyse, summarise,
  verbose = FALSE, save = FALSE)), 2)
bare <- seconds(function() for (i in 1:50000) analyse(NULL, generate()))
say((run(51000) - run(1000) - bare) / 50000)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mine.py").write_text(CODE)

        def command(method: str, levels: list[int], replications: int, jobs: int) -> list:
            config = {"seed": 1, "replications": replications, "factors": {"k": levels}}
            config |= {"generator": "mine.py:draw", "methods": {"M": f"mine.py:{method}"}}
            (folder / "s.yaml").write_text(json.dumps(config | {"report": {"figures": []}}))
            shutil.rmtree(folder / "results", ignore_errors=True)
            return [*SIMSTUDY, "run", "s.yaml", "--jobs", str(jobs)]

        def run(*arguments, rounds: int = 1) -> tuple[float, float]:
            return min(process(command(*arguments), folder) for _ in range(rounds))

        functions: dict = {}
        exec(CODE, functions)
        draw, trivial, rng = functions["draw"], functions["trivial"], np.random.default_rng()
        bare = seconds(lambda: all(trivial(draw(rng, 1).data) for _ in range(500_000)))
        small, large = (run("trivial", [1], count, 1, rounds=3)[0] for count in (1000, 501_000))
        ours = (large - small - bare) / 500_000
        theirs = run_r(SIMDESIGN)[-1] if r_has("SimDesign") else np.nan
        heading("Overhead of a replication, one worker", "simstudy, µs", "SimDesign, µs", "ratio")
        row(ours * 1e6, theirs * 1e6, theirs / ours)

        heading("Two workers against one", "scenarios", "one, s", "two, s", "ratio")
        each = seconds(lambda: sum(range(10**6))) / 10**6
        for label, levels in (
            ("equal", [100_000, 100_001]),
            ("100-fold apart", [2000, 2001, 200_000]),
        ):
            one, two = (
                run("busy", levels, int(30 / each / sum(levels)), jobs)[0] for jobs in (1, 2)
            )
            row(label, one, two, one / two)

        heading(
            "Large studies, two workers",
            "scenarios",
            "replications",
            "seconds",
            "largest process, MB",
        )
        for scenarios, count in ((1, 10**6), (1, 10**7), (1000, 10), (10_000, 10)):
            row(scenarios, count, *run("trivial", list(range(scenarios)), count, 2))
        command("trivial", [1, 2], 1000, 2)
        began = time.perf_counter()
        simstudy.run(folder / "s.yaml", folder / "results", quiet=True)
        row("2, from Python", 1000, time.perf_counter() - began, "")

        heading("Stopping", "signal", "seconds", "workers left")
        for how in (signal.SIGINT, signal.SIGTERM):
            running = psutil.Popen(
                command("busy", [10**8], 1000, 2), cwd=folder, stderr=subprocess.DEVNULL
            )
            time.sleep(6)
            workers, began = running.children(), time.perf_counter()
            os.kill(running.pid, how)
            running.wait()
            took, _ = time.perf_counter() - began, time.sleep(0.3)
            row(how.name, took, sum(p.is_running() and p.status() != "zombie" for p in workers))
