"""The files that a run's rows depend on, and whether any changes while it runs."""

from collections.abc import Iterable, Mapping

from simstudy.store.rows import Details, Rows
from simstudy.study.plan.plan import Plan
from simstudy.study.worker.files import (
    MISSING,
    Stamp,
    full_path,
    input_digest,
    recorded_name,
    stamp,
)
from simstudy.study.worker.tasks import GENERATOR, Outcome, Ref

_MOST_SHARED = 100  # files of one function that are recorded in all of its later rows


class Inputs:
    """Each file's digest is taken once, so all the rows of a run are from one version of it.

    Files go by their recorded names. Where such a name hides an absolute path, the file can be
    checked only once the code has named it or a worker has opened it.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.folder = plan, plan.origin.folder
        self._paths: dict[str, str] = {}  # of the names that hide them
        self.outputs: set[str] = set()  # files that the study writes, which are never inputs
        self.read_only = self._names([*plan.inputs, *plan.scripts])  # it cannot be changing these
        self.absent: set[str] = set()  # files that are here, and that a worker did not find
        self._edited: set[str] = set()
        self._digests = {recorded_name(name): digest for name, digest in plan.inputs.items()}
        self._stamps: dict[str, Stamp] = dict.fromkeys(self._digests)
        self._named = self._names(
            {name for series in plan.series.values() for name in series.files}
        )
        self._opened: dict[Ref | None, set[str]] = {}  # by function; None stands for importing
        for name in self._named:
            self._digest(name)

    def _names(self, paths: Iterable[str]) -> set[str]:
        names = {recorded_name(path): path for path in paths}
        self._paths.update((name, path) for name, path in names.items() if name != path)
        return set(names)

    def _digest(self, name: str) -> str | None:
        """None if the file's path is not known."""
        if name not in self._digests and (name in self._paths or not name.startswith(".../")):
            path = self._paths.get(name, name)
            self._stamps[name] = stamp(full_path(path, self.folder))
            self._digests[name] = input_digest(path, self.folder)
        return self._digests.get(name)

    def known(self) -> set[str]:
        return self._digests.keys() - self.outputs

    def as_they_are_now(
        self, recorded: Mapping[str, str], more: Iterable[str] = ()
    ) -> dict[str, str]:
        """The digests of some recorded inputs, and of more files."""
        names = self._names([*recorded, *more]) - self.outputs
        return {name: self._digest(name) or recorded[name] for name in sorted(names)}

    def changed_since(self, held: Iterable[Details]) -> list[str]:
        """The inputs of stored rows that are no longer as they were."""
        changed: set[str] = set()
        for details in held:
            now = self.as_they_are_now(details.inputs)
            before = {recorded_name(name): digest for name, digest in details.inputs.items()}
            changed.update(name for name, digest in now.items() if digest != before[name])
        return sorted(changed)

    def edited(self) -> set[str]:
        """The inputs that have changed during this run."""
        return self._edited - self.outputs

    def look_for_edits(self) -> None:
        for name in self._stamps.keys() - self.outputs:
            path = self._paths.get(name, name)
            if (now := stamp(full_path(path, self.folder))) != self._stamps[name]:
                self._stamps[name] = now
                if input_digest(path, self.folder) != self._digests[name]:
                    self._edited.add(name)

    def note(self, outcome: Outcome) -> None:
        """Take in the files that a worker opened."""
        self.outputs |= self._names(outcome.files.writes)
        self.read_only |= self._names(outcome.files.read_only)
        for slot, digests in outcome.files.reads.items():
            names = self._names(digests) - self.outputs
            for path, digest in digests.items():
                if (name := recorded_name(path)) in names and digest != self._digest(name):
                    self._edited.add(name)
                    if digest == MISSING:
                        self.absent.add(name)
            if slot is None:  # of what importing read, a file that some code names is for that code
                self._opened.setdefault(None, set()).update(names - self._named)
                continue
            series = self.plan.series[outcome.rows[max(slot, 0)].key]
            step = series.generator if slot == GENERATOR else series.method
            # A file that an argument names counts for that scenario alone.
            self._opened.setdefault(step.call.function, set()).update(
                names - self._names(series.files)
            )

    def record_in(self, outcome: Outcome) -> None:
        """Write into rows that are about to be stored what they depend on."""
        for slot, rows in enumerate(outcome.rows):
            opened = self._names(
                n for s in (GENERATOR, slot) for n in outcome.files.reads.get(s, ())
            )
            names = (
                opened | self._opened_earlier(rows) | self._names(self.plan.series[rows.key].files)
            )
            rows.details.inputs = self.as_they_are_now({}, names)
            rows.details.outputs = sorted(names & self.outputs)

    def _opened_earlier(self, rows: Rows) -> set[str]:
        """A function may keep a file in memory, and use it again in other scenarios.

        One that opens very many files would fill every part with their names. It is enough that
        an edit to any of them makes all of its series stale.
        """
        series = self.plan.series[rows.key]
        steps = series.generator, series.method
        found = [self._opened.get(step.call.function, set()) for step in steps]
        names = set().union(*(own for own in found if len(own) <= _MOST_SHARED))
        if not all(step.built_in for step in steps):
            names |= self._opened.get(None, set())
        return names
