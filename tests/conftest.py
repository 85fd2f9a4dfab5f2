import os
import subprocess
import sys
import textwrap
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


class Project:
    """A user's folder, and the command line in it."""

    def __init__(self, path):
        self.path = path
        self.started = []

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")

    def edit(self, name, old, new):
        text = (self.path / name).read_text("utf-8")
        assert old in text
        (self.path / name).write_text(text.replace(old, new), "utf-8")

    def start(self, *words, **options):
        command = [sys.executable, "-P", "-m", "simstudy", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        self.started.append(subprocess.Popen(command, cwd=self.path, text=True, **pipes, **options))
        return self.started[-1]

    def __call__(self, *words, status=0, stdin="", **options):
        process = self.start(*words, **options)
        out, err = process.communicate(stdin, timeout=300)
        assert process.returncode == status, out + err
        return out + err

    def wait_for(self, condition):
        for _ in range(2400):
            if found := condition():
                return found
            time.sleep(0.05)
        pytest.fail("it never happened")

    def parts(self, folder="results/study"):
        return sorted((self.path / folder / "replications").glob("*.parquet"))

    def results(self, folder="results/study"):
        import simstudy

        return simstudy.load(self.path / folder)

    def rows(self, folder="results/study"):
        rows = self.results(folder).replications()
        keys = sorted(rows.columns[: rows.columns.get_loc("estimand") + 1])
        return rows.sort_values(keys, ignore_index=True)[sorted(rows)]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path)
    yield project
    for process in project.started:
        process.kill()


@pytest.fixture
def means(project):
    """A project with a small study of intervals for a mean."""
    project.write(
        "mine.py",
        """
        import os, time
        import numpy as np
        from simstudy import Estimate
        from simstudy import Sample

        Z = 1.96

        def draw(rng, n):
            return Sample(rng.exponential(size=n), truth=1.0)

        def spread(data):
            return data.std(ddof=1) / np.sqrt(len(data))

        def normal(data):
            mean, se = data.mean(), spread(data)
            return Estimate(mean, se=se, lower=mean - Z * se, upper=mean + Z * se)

        def jitter(data, rng, pause=0.0):
            time.sleep(pause)
            return Estimate(data.mean() + rng.normal() / 100, lower=0.5, upper=0.5 + data.mean())
        """,
    )
    project.write(
        "study.yaml",
        """
        seed: 1
        replications: 40
        factors:
          n: [5, 20]
        generator: {use: mine.py:draw}
        methods:
          Normal: {use: mine.py:normal}
          Jitter: {use: mine.py:jitter}
        report: {figures: []}
        """,
    )
    return project
