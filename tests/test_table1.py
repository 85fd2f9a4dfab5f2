"""The two Table 1 studies, run in full, against the paper and an independent implementation.

fixtures/table1_expected.csv has 20,000 replications of each, with the three slopes pooled.
Set SIMSTUDY_TABLE1_REPLICATIONS=10000 for a sharper check.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simstudy

EXPECTED = pd.read_csv(Path(__file__).parent / "fixtures/table1_expected.csv")
REPLICATIONS = int(os.environ.get("SIMSTUDY_TABLE1_REPLICATIONS", "1000"))


def assert_noise(z):
    """No z is past the bound that all of them keep to 999 times in 1,000."""
    print(f"rms z {np.sqrt(np.mean(z**2)):.2f}, largest {abs(z).max():.2f}, of {len(z)}")
    assert abs(z).max() < stats.norm.isf(0.0005 / len(z))
    assert np.sqrt(np.mean(z**2)) < 1.7  # the same for as few as nine independent scenarios


@pytest.mark.parametrize("study", ["table1", "table1_corrected"])
def test_agrees_within_monte_carlo_error(study, tmp_path):
    results = simstudy.run(
        study, tmp_path, replications=REPLICATIONS, overrides=["report.figures=[]"]
    )
    rows = results.replications().query("status == 'ok'")
    assert len(rows) > 0.999 * 81 * REPLICATIONS
    rows["coverage"] = (rows.lower <= rows.truth) & (rows.truth <= rows.upper)
    rows["width"] = rows.upper - rows.lower
    keys = ["n", "errors", "method"]
    expected = EXPECTED[EXPECTED.study == study].set_index(keys)
    for measure in ("coverage", "width"):
        pooled = rows.groupby([*keys, "replication"])[measure].mean().groupby(keys)
        error = pooled.sem() * np.sqrt(1 + REPLICATIONS / 20_000)
        z = (pooled.mean() - expected[measure]) / error
        assert z.count() == 27
        assert_noise(z)
        if study == "table1":
            assert results.published()[f"{measure}_z"].count() == 81
            assert_noise(results.published()[f"{measure}_z"])
