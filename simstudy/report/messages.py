"""The commonest failures and warnings, each with the command that replays it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy._util.text import scenario_text
from simstudy.measures.frame import UNEXPLAINED
from simstudy.store.block import FAILED, FLAGGED, Cell, batches
from simstudy.store.reader import Store


@dataclass
class Message:
    failed: bool  # or else only flagged
    method: str
    text: str
    count: int  # of replications
    selector: list[str]  # the options of `simstudy replay` that pick one such call

    @property
    def headline(self) -> str:
        times = "once" if self.count == 1 else f"{self.count:,} times"
        return f"{self.method} {'failed' if self.failed else 'was flagged'} {times}:"

    def replay(self, config: Sequence[str]) -> str:
        """The command that repeats it, given the words that name the config."""
        return shlex.join(["simstudy", "replay", *config, *self.selector])


def commonest(store: Store, cells: list[Cell]) -> list[Message]:
    """Failures first. Messages that differ only in their numbers count as one."""
    found: dict[tuple[bool, str, str], Message] = {}
    counted: dict[tuple[bool, str, str], tuple[int, np.ndarray]] = {}
    for batch in batches(cells):
        block = store.read(batch, ("message",))
        kinds: dict[str, int] = {}
        kind_of = np.array(
            [kinds.setdefault(re.sub(r"\d[\d.e+-]*", "#", m), len(kinds)) for m in block.messages]
        )
        patterns = list(kinds)
        for cell, states, codes in zip(batch, block.state, block.message, strict=True):
            for state in (FAILED, FLAGGED):
                where = np.flatnonzero(states == state)
                order = np.argsort(kind := kind_of[codes[where]], kind="stable")
                for group in np.split(where[order], np.flatnonzero(np.diff(kind[order])) + 1):
                    if not len(group):
                        continue
                    key = state == FAILED, store.origin[cell][2], patterns[kind_of[codes[group[0]]]]
                    if key not in found:
                        text = block.messages[codes[group[0]]] or UNEXPLAINED
                        found[key] = Message(
                            *key[:2], text, 0, _selector(store, cell, group[0] + 1)
                        )
                    # One call can fail several estimands and variants: count it once.
                    scenario, seen = counted.get(key, (-1, group))
                    seen = seen if scenario == cell.scenario else group[:0]
                    counted[key] = cell.scenario, np.union1d(seen, group)
                    found[key].count += len(counted[key][1]) - len(seen)
    return sorted(found.values(), key=lambda message: (not message.failed, -message.count))


def _selector(store: Store, cell: Cell, replication: int) -> list[str]:
    levels = scenario_text(store.scenarios[cell.scenario])
    words = ["--scenario", levels] if levels else []
    return [*words, "--replication", str(replication), "--method", store.origin[cell][2]]
