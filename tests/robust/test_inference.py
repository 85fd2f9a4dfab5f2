import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from simstudy import InputError, catalog, datasets
from simstudy.robust import mm_regression

REAL = json.loads((Path(__file__).parent / "fixtures/real.json").read_text())


@pytest.mark.parametrize("name", REAL)
def test_real_data_equals_lmrob(name):
    case = REAL[name]
    fit = mm_regression(case["formula"], pd.read_csv(io.StringIO(case["csv"])), rng=0)
    for key in ("coef", "scale", "se"):
        assert_allclose(getattr(fit, key), case[key], rtol=1e-5)
    assert fit.model.left_out == (42 if name == "airquality" else 0)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 9, 60), "g": [*"abc"] * 20}, index=range(100, 160))
    frame["y"] = np.log(frame.x) + (frame.g == "b") + 0.3 * rng.normal(size=60)
    frame.loc[107, "y"] += 20
    return frame


@pytest.mark.parametrize("method", ["frb", "av", "bootstrap"])
def test_summary(frame, method):
    fit = mm_regression("y ~ np.log(x) + C(g)", frame, rng=0)
    summary = fit.summary(method, resamples=499, level=0.9, rng=0)
    assert ((summary.lower > 0) | (summary.upper < 0)).tolist() == (summary.p_value < 0.1).tolist()
    assert len(set(summary.p_value < 0.1)) == 2
    assert fit.rows[summary.downweighted[0]] == 107
    assert "row 107" in repr(summary)
    assert_allclose(summary.se, fit.se, rtol=0.3)
    same = fit.combination({"np.log(x)": 2}, method, resamples=499, level=0.9, rng=0).to_frame()
    assert_allclose(same.iloc[0], summary.to_frame().loc["np.log(x)"] * [2, 2, 2, 2, 1])


def test_a_contrast_equals_the_coefficient_of_another_coding(frame):
    one = mm_regression("y ~ x + g", frame, rng=0).combination({"g[T.c]": 1, "g[T.b]": -1}, rng=0)
    other = mm_regression("y ~ x + C(g, Treatment('b'))", frame, rng=0).summary(rng=0)
    assert_allclose(one.to_frame().iloc[0], other.to_frame().iloc[-1], rtol=1e-6)


def test_predict(frame):
    fit = mm_regression("y ~ center(x) + g", frame, rng=0)
    assert_allclose(fit.predict(frame.drop(columns="y").iloc[4:6]), fit.fitted[4:6])
    assert np.isnan(fit.predict({"x": [1, None], "g": ["a", "a"]})).tolist() == [False, True]
    with pytest.raises(InputError, match="zebra"):
        fit.predict({"x": [1], "g": ["zebra"]})
    plain = mm_regression(frame[["x"]].assign(w=frame.x**2), frame.y, rng=0)
    assert_allclose(plain.predict(pd.DataFrame({"w": [4], "x": [2]})), plain.coef @ [1, 2, 4])


def test_the_classical_bootstrap_refits_each_resample():
    data = datasets.load("law").to_numpy()
    fit, rng = mm_regression(data[:, 0], data[:, 1], rng=0), np.random.default_rng(1)
    expected = []
    for _ in range(20):
        rows = data[rng.integers(15, size=15)]
        expected.append(mm_regression(rows[:, 0], rows[:, 1], rng=rng).coef)
    assert_allclose(fit.bootstrap(20, rng=1).replicates, expected, rtol=1e-6)


def test_a_level_with_one_row_gets_no_false_precision(frame):
    frame.loc[110, "g"] = "lone"
    for method in ("av", "frb"):
        summary = mm_regression("y ~ x + g", frame, rng=0).summary(method, rng=0)
        assert np.isnan(summary.lower).tolist() == [name == "g[T.lone]" for name in summary.names]
        assert "lone row" in summary.flags[-1]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ xx", "no column 'xx'. Did you mean 'x'"),
        ("y ~ np.log(x - x)", "is -inf in row 100"),
        ("g ~ x", "one numeric column"),
        ("x + g", "with a response"),
        ("y ~ x + (g", "cannot be used"),
    ],
)
def test_bad_formulas(frame, formula, message):
    with pytest.raises(InputError, match=message):
        mm_regression(formula, frame)


