"""Formulas and frames, beyond what the comparison with R's model.matrix covers."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from simstudy import InputError
from simstudy.robust import mm_regression
from simstudy.robust.formula import build, parse, required_columns


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 9, (60, 3)), columns=["x", "z", "y"])
    return frame.assign(g=[*"bac"] * 20, s=rng.random(60) < 0.5, k=[1, 2, 10, 2] * 15)


def fit(formula, data):
    return mm_regression(formula, data, starts=50, rng=0)


def test_the_left_side_is_arithmetic_and_is_named(frame):
    found = fit("y - z ~ x", frame)
    assert_allclose(found.coef, fit("d ~ x", frame.assign(d=frame.y - frame.z)).coef)
    for shown in (found, found.summary("av")):
        assert repr(shown).startswith("MM regression of y - z on 60 rows")


def test_an_offset_is_in_the_fitted_values(frame):
    found = fit("y ~ x + offset(2 * z)", frame)
    assert_allclose(found.coef, fit("y - 2 * z ~ x", frame).coef)
    assert_allclose(found.fitted + found.residuals, frame.y)
    assert_allclose(found.predict(frame[:2]), found.fitted[:2])
    assert "without the offset" in found.combination(found.design(frame[:1]), "av").flags[-1]


@pytest.mark.parametrize(
    "right",
    [
        *("I(x - x.mean())", "I(x / np.std(x))", "center(x) + scale(z)", "poly(x, degree=3)"),
        *("bs(x, df=4)", "cr(x, df=3) - 1", "{x ** 2}", "Q('x')", "np.where(x > 4, z, 0)"),
        *("C(g, Treatment('b'))", "C(k, Treatment(2))", "C(g, Sum)", "C(g, contr.poly)"),
        *("C(g, levels=['c', 'b', 'a'])", "ifelse(s, 'u', 'v')", "x:factor(k)", "1"),
        "factor(k, labels = c('one', 'two', 'ten'))",
    ],
)
def test_one_new_row_gets_its_fitted_value(frame, right):
    found = pickle.loads(pickle.dumps(fit(f"y ~ {right}", frame)))
    assert_allclose(found.predict(frame.drop(columns="y")[7:8]), found.fitted[7:8])
    assert_allclose(found.predict(frame.iloc[7]), found.fitted[7:8])


@pytest.mark.parametrize(
    "name", ["C", "self", "class", "n.prod", "T", "log", "np", "Intercept", "a ~ b", "exit()", 7]
)
def test_any_name_is_only_a_name(frame, name):
    data, expected = frame[["y", "x"]].rename(columns={"x": name}), fit("y ~ x", frame).coef
    spelt = name if str(name).replace(".", "").isalpha() else f"`{name}`"
    for right in (".", f"I({spelt})"):
        found = fit(f"y ~ {right}", data)
        assert_allclose(found.coef, expected)
        assert len(set(found.names)) == 2


def test_similar_names_keep_their_own_means(frame):
    data = frame.rename(columns={"x": "a b", "z": "a-b"})
    assert_allclose(build(parse("y ~ center(`a b`) + center(`a-b`)"), data).x.sum(0), 0, atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ x + 2", "inside I"),
        ("y ~ x * 1", r"write I\(x \* 1\)"),
        ("y ~ x + y", "is the response"),
        ("y ~ x:offset(z)", r"write \+ offset\(z\)"),
        ("y ~ x - offset(z)", "can only be added"),
        ("y ~ d$x", "name the column alone"),
        ("y ~ x z", "backticks"),
        ("y ~ 'x'", "backticks"),
        ("y ~ x +", "cannot be used"),
        ("y ~ x ~ z", "one ~"),
        ("y ~ x, z", "one ~"),
        ("y ~ log()", "does not take those arguments"),
        ("y ~ sqrt(x, z)", "takes 1"),
        ("y ~ poly(x, z)", "needs constants"),
        ("y ~ factor(g, exclude = 'a')", "does not take those arguments"),
        ("y ~ C(g, Treatment('q'))", "not among its levels"),
        ("y ~ relevel(g, 'q')", "no level 'q'"),
        ("y ~ log(g)", "needs numbers"),
        ("y ~ I(g = 'a')", "does not take those arguments"),
        ("y ~ mean(x)", "is a constant"),
        ("y ~ cut(x, 3)", "Compute it as a column"),
        ("y ~ print('hello')", "no function print"),
        ("cbind(y, z) ~ x", "one response"),
        ("y ~ empty", "'empty' is empty"),
        ("y ~ x - empty", "'empty' is empty"),
        ("y ~ slip", r"'\?' in row 0, not a number.*C\(slip\)"),
        ("y ~ log(slip)", r"C\(slip\)"),
        ("y ~ digits", r"as.numeric\(digits\), or C\(digits\)"),
        ("y ~ day", "convert it to numbers"),
        ("y ~ I(0 < x < 1)", "join them with &"),
        ("y ~ ifelse(TRUE, 'a', 'b')", "must be one column"),
        ("y ~ ifelse(s, 'a', 1)", "mixes text and numbers"),
        ("y ~ ifelse(s, 'a', factor(g))", "as.character"),
        ("y ~ I(x // 2)", "%/%"),
        ("y ~ I(s && s)", "one &"),
        ("y ~ I(s || s)", r"one \|"),
        ("y ~ I(~s)", "write !"),
        ("y ~ I(g in ['a'])", "%in%"),
        ("y ~ I(x * !s)", "needs parentheses"),
        ("y ~ log(numbered)", r"as.numeric\(as.character\(numbered"),
        ("y ~ bs(x, knots = 20)", "a knot is outside"),
        ("y ~ one", "only the level"),
    ],
)
def test_a_refusal_gives_the_spelling_that_works(frame, formula, message):
    digits = frame.k.astype(str)
    data = frame.assign(
        empty=None,
        slip=["?", *digits[1:]],
        digits=digits,
        day=pd.date_range("2020", periods=60),
        one="a",
        numbered=frame.k.astype("category"),
    )
    with pytest.raises(InputError, match=message):
        fit(formula, data)


def test_rows_left_out_are_named_with_the_cause(frame):
    frame.loc[3, "z"], frame.loc[5, "x"] = np.nan, -1
    text = repr(fit("y ~ log(x) - z", frame))
    assert "Left out 2 of 60 rows with no value in log(x), z, in rows 3, 5." in text
    assert "gaps count in z, which the formula removes" in text


def test_a_removed_column_may_be_of_any_type(frame):
    data = frame.assign(day=pd.date_range("2020", periods=60), code=frame.k.astype(str))
    assert_allclose(fit("y ~ . - day - code", data).predict(frame), fit("y ~ .", frame).fitted)


def converted(frame, kind):
    if kind in ("numpy_nullable", "pyarrow"):
        return frame.convert_dtypes(dtype_backend=kind)
    table = pa.Table.from_pandas(frame)
    if kind == "arrow dtypes":
        return table.to_pandas(types_mapper=pd.ArrowDtype)
    if kind == "table":
        return table
    polars = pytest.importorskip("polars").from_arrow(table)
    return polars.lazy() if kind == "lazy" else polars


@pytest.mark.parametrize(
    "kind", ["numpy_nullable", "pyarrow", "arrow dtypes", "table", "polars", "lazy"]
)
def test_every_kind_of_frame_gives_one_result(frame, kind):
    frame = frame.assign(
        x=frame.x.mask(frame.index == 1),
        g=frame.g.mask(frame.index == 2),
        s=frame.s.astype("boolean").mask(frame.index == 3),
    )
    formula, data = "y ~ log(x) + g + s + factor(k)", converted(frame, kind)
    expected, found = fit(formula, frame), fit(formula, data)
    assert found.names == expected.names
    assert_allclose(found.coef, expected.coef)
    assert_allclose(found.predict(data), expected.predict(frame))
    assert np.isnan(found.predict(data)).sum() == 3


@pytest.mark.parametrize("kind", ["pyarrow", "arrow dtypes", "table"])
def test_a_categorical_keeps_its_order(frame, kind):
    frame["g"] = pd.Categorical(frame.g, ["unused", "c", "a", "b"])
    assert fit("y ~ g", converted(frame, kind)).names == ("Intercept", "g[T.a]", "g[T.b]")


def test_a_polars_enum_keeps_its_order_and_a_categorical_is_sorted(frame):
    pl = pytest.importorskip("polars")
    for dtype, first in ((pl.Enum([*"cab"]), "g[T.a]"), (pl.Categorical, "g[T.b]")):
        assert fit("y ~ g", pl.from_pandas(frame).cast({"g": dtype})).names[1] == first


def test_an_aliased_coefficient_is_missing_and_the_others_stand(frame):
    found, plain = fit("y ~ x + I(2 * x) + z", frame), fit("y ~ x + z", frame)
    assert found.flags[0].startswith("I(2 * x): aliased")
    for ask in (
        lambda fit: fit.coef,
        lambda fit: fit.se,
        lambda fit: fit.summary(rng=0).to_frame().to_numpy(),
        lambda fit: fit.summary("av").lower,
        lambda fit: fit.frb(rng=0).interval()[0],
        lambda fit: fit.frb(rng=0, scale_term="published").interval()[0],
        lambda fit: fit.frb(rng=0).p_value(0),
        lambda fit: fit.bootstrap(20, rng=0).se,
    ):
        assert_allclose(ask(found), np.insert(ask(plain), 2, np.nan, axis=0))
    assert "aliased" in repr(found.frb(rng=0))
    assert_allclose(found.predict(frame), plain.fitted)
    found.summary(rng=0).plot()


@pytest.mark.parametrize(("g", "s"), [("a", False), ("c", True)])
def test_nothing_is_predicted_for_an_empty_cell(frame, g, s):
    empty = ((frame.g == g) & (frame.s == s)).to_numpy()
    found = fit("y ~ g * s", frame[~empty])
    assert np.isnan(found.coef).sum() == 1
    assert np.isnan(found.predict(frame)).tolist() == empty.tolist()
    combined = found.combination(found.design(frame), "av")
    assert_allclose(combined.estimate[~empty], found.fitted)
    assert "aliased" in combined.flags[0]


def test_hundreds_of_terms():
    names = [f"x{j}" for j in range(450)]
    data = pd.DataFrame(np.ones((3, 451)), columns=["y", *names])
    assert build(parse("y ~ " + " + ".join(names)), data).names == names


def test_required_columns():
    formula = parse("log(n.prod) ~ C(class, contr.sum) + poly(`a b`, 2, raw = T)")
    assert required_columns(formula) == ["n.prod", "class", "a b"]
    assert required_columns(parse("Y ~ b:."), ["", "a", "y", "b"]) == ["a", "Y", "b"]


def columns(right, data):
    return build(parse(f"y ~ {right}"), data).x


@pytest.mark.parametrize(
    ("options", "same"),
    [
        ("knots = c(6, 3)", "knots = c(3, 6)"),
        ("knots = 5", "knots = c(5)"),
        ("Boundary.knots = c(0, 10)", "lower_bound = 0, upper_bound = 10"),
    ],
)
def test_knots_are_given_as_in_r(frame, options, same):
    assert_allclose(columns(f"bs(x, {options})", frame), columns(f"bs(x, {same})", frame))


@pytest.mark.parametrize(
    ("right", "same"),
    [
        ("ifelse(k > 2, 'c', ifelse(k > 1, 'b', 'a'))", "factor(k)"),
        ("ifelse(g == 'c', NA, g)", "factor(g, levels = c('a', 'b'))"),
        ("as.numeric(ifelse(s, '10', '50'))", "ifelse(s, 10, 50)"),
        ("as.numeric(as.character(factor(k)))", "k"),
    ],
)
def test_a_formula_computes_with_text(frame, right, same):
    assert_allclose(columns(right, frame), columns(same, frame))


def test_new_rows_may_hold_the_intervals_of_cut(frame):
    frame["band"] = pd.cut(frame.x, 3)
    found = fit("y ~ band", frame)
    assert_allclose(found.predict(frame.iloc[7]), found.fitted[7:8])
    assert_allclose(found.predict({"band": [frame.band[7], None]}), [found.fitted[7], np.nan])


def test_a_spline_goes_beyond_its_data_only_if_asked(frame):
    with pytest.raises(InputError, match="extrapolation = 'extend'"):
        fit("y ~ bs(x, df = 4)", frame).predict({"x": [12]})
    found = fit("y ~ bs(x, df = 4, extrapolation = 'extend')", frame)
    assert np.isfinite(found.predict({"x": [12]})).all()
