import json
import resource
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simstudy
from simstudy import InputError
from simstudy.store import contents, ranges, writer
from simstudy.store.parts import DamagedPartError, read_index, read_rows, write_part
from simstudy.store.rows import Details, Label, Rows

VERSION_1 = Path(__file__).parent / "version1"
spans = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 8)).map(lambda s: (s[0], sum(s))))


def members(found):
    return {i for start, stop in found for i in range(start, stop)}


@given(spans, spans)
def test_ranges_are_sets(a, b):
    left = ranges.subtract(ranges.union(a), ranges.union(b))
    assert members(left) == members(a) - members(b)
    assert ranges.size(left) == len(members(left))
    assert members(ranges.intersect(ranges.union(a), ranges.union(b))) == members(a) & members(b)
    assert members(ranges.take(left, 5, skip=3)) == set(sorted(members(left))[3:8])


def test_a_version_1_store_opens_whole():
    results = simstudy.load(VERSION_1 / "store")
    expected = pd.read_csv(VERSION_1 / "rows.csv").fillna({"message": ""})
    pd.testing.assert_frame_equal(results.replications(), expected, check_dtype=False, rtol=1e-14)
    assert results.summary().failures.sum() == (expected.status == "failed").sum() > 0


@pytest.fixture
def upgraded(project):
    """A project whose results are in format 1."""
    shutil.copytree(VERSION_1 / "store", project.path / "results/study")
    (project.path / "results/study/.simstudy").write_text("manifest.json\n")
    for name in ("study.py", "study.yaml"):
        shutil.copy(VERSION_1 / name, project.path)
    return project


def test_a_run_adopts_format_1_rows_after_checking_them(upgraded):
    before = upgraded.rows()
    assert simstudy.verify("study.yaml", all=True, jobs=1).checked == 16
    for levels, reused in (("[3]", 8), ("[3, 5]", 16)):
        counts = simstudy.run("study.yaml", jobs=1, overrides=[f"factors.n={levels}"]).counts
        assert (counts.computed, counts.reused) == (0, reused)
        assert 0 < counts.checked < reused
    assert upgraded.rows().equals(before)
    assert {part.format for part in upgraded.results().store.parts} == {2}


def test_format_1_rows_that_differ_are_not_adopted(upgraded):
    upgraded.edit("study.py", "size=n)", "size=n) - 5")
    assert simstudy.run("study.yaml", jobs=1).counts.computed == 16


def test_a_version_2_store_opens_whole():
    results = simstudy.load(VERSION_1.with_name("version2"))
    expected = pd.read_csv(VERSION_1 / "rows.csv").fillna({"message": ""})
    pd.testing.assert_frame_equal(results.replications(), expected, check_dtype=False, rtol=1e-14)


def test_a_newer_format_is_refused_by_name(means):
    folder = shutil.copytree(VERSION_1 / "store", means.path / "results/study")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps({**manifest, "format": 3}))
    for words in (("report", folder), ("run", "study.yaml")):
        assert "is in store format 3, and this simstudy reads up to format 2" in means(
            *words, status=2
        )


@pytest.mark.parametrize("damage", ["truncated", "bit flip"])
def test_a_damaged_file_costs_its_own_rows_alone(means, damage):
    simstudy.run("study.yaml", jobs=1)
    first = set(means.parts())
    simstudy.run("study.yaml", jobs=1, replications=50)
    whole = means.rows()
    (last,) = set(means.parts()) - first
    content = bytearray(last.read_bytes())
    content[content.index(whole.estimate.iloc[-1].tobytes())] ^= 1
    last.write_bytes(content[:-100] if damage == "truncated" else content)
    assert f"{last.name} is damaged" in means("report", "results/study", status=2)
    output = means("run", "study.yaml", "--replications", 50)
    assert f"{last.name} is damaged" in output
    assert 0 < int(output.partition("Ran ")[2].split()[0]) <= 40
    assert means.rows().equals(whole)


def test_a_full_disk_loses_no_good_rows(means):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    simstudy.run("study.yaml", jobs=1)
    before = means.rows()
    output = means("run", "study.yaml", "--replications", 5000, status=1, preexec_fn=small_disk)
    assert "cannot write" in output
    assert "Traceback" not in output
    assert not list(means.path.rglob("*.tmp"))
    assert "Nothing to compute" in means("run", "study.yaml")
    assert means.rows().equals(before)


@pytest.mark.parametrize("name", ["summary.csv", "table.tex", "manifest.json", "coverage.png"])
def test_other_peoples_files_are_never_overwritten(means, name):
    means.write(f"paper/{name}", "mine")
    with pytest.raises(InputError, match="simstudy did not write it"):
        simstudy.run("study.yaml", "paper")
    assert [path.name for path in (means.path / "paper").iterdir()] == [name]
    assert (means.path / "paper" / name).read_text() == "mine"


def test_a_lost_manifest_loses_no_rows(means, capsys):
    simstudy.run("study.yaml", jobs=1)
    (means.path / "results/study/manifest.json").unlink()
    simstudy.run("study.yaml", jobs=1)
    assert "Nothing to compute" in capsys.readouterr().err


