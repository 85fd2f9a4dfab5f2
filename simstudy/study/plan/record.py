"""The plan as the manifest records it for the reporter."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simstudy.config.layout import Layout
from simstudy.config.load import Origin, validate
from simstudy.errors import InputError
from simstudy.store.manifest import Entry, Scenario, Study
from simstudy.study.plan.planner import Plan, plain


def study_view(plan: Plan, keys: Sequence[dict[str, str]], replications: int) -> Study:
    config: Any = plain(plan.config.model_dump(exclude_none=True))
    scenarios = [
        Scenario(
            levels=scenario.levels,
            replications=replications,
            methods={k: Entry(key=key, level=scenario.nominal[k]) for k, key in own.items()},
        )
        for scenario, own in zip(plan.scenarios, keys, strict=True)
    ]
    factors = {name: list(levels) for name, levels in plan.factors.items()}
    published = []
    if plan.config.report.published:
        from simstudy.config.published import read_published

        try:
            published = read_published(plan.origin.folder / plan.config.report.published, factors)
        except InputError as error:
            raise plan.origin.error(("report", "published"), str(error)) from None
    return Study(
        name=plan.origin.name,
        command=plan.origin.command,
        config=config,
        factors=factors,
        scenarios=scenarios,
        descriptions=plan.descriptions,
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
