import csv
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from simstudy.robust import mm_regression


@pytest.fixture
def frame(project):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 9, (40, 3)).round(2), columns=["y", "n.prod", "z"])
    frame = frame.assign(s=rng.random(40) < 0.5, t=rng.random(40) < 0.5, k=[1, 2, 10, 2] * 10)
    frame.loc[4, "z"], frame.loc[9, "y"] = np.nan, 500
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "formula",
    [
        "y - z ~ log(n.prod) + factor(k)",
        "y ~ (. - s - t)^2",
        "y^2 ~ I(s + t) + offset(z)",
        "y ~ z + factor(k) + I(k^2)",
    ],
)
def test_a_file_gives_what_its_frame_gives(project, frame, formula):
    found = json.loads(project("fit", "data.csv", formula, "--method", "av", "--json"))
    expected = mm_regression(formula, frame, rng=0)
    assert found["response"] == formula.partition(" ~")[0]
    assert [row["name"] for row in found["coefficients"]] == list(expected.names)
    assert_allclose(
        np.array([row["estimate"] for row in found["coefficients"]], float), expected.coef
    )
    assert found["left_out"] == [6]
    assert found["downweighted"][0]["line"] == 11


def test_rows_go_by_the_names_that_r_saved(project, frame):
    frame.set_axis([f"site {i}" for i in range(40)]).to_csv("named.csv", quoting=2)
    output = project("fit", "named.csv", "y ~ .", "--method", "av", "--plot", "fit.png")
    assert "no value in z, in row site 4." in output
    assert "\nrow site 9 " in output


def test_a_removed_column_need_not_hold_numbers(project, frame):
    frame.assign(code=["7b", *map(str, range(39))]).to_csv("coded.csv", index=False)
    found = project("fit", "coded.csv", "y ~ . - code", "--method", "av")
    assert found == project("fit", "data.csv", "y ~ .", "--method", "av")


def test_as_numeric_gives_the_values_of_quoted_numbers(project, frame):
    quoted = frame[["y"]].assign(k=frame.k.astype(str))
    quoted.to_csv("quoted.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    found = json.loads(project("fit", "quoted.csv", "y ~ as.numeric(k)", "--json"))
    expected = mm_regression("y ~ k", frame, rng=0)
    assert_allclose([row["estimate"] for row in found["coefficients"]], expected.coef)


def test_labels_that_look_like_numbers_or_like_each_other(project):
    def write(labels, quote=""):
        rows = [f"{quote}{labels[i % 3]}{quote},{i % 3 + i * i % 7 / 9}" for i in range(15)]
        project.write("g.csv", "\n".join(["g,y", *rows]))

    def names(formula):
        found = json.loads(project("fit", "g.csv", formula, "--json", "--method", "av"))
        return [row["name"] for row in found["coefficients"]][1:]

    write(["6", "4", "rotary"], quote='"')
    assert names("y ~ g") == ["g[T.6]", "g[T.rotary]"]
    write(["1.1", "1.10", "1.2"])
    assert names("y ~ factor(g)") == ["factor(g)[T.1.10]", "factor(g)[T.1.2]"]
    assert "Y and y are one column" in project("fit", "g.csv", "Y ~ y", status=2)
    for slip in ("north.", "\uff4eorth"):
        write(["north", slip, "south"])
        assert "spell them alike" in project("fit", "g.csv", "y ~ g", status=2)