def test_small_parts_are_merged(tmp_path):
    store = writer.Writer(tmp_path, print)
    for replication in range(1, 101):
        store.add(some_rows([replication]))
        store.save()
    assert len(list(tmp_path.glob("replications/*.parquet"))) == len(store.parts) == 22
    assert contents.stored(store.parts) == {"k": [(1, 101)]}


def some_rows(numbers, **values):
    numbers = np.array(numbers)
    return Rows(
        "k",
        Details(ranges.of(numbers.tolist()), seconds=np.random.random()),
        [Label("", "theta", True)],
        np.zeros(len(numbers), int),
        numbers,
        values or {"estimate": numbers / 7},
        np.zeros(len(numbers), bool),
        None,
    )


def test_a_parts_name_depends_on_its_rows_alone(tmp_path):
    whole = write_part(tmp_path / "a", [some_rows([1, 2, 3])])
    pieces = write_part(tmp_path / "b", [some_rows([3]), some_rows([1, 2])])
    other = write_part(tmp_path / "c", [some_rows([1, 2, 3], estimate=np.ones(3))])
    assert whole.path.name == pieces.path.name != other.path.name


def test_missing_values_are_nulls_and_there_is_room_for_metrics(tmp_path):
    values = {"p_value": np.array([0.5, np.nan]), "df": np.ones(2), "metric_steps": np.ones(2)}
    part = write_part(tmp_path, [some_rows([1, 2], **values)])
    table = pq.read_table(part.path)
    assert table["p_value"].to_pylist() == [0.5, None]
    assert table["estimate"].null_count == 2
    (rows,) = read_rows(read_index(part.path), {"k": ranges.EVERY})
    np.testing.assert_equal(rows.values, values)


def test_any_flipped_bit_is_noticed(tmp_path):
    path = write_part(tmp_path, [some_rows([1, 2])]).path
    whole = path.read_bytes()
    for place in range(len(whole)):
        content = bytearray(whole)
        content[place] ^= 1 << place % 8
        path.write_bytes(content)
        with pytest.raises(DamagedPartError):
            read_index(path)


def test_a_lost_manifest_revives_no_stale_rows(means):
    means.edit("mine.py", "size=n),", "size=n) + np.loadtxt(f'{n}.txt'),")
    for shift in "12":
        means.write("5.txt", shift)
        means.write("20.txt", "0")
        simstudy.run("study.yaml", jobs=1)
    current = means.rows()
    (means.path / "results/study/manifest.json").unlink()
    assert simstudy.run("study.yaml", jobs=1).counts.computed == 0
    assert means.rows().equals(current)


def test_provenance_and_mixed_versions(means, monkeypatch):
    provenance = simstudy.run("study.yaml", jobs=1).study.provenance
    assert provenance["versions"]["numpy"] == np.__version__
    assert provenance["seconds"].keys() == {"Normal", "Jitter"}
    usual = simstudy.run("study.yaml", jobs=1).counts.checked
    older = {**provenance["versions"], "numpy": "2.0.0rc1"}
    monkeypatch.setattr("simstudy.study.run.runner.library_versions", lambda *_: older)
    results = simstudy.run("study.yaml", jobs=1, replications=41)
    assert results.counts.checked > usual
    assert results.counts.computed == 4
    assert sorted(results.store.versions()["numpy"]) == sorted([np.__version__, "2.0.0rc1"])
    assert "mix versions of numpy" in repr(results)


def test_prune_lists_what_would_go_and_asks(means):
    simstudy.run("study.yaml", jobs=1)
    simstudy.run("study.yaml", jobs=1, overrides=["factors.n=[5]"])
    before = means.parts()
    assert "nothing was deleted" in means("prune", "results/study", status=1)
    output = means("prune", "results/study", stdin="n\n")
    assert "Normal, n=20: 40 replications, left out of that run, and perhaps still valid" in output
    assert means.parts() == before
    assert "Removed 2 series" in means("prune", "results/study", stdin="y\n")
    assert simstudy.run("study.yaml", jobs=1).counts.computed == 80


@pytest.mark.parametrize(
    "fields",
    [
        {"estimate": np.inf},
        {"estimate": np.nan},
        {"se": -1.0},
        {"se": np.nan},
        {"p_value": 1.5},
        {"lower": 2.0},
        {"upper": np.nan},
        {"lower": None, "upper": None},
    ],
)
def test_a_run_and_summarize_fail_the_same_rows(tmp_path, fields):
    good = {"estimate": 0.5, "se": 1.0, "lower": 0.0, "upper": 1.0, "p_value": 0.5}
    config = {
        "seed": 1,
        "replications": 20,
        "generator": lambda rng: simstudy.Sample(rng.random() < 0.5, truth=0),
        "methods": {"M": lambda odd: simstudy.Estimate(**(good | fields if odd else good))},
        "report": {"figures": []},
    }
    results = simstudy.run(config, tmp_path, jobs=1)
    bare = results.replications().drop(columns=["status", "message"])
    failures = results.summary().failures.item()
    assert simstudy.summarize(bare).failures.item() == failures
    assert (failures == 0) == (fields == {"se": np.nan})
