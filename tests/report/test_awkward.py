"""Studies whose methods give less than all, or not always."""

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import Estimate, InputError, Sample
from simstudy.report.formats import cell_text


def draw(rng, scale=1.0):
    return Sample(scale * rng.normal(), truth=0)


def z(x, scale=1.0):
    return Estimate(x, scale, x - 1.96 * scale, x + 1.96 * scale, 0.01)


def flaky(x):
    return z(x) if x > 1 else 1 / 0


def run(methods, factors=None, **report):
    config = {"seed": 1, "replications": 200, "generator": draw, "methods": methods}
    return simstudy.run(
        config | {"factors": factors or {}, "report": {"figures": [], **report}}, jobs=1, quiet=True
    )


def test_a_missing_interval_fails_and_a_missing_p_value_is_counted(project):
    methods = {
        "Some": lambda x: z(x) if x > 0 else Estimate(x),
        "NoP": lambda x: Estimate(x, p_value=0.01 if x > 0 else np.nan),
    }
    results = run(methods, measures=["coverage", "rejection"])
    rows, summary = results.replications(), results.summary()
    negative = (rows.query("method == 'NoP'").estimate <= 0).sum()
    assert summary.failures.tolist() == [negative, 0]
    assert summary.missing_p_value.tolist() == [0, negative]
    assert f"without a p-value: NoP {negative} of 200" in repr(results).replace("\n", " ")
    assert "the interval is missing" in results.messages[0].text
    pd.testing.assert_frame_equal(simstudy.summarize(rows), summary)


def test_the_replications_used_set_the_z_scores_and_the_band(project):
    project.write("paper.csv", "method,coverage\nZ,0.5\n")
    layout = {"published": "paper.csv", "published_replications": 10**9, "reference": "Flaky"}
    results = run({"Z": z, "Flaky": flaky}, failures="complete", **layout)
    used = (results.replications().query("method == 'Z'").estimate > 1).sum()
    assert results.summary().used.tolist() == [used, used]
    assert f"A cell has {used} of those" in repr(results).replace("\n", " ")
    (row,) = results.published().itertuples()
    assert row.coverage_z == pytest.approx((row.coverage - 0.5) / np.sqrt(0.25 / used), rel=1e-5)
    assert "No method differs" in (results.folder / "comparison.tex").read_text()
    bands = run({"Z": z, "Flaky": flaky}).figure("coverage").axes[0].patches
    expected = [2 * 1.96 * np.sqrt(0.0475 / n) for n in (200, used)]
    assert [band.get_height() for band in bands] == pytest.approx(expected, rel=1e-3)


def test_digits_order_and_levels_follow_each_cell(project):
    methods = {
        "Z": {"use": z, "only": {"scale": 1e4}},
        "T": {"use": lambda x, scale, level: z(x, scale), "level": 0.8},
    }
    results = run(methods, {"scale": [1e-4, 1e4]}, rows=["method"], columns=["scale"])
    assert [row.labels[0] for row in results.table.rows] == ["Z", "T"]
    assert "(0.00039" in cell_text(results.table.rows[1].cells[0])
    assert cell_text(results.table.rows[1].cells[1]).endswith("(39200)")
    assert "Nominal levels: T 0.8; Z 0.95." in results.table.notes
    assert simstudy.summarize(results.replications()).nominal.tolist() == [0.8, 0.8, 0.95]


def test_frames_that_would_mislead():
    frame = pd.DataFrame({"method": [*"AB"] * 50, "truth": 100.0, "estimate": [100, 101.0] * 50})
    with pytest.raises(InputError, match="needs a `replication` column"):
        simstudy.summarize(frame[1:], reference="A")
    with pytest.raises(InputError, match=r"give it as 0\.9"):
        simstudy.summarize(frame.assign(level=90))
    frame.loc[0, "truth"] = np.nan
    assert simstudy.summarize(frame)[["failures", "empirical_se"]].to_numpy().tolist() == [
        [1, 0],
        [0, 0],
    ]
    frame.loc[frame.method == "B", "estimate"] = np.nan
    frame = frame.assign(k=frame.pop("method"))
    assert simstudy.summarize(frame, failures="miss").coverage.isna().all()
