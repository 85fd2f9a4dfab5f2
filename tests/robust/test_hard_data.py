import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simstudy.robust import mm_regression


def simulate(seed, n, k):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, k))
    return x, 1 + x.sum(axis=1) + rng.normal(size=n)


@given(
    st.integers(0, 999),
    st.sampled_from([60, 301, 5000]),
    st.sampled_from([1e3, 1e8, 1e15]),
    st.booleans(),
)
def test_nearly_half_the_rows_bad(seed, n, far, leverage):
    x, y = simulate(seed, n, 2)
    bad = int(0.45 * n)
    y[:bad] += far * (1 + np.random.default_rng(seed).random(bad))
    x[:bad, 0] += leverage * np.sqrt(far)
    fit = mm_regression(x, y, rng=seed)
    assert fit.converged
    assert not fit.weights[:bad].any()
    assert (abs(fit.coef - 1) < 6 / np.sqrt(n - bad)).all()


@given(st.integers(0, 999))
def test_scaled_offset_and_nearly_collinear_columns(seed):
    x, y = simulate(seed, 80, 3)
    plain = mm_regression(x, y, rng=seed)
    awkward = np.column_stack(
        [1e-9 * x[:, 0], 1.7e9 + 1e2 * x[:, 1], 1e9 * (x[:, 0] + 1e-6 * x[:, 2])]
    )
    fit = mm_regression(awkward, y + 1e7, rng=seed)
    assert_allclose(fit.residuals, plain.residuals, atol=1e-5)
    assert_allclose(fit.se[2] * 1e2, plain.se[2], rtol=1e-4)
    assert_allclose(
        np.array(fit.frb(rng=0).interval())[:, 2] * 1e2,
        np.array(plain.frb(rng=0).interval())[:, 2],
        rtol=1e-4,
    )


@pytest.mark.parametrize("n", [200, 30_000])
@pytest.mark.parametrize("seed", range(3))
def test_rare_levels_each_with_an_outlier(n, seed):
    x, y = simulate(seed, n, 1)
    level = np.minimum(np.arange(n) // 5, 4)  # four levels of five rows
    y += 30 * (level < 4)
    y[:20:5] += 500
    fit = mm_regression(np.column_stack([x, level[:, None] == np.arange(4)]), y, rng=seed)
    assert (abs(fit.coef[2:] - 30) < 2.5).all()
    assert not fit.weights[:20:5].any()


@given(st.integers(0, 999), st.sampled_from([25, 3000]), st.sampled_from([0, 1e6]), st.booleans())
def test_exact_fits(seed, n, offset, flat):
    x, y = simulate(seed, n, 2)
    x = offset + np.round(x, 1)
    coef = np.zeros(3) if flat else np.array([0.1, 0.7, -0.3])
    on_plane = np.arange(n) % 5 < 3
    fit = mm_regression(
        x, coef[0] + (x - offset) @ coef[1:] + np.where(on_plane, 0, 10 + y), rng=seed
    )
    assert fit.exact_fit
    assert_allclose(fit.coef[1:], coef[1:], atol=1e-8)
    assert fit.weights.tolist() == on_plane.tolist()


@given(st.integers(0, 9999))
def test_ties_give_a_solution_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    x, y = np.arange(20) % 4, rng.integers(0, 4, 20)
    fit = mm_regression(x, y, rng=seed)
    assert np.isfinite(fit.coef).all()
    assert fit.flags or (fit.se > 1e-3).all()
    assert not fit.converged or abs(fit.weights @ fit.residuals) < 1e-6


def test_subsets_find_the_minimum_that_all_rows_do(monkeypatch):
    x, y = simulate(0, 6000, 5)
    x[:1800, 0] += 8
    fit = mm_regression(x, y, rng=0)
    monkeypatch.setattr("simstudy.robust.search._LARGE", 10_000)
    assert_allclose(fit.s_coef, mm_regression(x, y, rng=1).s_coef, atol=1e-7)


def test_no_resamples_by_n_array():
    code = """
import resource, numpy as np
from simstudy.robust import mm_regression
x = np.random.default_rng(0).normal(size=(100_000, 4))
mm_regression(x[:50, 1:], x[:50, 0]).frb()
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
mm_regression(x[:, 1:], x[:, 0]).frb(999).interval()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)
"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) < 1.3


@pytest.mark.parametrize(("n", "p"), [(300, 20), (1000, 50), (5000, 30)])
def test_bad_leverage_points_among_many_predictors(n, p):
    """No random start is likely to be clean here."""
    rng = np.random.default_rng(n)
    x = rng.normal(size=(n, p - 1))
    y = 1 + x.sum(axis=1) + rng.normal(size=n)
    bad = rng.permutation(n)[: 3 * n // 10]
    x[bad, 3] += 10
    y[bad] += 100
    fit = mm_regression(x, y, rng=rng)
    assert (abs(fit.coef - 1) < 5 * fit.se).all()
    assert (fit.weights[bad] == 0).all()


@pytest.mark.parametrize(("levels", "size", "bad"), [(30, 10, 2), (40, 5, 1)])
@pytest.mark.parametrize("seed", range(4))
def test_many_levels_each_with_outliers(levels, size, bad, seed):
    """Nearly every start takes some level's value from one of its outliers."""
    x, y = simulate(seed, levels * size, 1)
    level, place = np.divmod(np.arange(levels * size), size)
    y[place < bad] += 30
    fit = mm_regression(np.column_stack([x, level[:, None] == np.arange(1, levels)]), y, rng=seed)
    assert not fit.weights[place < bad].any()
