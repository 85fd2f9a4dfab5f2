import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from simstudy import InputError
from simstudy.resampling import bootstrap

RNG = np.random.default_rng(0)
CODE = np.arange(30) % 3
FRAME = pd.DataFrame({"g": np.array([*"cab"])[CODE], "x": RNG.normal(size=30)})
FRAME["y"] = 10 * CODE + RNG.normal(size=30)
NUMBERS = FRAME[["x", "y"]]
NAMES = [f"row {j}" for j in range(30)]


def run(data, statistic, **options):
    return bootstrap(data, statistic, **{"resamples": 20, "rng": 0} | options)


def by_hand(statistic, **options):
    """The same resamples, through row numbers."""
    return run(np.arange(30), statistic, **options)


def group_means(rows):
    return [FRAME.y.to_numpy()[rows][CODE[rows] == code].mean() for code in range(3)]


@pytest.mark.parametrize(
    ("data", "statistic"),
    [
        (FRAME.set_index("g"), lambda d: d.groupby(level=0, sort=False).y.mean()),
        (FRAME.set_index(["g", "x"]).y, lambda s: s.groupby(level="g", sort=False).mean()),
        (FRAME, lambda d: d.groupby("g", sort=False)[["y"]].mean()),
        (FRAME, lambda d: d.groupby("g", sort=False, as_index=False).y.mean()),
        (FRAME, lambda d: {"mean": d.groupby("g", sort=False).y.mean()}),
        (FRAME, lambda d: (d.groupby("g", sort=False).y.mean(),)),
        (
            FRAME.convert_dtypes(dtype_backend="pyarrow"),
            lambda d: d.groupby("g", sort=False).y.mean(),
        ),
        (
            pl.DataFrame(FRAME.to_dict("list")),
            lambda d: d.group_by("g", maintain_order=True).agg(pl.col("y").mean()),
        ),
        (
            pl.DataFrame({"g": CODE, "y": FRAME.y.to_numpy()}),
            lambda d: d.group_by("g", maintain_order=True).agg(pl.col("y").mean()),
        ),
    ],
)
def test_groups_are_matched_by_label(data, statistic):
    found, expected = run(data, statistic), by_hand(group_means)
    assert_allclose(found.replicates.reshape(-1, 3), expected.replicates)
    assert_allclose(np.ravel(found.acceleration), expected.acceleration)


@pytest.mark.parametrize("index", [range(30), range(0, 60, 2), NAMES])
def test_repeated_labels_do_not_spoil_alignment(index):
    data, (x, y) = NUMBERS.set_axis(index), NUMBERS.to_numpy().T
    aligned = run(data, lambda d: (d.x.sort_values() - d.y).mean())
    assert_allclose(aligned.replicates, by_hand(lambda rows: (x - y)[rows].mean()).replicates)
    looked_up = run(data, lambda d: d.loc[d.x.idxmax(), "y"])
    assert_allclose(looked_up.replicates, by_hand(lambda r: y[r][x[r].argmax()]).replicates)
    weights = pd.Series(x, index)
    weighted = run(data, lambda d: d.y.to_numpy() @ weights.loc[d.index].to_numpy())
    assert_allclose(weighted.replicates, by_hand(lambda rows: y[rows] @ x[rows]).replicates)


@pytest.mark.parametrize(
    "scheme", ["parametric", "wild", "residual", lambda d, rng: d.iloc[rng.integers(30, size=30)]]
)
def test_every_scheme_gives_labels(scheme):
    data = NUMBERS.set_axis(FRAME.g)
    result = run(data, lambda d: d.y.loc[["a"]].mean(), scheme=scheme, resamples=5)
    assert result.estimate == data.y["a"].mean()
    assert not result.dropped
    if isinstance(scheme, str):
        assert np.isfinite(result.interval("studentized")).all()
        assert "jackknife" in result.describe("studentized")


