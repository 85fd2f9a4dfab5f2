"""A law's draws agree with its truth, or the law is refused."""

from math import inf, nan

import numpy as np
import pytest
from scipy import stats

from simstudy import catalog
from simstudy.catalog.laws import law
from simstudy.errors import OptionError

RNG = np.random.default_rng


def test_t_with_infinite_df_is_normal():
    t, normal = (
        catalog.iid(RNG(0), 5, dist, "sd", loc=1, scale=2)
        for dist in ({"dist": "t", "df": inf}, "norm")
    )
    assert t.data.tolist() == normal.data.tolist()
    assert t.truth == {"sd": 2}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"dist": "chi2", "df": inf}, "finite df"),
        ({"dist": "f", "dfn": 3, "dfd": inf}, "finite dfd"),
        ({"dist": "t", "df": -inf}, "finite df"),
        ({"dist": "t", "df": inf, "scale": inf}, "finite scale"),
        ({"dist": "norm", "loc": nan}, "finite loc"),
        ({"dist": "truncnorm", "a": nan, "b": 1}, "finite a"),
        ({"dist": "genhalflogistic", "c": 0}, "outside the range"),
        ({"dist": "bernoulli", "p": True}, "must be a number"),
        ({"mixture": [{"weight": True, "dist": "norm"}]}, "laws with weights"),
        ({"dist": "vonmises", "kappa": 2, "loc": 3}, "wrap round.*vonmises_line"),
        ({"dist": "vonmises", "kappa": 2, "scale": 2}, "wrap round"),
        ({"mixture": [{"weight": 1, "dist": "wrapcauchy", "c": 0.5, "loc": 1}]}, "wrap round"),
        (stats.vonmises(2, 3), "wrap round"),
        (stats.levy_stable(1, 0.8, scale=5), "not its draws'"),
        (stats.t(df=inf), "finite df"),
    ],
)
def test_refused(spec, message):
    with pytest.raises(OptionError, match=message):
        law(spec, "errors")


@pytest.mark.parametrize(
    "spec",
    [
        {"dist": "vonmises", "kappa": 2},
        {"dist": "vonmises", "kappa": 2, "loc": 1, "scale": 0.5},
        {"dist": "vonmises_line", "kappa": 2, "loc": 3, "scale": 2},
        {"dist": "wrapcauchy", "c": 0.5},
        {"dist": "truncnorm", "a": 0, "b": inf},
        {"dist": "truncnorm", "a": -inf, "b": 1},
        {"dist": "truncexpon", "b": inf},
        {"dist": "truncpareto", "b": 3, "c": inf},
        {"dist": "truncweibull_min", "c": 2, "a": 1, "b": inf},
        {"dist": "boltzmann", "lambda_": 0.3, "N": inf},
        {"dist": "poisson", "mu": 2, "loc": 0.5},
        pytest.param({"dist": "geom", "p": 1}, marks=pytest.mark.filterwarnings("ignore:divide")),
        {"dist": "levy_stable", "alpha": 1, "beta": 0.8, "loc": 2, "scale": 5},
        stats.gamma(2, scale=3),
    ],
)
def test_the_truth_is_the_median_of_the_draws(spec):
    n = 10_000
    sample = catalog.iid(RNG(0), n, spec, "median")
    least = 0.5 - 4 * 0.5 / np.sqrt(n)  # four standard errors below a half
    assert np.mean(sample.data <= sample.truth["median"]) > least
    assert np.mean(sample.data >= sample.truth["median"]) > least
