"""Studies with more estimands than a figure has room for."""

import simstudy
from simstudy.report.figures.panels import MOST_PANELS, grid

NAMES = [f"b{i}" for i in range(100)]


def draw(rng):
    return simstudy.Sample(rng.normal(size=len(NAMES)), dict.fromkeys(NAMES, 0.0))


def method(x):
    return simstudy.Estimate(x, lower=x - 2, upper=x + 2, names=NAMES)


def test_a_grid_shows_the_first_estimands_in_order(tmp_path):
    config = {"seed": 1, "replications": 3, "generator": draw, "methods": {"M": method}}
    overview = simstudy.run(config | {"report": {"figures": []}}, tmp_path, jobs=1).overview
    figure, panels = grid(overview, overview.summary[::-1], ["estimand"], 1)
    assert [rows.estimand.item() for _, rows in panels] == NAMES[:MOST_PANELS]
    assert figure.note == f"the first {MOST_PANELS} of 100 panels"
