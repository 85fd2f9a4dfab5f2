import math

import pandas as pd
import pytest

from simstudy.report import formats, page
from simstudy.report.cells import Table, TableCell, TableRow, rounded


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (-0.004, 2, "+0.00"),
        (-0.006, 2, "-0.01"),
        (-2e-9, 10, "-2.00e-09"),
        (3e7, 0, "+3.00e+07"),
        (math.inf, 2, "inf"),
        (-math.inf, 2, "-inf"),
        (math.nan, 2, "-"),
    ],
)
def test_rounding(value, digits, text):
    assert rounded(value, digits, signed=True).text == text


def test_each_format_writes_a_cell_in_its_own_way():
    marked = TableCell((rounded(-0.5, 1, marked=True),), (rounded(math.inf, 1),), 2, 9)
    plain = TableCell((rounded(0.5, 1),), (rounded(-2e-9, 10),))
    table = Table("T", ["k"], ["M"], [TableRow(("a",), (marked,)), TableRow(("* (-1",), (plain,))])
    assert formats.terminal(table).splitlines()[4:] == [
        "a      -0.5* (inf) [2/9 failed]",
        "* (-1  0.5  (-2.00e-09)",
    ]
    assert r"| a | -0.5\* (inf) \[2/9 failed\] |" in formats.markdown(table)
    assert r"a & $-$0.5\rlap{$^*$}\ \ ($\infty$) {[}2/9 failed{]} \\" in formats.latex(table)
    assert r"{*} (-1 & 0.5\ \ ($-$2.00e-09) \\" in formats.latex(table)
    assert page.fragment(table, []).count('class="marked"') == 1


def test_a_spreadsheet_has_the_numbers_that_pandas_would_write():
    values = [1 / 3, -0.0, 1e-20, 1e12, math.nan, -math.inf]
    frame = pd.DataFrame({"x": values, "n": range(6), "level": [1, 0.1, "a,b"] * 2, "on": True})
    expected = frame.to_csv(index=False, lineterminator="\n", float_format="%.10g")
    assert formats.spreadsheet(frame) == expected
