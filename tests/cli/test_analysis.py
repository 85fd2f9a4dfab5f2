import json

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

from simstudy import datasets
from simstudy.resampling import bootstrap
from simstudy.robust import mm_regression


@pytest.fixture
def frame(project):
    frame = datasets.load("stackloss").rename(
        columns={"stack_loss": "pérdida", "air_flow": "air flow"}
    )
    frame = frame.assign(
        pérdida=frame.pérdida / 8, zone=["NA", "None", "EU"] * 7, shift=[1, 2, 10] * 7
    )
    frame.to_csv("english.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    frame.to_csv("spanish.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.save("book.xlsx")
    return frame


def test_fit_gives_one_result_from_every_kind_of_file(project, frame):
    formula = "pérdida ~ `air flow` + water_temp + C(zone)"
    found = [
        json.loads(project("fit", f, formula, "--json", "--na", "label"))
        for f in ("english.csv", "spanish.csv", "book.xlsx")
    ]
    assert found[0] == found[1] == found[2]
    rng = np.random.default_rng(0)
    fit = mm_regression(formula, frame, rng=rng)
    expected = fit.summary(rng=rng).to_frame()
    assert [row.pop("name") for row in found[0]["coefficients"]] == list(expected.index)
    assert_allclose([list(row.values()) for row in found[0]["coefficients"]], expected)
    assert {row["line"] for row in found[0]["downweighted"]} == set(
        np.flatnonzero(fit.weights < 0.5) + 2
    )


def test_fit_prints_and_plots(project, frame):
    project.edit("english.csv", "80,27,88", ",27,88")
    output = project(
        "fit",
        "english.csv",
        "PÉRDIDA ~ `Air Flow` + C(shift)",
        "--method",
        "av",
        "--plot",
        "fit.pdf",
    )
    assert "Left out 1 of 21 rows with no value in Air Flow, on line 3" in output
    assert "C(shift)[T.10]" in output
    assert "line 22" in output
    assert (project.path / "fit.pdf").read_bytes().startswith(b"%PDF")
    project.edit("english.csv", "75,25", "?,25")
    output = project("fit", "english.csv", "pérdida ~ .", "--na", "label", status=2)
    assert output.startswith("error: english.csv, line 4, column air flow: '?' is not a number")
    assert "C(" in output


def test_an_exact_fit_says_so(project):
    project.write(
        "line.csv", "x,y\n" + "".join(f"{x},{2 + 3 * x if x < 9 else 99},\n" for x in range(1, 11))
    )
    assert "Warning: exact fit" in project("fit", "line.csv", "y ~ x", "--plot", "fit.png")


def test_boot(project):
    words = "boot", "mouse", "--columns", "days", "--by", "group", "--json", "--seed", 4
    (found,) = json.loads(project(*words, "--statistic", "mean_difference"))["results"]
    days = datasets.load("mouse").groupby("group").days
    expected = bootstrap(
        (days.get_group("treatment"), days.get_group("control")), "mean_difference", rng=4
    )
    assert_allclose([found["components"][0][k] for k in ("lower", "upper")], expected.interval())
    medians = json.loads(project(*words, "--statistic", "median", "--plot", "boot.png"))["results"]
    assert [result["components"][0]["estimate"] for result in medians] == [94, 46]
    assert "0.776374" in project(
        "boot", "law", "--statistic", "correlation", "--columns", "lsat, gpa"
    )
    assert "two columns" in project(
        "boot", "law", "--statistic", "correlation", "--columns", "GPA", status=2
    )


def test_gaps_in_a_numbered_factor(project, frame):
    frame = frame.assign(shift=[None, 2, 10] + [1, 2, 10] * 6)
    frame.to_csv("gaps.csv", index=False, na_rep="NA", float_format="%g")
    output = project("fit", "gaps.csv", "pérdida ~ water_temp + C(shift)")
    assert "Left out 1 of 21 rows with no value in shift" in output
    assert "T.NA" not in output
