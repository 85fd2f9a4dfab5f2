"""The plan as the manifest records it for the reporter."""

import json
from collections.abc import Sequence
from pathlib import Path

from simstudy._util.redact import redacted
from simstudy._util.text import scenario_text
from simstudy.config.layout import Layout
from simstudy.config.load import Origin, validate
from simstudy.config.measure_names import named_measures
from simstudy.config.scenarios import plain
from simstudy.errors import InputError
from simstudy.store.manifest import Entry, Level, Scenario, SeriesNote, Study
from simstudy.study.plan.plan import Plan


def shown_levels(plan: Plan) -> dict[str, dict[Level, Level]]:
    """Each level's label as files show it: without credentials or absolute paths."""
    shown: dict[str, dict[Level, Level]] = {}
    for name, levels in plan.factors.items():
        shown[name], taken = {}, set()
        for number, label in enumerate(levels, 1):
            text = redacted(label, plan.origin.folder, name)
            shown[name][label] = f"{text} ({number})" if text in taken else text
            taken.add(text)
    return shown


def series_notes(plan: Plan, study: Study) -> dict[str, SeriesNote]:
    return {
        key: SeriesNote(
            identity=series.method.identity,
            method=series.label,
            scenario=scenario_text(study.scenarios[series.scenario].levels),
            code=series.code,
        )
        for key, series in plan.series.items()
    }


def study_record(plan: Plan, replications: int) -> Study:
    """The plan as reports need it, with this many replications in each scenario."""
    config = redacted(plain(plan.config.model_dump(exclude_none=True)), plan.origin.folder)
    shown = shown_levels(plan)
    scenarios = [
        Scenario(
            levels={name: shown[name][label] for name, label in scenario.levels.items()},
            replications=replications,
            methods={k: Entry(key=v, level=scenario.nominal[k]) for k, v in scenario.keys.items()},
        )
        for scenario in plan.scenarios
    ]
    factors = {name: list(levels.values()) for name, levels in shown.items()}
    published = []
    if plan.config.report.published:
        from simstudy.config.published import read_published

        try:
            path = plan.origin.folder / plan.config.report.published
            published = read_published(
                path, factors, [name for _, name in named_measures(plan.config)]
            )
        except InputError as error:
            raise plan.origin.error(("report", "published"), str(error)) from None
    return Study(
        name=plan.origin.name,
        command=redacted(plan.origin.command, Path.cwd()),
        config=config,
        factors=factors,
        scenarios=scenarios,
        descriptions=redacted(plan.descriptions, plan.origin.folder),
        published=published,
    )


def override_layout(
    study: Study, overrides: Sequence[str], failures: str | None, reference: str | None
) -> Layout:
    """A stored study's layout, as `simstudy report` was asked to change it."""
    settings = []
    for text in overrides:
        if not text.startswith("report.") or text.startswith("report.published"):
            raise InputError(
                f"--set {text}: only the layout can change without a run, as in report.digits=2"
            )
        settings.append((f"--set {text}", text))
    for key, value in (("failures", failures), ("reference", reference)):
        if value is not None:
            settings.append(
                (f"--{key} {value}", f"report.{key}={json.dumps(value, ensure_ascii=False)}")
            )
    origin = Origin(study.name, "the stored config", Path(), [])
    return validate(study.config, origin, settings).report
