"""Tests, metrics, scores, curves and setups, as the engine stores them."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import simstudy
from simstudy import Estimate, InputError, RunError, Sample


def run(generator, methods, jobs=1, **more):
    config = {"seed": 1, "replications": 20, "generator": generator, "methods": methods}
    return simstudy.run(config | {"report": {"figures": []}} | more, jobs=jobs, quiet=True)


def stored(project):
    return pd.concat(pq.read_table(path).to_pandas() for path in project.parts())


def uniform(rng):
    return Sample(rng.random())


def test_a_test_needs_no_estimate_and_no_truth(project):
    methods = {"P": lambda u: Estimate(p_value=u if u < 0.8 else np.nan)}
    results = run(uniform, methods, factors={"level": [0.5, 0.9]}, replications=200)
    assert results.counts.computed == 200
    rows = results.replications().query("level == 0.5")
    assert rows.estimate.isna().all()
    assert (rows.status == "failed").tolist() == rows.p_value.isna().tolist()
    p = rows.p_value.dropna()
    assert results.summary().rejection.tolist() == [(p <= 0.5).mean(), (p <= 0.1).mean()]


def test_metrics_of_a_sample_and_of_an_estimate(project):
    def draw(rng):
        return Sample(u := rng.random(), {"a": 0, "b": 0}, metrics={"u": u})

    def method(u):
        metrics = {"both": u > 0.5, "each": pd.Series({"b": 2, "a": 1}), "undefined": None}
        return Estimate([u, u], names=["a", "b"], metrics=metrics)

    run(draw, {"M": method})
    rows = stored(project)
    assert (rows.metric_u == rows.estimate).all()
    assert (rows.metric_both == (rows.estimate > 0.5)).all()
    assert rows.groupby("estimand").metric_each.mean().to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize("name", ["coverage", "k", "estimate", "x_mcse", "median_x", "u", 3])
def test_a_metric_whose_name_clashes_is_an_error(project, name):
    with pytest.raises(InputError, match=r"methods\.M\.metrics"):
        run(
            lambda k: Sample(0, metrics={"u": 1}),
            {"M": lambda _: Estimate(0, metrics={name: 1})},
            factors={"k": [1]},
        )


def test_a_score_reads_any_result_and_any_truth(project):
    def draw(rng):
        return Sample(rng.integers(3), truth={"chosen": {0, 1}, "why": "text"})

    def score(result, truth, weight):
        chosen = result if isinstance(result, set) else set(result.estimate)
        return {"hits": weight * len(chosen & truth["chosen"])}

    methods = {"Set": lambda k: {0, k} if k else 1 / 0, "Array": lambda k: Estimate([0, 1])}
    results = run(draw, methods, score={"use": score, "weight": 10})
    rows = stored(project)
    assert set(rows.query("status == 'ok'").metric_hits) == {10, 20}
    assert "ZeroDivisionError" in results.messages[0].text
    assert run(draw, methods, score={"use": score, "weight": 1}).counts.computed == 40


@pytest.mark.parametrize("bad", ["good", {"a": "good"}, {"a": [1, 2]}, {}])
def test_a_bad_score_is_named_and_costs_no_rows(project, bad):
    def judge(result, truth):
        return bad

    methods = {"M": lambda u: Estimate(u)}
    before = run(uniform, methods).replications()
    with pytest.raises(RunError, match="score function `judge` returns must be a dict of numbers"):
        run(uniform, methods, score=judge)
    assert project.results().replications().equals(before)


def test_a_curve_goes_by_its_grid(project):
    grid = np.arange(4) * 0.1
    methods = {
        "Array": lambda _: Estimate(2 * grid),
        "Series": lambda _: Estimate(pd.Series(2 * grid, grid)[::-1]),
    }
    summary = run(lambda: Sample(0, pd.Series(grid, grid)), methods).summary()
    assert summary.estimand.unique().tolist() == ["0.0", "0.1", "0.2", "0.3"]
    assert summary.bias.tolist() == pytest.approx(np.repeat(grid, 2))


SETUP = """
import time, numpy as np
from simstudy import Estimate, Sample

