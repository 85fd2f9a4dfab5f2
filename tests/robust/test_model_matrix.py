"""Formulas against R's model.matrix. fixtures/model_matrix.R wrote the answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from simstudy.robust.formula import build, parse

FIXTURES = Path(__file__).parent / "fixtures"
DATA = pd.read_csv(FIXTURES / "model_matrix.csv")
CASES = [line.split("\t") for line in (FIXTURES / "model_matrix.tsv").read_text().splitlines()]


@pytest.mark.parametrize(("formula", "rows", "sums"), CASES, ids=[case[0] for case in CASES])
def test_a_formula_means_what_it_means_in_r(formula, rows, sums):
    built = build(parse(formula), DATA)
    assert len(built.y) == int(rows)
    constant = np.ones((len(built.y), int(built.intercept)))
    columns = np.column_stack([built.y, built.offset, constant, built.x])
    found = np.sqrt(built.rows.to_numpy() + 1) @ columns
    assert_allclose(found, np.array(sums.split(), float), rtol=1e-6, atol=1e-9)

    # One row alone has other means and fewer levels, and must still be coded as it was.
    x, offset = built.encode(DATA.loc[built.rows[-1:]])
    assert_allclose(x, built.x[-1:], atol=1e-12)
    assert_allclose(offset, built.offset[-1:])
