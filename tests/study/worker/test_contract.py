"""What functions return, and slips in a config that is a dict."""

import subprocess
import sys

import pandas as pd
import pytest
from scipy import stats

import simstudy
from simstudy import Estimate, InputError, Sample


def run(methods, **more):
    config = {"seed": 1, "replications": 3, "methods": methods, "report": {"figures": []}}
    generator = {"generator": lambda n=0: Sample(n, {"x": 1, "z": 5})}
    return simstudy.run(config | generator | more, jobs=1, quiet=True)


def test_a_series_goes_by_its_labels(project):
    values = pd.Series({"z": 5.0, "x": 1.0})
    methods = {"A": lambda _: Estimate(values, names=["x", "z"]), "B": lambda _: Estimate(values)}
    summary = run(methods, factors={"n": pd.Series([5, 6])}).summary()
    assert summary.bias.tolist() == [0] * 8


def test_names_that_miss_the_truths_are_pointed_out(project):
    methods = {"A": lambda _: Estimate([0, 1], names=["const", "x"])}
    assert run(methods).caveats == ["The generator gives no truth for const."]
    assert "No method estimates z" in run(methods, estimands=["x", "z"]).caveats[0]


def test_one_estimate_of_something_else_is_an_error(project):
    generator = {"use": "iid", "n": 9, "dist": "expon"}
    median = {"use": "bootstrap", "statistic": "median", "resamples": 50, "intervals": "Basic"}
    with pytest.raises(InputError, match="estimates 'median', and the generator's truth is 'mean'"):
        run({"M": median}, generator=generator)
    with pytest.raises(InputError, match="estimates 'x2'"):
        run({"M": lambda _: Estimate(pd.Series({"x2": 5.0}))}, generator=generator)
    methods = {"M": median | {"names": ["mean"]}, "Unnamed": lambda _: Estimate(pd.Series([5.0]))}
    assert run(methods, generator=generator).summary().estimand.tolist() == ["mean", "mean"]


def test_level_is_a_factor_even_if_no_function_takes_it(project):
    methods = {"M": lambda _: Estimate(1, p_value=0.03, names="x")}
    results = run(methods, factors={"level": [0.95, 0.99]})
    assert results.summary()[["nominal", "rejection"]].to_numpy().tolist() == [[0.95, 1], [0.99, 0]]
    assert results.counts.computed == 3


def test_clashing_and_nameless_labels(project):
    methods = {
        "A": lambda _: {"b": Estimate(1, names="x")},
        "A-b": lambda _: Estimate(2, names="x"),
    }
    with pytest.raises(InputError, match="both give results called A-b"):
        run(methods)
    with pytest.raises(InputError, match="give a mapping of labels"):
        run(methods, factors={"n": [stats.norm(), stats.t(3)]})


def test_a_script_that_runs_itself_is_told_to_guard_the_call(means):
    means.edit("mine.py", "Z = 1.96", "Z = 1.96\nimport simstudy\nsimstudy.run('study.yaml')")
    done = subprocess.run([sys.executable, "mine.py"], capture_output=True, text=True)
    assert "put the call of simstudy.run under" in done.stderr
    assert "RecursionError" not in done.stderr


def test_workers_import_a_built_ins_modules_ahead():
    from simstudy.study.plan.planner import make_plan

    methods = {"B": {"use": "bootstrap", "statistic": "mean"}}
    config = {"seed": 1, "replications": 1, "generator": {"use": "iid", "n": 5}, "methods": methods}
    assert "simstudy.resampling.general" in make_plan(config).briefing.imports
