"""The plan as the manifest records it for the reporter."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simstudy.errors import InputError, suggest
from simstudy.layout import Layout
from simstudy.store.manifest import Entry, Scenario, Study
from simstudy.study.config import Config, Origin, validate
from simstudy.study.plan import Plan, plain


def check_layout(config: Config, origin: Origin) -> None:
    layout = config.report
    names = [*config.factors, "estimand", "method"]
    placed: list[str] = []
    for side in ("rows", "columns"):
        for name in getattr(layout, side) or ():
            if name not in names:
                raise origin.error(
                    ("report", side), f"there is no {name!r}. {suggest(name, names)}"
                )
            if name in placed:
                raise origin.error(("report", side), f"{name} is in the table twice")
            placed.append(name)
    if layout.x is not None and layout.x not in config.factors:
        problem = f"there is no factor {layout.x!r}. {suggest(layout.x, config.factors)}"
        raise origin.error(("report", "x"), problem)
    methods, reference = config.methods, layout.reference
    if reference and not any(reference == m or reference.startswith(f"{m}-") for m in methods):
        problem = f"there is no method {reference!r}. {suggest(reference, methods)}"
        raise origin.error(("report", "reference"), problem)
    if layout.published and not layout.published_replications:
        problem = "give `published_replications` too: the z-scores allow for their error"
        raise origin.error(("report", "published"), problem)


def study_view(plan: Plan, keys: Sequence[dict[str, str]], replications: int) -> Study:
    check_layout(plan.config, plan.origin)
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
        from simstudy.study.published import read_published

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
    config = validate(study.config, origin, settings)
    check_layout(config, origin)
    return config.report
