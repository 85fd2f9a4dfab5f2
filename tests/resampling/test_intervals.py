import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simstudy import InputError
from simstudy.resampling import BootstrapResult, bootstrap, intervals

BOOT = json.loads((Path(__file__).parent / "fixtures/boot.json").read_text())
KINDS = ("normal", "percentile", "basic", "studentized", "bca")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("level", BOOT["intervals"])
def test_agrees_with_boot_on_its_replicates(kind, level):
    x, replicates = np.array(BOOT["x"]), np.array(BOOT["replicates"])
    own, each = x.std(ddof=1, keepdims=True) / np.sqrt(len(x)), np.sqrt(BOOT["variances"])
    result = BootstrapResult(
        x.mean(),
        replicates,
        influence=bootstrap(x, "mean")._influence,
        errors=lambda: (own, each[:, None]),
    )
    ours, theirs = result.interval(kind, float(level)), BOOT["intervals"][level][kind]
    if kind == "normal" or (kind != "bca" and level != "0.975"):  # no interpolation
        assert_allclose(ours, theirs, rtol=1e-9)
    else:  # boot interpolates on the normal scale, between the same two replicates
        knots = {
            "basic": 2 * x.mean() - replicates,
            "studentized": x.mean() - own * (replicates - x.mean()) / each,
        }.get(kind, replicates)
        assert np.array_equal(*np.sort(knots).searchsorted([ours, theirs]))


@pytest.mark.parametrize("value", [7, 0.1])
@pytest.mark.parametrize("kind", KINDS)
def test_constant_data(kind, value):
    result = bootstrap([value] * 6, "mean", rng=0)
    assert result.se == result.se_mcse == 0
    assert (
        result.interval(kind) == (result.estimate, result.estimate) == pytest.approx((value, value))
    )
    assert "degenerate" in result.flags[0]


def test_equal_jackknife_values():
    result = bootstrap([1, 2, 4, 4, 4, 7, 9], "median", rng=0)
    assert result.acceleration == 0
    assert np.isfinite(result.interval("bca")).all()


def test_ties_up_to_rounding_count_half():
    x = np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    means = np.mean(list(itertools.product(x, repeat=5)), axis=1)
    assert intervals.sides(np.sort(means), x.mean()) == (1372, 3125 - 1372 - 381)
    result = BootstrapResult(x.mean(), means, influence=lambda: np.zeros((5, 1)))
    assert_allclose(result.interval("bca"), result.interval("percentile"))


def test_one_component_without_bca():
    x = [2, 3, 5, 8, 13]
    both = bootstrap(x, lambda x: {"min": x.min(), "mean": x.mean()}, rng=0).interval("bca")
    assert np.isnan([both[0][0], both[1][0]]).all()
    assert_allclose([both[0][1], both[1][1]], bootstrap(x, "mean", rng=0).interval("bca"))
    assert all(flag.startswith("min: ") for flag in both.flags)
    assert "no BCa interval" in both.flags[-1]


def test_two_sample_acceleration():
    x, y = [1, 2, 3, 4, 15], [2, 3, 7]
    assert bootstrap((x, y), "mean_difference").acceleration == pytest.approx(0.0620143, abs=1e-7)
    assert bootstrap((y, x), "mean_difference").acceleration == pytest.approx(-0.0620143, abs=1e-7)


def test_grouped_jackknife_estimates_the_acceleration_of_sorted_data():
    x = np.sort(np.random.default_rng(0).lognormal(sigma=2, size=5000))
    d = x - x.mean()
    exact = (d**3).sum() / (6 * (d**2).sum() ** 1.5)
    assert exact > 10 * 0.002  # so that the check below has something to find
    # Groups add noise of about sqrt(15) / (6 * 1000).
    assert bootstrap(x, "mean", resamples=9).acceleration == pytest.approx(exact, abs=0.002)


