"""From a config to the calls that it asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simstudy._util.redact import secrets_in
from simstudy.config.load import Origin, level_problem, load_config
from simstudy.config.scenarios import (
    RESULT_COLUMNS,
    Factors,
    Levels,
    design,
    matches,
    plain,
    selection,
)
from simstudy.config.schema import Config, Generator, Helper
from simstudy.config.yamlfile import Place
from simstudy.errors import InputError, suggest
from simstudy.study.plan.functions import Function, Objects
from simstudy.study.plan.named_files import NamedFiles, declared_inputs
from simstudy.study.plan.plan import Group, Plan, Scenario, Series, Step
from simstudy.study.plan.settings import session_settings
from simstudy.study.worker.files import input_digest, recorded_name, short_name
from simstudy.study.worker.loading import fresh_imports, is_users, users_modules
from simstudy.study.worker.r.use import Role
from simstudy.study.worker.streams import digest
from simstudy.study.worker.tasks import Briefing, Call, Ref

MAX_SERIES = 1_000_000
_STREAMS = ("rng", "design_rng")


@dataclass
class _Role:
    """The generator, a method, the setup or the score, before the scenarios are known."""

    place: Place
    function: Function
    options: dict[str, Any]
    repeatable: bool
    factors: list[str] = field(default_factory=list)  # that it takes
    steps: dict[Any, Step] = field(default_factory=dict)


def make_plan(
    source: str | Path | Mapping[str, Any],
    overrides: Sequence[str] = (),
    replications: int | None = None,
) -> Plan:
    config, origin = load_config(source, overrides, replications)
    factors, grid = design(config, origin)
    if (count := len(grid) * len(config.methods)) > MAX_SERIES:
        problem = f"scenarios times methods is {count:,}, and the limit is {MAX_SERIES:,}"
        raise origin.error(("methods",), problem)
    for level in factors.get("level", {}).values():
        if not isinstance(level, float) or not 0 < level < 1:
            raise origin.error(("factors", "level"), level_problem(level))
    objects = Objects(origin.folder, config.seed, users_modules())
    with fresh_imports(origin.folder):
        planner = _Planner(config, origin, factors, objects)
        loaded = [m for k, m in users_modules().items() if m is not objects.session.get(k)]
    paths = {Path(module.__file__) for module in loaded if module.__file__}
    paths |= {path for found in objects.dependencies for path in found.sources}
    names = sorted(short_name(str(path), origin.folder) for path in paths if is_users(str(path)))
    sources = {name: input_digest(name, origin.folder) for name in names}

    # What every series depends on.
    inputs = declared_inputs(config, origin)
    shared = {recorded_name(name): found for name, found in inputs.items()}
    from_session = any(isinstance(entry, bytes) for entry in objects.entries)
    if settings := session_settings() if from_session else None:
        shared["the session's warnings filters or NumPy error state"] = settings.digest
    named = NamedFiles(origin.folder, set(sources))
    scenarios = planner.scenarios(grid, named, shared)

    secrets = {text for text in secrets_in(plain(config.model_dump())) if len(text) > 3}
    briefing = Briefing(
        folder=origin.folder,
        seed=config.seed,
        objects=objects.entries,
        imports=sorted({name for found in objects.dependencies for name in found.imports}),
        sources=sources,
        timeout=config.timeout,
        libraries=tuple(sorted({name for f in objects.dependencies for name in f.libraries})),
        settings=settings.pickled if settings else None,
        secrets=sorted(secrets, key=len, reverse=True),
        taken_names=frozenset({*RESULT_COLUMNS, *factors}),
    )
    roles = {"": planner.generator, **planner.methods}
    series, groups = _series(scenarios)
    return Plan(
        config=config,
        origin=origin,
        factors=factors,
        scenarios=scenarios,
        series=series,
        groups=groups,
        code=planner.code,
        function_names={label: role.function.name for label, role in roles.items()},
        descriptions={label: role.function.description for label, role in roles.items()},
        briefing=briefing,
        inputs=inputs,
        scripts=named.scripts_found,
        texts={text for found in objects.dependencies for text in found.texts},
    )


def _series(scenarios: list[Scenario]) -> tuple[dict[str, Series], list[Group]]:
    """Scenarios that differ only in what a function does not take share its series."""
    series: dict[str, Series] = {}
    groups: dict[tuple[str, str], Group] = {}
    for index, scenario in enumerate(scenarios):
        generator = scenario.generator
        group = groups.setdefault((generator.identity, generator.code), Group(generator.call, {}))
        for label, method in scenario.methods.items():
            key = scenario.keys[label] = digest(method.identity, generator.code, method.code)[:16]
            series.setdefault(key, Series(label, index, generator, method))
            group.methods[key] = method.call
    return series, list(groups.values())


class _Planner:
    def __init__(self, config: Config, origin: Origin, factors: Factors, objects: Objects) -> None:
        self.config, self.origin, self.factors, self.objects = config, origin, factors, objects
        self.code: dict[str, dict[str, str]] = {}
        self._codes: dict[Any, str] = {}
        self.values: dict[str, dict[Any, Any]] = {}
        self.generator = self._role(("generator",), config.generator)
        self.methods = {k: self._role(("methods", k), spec) for k, spec in config.methods.items()}
        self.setup = self._role(("setup",), config.setup) if config.setup else None
        self.score = self._role(("score",), config.score) if config.score else None
        roles = [self.generator, *self.methods.values(), *filter(None, (self.setup, self.score))]
        if self.setup and not any(map(self._takes_setup, roles)):
            raise origin.error(("setup",), "no function has a parameter `setup` to take its value")
        if self.setup and "setup" in factors:
            raise origin.error(("setup",), "a factor has the same name; rename the factor")
        for name, levels in factors.items():
            place = ("factors", name) if name in config.factors else ("scenarios", 0, name)
            free = [role for role in roles if name not in role.options]
            takers = [role for role in free if name in role.function.parameters]
            if not takers and self.generator in free and self.generator.function.takes_any:
                takers = [self.generator] * (name != "level")
            # `level` is the tests' alpha and the nominal level, whether or not a function takes it.
            if not takers and (name != "level" or not free):
                raise origin.error(place, _untaken(name, roles))
            for role in takers:
                role.factors.append(name)
                for value in levels.values():
                    if problem := role.function.check(name, value):
                        raise origin.error(place, problem)
            self.values[name] = {k: self._argument(v, place) for k, v in levels.items()}
        for role in roles:
            for name, parameter in role.function.parameters.items():
                given = name in (*role.options, *role.factors, *_STREAMS, "level")
                given = given or (name == "setup" and self._takes_setup(role))
                if parameter.default is parameter.empty and not given:
                    problem = f"{role.function.name} needs `{name}`, as an option or a factor"
                    raise origin.error(role.place, problem)

    def _takes_setup(self, role: _Role) -> bool:
        takes = "setup" in role.function.parameters and "setup" not in role.options
        return takes and self.setup is not None and role is not self.setup

    def _argument(self, value: Any, place: Place) -> Any:
        try:
            return self.objects.argument(value)
        except InputError as error:
            raise self.origin.error(place, str(error)) from None

    def _role(self, place: Place, spec: Generator | Helper) -> _Role:
        roles: dict[Any, Role] = {"generator": "generator", "setup": "value", "score": "score"}
        roles["methods"] = "scored method" if self.config.score else "method"
        try:
            function = self.objects.function(
                spec.use, takes_data=place[0] in ("methods", "score"), role=roles[place[0]]
            )
        except InputError as error:
            raise self.origin.error((*place, "use"), str(error)) from None
        if place == ("score",):  # its second parameter takes the truth
            if not (names := [name for name in function.parameters if name not in _STREAMS]):
                problem: str | None = f"{function.name} must take a method's result and the truth"
                raise self.origin.error(place, str(problem))
            del function.parameters[names[0]]
        options = {}
        for name, value in (spec.model_extra or {}).items():
            if name in _STREAMS:
                problem = "simstudy gives each call its random stream; remove this"
            elif name not in function.parameters and not function.takes_any:
                known = [p for p in function.parameters if p not in _STREAMS]
                problem = f"{function.name} has no such option. {suggest(name, known)}"
            elif name == "level" and not (isinstance(value, float) and 0 < value < 1):
                problem = level_problem(value)
            else:
                problem = function.check(name, value)
            if problem:
                raise self.origin.error((*place, name), problem)
            options[name] = self._argument(value, (*place, name))
        return _Role(place, function, options, getattr(spec, "repeatable", None) is not False)

    def scenarios(
        self, grid: list[Levels], named: NamedFiles, shared: dict[str, str]
    ) -> list[Scenario]:
        """`shared` has the digests of what every series depends on."""
        self._named, self._shared = named, shared
        only = {
            label: selection(spec.only or {}, self.factors, ("methods", label, "only"), self.origin)
            for label, spec in self.config.methods.items()
        }
        scenarios = []
        for levels in grid:
            generator = self._step(self.generator, levels, None)
            methods = {
                label: self._step(role, levels, generator)
                for label, role in self.methods.items()
                if matches(levels, only[label])
            }
            level = self._level(levels)
            nominal = {k: step.call.arguments.get("level", level) for k, step in methods.items()}
            if methods:
                scenarios.append(Scenario(levels, generator, methods, nominal))
        for label in self.methods.keys() - {label for s in scenarios for label in s.methods}:
            raise self.origin.error(("methods", label, "only"), "no scenario has these levels")
        return scenarios

    def _level(self, levels: Levels) -> Any:
        return self.values["level"][levels["level"]] if "level" in levels else self.config.level

    def _step(self, role: _Role, levels: Levels, generator: Step | None) -> Step:
        function, seed = role.function, self.config.seed
        data = generator.identity if generator else None
        # The setup and the score are part of the calls that they serve.
        helpers: dict[str, Step] = {}
        if self.setup and self._takes_setup(role):
            helpers["setup"] = self._step(self.setup, levels, None)
        if self.score and role.place[0] == "methods":
            helpers["score"] = self._step(self.score, levels, generator)
        served_by = [step.identity for step in helpers.values()]
        taken = data, *served_by, *(levels[name] for name in role.factors)
        if taken in role.steps:
            return role.steps[taken]

        arguments = {name: self.values[name][levels[name]] for name in role.factors} | role.options
        if "level" in function.parameters:
            arguments.setdefault("level", self.config.level)
        shown = {name: self.objects.identity(value) for name, value in arguments.items()}
        identity = digest(data or seed, self.objects.identity(function.ref), shown, *served_by)
        call = Call(
            function=function.ref,
            arguments=arguments | {k: step.call for k, step in helpers.items() if k == "setup"},
            # Options stay out of a method's stream, so its variants draw the same resamples.
            stream=digest(data, function.name) if data else identity,
            takes_rng="rng" in function.parameters,
            design_stream=digest(seed, function.name)
            if "design_rng" in function.parameters
            else None,
            score=helpers["score"].call if "score" in helpers else None,
        )
        refs = {"": function.ref} | {
            k: v for k, v in sorted(arguments.items()) if isinstance(v, Ref)
        }
        form = "" if function.built_in else repr(_form(dict(sorted(arguments.items()))))
        code = self._code(form, refs, helpers, draws_data=generator is None)
        files = self._named.in_arguments(list(arguments.values())).union(
            *(self._named.in_code(self.objects.dependencies[ref.number]) for ref in refs.values()),
            *(step.files for step in helpers.values()),
        )
        built_in = function.built_in and len(refs) == 1 and not helpers
        return role.steps.setdefault(
            taken, Step(call, identity, code, files, built_in, role.repeatable)
        )

    def _code(
        self, form: str, refs: dict[str, Ref], helpers: dict[str, Step], draws_data: bool
    ) -> str:
        """Enter in `code` all the definitions that a step reaches, and give that entry's name."""
        which = form, draws_data, *refs.items(), *(step.code for step in helpers.values())
        if which not in self._codes:
            pieces = {"the type or order of an argument": digest(form)[:16]}
            pieces |= self._shared if draws_data else {}
            reached = [(k, self.objects.dependencies[ref.number].pieces) for k, ref in refs.items()]
            reached += [(name, self.code[step.code]) for name, step in helpers.items()]
            for name, found in reached:
                pieces |= {k: digest(pieces.get(k), name, v)[:16] for k, v in found.items()}
            self._codes[which] = digest(pieces)
            self.code[self._codes[which]] = pieces
        return self._codes[which]


def _form(value: Any) -> Any:
    """What a function can tell apart and a digest cannot: 1 from 1.0, and a dict's order."""
    if isinstance(value, dict):
        return [(repr(key), _form(item)) for key, item in value.items()]
    if isinstance(value, list | tuple) and not isinstance(value, Ref):
        return {i: form for i, item in enumerate(value) if (form := _form(item))}
    return isinstance(value, float) and value.is_integer()


def _untaken(name: str, roles: list[_Role]) -> str:
    if any(name in role.options for role in roles):
        return "it is also given as an option, so nothing takes the factor; remove one of them"
    known = [p for role in roles for p in role.function.parameters if p not in _STREAMS]
    return f"no generator or method has a parameter of this name. {suggest(name, known)}"
