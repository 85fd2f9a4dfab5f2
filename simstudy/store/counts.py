"""What a run did to a store, as data."""

from typing import NamedTuple


class Change(NamedTuple):
    """Why some stored series of a method no longer hold, and whether they were kept anyway."""

    method: str
    cause: str
    kept: bool
    scenarios: int

    def __str__(self) -> str:
        action = "keeping" if self.kept else "recomputing"
        plural = "s" if self.scenarios > 1 else ""
        return f"{self.method}: {self.cause}; {action} {self.scenarios} scenario{plural}."


class RunCounts(NamedTuple):
    """What a run did. The numbers are calls of methods.

    Attributes
    ----------
    computed : int
        New calls, whose rows were stored.
    reused : int
        Calls whose rows were found in the store and trusted.
    checked : int
        Stored calls that were computed again before the store was trusted.
    repeated : int
        New calls that were repeated in another process.
    changes : list of Change
        Why stored series were recomputed or kept.
    seconds : float
        The time that all of this took.
    """

    computed: int
    reused: int
    checked: int
    repeated: int
    changes: list[Change]
    seconds: float

    def __str__(self) -> str:
        sentences = []
        if self.checked:
            sentences.append(f"Checked {self.checked:,} stored calls by computing them again.")
        if self.computed:
            sentences.append(f"Ran {self.computed:,} method calls in {self.seconds:.1f} s.")
        else:
            sentences.append("Nothing to compute: every replication is already stored.")
        if self.repeated:
            sentences.append(f"Repeated {self.repeated:,} of them, with the same results.")
        return " ".join(sentences)
