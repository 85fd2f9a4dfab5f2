"""Decide which stored rows a run may trust. The others are set aside, and never deleted."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from simstudy.store import contents, ranges
from simstudy.store.counts import Change
from simstudy.store.ranges import Selection
from simstudy.store.rows import Rows
from simstudy.store.writer import Writer
from simstudy.study.plan.changes import summarised
from simstudy.study.plan.plan import Plan
from simstudy.study.run import checks
from simstudy.study.run.checks import Findings
from simstudy.study.run.runner import Runner
from simstudy.study.run.stored import Candidates

_LONG = 20  # replications, from which adopting a series also checks its unusual ones
_MOST_VERSIONS = 3  # of one series that were set aside, to try for a return


class Review(NamedTuple):
    """What became of the stored rows."""

    checked: int  # calls that were computed again
    changes: list[Change]
    adopted: list[str]  # the old keys of series that now have new ones
    from_format_1: int  # how many of those an earlier release stored


def review(
    runner: Runner, writer: Writer, keep: bool, recompute: Collection[str], skip: Selection
) -> Review:
    """Leave the store with only rows that hold under each of the plan's keys.

    Parameters
    ----------
    keep
        Whether the user declares the edits since the last run harmless. That is checked too.
    recompute
        The labels of methods whose rows must go whatever the check finds.
    skip
        Replications that will be run again anyway.
    """
    plan, turn = runner.plan, writer.count_run()
    found = Candidates(plan, runner.inputs, writer.parts, writer.manifest)
    causes = dict(found.causes)
    # Only the last run's series can be kept: an older one may predate a harmful edit.
    last_run = writer.manifest.study.series_keys() if writer.manifest.study else set()
    kept = {key for key in causes if keep and found.old_keys[key] in last_run}
    forced = {key for s in plan.scenarios for label, key in s.keys.items() if label in recompute}
    causes |= dict.fromkeys(forced & found.held.keys(), "asked to recompute")
    hopeful = found.held.keys() - (causes.keys() - kept) - forced
    adopting = hopeful & (kept | found.earlier.keys())

    upgrades = found.version_changes(runner.versions)
    effort = checks.THOROUGH if upgrades or adopting or causes else 1
    long = {key: own for key, own in found.finished(adopting).items() if ranges.size(own) >= _LONG}
    findings = _check(runner, found, hopeful, skip, turn, effort, checks.unusual(found.rows(long)))
    stale = _stale(plan, findings) & hopeful
    hint = f" ({', '.join(upgrades[:3])})" if upgrades else ""
    causes |= dict.fromkeys(stale, f"stored results differ from what it gives now{hint}")
    # The check has shown where the files are that the parts do not name in full.
    edited = {k: cause for k, cause in found.edited_files().items() if k in hopeful - kept}
    causes, stale = causes | edited, stale | edited.keys()

    adopting -= stale
    _adopt(runner, writer, found, adopting, kept)
    refused = found.held.keys() - (hopeful - stale)
    if any(found.earlier[key].change for key in refused & found.earlier.keys()):
        # Format 1 cannot tell whether an edit touches its series, so none may be adopted now.
        writer.forget([key for key, note in writer.manifest.series.items() if note.code is None])
    revived, checked = _revive(runner, writer, refused, forced, findings, turn)
    causes = {key: cause for key, cause in causes.items() if key not in revived}
    if findings.differences:  # if state was the cause, new rows must not start from the check's
        runner.restart()
    return Review(
        checked + ranges.total(findings.checked),
        summarised(plan, causes, adopting),
        [found.old_keys[key] for key in adopting if found.old_keys[key] != key],
        sum(found.earlier[key].change is None for key in adopting & found.earlier.keys()),
    )


def _check(
    runner: Runner,
    found: Candidates,
    keys: set[str],
    skip: Selection,
    turn: int,
    effort: int,
    include: Selection,
) -> Findings:
    plan = runner.plan
    rows = ranges.without(found.finished([k for k in keys if plan.series[k].repeatable]), skip)
    chosen = checks.sample(plan, rows, found.held, turn, effort)
    for key, own in ranges.common(include, rows).items():
        ranges.add(chosen, key, own)
    findings = checks.compute_again(runner, found.rows(chosen))
    if findings.differences:  # whatever changed may touch the other methods in fewer rows
        stale = _stale(plan, findings)
        rest = {key: own for key, own in rows.items() if key not in stale}
        more = checks.sample(plan, ranges.without(rest, chosen), found.held, turn, checks.THOROUGH)
        checks.compute_again(runner, found.rows(more), findings)
    return findings


def _stale(plan: Plan, findings: Findings) -> set[str]:
    """Every series of the functions that differ. That is all of them if the generator does."""
    differences = findings.differences
    if any(difference.column == "truth" for difference in differences.values()):
        return set(plan.series)
    for group in plan.groups if differences else ():
        checked = [key for key in group.methods if key in findings.checked]
        functions = {group.methods[key].function for key in checked}
        if len(functions) > 1 and all(key in differences for key in checked):
            return set(plan.series)
    return plan.with_same_method(set(differences))


def _adopt(
    runner: Runner, writer: Writer, found: Candidates, keys: set[str], kept: set[str]
) -> None:
    """Write series again under their new keys, with their files as they are now."""
    inputs = runner.inputs

    def adopted() -> Iterator[Rows]:
        for rows in found.rows(dict.fromkeys(keys, ranges.EVERY)):
            known = {k: v for details in found.held[rows.key] for k, v in details.inputs.items()}
            digests = inputs.as_they_are_now(known, runner.plan.series[rows.key].files)
            was_kept = rows.details.kept or rows.key in kept
            yield rows._replace(details=replace(rows.details, inputs=digests, kept=was_kept))

    # Where only a file changed, the key stays, and the new rows take the place of the old.
    same_key = {key: ranges.EVERY for key in keys if found.old_keys[key] == key}
    old = [part for part in found.parts if part.series.keys() & same_key.keys()]
    others = contents.rows_of(old, ranges.without(contents.stored(old), same_key))
    if keys:
        writer.rewrite(old, (rows for source in (adopted(), others) for rows in source))


def _revive(
    runner: Runner,
    writer: Writer,
    refused: set[str],
    forced: set[str],
    findings: Findings,
    turn: int,
) -> tuple[set[str], int]:
    """Set the refused series aside, and bring back earlier versions that hold again."""
    plan = runner.plan
    lacking = refused | (plan.series.keys() - contents.stored(writer.parts).keys())
    lacking -= forced
    versions = writer.all_set_aside() if lacking else []
    writer.set_aside(refused, findings.replications())
    revived: set[str] = set()
    checked = tries = 0
    for earlier in versions:
        found = Candidates(plan, runner.inputs, earlier.parts)
        hopeful = (found.held.keys() & lacking) - found.causes.keys() - revived
        if earlier.unrepeatable:  # a check that took them in their first order would pass
            hopeful = {key for key in hopeful if not plan.series[key].repeatable}
        if not hopeful or (tries := tries + 1) > _MOST_VERSIONS:
            continue
        again = _check(runner, found, hopeful, {}, turn, checks.THOROUGH, earlier.differences)
        good = hopeful - _stale(plan, again) - found.edited_files().keys()
        writer.restore(earlier, good)
        revived |= good
        checked += ranges.total(again.checked)
    return revived, checked
