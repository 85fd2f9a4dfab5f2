"""One replication, in this process, where a debugger can reach it."""

import re
from collections.abc import Iterator
from typing import Any

from threadpoolctl import threadpool_limits

from simstudy._util.text import level_text, scenario_text
from simstudy.errors import InputError, suggest
from simstudy.store.rows import Details, Rows
from simstudy.study.plan.plan import Plan, Scenario
from simstudy.study.plan.record import shown_levels
from simstudy.study.worker.calls import Binder, clone
from simstudy.study.worker.collect import Collector
from simstudy.study.worker.loading import fresh_imports
from simstudy.study.worker.metrics import sample_metrics
from simstudy.study.worker.process import load_objects
from simstudy.study.worker.returned import truth_of


def find_scenario(plan: Plan, text: str) -> Scenario:
    """`text` is as in "n=30,errors=t3". It may leave out what is not needed to single one out."""
    found, shown = plan.scenarios, shown_levels(plan)
    names = "|".join(map(re.escape, plan.factors)) or "(?!)"
    exact = [scenario for scenario in found if scenario_text(scenario.levels) == text]
    for part in filter(None, re.split(rf",\s*(?=(?:{names})\s*=)", "" if exact else text)):
        name, _, label = (piece.strip() for piece in part.partition("="))
        if name not in plan.factors:
            raise InputError(
                f"--scenario: there is no factor {name!r}. {suggest(name, plan.factors)}"
            )
        labels = {level_text(v): k for k, v in shown[name].items()}
        labels |= {level_text(level): level for level in plan.factors[name]}
        if label not in labels and (label := label.removesuffix(".0")) not in labels:
            raise InputError(f"--scenario: {name} has no level {label!r}. {suggest(label, labels)}")
        found = [scenario for scenario in found if scenario.levels[name] == labels[label]]
    if len(found := exact or found) != 1:
        example = scenario_text((found or plan.scenarios)[0].levels)
        raise InputError(f"--scenario matches {len(found)} scenarios. Name one, as in {example}")
    return found[0]


def replay(
    plan: Plan, scenario: Scenario, replication: int, method: str | None
) -> Iterator[tuple[str, Rows | Exception]]:
    """Each method's label with its rows, or with what it (or the generator) raised."""
    labels = list(scenario.methods)
    if method is not None:
        variant_of = [label for label in labels if method.startswith(f"{label}-")]
        if method not in labels and not variant_of:
            raise InputError(f"this scenario has no method {method!r}. {suggest(method, labels)}")
        labels = [method] if method in labels else [max(variant_of, key=len)]
    if replication < 1:
        raise InputError("--replication counts from 1")
    with fresh_imports(plan.origin.folder):
        binder, taken = Binder(load_objects(plan.briefing)), plan.briefing.taken_names
        with threadpool_limits(1):
            try:
                sample: Any = binder.bind(scenario.generator.call)(replication, True)
                truth = truth_of(sample, plan.config.score is not None)
                metrics = sample_metrics(sample.metrics or {}, taken)
            except Exception as error:
                yield "The generator", error
                return
            for label in labels:
                collector, call, own = Collector(taken), scenario.methods[label].call, truth
                try:
                    result = binder.bind(call)(replication, True, clone(sample.data))
                    if call.score:
                        score = binder.bind_score(call.score)
                        result, own = score(replication, True, result, sample.truth, truth)
                    collector.add(replication, result, own, metrics)
                except Exception as error:
                    yield label, error
                else:
                    yield label, collector.rows(label, Details([]), str)
