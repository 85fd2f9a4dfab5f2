"""The lecture's values. Monte Carlo ones are checked against those of 50,000 draws or more."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import simstudy

SUBJECTS = ("mec", "vec", "alg", "ana", "sta")
EXACT = {
    "normal: within 1 standard errors": "0.6827",
    "normal: within 2 standard errors": "0.9545",
    "law: correlation": "0.7763745",
    "law: se, normal theory": "0.115",
    "law82: correlation": "0.7599979",
    "scor: mean, mec": "38.95455",
    "scor: covariance of vec, sta": "99.01202",
    **{
        f"scor: eigenvalue, {k + 1}": v
        for k, v in enumerate(["686.990", "202.111", "103.747", "84.630", "32.153"])
    },
    **{
        f"scor: component 1, {s}": v
        for s, v in zip(SUBJECTS, ["0.505", "0.368", "0.346", "0.451", "0.535"], strict=True)
    },
    "scor: component 2, sta": "-0.548",
    "scor: first eigenvalue's share, estimate": "0.6191150",
    "mouse: difference, estimate": "30.635",
    "mouse: difference, exact se": "26.899",
    "Bernoulli 0.25: wald, coverage": "0.8931",
    "Bernoulli 0.25: wald, width": "0.3298",
    "Bernoulli 0.25: wilson, coverage": "0.9382",
    "Bernoulli 0.25: wilson, width": "0.3159",
    "Bernoulli 0.9: wald, coverage": "0.9187",
    "Bernoulli 0.9: wald, width": "0.2163",
    "Bernoulli 0.9: wilson, coverage": "0.9666",
    "Bernoulli 0.9: wilson, width": "0.2355",
    "Bernoulli 0.9: normal mass above 1": "0.0478",
    "Bernoulli 0.9: Wald intervals of width 0": "0.0718",
    "Bernoulli 0.9: skewness": "-0.533",
    "maximum: true se": "0.01923",
}
# A standard error from 50,000 draws has a relative error of about 0.5%, on each side.
STANDARD_ERRORS = {
    "law: se, nonparametric": 0.133,
    "law: se, parametric": 0.120,
    "law82: se of 15 schools": 0.130,
    "scor: first eigenvalue's share, se": 0.0477,
    "mouse: difference, se": 26.899,
    **{
        f"scor: se of component 1, {s}": v
        for s, v in zip(SUBJECTS, (0.057, 0.042, 0.029, 0.039, 0.046), strict=True)
    },
    **{
        f"scor: se of component 2, {s}": v
        for s, v in zip(SUBJECTS, (0.086, 0.127, 0.065, 0.129, 0.130), strict=True)
    },
}
OTHERS = {  # with three standard errors of the difference
    "law: percentile, lower": (0.461, 0.010),
    "law: percentile, upper": (0.962, 0.002),
    "law: BCa, lower": (0.335, 0.020),
    "law: BCa, upper": (0.941, 0.003),
    "maximum: resamples with the sample's": (0.6358, 0.0065),
}


def test_the_example_rebuilds_every_value(tmp_path):
    script = Path(__file__).parents[1] / "examples/lecture.py"
    subprocess.run([sys.executable, script, tmp_path], check=True)
    values = pd.read_csv(tmp_path / "values.csv", index_col=0).value
    for name, text in EXACT.items():
        assert f"{values[name]:.{len(text.partition('.')[2])}f}" == text, name
    for name, expected in STANDARD_ERRORS.items():
        assert abs(values[name] - expected) < 0.021 * expected + 0.0005, name
    for name, (expected, margin) in OTHERS.items():
        assert values[name] == pytest.approx(expected, abs=margin), name
    assert len(list(tmp_path.glob("*.png"))) == 10


@pytest.mark.parametrize(
    ("study", "n", "measure", "expected"),
    [
        ("bernoulli_clt", 25, "coverage", {"Wald": [0.8931, 0.9187], "Wilson": [0.9382, 0.9666]}),
        (
            "uniform_max",
            50,
            "coverage",
            {
                "Nonparametric-Percentile": 0,
                "Nonparametric-Basic": 0.875,
                "Parametric-Basic": 0.9428,
            },
        ),
        ("law_correlation", 15, "empirical_se", {"Normal theory": 0.130}),
    ],
)
def test_studies(study, n, measure, expected, tmp_path):
    settings = [f"factors.n=[{n}]", "report.figures=[]"]
    summary = simstudy.run(study, tmp_path, replications=3000, overrides=settings).summary()
    assert not summary.failures.any()
    for method, value in expected.items():
        found = summary[summary.method == method]
        assert (abs(found[measure] - value) <= 3.3 * found[f"{measure}_mcse"]).all()
        assert len(found)
    if study == "uniform_max":
        assert summary.set_index("method").flagged.tolist() == [3000, 3000, 0, 0]
