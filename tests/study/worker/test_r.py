"""Functions in R. Each test that starts R does so in another process, as a run does."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from simstudy.errors import InputError
from simstudy.study.plan.planner import make_plan
from simstudy.study.worker.r.installation import what_is_missing

needs_r = pytest.mark.skipif(bool(what_is_missing()), reason=str(what_is_missing()))
PRELUDE = """
import copy, warnings
from pathlib import Path
import numpy as np, pandas as pd, pytest
from simstudy.study.worker.loading import load_function

def r(name, role="value"):
    return load_function(f"fit.R:{name} as {role}", Path.cwd(), 1)
"""


def in_a_process(project, r_code, python_code):
    project.write("fit.R", r_code)
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(python_code)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def study(project):
    project.write("lib/helper.R", "centre <- function(x) mean(x)\n")
    project.write("shift.txt", "0\n")
    project.write(
        "fit.R",
        """
        source("lib/helper.R")
        shift <- scan("shift.txt", quiet = TRUE) + runif(1) / 1000
        draw <- function(n) list(data = rnorm(n), truth = 0)
        fit <- function(data, level, lambda = 0, na.rm = FALSE) {
          list(estimate = centre(data) + shift + lambda, se = runif(1), lower = -level)
        }
        """,
    )
    project.write(
        "study.yaml",
        """
        seed: 1
        replications: 8
        factors: {n: [5]}
        generator: {use: fit.R:draw}
        methods:
          Fit: {use: fit.R:fit, lambda: 1, na.rm: true}
        report: {figures: []}
        """,
    )
    return project


@needs_r
def test_values_cross_in_both_directions(project):
    code = """
    same <- function(x) x
    shown <- function(x) paste(deparse(x), collapse = "")
    made <- function() list(m = cbind(a = 1:2, b = 3:4), f = y ~ x, d = as.Date("2020-01-02"))
    kept <- function(x) c(colnames(x$m), class(x$f))
    first <- function(data, ...) data
    """
    checks = """
    same, shown = r("same"), r("shown")
    frame = pd.DataFrame({
        "x": [1.5, np.nan], "i": [1, 2], "b": [True, False], "t": ["é", None],
        "na": pd.array([True, None], "boolean"), "f": pd.Categorical(["u", None], ["v", "u"], True),
    })
    pd.testing.assert_frame_equal(same(frame), frame)
    assert same(frame[:0]).shape == (0, 6)
    matrix = np.arange(6.0).reshape(2, 3)
    assert (same(matrix) == matrix).all()
    assert shown(matrix).startswith("structure(c(0, 3, 1, 4, 2, 5)")
    assert shown(np.array([1, np.nan])) == "c(1, NA)"
    assert shown({"a": [1, 2], "b": (True, None)}) == "list(a = c(1, 2), b = list(TRUE, NULL))"
    assert shown(pd.Series([1, None], dtype="Int64")) == "c(1L, NA)"
    assert same(np.array([2**40, 1])).tolist() == [2**40, 1]
    assert same(pd.Series({"a": 1.0, "b": 2.0})).to_dict() == {"a": 1, "b": 2}
    assert same('"); stop("run') == '"); stop("run'
    assert same("NA") == "NA"
    made = copy.deepcopy(r("made")())
    assert made["d"][0] == np.datetime64("2020-01-02")
    assert r("kept")(made).tolist() == ["a", "b", "formula"]
    assert r("first")(1, d=2) == 1
    with pytest.raises(TypeError, match="a set cannot be given"):
        same({1})
    """
    in_a_process(project, code, checks)


@needs_r
def test_results_conditions_and_streams(project):
    code = """
    run <- function(text) eval(parse(text = text))
    draw <- function() runif(2)
    """
    checks = """
    from simstudy.study.worker.returned import ContractError
    from simstudy.study.worker.replicate import _EVIDENT_BUGS
    from simstudy.study.worker.streams import Stream

    method, generator = r("run", "method"), r("run", "generator")
    found = method("list(estimate = c(a = 1, b = 2), se = c(b = NA, a = 3), note = 'hm')")
    assert (found.names, found.se[0], found.note) == (["a", "b"], 3, "hm") and np.isnan(found.se[1])
    found = method("list(A = list(estimate = 1L), B = list(estimate = NA))")
    assert found["A"].estimate == 1 and np.isnan(found["B"].estimate)
    found = method("list(p_value = 0.5, metrics = c(steps = 3))")
    assert (found.estimate, found.p_value, found.metrics) == (None, 0.5, {"steps": 3})
    assert generator("list(data = 1:2, truth = c(a = 1))").truth == {"a": 1}
    assert generator("list(data = 1:2, metrics = list(k = 2))").metrics == {"k": 2}
    assert r("run", "scored method")("list(chosen = 2)") == {"chosen": 2}
    for wrong in ("1", "NULL", "list(1)", "list(est = 1)", "list(estimate = 'a')", "t.test(1:3)"):
        for function in (method, generator):
            with pytest.raises(ContractError, match="fit.R:run must return"):
                function(wrong)

    for bug in ("nothing()", "nothing", "library(nothing)", "nothing::f", "stats::nothing"):
        with pytest.raises(_EVIDENT_BUGS, match="nothing"):
            method(bug)
    with pytest.raises(Exception, match="root not found") as raised:
        method("stop('root not found')")
    assert not isinstance(raised.value, _EVIDENT_BUGS)
    with pytest.raises(SystemExit):
        method("quit(status = 3)")
    with pytest.warns(UserWarning, match="careful"):
        assert method("warning('careful'); list(estimate = 1)").estimate == 1

    draw, stream = r("draw"), Stream("1" * 32)
    draws = [tuple(draw(rng=stream.at(number))) for number in (*range(200), 0)]
    assert draws[0] == draws[-1] and len(set(draws)) == 200
    """
    in_a_process(project, code, checks)


@needs_r
def test_a_study_runs_replays_and_follows_its_files(study):
    study("run", "study.yaml", "--jobs", 1)
    rows = study.rows()
    assert rows.estimate.nunique() == 8
    assert (rows.lower == -0.95).all()
    assert {"R", "rpy2"} <= study.results().store.versions().keys()
    assert f"estimate {rows.estimate[2]:.10g}" in study("replay", "study.yaml", "--replication", 3)
    study.write("shift.txt", "10\n")
    assert "shift.txt" in study("run", "study.yaml", "--jobs", 1)
    assert list(study.rows().estimate) == pytest.approx(list(rows.estimate + 10))


@needs_r
def test_keys_follow_code_and_not_comments(study):
    plan = make_plan("study.yaml")
    assert set(plan.briefing.sources) == {"fit.R", "lib/helper.R"}  # these travel to a cluster
    assert "rpy2" not in sys.modules
    study.edit("fit.R", "draw <- ", "# A comment\ndraw   <- ")
    study.edit("lib/helper.R", "mean(x)", "mean( x )  # another")
    same = make_plan("study.yaml")
    assert same.series.keys() == plan.series.keys()
    assert all(series.method.files == {"shift.txt"} for series in same.series.values())
    study.edit("lib/helper.R", "mean", "median")
    assert make_plan("study.yaml").series.keys().isdisjoint(plan.series)


@needs_r
@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("study.yaml", "lambda", "lamda", "Did you mean 'lambda'"),
        ("study.yaml", "R:fit", "R:fitt", "no function 'fitt'. Did you mean 'fit'"),
        ("study.yaml", "fit.R:fit", "fitt.R:fit", "no file fitt.R"),
        ("fit.R", "lambda = 0", "lambda = 0, k", "fit needs `k`"),
        ("fit.R", "rnorm(n)", "rnorm(n) 2", r"fit.R:3:\d+: unexpected"),
        ("lib/helper.R", "centre", "\nstop('no')\nf", r"(?s)failed:\nno.*helper.R, line 2"),
        ("fit.R", "draw <-", "base::quit(status = 4)\ndraw <-", "R ended with status 4"),
    ],
)
def test_mistakes_show_before_a_run(study, file, old, new, message):
    study.edit(file, old, new)
    with pytest.raises(InputError, match=message):
        make_plan("study.yaml")


@needs_r
def test_a_failure_costs_one_row(study):
    study.write("count.py", "from simstudy import Sample\ndef draw(n): return Sample(n, 0.0)\n")
    study.write(
        "fit.R",
        """
        fit <- function(data, ...) {
          switch(data, NULL, stop("no fit"), warning("rough"), base::quit(status = 3), repeat {})
          list(estimate = 1)
        }
        """,
    )
    study.edit("study.yaml", "fit.R:draw", "count.py:draw")
    study.edit("study.yaml", "[5]}", "[1, 2, 3, 4, 5]}\ntimeout: 1")
    study("run", "study.yaml", "--replications", 1, "--jobs", 1)
    rows = study.rows().sort_values("n")
    assert list(rows.status) == ["ok", "failed", "ok", "failed", "failed"]
    assert list(rows.message[1:]) == [
        "RError: no fit",
        "RWarning: rough",
        "the worker process died (EXIT(3))",
        "timed out after 1 s",
    ]


@needs_r
@pytest.mark.parametrize("command", ["run", "replay"])
def test_ctrl_c_stops_r(study, command):
    study.edit("lib/helper.R", "mean(x)", '{ file.create("begun"); repeat {} }')
    process = study.start(command, "study.yaml")
    study.wait_for((study.path / "begun").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) != 0


@needs_r
def test_a_setup_and_a_score(study):
    study.write(
        "fit.R",
        """
        prepare <- function(n) function(x) x + n
        draw <- function(setup) list(data = setup(1), truth = list(kept = c(1, 2)))
        fit <- function(data, ...) list(chosen = data)
        score <- function(result, truth) c(total = result$chosen + sum(truth$kept))
        """,
    )
    study.edit("study.yaml", "report:", "setup: fit.R:prepare\nscore: fit.R:score\nreport:")
    study("run", "study.yaml", "--jobs", 1)
    assert list(study.rows().total) == [9] * 8


def test_without_r_the_message_says_what_to_install(study, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.delenv("R_HOME", raising=False)
    monkeypatch.setitem(sys.modules, "rpy2", None)
    with pytest.raises(InputError, match=r"install R .*pip install .rpy2"):
        make_plan("study.yaml")
