import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from simstudy import InputError
from simstudy.config.yamlfile import read_yaml
from simstudy.study.plan.planner import make_plan

STUDY = """\
seed: 1
replications: 10
level: 0.95
factors:
  n: [30, 50]
generator:
  use: linear_model
  coefficients: [0, 1]
methods:
  FRB: {use: mm_frb, resamples: 99}
"""


def parse(text):
    return read_yaml(text.encode(), "f.yaml")[0]


def test_numbers_and_words_mean_what_they_say():
    assert parse("[1e-3, 1.0e3, -.5, 010, 1e4, 1_000]") == [0.001, 1000, -0.5, 10, 10000, 1000]
    assert parse("[NO, off, 1:30, 2024-01-05, '1', TRUE]") == [
        "NO",
        "off",
        "1:30",
        "2024-01-05",
        "1",
        True,
    ]
    assert parse("[30,50,100]") == [30, 50, 100]


def test_merges():
    found = parse("a: &a {x: 1, y: 2}\nb: &b {x: 5, z: 0}\nc: {<<: [*a, *b], y: 3}")
    assert found["c"] == {"x": 1, "y": 3, "z": 0}


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("abz_ "),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("abc", min_size=1), inner),
    ),
    st.booleans(),
)
def test_reads_what_pyyaml_writes(value, flow):
    assert parse(yaml.safe_dump(value, default_flow_style=flow)) == value


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("level: 0.95", "seed: 2", 3, "twice, on lines 1 and 3"),
        ("[30, 50]", "[1,000]", 5, "Did you mean 1000"),
        ("[30, 50]", "[1,500, 2,500]", 5, "Did you mean 1500"),
        ("[30, 50]", "[30, 30]", 5, "30 is given twice"),
        ("[30, 50]", "30, 50", 5, "Did you mean [30, 50]"),
        ("[30, 50]", "[30, many]", 5, "should be a valid integer"),
        ("[30, 50]", "[]", 5, "at least one level"),
        ("[30, 50]", "[30, 50", 6, "from line 5"),
        ("resamples: 99", "resamples:99", 10, "Did you mean `resamples: 99`"),
        ("resamples: 99", "resample: 99", 10, "Did you mean 'resamples'"),
        ("resamples: 99", "resamples: 1,000", 10, "without commas"),
        ("resamples: 99", "scale_term: publshed", 10, "'exact' or 'published'"),
        ("resamples: 99", "only: {n: 31}", 10, "no level 31"),
        ("level: 0.95", "level: 95", 3, "Did you mean 0.95"),
        ("level: 0.95", "level: 95%", 3, "Did you mean 0.95"),
        ("level: 0.95", "level: 0,95", 3, "Did you mean 0.95"),
        ("level: 0.95", "level:0.95", 3, "space after each colon"),
        ("level: 0.95", "report: {measures: [covrage]}", 3, "Did you mean 'coverage'"),
        ("level: 0.95", "report: {rows: [m]}", 3, "there is no 'm'"),
        ("replications: 10", "replicatons: 10", 2, "Did you mean 'replications'"),
        ("replications: 10", "replications: 0", 2, "greater than or equal to 1"),
        ("replications: 10", "replications: {mcse: 0.01, maximum: 9}", 2, "Did you mean 'max'"),
        ("mm_frb", "mm_fbr", 10, "Did you mean 'mm_frb'"),
        ("mm_frb", "mine.py:f", 10, "no file mine.py"),
        ("  n: [30, 50]", "  n: [30]\n  width: [1]", 6, "column of the results"),
        ("  n: [30, 50]", "  n: [30]\n  eror: [1]", 6, "Did you mean 'errors'"),
        ("  n: [30, 50]", "\tn: [30]", 5, "no tabs"),
        ("  n: [30, 50]", "  p: [2]", 6, "needs `n`"),
        ("[0, 1]", "[0, 1]\n  fixed_predictors: no", 9, "boolean"),
        ("[0, 1]", "!!python/object:os.system x", 8, "not supported"),
        ("[0, 1]", "&a [*a]", 8, "contains it"),
        ("[0, 1]", "[" * 100 + "]" * 100, 8, "nested more than 40"),
    ],
)
def test_mistakes_are_placed_and_explained(project, old, new, line, words):
    project.write("s.yaml", STUDY.replace(old, new))
    with pytest.raises(InputError) as caught:
        make_plan("s.yaml")
    assert str(caught.value).startswith(f"s.yaml, line {line}: ")
    assert words in str(caught.value)


def test_limits(project):
    bomb = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(35))
    with pytest.raises(InputError, match="aliases expand past 500,000"):
        parse(bomb)
    grid = "".join(f"  f{i}: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]\n" for i in range(12))
    project.write("s.yaml", STUDY.replace("  n: [30, 50]\n", grid))
    with pytest.raises(InputError, match="1,000,000,000,000 scenarios, and the limit is 100,000"):
        make_plan("s.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(encoding):
    assert read_yaml(STUDY.replace("\n", "\r\n").encode(encoding), "f")[0] == parse(STUDY)


def test_design(project):
    project.write(
        "s.yaml",
        STUDY.replace(
            "  n: [30, 50]", "  n: [30, 50]\n  errors: {N: norm, C: cauchy}\n  level: [0.9, 0.99]"
        )
        + "  AV: {use: mm_asymptotic, only: {n: [30, 500]}}\n"
        + "exclude: [{n: 50, errors: C}, {level: 0.99, errors: N}]\n"
        + "extra: [{n: 500, errors: {L: laplace}, level: 0.9}]\n",
    )
    plan = make_plan("s.yaml", ["methods.FRB.resamples=199"])
    assert [(*s.levels.values(), *s.methods) for s in plan.scenarios] == [
        (30, "N", 0.9, "FRB", "AV"),
        (30, "C", 0.9, "FRB", "AV"),
        (30, "C", 0.99, "FRB", "AV"),
        (50, "N", 0.9, "FRB"),
        (500, "L", 0.9, "FRB", "AV"),
    ]
    assert plan.scenarios[2].methods["FRB"].call.arguments == {"level": 0.99, "resamples": 199}
    assert plan.scenarios[1].generator is plan.scenarios[2].generator  # the same data
    assert plan.scenarios[4].generator.call.arguments["errors"] == "laplace"
    with pytest.raises(InputError, match=r"--set level=95: .*Did you mean 0\.95"):
        make_plan("s.yaml", ["level=95"])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("level: 0.95", "level: 95", "study.yaml, line 3: level:"),
        ("[0, 1]", "[0, 1]\n  errors: {dist: nrom}", "study.yaml, line 9: generator.errors:"),
        ("level: 0.95", "estimands: [beta7]", "study.yaml, line 3: estimands:"),
        ("resamples: 99", "intervals: [BCa, Basik]", "line 10: methods.FRB.intervals:"),
    ],
)
def test_a_bad_config_gets_one_message_and_leaves_results_alone(project, old, new, words):
    project.write("study.yaml", STUDY + "report: {figures: []}\n")
    project("run", "study.yaml", "--jobs", 1)
    files = [path for path in (project.path / "results").rglob("*") if path.is_file()]
    before = {path: path.read_bytes() for path in files if path.name != ".lock"}
    project.edit("study.yaml", old, new)
    output = project("run", "study.yaml", "--jobs", 1, status=2)
    assert words in output
    assert len(output.splitlines()) == 1
    assert before == {path: path.read_bytes() for path in before}
