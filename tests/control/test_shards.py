"""Shards divide a study, and merging puts it together again."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simstudy
from simstudy import InputError
from simstudy.control.fixed import requests, shard_requests
from simstudy.store import contents, ranges
from simstudy.store.manifest import Entry, Scenario, Study


def run(out, **options):
    return simstudy.run("study.yaml", out, jobs=1, quiet=True, **options)


@given(st.integers(1, 12), st.integers(1, 50), st.integers(1, 12))
def test_shards_are_disjoint_whole_and_even(scenarios, replications, count):
    records = [
        Scenario(levels={}, replications=replications, methods={"M": Entry(key=f"{k}", level=0.95)})
        for k in range(scenarios)
    ]
    study = Study(name="", command=[], config={}, factors={}, scenarios=records)
    shards = [shard_requests(study, (number, count)) for number in range(1, count + 1)]
    assert sum(map(ranges.total, shards)) == scenarios * replications
    for key, whole in requests(records).items():
        assert ranges.union(one for shard in shards for one in shard.get(key, [])) == whole
        sizes = [ranges.size(shard.get(key, [])) for shard in shards]
        assert max(sizes) - min(sizes) <= 1
    totals = list(map(ranges.total, shards))
    assert max(totals) - min(totals) <= 2


def test_merging_is_a_union_in_any_order(means):
    for number in (1, 2, 3, 4):
        assert run(f"s{number}", shard=(number, 4)).counts.computed == 40
    assert "shard 1/4" in repr(means.results("s1"))
    output = means("merge", "s4", "s1", "--out", "all")
    assert "Shards that are missing or unfinished, of 4: 2-3." in output
    shutil.copytree(means.path / "s2", means.path / "copy")
    assert simstudy.merge(["s2", "s3", "s2", "copy"], "all").caveats == []
    simstudy.merge(["s3", "s2", "s1", "s4"], "other")
    run("fresh")
    for folder in ("all", "other"):
        assert means.rows(folder).equals(means.rows("fresh"))
        tables = [(means.path / name / "table.md").read_bytes() for name in (folder, "fresh")]
        assert tables[0] == tables[1]
    assert run("all").counts.computed == 0


def test_coauthors_may_run_different_scenarios_and_methods(means):
    run("a", overrides=["factors.n=[20]"])
    run("b", overrides=["factors.n=[5]", "methods={Normal: mine.py:normal}"], replications=50)
    summary = simstudy.merge(["b", "a"], "both").summary()
    found = summary[["n", "method", "replications"]].to_numpy().tolist()
    assert found == [[5, "Normal", 50], [20, "Normal", 40], [20, "Jitter", 40]]
    means("report", "both")
    assert run("both").counts.computed == 40


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("code", "they differ in Z, which the method Normal uses"),
        ("seed", "they differ in the seed"),
        ("file", "they differ in the file k.txt"),
        ("environment", "Normal gave different results in replication 1 of n="),
    ],
)
def test_stores_that_disagree_are_refused(means, monkeypatch, change, reason):
    means.write("k.txt", "1")
    factor = "np.loadtxt('k.txt') * float(os.environ.get('K', 1))"
    means.edit("mine.py", "spread(data)\n", f"spread(data) * {factor}\n")
    run("s1", shard=(1, 2))
    match change:
        case "code":
            means.edit("mine.py", "1.96", "2")
        case "seed":
            means.edit("study.yaml", "seed: 1", "seed: 2")
        case "file":
            means.write("k.txt", "2")
        case "environment":
            monkeypatch.setenv("K", "1.001")
    run("s2", shard=(2, 2))
    with pytest.raises(InputError, match=reason):
        simstudy.merge(["s1", "s2"], "all")
    assert not (means.path / "all").exists()


def test_a_result_beats_a_time_out(means, monkeypatch):
    means.edit("mine.py", "sleep(pause)", "sleep(60 * ('SLOW' in os.environ and len(data) == 5))")
    run("quick", replications=1)
    monkeypatch.setenv("SLOW", "1")
    assert run("slow", replications=1, overrides=["timeout=0.5"]).summary().failures.sum() == 1
    assert not simstudy.merge(["slow", "quick"], "both").summary().failures.any()
    assert not simstudy.merge(["quick"], "slow").summary().failures.any()


def test_more_shards_than_calls_and_bad_shards(means):
    for number in (1, 2, 3):
        means("run", "study.yaml", "--replications", 1, "--shard", f"{number}/3")
    folders = sorted((means.path / "results").glob("study-?-of-3"))
    assert simstudy.merge(folders, "all").summary().replications.tolist() == [1] * 4
    assert "such as 3/20" in means("run", "study.yaml", "--shard", "3", status=2)
    with pytest.raises(InputError, match="a number from 1"):
        run("x", shard=(0, 3))
    with pytest.raises(InputError, match="shards need a fixed number"):
        run("x", shard=(1, 3), overrides=["replications={mcse: 0.01, max: 99}"])


def test_rows_that_a_stores_study_no_longer_uses_are_left_out(means):
    means.edit("mine.py", "size=n),", "size=n) + np.loadtxt('k.txt'),")
    means.write("k.txt", "7")
    run("a")
    means.write("k.txt", "0")
    run("a", overrides=["factors.n=[5]"])
    run("b", overrides=["factors.n=[20]"], replications=1)
    assert simstudy.merge(["a", "b"], "both").summary().bias.max() < 3
    assert ranges.total(contents.stored(means.results("both").store.parts)) == 82
