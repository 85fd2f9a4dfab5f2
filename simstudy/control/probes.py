"""Plans of a study in which one factor takes levels that its config does not list."""

import json
import typing
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.config.scenarios import plain
from simstudy.errors import OptionError, suggest
from simstudy.store.manifest import Level
from simstudy.study.plan.functions import Objects
from simstudy.study.plan.plan import Plan
from simstudy.study.plan.planner import make_plan
from simstudy.study.worker.loading import fresh_imports, users_modules


class Probes:
    """Makes those plans. `base` is the plan of the config as it is written.

    The config's own levels stay in each plan, so whatever refers to them remains valid.
    """

    def __init__(
        self,
        source: str | Path | Mapping[str, Any],
        overrides: Sequence[str],
        base: Plan,
        factor: str,
    ) -> None:
        self.source, self.overrides, self.base, self.factor = source, overrides, base, factor
        if any(factor in scenario for scenario in base.config.scenarios or ()):
            raise OptionError(
                "factor",
                f"`{factor}` moves together with others under `scenarios`. To solve for it, "
                "make it one of the `factors`.",
            )
        if factor not in base.factors:
            raise OptionError("factor", f"there is no {factor!r}. {suggest(factor, base.factors)}")
        self._levels = base.factors[factor]
        for label, value in self._levels.items():
            if type(value) not in (int, float):
                raise OptionError("factor", f"the level {label} of `{factor}` is not a number")
        methods = base.config.methods
        # A method that is confined to some levels may be wrong or very slow at any others.
        self.left_out = [label for label, spec in methods.items() if factor in (spec.only or {})]
        if len(self.left_out) == len(methods):
            raise OptionError(
                "factor", f"`only` confines every method to some levels of `{factor}`"
            )

    def is_whole(self, low: float, high: float) -> bool:
        """Whether the factor takes whole numbers only: by annotations, or else by its values."""
        types = self._annotated_types()
        if any(int in one and float not in one for one in types):
            return True
        if any(float in one for one in types):
            return False
        written_whole = all(isinstance(value, int) for value in self._levels.values())
        return written_whole and low >= 1 and float(low).is_integer() and float(high).is_integer()

    def _annotated_types(self) -> list[list[Any]]:
        config, folder = self.base.config, self.base.origin.folder
        specs = [config.generator, *config.methods.values(), config.setup]
        objects = Objects(folder, config.seed, users_modules())
        with fresh_imports(folder):
            functions = [
                objects.function(spec.use, takes_data=False)
                for spec in specs
                if spec is not None and self.factor not in (spec.model_extra or {})
            ]
        return [_parts(function.hints.get(self.factor)) for function in functions]

    def plan(self, levels: Iterable[float]) -> Plan:
        """The plan with these levels too, each in every combination of the other factors."""
        config, factor, wanted = self.base.config, self.factor, sorted(levels)
        every: dict[Level, Any] = self._levels | {x: x for x in wanted if x not in self._levels}
        pairs = ", ".join(f"{_yaml(label)}: {_yaml(value)}" for label, value in every.items())
        settings = [f"factors.{factor}={{{pairs}}}"]
        if all(label == value for label, value in every.items()):
            settings = [f"factors.{factor}={_yaml(list(every))}"]
        if config.exclude:
            kept = [rule for rule in plain(config.exclude) if not self._names_some_levels(rule)]
            rules = [{k: v for k, v in rule.items() if k != factor} for rule in kept]
            settings.append(f"exclude={_yaml(rules)}")
        if config.extra:
            extra = plain(config.extra)
            extra += [scenario | {factor: level} for scenario in extra for level in wanted]
            settings.append(f"extra={_yaml(extra)}")
        return make_plan(self.source, [*self.overrides, *settings], None)

    def _names_some_levels(self, rule: Mapping[str, Any]) -> bool:
        """Such an exclusion says nothing of other levels, unlike one that names none or all."""
        if self.factor not in rule:
            return False
        named = rule[self.factor] if isinstance(rule[self.factor], list) else [rule[self.factor]]
        return any(label not in named for label in self._levels)


def narrowed(plan: Plan, keys: Collection[str]) -> Plan:
    """A plan with only some series, so that no stored rows of the others are reviewed."""
    groups = [
        group._replace(methods=methods)
        for group in plan.groups
        if (methods := {key: call for key, call in group.methods.items() if key in keys})
    ]
    series = {key: one for key, one in plan.series.items() if key in keys}
    return replace(plan, series=series, groups=groups)


def _parts(hint: Any) -> list[Any]:
    """An annotation and all that is nested in it."""
    return [hint, *(part for inner in typing.get_args(hint) for part in _parts(inner))]


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(k)}: {_yaml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="0")
    return json.dumps(value, ensure_ascii=False)
