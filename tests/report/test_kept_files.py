"""What a run leaves of the files that `simstudy report` wrote."""

import shutil

import pytest

import simstudy
from simstudy.report import figures, write
from simstudy.report.write import write_report

ADDED = [
    *(f"{name}.{kind}" for name in ("comparison", "cost") for kind in ("md", "tex", "csv")),
    *("lollipop.png", "lollipop.pdf", ".simstudy-stamps"),
]


def draw(rng):
    return simstudy.Sample(rng.normal(), truth=0)


def method(x, width):
    if x > 1:
        raise ValueError("too large")
    return simstudy.Estimate(x, lower=x - width, upper=x + width)


def run(folder, replications=20, **layout):
    config = {
        "seed": 1,
        "replications": replications,
        "generator": draw,
        "methods": {"A": {"use": method, "width": 2}, "B": {"use": method, "width": 1}},
        "report": {"figures": ["coverage"], **layout},
    }
    return simstudy.run(config, folder, jobs=1, quiet=True)


def report(folder, **changes):
    results = simstudy.load(folder)
    results.layout = results.layout.model_copy(update=changes)
    write_report(results)


def read(folder, names):
    return {name: (folder / name).read_bytes() for name in names}


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """The names of the figures drawn. Two kinds are enough, and quicker than six."""
    names, original = [], figures.draw

    def record(overview, name, read_columns):
        names.append(name)
        return original(overview, name, read_columns)

    monkeypatch.setattr(write, "FIGURES", ("coverage", "lollipop"))
    monkeypatch.setattr(figures, "draw", record)
    return names


def test_a_run_with_nothing_to_do_keeps_what_report_added(tmp_path, drawn):
    run(tmp_path)
    configured = read(tmp_path, ["table.md", "summary.csv", "coverage.png", "coverage.pdf"])
    report(tmp_path, reference="A", cost=True, failures="miss", digits=5)
    added = read(tmp_path, ADDED)
    assert all((tmp_path / name).read_bytes() != old for name, old in configured.items())
    drawn.clear()
    for _ in range(2):
        run(tmp_path)
        assert read(tmp_path, ADDED) == added
        assert read(tmp_path, configured) == configured
    assert drawn == ["coverage"]
    assert (tmp_path / "report.html").read_text("utf-8").count("other settings than") == 2


@pytest.mark.parametrize("change", [{"replications": 21}, {"digits": 4}])
def test_new_results_or_a_new_report_section_remove_it(tmp_path, change):
    run(tmp_path)
    report(tmp_path, reference="A", cost=True)
    run(tmp_path, **change)
    assert not [name for name in ADDED if (tmp_path / name).exists()]


def test_a_comparison_that_the_config_no_longer_asks_for_goes(tmp_path):
    run(tmp_path, reference="A", figures=[])
    run(tmp_path, figures=[])
    assert not list(tmp_path.glob("comparison.*"))


def test_a_fresh_clone_redraws_nothing_and_drops_only_the_old_timings(tmp_path, drawn):
    run(tmp_path)
    report(tmp_path, reference="A", cost=True)
    run(tmp_path)
    shutil.rmtree(tmp_path / "replications")
    for name in ("manifest.json", "report.html"):
        (tmp_path / name).unlink()
    drawn.clear()
    run(tmp_path)
    assert drawn == []
    gone = {name for name in ADDED if not (tmp_path / name).exists()}
    assert gone == {"cost.md", "cost.tex", "cost.csv"}
