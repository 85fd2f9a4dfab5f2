import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from simstudy import InputError
from simstudy.robust import mm_regression
from simstudy.robust.loss import breakdown_constant, efficiency_constant

LMROB = json.loads((Path(__file__).parent / "fixtures/lmrob.json").read_text())["cases"]
X = np.arange(1.0, 13)
Y = 2 + 3 * X + np.array([0.3, -0.5, 0.1, 0.8, -0.2, -0.7, 0.4, 0, -0.1, 0.6, -0.4, 0.2])


@pytest.mark.parametrize("name", LMROB)
def test_equals_lmrob(name):
    case = LMROB[name]
    options = {"breakdown": 0.25, "efficiency": 0.85} if "breakdown" in name else {}
    x = np.reshape(case["x"], (len(case["y"]), -1))
    fit = mm_regression(x, case["y"], rng=0, **options)
    assert fit.converged
    assert_allclose(fit.scale, case["scale"], rtol=1e-5)
    assert_allclose(fit.coef, case["coef"], rtol=1e-5)
    # lmrob's covariance takes b = 1/2 whatever its `bb`; ours takes the b of the fit.
    excess = len(x) * (0.25 - options.get("breakdown", 0.5) ** 2) * fit._linear.d**2
    assert_allclose(np.sqrt(fit.se**2 - excess), case["se"], rtol=1e-5)


@pytest.mark.parametrize("value", [0.1, 0.35, 0.5])
def test_breakdown_constant_by_quadrature(value):
    c = breakdown_constant(value)
    inside = integrate.quad(lambda u: (1 - (u / c) ** 2) ** 3 * stats.norm.pdf(u), -c, c)[0]
    assert 1 - inside == pytest.approx(value, abs=2e-6)


def test_efficiency_constants_are_the_tabulated_ones():
    # Maronna, Martin and Yohai (2006), section 2.2.4.
    found = [efficiency_constant(e) for e in (0.8, 0.85, 0.9, 0.9500001)]
    assert_allclose(found, [3.14, 3.44, 3.88, 4.685], atol=0.005)


@given(st.integers(0, 10**6), st.integers(1, 6), st.floats(-6, 6))
def test_fit_and_intervals_are_equivariant(seed, k, log_scale):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40 + 5 * k, k))
    y = x.sum(axis=1) + rng.standard_t(2, len(x))
    fit = mm_regression(x, y, rng=seed)
    shift, scale, mixing = (
        rng.normal(size=k + 1),
        10**log_scale,
        rng.normal(size=(k, k)) + 3 * np.eye(k),
    )

    moved = mm_regression(x, scale * (y + shift[0] + x @ shift[1:]), rng=seed)
    assert_allclose(moved.coef / scale, fit.coef + shift, atol=1e-6)
    assert_allclose(moved.scale / scale, fit.scale, rtol=1e-7)
    assert_allclose(moved.se / scale, fit.se, rtol=1e-5)
    for kind in ("bca", "basic", "percentile"):
        ends = np.array(fit.frb(199, rng=1).interval(kind))
        assert_allclose(
            np.array(moved.frb(199, rng=1).interval(kind)) / scale, ends + shift, atol=1e-5
        )

    mixed = mm_regression(x @ mixing, y, rng=seed)
    assert_allclose(mixing @ mixed.coef[1:], fit.coef[1:], atol=1e-6)
    replicates = mixed.frb(199, rng=1).replicates[:, 1:] @ mixing.T
    assert_allclose(replicates, fit.frb(199, rng=1).replicates[:, 1:], atol=1e-5)


@given(st.integers(0, 10**6), st.sampled_from(["n", "n-p"]))
def test_fit_solves_its_equations(seed, divisor):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(15, 90), rng.integers(0, 5)
    x, y = rng.standard_t(3, (n, k)), rng.standard_cauchy(n)
    fit = mm_regression(x, y, scale_divisor=divisor, rng=seed)
    design = np.column_stack([np.ones(n), x])
    t = np.clip(1 - ((y - design @ fit.s_coef) / fit.scale / 1.54764) ** 2, 0, None)
    assert (1 - t**3).sum() == pytest.approx((n if divisor == "n" else n - k - 1) / 2)
    assert_allclose(fit.residuals, y - design @ fit.coef, atol=1e-9)
    assert_allclose(design.T @ (fit.weights * fit.residuals), 0, atol=1e-7)


