"""A scheme of the user's own: `sampler(data, rng)` gives one resample, in the data's form."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.resampling import frames
from simstudy.resampling.samples import Samples, as_floats, checked, in_column_order
from simstudy.resampling.schemes import Scheme

_WHICH = "the scheme's resample"


def from_sampler(
    sampler: Callable[..., Any], data: Sequence[Any], several: bool, numeric: bool
) -> Callable[..., Scheme]:
    """A scheme whose batches hold one resample.

    Parameters
    ----------
    sampler : callable
        The user's function.
    data : sequence
        The samples, as the user gave them.
    several : bool
        Whether the sampler takes and gives a tuple.
    numeric : bool
        Whether the statistic takes floats. If not, a batch holds the resample as an object.

    Returns
    -------
    callable
        Makes the `Scheme` from the samples and a generator.
    """

    def custom(samples: Samples, rng: np.random.Generator) -> Scheme:
        def draw(numbers: Ints) -> Samples:
            copies = tuple(frames.copy_of(x) for x in data)
            try:
                found = sampler(copies, rng) if several else (sampler(copies[0], rng),)
            except (MemoryError, InputError):
                raise
            except Exception as error:
                raise InputError(f"the scheme raised {type(error).__name__}: {error}") from error
            if not hasattr(found, "__len__") or len(found) != len(data):
                raise InputError(f"the scheme must give a tuple of {len(data)} samples")
            if numeric:
                return tuple(map(_floats, found, data, samples))
            return tuple(map(_boxed, found, data))

        return Scheme(draw, independent=False, shapes=np.array)  # each may be its own

    return custom


def _floats(resample: Any, model: Any, sample: Floats) -> Floats:
    floats = as_floats(in_column_order(checked(resample, _WHICH), model), _WHICH)
    if floats.size != len(floats) * sample[0].size:
        raise InputError(f"{_WHICH} has shape {floats.shape}, so not the data's columns")
    return np.ascontiguousarray(floats).reshape(1, -1, *sample.shape[1:])


def _boxed(resample: Any, model: Any) -> Any:
    resample = checked(resample, _WHICH)
    if not frames.is_frame(model):
        resample = np.asarray(resample)
    elif not frames.is_frame(resample):
        if resample.shape[1:] != frames.shape_of(model)[1:]:
            raise InputError(f"{_WHICH} has shape {resample.shape}, so not the data's columns")
        same_rows = frames.is_pandas(model) and len(resample) == len(model)
        resample = frames.like(model, resample, model.index if same_rows else None)
    batch = np.empty(1, object)
    batch[0] = resample
    return batch
