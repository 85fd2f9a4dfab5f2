"""Rows are the same however the work is split, ordered, interrupted or extended."""

import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from pandas.testing import assert_frame_equal

SLOW = ("--set", "methods.Jitter.pause=0.02", "--replications", 300)
SHUFFLED = """
    methods:
      Other: {use: mine.py:jitter, pause: 0.0}
      Jitter: {use: mine.py:jitter}
      Normal: mine.py:normal
    generator: mine.py:draw
    factors:
      n: [7, 20, 5]
    replications: 60
    seed: 1.0
    report: {figures: []}
"""


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def same_rows(a, b):
    assert_frame_equal(a.reset_index(drop=True), b.reset_index(drop=True), check_exact=True)


def quick_rows(project, replications=300):
    """The rows of an unbroken run: a pause changes no number."""
    project("run", "study.yaml", "--out", "unbroken", "--replications", replications, "--jobs", 1)
    return project.rows("unbroken")


def test_built_ins_give_the_same_bits_with_one_job_or_two(project):
    for jobs in (1, 2):
        project("run", "table1", "--replications", 30, "--jobs", jobs, "--out", jobs)
    assert len(project.rows("1")) == 81 * 30
    same_rows(project.rows("1"), project.rows("2"))


def test_shuffling_and_extending_computes_only_what_is_new(means):
    assert "Ran 160 method calls" in means("run", "study.yaml", "--jobs", 1)
    original = means.rows()
    assert "Nothing to compute" in means("run", "study.yaml")
    means.write("study.yaml", SHUFFLED)
    assert f"Ran {3 * 3 * 60 - 160} method calls" in means("run", "study.yaml", "--jobs", 2)
    same_rows(means.rows().query("n != 7 and method != 'Other' and replication <= 40"), original)
    means("run", "study.yaml", "--out", "afresh")
    same_rows(means.rows(), means.rows("afresh"))

    means.edit("study.yaml", "[7, 20, 5]", "{large: 20, small: 5}")
    means.edit("study.yaml", "Normal:", "Wald:")
    assert "Nothing to compute" in means("run", "study.yaml", "--replications", 50)
    summary = means.results().summary()
    assert list(summary.n.unique()) == ["large", "small"]
    assert list(summary.method.unique()) == ["Other", "Jitter", "Wald"]
    assert (summary.replications == 50).all()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_stopped_and_resumed(means, how):
    run = means.start("run", "study.yaml", *SLOW, "--jobs", 2, start_new_session=True)
    means.wait_for(lambda: len(means.parts()) >= 2)
    workers = psutil.Process(run.pid).children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(run.pid, how)  # Ctrl-C goes to the group
    output = run.communicate()[1]
    if how != signal.SIGKILL:
        assert run.returncode == 1
        assert output == "error: stopped. Finished work is stored: run the same command to go on.\n"
    means.wait_for(lambda: not alive(workers))

    done = means.results().summary().replications.sum()
    assert 0 < done < 1200
    assert f"partial: {done} of 1,200" in repr(means.results())
    assert f"Ran {1200 - done:,} method calls" in means("run", "study.yaml", *SLOW, "--jobs", 3)
    same_rows(means.rows(), quick_rows(means))


def test_a_worker_killed_from_outside_fails_nothing(means):
    run = means.start("run", "study.yaml", *SLOW, "--jobs", 3)
    means.wait_for(lambda: means.parts())
    children = psutil.Process(run.pid).children()
    next(p for p in children if "popen_loky" in " ".join(p.cmdline())).kill()
    assert run.wait() == 0
    same_rows(means.rows(), quick_rows(means))


