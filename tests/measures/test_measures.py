import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from simstudy import InputError, summarize
from simstudy.measures.registry import MEASURES
from simstudy.store import block

PAIRED = ("coverage_difference", "width_difference", "mse_difference", "precision_gain")


def studies(rng, count, replications, law):
    """Many repeats of one study. Standard errors go with the estimates, as they do under skew."""
    size = count * replications
    error, noise = law(rng, size), rng.normal(size=size)
    frames = []
    for method, estimate in (("A", 2.1 + error), ("B", 2 + 0.8 * error + 0.7 * noise)):
        se = np.sqrt(0.7 + 0.2 * error**2) * rng.lognormal(sigma=0.2, size=size)
        columns = {
            "estimate": estimate,
            "se": se,
            "lower": estimate - 1.5 * se,
            "upper": estimate + 1.5 * se,
        }
        keys = {
            "study": np.repeat(range(count), replications),
            "replication": np.tile(range(replications), count),
        }
        frames.append(pd.DataFrame({**keys, "method": method, "truth": 2.0, **columns}))
    return pd.concat(frames, ignore_index=True)


def normal(rng, size):
    return rng.normal(size=size)


def skewed(rng, size):  # skewness 2 and kurtosis 9
    return rng.exponential(size=size) - 1


@pytest.mark.parametrize("law", [normal, skewed])
def test_monte_carlo_errors_are_calibrated(law):
    frame = studies(np.random.default_rng(0), 1500, 1000, law)
    summary, compared = summarize(frame).query("method == 'B'"), summarize(frame, reference="A")
    of_cells = [name for name, measure in MEASURES.items() if measure.scope == "cell"]
    ratios = {
        name: np.sqrt((table[f"{name}_mcse"] ** 2).mean()) / table[name].std()
        for table, names in ((summary, of_cells), (compared, PAIRED))
        for name in names
    }
    print({name: round(ratio, 3) for name, ratio in ratios.items()})
    # The spread of 1,500 studies is known to 1.8%; allow 3.5 times that.
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.064)
    usual = summary.empirical_se / np.sqrt(2 * 999)  # the formula that assumes normal estimates
    assert (usual.mean() / summary.empirical_se.std() < 0.8) == (law is skewed)


@given(st.integers(0, 999), st.integers(5, 2500))
def test_measures_by_their_definitions(seed, count):
    rng = np.random.default_rng(seed)
    frame = (
        studies(rng, 1, count, skewed).query("method == 'B'").drop(columns=["study", "replication"])
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simstudy.measures.replications._SLICE", 1)
        found = summarize(frame, level=0.9, null=1).iloc[0]
    _, _, estimate, se, lower, upper = (frame[name].to_numpy() for name in frame)
    error, width, covers = estimate - 2, upper - lower, (lower <= 2) & (upper >= 2)
    wilson = stats.binomtest(covers.sum(), count).proportion_ci(method="wilson")
    expected = {
        "bias": error.mean(),
        "bias_mcse": stats.sem(error),
        "relative_bias": error.mean() / 2,
        "empirical_se": estimate.std(ddof=1),
        "mse": np.mean(error**2),
        "rmse": np.sqrt(np.mean(error**2)),
        "model_se": np.sqrt(np.mean(se**2)),
        "model_se_error": np.sqrt(np.mean(se**2)) / estimate.std(ddof=1) - 1,
        "coverage": covers.mean(),
        "coverage_lower": wilson.low,
        "coverage_upper": wilson.high,
        "bias_eliminated_coverage": np.mean(
            (lower <= estimate.mean()) & (estimate.mean() <= upper)
        ),
        "miss_left": np.mean(upper < 2),
        "miss_right": np.mean(lower > 2),
        "width": width.mean(),
        "median_width": np.median(width),
        "interval_score": np.mean(
            width + 20 * (lower - 2) * (lower > 2) + 20 * (2 - upper) * (upper < 2)
        ),
        "rejection": np.mean((lower > 1) | (upper < 1)),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def table(**methods):
    rows = [(m, i, 0.0, *row) for m, own in methods.items() for i, row in enumerate(own)]
    return pd.DataFrame(
        rows, columns=["method", "replication", "truth", "estimate", "lower", "upper"]
    )


HIT, MISS, FAILED = (0.0, -1.0, 1.0), (2.0, 1.0, 4.0), (np.nan,) * 3


@pytest.mark.parametrize(
    ("failures", "coverage", "difference"),
    [("own", [1 / 2, 2 / 3], 0), ("complete", [2 / 3, 2 / 3], 0), ("miss", [1 / 2, 1 / 2], 0)],
)
def test_ways_to_treat_failures(failures, coverage, difference):
    frame = table(A=[HIT, HIT, MISS, MISS], B=[HIT, MISS, HIT, FAILED])
    summary = summarize(frame, failures=failures)
    assert_allclose(summary.coverage, coverage)
    assert (summary.replications.tolist(), summary.failures.tolist()) == ([4, 4], [0, 1])
    used = 4 if failures == "miss" else 3
    assert summary.coverage_mcse[1] == pytest.approx(
        np.sqrt(coverage[1] * (1 - coverage[1]) / used)
    )
    compared = summarize(
        frame.sample(frac=1, random_state=0), failures=failures, reference="A"
    ).iloc[0]
    assert compared.coverage_difference == difference
    assert compared.coverage_difference_mcse == pytest.approx(stats.sem([0, -1, 1, 0][:used]))


def test_what_can_be_computed_is():
    frame = pd.concat(
        [
            table(Interval=[HIT, MISS]),
            table(Se=[HIT, MISS]).assign(lower=np.nan, upper=np.nan, se=2.0),
        ]
    )
    summary = summarize(frame.assign(p_value=[np.nan, np.nan, 0.05, 0.01])).set_index("method")
    assert summary.failures.tolist() == [0, 0]
    assert_allclose(
        summary[["coverage", "model_se", "bias", "rejection"]],
        [[0.5, np.nan, 1, 0.5], [np.nan, 2, 1, 1]],
    )


def test_infinite_intervals_are_counted_and_certainty_is_not_claimed():
    found = summarize(table(A=[HIT, HIT, (0, -np.inf, 1)])).iloc[0]
    assert (found.infinite, found.width, found.median_width, found.coverage) == (1, np.inf, 2, 1)
    assert found.coverage_lower < 0.5


def test_own_measures_and_the_block_size(monkeypatch):
    frame = studies(np.random.default_rng(0), 3, 4000, normal).sample(frac=0.9, random_state=0)
    own = {"mean": lambda rows: rows.estimate.mean(), "pair": lambda rows: (len(rows), 0.0)}
    summary = summarize(frame, measures=own, failures="complete")
    assert_allclose(summary["mean"], summary.bias + 2)
    assert (summary.mean_mcse / summary.bias_mcse).mean() == pytest.approx(1, abs=0.2)
    assert (summary.pair < summary.replications).all()
    monkeypatch.setattr(block, "_BLOCK", 10)
    pd.testing.assert_frame_equal(summarize(frame, measures=own, failures="complete"), summary)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replication": 1}, "repeats a replication"),
        ({"estimate": "?"}, r"estimate is '\?' in row 0"),
        ({"status": "fine"}, "'ok' or 'failed'"),
        ({"SE": 1}, "rename the column 'SE' to 'se'"),
        ({"bias": 1}, "cannot be a factor"),
    ],
)
def test_bad_tables(change, message):
    with pytest.raises(InputError, match=message):
        summarize(table(A=[HIT, MISS]).assign(**change))
