import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from simstudy import InputError
from simstudy.resampling import bootstrap, jackknife
from simstudy.resampling.components import principal_component
from simstudy.resampling.moments import moments


def first_loading(x):
    vector = np.linalg.svd(x - x.mean(axis=0))[2][0]
    return vector * np.sign(vector[abs(vector).argmax()])


REFERENCES = [
    ("mean", {}, lambda x: x.mean(axis=0)),
    ("median", {}, lambda x: np.median(x, axis=0)),
    ("quantile", {"q": 0.9}, lambda x: np.quantile(x, 0.9, axis=0)),
    ("quantile", {"q": [0, 0.3, 1]}, lambda x: np.quantile(x, [0, 0.3, 1], axis=0).ravel()),
    ("trimmed_mean", {"trim": 0.2}, lambda x: stats.trim_mean(x, 0.2)),
    ("variance", {}, lambda x: x.var(axis=0, ddof=1)),
    ("sd", {}, lambda x: x.std(axis=0, ddof=1)),
    ("min", {}, lambda x: x.min(axis=0)),
    ("max", {}, lambda x: x.max(axis=0)),
    ("correlation", {}, lambda x: np.corrcoef(x.T)[0, 1]),
    (
        "eigenvalue_share",
        {},
        lambda x: (s := np.linalg.svd(x - x.mean(axis=0))[1] ** 2)[0] / s.sum(),
    ),
    ("loadings", {}, first_loading),
    (
        "least_squares",
        {},
        lambda x: np.linalg.lstsq(np.c_[np.ones(len(x)), x[:, :-1]], x[:, -1])[0],
    ),
]


@pytest.mark.parametrize(("name", "options", "reference"), REFERENCES)
@given(seed=st.integers(0, 999), n=st.integers(15, 40), k=st.integers(1, 4))
def test_built_ins_equal_plain_functions(name, options, reference, seed, n, k):
    k = 2 if name == "correlation" else max(k, 2) if name[0] in "el" else k
    x = np.random.default_rng(seed).normal(size=(n, k)) * [1, 100, 0.01, 3][:k] + 10
    x = x[:, 0] if k == 1 else x
    ours, plain = (
        bootstrap(x, name, resamples=12, rng=seed, **options),
        bootstrap(x, reference, resamples=12, rng=seed),
    )
    assert_allclose(ours.estimate, plain.estimate, rtol=1e-6, atol=1e-9)
    assert_allclose(ours.replicates, plain.replicates, rtol=1e-6, atol=1e-9)


def test_vectorized_functions_and_several_samples():
    samples = tuple(np.random.default_rng(0).normal(size=n) for n in (5, 8, 11))

    def contrast(a, b, c, axis=0):
        return a.mean(axis) + np.median(b, axis) - c.max(axis)

    plain, fast = (
        bootstrap(samples, contrast, vectorized=v, resamples=99, rng=1) for v in (False, True)
    )
    assert_allclose(fast.replicates, plain.replicates)
    assert fast.acceleration == pytest.approx(plain.acceleration)


def test_rows_stay_together():
    x = np.arange(1.0, 21)
    assert (bootstrap(np.c_[x, 2 * x], "correlation", rng=0).replicates == 1).all()


def test_censored_rows_in_a_data_frame():
    frame = pd.DataFrame(
        {"time": [3.0, 5, 8, 9, 12, 20], "state": ["dead", "alive"] * 3}, index=[*"abcdef"]
    )

    def rate(rows):
        assert rows.merge(frame).shape == rows.shape
        return (rows.state == "dead").sum() / rows.time.sum()

    coded = np.c_[frame.time, frame.state == "dead"]
    expected = bootstrap(coded, lambda x: x[:, 1].sum() / x[:, 0].sum(), resamples=50, rng=0)
    assert_allclose(bootstrap(frame, rate, resamples=50, rng=0).replicates, expected.replicates)


