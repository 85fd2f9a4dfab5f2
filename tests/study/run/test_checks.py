"""Rows are computed again, which finds what no reading of the code can."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import simstudy
from simstudy import InputError, RunError
from simstudy.store import ranges
from simstudy.store.rows import Details
from simstudy.study.plan.planner import make_plan
from simstudy.study.run import checks


def run(**options):
    return simstudy.run("study.yaml", **{"jobs": 1, "quiet": True} | options).counts


def scale_normal_by(means, factor):
    means.edit("mine.py", "spread(data)\n", f"spread(data) * {factor}\n")


def same_as_fresh(means):
    run(out="fresh")
    return means.rows().equals(means.rows("fresh"))


def test_an_unseen_change_makes_one_function_stale_and_undoing_it_costs_nothing(means, monkeypatch):
    scale_normal_by(means, "float(os.environ['K'])")
    monkeypatch.setenv("K", "1")
    run()
    before = means.rows()
    assert simstudy.verify("study.yaml", jobs=1).ok
    monkeypatch.setenv("K", "1.0000000000001")  # rounding
    assert run().computed == 0

    monkeypatch.setenv("K", "2")
    found = simstudy.verify("study.yaml", jobs=1)
    assert {difference.method for difference in found.differences} == {"Normal"}
    assert "Normal, n=5, replication" in means("verify", "study.yaml", status=1)
    assert means.rows().equals(before)
    counts = run()
    assert (counts.computed, counts.reused) == (80, 80)
    assert same_as_fresh(means)

    monkeypatch.setenv("K", "1")
    assert run().computed == 0
    assert means.rows().equals(before)


def test_an_unseen_change_in_the_generator_makes_every_series_stale(means, monkeypatch):
    means.edit("mine.py", "size=n),", "size=n) + (n == 5 and 'K' in os.environ),")
    run()
    monkeypatch.setenv("K", "1")
    assert run().computed == 160


def test_verifying_all_finds_a_single_row(means, monkeypatch):
    run()
    highest = float(means.rows().query("method == 'Normal'").estimate.max())
    scale_normal_by(means, f"(1 + (mean_of(data) == {highest!r}))")
    means.edit("mine.py", "Z = 1.96", "Z = 1.96\nmean_of = np.mean")
    found = simstudy.verify("study.yaml", all=True, jobs=1)
    assert (found.checked, found.stored, len(found.differences)) == (160, 160, 1)


def test_keeping_results_is_checked_too(means):
    run()
    means.edit("mine.py", "1.96", "2.5")
    assert run(keep_results=True).computed == 80


def test_declared_inputs(means):
    means.write("data/a.bin", "1")
    with pytest.raises(InputError, match="inputs: no file matches date"):
        run(overrides=["inputs=date"])
    means.edit("study.yaml", "seed: 1", "seed: 1\ninputs: [data]")
    run()
    assert run().computed == 0
    means.write("data/deep/b.bin", "1")
    assert [change.cause for change in run().changes] == ["data/deep/b.bin changed"] * 2


def test_scripts_count_for_a_function_that_starts_a_program(means):
    means.write("tools/scale.sh", "echo 1")
    means.edit("mine.py", "import os, time", "import os, subprocess, time")
    scale_normal_by(means, "(data[0] < 99 or float(subprocess.getoutput('sh tools/scale.sh')))")
    run()
    means.edit("mine.py", "Z = 1.96", "Z = 1.96\ndef unrelated(): ...")
    assert run().computed == 0
    means.write("tools/scale.sh", "echo 2")
    assert run().computed == 80


@pytest.mark.parametrize("read", ["np.loadtxt('k.txt')", "float(subprocess.getoutput('cat ' + K))"])
def test_a_file_that_is_saved_in_mid_run_stops_it(means, read):
    means.write("k.txt", "1")
    means.edit("mine.py", "import os, time", "import os, subprocess, time\nK = 'k.txt'")
    scale_normal_by(means, read)
    slow = ("--set", "methods.Jitter.pause=0.03", "--replications", 150, "--jobs", 2)
    running = means.start("run", "study.yaml", *slow)
    means.wait_for(means.parts)
    means.write("new.txt", "2")
    (means.path / "new.txt").replace(means.path / "k.txt")
    assert "k.txt changed during the run" in running.communicate()[1]
    assert running.returncode == 1
    stored = means.rows().query("method == 'Normal'")
    means.write("k.txt", "1")
    run(out="fresh", replications=150)
    assert len(stored.merge(means.rows("fresh"))) == len(stored) > 0


def test_a_named_file_that_another_program_rewrites_is_no_input(means):
    means.write("log.txt", "")
    scale_normal_by(means, "(1 + os.system('echo >> ' + 'log.txt'))")
    assert run(replications=5).computed == 20
    assert run(replications=5).computed == 0


CACHE = "CRITICAL.setdefault(len(data), rng.normal())"


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("old", "new", "who"),
    [
        ("rng.normal()", CACHE, "line 8: methods.Jitter: jitter"),
        ("rng.normal()", "(len(data) > 5 and np.random.default_rng().normal())", "Jitter: jitter"),
        ("rng.exp", "(rng if n == 5 else np.random.default_rng()).exp", "line 5: generator: draw"),
        ("rng.normal()", "AT_IMPORT", "Jitter: jitter"),
    ],
)
def test_hidden_state_stops_the_run_and_leaves_no_trusted_rows(means, old, new, who, jobs):
    top = "Z = 1.96\nCRITICAL = {}\nAT_IMPORT = np.random.default_rng().normal()"
    means.edit("mine.py", "Z = 1.96", top)
    means.edit("mine.py", old, new)
    with pytest.raises(InputError, match="parameter `rng`") as caught:
        run(jobs=jobs)
    assert who in str(caught.value)
    assert "Jitter" not in set(means.rows().method)


def test_a_function_may_be_declared_not_repeatable(means):
    means.edit("mine.py", "rng.normal()", "time.perf_counter()")
    assert "repeatable: false" in means("check", "study.yaml", status=2)
    with pytest.raises(InputError):
        run()
    means.edit("study.yaml", "jitter}", "jitter, repeatable: false}")
    assert run().computed == 0  # what was set aside comes back
    assert "Declared not repeatable, and so not checked: Jitter" in repr(means.results())
    assert simstudy.verify("study.yaml", jobs=1).skipped == ["Jitter"]


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.normal()",
        "__import__('random').gauss()",
        "(np.random.normal() if data[0] > 3 else rng.normal())",
    ],
)
def test_the_global_generators_are_seeded(means, draw):
    means.edit("mine.py", "Z = 1.96", "Z = 1.96 + np.random.random()")
    means.edit("mine.py", "data.mean() + rng.normal() / 100", draw)
    state = np.random.get_state()[1].copy()
    run(replications=7)
    run(replications=500, jobs=2)
    run(replications=500, out="fresh")
    assert means.rows().equals(means.rows("fresh"))
    estimates = means.rows().query("method == 'Jitter'").estimate
    assert estimates.is_unique
    assert stats.kstest(estimates, "norm").pvalue > 1e-4
    assert (np.random.get_state()[1] == state).all()


def test_a_scripts_settings_reach_its_functions(project):
    project.write(
        "script.py",
        """
        import warnings, numpy as np, simstudy
        warnings.filterwarnings("error", message="did not converge")
        np.seterr(divide="raise")
        def draw(rng):
            return simstudy.Sample(rng.integers(3), 0.0)
        def fit(k):
            if k == 1:
                warnings.warn("did not converge")
            return simstudy.Estimate(np.exp(np.log(k)))
        if __name__ == "__main__":
            for number, use in enumerate([fit, "script.py:fit"]):
                config = {"seed": 1, "replications": 30, "generator": draw, "methods": {"M": use}}
                results = simstudy.run(config | {"report": {"figures": []}}, f"{number}", jobs=1)
                print(sorted(message.text[:11] for message in results.messages if message.failed))
        """,
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "['FloatingPoi', 'UserWarning']\n" * 2


def test_an_edited_source_file_stops_a_worker_that_starts_later(means):
    from simstudy.study.run.runner import Runner

    runner = Runner(make_plan("study.yaml"), 1)
    means.edit("mine.py", "1.96", "2")
    with pytest.raises(RunError, match=r"mine\.py was edited during the run"):
        list(runner.compute({key: [(1, 2)] for key in runner.plan.series}))
    runner.close()


@pytest.fixture
def large(means):
    plan = make_plan("study.yaml", [f"factors.n={list(range(2, 62))}"])

    def sample(seconds, replications, turn, effort=1):
        rows = {key: [(1, replications + 1)] for key in plan.series}
        held = {key: [Details(own, seconds * replications)] for key, own in rows.items()}
        return checks.sample(plan, rows, held, turn, effort)

    return plan, sample


def test_the_sample_has_every_series_while_that_is_cheap(large):
    plan, sample = large
    assert sample(0.001, 5, 0).keys() == plan.series.keys()  # under a second
    assert sample(60, 200, 0).keys() == plan.series.keys()  # under 1% of the time
    assert ranges.total(sample(60, 200, 0)) <= 0.01 * 200 * len(plan.series)
    assert sample(60, 200, 0) != sample(60, 200, 1)
    assert ranges.total(sample(60, 200, 0, checks.THOROUGH)) > ranges.total(sample(60, 200, 0))


def test_a_costly_sample_rotates_and_has_every_method(large):
    plan, sample = large
    turns = [sample(60, 10, turn) for turn in range(11)]
    assert set().union(*turns) == plan.series.keys()
    for chosen in turns:
        assert ranges.total(chosen) <= 12
        assert {plan.series[key].label for key in chosen} == {"Normal", "Jitter"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_cache_that_forgets_a_factor_stops_every_run(means, jobs):
    means.edit("mine.py", "Z = 1.96", "Z = 1.96\nFIRST = {}")
    means.edit("mine.py", "draw(rng, n)", "draw(rng, n, k)")
    means.edit("study.yaml", "  n: [5, 20]", "  n: [5, 20]\n  k: [1, 2, 3]")
    scale_normal_by(means, "FIRST.setdefault('n', len(data))")
    for _ in range(2):
        with pytest.raises(InputError, match="normal gave different results"):
            run(jobs=jobs)


def test_a_cached_file_counts_in_every_scenario(means):
    means.write("data/k.txt", "1 0")
    cached = "@functools.cache\ndef k():\n    return np.loadtxt(os.path.join('data', 'k.txt'))[0]"
    means.edit("mine.py", "Z = 1.96", f"Z = 1.96\nimport functools\n{cached}")
    scale_normal_by(means, "k()")
    run()
    means.write("data/k.txt", "1 1")  # no sample can show this
    assert run(overrides=["factors.n=[20]"]).computed == 40


def test_a_file_elsewhere_is_checked_and_its_path_is_not_written(
    means, tmp_path_factory, monkeypatch
):
    path = tmp_path_factory.mktemp("elsewhere") / "k.txt"
    path.write_text("1 0")
    monkeypatch.setenv("FAR", str(path))
    scale_normal_by(means, "np.loadtxt(os.environ['FAR'])[0]")
    run()
    assert run().computed == 0
    assert not any(b"elsewhere" in part.read_bytes() for part in means.parts())
    path.write_text("1 1")
    assert run().computed == 80


def test_a_cache_on_disk_is_no_input(means):
    cached = "@joblib.Memory('cache', verbose=0).cache\ndef root(n):\n    return n**0.5"
    means.edit("mine.py", "Z = 1.96", f"Z = 1.96\nimport joblib\n{cached}")
    scale_normal_by(means, "root(len(data))")
    assert run(jobs=2).computed == 160
    assert run().computed == 0


def test_keeping_results_checks_the_extremes(means):
    scale_normal_by(means, "1\n    mean += 100 * (data[0] > 6)")
    run(replications=2000)
    assert 0 < (means.rows().estimate > 100).sum() < 20
    means.edit("mine.py", "mean += 100 * (data[0] > 6)", "")
    assert run(replications=2000, keep_results=True).computed == 4000


def test_recomputing_on_request(means):
    run()
    assert run(recompute=["Normal"]).computed == 80
    with pytest.raises(InputError, match="Did you mean 'Normal'"):
        run(recompute="Nromal")
