"""Tables of estimates as users bring them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import simstudy
from simstudy import InputError, summarize


@pytest.fixture
def frame():
    keys = {"n": [10, 20], "method": [1, 2], "replication": range(1, 101)}
    rows = pd.MultiIndex.from_product(keys.values(), names=keys).to_frame(index=False)
    estimate = np.random.default_rng(0).normal(size=len(rows))
    return rows.assign(truth=0.0, estimate=estimate, lower=estimate - 2, upper=estimate + 2)


def test_each_nominal_level_has_its_own_row(frame):
    halves = {0.99: 2.58, 0.95: 1.96, 0.8: 1.28}
    pieces = [
        frame.assign(nominal=level, lower=frame.estimate - half, upper=frame.estimate + half)
        for level, half in halves.items()
    ]
    for table in (pd.concat(pieces), pd.concat(pieces).drop(columns="replication")):
        summary = summarize(table).query("n == 10 and method == '1'")
        assert summary.nominal.tolist() == list(halves)
        assert summary.width.tolist() == pytest.approx([2 * half for half in halves.values()])
        assert summarize(table, reference=1).query("n == 10").nominal.tolist() == list(halves)
    with pytest.raises(InputError, match=r"between 0 and 1, not 1\.5"):
        summarize(frame.assign(nominal=1.5))


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    "leftover",
    [
        lambda rng, frame: {"extra": np.where(frame.method == 1, 88, rng.random(400))},
        lambda rng, frame: {"extra": rng.poisson(4, 400)},
        lambda rng, frame: {"extra": rng.random(400) < 0.9},
        lambda rng, frame: {"extra": np.arange(400) == 399},
        lambda rng, frame: {"extra": (flag := rng.random(400) < 0.9), "code": ~flag},
        lambda rng, frame: {"extra": rng.random(400), "seconds": rng.random(400).round(3)},
    ],
)
def test_a_column_that_varies_by_replication_is_named(frame, leftover, numbered):
    frame = frame.assign(**leftover(np.random.default_rng(1), frame))
    with pytest.raises(InputError, match="'extra' varies from one replication to the next"):
        summarize(frame if numbered else frame.drop(columns="replication"))


def test_sorting_by_such_a_column_does_not_hide_it(frame):
    frame = frame.assign(extra=np.random.default_rng(1).integers(3, 7, 400))
    with pytest.raises(InputError, match="'extra' varies"):
        summarize(frame.sort_values("extra"))


def test_real_factors_pass_in_any_order_and_with_unequal_sizes(frame):
    unequal = frame.query("n == 10 or replication <= 7")
    for table in (
        unequal.sample(frac=1, random_state=0),
        unequal.drop(columns="replication"),
        unequal.assign(replication=unequal.replication + 1000 * unequal.n),
        frame.sample(frac=1, random_state=0).drop(columns="replication"),
        frame.assign(half=frame.n / 2),
        frame.assign(replication=range(400)).sample(frac=1, random_state=0).iloc[3:],
        frame.drop(columns="replication").set_index(["n", "method"]),
    ):
        assert len(summarize(table)) == 4


def test_a_missing_truth_is_pointed_out(frame):
    with pytest.raises(InputError, match="If 'true' is the truth, rename it"):
        summarize(frame.rename(columns={"truth": "true"}))
    with pytest.warns(UserWarning, match="no `truth` column"):
        assert summarize(frame.drop(columns="truth")).width.tolist() == pytest.approx([4] * 4)


def test_levels_that_are_lists_and_methods_that_are_numbers(frame):
    summary = summarize(frame.assign(n=[[n, 2 * n] for n in frame.n]))
    assert summary.n.tolist() == ["[10, 20]"] * 2 + ["[20, 40]"] * 2
    for table in (frame, frame.astype({"method": float})):
        assert len(summarize(table, reference=1)) == 2


def test_a_study_with_numbered_methods(project):
    config = {"seed": 1, "replications": 3, "generator": {"use": "iid", "n": 5}}
    config |= {"methods": {0: "mean_t", 1: "mean_z"}, "report": {"reference": 1, "figures": []}}
    results = simstudy.run(config, jobs=1)
    assert (results.compare().method.item(), results.compare(0).method.item()) == ("0", "1")


def test_other_backends(frame):
    frame = frame.assign(status="ok", message=np.where(frame.replication == 1, "odd", None))
    expected = summarize(frame)
    for table in (pl.from_pandas(frame), frame.convert_dtypes(dtype_backend="pyarrow")):
        pd.testing.assert_frame_equal(summarize(table), expected)
