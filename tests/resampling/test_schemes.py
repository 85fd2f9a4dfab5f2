import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from simstudy import InputError
from simstudy.resampling import bootstrap


def resamples(data, **options):
    return bootstrap(data, lambda x: x, resamples=2000, rng=0, **options).replicates


def test_rows_are_uniform_and_independent():
    rows = resamples(np.arange(7)).astype(int)
    assert stats.chisquare(np.bincount(rows.ravel())).pvalue > 1e-3
    for a, b in ((rows[:, 0], rows[:, 3]), (rows[:-1, 6], rows[1:, 0])):  # halves of one word
        assert stats.chisquare(np.bincount(7 * a + b)).pvalue > 1e-3


@pytest.mark.parametrize("scheme", ["moving_blocks", "circular_blocks", "stationary_blocks"])
def test_blocks(scheme):
    rows = resamples(np.arange(1, 8), scheme=scheme, block_length=3)
    assert rows.shape == (2000, 7)
    assert set(rows.ravel()) == set(range(1, 8))
    follows = np.diff(rows) % 7 == 1
    if scheme == "stationary_blocks":
        assert stats.binomtest(follows.sum(), follows.size, 2 / 3 + 1 / 21).pvalue > 1e-3
    else:
        assert follows[:, [0, 1, 3, 4]].all()
        assert (rows[:, 0].max() == 5) == (scheme == "moving_blocks")


def test_bca_on_blocks_deletes_blocks():
    x = np.random.default_rng(0).exponential(size=60)
    blocks = bootstrap(x, "mean", scheme="circular_blocks", block_length=5)
    assert blocks.acceleration == pytest.approx(
        bootstrap(x.reshape(12, 5).mean(axis=1), "mean").acceleration
    )


def test_strata_keep_their_sizes():
    stratum = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [2, 2, 20]))
    rows = resamples(np.arange(24), strata=stratum).astype(int)
    assert (stratum[rows] == stratum).all()
    assert len(set(rows.ravel())) == 24


def test_clusters_come_whole():
    frame = pd.DataFrame({"site": [*"abcbcc"], "y": [1.0, 10, 100, 10, 100, 100]})
    counts = bootstrap(
        frame,
        lambda d: [(d.y == y).sum() for y in (1, 10, 100)],
        clusters="site",
        resamples=99,
        rng=0,
    )
    drawn = counts.replicates / [1, 2, 3]
    assert (drawn % 1 == 0).all()
    assert (drawn.sum(axis=1) == 3).all()
    assert bootstrap(frame, "mean", clusters="site").estimate == frame.y.mean()


def test_subsamples_have_no_repeats():
    result = bootstrap(
        np.arange(9), lambda x: len(x) - len(set(x)), scheme="subsampling", m=6, rate=1
    )
    assert not result.replicates.any()


def test_the_fitted_normal_keeps_a_negative_or_zero_covariance():
    for y in ([3.0, 2, 2.5, 0], [1.0, -1, -1, 1]):
        x = np.c_[[0.0, 1, 2, 3], y]
        drawn = resamples(x, scheme="parametric").reshape(-1, 2)
        assert np.cov(drawn.T) == pytest.approx(np.cov(x.T), abs=0.08)


def series(rng):
    return signal.lfilter([1], [1, -0.5], rng.normal(size=1050))[50:]


def clustered(rng):
    return rng.normal(size=len(CLUSTER)) + rng.normal(size=80)[CLUSTER]


def line(rng, spread):
    x = rng.uniform(0, 2, 200)
    return np.c_[x, 1 + 3 * x + spread(x) * rng.normal(size=200)]


def sampler(x, rng):
    return rng.normal(x.mean(), x.std(), len(x))


