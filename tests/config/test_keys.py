"""`null`, `true` and `false` are words where a config has names, and values elsewhere."""

import pytest

from simstudy.config.load import load_config
from simstudy.config.scenarios import design
from simstudy.config.yamlfile import read_yaml


def test_names_are_read_as_typed(tmp_path):
    (tmp_path / "s.yaml").write_text(
        """
        seed: 1
        replications: 2
        factors:
          null: {null: 0, true: 1, 2: 2}
          true: [false, true]
        exclude: [{null: null, true: true}]
        extra: [{null: {false: 3}, true: true}]
        generator: {use: iid, False: null}
        methods:
          Null: &test {use: mean_t, null: 0.5, only: {true: false}}
          Other: {<<: *test, table: {true: 1, null: 2}}
        report: {null: 0.25, rows: [null, true], x: null}
        """
    )
    config, origin = load_config(tmp_path / "s.yaml")
    assert (config.report.null, config.report.x) == (0.25, None)
    assert config.report.rows == ["null", "true"]
    assert config.generator.model_extra == {"False": None}
    assert config.methods["Null"].only == {"true": False}
    assert config.methods["Other"].model_extra == {"null": 0.5, "table": {True: 1, None: 2}}
    assert origin.lines["report", "null"] == 13
    factors, grid = design(config, origin)
    assert factors["null"] == {"None": 0, True: 1, 2: 2, False: 3}
    assert {"null": "None", "true": True} not in grid


@pytest.mark.parametrize(
    ("place", "key"), [(("report",), "null"), (("methods", "T"), "null"), (("factors", "a"), None)]
)
def test_a_part_of_a_config_is_read_as_in_its_place(place, key):
    assert read_yaml(b"{null: 1}", "--set", place)[0] == {key: 1}
