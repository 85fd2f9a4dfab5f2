import numpy as np
import pytest

from simstudy import InputError
from simstudy.resampling import bootstrap

X = np.random.default_rng(0).beta(2, 5, 40)


def fitted(x, family, **options):
    return bootstrap(x, "mean", family=family, resamples=20, rng=0, **options).fitted[0]


@pytest.mark.parametrize("family", ["gamma", "lognorm", "expon", "weibull_min", "pareto", "beta"])
def test_a_natural_origin_is_kept(family):
    assert fitted(X, family)["loc"] == 0


def test_fits_have_their_closed_forms():
    assert fitted(X, "lognorm")["s"] == pytest.approx(np.log(X).std())
    assert fitted(X, "beta")["scale"] == 1
    assert fitted(X, "uniform")["loc"] == X.min()
    assert fitted(X, "expon", fixed={"loc": None})["loc"] == X.min()
    assert fitted(X, "expon", fixed={"scale": 2}) == {"loc": 0, "scale": 2}


@pytest.mark.parametrize("family", ["gamma", "lognorm", "weibull_min", "beta"])
def test_data_outside_the_support_is_refused(family):
    with pytest.raises(InputError, match="loc=free"):
        fitted(X - 0.2, family)


@pytest.mark.parametrize(
    ("name", "meant"), [("weibull", "weibull_min"), ("lnorm", "lognorm"), ("chisq", "chi2")]
)
def test_a_name_from_r_suggests_the_same_law(name, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        bootstrap([1.0, 2.0, 4.0], "mean", family=name)