CLUSTER, STRATUM = np.repeat(np.arange(80), 2 + np.arange(80) % 5), np.arange(150) % 3
BLOCKS = [
    {"scheme": f"{kind}_blocks", "block_length": 20}
    for kind in ("moving", "circular", "stationary")
]
SUITED = [
    (lambda rng: rng.exponential(size=60), "mean", 1, {}, "studentized"),
    (lambda rng: rng.exponential(size=200), "mean", 1, {}, "bca"),
    (
        lambda rng: rng.exponential(size=100),
        "median",
        np.log(2),
        {"family": "expon", "fixed": {"loc": 0}},
        "normal",
    ),
    (lambda rng: rng.poisson(3, 100), "mean", 3, {"family": "poisson"}, None),
    (lambda rng: rng.normal(size=100), "mean", 0, {"scheme": sampler}, None),
    (lambda rng: rng.normal(10 * STRATUM), "mean", 10, {"strata": STRATUM}, None),
    (clustered, "mean", 0, {"clusters": CLUSTER}, None),
    *((series, "mean", 0, options, None) for options in BLOCKS),
    (lambda rng: line(rng, np.ones_like), "least_squares", 3, {"scheme": "residual"}, None),
    (lambda rng: line(rng, np.square), "least_squares", 3, {"scheme": "wild"}, None),
    (lambda rng: line(rng, np.square), "least_squares", 3, {"scheme": "pairs"}, None),
    (lambda rng: rng.random(1000), "max", 1, {"scheme": "m_out_of_n", "rate": 1}, None),
    (lambda rng: rng.random(1000), "max", 1, {"scheme": "subsampling", "rate": 1}, None),
    (
        lambda rng: rng.normal(size=200),
        "mean",
        0,
        {"scheme": "subsampling", "rate": 0.5, "m": 100},
        None,
    ),
]


@pytest.mark.parametrize(("draw", "statistic", "truth", "options", "kind"), SUITED)
def test_each_scheme_covers_on_data_that_it_is_meant_for(draw, statistic, truth, options, kind):
    """The intervals are asymptotic: the true coverage may be within 0.02 of nominal."""
    rng, hits, count = np.random.default_rng(1), 0, 600
    for _ in range(count):
        lower, upper = bootstrap(draw(rng), statistic, resamples=199, rng=rng, **options).interval(
            kind, 0.9
        )
        hits += np.ravel(lower)[-1] <= truth <= np.ravel(upper)[-1]
    assert stats.binom.ppf(0.001, count, 0.88) <= hits <= stats.binom.ppf(0.999, count, 0.92)


@pytest.mark.parametrize("ids", [np.arange(12) + 5, np.arange(12) / 4, [*"abcdefghijkl"]])
def test_a_cluster_drawn_twice_is_two_clusters(ids):
    frame = pd.DataFrame({"id": np.tile(ids, 3), "y": np.tile(np.arange(12.0) ** 2, 3)})
    grouped, plain = (
        bootstrap(frame, statistic, clusters="id", new_ids=True, resamples=30, rng=0).replicates
        for statistic in (lambda d: d.groupby("id").y.mean().mean(), lambda d: d.y.mean())
    )
    assert np.allclose(grouped, plain)
    with pytest.raises(InputError, match="new_ids: is needed"):
        bootstrap(frame, lambda d: d.groupby("id").y.mean().mean(), clusters="id", rng=0)
    kept = bootstrap(
        frame, lambda d: d.id.isin(ids).mean(), clusters="id", new_ids=False, resamples=9
    )
    assert (kept.replicates == 1).all()


def test_too_few_units_are_flagged_and_labels_must_line_up():
    y, index = pd.Series(np.random.default_rng(0).normal(size=60)), np.arange(60)
    assert "too few clusters" in bootstrap(y, "mean", clusters=index % 3).flags[0]
    assert "too few rows in the strata" in bootstrap(y, "mean", strata=index // 2).flags[0]
    assert not bootstrap(y, "mean", clusters=index // 2).flags
    assert "one row" in bootstrap((y, [1.0]), "mean_difference").flags[0]
    with pytest.raises(InputError, match="another index"):
        bootstrap(y, "mean", strata=pd.Series(index % 2, index + 1))


def test_parametric_replicates_that_miss_the_estimate():
    rng = np.random.default_rng(0)
    top = bootstrap(rng.uniform(size=50), "max", family="uniform", fixed={"loc": 0}, rng=0)
    assert top.interval() == top.interval("basic")
    unsuited = bootstrap(rng.lognormal(size=400), "median", family="norm", rng=0)
    assert "leaves out the estimate" in unsuited.interval("percentile").flags[0]
