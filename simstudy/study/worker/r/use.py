"""How a function in R is named to the workers."""

from pathlib import Path
from typing import Literal, NamedTuple, cast

from simstudy.study.worker.streams import digest

# What the function must return. R has no `Sample` or `Estimate`, so its list cannot say.
Role = Literal["generator", "method", "scored method", "score", "value"]
SCRIPTS = Path(__file__).parent


def names_r(use: object) -> bool:
    """Whether a `use`, or a `Use` as text, is of the form `file.R:name`."""
    return isinstance(use, str) and use.rpartition(":")[0].endswith((".R", ".r"))


class Use(NamedTuple):
    """A function in an R file, and what it serves as."""

    file: str
    name: str
    role: Role

    def __str__(self) -> str:
        return f"{self.file}:{self.name} as {self.role}"

    @classmethod
    def parse(cls, text: str) -> "Use":
        """The inverse of `str`."""
        file, _, rest = text.rpartition(":")
        name, _, role = rest.rpartition(" as ")
        return cls(file, name, cast(Role, role))


def top_level_seed(seed: int) -> int:
    """What `set.seed` gets before a file is run, so that it draws alike in every process."""
    return int(digest(seed)[:7], 16)
