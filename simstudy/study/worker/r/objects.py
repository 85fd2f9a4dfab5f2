"""Python's forms of the R values that have no exact counterpart."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Labelled(NamedTuple):
    """A named vector in a result. It spares the workers from importing pandas."""

    values: Any
    names: list[str]


@dataclass(frozen=True)
class RObject:
    """A value that only R can use, such as a function or a fitted model. It returns unchanged."""

    kind: str
    serialized: bytes = field(repr=False)


class NamedArray(np.ndarray[Any, Any]):
    """A matrix that keeps its dimnames for a function in R. Arrays made from it have none."""

    dimnames: Any = None

    def __deepcopy__(self, memo: Any) -> Any:
        return with_dimnames(np.array(self), self.dimnames)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return with_dimnames, (np.asarray(self), self.dimnames)


def with_dimnames(array: Any, dimnames: Any) -> Any:
    """The array as a `NamedArray`."""
    named = array.view(NamedArray)
    named.dimnames = dimnames
    return named
