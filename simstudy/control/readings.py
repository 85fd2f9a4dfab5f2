"""Compute one round of a solve, and read the measure from the store."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd

from simstudy._util.text import level_text, scenario_text
from simstudy.control import fixed
from simstudy.control.curve import Reading
from simstudy.control.probes import Probes, narrowed
from simstudy.errors import OptionError, suggest
from simstudy.measures.registry import MEASURES
from simstudy.measures.summary import ReplicationReader, summary_frame
from simstudy.store.manifest import Level, Scenario, Study
from simstudy.store.writer import Writer
from simstudy.study.plan.plan import Plan
from simstudy.study.plan.record import study_record
from simstudy.study.run.engine import Options, running
from simstudy.study.run.runner import Runner
from simstudy.study.worker.tasks import Call

# A factor that tells requests apart, so that each is paired with a null scenario of its own length.
_REQUEST = "the request"


class Line(NamedTuple):
    """One of the config's methods, at one combination of the other factors."""

    others: tuple[tuple[str, Level], ...]
    label: str


class Curve(NamedTuple):
    """A row of the answer. A method with variants or several estimands has several."""

    line: Line
    method: str
    estimand: str  # empty for a measure of all the estimands together


class Draws(NamedTuple):
    """What a line draws at several levels of the factor."""

    same_data: bool  # whether it gets the same data sets at each
    setups: int  # how many different random setups it gets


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
        self._null: Mapping[str, Level] = {}
        if measure == "size_adjusted_power":
            if not (null := probes.base.config.report.null_scenario):
                problem = f"{measure} needs `report.null_scenario`, such as {{delta: 0}}"
                raise OptionError("target", problem)
            self._null = null
        self._of_whole_curves = measure in MEASURES and MEASURES[measure].scope == "curve"
        self._has_measure = False  # a round may lack a metric that only other methods give

    def lines(self, levels: list[float]) -> dict[Line, Draws]:
        """Every line, and what it draws at some levels."""
        plan = self.probes.plan(levels)
        data: dict[Line, set[str]] = {}
        setups: dict[Line, set[str]] = {}
        for (line, level), index in self._places(plan, study_record(plan, 1)).items():
            if level in levels and line.label not in self.probes.left_out:
                scenario = plan.scenarios[index]
                generator, method = scenario.generator.call, scenario.methods[line.label].call
                data.setdefault(line, set()).add(generator.stream)
                setups.setdefault(line, set()).update(_random_setups(generator, method))
        same_null = self.probes.factor in self._null
        return {line: Draws(same_null or len(data[line]) == 1, len(setups[line])) for line in data}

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
        scenarios = [
            self._scenario(study.scenarios[places[line, level]], line.label, count, number)
            for number, ((line, level), count) in enumerate(requests.items())
        ]
        if self._null:
            scenarios += self._null_scenarios(study, scenarios)
        factors = study.factors | {_REQUEST: list(range(len(requests)))}
        asked = study.model_copy(update={"scenarios": scenarios, "factors": factors})
        selection = fixed.requests(asked.scenarios)
        self.runner.follow(narrowed(plan, selection))
        options = Options(progress=False, reported=False)
        with running(self.runner, self.writer, study, options, self._say) as engine:
            engine.execute(selection)
        self.computed += engine.counts.computed

        store = engine.stored(asked)
        summary = summary_frame(ReplicationReader(store, layout.failures, layout.null, self._null))
        found: dict[Curve, dict[float, Reading]] = {}
        order = list(requests)
        for cell, reading in zip(store.cells, self._readings(summary), strict=True):
            if cell.scenario >= len(order):  # a null scenario
                continue
            line, level = order[cell.scenario]
            if store.origin[cell][2] == line.label:
                estimand = "" if self._of_whole_curves else cell.estimand
                found.setdefault(Curve(line, cell.method, estimand), {})[level] = reading
                if reading.failures and not self.first_failure:
                    messages = store.read([cell], ("message",)).messages
                    self.first_failure = next(filter(None, messages), "")
        return found

    def _scenario(self, scenario: Scenario, label: str, count: int, number: int) -> Scenario:
        methods = {label: scenario.methods[label]}
        if self.probes.base.config.report.failures == "complete":  # that depends on every method
            methods = {k: v for k, v in scenario.methods.items() if k not in self.probes.left_out}
        levels = scenario.levels | {_REQUEST: number}
        return Scenario(levels=levels, methods=methods, replications=count)

    def _null_scenarios(self, study: Study, asked: list[Scenario]) -> list[Scenario]:
        """For each scenario, the one that gives its critical value, with as many replications."""

        def name(levels: Mapping[str, Level]) -> tuple[str, ...]:
            return tuple(level_text(levels[factor]) for factor in study.factors)

        known, nulls = {name(one.levels): one for one in study.scenarios}, []
        for scenario in asked:
            levels = scenario.levels | dict(self._null)
            null = known.get(name(levels))
            if null is None or not scenario.methods.keys() <= null.methods.keys():
                where = scenario_text({factor: levels[factor] for factor in study.factors})
                raise OptionError("target", f"{self.measure} needs every method to run at {where}")
            if name(levels) != name(scenario.levels):
                methods = {label: null.methods[label] for label in scenario.methods}
                nulls.append(scenario.model_copy(update={"levels": levels, "methods": methods}))
        return nulls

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
        counts = ["failures"]
        if self._of_whole_curves and "curve_used" in summary:
            counts = ["curve_failures", "curve_used"]
        columns = values, errors, summary["replications"], *(summary[name] for name in counts)
        return [Reading(*row) for row in zip(*(one.tolist() for one in columns), strict=True)]


def _random_setups(generator: Call, method: Call) -> set[str]:
    """The streams of the setups that take `rng` and serve these calls or the method's score."""
    setups = [call.arguments.get("setup") for call in (generator, method, method.score) if call]
    return {setup.stream for setup in setups if isinstance(setup, Call) and setup.takes_rng}
