"""Random streams that depend on what is drawn, never on where, when or in what order."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence


def digest(*parts: Any) -> str:
    """128 bits, as hex, of a canonical form: sorted keys, and 1 equal to 1.0."""
    return hashlib.sha256(json.dumps(_canonical(parts), sort_keys=True).encode()).hexdigest()[:32]


def _canonical(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, Mapping):
        return {str(_canonical(key)): _canonical(item) for key, item in value.items()}
    return value


class Stream(ISpawnableSeedSequence):
    """Philox under one key. The replication goes into the counter, so moving to one is free.

    It is also the generator's seed sequence, so that `rng.spawn` is reproducible too.
    """

    def __init__(self, key: str) -> None:
        self._key = [int(key[:16], 16), int(key[16:], 16)]
        self._counter = [0, 0, 0, 0]
        self._spawned = 0
        self._bits = np.random.Philox(self)  # type: ignore[arg-type]
        self._rng = np.random.Generator(self._bits)
        self._state: Any = {
            **self._bits.state,
            "state": {"counter": self._counter, "key": self._key},
            "buffer": [0] * 4,
        }

    def at(self, replication: int) -> np.random.Generator:
        self._counter[3], self._spawned = replication, 0
        self._bits.state = self._state
        return self._rng

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.array(self._key, np.uint64).view(dtype)[:n_words]

    def spawn(self, n_children: int) -> Any:
        first, self._spawned = self._spawned, self._spawned + n_children
        keys = (digest(self._key, self._counter[3], i) for i in range(first, self._spawned))
        return [np.random.SeedSequence(int(key, 16)) for key in keys]
