"""The files that a run's rows depend on, and whether any changes while it runs."""

from collections.abc import Iterable

from simstudy.store.rows import Details, Rows
from simstudy.study.plan.plan import Plan
from simstudy.study.worker.files import MISSING, Stamp, full_path, input_digest, stamp
from simstudy.study.worker.tasks import GENERATOR, Outcome


class Inputs:
    """Each file's digest is taken once, so all the rows of a run are from one version of it."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.folder = plan, plan.origin.folder
        self.outputs: set[str] = set()  # files that the study writes, which are never inputs
        self.read_only = {*plan.inputs, *plan.scripts}  # files that the study cannot be changing
        self.absent: set[str] = set()  # files that are here, and that a worker did not find
        self._edited: set[str] = set()
        self._digests = dict(plan.inputs)
        self._stamps: dict[str, Stamp] = dict.fromkeys(plan.inputs)
        self._named = {name for series in plan.series.values() for name in series.files}
        self._unrecorded: dict[str, set[str]] = {}  # by method: files read since rows were stored
        for name in self._named:
            self.digest(name)

    def digest(self, name: str) -> str:
        if name not in self._digests:
            self._stamps[name] = stamp(full_path(name, self.folder))
            self._digests[name] = input_digest(name, self.folder)
        return self._digests[name]

    def known(self) -> set[str]:
        return self._digests.keys() - self.outputs

    def changed_since(self, held: Iterable[Details]) -> list[str]:
        """The inputs of stored rows that are no longer as they were."""
        recorded = {item for details in held for item in details.inputs.items()}
        return sorted({k for k, v in recorded if k not in self.outputs and self.digest(k) != v})

    def edited(self) -> set[str]:
        """The inputs that have changed during this run."""
        return self._edited - self.outputs

    def look_for_edits(self) -> None:
        for name in self._stamps.keys() - self.outputs:
            if (now := stamp(full_path(name, self.folder))) != self._stamps[name]:
                self._stamps[name] = now
                if input_digest(name, self.folder) != self._digests[name]:
                    self._edited.add(name)

    def note(self, outcome: Outcome) -> None:
        """Take in the files that a worker opened."""
        self.outputs |= outcome.files.writes
        self.read_only |= outcome.files.read_only
        for slot, digests in outcome.files.reads.items():
            for name, digest in digests.items():
                if name not in self.outputs and digest != self.digest(name):
                    self._edited.add(name)
                    if digest == MISSING:
                        self.absent.add(name)
            for position, rows in enumerate(outcome.rows):
                series = self.plan.series[rows.key]
                if slot is None and not (series.generator.built_in and series.method.built_in):
                    # Read while importing. A file that some code names is for that code alone.
                    names = digests.keys() - self._named
                elif slot in (GENERATOR, position):
                    names = digests.keys() - series.files
                else:
                    continue
                self._unrecorded.setdefault(series.label, set()).update(names)

    def record_in(self, rows: Rows) -> None:
        """Write into rows that are about to be stored what they depend on.

        A function may keep a file in memory and use it again in other scenarios. So a file that
        no code names is recorded once, and an edit to it makes all the method's series stale.
        """
        series = self.plan.series[rows.key]
        names = series.files | self._unrecorded.pop(series.label, set())
        rows.details.inputs = {name: self.digest(name) for name in sorted(names - self.outputs)}
        rows.details.outputs = sorted(names & self.outputs)
