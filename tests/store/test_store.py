import json
import resource
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simstudy
from simstudy import InputError
from simstudy.store import ranges, writer

VERSION_1 = Path(__file__).parent / "version1"
spans = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 8)).map(lambda s: (s[0], sum(s))))


def members(found):
    return {i for start, stop in found for i in range(start, stop)}


@given(spans, spans)
def test_ranges_are_sets(a, b):
    left = ranges.subtract(ranges.union(a), ranges.union(b))
    assert members(left) == members(a) - members(b)
    assert ranges.size(left) == len(members(left))


def test_a_version_1_store_opens_whole():
    results = simstudy.load(VERSION_1 / "store")
    expected = pd.read_csv(VERSION_1 / "rows.csv").fillna({"message": ""})
    pd.testing.assert_frame_equal(results.replications(), expected, check_dtype=False, rtol=1e-14)
    assert results.summary().failures.sum() == (expected.status == "failed").sum() > 0


def test_a_newer_format_is_refused_by_name(means):
    folder = shutil.copytree(VERSION_1 / "store", means.path / "results/study")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps({**manifest, "format": 2}))
    for words in (("report", folder), ("run", "study.yaml")):
        assert "is in store format 2, and this simstudy reads up to format 1" in means(
            *words, status=2
        )


@pytest.mark.parametrize("damage", ["truncated", "bit flip"])
def test_a_damaged_file_costs_its_own_rows_alone(means, damage):
    simstudy.run("study.yaml", jobs=1)
    simstudy.run("study.yaml", jobs=1, replications=50)
    whole = means.rows()
    last = max((means.path / "results/study/replications").glob("*.parquet"))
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


def test_small_parts_are_merged(means, monkeypatch):
    simstudy.run("study.yaml", "plain", jobs=1)
    monkeypatch.setattr(writer, "_SECONDS", 0)
    monkeypatch.setattr(writer, "_MERGE", 2)
    simstudy.run("study.yaml", jobs=1)
    numbers = [int(path.stem[5:]) for path in means.path.glob("results/*/*/*.parquet")]
    assert len(numbers) < max(numbers)
    assert means.rows().equals(means.rows("plain"))


def test_provenance_and_mixed_versions(means, monkeypatch):
    provenance = simstudy.run("study.yaml", jobs=1).study.provenance
    assert provenance["versions"]["numpy"] == np.__version__
    assert provenance["seconds"].keys() == {"Normal", "Jitter"}
    older = {**provenance["versions"], "numpy": "2.0.0rc1"}
    monkeypatch.setattr("simstudy.study.run.engine.library_versions", lambda *_: older)
    results = simstudy.run("study.yaml", jobs=1, replications=41)
    assert f"mix versions of numpy: {np.__version__}, 2.0.0rc1" in repr(results)
