"""A built-in's output changes only together with its revision. Run this file to record it."""

import dataclasses
import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from simstudy import catalog
from simstudy.catalog.revisions import IMPORTS, REVISIONS

RECORD = Path(__file__).parent / "fixtures" / "outputs.json"
COMMAND = "python tests/catalog/test_revisions.py"

# Only laws that SciPy leaves to NumPy, and no draws that depend on an eigenvector's sign: those
# are the same in all the versions that we allow.
T = {"dist": "t", "df": 5}
MIXTURE = {"mixture": [{"weight": 0.7, "dist": "norm"}, {"weight": 0.3, "dist": "expon", "loc": 4}]}
KINDS = ["BCa", "Percentile", "Basic", "Normal"]
TUNED = {"breakdown": 0.3, "efficiency": 0.85, "scale_divisor": "n", "starts": 50}
PROPORTIONS = [{"data": "binary"}, {"data": "zeros", "level": 0.8}]

CASES = {
    "ar1": [{"n": 4, "phi": 0.6}, {"n": 4, "phi": -0.3, "mean": 2, "innovations": "expon"}],
    "bootstrap": [
        {"data": "vector", "statistic": "mean", "intervals": [*KINDS, "Studentized"]},
        {"data": "vector", "statistic": "sd", "intervals": "Studentized"},
        *({"data": "vector", "statistic": name} for name in ("median", "variance", "min", "max")),
        {"data": "vector", "statistic": "quantile", "q": 0.3},
        {"data": "vector", "statistic": "trimmed_mean", "trim": 0.2},
        {"data": "vector", "statistic": np.mean},
        {"data": "vector", "statistic": np.mean, "vectorized": True},
        {"data": "vector", "statistic": "median", "family": "norm", "intervals": "Basic"},
        {"data": "vector", "statistic": "mean", "family": "expon"},
        {"data": "vector", "statistic": "mean", "strata": [0, 1] * 12},
        {"data": "vector", "statistic": "mean", "clusters": list(range(8)) * 3},
        *(
            {"data": "vector", "statistic": "mean", "scheme": scheme, "block_length": 3}
            for scheme in ("moving_blocks", "circular_blocks", "stationary_blocks")
        ),
        *(
            {"data": "vector", "statistic": "mean", "scheme": scheme, "rate": 0.5}
            for scheme in ("m_out_of_n", "subsampling")
        ),
        {"data": "two", "statistic": "mean_difference"},
        *(
            {"data": "table", "statistic": name}
            for name in ("mean", "correlation", "eigenvalue_share", "loadings")
        ),
        *(
            {"data": "regression", "statistic": "least_squares", "scheme": scheme}
            for scheme in ("pairs", "residual", "wild")
        ),
    ],
    "clopper_pearson": PROPORTIONS,
    "iid": [
        {"n": 4},
        {"n": 4, "dist": "bernoulli", "p": 0.4},
        {"n": 4, "dist": T, "target": "quantile", "q": 0.9},
        *({"n": 4, "dist": MIXTURE, "target": name} for name in ("mean", "median", "variance")),
        *({"n": 4, "dist": "uniform", "scale": 3, "target": name} for name in ("sd", "min", "max")),
    ],
    "least_squares": [{"data": "regression"}, {"data": "table", "covariance": "HC3"}],
    "linear_model": [
        {"n": 4, "p": 2},
        {"n": 4, "coefficients": [1, 2], "errors": T, "heteroscedasticity": 0.5},
        {"n": 4, "p": 2, "predictors": "uniform", "fixed_predictors": True, "contamination": 0.25},
        {"n": 4, "p": 2, "contamination": 0.25, "outliers": "leverage", "outlier_size": 5},
        {"n": 4, "p": 2, "errors": "expon", "intercept_truth": "mm_location"},
    ],
    "mean_t": [{"data": "vector"}, {"data": "two", "null": 0.5}],
    "mean_z": [{"data": "vector"}, {"data": "vector", "sigma": 2, "null": 0.5}],
    "mm_asymptotic": [{"data": "regression"}, {"data": "regression", **TUNED}],
    "mm_bootstrap": [{"data": "regression", "intervals": KINDS, "resamples": 39, "starts": 50}],
    "mm_frb": [
        {"data": "regression"},
        {"data": "regression", "intervals": KINDS, "scale_term": "published", **TUNED},
    ],
    "multivariate_normal": [
        {"n": 2, "rho": 0.5},
        {"n": 2, "covariance": [[4, 1], [1, 2]], "mean": [1, 2], "target": "mean"},
        {"n": 2, "covariance": [[4, 1], [1, 2]], "target": "eigenvalue_share"},
    ],
    "normal_correlation": [{"data": "table"}, {"data": "table", "interval": "plain"}],
    "population": [
        {"n": 3, "file": "law82", "columns": "GPA"},
        {"n": 3, "file": "law82", "columns": "GPA", "statistic": "quantile", "q": 0.3},
        {"n": 3, "file": "law82", "columns": "GPA", "replace": False},
        {"n": 2, "file": "law82", "columns": ["LSAT", "GPA"], "statistic": "correlation"},
        {"n": 2, "file": "law82", "columns": ["LSAT", "GPA"], "statistic": "least_squares"},
    ],
    "two_samples": [{"n": 2}, {"n": 2, "n_second": 3, "first": "expon", "target": "median"}],
    "wald": PROPORTIONS,
    "wilson": PROPORTIONS,
}


