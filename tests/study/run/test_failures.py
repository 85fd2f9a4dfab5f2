"""Failures are data: counted, shown and replayable."""

import os
import shlex

import numpy as np
import pytest

import simstudy
from simstudy import Estimate, RunError, Sample


def misbehave(means, action, when="data[0] > 2"):
    """Make Jitter do something on some data sets. Returns a method's rows that show which."""
    means.edit("mine.py", "    time.sleep(pause)\n", f"    if {when}:\n        {action}\n")
    means.edit(
        "mine.py", "def spread", "def first(data):\n    return Estimate(data[0])\n\ndef spread"
    )
    means.edit("study.yaml", "methods:", "methods:\n  First: mine.py:first")


def check(means, words, threshold=2):
    rows = means.rows()
    affected = rows.query("method == 'First'").estimate.to_numpy() > threshold
    jitter = rows.query("method == 'Jitter'")
    assert affected.any()
    assert (jitter.status == "failed").tolist() == affected.tolist()
    assert jitter[affected].message.str.contains(words, regex=False).all()
    assert (rows.query("method != 'Jitter'").status == "ok").all()
    assert (rows.truth == 1).all()
    return affected.sum()


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("raise ValueError(f'no luck with {data[0]}')", "ValueError: no luck"),
        ("return Estimate(np.nan)", "the estimate is not finite"),
        ("return Estimate(1, lower=2, upper=1)", "the interval is reversed"),
        ("return Estimate(1, lower=np.nan, upper=1, note='why')", "the interval is missing; why"),
        ("return 3.0", "must return an Estimate"),
        ("raise SystemExit(3)", "SystemExit"),
        ("raise __import__('asyncio').CancelledError", "CancelledError"),
        ("return Estimate(np.ma.masked)", "`estimate` is masked"),
        ("return Estimate(np.emath.sqrt(-2.0))", "`estimate` is a complex number"),
    ],
)
def test_one_method_fails_alone(means, action, words):
    misbehave(means, action)
    results = simstudy.run("study.yaml", jobs=1)
    assert results.messages[0].count == check(means, words)
    assert "/40 failed]" in repr(results)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("import ctypes; ctypes.string_at(0)", "the worker process died (SIGSEGV"),
        ("os._exit(3)", "the worker process died (EXIT(3))"),
        ("sum(range(10**14))", "timed out after 2 s"),  # compiled, and holding the GIL
    ],
)
def test_crashes_and_hangs(means, action, words):
    misbehave(means, action, "data[0] > 3")
    means("run", "study.yaml", "--set", "timeout=2")
    check(means, words, 3)


def test_replay_and_retry(means):
    misbehave(
        means,
        "raise OSError('the licence server is down')",
        "data[0] > 2 and 'UP' not in os.environ",
    )
    output = means("run", "study.yaml")
    failures = check(means, "licence")
    assert f"Jitter failed {failures} times: OSError: the licence server is down" in output
    command = next(shlex.split(line) for line in output.splitlines() if "simstudy replay" in line)
    replayed = means(*command[1:], status=1)
    assert "mine.py" in replayed
    assert "licence server" in replayed
    assert "array([" in means(*command[1:], "--pdb", stdin="p data\nq\n", status=1)

    up = {"env": {**os.environ, "UP": "1"}}
    assert "Nothing to compute" in means("run", "study.yaml")
    assert f"Ran {failures} method calls" in means("run", "study.yaml", "--retry-failed", **up)
    means("run", "study.yaml", "--out", "afresh", **up)
    assert means.rows().equals(means.rows("afresh"))
    stored = means.rows().query("n == 20 and replication == 7 and method == 'Jitter'")
    replayed = means("replay", "study.yaml", "--scenario", "n=20", "--replication", 7)
    assert f"{stored.estimate.item():.10g}" in replayed


def test_a_method_that_always_fails_stops_the_run_and_leaves_no_rows(means):
    misbehave(means, "import not_installed", "True")
    output = means("run", "study.yaml", status=1)
    assert "The method Jitter failed on all of its first" in output
    assert 'mine.py", line' in output
    assert "No module named 'not_installed'" in output
    assert "Jitter" not in set(means.rows().method)


def test_a_method_that_rarely_succeeds_is_counted_and_stops_nothing(means):
    misbehave(means, "raise ValueError('separation')", "data[0] > 0.01")
    simstudy.run("study.yaml", jobs=1, replications=300)
    assert check(means, "separation", 0.01) > 550


def test_a_study_in_which_nothing_succeeds_is_an_error(tmp_path):
    with pytest.raises(RunError, match=r"(?s)every replication failed.*ZeroDivision.*replay"):
        run(lambda: Sample(0, truth=0), {"M": lambda data: 1 / data}, tmp_path)
    assert simstudy.load(tmp_path).summary().failures.tolist() == [30]


