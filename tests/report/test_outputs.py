import csv
import itertools
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import simstudy
import simstudy._util.plotting
from simstudy import InputError
from simstudy.config.layout import FIGURES
from simstudy.report.formats import cell_text
from simstudy.report.write import write_report

LABELS = ["<b>&_%|", "=1+1", r"_$\x{$ [1] *a*", "año σ² 漢\x1b[2J"]
SHOWN = [label.replace("\x1b", r"\x1b") for label in LABELS]


def draw(rng, n, kind):
    return simstudy.Sample(rng.normal(size=n), truth=0)


def method(data, width):
    if data[0] > 1.5 and width > 1:
        raise ValueError("<script>alert(1)</script>")
    mean, se = data.mean(), len(data) ** -0.5
    return simstudy.Estimate(mean + width / 10, se, mean - width * se, mean + width * se)


def study(labels, **report):
    return {
        "title": labels[0],
        "seed": 1,
        "replications": 200,
        "factors": {"kind": labels, "n": [20, 5]},
        "exclude": [{"kind": labels[1], "n": 5}],
        "generator": draw,
        "methods": {
            label: {"use": method, "width": w}
            for label, w in zip(labels, (1.96, 1, 0.5, 3), strict=True)
        },
        "report": {"figures": [], "reference": labels[0], **report},
    }


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return simstudy.run(study(LABELS, cost=True), tmp_path_factory.mktemp("out"), jobs=1)


def cells(html):
    return [
        [cell.text for cell in row.find_all(["th", "td"])]
        for row in BeautifulSoup(html, "html.parser").find("table").find_all("tr")
    ]


def test_labels_stay_text(hostile):
    folder = hostile.folder
    markdown = cells(
        MarkdownIt("commonmark").enable("table").render((folder / "table.md").read_text("utf-8"))
    )
    assert markdown[0] == ["kind", "n", *SHOWN]
    # The config's order, less the scenario that it excludes.
    assert [row[:2] for row in markdown[1:5]] == [
        [SHOWN[0], "20"],
        [SHOWN[0], "5"],
        [SHOWN[1], "20"],
        [SHOWN[2], "20"],
    ]
    for html in ((folder / "report.html").read_text("utf-8"), hostile._repr_html_()):
        assert cells(html)[0][2:] == LABELS
        assert not BeautifulSoup(html, "html.parser").find_all(["script", "b", "link"])
    assert all(label in repr(hostile) for label in SHOWN)
    assert "\x1b" not in repr(hostile)
    for path in folder.glob("*.csv"):
        texts = {text for row in csv.reader(path.read_text("utf-8").splitlines()) for text in row}
        assert "'=1+1" in texts
        assert not any(text.startswith("=") for text in texts)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(hostile, tmp_path):
    body = "\n\n".join(path.read_text("utf-8") for path in hostile.folder.glob("*.tex"))
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}",
        "utf-8",
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"],
        cwd=tmp_path,
        check=True,
        stdin=subprocess.DEVNULL,
    )
    assert r"\textless{}b\textgreater{}\&\_\%\textbar{}" in body


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", FIGURES)
def test_figures_show_labels_as_text_with_none_cut_off_or_overlapping(hostile, name):
    figure = hostile.figure(name)
    drawn = []
    with simstudy._util.plotting.style(), pytest.MonkeyPatch.context() as patch:
        FigureCanvasAgg(figure).draw()
        original = Text.draw
        patch.setattr(
            Text, "draw", lambda self, renderer: (drawn.append(self), original(self, renderer))
        )
        figure.set_layout_engine("none")
        figure.canvas.draw()
    texts = [text for text in drawn if text.get_visible() and text.get_text()]
    assert any(SHOWN[2] in text.get_text().replace("\n", " ") for text in texts)
    boxes = [text.get_window_extent().padded(-1) for text in texts]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not [
        (a, b)
        for (a, x), (b, y) in itertools.combinations(zip(texts, boxes, strict=True), 2)
        if x.overlaps(y)
    ]


