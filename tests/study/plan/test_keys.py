"""Keys, without running anything."""

import ast
import linecache
import os
import sys

import numpy as np
import pandas as pd
import pytest

from simstudy.study.plan.planner import make_plan
from simstudy.study.syntax import tree_digest
from simstudy.study.worker import loading

SOURCE = """
import dataclasses, functools
import numpy as np
from simstudy import Estimate, Sample

@dataclasses.dataclass
class Options:
    scale: float = 1.5

TABLE = {}
def register(function):
    TABLE[function.__name__] = function
    return function
def timed(function):
    return functools.wraps(function)(lambda *given: function(*given))

@register
def double(x):
    return 2 * x
@timed
def unrelated(x):
    return x + 10
mean = 20
ufunc = np.frompyfunc(lambda x: x + 30, 1, 1)
NAMES = sorted({"a", "b", "c"})

def draw(rng):
    return Sample(rng.normal(size=3), 0.0)
@timed
def method(data):
    mean = data.mean()
    return Estimate(TABLE["double"](mean) * Options().scale + ufunc(len(NAMES)))
"""
HARMLESS = [
    ("@dataclasses.dataclass", "# a comment\n\n@dataclasses.dataclass"),
    ("def method(data):", 'def method(data):\n    """A docstring."""'),
    ("x + 10", "x + 11"),
    ("mean = 20", "mean = 21"),
    ("import dataclasses, functools", "import os, functools, dataclasses"),
]
HARMFUL = [("1.5", "1.6"), ("2 * x", "2 + x"), ("size=3", "size=4"), ('"c"', '"c", "d"')]


def keys(generator, **methods):
    config = {"seed": 1, "replications": 1, "generator": generator, "methods": methods}
    return list(make_plan(config).series)


def from_a_file(project, source):
    project.write("m.py", source)
    return keys("m.py:draw", M="m.py:method")


def from_a_notebook(project, source):
    """Run a statement at a time from a cell that only `linecache` knows, as IPython does."""
    name = f"<cell-{len(linecache.cache)}>"
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    names = {"__name__": "__main__"}
    for statement in ast.parse(source).body:
        exec(compile(ast.Module([statement], []), name, "exec"), names)
    names["ufunc"] = abs  # such a ufunc cannot be sent to a worker
    return keys(names["draw"], M=names["method"])


@pytest.mark.parametrize("read", [from_a_file, from_a_notebook])
@pytest.mark.parametrize(("old", "new"), HARMLESS + HARMFUL)
def test_a_key_changes_with_what_a_function_reaches(project, read, old, new):
    assert old in SOURCE
    unchanged = read(project, SOURCE) == read(project, SOURCE.replace(old, new))
    assert unchanged == ((old, new) in HARMLESS)


def test_a_function_inside_a_librarys_object_counts(project):
    assert from_a_file(project, SOURCE) != from_a_file(project, SOURCE.replace("30", "31"))


def test_keys_are_the_same_in_every_python(project):
    assert from_a_file(project, SOURCE) == ["2404f2be44bb4d07"]
    assert from_a_notebook(project, SOURCE.replace("Options().scale", "1")) == ["3202961efbe4e583"]
    source = 'async def f(a, /, *b):\n  return f"{a!r:>{b}} {a=}", [*b][1:], {**a, 1: None}'
    assert tree_digest(ast.parse(source)) == "5aac2186c346833d"


def test_lambdas_on_one_line_and_functions_without_source_are_told_apart():
    plus, minus = (lambda x: x + 1), (lambda x: x - 1)
    typed = [eval(f"lambda x: x {sign} 1", {"__name__": "__main__"}) for sign in "+-"]
    assert len(keys(lambda: 0, A=plus, B=minus, C=typed[0], D=typed[1])) == 4


def test_a_function_counts_as_it_was_imported_and_not_as_its_file_is_now(project, monkeypatch):
    project.write("late.py", "def method(data):\n    return data + 1")
    monkeypatch.syspath_prepend(project.path)
    old = __import__("late").method
    project.write("late.py", "def method(data):\n    return data - 100")
    del sys.modules["late"]
    new = __import__("late").method
    del sys.modules["late"]
    assert len(keys(lambda: 0, Old=old, New=new)) == 2


def test_a_comment_in_an_imported_file_changes_nothing(project, monkeypatch):
    project.write("noted.py", "def method(data):\n    return data + 2")
    monkeypatch.syspath_prepend(project.path)
    monkeypatch.setitem(sys.modules, "noted", __import__("noted"))
    before = keys(lambda: 0, M=sys.modules["noted"].method)
    project.write("noted.py", "# why\ndef method(data):\n    'A docstring.'\n    return data + 2")
    assert keys(lambda: 0, M=sys.modules["noted"].method) == before


def test_a_built_ins_key_follows_its_revision(monkeypatch):
    from simstudy.catalog.revisions import REVISIONS

    before = keys({"use": "iid", "n": 5}, T="mean_t", Z="mean_z")
    monkeypatch.setitem(REVISIONS, "mean_z", 99)
    after = keys({"use": "iid", "n": 5}, T="mean_t", Z="mean_z")
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False]


def test_data_that_is_an_argument_counts_by_its_values():
    def key(values):
        frame = pd.DataFrame({"x": np.array(values)})
        return keys({"use": lambda table: 0, "table": frame}, M=lambda data: 0)

    assert key([1, 2]) == key([1, 2]) != key([1, 3])


def test_the_standard_library_is_not_the_users_behind_a_link(tmp_path):
    (tmp_path / "linked").symlink_to(os.path.dirname(os.__file__))  # noqa: PTH120
    assert not loading.is_users(str(tmp_path / "linked/json/__init__.py"))
    assert not loading.is_users(f"{sys.base_exec_prefix}/DLLs/_socket.pyd")
    assert loading.is_users(str(tmp_path / "mine.py"))