def test_a_stray_text_does_not_make_a_factor(frame):
    frame["x"] = frame.x.astype(object).mask(frame.index == 104, "?")
    with pytest.raises(InputError, match=r"x is '\?' in row 104"):
        mm_regression("y ~ x", frame)


def test_the_mm_location_is_what_the_intercept_estimates():
    rng = np.random.default_rng(0)
    sample = catalog.linear_model(
        rng, rng, 200_000, [5, 1], errors="expon", intercept_truth="mm_location"
    )
    fit = mm_regression(*sample.data, rng=0)
    assert abs(fit.coef[0] - sample.truth["beta0"]) < 3.3 * fit.se[0] < 0.01
    assert 5.5 < sample.truth["beta0"] < 6


def test_a_level_of_one_or_two_rows_on_every_route(frame):
    frame = frame.assign(one=frame.index == 110, two=frame.index > 157).astype(
        {"one": int, "two": int}
    )
    fit = mm_regression("y ~ np.log(x) + one + two", frame, rng=0)
    result, lone = fit.frb(rng=0), [False, False, True, False]
    for values in (fit.se, *fit.interval(), result.se, *result.interval(), fit.summary().lower):
        assert np.isnan(values).tolist() == lone
    assert np.isnan(result.combine([[1, 0, 1, 0], [1, 1, 0, 0]]).se).tolist() == [True, False]
    for flags in (fit.flags, fit.summary().flags):
        assert (
            sum(flag.startswith(("one: the fit passes", "two: this rests")) for flag in flags) == 2
        )
    assert not mm_regression("y ~ np.log(x) + g", frame, rng=0).flags
    many = frame.assign(g=[*"abcdef", *["z"] * 54])
    with pytest.raises(InputError, match=r"singular\. Merge rare levels"):
        mm_regression("y ~ x + g", many, rng=0).summary(rng=0)


def test_formulas_as_r_users_write_them(frame):
    frame = frame.assign(k=np.arange(20, 80, dtype=np.int8), note="seen")
    plain = mm_regression("y ~ k + k2 + g", frame.assign(k2=frame.k.astype(float) ** 2), rng=0)
    for data in (frame, frame.convert_dtypes()):
        fit = mm_regression("y ~ k + I(k^2) + g", data, rng=0)
        assert_allclose(fit.coef, plain.coef)
        assert_allclose(fit.predict(data), plain.fitted)
    assert_allclose(fit.predict({"g": "a", "k": 20}), plain.fitted[:1])
    assert len(mm_regression("y ~ . - note - k", frame).weights) == 60
    assert mm_regression("y ~ I(x - k)", frame).names[1] == "I(x - k)"
    for formula, message in (("y ~ x | g", "no parts"), ("y ~ . - nose", "Did you mean 'note'")):
        with pytest.raises(InputError, match=message):
            mm_regression(formula, frame)


def test_labelled_input_goes_by_its_labels():
    data = datasets.load("stackloss")
    fit = mm_regression(data[["air_flow", "water_temp"]], data.stack_loss, rng=0)
    new = {"water_temp": 20, "air_flow": 60}
    for given in (new, pd.Series(new), pd.DataFrame([new])):
        assert_allclose(fit.predict(given), fit.predict([60, 20]))
    with pytest.raises(InputError, match="no column 'air_flow'"):
        fit.predict(pd.DataFrame({"water_temp": [20], "airflow": [60]}))
    bare = mm_regression(data[["air_flow", "water_temp"]].to_numpy(), data.stack_loss, rng=0)
    assert_allclose(bare.predict({"x2": 20, "x1": 60}), fit.predict([60, 20]))
    weights = pd.Series({"water_temp": 1, "air_flow": 0, "Intercept": 0})
    assert fit.combination(weights, "av").estimate == fit.coef[2]


def test_new_data_takes_the_fitted_types(frame):
    frame = frame.assign(cyl=pd.Categorical([4, 6, 8] * 20), s=[None, *[True, False] * 29, True])
    fit = mm_regression("y ~ cyl + s", frame, rng=0)
    assert_allclose(fit.predict(frame), [np.nan, *fit.fitted])
    assert_allclose(fit.predict({"cyl": [6, 8], "s": [True, False]}), fit.fitted[:2])
    with pytest.raises(InputError, match="level 5, which the fit has not seen"):
        fit.predict({"cyl": 5, "s": True})
