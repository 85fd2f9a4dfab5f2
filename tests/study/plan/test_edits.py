"""An edit recomputes the results that depend on it, and no others."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

import simstudy
from simstudy import Estimate, Sample


@pytest.fixture
def run(capsys):
    def run(config="study.yaml", **options):
        simstudy.run(config, jobs=1, **options)
        return capsys.readouterr().err

    return run


def inputs(project):
    """The files that the stored rows are known to depend on."""
    parts = project.results().store.parts
    return {name for part in parts for details in part.series.values() for name in details.inputs}


@pytest.mark.parametrize(
    ("old", "new", "said", "calls"),
    [
        (
            "mean - Z * se",
            "mean - Z * se * 2",
            "Normal: normal changed; recomputing 2 scenarios",
            80,
        ),
        ("ddof=1", "ddof=0", "Normal: spread changed", 80),
        ("1.96", "1.97", "Normal: Z changed", 80),
        ("pause=0.0", "pause=0.0001", "Jitter: jitter changed", 80),
        ("truth=1.0", "truth=1.1", "Jitter: draw changed", 160),
    ],
)
def test_code(means, run, old, new, said, calls):
    run()
    before = means.rows()
    means.edit("mine.py", old, new)
    output = run()
    assert said in output
    assert f"Ran {calls} method calls" in output
    assert len(means.rows()) == len(before)
    means.edit("mine.py", new, old)  # the superseded rows are still there
    assert "Nothing to compute" in run()
    assert means.rows().equals(before)


def test_comments_unrelated_code_and_moving_the_folder_change_nothing(means, run, monkeypatch):
    run()
    means.edit(
        "mine.py",
        "def normal(data):",
        'def new():\n    return 3\n\ndef normal(data):\n    "Doc."\n    # why\n',
    )
    means.edit("mine.py", "lower=0.5,", "\n        lower=0.5,")
    assert "Nothing to compute" in run()
    monkeypatch.chdir(means.path.rename(means.path.with_name("moved")))
    assert "Nothing to compute" in run()


@pytest.mark.parametrize(
    ("top", "use"),
    [
        ("import tools", "tools.factor()"),
        ("from tools import factor", "factor()"),
        ("from tools import Box", "Box().value"),
        ("from tools import cached", "cached()"),
        ("from tools import TABLE", "TABLE['f']()"),
        ("import tools", "getattr(tools, 'factor')()"),
        ("def late():\n    from tools import factor\n    return factor()", "late()"),
    ],
)
def test_local_modules(means, run, top, use):
    means.write("lib/deep.py", "K = 1.0")
    means.write(
        "tools.py",
        """
        import functools
        from lib import deep
        def factor():
            return deep.K
        class Box:
            @property
            def value(self):
                return factor()
        @functools.cache
        def cached():
            return factor()
        TABLE = {"f": lambda: factor()}
        """,
    )
    means.edit("mine.py", "Z = 1.96", f"Z = 1.96\n{top}")
    means.edit("mine.py", "spread(data)\n", f"spread(data) * {use}\n")
    run()
    before = means.results().summary().query("method == 'Normal'").width
    assert "Nothing to compute" in run()
    means.edit("lib/deep.py", "1.0", "2.0")
    assert "Ran 80 method calls" in run()
    assert np.allclose(means.results().summary().query("method == 'Normal'").width, 2 * before)


@pytest.mark.parametrize(
    ("top", "use"),
    [
        ("K = np.loadtxt('k1.txt')", "K"),
        ("", "np.loadtxt('k1.txt')"),
        ("", "np.loadtxt(f'k{data.ndim}.txt')"),
        ("import pathlib\nHERE = pathlib.Path(__file__).parent", "np.loadtxt(HERE / 'k1.txt')"),
    ],
)
def test_data_files_count_as_code_but_logs_do_not(means, run, top, use):
    means.write("k1.txt", "1")
    means.edit("mine.py", "Z = 1.96", f"Z = 1.96\n{top}")
    means.edit(
        "mine.py", "spread(data)\n", f"spread(data) * {use}\n    print(file=open('log', 'a'))\n"
    )
    run()
    assert "Nothing to compute" in run()
    means.write("k1.txt", "2")
    assert "Ran 80 method calls" in run()
    assert "Nothing to compute" in run()


def test_harmless_edits_and_pruning(means, run):
    run()
    before = means.rows()
    means.edit("mine.py", "np.sqrt(len(data))", "np.sqrt(data.size)")
    output = means("run", "study.yaml", "--keep-results")
    assert "spread changed; keeping 2 scenarios" in output
    assert "Nothing to compute" in output
    assert "kept across an edit" in output
    assert "Nothing to compute" in run()
    assert means.rows().equals(before)

    means.edit("mine.py", "1.96", "2")
    run()
    current = means.rows()
    assert "Removed 2 series" in means("prune", "results/study", "--yes")
    assert means.rows().equals(current)
    means.edit("mine.py", "Z = 2", "Z = 1.96")
    assert "Ran 80 method calls" in run()


def test_function_objects(project, run):
    def study(shift):
        def draw(rng, n):
            return Sample(rng.normal(size=n), truth={"mean": 0, "sd": 1})

        def both(data, centre):
            return Estimate([data.std(), centre(data) + shift], names=["sd", "mean"])

        methods = {"M": {"use": both, "centre": np.median}}
        common = {"seed": 3, "replications": 20, "report": {"figures": []}}
        return {
            **common,
            "factors": {"n": np.array([9, 99])},
            "generator": draw,
            "methods": methods,
        }

    run(study(0))
    before = project.results().summary()
    assert "Nothing to compute" in run(study(0))
    assert "shift changed" in run(study(5))
    change = project.results().summary().bias - before.bias
    assert np.allclose(change, np.where(before.estimand == "mean", 5, 0))


def test_installed_module_and_a_file_named_like_a_standard_one(means, run, monkeypatch):
    source = (means.path / "mine.py").read_text()
    means.write("env/site-packages/theirs/core.py", source)
    means.write("statistics.py", source)
    monkeypatch.syspath_prepend(means.path / "env/site-packages")
    means.edit("study.yaml", "mine.py:normal", "theirs.core:normal")
    means.edit("study.yaml", "mine.py:jitter", "statistics.py:jitter")
    assert "Ran 160" in run()
    means.edit("env/site-packages/theirs/core.py", "1.96", "1.645")
    del sys.modules["theirs.core"], sys.modules["theirs"]
    assert "Normal: Z changed" in run()


@pytest.mark.parametrize(
    ("top", "use", "old", "new"),
    [
        (
            "import pandas as pd\ndef twice(x):\n    return 2 * x",
            "pd.DataFrame({'a': [1]}).eval('@twice(a)')[0]",
            "2 * x",
            "3 * x",
        ),
        ("def twice(x):\n    return 2 * x", "globals()['tw' + 'ice'](1)", "2 * x", "3 * x"),
        (
            "import functools\n@functools.singledispatch\ndef h(x): ...\n"
            "@h.register\ndef _(x: int):\n    return 2 * x",
            "h(1)",
            "2 * x",
            "3 * x",
        ),
        (
            "from scipy.stats import trimboth",
            "trimboth([1] * 4, 0.25).max()",
            "s import t",
            "s.mstats import t",
        ),
    ],
)
def test_helpers_reached_indirectly(means, run, top, use, old, new):
    means.edit("mine.py", "Z = 1.96", f"Z = 1.96\n{top}")
    means.edit("mine.py", "spread(data)\n", f"spread(data) * {use}\n")
    run()
    assert "Nothing to compute" in run()
    means.edit("mine.py", old, new)
    assert "Ran 80 method calls" in run()


def test_a_setting_at_the_top_of_the_file(means, run):
    run()
    means.edit("mine.py", "Z = 1.96", "Z = 1.96\nprint('loaded')")
    assert "Nothing to compute" in run()
    means.edit("mine.py", "Z = 1.96", "Z = 1.96\nif Z:\n    np.seterr(all='raise')")
    assert "the top level of mine.py changed" in run()


@pytest.mark.parametrize(
    ("use", "name"),
    [
        ("len(list(pathlib.Path('data').glob('*.txt')))", "data/b.txt"),
        ("len(os.listdir('data'))", "data/b.txt"),
        ("len(list(os.scandir('data')))", "data/b.txt"),
        ("len(list(pathlib.Path('data').iterdir()))", "data/b.txt"),
        ("(1 + len(list(pathlib.Path().rglob('b*.csv'))))", "data/b.csv"),
        ("optional(f'k{data.ndim}.txt')", "k1.txt"),
        ("cached(f'k{data.ndim}.txt')", "k1.txt"),
    ],
)
def test_files_that_come_later(means, run, use, name):
    means.write("data/a.txt", "1")
    helpers = """Z = 1.96
