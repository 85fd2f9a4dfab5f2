"""Solving through the engine."""

import numpy as np
import pytest
from scipy import stats

import simstudy
from simstudy import InputError, RunError

POWER = {"factor": "n", "between": (10, 500), "target": {"rejection": 0.8}}
QUICK = {"replications": 2000, "jobs": 1, "quiet": True}


@pytest.fixture
def study(project):
    project.write(
        "mine.py",
        """
        import math, os
        from simstudy import Estimate, Sample

        def draw(rng, n, delta: float):
            return Sample((rng.normal(delta, n**-0.5), n**-0.5), truth=delta)

        def z(data):
            mean, se = data
            p = math.erfc(mean / se / 2**0.5) / 2
            return Estimate(mean, lower=mean - 2 * se, upper=mean + 2 * se, p_value=p)

        def fragile(data):
            if int(data[0] * 1e6) % 10 == 0:
                raise ValueError("no luck")
            return z(data)

        def hopeless(data):
            raise ValueError("no luck")

        def unseeded(data):
            return z((data[0] + os.urandom(1)[0] / 1e3, data[1]))
        """,
    )
    project.write(
        "study.yaml",
        """
        seed: 1
        replications: 30
        factors:
          n: [10, 20]
          delta: [0, 0.3]
        generator: mine.py:draw
        methods:
          Z: mine.py:z
        report: {figures: []}
        """,
    )
    return project


def near(row, factor, truth):
    """Within about four standard errors."""
    return abs(row[factor] - truth) < row["upper"] - row["lower"] < truth / 3


SHIFT = stats.norm.ppf(0.95) + stats.norm.ppf(0.8)


def test_a_solve_shares_the_store_and_keeps_the_report(study, monkeypatch):
    from simstudy.study.run import pool

    before = simstudy.run("study.yaml", jobs=1, quiet=True)
    summary, page = before.summary(), (before.folder / "report.html").read_bytes()
    started, process = [], pool._Process
    monkeypatch.setattr(pool, "_Process", lambda setup: started.append(1) or process(setup))
    answer = simstudy.solve("study.yaml", **POWER, **QUICK)
    assert len(started) == 2  # one to compute and one to check, for all the rounds
    assert list(answer)[:6] == ["delta", "method", "n", "lower", "upper", "replications"]
    null, effect = answer.to_dict("records")
    assert np.isnan(null["n"])
    assert "out of the range" in null["note"]
    assert near(effect, "n", (SHIFT / 0.3) ** 2)
    assert study.results().summary().equals(summary)
    assert (before.folder / "report.html").read_bytes() == page

    later = simstudy.run("study.yaml", overrides=["factors.n=[500]"], jobs=1, quiet=True)
    assert later.counts.computed == 0
    again = simstudy.solve("study.yaml", **POWER, **QUICK)
    assert again.attrs["computed"] == 0
    assert again.equals(answer)


def test_an_annotation_makes_a_factor_continuous_and_failures_are_counted(study):
    overrides = ["factors={n: [50], delta: [1]}", "methods.Z=mine.py:fragile"]
    question = POWER | {"factor": "delta", "between": (0, 2)}
    (row,) = simstudy.solve("study.yaml", **question, **QUICK, overrides=overrides).to_dict(
        "records"
    )
    assert near(row, "delta", SHIFT / 50**0.5)
    assert 0.05 < row["failures"] / row["replications"] < 0.15


@pytest.mark.parametrize(
    ("factor", "between", "truth"),
    [("n", (10, 500), (SHIFT / 0.3) ** 2), ("delta", (0, 2), SHIFT / 50**0.5)],
)
def test_size_adjusted_power_runs_the_null_scenario(study, factor, between, truth):
    overrides = ["factors.n=[50]", "report.null_scenario={delta: 0}"]
    question = {"factor": factor, "between": between, "target": {"size_adjusted_power": 0.8}}
    row = simstudy.solve("study.yaml", **question, **QUICK, overrides=overrides).iloc[-1]
    assert abs(row[factor] - truth) < row["upper"] - row["lower"] < truth