@pytest.mark.parametrize("options", [{}, {"scheme": "wild"}, {"strata": pl.Series(CODE)}])
def test_polars_gives_what_pandas_gives(options):
    table, expected = pl.DataFrame(NUMBERS.to_dict("list")), run(NUMBERS, "mean", **options)
    assert run(table, "mean", **options).names == ("x", "y")
    found = run(table, lambda d: d.select(pl.all().mean()), **options)
    assert found.names == ("x", "y")
    assert_allclose(found.replicates[:, 0], expected.replicates)


def test_standard_errors_strata_and_columns_are_matched_by_label():
    def means(d):
        return d[["x", "y"]].mean()

    ordered = run(FRAME, means, standard_error=lambda d: d[["x", "y"]].sem())
    for statistic in (means, "mean"):
        swapped = run(NUMBERS, statistic, standard_error=lambda d: d[["y", "x"]].sem())
        assert_allclose(swapped.interval("studentized"), ordered.interval("studentized"))
    assert_allclose(
        run(NUMBERS, "mean", strata=FRAME.g[::-1]).replicates,
        run(FRAME.set_index("g"), "mean", strata="g").replicates,
    )
    assert not run((NUMBERS, NUMBERS[["y", "x"]]), "mean_difference").estimate.any()


def test_clusters_in_the_index_get_new_ids():
    data = FRAME.y.set_axis(pd.Index(np.arange(30) % 10, name="id"))

    def statistic(s):
        return s.groupby(level=0).mean().mean()

    with pytest.raises(InputError, match="new_ids: is needed"):
        run(data, statistic, clusters=data.index)
    found = run(data, statistic, clusters="id", new_ids=True)
    assert_allclose(found.replicates, run(data, "mean", clusters="id").replicates)


@pytest.mark.parametrize(
    ("statistic", "reason"),
    [
        (lambda d: d.groupby("g").y.mean(), "no value for 'rare'"),
        (lambda d: d.groupby("g").y.mean()["rare"], "KeyError"),
        (lambda d: d.groupby("g").y.mean().to_numpy(), "changed shape"),
    ],
)
def test_resamples_without_a_rare_group_are_dropped(statistic, reason):
    data = FRAME.assign(g=["rare"] + ["common"] * 29)
    result = run(data, statistic, resamples=60)
    assert result.dropped == by_hand(lambda rows: 0 not in rows, resamples=60).replicates.sum()
    assert reason in result.flags[0]
    assert np.isfinite(result.interval()).all()
    assert "jackknife" in " ".join(result.interval().flags)


def test_a_vectorized_function_loses_only_the_resamples_that_it_raises_on():
    def statistic(x, axis):
        if (x.min(axis) > 0).any():
            raise ValueError("no zero")
        return x.mean(axis)

    result = by_hand(statistic, vectorized=True)
    assert result.dropped == by_hand(lambda rows: 0 not in rows).replicates.sum()


def test_missing_values_are_left_to_a_function():
    data = FRAME.assign(note=None)
    assert run(data, lambda d: d.y.mean()).estimate == FRAME.y.mean()


@pytest.mark.parametrize(
    ("data", "statistic", "message"),
    [
        (FRAME, lambda d: d["z"].mean(), "fails on the data itself: KeyError"),
        (FRAME, lambda d: d.set_index("x").y.reindex(FRAME.x).sum(), "20 of 20 resamples"),
        (FRAME.convert_dtypes(dtype_backend="pyarrow"), "mean", "column g does not"),
        (pd.Series([1, None, 3], dtype="int64[pyarrow]"), "mean", "missing .* row 1"),
        (pl.DataFrame({"a": [1, None, 3]}), "mean", "missing .* column a"),
        (pl.LazyFrame({"a": [1, 2]}), "mean", "collect"),
        (pd.Series(pd.date_range("2020", periods=3)), "mean", "numbers only"),
    ],
)
def test_errors_are_ours(data, statistic, message):
    with pytest.raises(InputError, match=message):
        run(data, statistic)


