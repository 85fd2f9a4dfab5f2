import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from simstudy import InputError, catalog
from simstudy.catalog.laws import law
from simstudy.resampling.families import parameter_names

MIXTURE = {"mixture": [{"weight": 0.8, "dist": "norm"}, {"weight": 0.2, "dist": "expon", "loc": 4}]}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ends(estimate):
    return estimate.lower, estimate.upper


@pytest.mark.parametrize("ones", [0, 1, 7, 20])
def test_proportions_equal_scipy(ones):
    data, test = np.arange(20) < ones, stats.binomtest(ones, 20)
    assert_allclose(ends(catalog.wilson(data, 0.9)), test.proportion_ci(0.9, "wilson"), atol=1e-12)
    assert_allclose(
        ends(catalog.clopper_pearson(data, 0.9)), test.proportion_ci(0.9, "exact"), atol=1e-10
    )


def test_means_and_correlation_equal_scipy(rng):
    x, y = rng.normal(size=12), 5 * rng.normal(size=12)
    for ours, test in (
        (catalog.mean_t(x, 0.9, null=1), stats.ttest_1samp(x, 1)),
        (catalog.mean_t((x, y[:7]), 0.9), stats.ttest_ind(x, y[:7], equal_var=False)),
    ):
        assert_allclose([*ends(ours), ours.p_value], [*test.confidence_interval(0.9), test.pvalue])
    assert_allclose(ends(catalog.mean_z(x, 0.9)), stats.norm.interval(0.9, x.mean(), stats.sem(x)))
    assert_allclose(
        ends(catalog.normal_correlation(np.c_[x, y], 0.9)),
        stats.pearsonr(x, y).confidence_interval(0.9),
    )


def test_least_squares(rng):
    x, y = 100 * rng.normal(size=(15, 1)), rng.normal(size=15)
    line, ours = stats.linregress(x[:, 0], y), catalog.least_squares((x, y), 0.95)
    assert_allclose([*ours.se, ours.p_value[1]], [line.intercept_stderr, line.stderr, line.pvalue])
    # HC3 is the sum of squares of the changes that deleting each row makes.
    changes = [
        np.polyfit(np.delete(x, i), np.delete(y, i), 1)[::-1] - ours.estimate for i in range(15)
    ]
    assert_allclose(catalog.least_squares((x, y), 0.95, "HC3").se, np.linalg.norm(changes, axis=0))


@pytest.mark.parametrize("dist", [MIXTURE, {"dist": "gamma", "a": 3, "scale": 2}])
@pytest.mark.parametrize(
    ("target", "statistic"),
    [
        ("mean", np.mean),
        ("median", np.median),
        ("sd", np.std),
        ("quantile", lambda x: np.quantile(x, 0.9)),
    ],
)
def test_the_truth_is_what_a_large_sample_shows(rng, dist, target, statistic):
    sample = catalog.iid(rng, 400_000, dist, target, q=0.9)
    assert statistic(sample.data) == pytest.approx(
        sample.truth[target], abs=0.008 * sample.data.std() * 2
    )


def test_other_generators(rng):
    series = catalog.ar1(rng, 100_000, 0.7, mean=2, innovations="expon").data
    assert_allclose(
        [series.mean(), np.corrcoef(series[1:], series[:-1])[0, 1]], [2, 0.7], atol=0.035
    )
    starts = [catalog.ar1(rng, 1, 0.9).data[0] for _ in range(2000)]
    assert np.var(starts) == pytest.approx(1 / (1 - 0.81), rel=0.1)
    normal = catalog.multivariate_normal(rng, 100_000, [[4, -1], [-1, 1]])
    assert np.corrcoef(normal.data.T)[0, 1] == pytest.approx(normal.truth["correlation"], abs=0.01)
    two = catalog.two_samples(rng, 3, 5, {"dist": "expon", "scale": 3}, "uniform")
    assert ([len(x) for x in two.data], two.truth) == ([3, 5], {"difference": 2.5})
    everyone = catalog.population(rng, 82, "law82", ["lsat", "GPA"], "correlation", replace=False)
    assert np.corrcoef(everyone.data.T)[0, 1] == pytest.approx(everyone.truth["correlation"])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("normal", "Did you mean 'norm'"),
        ({"dist": "t"}, "needs df"),
        ({"dist": "norm", "sd": 2}, "it has loc, scale"),
        ({"dist": "t", "df": -1}, "outside the range"),
        ({"mixture": MIXTURE["mixture"][:1]}, "add up to 0.8"),
    ],
)
def test_bad_laws(spec, message):
    with pytest.raises(InputError, match=message):
        law(spec, "errors")


def test_a_truth_that_does_not_exist(rng):
    with pytest.raises(InputError, match="no finite mean"):
        catalog.iid(rng, 5, "cauchy")


def test_fixed_predictors_and_the_regression_bootstrap(tmp_path):
    import simstudy

    config = {
        "seed": 1,
        "replications": 5,
        "factors": {"fixed_predictors": [True, False]},
        "generator": {"use": "linear_model", "n": 20, "coefficients": [0, 2]},
        "methods": {
            "X": lambda data: simstudy.Estimate(
                [data[0].sum(), data[1].sum()], names=["beta0", "beta1"]
            ),
            "Wild": {"use": "bootstrap", "statistic": "least_squares", "scheme": "wild"},
            "LS": "least_squares",
        },
        "report": {"figures": []},
    }
    rows = simstudy.run(config, tmp_path, jobs=1).replications()
    distinct = (
        rows.query("method == 'X'").groupby(["fixed_predictors", "estimand"]).estimate.nunique()
    )
    assert distinct.tolist() == [5, 5, 1, 5]
    assert_allclose(rows.query("method == 'Wild'").estimate, rows.query("method == 'LS'").estimate)


@pytest.mark.filterwarnings("ignore")
def test_every_family_draws_as_scipy_does():
    from scipy.stats._distr_params import distcont, distdiscrete

    slow = {"studentized_range", "ksone", "kstwo", "gausshyper"}  # drawn by root finding
    circular = {"vonmises", "vonmises_line", "wrapcauchy"}  # SciPy wraps them if they are moved
    tried = set()
    for name, shapes in distcont + distdiscrete:
        if isinstance(name, str) and name not in slow and all(map(np.isscalar, shapes)):
            family = getattr(stats, name)
            values = shapes if name in circular else [*shapes, 3, 2.5]
            parameters = dict(zip(parameter_names(family), values, strict=False))
            ours = law({"dist": name, **parameters}, "dist")
            for size in (2, (2, 2)):
                draws = [
                    frozen.rvs(size=size, random_state=np.random.default_rng(5))
                    for frozen in (ours, family(**parameters))
                ]
                np.testing.assert_array_equal(*draws, err_msg=name)
            tried.add(name)
    assert len(tried) > 100
