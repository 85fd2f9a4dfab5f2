import json
import subprocess
import sys

import jsonschema
import pytest

from simstudy import catalog
from simstudy.config.load import shipped_studies
from simstudy.config.yamlfile import read_yaml
from simstudy.study.worker.r.installation import what_is_missing


def test_a_new_study_checks_and_runs(project):
    project("new", "mine")
    assert "exists already" in project("new", "mine", status=2)
    output = project("check", "mine.yaml")
    assert "each of its 6 scenarios was tried" in output
    assert "24,000 of 24,000 method calls" in output
    assert not (project.path / "results").exists()
    assert "Bootstrap-Studentized" in project("run", "mine.yaml", "--replications", 50)
    assert (project.path / "results/mine/coverage.png").exists()
    assert "23,400 of 24,000 method calls" in project("check", "mine.yaml")


def test_a_copy_of_a_shipped_study_brings_its_files(project):
    project("new", "papers/copy", "--from", "table1")
    assert "Against the published coverage" in project(
        "run", "papers/copy.yaml", "--replications", 3
    )


def test_list(project):
    output = project("list")
    assert all(f"  {name}" in output for name in [*catalog.__all__, *shipped_studies()])


def test_the_schema_accepts_the_shipped_studies_and_rejects_mistakes(project):
    schema = json.loads(project("schema"))
    for path in shipped_studies().values():
        jsonschema.validate(config := read_yaml(path.read_bytes(), path.name)[0], schema)
    jsonschema.validate({**config, "generator": "a.py:f", "report": {"rows": "n"}}, schema)
    for mistake in (
        {"replicatons": 3},
        {"level": 95},
        {"replications": 0},
        {"report": {"failures": "mis"}},
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(config | mistake, schema)


@pytest.mark.parametrize("study", shipped_studies())
def test_every_shipped_study_runs(project, study):
    if study == "mm_against_lmrob" and (missing := what_is_missing("robustbase")):
        pytest.skip(missing)
    project("run", study, "--replications", 2, "--set", "report.figures=[]")
    assert not project.results(f"results/{study}").summary().failures.any()


def test_workers_and_the_reporter_import_only_what_they_need(means):
    heavy = "{'pandas', 'matplotlib', 'numba', 'pyarrow'} & set(sys.modules)"
    means.edit("mine.py", "    time.sleep(pause)", f"    import sys\n    assert not {heavy}")
    means("run", "study.yaml")
    (means.path / "mine.py").unlink()
    code = "import sys; from simstudy.cli.studies import report; report('results/study')"
    code += "; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
