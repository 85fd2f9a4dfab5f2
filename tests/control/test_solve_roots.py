"""The search, with draws from known curves in place of the engine."""

from functools import cache

import numpy as np
import pytest
from scipy import optimize, special

from simstudy.control.curve import Problem, Reading
from simstudy.control.roots import Search

BUDGET = 24_000


@cache
def power(n, delta):
    """Of the two-sided two-sample t test, but for rejections on the wrong side."""
    df = 2 * n - 2
    miss = special.nctdtr(df, delta * np.sqrt(n / 2), special.stdtrit(df, 0.975))
    return 1 - float(np.nan_to_num(miss))


def width(n):
    """The mean and the standard deviation of the width of a t interval for a normal mean."""
    mean = np.sqrt(2 / (n - 1)) * np.exp(special.gammaln(n / 2) - special.gammaln((n - 1) / 2))
    factor = 2 * special.stdtrit(n - 1, 0.975) / np.sqrt(n)
    return factor * mean, factor * np.sqrt(1 - mean**2)


def solved(problem, curve, seed):
    rng, search, totals = np.random.default_rng(seed), Search(problem), {}
    while search.requests:
        readings = {}
        for level, count in search.requests.items():
            assert problem.low <= level <= problem.high
            assert not problem.whole or level == int(level)
            total, done = totals.get(level, (0, 0))
            if problem.is_share:
                total += rng.binomial(count - done, curve(level))
                spread = np.sqrt(total / count * (1 - total / count))
            else:
                mean, spread = curve(level)
                total += rng.normal((count - done) * mean, spread * np.sqrt(count - done))
            totals[level] = total, count
            readings[level] = Reading(total / count, spread / np.sqrt(count), count)
        search.tell(readings)
    return search


def study(problem, curve, seeds=200):
    """The coverage, the root mean squared error and the mean number of replications."""

    def excess(level):
        return (curve(level) if problem.is_share else curve(level)[0]) - problem.target

    truth = optimize.brentq(excess, problem.low, problem.high)
    searches = [solved(problem, curve, seed) for seed in range(seeds)]
    estimate, lower, upper = np.array([search.root[:3] for search in searches]).T
    coverage = np.mean((lower <= truth) & (truth <= upper))
    return coverage, np.sqrt(np.mean((estimate - truth) ** 2)), np.mean([s.spent for s in searches])


def shares(low, high, target, whole):
    return Problem(low, high, target, whole, is_share=True, budget=BUDGET)


SHAPES = {
    "sample size": (shares(10, 500, 0.8, True), lambda n: power(n, 0.3)),
    "wide range": (shares(2, 100_000, 0.95, True), lambda n: power(n, 0.3)),
    "effect": (shares(0, 2, 0.8, False), lambda delta: power(50, delta)),
    "small n": (shares(2, 100, 0.8, True), lambda n: power(n, 2.0)),
    "falling": (shares(10, 500, 0.1, True), lambda n: 1 - power(n, 0.3)),
    "width": (Problem(5, 1000, 0.4, True, False, BUDGET), width),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_interval_covers_the_root(shape):
    coverage, _, spent = study(*SHAPES[shape])
    assert 0.92 <= coverage <= 0.98
    assert spent <= 1.01 * BUDGET


def test_the_error_is_near_the_binomial_limit():
    slope = power(175.9, 0.3) - power(174.9, 0.3)
    limit = np.sqrt(0.8 * 0.2 / BUDGET) / slope  # with every replication at the root itself
    assert study(*SHAPES["sample size"])[1] < 1.15 * limit  # 200 seeds know it to 5%


def test_coarse_whole_numbers_widen_the_interval():
    assert study(Problem(2, 100, 2.8, True, False, BUDGET), width, seeds=50)[0] >= 0.92


def test_a_target_out_of_the_range_costs_little():
    search = solved(shares(10, 50, 0.8, True), lambda n: power(n, 0.3), 0)
    assert np.isnan(search.root.estimate)
    assert "out of the range" in search.root.note
    assert search.spent < BUDGET / 20


def test_a_measure_that_does_not_vary():
    root = solved(Problem(0.1, 50, 0.3, False, False, BUDGET), lambda x: (x**-0.5, 0), 0).root
    assert root.lower <= 1 / 0.09 <= root.upper < root.lower + 0.01


def test_a_root_beside_levels_that_fail():
    def curve(n):
        return (np.nan, 1) if n < 8 else width(n)

    root = solved(Problem(2, 2000, width(9.5)[0], True, False, BUDGET), curve, 0).root
    assert 9 < root.estimate < 10


def test_a_second_crossing_is_reported():
    root = solved(shares(-2, 2, 0.8, False), lambda delta: power(50, abs(delta)), 0).root
    assert "more than once" in root.note


@pytest.mark.parametrize("curve", [lambda x: 0.8, lambda x: float(x > 7.5), lambda x: 0.0])
@pytest.mark.parametrize(("low", "high", "whole"), [(7, 8, True), (0, 20, True), (-5, 9, False)])
def test_flat_curves_and_steps_end_in_an_answer_or_a_note(curve, low, high, whole):
    for seed in range(5):
        root = solved(shares(low, high, 0.8, whole), curve, seed).root
        assert root.note or low <= root.lower <= root.estimate <= root.upper <= high


def with_random_setups(problem, shift, error, seed):
    """The root for a one-sided z test whose critical value is drawn afresh at each level."""
    rng = np.random.default_rng([seed, 1])
    curve = cache(lambda n: special.ndtr(shift * np.sqrt(n) - rng.normal(1.96, error)))
    search, totals = Search(problem), {}
    while search.requests:
        readings = {}
        for level, count in search.requests.items():
            total, done = totals.get(level, (0, 0))
            total += rng.binomial(count - done, curve(level))
            totals[level], share = (total, count), total / count
            readings[level] = Reading(share, np.sqrt(share * (1 - share) / count), count)
        search.tell(readings)
    return search.root


@pytest.mark.parametrize(("shift", "error"), [(0.3, 0.04), (0.3, 0.2), (0.8, 0.04)])
def test_the_interval_allows_for_a_setup_at_each_level(shift, error):
    problem = Problem(5, 300, 0.8, True, True, BUDGET, setup_varies=True)
    truth = ((1.96 + special.ndtri(0.8)) / shift) ** 2
    roots = [with_random_setups(problem, shift, error, seed) for seed in range(100)]
    # Three standard errors below 0.95.
    assert np.mean([root.lower < truth < root.upper for root in roots]) > 0.885


def test_too_few_random_setups_give_no_interval():
    problem = Problem(5, 10, 0.8, True, True, BUDGET, setup_varies=True)
    root = with_random_setups(problem, 1, 0.04, seed=0)
    assert 5 < root.estimate < 10
    assert np.isnan([root.lower, root.upper]).all()
    assert "no interval" in root.note