def test_small_line():
    fit = mm_regression(X, Y, rng=0)
    assert_allclose(
        [*fit.coef, fit.scale, *fit.se],
        [2.028895, 3.001914, 0.584397, 0.274632, 0.033198],
        atol=1e-6,
    )


def test_exact_fit_has_no_inference():
    y = np.r_[2 + 3 * X[:8], 100, -50]
    fit = mm_regression(X[:10], y, rng=0)
    assert_allclose(fit.coef, [2, 3])
    assert (fit.scale, fit.exact_fit) == (0, True)
    assert fit.weights.tolist() == [1] * 8 + [0, 0]
    assert np.isnan(fit.se).all()
    with pytest.raises(InputError, match="exact fit"):
        fit.frb()


def test_frb_counts_the_resamples_that_lack_a_dummy():
    fit = mm_regression(np.column_stack([X, X > 10]), Y, rng=0)
    assert_allclose(fit.coef, [1.936637, 3.024426, -0.317538], atol=1e-6)
    result = fit.frb(9999, rng=0)
    assert result.dropped + len(result.replicates) == 9999
    assert stats.binomtest(result.dropped, 9999, (10 / 12) ** 12).pvalue > 1e-3
    assert result.flags


@pytest.mark.parametrize("unit", [1e-12, 1e12, 1e-100, 1e100])
def test_units_change_nothing(unit):
    plain, scaled = mm_regression(X, Y, rng=0), mm_regression(X, Y * unit, rng=0)
    assert not scaled.exact_fit
    assert_allclose(scaled.se / unit, plain.se, rtol=1e-7)
    assert_allclose(
        np.divide(scaled.frb(rng=0).interval(), unit), plain.frb(rng=0).interval(), rtol=1e-7
    )


def test_zero_residual_has_weight_one():
    fit = mm_regression(np.empty((7, 0)), [-3, -1, -0.5, 0, 0.5, 1, 3], rng=0)
    assert fit.weights[3] == pytest.approx(1)


def test_flat_objective_converges():
    fit = mm_regression(X[:8], [1, 0, 8, 2, 4, 0, 1, 6], rng=0)
    assert fit.converged
    assert_allclose(np.array([np.ones(8), X[:8]]) @ (fit.weights * fit.residuals), 0, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_standard_error_is_never_zero(seed):
    fit = mm_regression(np.column_stack([X[:8], X[:8] > 6]), [0, 2, 2, 9, 5, 6, 5, 4], rng=seed)
    assert all(se > 1e-6 or (np.isnan(se) and fit.flags) for se in fit.se)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.column_stack([X, X**2, X]), Y, "column x3"),
        (np.column_stack([X, np.full(12, 0.1)]), Y, "column x2"),
        (np.eye(3), Y[:3], "3 rows for 4"),
        (np.where(X == 5, np.inf, X), Y, "x1 is inf in row 4"),
        (X, np.where(X == 3, np.nan, Y), "y is nan in row 2"),
        (X, Y[1:], r"\(12, 1\) and \(11,\)"),
    ],
)
def test_bad_data_is_named(x, y, message):
    with pytest.raises(InputError, match=message):
        mm_regression(x, y)


def test_a_formulas_data_may_be_given_by_keyword():
    data = {"x": [1.0, 2, 3, 4, 5, 7], "y": [1.0, 3, 2, 5, 4, 8]}
    by_keyword = mm_regression("y ~ x", data=data, rng=0)
    assert by_keyword.coef.tolist() == mm_regression("y ~ x", data, rng=0).coef.tolist()
    with pytest.raises(InputError, match="give a formula and its data"):
        mm_regression("y ~ x")