def test_a_second_run_on_the_folder_is_refused(means):
    means.start("run", "study.yaml", *SLOW, "--replications", 100_000, "--jobs", 1)
    means.wait_for(lambda: means.parts())
    assert "another run is using" in means("run", "study.yaml", status=1)


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, in a folder that lacks the user's files."""
    from distributed import Client

    home = tmp_path_factory.mktemp("cluster")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "scheduler.json"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1"]] * 2]
    quiet = {"cwd": home, "stderr": subprocess.DEVNULL}
    processes = [
        psutil.Popen([sys.executable, "-m", "dask", *c, *common], **quiet) for c in commands
    ]
    with Client(scheduler_file=str(home / "scheduler.json"), set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield client.scheduler.address, processes[1:]
    for process in alive(processes):
        kill_tree(process)


def kill_tree(process):
    for member in [process, *process.children(recursive=True)]:
        member.kill()


def test_on_a_dask_cluster_that_loses_a_worker(means, cluster):
    address, workers = cluster
    means.write("lib/shift.txt", "0")
    means.write("helper.py", "def shift(kind):\n    return float(open(f'lib/{kind}.txt').read())")
    means.edit("mine.py", "Z = 1.96", "Z = 1.96\nfrom helper import shift")
    means.edit("mine.py", "size=n),", "size=n) + shift('shift'),")
    witness = "note='' if 'dask-' in os.getcwd() else 'here'"
    means.edit("mine.py", "upper=0.5 + data.mean()", f"upper=0.5 + data.mean(), {witness}")
    expected = quick_rows(means).drop(columns="message")

    run = means.start("run", "study.yaml", *SLOW, "--dask", address)
    means.wait_for(lambda: len(means.parts()) >= 2)
    run.kill()
    run.wait()
    stored = len(means.parts())
    run = means.start("run", "study.yaml", *SLOW, "--dask", address)
    means.wait_for(lambda: len(means.parts()) >= stored + 2)
    kill_tree(workers[0])
    assert run.wait(120) == 0, run.stderr.read()
    same_rows(means.rows().drop(columns="message"), expected)
    assert (means.rows().message == "here").sum() <= 4  # only the trials ran on this side


def test_an_absent_scheduler_is_named(means, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "1s")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert "cannot reach a Dask scheduler" in means(
            "run", "study.yaml", "--dask", address, status=1
        )


def test_where_a_target_stops_depends_on_nothing_else(means):
    target = ("--set", "replications={mcse: 0.012, max: 1500, min: 50}")
    means("run", "study.yaml", *target, "--jobs", 1, "--out", "unbroken")
    summary = means.results("unbroken").summary()
    assert summary.replications.nunique() == 2
    assert (summary.coverage_mcse <= 0.012).all()
    assert (summary.groupby("n").coverage_mcse.max() > 0.0108).all()  # and no further than needed

    means("run", "study.yaml", "--replications", 1400, "--jobs", 2)
    means("run", "study.yaml", *target, "--jobs", 2)
    same_rows(means.rows(), means.rows("unbroken"))

    output = means(
        "run", "study.yaml", "--set", "replications={mcse: 1e-4, max: 300, measure: bias}"
    )
    assert "2 scenario(s) reached the maximum" in output
    assert (means.results().summary().replications == 300).all()


def test_files_travel_to_a_cluster_or_are_named(means, cluster):
    address, workers = cluster
    kill_tree(workers[0])  # one thread in all
    for site in range(3):
        means.write(f"site{site}.txt", str(site))
    means.write("tuned", "")
    means.edit("mine.py", "size=n),", "size=n) + np.loadtxt(f'site{rng.integers(3)}.txt'),")
    means("run", "study.yaml", "--dask", address)
    same_rows(means.rows(), quick_rows(means, 40))

    means.edit("mine.py", "Z * se, upper", "Z * se * os.path.exists('denut'[::-1]), upper")
    output = means("run", "study.yaml", "--dask", address, status=2)
    assert "a file that did not travel (study.yaml, tuned)" in output
    assert set(means.rows().method) == {"Jitter"}
    means("run", "study.yaml", "--dask", address, "--set", "inputs=tuned")
    same_rows(means.rows(), quick_rows(means, 40))