def data_set(kind):
    rng = np.random.default_rng(1)
    x, y = rng.exponential(size=24), rng.normal(size=24)
    return {
        "vector": x,
        "binary": 1.0 * (y > 0),
        "zeros": np.zeros(10),
        "two": (x, y[:15]),
        "table": np.column_stack([x, x + y]),
        "regression": (x[:, None], x + y),
    }[kind]


def call(name, case):
    function = getattr(catalog, name)
    supplied = {"rng": np.random.default_rng(2), "design_rng": np.random.default_rng(3)}
    supplied["level"] = 0.9
    taken = inspect.signature(function).parameters
    arguments = {key: value for key, value in supplied.items() if key in taken} | case
    if "data" in case:
        arguments["data"] = data_set(case["data"])
    return function(**arguments)


def plain(value):
    """A result as JSON holds it."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        # Without unset fields, so that a new optional one changes no record.
        return {key: item for key, item in plain(value).items() if item not in (None, "", {})}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.9g}") if np.isfinite(value) else str(value)
    return value


def same(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same, old, new))
    if isinstance(old, float):
        return new == pytest.approx(old, rel=1e-7, abs=1e-10)
    return old == new


def current(name):
    outputs = {}
    for case in CASES[name]:
        words = [f"{key}={getattr(value, '__qualname__', value)!s}" for key, value in case.items()]
        if callable(case.get("statistic")):
            words.append("a function")
        outputs[", ".join(words)] = plain(call(name, case))
    return {"revision": REVISIONS[name], "outputs": outputs}


def complaint(name, old, new):
    """Why `new` may not replace `old`, if it may not."""
    if new["revision"] < old["revision"]:
        return f"The revision of {name} went down, which would revive stale results."
    shared = [case for case in new["outputs"] if case in old["outputs"]]
    changed = [case for case in shared if not same(old["outputs"][case], new["outputs"][case])]
    if not changed or new["revision"] > old["revision"]:
        return None
    case = changed[0]
    return (
        f"The output of {name}({case}) changed\n"
        f"from {old['outputs'][case]}\nto   {new['outputs'][case]}\n"
        f"If that is meant, raise REVISIONS[{name!r}] in simstudy/catalog/revisions.py, so that "
        f"stored results are computed again. Then record the output: {COMMAND}"
    )


def record(path, names):
    records = json.loads(path.read_text("utf-8")) if path.exists() else {}
    updated = {}
    for name in names:
        new = current(name)
        old = records.get(name, new)
        if problem := complaint(name, old, new):
            sys.exit(f"Nothing was recorded. {problem}")
        if new["revision"] == old["revision"]:  # or small changes could add up unnoticed
            outputs = new["outputs"].items()
            new["outputs"] = {case: old["outputs"].get(case, output) for case, output in outputs}
        updated[name] = new
    path.write_text(as_text(updated), "utf-8")


def as_text(records):
    """JSON with one case a line, for readable diffs."""
    blocks = []
    for name, entry in records.items():
        cases = [f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entry["outputs"].items()]
        head = f'"{name}": {{"revision": {entry["revision"]}, "outputs": {{\n'
        blocks.append(head + ",\n".join(cases) + "\n}}")
    return "{\n" + ",\n".join(blocks) + "\n}\n"


def test_every_built_in_is_listed():
    assert set(catalog.__all__) == set(REVISIONS) == set(IMPORTS) == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_output_is_as_recorded(name):
    old, new = json.loads(RECORD.read_text("utf-8")).get(name), current(name)
    advice = f"The record of {name} is out of date. Run: {COMMAND}"
    assert old, advice
    if problem := complaint(name, old, new):
        pytest.fail(problem)
    assert same(old, new), advice


def test_changed_output_is_recorded_only_with_a_higher_revision(tmp_path, monkeypatch):
    path = tmp_path / "outputs.json"
    record(path, ["wald"])
    before = path.read_text()
    monkeypatch.setattr(catalog, "wald", catalog.wilson)
    with pytest.raises(SystemExit, match=r"raise REVISIONS\['wald'\]"):
        record(path, ["wald"])
    assert path.read_text() == before
    monkeypatch.setitem(REVISIONS, "wald", REVISIONS["wald"] + 1)
    record(path, ["wald"])
    assert json.loads(path.read_text())["wald"] == current("wald")
    monkeypatch.undo()
    with pytest.raises(SystemExit, match="went down"):
        record(path, ["wald"])


PROBE = """
import importlib, runpy, sys

tests = runpy.run_path(sys.argv[1])
names = sys.argv[2:]
for module in tests["IMPORTS"][names[0]]:
    importlib.import_module(module)
before = set(sys.modules)
for name in names:
    for case in tests["CASES"][name]:
        tests["call"](name, case)
print(*(m for m in sys.modules if m not in before and m.startswith("simstudy.")))
"""


@pytest.mark.parametrize("modules", sorted(set(IMPORTS.values())), ids="+".join)
def test_calls_import_no_more_of_simstudy_than_is_listed(modules):
    names = [name for name in IMPORTS if IMPORTS[name] == modules]
    command = [sys.executable, "-c", PROBE, __file__, *names]
    probe = subprocess.run(command, capture_output=True, text=True)
    assert probe.returncode == 0, probe.stderr
    assert not probe.stdout.split(), f"Add these modules to IMPORTS, for one of {names}"


if __name__ == "__main__":
    record(RECORD, CASES)
