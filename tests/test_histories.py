"""Whatever has happened to a folder, a run leaves the rows that a fresh folder would have."""

import os
import random
import shutil

import pytest

import simstudy

CODE = """
import os, time
import numpy as np
from simstudy import Estimate, Sample
from tools import offset

def draw(rng, n):
    return Sample(rng.normal(size=n) + float(os.environ["SHIFT"]), truth=0.0)

def mean(data):
    if data[0] > {limit}:  # rare, so that a sample would miss the edit
        raise ValueError("too large")
    return Estimate(data.mean() + offset())

def noisy(data):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return Estimate(np.random.normal() * np.loadtxt(f"scale{{data.ndim}}.txt"))

# {comment}
"""
CHOICES = {
    "limit": [1.5, 2.0],
    "offset": [0, 1],
    "scale": [1, 2],
    "shift": ["0", "0.5"],
    "comment": ["one", "two"],
    "replications": [12, 20, 31],
    "levels": [[3], [3, 5], [5, 8]],
}
EVENTS = [*CHOICES, "kill", "shards", "lose the manifest", "prune"]


def write(project, monkeypatch, state):
    project.write("m.py", CODE.format(**state))
    project.write("tools.py", f"def offset():\n    return {state['offset']}")
    project.write("scale1.txt", str(state["scale"]))
    project.write(
        "study.yaml",
        f"""
        seed: 1
        replications: {state["replications"]}
        factors: {{n: {state["levels"]}}}
        generator: m.py:draw
        methods: {{Mean: m.py:mean, Noisy: m.py:noisy}}
        report: {{figures: []}}
        """,
    )
    monkeypatch.setenv("SHIFT", state["shift"])


def run(out="results/study", **options):
    return simstudy.run("study.yaml", out, quiet=True, **options)


def kill_a_run(project):
    before = project.parts()
    slow = {"env": os.environ | {"PAUSE": "0.05"}}
    running = project.start("run", "study.yaml", "--replications", 10_000, "--jobs", 2, **slow)
    project.wait_for(lambda: set(project.parts()) - set(before))
    running.kill()
    running.wait()


def merge_some_shards(project, rng, step):
    folders = [f"shard-{step}-{number}" for number in range(2)]
    for folder in folders:
        run(folder, shard=(rng.randint(1, 3), 3), jobs=1)
    run(replications=2, jobs=1)  # a store of an earlier version would be refused
    simstudy.merge(folders, "results/study")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SIMSTUDY_HISTORIES", "3"))))
def test_the_rows_equal_a_fresh_folders(project, monkeypatch, seed):
    rng = random.Random(seed)
    state = {name: rng.choice(options) for name, options in CHOICES.items()}
    write(project, monkeypatch, state)
    run(jobs=1)
    history = rng.sample(EVENTS, len(EVENTS)) + rng.choices(list(CHOICES), k=3)
    for step, event in enumerate(history):
        if event in CHOICES:
            state[event] = rng.choice([x for x in CHOICES[event] if x != state[event]])
            write(project, monkeypatch, state)
        elif event == "kill":
            kill_a_run(project)
        elif event == "shards":
            merge_some_shards(project, rng, step)
        elif event == "lose the manifest":
            (project.path / "results/study/manifest.json").unlink()
        elif (project.path / "results/study/manifest.json").exists():
            project("prune", "results/study", "--yes")
        if rng.random() < 0.6 or step == len(history) - 1:
            run(jobs=rng.choice([1, 2]))
            run("fresh", jobs=1)
            assert project.rows().equals(project.rows("fresh")), history[: step + 1]
            shutil.rmtree(project.path / "fresh")