def test_too_few_resamples():
    x = np.arange(20.0) ** 2
    assert "too few" in bootstrap(x, "mean", resamples=19, rng=0).flags[0]
    assert not bootstrap(x, "mean", resamples=19, rng=0).interval("basic", 0.9).flags
    assert not bootstrap(x, "mean", resamples=39, rng=0).flags


def test_the_maximum_is_flagged_unless_the_scheme_suits_it():
    x = np.random.default_rng(0).random(50)
    assert "at the edge" in repr(bootstrap(x, "max", rng=0))
    assert not bootstrap(x, "max", scheme="subsampling", rate=1, rng=0).flags
    assert not bootstrap(x, "max", family="uniform", fixed={"loc": 0}, rng=0).flags


def test_studentized_with_zero_standard_errors():
    result = bootstrap([0, 0, 0, 1], "mean", rng=0)
    interval = result.interval("studentized")
    assert not np.isnan(interval).any()
    assert result.zero_se == np.isin(result.replicates, [0, 1]).sum()
    assert f"{result.zero_se:.0f} replicates have a standard error of 0" in interval.flags


def test_standard_errors_by_formula_by_jackknife_and_by_the_user_agree():
    x = np.array([1.0, 2, 3, 4, 15, 7, 6, 0])
    expected = bootstrap(x, "mean", resamples=499, rng=0).interval("studentized")
    for se in (None, lambda x: x.std(ddof=1) / np.sqrt(8)):
        result = bootstrap(x, np.mean, standard_error=se, resamples=499, rng=0)
        assert_allclose(result.interval("studentized"), expected)


@given(st.sampled_from(KINDS), st.sampled_from([1000, 1e-9, -3.0]), st.integers(0, 99))
def test_intervals_follow_a_change_of_units(kind, unit, seed):
    x = np.array([1, 2, 3, 4, 15.0])
    plain = np.array(bootstrap(x, "mean", resamples=999, rng=seed).interval(kind))
    assert_allclose(
        bootstrap(unit * x, "mean", resamples=999, rng=seed).interval(kind), np.sort(unit * plain)
    )


@given(st.sampled_from(KINDS), st.integers(0, 99), st.floats(0.5, 0.99))
def test_p_values_agree_with_intervals(kind, seed, level):
    x = np.random.default_rng(seed).exponential(size=15) - 0.6
    result = bootstrap(x, "mean", resamples=999, rng=seed)
    lower, upper = result.interval(kind, level)
    assert (lower <= 0 <= upper) == (result.p_value(0, kind) >= 1 - level)


def test_monte_carlo_error_of_the_standard_error_is_calibrated():
    x = np.random.default_rng(0).lognormal(size=15)
    results = [bootstrap(x, "variance", resamples=400, rng=seed) for seed in range(1000)]
    spread = np.std([r.se for r in results])
    assert np.mean([r.se_mcse for r in results]) == pytest.approx(spread, rel=3 / np.sqrt(2000))


def test_combinations_and_pickling():
    x = np.random.default_rng(0).exponential(size=(30, 2)) * [1, 100]
    both = bootstrap(x, lambda x: x.mean(axis=0), resamples=999, rng=0)
    direct = bootstrap(x @ [50, -1], "mean", resamples=999, rng=0)
    assert_allclose(both.combine([50, -1]).interval(), direct.interval())
    assert_allclose(np.sqrt(both.covariance.diagonal()), both.se)
    assert_allclose(pickle.loads(pickle.dumps(both)).interval(), both.interval())


def test_bca_is_refused_where_no_jackknife_fits():
    result = bootstrap(np.arange(20.0), "mean", scheme="parametric", rng=0)
    with pytest.raises(InputError, match="needs a jackknife"):
        result.interval("bca")
    assert result.interval() == result.interval("percentile")


def test_plot():
    result = bootstrap(np.random.default_rng(0).normal(size=(20, 3)), "mean", rng=0)
    figure = result.plot("basic")
    drawn = [[line.get_xdata()[0] for line in axes.lines] for axes in figure.axes]
    assert_allclose(drawn, np.transpose([result.estimate, *result.interval("basic")]))