def prepare(rng, n):
    time.sleep(PAUSE)
    print(n, file=open("calls.log", "a"))
    return {"critical": np.quantile(rng.normal(size=n), 0.9), "table": np.zeros(3)}
def draw(rng, n, k):
    return Sample(rng.normal(), 0.0)
def method(x, setup):
    time.sleep(0.005)
    return Estimate(setup["critical"])
PAUSE = 1.1
"""


def test_a_setup_runs_once_for_all_workers_and_outside_the_timeout(project):
    project.write("m.py", SETUP)
    options = {"setup": "m.py:prepare", "factors": {"n": [5, 9], "k": [1, 2]}, "timeout": 0.8}
    rows = run("m.py:draw", {"M": "m.py:method"}, jobs=2, **options).replications()
    assert sorted((project.path / "calls.log").read_text().split()) == ["5", "9"]
    assert rows.groupby("n").estimate.nunique().tolist() == [1, 1]
    assert (rows.status == "ok").all()
    assert "estimate" in project("replay", write(project, options), "--scenario", "n=5,k=1")


def write(project, options):
    config = {
        "seed": 1,
        "replications": 1,
        "generator": "m.py:draw",
        "methods": {"M": "m.py:method"},
    }
    project.write("s.yaml", repr(config | options))
    return "s.yaml"


def test_what_can_be_wrong_with_a_setup(project):
    project.write("m.py", SETUP.replace("1.1", "0"))
    options = {"setup": "m.py:prepare", "factors": {"n": [5], "k": [1]}}
    methods = {"M": "m.py:method", "Other": lambda x: Estimate(x)}
    run("m.py:draw", methods, **options)
    project.edit("m.py", "0.9", "0.95")
    assert run("m.py:draw", methods, **options).counts.computed == 20  # its users alone

    with pytest.raises(InputError, match="no function has a parameter `setup`"):
        run("m.py:draw", {"Other": methods["Other"]}, **options)
    project.edit("m.py", "rng.normal(size=n)", "np.random.default_rng().normal(size=n)")
    with pytest.raises(InputError, match="gave different results"):
        run("m.py:draw", methods, **options)
    project.edit("m.py", "np.zeros(3)", "1 / 0")
    with pytest.raises(RunError, match=r"(?s)The setup failed.*ZeroDivisionError"):
        run("m.py:draw", methods, **options)


def test_a_method_that_lacks_part_of_a_curve_gets_no_measure_of_it(project):
    grid = pd.Series([0.0, 1.0, 3.0], index=[0.0, 1.0, 3.0])
    methods = {"All": lambda _: Estimate(grid + 1), "Some": lambda _: Estimate(grid.iloc[:2] + 1)}
    results = run(lambda: Sample(0, grid), methods)
    found = results.summary().groupby("method").integrated_squared_error.mean()
    assert found["All"] == pytest.approx(3)
    assert np.isnan(found["Some"])
    assert "no estimate from Some" in results.caveats[0]


def test_paired_metrics_and_a_target_precision_on_one(project):
    def twice(u):
        return Estimate(metrics={"m": 2 * u if u < 0.9 else np.nan})

    results = run(
        uniform,
        {"A": lambda u: Estimate(metrics={"m": u}), "B": twice},
        replications={"mcse": 0.02, "max": 5000, "measure": "m"},
        report={"reference": "A", "figures": []},
    )
    assert 0.018 < results.summary().m_mcse.max() <= 0.02
    u = results.replications().query("method == 'A'").m
    (row,) = results.compare().itertuples()
    assert row.m_difference == pytest.approx(u[u < 0.9].mean())
    assert row.m_difference_mcse == pytest.approx(u[u < 0.9].sem())
    assert (
        f"{(u >= 0.9).sum()} pairs are left out" in (results.folder / "comparison.md").read_text()
    )
    with pytest.raises(InputError, match="'mm' is unknown"):
        run(uniform, {"B": twice}, report={"measures": ["mm"]})