import pathlib, tempfile
def optional(name):
    try:
        return float(open(name).read())
    except FileNotFoundError:
        return 1
def cached(name):
    if not os.path.exists(name):
        pathlib.Path(name).write_text("1")
    with tempfile.NamedTemporaryFile() as scratch:
        open(scratch.name).close()
    return optional(name)"""
    means.edit("mine.py", "Z = 1.96", helpers)
    means.edit("mine.py", "spread(data)\n", f"spread(data) * {use}\n")
    run()
    before = means.results().summary().query("method == 'Normal'").width
    assert "Nothing to compute" in run()
    assert not [name for name in inputs(means) if "tmp" in name]
    means.write(name, "2")
    assert "Ran 80 method calls" in run()
    assert np.allclose(means.results().summary().query("method == 'Normal'").width, 2 * before)


def test_keeping_results_does_not_undo_an_earlier_fix(means, run):
    run(replications=80)
    means.edit("mine.py", "1.96", "1")
    run(overrides=["factors.n=[5]"])
    fixed = means.rows().query("n == 5 and method == 'Normal'").upper.tolist()
    means.edit("mine.py", "np.sqrt(len(data))", "np.sqrt(data.size)")
    output = run(keep_results=True)
    assert "keeping 1 scenario" in output
    assert "recomputing 1 scenario" in output
    assert means.rows().query("n == 5 and method == 'Normal'").upper.tolist() == fixed


def test_arguments_that_only_the_function_can_tell_apart(project, run):
    def constant(value):
        return lambda: value

    def method(data, low=None, high=None, k=0, w=None):
        return Estimate(high() - low() + 10 * isinstance(k, float) + 100 * next(iter(w.values())))

    a, b = constant(0), constant(1)
    first = {"use": method, "low": a, "high": b, "k": 1, "w": {"x": 0, "y": 1}}
    methods = {
        "first": first,
        "swapped": {"use": method, "high": a, "low": b, "k": 1, "w": first["w"]},
        "float": first | {"k": 1.0},
        "order": first | {"w": {"y": 1, "x": 0}},
    }
    run({"seed": 1, "replications": 2, "generator": lambda: Sample(0, 0), "methods": methods})
    assert project.results().summary().bias.tolist() == [1, -1, 11, 101]


def test_a_session_runs_the_helper_that_is_on_disk(means, run, monkeypatch, tmp_path_factory):
    helper = tmp_path_factory.mktemp("elsewhere") / "far_helper.py"
    helper.write_text("K = 1")
    monkeypatch.syspath_prepend(helper.parent)
    monkeypatch.setitem(sys.modules, "far_helper", importlib.import_module("far_helper"))
    means.edit("mine.py", "Z = 1.96", "from far_helper import K as Z")
    run()
    helper.write_text("K = 100")
    assert "Normal: K changed" in run()


def test_what_a_run_leaves_behind_is_no_input(means, run):
    helper = """Z = 1.96