def test_a_standard_error_that_raises_is_flagged():
    def error(rows):
        return 1 / list(rows).count(0)

    lacking = by_hand(lambda rows: 0 not in rows).replicates.sum()
    flags = by_hand(np.mean, standard_error=error).interval("studentized").flags
    assert f"{lacking:.0f} replicates have no standard error, which counts as 0" in flags


@pytest.mark.parametrize("index", [np.arange(30), np.arange(30)[::-1]])
def test_row_numbers_are_kept_for_a_lookup_that_a_shuffle_does_not_change(index):
    x, y = NUMBERS.to_numpy().T
    other = pd.Series(x, index)
    found = run(NUMBERS.set_axis(index), lambda d: d.y.mean() - other[d.index].mean())
    assert_allclose(found.replicates, by_hand(lambda rows: (y - x)[rows].mean()).replicates)


def test_row_numbers_are_kept_for_a_lookup_in_a_series_of_blocks():
    x, y = NUMBERS.to_numpy().T
    blocks = {"scheme": "moving_blocks", "block_length": 4}
    found = run(NUMBERS, lambda d: (d.y - NUMBERS.x[d.index]).autocorr(), **blocks)
    expected = by_hand(lambda rows: pd.Series((y - x)[rows]).autocorr(), **blocks)
    assert_allclose(found.replicates, expected.replicates)


def test_row_numbers_that_serve_as_positions_start_from_0():
    x, y = NUMBERS.to_numpy().T
    found = run(NUMBERS, lambda d: (d.y - pd.Series(d.x.to_numpy())).mean())
    assert_allclose(found.replicates, by_hand(lambda rows: (y - x)[rows].mean()).replicates)


@pytest.mark.parametrize(
    "statistic",
    [
        lambda d: d.filter(pl.col("g") > 0).group_by("g").agg(pl.col("y").mean()),
        lambda d: d.filter(pl.col("g") > 0).group_by(h=pl.col("g") > 1).agg(pl.col("y").mean()),
        lambda d: d.to_pandas().query("g > 0").groupby("g", sort=False).y.mean().reset_index(),
    ],
)
def test_groups_that_no_column_of_the_data_lists_are_matched_by_label(statistic):
    found = run(pl.DataFrame({"g": CODE, "y": FRAME.y.to_numpy()}), statistic)
    assert_allclose(np.sort(found.replicates[..., 0]), by_hand(group_means).replicates[:, 1:])
    assert np.max(found.se) < 1


@pytest.mark.parametrize("change", [lambda ids: ids.rename("other"), lambda ids: ids.astype(str)])
def test_clusters_are_found_under_another_name_or_type(change):
    data = FRAME.assign(id=np.arange(30) % 10)

    def statistic(d):
        return d.groupby("id").y.mean().std()

    with pytest.raises(InputError, match="new_ids: is needed"):
        run(data, statistic, clusters=change(data.id))
    assert_allclose(
        run(data, statistic, clusters=change(data.id), new_ids=True).replicates,
        run(data, statistic, clusters="id", new_ids=True).replicates,
    )


def test_labels_that_vary_with_the_data_get_advice():
    with pytest.raises(InputError, match="return an array"):
        run(FRAME.y, lambda s: s.nlargest(10))


def test_a_table_inside_a_dict_is_matched_by_label_too():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"k": np.tile([0, 1, 2, 3], 20)})
    data["y"] = 10 * data.k + rng.normal(size=80)

    def table(d):
        return d[d.k > 0].groupby("k", sort=False, as_index=False).y.mean()

    alone = bootstrap(data, table, resamples=60, rng=1)
    inside = bootstrap(data, lambda d: {"means": table(d)}, resamples=60, rng=1)
    assert np.ravel(inside.se).tolist() == np.ravel(alone.se).tolist()
    assert alone.se.max() < 1