def test_marks_failures_and_digits(hostile):
    summary, table = hostile.summary(), hostile.table
    for text, row in zip(
        [cell_text(cell) for line in table.rows for cell in line.cells],
        summary.itertuples(),
        strict=True,
    ):
        assert text.startswith(f"{row.coverage:.2f}")
        assert ("*" in text) == (not row.coverage_lower <= 0.95 <= row.coverage_upper)
        assert (f"[{row.failures}/200 failed]" in text) == (row.failures > 0)
    assert summary.failures.any()
    pd.testing.assert_frame_equal(simstudy.summarize(hostile.replications()), summary)


def test_rebuilding_gives_the_same_bytes_and_choices_need_no_rerun(project):
    simstudy.run(study([*"abcd"]), jobs=1)
    folder = project.path / "results/study"
    before = {
        path: path.read_bytes()
        for path in folder.glob("*")
        if path.suffix in (".csv", ".md", ".tex")
    }
    for path in before:
        path.unlink()
    project("report", folder)
    assert before == {path: path.read_bytes() for path in before}
    assert (
        {path.stem for path in folder.glob("*.pdf")}
        == {path.stem for path in folder.glob("*.png")}
        == set(FIGURES)
    )
    assert (folder / "report.html").read_text().count("data:image/png") == len(FIGURES)

    output = project(
        "report",
        folder,
        "--failures",
        "miss",
        "--set",
        "report.columns=[n]",
        "--set",
        "report.measures=[bias, coverage]",
    )
    assert "A failure counts as a miss" in output
    assert output.splitlines()[2].split() == ["kind", "method", "n", "=", "20", "n", "=", "5"]
    assert "'own', 'complete' or 'miss'" in project("report", folder, "--failures", "mis", status=2)


def test_stale_figures_go_and_current_ones_stay(tmp_path):
    config = study([*"abcd"], figures=["lollipop"]) | {"replications": 20}
    simstudy.run(config, tmp_path, jobs=1)
    config["report"]["figures"] = []
    simstudy.run(config, tmp_path, jobs=1)
    assert (tmp_path / "lollipop.png").exists()
    simstudy.run(config, tmp_path, jobs=1, replications=21)
    assert not list(tmp_path.glob("lollipop.*"))


def test_a_study_without_intervals(tmp_path):
    config = {
        "seed": 1,
        "replications": 30,
        "generator": {"use": draw, "n": 3, "kind": 0},
        "methods": {"M": lambda x: simstudy.Estimate(x[0])},
    }
    write_report(results := simstudy.run(config, tmp_path, jobs=1))
    assert results.table.title == "Bias (empirical SE)"
    assert {path.stem for path in tmp_path.glob("*.png")} == {"lollipop", "distribution"}


def test_published_values(project):
    project.write(
        "paper.csv",
        "Table 2\nN;Kind;Method;Coverage;Width;Page\n20;A;B;0,75;0,45;7\n99;a;b;0,7;1;7\n",
    )
    results = simstudy.run(
        study([*"abcd"], published="paper.csv", published_replications=50), jobs=1
    )
    (row,) = results.published().itertuples()
    pooled = (200 * row.coverage + 50 * 0.75) / 250
    assert row.coverage_z == pytest.approx(
        (row.coverage - 0.75) / np.sqrt(pooled * (1 - pooled) * (1 / 200 + 1 / 50))
    )
    assert "1 published rows have no result" in (results.folder / "report.html").read_text()
    project.edit("paper.csv", "0,75", "75")
    with pytest.raises(InputError, match="line 3, column coverage: give a proportion"):
        simstudy.run(study([*"abcd"], published="paper.csv", published_replications=50))
    project.edit("paper.csv", "Width", "Widht")
    with pytest.raises(InputError, match="Did you mean 'width'"):
        simstudy.run(study([*"abcd"], published="paper.csv", published_replications=50))
