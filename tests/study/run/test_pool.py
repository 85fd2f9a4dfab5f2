"""The worker processes, and the programs that they start."""

import json
import os
import sys

import psutil

import simstudy
from simstudy.study.plan.planner import make_plan
from simstudy.study.run import schedule
from simstudy.study.run.pool import Pool
from simstudy.study.worker.tasks import Task


def test_a_time_out_ends_the_whole_tree(means):
    hang = "os.system('sleep 300 & echo $! > orphan.pid'); "
    hang += "os.system('echo $$ > child.pid; exec sleep 300')"
    means.edit("mine.py", "    time.sleep(pause)\n", f"    if len(data) == 5:\n        {hang}\n")
    results = simstudy.run("study.yaml", jobs=1, replications=1, overrides=["timeout=1"])
    assert results.summary().failures.sum() == 1
    for name in ("orphan.pid", "child.pid"):
        pid = int((means.path / name).read_text())
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_programs_get_the_users_environment(means):
    means.write("sibling.py", "import json, os")
    means.write("tool.py", "from sibling import *\njson.dump(dict(os.environ), open('env', 'w'))")
    means.edit("mine.py", "time.sleep(pause)", f"assert not os.system('{sys.executable} tool.py')")
    results = simstudy.run("study.yaml", jobs=1, replications=1)
    assert not results.summary().failures.any()
    theirs = json.loads((means.path / "env").read_text())
    for name in ("PYTHONSAFEPATH", "PYTHONHASHSEED", "PYTHONFAULTHANDLER"):
        assert theirs.get(name) == os.environ.get(name)


def test_a_task_can_avoid_a_worker(means):
    plan = make_plan("study.yaml")
    segments = schedule.segments(plan.groups, {key: [(1, 2)] for key in plan.series})
    pool = Pool(plan.briefing)
    try:
        first = pool.run(Task(segments))[0].worker
        assert pool.run(Task(segments))[0].worker == first
        assert pool.run(Task(segments, avoid=first))[0].worker != first
    finally:
        pool.close()


def test_slow_calls_start_together(means):
    """Each call waits until all four have begun, so the run ends only if they overlap."""
    wait = (
        "open(f'began{data[0]}', 'w').close()\n"
        "    while sum(name.startswith('began') for name in os.listdir()) < 4:\n"
        "        time.sleep(0.05)"
    )
    means.edit("mine.py", "time.sleep(pause)", wait)
    overrides = ["factors.n=[5]", "timeout=60"]
    results = simstudy.run("study.yaml", jobs=4, replications=4, overrides=overrides)
    assert not results.summary().failures.any()
