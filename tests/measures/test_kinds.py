"""Metrics, size-adjusted power and curves, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import simstudy
from simstudy.measures.power import adjusted_power


@pytest.mark.parametrize("shared", [False, True])
def test_size_adjusted_power_is_calibrated(shared):
    rng, found = np.random.default_rng(0), []
    for _ in range(1000):
        null, own = rng.normal(size=(2, 2000))
        own = 1.5 + (null if shared else own)
        found.append(adjusted_power(norm.sf(1.3 * own), norm.sf(1.3 * null), 0.05))
    power, mcse, _ = np.array(found).T
    ratio = np.sqrt(np.mean(mcse**2)) / power.std()
    print(power.mean(), ratio)
    assert power.mean() == pytest.approx(norm.sf(norm.isf(0.05) - 1.5), abs=0.003)
    assert ratio == pytest.approx(1, abs=0.08)  # 3.5 times the error of the spread


def test_ties_are_rejected_in_part():
    null, own = np.repeat([0.01, 1], [10, 90]), np.repeat([0.01, 1], [60, 40])
    assert adjusted_power(own, null, 0.05)[0] == pytest.approx(0.3)
    assert adjusted_power(null, null, 0.05)[:2] == pytest.approx((0.05, 0))


def curve(rng):
    return simstudy.Sample(rng.normal(size=3), pd.Series(0.0, [0.0, 1.0, 3.0]))


def band(x):
    metrics = {"../Top": x[0] if x[0] > 0 else np.nan}
    return simstudy.Estimate(x, lower=x - 1, upper=x + 1, metrics=metrics)


def test_a_curve_with_a_metric(tmp_path):
    report = {"measures": ["simultaneous_coverage"], "figures": ["../Top", "bias"]}
    config = {"seed": 1, "replications": 50, "generator": curve, "methods": {"M": band}}
    results = simstudy.run(config | {"report": report}, tmp_path / "out", jobs=1)
    rows, summary = results.replications(), results.summary()
    errors = rows.estimate.to_numpy().reshape(3, 50)
    assert summary.simultaneous_coverage[0] == (abs(errors) <= 1).all(axis=0).mean()
    assert summary.integrated_squared_error[0] == pytest.approx(([0.5, 1.5, 1] @ errors**2).mean())
    assert summary["missing_../Top"][0] == (errors[0] <= 0).sum()
    assert len(results.table.rows) == 1
    assert len(list(tmp_path.glob("out/*.png"))) == 2
    pd.testing.assert_frame_equal(simstudy.summarize(rows, metrics=["../Top"]), summary)
    with pytest.raises(ValueError, match="metrics="):
        simstudy.summarize(rows)
