import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from simstudy.resampling.draws import count_blocks
from simstudy.robust import frb, mm_regression

STACKLOSS = json.loads((Path(__file__).parent / "fixtures/stackloss_frb.json").read_text())


@pytest.fixture(scope="module")
def fit():
    return mm_regression(STACKLOSS["x"], STACKLOSS["y"], rng=0)


def test_stackloss_fit(fit):
    for name in ("coef", "scale", "se", "s_coef"):
        assert_allclose(getattr(fit, name), STACKLOSS[name], rtol=1e-6)
    assert_allclose(fit.frb(rng=0).acceleration, STACKLOSS["acceleration"], rtol=1e-6)


@pytest.mark.parametrize("term", ["exact", "published"])
def test_stackloss_replicates(fit, term, monkeypatch):
    counts = np.array([np.bincount(i, minlength=21) for i in STACKLOSS["indices"]], float)
    monkeypatch.setattr(frb, "count_blocks", lambda *_: [(0, counts.T.copy())])
    shifts = fit.frb(4, scale_term=term).replicates - fit.coef
    assert_allclose(shifts, STACKLOSS[f"shifts_{term}"], rtol=1e-6)


def test_influence_is_the_derivative_of_the_iterated_estimator():
    rng = np.random.default_rng(0)
    n = 40
    x = np.column_stack([np.ones(n), rng.normal(size=n), 50 * rng.random(n)])
    y = x @ [1, -2, 0.1] + rng.exponential(size=n)
    fit = mm_regression(x[:, 1:], y, rng=0)

    def refit(weights):
        def equations(theta):
            s, scale, m = theta[:3], theta[3], theta[4:]
            v, u = (y - x @ s) / scale / 1.54764, (y - x @ m) / scale / 4.685061
            t0, t1 = np.clip(1 - v**2, 0, None), np.clip(1 - u**2, 0, None)
            scale_equation = weights @ (1 - t0**3) / weights.sum() - (n - 3) / (2 * n)
            return [*(weights * t0**2 * v @ x), scale_equation, *(weights * t1**2 * u @ x)]

        return optimize.root(equations, [*fit.s_coef, fit.scale, *fit.coef], tol=1e-14).x[4:]

    differences = [(refit(1 + 1e-4 * e) - refit(1 - 1e-4 * e)) / 2e-4 for e in np.eye(n)]
    assert_allclose(fit.influence / fit.se, differences / fit.se, atol=1e-5)


def test_only_the_exact_scale_term_is_right_under_skewed_errors():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(1000):
        fit = mm_regression(rng.normal(size=(400, 3)), rng.exponential(size=400), rng=rng)
        errors = [fit.frb(199, scale_term=term, rng=rng).se[0] for term in ("exact", "published")]
        found.append([fit.coef[0], *errors])
    intercept, exact, published = np.transpose(found)
    # The standard deviation of 1,000 estimates is known to 2.2%; allow three times that.
    assert exact.mean() / intercept.std() == pytest.approx(1, abs=0.067)
    assert published.mean() / intercept.std() < 0.55


@pytest.mark.parametrize("n", [7, 256, 701])
def test_counts_are_multinomial(n):
    counts = np.vstack([block for _, block in count_blocks(np.random.default_rng(0), n, 4000)])
    assert (counts.sum(axis=0) == n).all()
    assert stats.chisquare(counts.sum(axis=1)).pvalue > 1e-3
    observed = np.bincount(np.minimum(counts[-1], 3).astype(int))
    expected = np.diff([0, *stats.binom.cdf([0, 1, 2], n, 1 / n), 1]) * 4000
    assert stats.chisquare(observed, expected).pvalue > 1e-3
