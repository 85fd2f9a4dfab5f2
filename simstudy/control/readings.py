"""Compute one round of a solve, and read the measure from the store."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd

from simstudy.control import fixed
from simstudy.control.curve import Reading
from simstudy.control.probes import Probes, narrowed
from simstudy.errors import OptionError, suggest
from simstudy.measures.summary import ReplicationReader, summary_frame
from simstudy.store.manifest import Level, Scenario, Study
from simstudy.store.writer import Writer
from simstudy.study.plan.plan import Plan
from simstudy.study.plan.record import study_record
from simstudy.study.run.engine import Options, running
from simstudy.study.run.runner import Runner


class Line(NamedTuple):
    """One of the config's methods, at one combination of the other factors."""

    others: tuple[tuple[str, Level], ...]
    label: str


class Curve(NamedTuple):
    """A row of the answer. A method with variants or several estimands has several."""

    line: Line
    method: str
    estimand: str


class Meter:
    """Gives readings of a measure at any levels of a factor, and counts the work."""

    def __init__(
        self,
        probes: Probes,
        measure: str,
        runner: Runner,
        writer: Writer,
        say: Callable[[str], None],
    ) -> None:
        self.probes, self.measure, self.runner, self.writer = probes, measure, runner, writer
        self.computed = 0  # calls
        self.first_failure = ""
        self._say = say
        self._has_measure = False  # a round may lack a metric that only other methods give

    def lines(self, levels: list[float]) -> dict[Line, bool]:
        """Every line, and whether it gets the same data sets at each of some levels."""
        plan = self.probes.plan(levels)
        data: dict[Line, set[str]] = {}
        for (line, level), index in self._places(plan, study_record(plan, 1)).items():
            if level in levels and line.label not in self.probes.left_out:
                data.setdefault(line, set()).add(plan.scenarios[index].generator.call.stream)
        return {line: len(streams) == 1 for line, streams in data.items()}

    def _places(self, plan: Plan, study: Study) -> dict[tuple[Line, Level], int]:
        """The scenario of each line at each level."""
        factor, places = self.probes.factor, {}
        for index, scenario in enumerate(study.scenarios):
            others = tuple(item for item in scenario.levels.items() if item[0] != factor)
            for label in scenario.methods:
                places[Line(others, label), plan.scenarios[index].levels[factor]] = index
        return places

    def read(self, requests: Mapping[tuple[Line, float], int]) -> dict[Curve, dict[float, Reading]]:
        """Readings from just the replications that are asked for, whatever else is stored."""
        plan = self.probes.plan({level for _, level in requests})
        study, layout = study_record(plan, 1), plan.config.report
        places = self._places(plan, study)
        asked = study.model_copy(
            update={
                "scenarios": [
                    self._scenario(study.scenarios[places[line, level]], line.label, count)
                    for (line, level), count in requests.items()
                ]
            }
        )
        selection = fixed.requests(asked.scenarios)
        self.runner.follow(narrowed(plan, selection))
        options = Options(progress=False, reported=False)
        with running(self.runner, self.writer, study, options, self._say) as engine:
            engine.execute(selection)
        self.computed += engine.counts.computed

        store = engine.stored(asked)
        summary = summary_frame(ReplicationReader(store, layout.failures, layout.null))
        found: dict[Curve, dict[float, Reading]] = {}
        order = list(requests)
        for cell, reading in zip(store.cells, self._readings(summary), strict=True):
            line, level = order[cell.scenario]
            if store.origin[cell][2] == line.label:
                found.setdefault(Curve(line, cell.method, cell.estimand), {})[level] = reading
                if reading.failures and not self.first_failure:
                    messages = store.read([cell], ("message",)).messages
                    self.first_failure = next(filter(None, messages), "")
        return found

    def _scenario(self, scenario: Scenario, label: str, count: int) -> Scenario:
        methods = {label: scenario.methods[label]}
        if self.probes.base.config.report.failures == "complete":  # that depends on every method
            methods = {k: v for k, v in scenario.methods.items() if k not in self.probes.left_out}
        return scenario.model_copy(update={"methods": methods, "replications": count})

    def _readings(self, summary: pd.DataFrame) -> list[Reading]:
        known = [name for name in summary if f"{name}_mcse" in summary]
        if self.measure in known:
            values, errors = summary[self.measure], summary[f"{self.measure}_mcse"]
        elif self._has_measure or not summary["used"].any():
            values = errors = pd.Series(float("nan"), summary.index)
        else:
            hint = suggest(self.measure, map(str, known))
            raise OptionError("target", f"there is no measure {self.measure!r}. {hint}")
        self._has_measure |= self.measure in known
        columns = values, errors, summary["replications"], summary["failures"]
        return [Reading(*row) for row in zip(*(one.tolist() for one in columns), strict=True)]