def test_the_data_is_left_alone_and_undefined_replicates_are_counted():
    x = np.array([[3.0, 1], [1, 2], [2, 4]])
    bootstrap(x, "median", rng=0).interval("studentized")
    assert x[:, 0].tolist() == [3, 1, 2]
    result = bootstrap(x, "correlation", rng=0)
    assert stats.binomtest(result.dropped, 9999, 1 / 9).pvalue > 1e-3
    assert f"{result.dropped} resamples were dropped" in result.flags[0]


def test_memory_does_not_grow_with_resamples_times_n():
    x = np.random.default_rng(0).exponential(size=200_000)
    bootstrap(x[:9], "mean")
    tracemalloc.start()
    lower, upper = bootstrap(x, "mean", rng=0).interval("bca")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * x.nbytes
    assert upper - lower == pytest.approx(2 * 1.96 * stats.sem(x), rel=0.04)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scheme": "parametric"},
        {"scheme": "wild"},
        {"scheme": "residual"},
        {"strata": np.arange(31) % 3},
        {"clusters": np.arange(31) % 7},
        {"scheme": "moving_blocks", "block_length": 4},
        {"scheme": "stationary_blocks", "block_length": 2.5},
        {"scheme": "subsampling", "rate": 0.5},
    ],
)
def test_the_batch_size_changes_no_result(options, monkeypatch):
    x = np.random.default_rng(0).normal(size=(31, 2))
    before = bootstrap(x, "median", resamples=200, rng=0, **options)
    expected = before.interval()
    monkeypatch.setattr(jackknife, "BATCH", 200)
    after = bootstrap(x, "median", resamples=200, rng=0, **options)
    assert_array_equal(after.replicates, before.replicates)
    assert_array_equal(after.interval(), expected)


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        ([1, np.nan, 3], "mean", {}, "missing or infinite value in row 1"),
        ([1, None, 3], np.mean, {}, "missing or infinite value in row 1"),
        (pd.DataFrame({"a": [1, 2], "b": [1, None]}), "mean", {}, "row 1, column b"),
        (([1, 2], []), "mean_difference", {}, "sample 2 is empty"),
        ([1, 1, 2, 3], np.unique, {}, r"changed shape: it gave \(3,\)"),
        ([1, 2, 3], lambda x, axis: x.mean(), {"vectorized": True}, "results on the first axis"),
        ([1, 2, 3], "meen", {}, "Did you mean 'mean'"),
        ([1, 2, 3], "mean", {"block_length": 2}, "block_length: neither"),
        ([1, 2, 3], "max", {"scheme": "subsampling"}, "rate: is missing"),
        (([1, 2, 3], [2, 4, 7]), "correlation", {}, "in one table"),
        (["a", "b"], "mean", {}, "numbers only"),
        ([[1, 2], [1, 3]], "correlation", {}, "nan on the data itself"),
    ],
)
def test_errors_name_the_cause(data, statistic, options, message):
    with pytest.raises(InputError, match=message):
        bootstrap(data, statistic, rng=0, **options)


@given(st.integers(2, 12), st.integers(2, 30), st.integers(0, 2**32))
def test_components_are_lapacks(k, n, seed):
    rng = np.random.default_rng(seed)
    batch = rng.normal(size=(35, n, k)) * 10.0 ** rng.integers(-3, 4, k) * 1e100
    covariances = np.array([np.cov(x.T) for x in batch])
    values = np.linalg.eigvalsh(covariances) / np.trace(covariances, axis1=1, axis2=2)[:, None]
    for component in (1, 2, k):
        share, vectors = principal_component(moments(batch)[1], component)
        assert_allclose(share, values[:, -component], atol=1e-13)
        moved = np.einsum("bij,bj->bi", covariances, vectors).T / np.einsum("bii->b", covariances)
        assert_allclose(moved, share * vectors.T, atol=1e-13)
        assert_allclose(np.linalg.norm(vectors, axis=1), 1)
