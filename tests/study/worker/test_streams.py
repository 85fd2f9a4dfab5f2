import numpy as np
from scipy import stats

from simstudy.study.worker.streams import Stream, digest


def test_keys_are_canonical_and_do_not_collide():
    assert digest({"a": 1, "b": [2.0]}) == digest({"b": (2,), "a": 1.0})
    assert len({digest(x) for x in ([7, 1], [7, 1, 0], [[7], 1], "7, 1", [7, True])}) == 5


def test_a_replication_is_numpys_philox_at_its_counter():
    key = digest(1)
    stream = Stream(key)
    stream.at(3).integers(5, size=3, dtype=np.uint32)  # leaves half a word buffered
    words = np.array([int(key[:16], 16), int(key[16:], 16)], np.uint64)
    expected = np.random.Generator(np.random.Philox(key=words, counter=[0, 0, 0, 17]))
    assert stream.at(17).integers(99, size=9).tolist() == expected.integers(99, size=9).tolist()


def test_replications_are_independent_and_so_are_spawned_streams():
    stream = Stream(digest(2))
    first = np.array([stream.at(r).random() for r in range(5000)])
    assert stats.kstest(first, "uniform").pvalue > 1e-3
    assert stats.pearsonr(first[1:], first[:-1]).pvalue > 1e-3
    children = [[child.random() for child in stream.at(r).spawn(2)] for r in (1, 2, 1)]
    assert children[0] == children[2]
    assert len({*children[0], *children[1]}) == 4


def test_the_seed_sequence_keeps_numpys_contract():
    stream = Stream(digest(3))

    def first_draw(replication):
        return np.random.default_rng(stream.at(replication).bit_generator.seed_seq).random()

    assert first_draw(1) == first_draw(1) != first_draw(2)
    sequence = stream.at(1).bit_generator.seed_seq
    assert len(sequence.generate_state(624)) == 624
    copy = np.random.SeedSequence(sequence.entropy, spawn_key=sequence.spawn_key)
    assert np.random.default_rng(copy).random() == first_draw(1)
