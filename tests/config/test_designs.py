"""Ranges of levels, and levels that go together."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import InputError
from simstudy.config.ranges import levels_of_range
from simstudy.study.plan.planner import make_plan


def levels(**design):
    config = {"seed": 1, "replications": 1, "methods": {"M": lambda data: 0}, **design}
    plan = make_plan(config | {"generator": lambda **factors: 0})
    return [tuple(scenario.levels.values()) for scenario in plan.scenarios]


@pytest.mark.parametrize(
    ("spelt", "expected"),
    [
        ({"from": 10, "to": 40, "by": 10}, [10, 20, 30, 40]),
        ({"from": 0, "to": 0.35, "by": 0.1}, [0.0, 0.1, 0.2, 0.3]),
        ({"from": 1, "to": -1, "by": -1}, [1, 0, -1]),
        ({"from": 0, "to": 1, "count": 4}, [0.0, 0.3333, 0.6667, 1.0]),
        ({"from": 10, "to": 40, "count": 4}, [10, 20, 30, 40]),
        ({"from": 10, "to": 1000, "count": 5, "log": True}, [10, 32, 100, 316, 1000]),
        ({"from": 0.001, "to": 0.1, "count": 3, "log": True}, [0.001, 0.01, 0.1]),
    ],
)
def test_ranges(spelt, expected):
    assert repr([x for (x,) in levels(factors={"x": spelt})]) == repr(expected)


@given(st.integers(-99, 99), st.integers(1, 30), st.integers(1, 40))
def test_decimal_steps_are_exact(start, step, steps):
    spelt = {"from": start / 100, "to": (start + steps * step) / 100, "by": step / 100}
    assert levels_of_range(spelt) == [(start + k * step) / 100 for k in range(steps + 1)]


@pytest.mark.parametrize(
    ("spelt", "words"),
    [
        ({"from": 0, "to": 1}, "either `by` or `count`"),
        ({"from": 0, "to": 1, "step": 0.1}, "no key 'step'"),
        ({"from": 0, "to": 1, "by": -1}, "do not lead from 0 to 1"),
        ({"from": 0, "to": 1, "by": 1e-12}, "the limit is 100,000"),
        ({"from": 0, "to": 1, "count": 3, "log": True}, "above 0"),
        ({"from": "a", "to": 1, "by": 1}, "must be a number"),
    ],
)
def test_bad_ranges(spelt, words):
    with pytest.raises(InputError, match=words):
        levels(factors={"x": spelt})


def test_scenarios_keep_their_order_and_are_crossed_with_factors():
    together = [{"n": 50, "p": 5}, {"p": 20, "n": 200}, {"n": 50, "p": 20}]
    found = levels(scenarios=together, factors={"k": [1, 2]}, exclude=[{"n": 200, "k": 1}])
    assert found == [(50, 5, 1), (50, 5, 2), (200, 20, 2), (50, 20, 1), (50, 20, 2)]
    for design, words in (
        ({"scenarios": [{"n": 1}, {"m": 1}]}, "the same factors"),
        ({"scenarios": [{"n": 1}, {"n": 1}]}, "given twice"),
        ({"scenarios": [{"n": 1}], "factors": {"n": [2]}}, "under `scenarios` too"),
    ):
        with pytest.raises(InputError, match=words):
            levels(**design)
