"""Random streams that depend on what is drawn, never on where, when or in what order."""

import hashlib
import json
import random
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


def seed_globals(key: str, replication: int) -> None:
    """Seed `np.random` and `random`, for code that draws from them and not from `rng`."""
    words = hashlib.sha256(f"{key} {replication}".encode()).digest()
    np.random.seed(np.frombuffer(words[:16], "<u4"))
    random.seed(int.from_bytes(words[16:]))


class Stream(ISpawnableSeedSequence):
    """Philox under one key. The replication goes into the counter, so moving to one is free.

    It is also the generator's seed sequence, so that `rng.spawn`, and any generator that is made
    from `rng.bit_generator.seed_seq`, repeat within a replication and differ between them.
    """

    def __init__(self, key: str) -> None:
        self._key = [int(key[:16], 16), int(key[16:], 16)]
        self._counter = [0, 0, 0, 0]
        self.n_children_spawned = 0
        self._bits = np.random.Philox(self)  # type: ignore[arg-type]
        self._rng = np.random.Generator(self._bits)
        self._state: Any = {
            **self._bits.state,
            "state": {"counter": self._counter, "key": self._key},
            "buffer": [0] * 4,
        }

    def at(self, replication: int) -> np.random.Generator:
        self._counter[3], self.n_children_spawned = replication, 0
        self._bits.state = self._state
        return self._rng

    @property
    def entropy(self) -> int:
        return self._key[0] << 128 | self._key[1] << 64 | self._counter[3]

    @property
    def spawn_key(self) -> tuple[int, ...]:
        return ()

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.random.SeedSequence(self.entropy).generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        numbers = range(self.n_children_spawned, self.n_children_spawned + n_children)
        self.n_children_spawned += n_children
        keys = (digest(self._key, self._counter[3], number) for number in numbers)
        return [np.random.SeedSequence(int(key, 16)) for key in keys]
