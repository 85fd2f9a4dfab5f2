"""Built-in methods name what they estimate, as built-in generators name their truths."""

from functools import partial

import numpy as np
import pytest

import simstudy
from simstudy import catalog
from simstudy.errors import OptionError

RNG = np.random.default_rng


def boot(statistic, **options):
    return partial(catalog.bootstrap, rng=RNG(0), statistic=statistic, resamples=19, **options)


def population(statistic, columns="GPA", **options):
    return partial(
        catalog.population, file="law82", columns=columns, statistic=statistic, **options
    )


BERNOULLI = partial(catalog.iid, dist="bernoulli", p=0.5)
PAIRS = partial(catalog.multivariate_normal, rho=0.5)
AGREEING = [
    (BERNOULLI, catalog.wald, "mean"),
    (BERNOULLI, catalog.wilson, "mean"),
    (BERNOULLI, catalog.clopper_pearson, "mean"),
    (catalog.iid, catalog.mean_t, "mean"),
    (partial(catalog.ar1, phi=0.5), catalog.mean_z, "mean"),
    (catalog.two_samples, catalog.mean_t, "difference"),
    (catalog.two_samples, boot("mean_difference"), "difference"),
    (PAIRS, catalog.normal_correlation, "correlation"),
    (PAIRS, partial(catalog.normal_correlation, interval="plain"), "correlation"),
    (PAIRS, boot("correlation"), "correlation"),
    (partial(PAIRS, target="eigenvalue_share"), boot("eigenvalue_share"), "eigenvalue_share"),
    *(
        (partial(catalog.iid, dist="uniform", target=name), boot(name), name)
        for name in ("mean", "median", "variance", "sd", "min", "max")
    ),
    (partial(catalog.iid, target="quantile", q=0.3), boot("quantile", q=0.3), "quantile"),
    (population("Mean"), catalog.mean_t, "mean"),
    (population("Trimmed-Mean"), boot("TRIMMED_MEAN"), "trimmed_mean"),
    (population("correlation", ["LSAT", "GPA"]), catalog.normal_correlation, "correlation"),
]


@pytest.mark.parametrize(("generator", "method", "name"), AGREEING)
def test_names_agree_and_can_be_replaced(generator, method, name):
    sample = generator(RNG(1), 20)
    estimate = partial(method, sample.data, level=0.9)
    assert list(estimate().names) == list(sample.truth) == [name]
    assert list(estimate(names="mu").names) == list(estimate(names=["mu"]).names) == ["mu"]
    for names in ([], ["mu", "nu"]):
        with pytest.raises(OptionError, match="give one name"):
            estimate(names=names)


def test_a_difference_of_medians_is_not_one_of_means():
    assert list(catalog.two_samples(RNG(0), 5, target="median").truth) == ["median_difference"]


def test_a_users_statistic_is_unnamed():
    sample = population(lambda x: x.mean())(RNG(0), 10)
    assert isinstance(sample.truth, float)
    assert boot(np.median)(sample.data, level=0.9).names is None
    assert list(boot(np.median, names="mu")(sample.data, level=0.9).names) == ["mu"]


def test_several_values_need_a_name_each():
    sample = PAIRS(RNG(0), 10, target="mean")
    assert list(boot("mean")(sample.data, level=0.9).names) == list(sample.truth)
    with pytest.raises(OptionError, match="one for each of the statistic's values: x1, x2"):
        boot("mean", names="mu")(sample.data, level=0.9)


def test_a_config_scores_a_median_against_a_mean_when_asked(tmp_path):
    config = {
        "seed": 1,
        "replications": 3,
        "generator": {"use": "iid", "n": 15},
        "methods": {
            "Median": {"use": "bootstrap", "statistic": "median", "names": "mean"},
            "T": {"use": "mean_t", "names": ["mean"]},
        },
        "report": {"figures": []},
    }
    rows = simstudy.run(config, tmp_path, jobs=1).replications()
    assert rows.estimand.tolist() == ["mean"] * 6
    assert rows.estimate.notna().all()
