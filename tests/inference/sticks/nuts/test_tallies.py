"""The counts that NUTS is given, beside those that the model's own code takes from a `Draw`."""

from collections import Counter

import numpy as np
import pytest

from ihlda_inference.readout.convert import slots_level_by_level, state_from_draw
from ihlda_inference.state.counts import count_documents, count_tables
from ihlda_inference.sticks.nuts.tallies import ROW_LENGTH, collapsed_counts
from ihlda_models import ModelSpec, Simulator, counts_from_draw

FIXED = {"alpha": 2, "gamma": 2, "a": 3, "b": 3, "discount": 0.2, "theta": 2}


def powers(tally):
    """The power of each factor (owner, i) of the rising factorials."""
    found = Counter()
    for where, first, row in zip(*tally, strict=True):
        found.update({(int(where), int(first) + i): int(times) for i, times in enumerate(row)})
    return +found


def both_counts(spec, lengths, padded=(0, 0, 0, 0)):
    simulator = Simulator(spec, 0)
    documents, draw = simulator.joint(lengths, 3)
    state = state_from_draw(spec, documents, simulator.extended(draw, spec.tree.paths))
    tallied = slots_level_by_level(state), count_documents(state), count_tables(state)
    return *collapsed_counts(spec, state, *tallied, padded), counts_from_draw(spec, documents, draw)


@pytest.mark.parametrize("lengths", [[1], [15, 16, 17, 0], [32, 33, 32], [400, 150, 7]], ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (4, (3, 1, 2), "parent", "unigram")], ids=str)
def test_the_counts_are_those_of_the_draw(shape, lengths):
    found, _, expected = both_counts(ModelSpec(*shape, fixed=FIXED), lengths)
    if shape[0] > 1 and max(lengths) > 100:
        assert all(tally.first.max() >= ROW_LENGTH for tally in found[:4])
    assert list(map(powers, found[:4])) == list(map(powers, expected[:4]))
    np.testing.assert_array_equal(found[4:], expected[4:])


def test_padding_only_grows_and_changes_no_count():
    spec = ModelSpec(3, 2, fixed=FIXED)
    found, padded, expected = both_counts(spec, [3000], (64, 64, 64, 4096))
    assert padded[2] > 64 and padded[3] == 4096
    assert [len(tally.times) for tally in found[:4]] == list(padded)
    assert list(map(powers, found[:4])) == list(map(powers, expected[:4]))
    assert both_counts(spec, [3], padded)[1] == padded