def test_the_command_with_exclusions_extras_and_confined_methods(study):
    study.edit("study.yaml", "[10, 20]", "{small: 10, large: 20}")
    study.edit("study.yaml", "report:", "  Slow: {use: mine.py:z, only: {n: small}}\nreport:")
    rules = "exclude: [{delta: 0}, {n: large, delta: 0.3}]\nextra: [{n: large, delta: 1.5}]\n"
    study.edit("study.yaml", "report:", f"{rules}report:")
    words = "--for n --between 10 500 --target width=0.33 --replications 1000 --jobs 1"
    output = study("solve", "study.yaml", *words.split())
    assert "Slow is left out" in output
    rows = [line.split() for line in output.splitlines() if " Z " in line]
    assert [(row[0], row[-1]) for row in rows] == [("0.3", "147"), ("1.5", "147")]  # (4 / 0.33)^2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"factor": "delt"}, "Did you mean 'delta'"),
        ({"between": (500, 10)}, "the smaller first"),
        ({"between": (10, np.inf)}, "two finite numbers"),
        ({"between": (2.5, 10), "whole": True}, "takes whole numbers"),
        ({"target": {"rejection": 80}}, "between 0 and 1"),
        ({"target": "rejection"}, "one measure and a number"),
        ({"target": {"rejectoin": 0.8}}, "Did you mean 'rejection'"),
        ({"target": {"model_se": 0.1}}, "no method gives what `model_se` needs"),
        ({"replications": 10}, "from 1,000"),
        ({"overrides": ["factors.n=[a]"]}, "not a number"),
        ({"overrides": ["methods.Z.only={n: 10}"]}, "confines every method"),
        ({"overrides": ["factors={}", "scenarios=[{n: 5, delta: 1}]"]}, "moves together"),
        ({"overrides": ["methods.Z=mine.py:unseeded"]}, "gave different results"),
    ],
)
def test_bad_input(study, change, message):
    with pytest.raises(InputError, match=message):
        simstudy.solve("study.yaml", **POWER | QUICK | change)


def test_nothing_but_failures(study):
    with pytest.raises(RunError, match=r"every replication failed.*no luck"):
        simstudy.solve("study.yaml", **POWER, **QUICK, overrides=["methods.Z=mine.py:hopeless"])


def test_a_metric_with_a_setup(study):
    study.write(
        "scored.py",
        """
        from simstudy import Estimate, Sample

        def spread(n):
            return n**-0.5

        def draw(rng, setup, delta):
            return Sample(rng.normal(delta, setup), truth=delta)

        def mean(data):
            return Estimate(data, metrics={"square": data**2})
        """,
    )
    overrides = ["factors.delta=[0]", "setup=scored.py:spread", "generator=scored.py:draw"]
    overrides.append("methods.Z=scored.py:mean")
    question = POWER | {"target": {"square": 0.01}}
    assert near(
        simstudy.solve("study.yaml", **question, **QUICK, overrides=overrides).iloc[0], "n", 100
    )


def test_a_measure_of_whole_curves_has_one_row_for_each_method(study):
    study.write(
        "grid.py",
        """
        import numpy as np
        import pandas as pd
        from simstudy import Estimate, Sample

        def draw(rng, n):
            return Sample(rng.normal(0, n**-0.5, 3), truth=pd.Series(0.0, [0, 0.5, 1]))

        def whole(data):
            return Estimate(data)

        def gappy(data):
            return Estimate(np.where([False, False, data[0] > 0], np.nan, data))
        """,
    )
    study.write(
        "grid.yaml",
        """
        seed: 1
        replications: 30
        factors: {n: [10]}
        generator: grid.py:draw
        methods: {whole: grid.py:whole, gappy: grid.py:gappy}
        """,
    )
    target = {"integrated_squared_error": 0.02}
    answer = simstudy.solve("grid.yaml", factor="n", between=(5, 200), target=target, **QUICK)
    assert "estimand" not in answer
    whole, gappy = answer.to_dict("records")
    assert near(whole, "n", 50)
    assert whole["failures"] == 0
    assert gappy["failures"] / gappy["replications"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("parameters", ["rng", "rng, n"])
def test_a_random_setup_is_averaged_over_or_noted(study, capsys, parameters):
    study.write(
        "critical.py",
        f"""
        from simstudy import Estimate

        def simulate({parameters}):
            return rng.normal(1.645, 0.04)

        def z(data, setup):
            return Estimate(p_value=float(data[0] / data[1] < setup))
        """,
    )
    overrides = ["setup=critical.py:simulate", "methods.Z=critical.py:z", "factors.delta=[0.3]"]
    answer = simstudy.solve("study.yaml", **POWER, overrides=overrides, replications=2000, jobs=1)
    said = "".join(capsys.readouterr())
    assert ("conditional" in answer["note"][0]) == (parameters == "rng")
    assert ("Trying 20 levels" in said) == (parameters == "rng, n")