def test_time_outs_run_again_once_the_limit_is_raised(means):
    misbehave(means, "time.sleep(1)", "data[0] > 3.5")
    simstudy.run("study.yaml", overrides=["timeout=0.5"])
    count = check(means, "timed out", 3.5)
    assert simstudy.run("study.yaml", overrides=["timeout=0.5"]).counts.computed == 0
    results = simstudy.run("study.yaml")
    assert results.counts.computed == count
    assert not results.summary().failures.any()


def test_a_warning_while_collecting_stays_with_its_method(tmp_path):
    methods = {"Odd": lambda _: Estimate([np.ma.masked]), "Next": lambda _: Estimate(1.0)}
    messages = run(lambda: Sample(0, truth=0), methods, tmp_path).replications()
    messages = messages.groupby("method").message.agg(set)
    assert messages["Next"] == {""}
    assert all("masked" in text for text in messages["Odd"])


def test_an_estimand_that_one_scenario_never_gets_shows_as_failed(tmp_path):
    def draw(k):
        return Sample(k, truth={"a": 0, "b": 0} if k < 2 else {"a": 0})

    def method(k):
        return Estimate([1, 2], names=["a", "b"]) if k == 0 else Estimate(1, names=["a"])

    summary = run(draw, {"M": method}, tmp_path, factors={"k": [0, 1, 2]}).summary()
    found = summary.set_index(["k", "estimand"]).failures.to_dict()
    assert found == {(0, "a"): 0, (0, "b"): 0, (1, "a"): 0, (1, "b"): 30, (2, "a"): 0}


def test_warnings_are_stored(means):
    misbehave(means, "np.log(-data)")
    simstudy.run("study.yaml", jobs=1)
    rows = means.rows()
    warned = rows.query("method == 'Jitter'").message.str.startswith(
        "RuntimeWarning: invalid value"
    )
    assert warned.tolist() == (rows.query("method == 'First'").estimate > 2).tolist()
    assert means.results().summary().flagged.sum() == warned.sum() > 1


def run(generator, methods, folder, **more):
    config = {"seed": 1, "replications": 30, "generator": generator, "methods": methods, **more}
    return simstudy.run({**config, "report": {"figures": []}}, folder, jobs=1, quiet=True)


def test_changing_the_data_affects_no_one_else(tmp_path):
    def draw(rng, offsets):
        offsets[0] += 1
        return Sample({"x": rng.random(3) + offsets[0]}, truth=0)

    def vandal(data):
        data["x"][:] = 0
        return Estimate(0)

    methods = {"A": vandal, "B": lambda data: Estimate(data["x"][0])}
    rows = run({"use": draw, "offsets": [0]}, methods, tmp_path).replications()
    assert rows.query("method == 'B'").estimate.between(1, 2).all()


def test_variants_and_generators_fail_alone(tmp_path):
    def draw(rng):
        if (u := rng.random()) < 0.2:
            raise ValueError("no data")
        return Sample(u, truth={"a": 0, "b": 0})

    def method(u):
        if u < 0.4:
            raise ValueError("nothing")
        y = ValueError("not y") if u < 0.6 else Estimate([u, u], names=["b", "a"])
        return {"x": Estimate([u, np.inf if u < 0.8 else u], names=["a", "b"]), "y": y}

    rows = run(draw, {"M": method}, tmp_path).replications()
    messages = rows.groupby(["method", "estimand"]).message.agg(set)
    common = {"", "generator: ValueError: no data", "ValueError: nothing"}
    assert messages["M-x", "a"] == common
    assert messages["M-x", "b"] == common | {"the estimate is not finite"}
    assert messages["M-y", "a"] == messages["M-y", "b"] == common | {"ValueError: not y"}
    assert (rows.groupby(["method", "estimand"]).size() == 30).all()


def test_a_scenario_that_always_fails_keeps_its_cells(tmp_path):
    def method(data):
        return {"v": Estimate(1 / data, se=1)}

    results = run(lambda k: Sample(k, truth=1), {"M": method}, tmp_path, factors={"k": [0, 1]})
    summary = results.summary()
    assert summary[["k", "method", "failures"]].to_numpy().tolist() == [
        [0, "M-v", 30],
        [1, "M-v", 0],
    ]


def test_a_generator_that_forgets_the_truth(tmp_path):
    with pytest.raises(RunError, match=r"(?s)The generator failed.*must return Sample"):
        run(lambda rng: rng.random(3), {"M": lambda data: Estimate(0)}, tmp_path)


def test_a_worker_that_holds_much_memory_goes_on(means):
    hoard = "Z = 1.96\nimport functools\n@functools.cache\ndef hoard():\n    time.sleep(1.2)\n"
    means.edit("mine.py", "Z = 1.96", hoard + "    return np.ones(60_000_000)")
    means.edit("mine.py", "spread(data)\n", "spread(data) * hoard()[0]\n")
    assert "Ran 160 method calls" in means("run", "study.yaml", "--jobs", 1)
