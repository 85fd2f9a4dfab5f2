"""The shipped study of power, against the noncentral t."""

import numpy as np
from scipy import stats

import simstudy


def test_students_power_is_the_noncentral_ts(tmp_path):
    overrides = [
        "scenarios=[{n1: 20, n2: 20, sd1: 1}]",
        "methods={Student: {use: power.py:t_test, pooled: true}}",
        "report.figures=[]",
    ]
    summary = simstudy.run("power", tmp_path, replications=1000, overrides=overrides).summary()
    critical, shift = stats.t.isf(0.025, 38), summary.delta * np.sqrt(10)
    power = stats.nct.sf(critical, 38, shift) + stats.nct.sf(critical, 38, -shift)
    rejections = (1000 * summary.rejection).round().astype(int)
    p_values = [stats.binomtest(k, 1000, p).pvalue for k, p in zip(rejections, power, strict=True)]
    assert len(p_values) == 7
    assert min(p_values) > 0.001 / 7
