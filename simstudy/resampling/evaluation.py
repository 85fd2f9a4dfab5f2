"""Wrap any statistic, once, into a function of a batch, so that the rest has one path."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import InputError
from simstudy.resampling.samples import Samples


class Evaluator:
    """A batch of each sample to (count, components), holding the statistic to its first shape.

    `restore` turns each sample of one resample into what a plain function takes. A vectorised
    function has none.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        restore: Sequence[Callable[[Floats], Any]] | None,
        what: str = "the statistic",
    ) -> None:
        self.function, self.restore, self.what = function, restore, what
        self.shape: tuple[int, ...] | None = None
        self.names: list[str] | None = None  # from a Series or a dict that it returns

    def __call__(self, batch: Samples) -> Floats:
        count = len(batch[0])
        if self.restore is None:
            values = self._numbers(self.function(*batch))
            if values.shape[:1] != (count,):
                raise InputError(
                    f"{self.what} is vectorized, so for {count} resamples stacked on the first "
                    f"axis it must give {count} results on the first axis, not {values.shape}"
                )
        else:
            columns = (map(back, x) for back, x in zip(self.restore, batch, strict=True))
            values = self._stack(list(map(self.function, *columns)))
        self._check(values.shape[1:])
        return values.reshape(count, -1)

    def _stack(self, results: list[Any]) -> Floats:
        if hasattr(results[0], "keys") and getattr(results[0], "ndim", 1) == 1:
            keys = list(results[0].keys())
            self.names = self.names or list(map(str, keys))
            results = [self._by_name(result) for result in results]
        try:
            return self._numbers(results)
        except InputError:
            for result in results:
                self._check(self._numbers(result).shape)
            raise

    def _by_name(self, result: Any) -> list[Any]:
        named = {str(key): value for key, value in result.items()}
        if sorted(named) != sorted(self.names or ()):
            raise InputError(f"{self.what} changed shape: it gave {self.names}, then {list(named)}")
        return [named[name] for name in self.names or ()]

    def _numbers(self, value: Any) -> Floats:
        try:
            return np.asarray(value, float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self.what} must give a number or an array of them: {error}"
            ) from None

    def _check(self, shape: tuple[int, ...]) -> None:
        self.shape = shape if self.shape is None else self.shape
        if shape != self.shape:
            raise InputError(f"{self.what} changed shape: it gave {self.shape}, then {shape}")
