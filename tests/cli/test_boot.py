import json
from pathlib import Path

import pytest

WORDS = "boot", "hours.csv", "--columns", "hours", "--statistic", "mean", "--resamples", 99


@pytest.fixture(autouse=True)
def hours(project):
    Path("hours.csv").write_text("hours\n2\n4\n9\n25\n")


def test_the_fitted_law_is_printed_and_can_be_changed(project):
    assert "expon with loc = 0 (fixed), scale = 10" in project(*WORDS, "--family", "expon")
    freed = project(*WORDS, "--family", "expon", "--fixed", "loc=free", "--json")
    assert json.loads(freed)["results"][0]["fitted"] == [{"loc": 2, "scale": 8}]
    assert "NAME=NUMBER" in project(*WORDS, "--family", "expon", "--fixed", "loc", status=2)


def test_a_studentized_interval_names_its_standard_errors(project):
    assert "comes from the formula" in project(*WORDS, "--interval", "studentized")
