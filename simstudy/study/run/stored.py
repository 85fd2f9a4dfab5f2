"""The stored rows that might serve a plan, and what can be said of them without computing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from simstudy.store import contents
from simstudy.store.manifest import Manifest
from simstudy.store.parts import Part
from simstudy.store.ranges import Selection
from simstudy.store.rows import Rows
from simstudy.study.plan.changes import changed, predecessors
from simstudy.study.plan.plan import Plan
from simstudy.study.run.inputs import Inputs
from simstudy.study.worker.files import recorded_name


class Candidates:
    """Stored series, each under the key of the planned series that it might serve.

    Attributes
    ----------
    old_keys
        The key that each is stored under, which differs after an edit or an upgrade.
    held
        What the parts say of each.
    causes
        For planned series whose code or files have changed since, what has.
    """

    def __init__(
        self, plan: Plan, inputs: Inputs, parts: Sequence[Part], manifest: Manifest | None = None
    ) -> None:
        self.plan, self.inputs, self.parts = plan, inputs, parts
        everything = contents.details_by_key(parts)
        self.earlier = predecessors(plan, manifest, everything) if manifest else {}
        self.old_keys = {key: key for key in plan.series if key in everything}
        self.old_keys |= {key: earlier.key for key, earlier in self.earlier.items()}
        self.held = {key: everything[old] for key, old in self.old_keys.items()}
        for key, old in self.old_keys.items():
            inputs.outputs.update(name for details in self.held[key] for name in details.outputs)
            if manifest and old in manifest.series and (files := manifest.series[old].inputs):
                self.held[key] = [replace(details, inputs=files) for details in self.held[key]]
        self.causes = self.edited_files()
        self.causes |= {key: old.change for key, old in self.earlier.items() if old.change}

    def edited_files(self) -> dict[str, str]:
        """For each series whose files have changed, words that say which."""
        plan, inputs = self.plan, self.inputs
        edited = {
            key: names for key, own in self.held.items() if (names := inputs.changed_since(own))
        }
        causes = {key: changed(names) for key, names in edited.items()}
        # A file that no code names may have served the method's other scenarios from memory.
        unnamed = {
            plan.series[key].method.call.function: causes[key]
            for key, names in edited.items()
            if key not in self.earlier
            and not set(names) <= set(map(recorded_name, plan.series[key].files))
        }
        for key in self.held:
            if cause := unnamed.get(plan.series[key].method.call.function):
                causes.setdefault(key, cause)
        return causes

    def finished(self, keys: Collection[str]) -> Selection:
        """The replications of some series that neither crashed nor timed out."""
        return contents.finished({key: self.held[key] for key in keys})

    def rows(self, selection: Mapping[str, list[tuple[int, int]]]) -> Iterator[Rows]:
        """Some of their rows, under the planned keys."""
        new_keys = {self.old_keys[key]: key for key in selection}
        old_selection = {old: selection[key] for old, key in new_keys.items()}
        for rows in contents.rows_of(self.parts, old_selection):
            yield rows._replace(key=new_keys[rows.key])

    def version_changes(self, now: Mapping[str, str]) -> list[str]:
        """The libraries whose versions differ from those that computed some of the rows."""
        distinct = {id(d.versions): d.versions for own in self.held.values() for d in own}
        before = {item for versions in distinct.values() for item in versions.items()}
        return [f"{k} {v} is now {now[k]}" for k, v in sorted(before) if now.get(k, v) != v]
