"""Match a plan to the store: which stored series still hold, and why the others do not."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache, partial

from simstudy.store.manifest import Basis, Manifest, Series
from simstudy.store.ranges import Range
from simstudy.study.plan.planner import Plan, Step
from simstudy.study.worker.files import MISSING, input_digest
from simstudy.study.worker.streams import digest
from simstudy.study.worker.tasks import Call, Outcome, Ref


@dataclass
class Job:
    """Every series on one generator's data. Scenarios that differ only in a method share one."""

    generator: Call
    methods: dict[str, Call] = field(default_factory=dict)  # by key


class Ledger:
    """Gives each series of a plan its key, entering new ones in the manifest."""

    def __init__(
        self, plan: Plan, manifest: Manifest, done: dict[str, list[Range]], keep: bool = False
    ) -> None:
        self.plan, self.manifest, self.done = plan, manifest, done
        self._digest = cache(partial(input_digest, plan.origin.folder))
        self._known: dict[str, list[str]] = {}
        for key, series in manifest.series.items():
            self._known.setdefault(series.identity, []).append(key)
        before = manifest.study.scenarios if manifest.study else []
        self._current = {entry.key for scenario in before for entry in scenario.methods.values()}
        self._bases: dict[Ref, list[Basis]] = {}  # of the series that each function is in
        # Files already entered for a function. One that it names counts for that scenario alone.
        self._reads: set[tuple[Ref, str]] = set()
        self._planned = {
            (s.generator.code, m.code) for s in plan.scenarios for m in s.methods.values()
        }
        self._changes: Counter[tuple[str, str, bool]] = Counter()
        self._keep = keep
        self.labels: dict[str, str] = {}  # a method's label for each key
        self.keys: list[dict[str, str]] = []  # for each scenario, by label
        jobs: dict[str, Job] = {}
        found: dict[tuple[str, ...], str] = {}
        for scenario in plan.scenarios:
            generator = scenario.generator
            job = jobs.setdefault(generator.identity + generator.code, Job(generator.call))
            self.keys.append({})
            for label, step in scenario.methods.items():
                if (same := (step.identity, generator.code, step.code)) not in found:
                    found[same] = self._key(label, generator, step)
                key = self.keys[-1][label] = found[same]
                job.methods[key] = step.call
                self.labels.setdefault(key, label)
        self.jobs = list(jobs.values())
        manifest.code.update(plan.code)
        self._tracked = {f for s in manifest.series.values() for b in s.bases for f in b.files}

    def _key(self, label: str, generator: Step, method: Step) -> str:
        named = (generator.files | method.files) - self.manifest.outputs
        self._reads |= {(s.call.function, f) for s in (generator, method) for f in s.files & named}
        now = Basis(code=(generator.code, method.code), files={f: self._digest(f) for f in named})
        keys = sorted(self._known.get(method.identity, []), key=self._current.__contains__)
        valid = [(k, b) for k in keys for b in self.manifest.series[k].bases if self._holds(b, now)]
        key, basis = valid[-1] if valid else (None, now)
        stale = [k for k in keys if self.done.get(k) and k not in self.labels]
        if stale and not valid:
            old = self.manifest.series[stale[-1]].bases[-1]
            # Only the last run's series: an older one may predate an edit that was not harmless.
            latest = [k for k in keys if k in self._current] == stale[-1:]
            kept = self._keep and latest and (old.code == now.code or old.code not in self._planned)
            self._changes[label, self._difference(old, now), kept] += 1
            if kept:
                now.files |= {name: self._digest(name) for name in old.files}
                key = stale[-1]
                self.manifest.series[key].bases.append(now)
        if key is None:
            key = digest(method.identity, now.code, now.files)[:16]
            while key in self.manifest.series:  # it differs in a file that only running shows
                key = digest(key)[:16]
            self.manifest.series[key] = Series(identity=method.identity, bases=[now])
        for step in (generator, method):
            self._bases.setdefault(step.call.function, []).append(basis)
        return key

    def _holds(self, basis: Basis, now: Basis) -> bool:
        return basis.code == now.code and not self._edited_files(basis)

    def _edited_files(self, basis: Basis) -> list[str]:
        edited = (name for name, known in basis.files.items() if self._digest(name) != known)
        # A cache that the study wrote may be deleted: the study writes it again.
        return sorted(
            name
            for name in edited
            if name not in self.manifest.outputs or self._digest(name) != MISSING
        )

    def _difference(self, old: Basis, now: Basis) -> str:
        names = []
        for before, after in zip(old.code, now.code, strict=True):
            a, b = self.manifest.code.get(before, {}), self.plan.code[after]
            names += [name for name in b if a.get(name, b[name]) != b[name]]
        if "the Python version" in names:
            return "the Python version"
        names = list(dict.fromkeys(names + self._edited_files(old))) or ["its code"]
        return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")

    def changes(self) -> list[str]:
        return [
            f"{label}: {what} changed; {'keeping' if kept else 'recomputing'} "
            f"{count} scenario{'s' * (count > 1)}."
            for (label, what, kept), count in self._changes.items()
        ]

    def inputs(self) -> set[str]:
        """The data files that the study is known to read."""
        return {name for bases in self._bases.values() for basis in bases for name in basis.files}

    def note_files(self, outcome: Outcome) -> bool:
        """Enter the files that a segment opened. Returns whether the manifest changed."""
        changed = not outcome.writes <= self.manifest.outputs
        self.manifest.outputs |= outcome.writes
        if rewritten := outcome.writes & self._tracked:  # such as a log: no input after all
            changed = True
            self._tracked -= rewritten
            self._reads = {read for read in self._reads if read[1] not in rewritten}
            self._digest.cache_clear()
            for basis in (b for series in self.manifest.series.values() for b in series.bases):
                basis.files = {k: v for k, v in basis.files.items() if k not in rewritten}
        reads = {(f, name) for f, names in outcome.reads.items() if f is not None for name in names}
        for function, name in (new := reads - self._reads):
            self._tracked.add(name)
            for basis in self._bases[function]:
                basis.files.setdefault(name, self._digest(name))
        self._reads |= new
        return changed or bool(new)