import importlib.metadata, pathlib, subprocess, tempfile
def busy(data):
    importlib.metadata.version("numpy")
    list(pathlib.Path().rglob("*.csv"))
    with tempfile.TemporaryDirectory() as folder:
        os.listdir(folder)
    subprocess.run(f"echo {data[0]} > out.txt", shell=True)
    return bool(open("out.txt").read())"""
    means.edit("mine.py", "Z = 1.96", helper)
    means.edit("mine.py", "spread(data)\n", "spread(data) * busy(data)\n")
    run(replications=5)
    means.write("notes.txt", "")
    assert "Nothing to compute" in run(replications=5)
    assert inputs(means) == {"**/*.csv"}


def test_a_scripts_formula_takes_its_helpers_along_and_not_its_namesakes(project):
    project.write(
        "script.py",
        """
        import formulaic, simstudy
        def twice(v):
            return 2 * v
        def method(data):
            import pandas as pd
            matrix = formulaic.model_matrix("~ twice(x)", pd.DataFrame(data))
            return simstudy.Estimate(matrix.iloc[0, 1])
        config = {"seed": 1, "replications": 2, "methods": {"M": method}, "report": {"figures": []}}
        config["generator"] = lambda: simstudy.Sample({"x": [3.0]}, 0)
        x = simstudy.run(config, jobs=1).summary().bias
        print(simstudy.run(config, jobs=1).summary().bias.item())
        """,
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "6.0\n"
    assert "Nothing to compute" in done.stderr
