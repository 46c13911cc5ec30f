"""The counts that NUTS is given, beside those that the model's own code takes from a `Draw`."""

from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ihlda_inference.convert import slots_level_by_level, state_from_draw
from ihlda_inference.density import count_documents, count_tables
from ihlda_inference.sticks.nuts import LEAST_PAGES, PAGE_ROWS, ROW_LENGTH, collapsed_counts
from ihlda_models import ModelSpec, Simulator, counts_from_draw
from ihlda_models.collapsed import over_pages

FIXED = {"alpha": 2, "gamma": 2, "a": 3, "b": 3, "discount": 0.2, "theta": 2}


def powers(tally):
    """The power of each factor (owner, i) of the rising factorials."""
    found = Counter()
    rows = np.ravel(tally.where), np.ravel(tally.first), np.reshape(tally.times, (np.size(tally.where), -1))
    for where, first, row in zip(*rows, strict=True):
        found.update({(int(where), int(first) + i): int(times) for i, times in enumerate(row)})
    return +found


def both_counts(spec, lengths):
    simulator = Simulator(spec, 0)
    documents, draw = simulator.joint(lengths, 3)
    state = state_from_draw(spec, documents, simulator.extended(draw, spec.tree.paths))
    tallied = slots_level_by_level(state), count_documents(state), count_tables(state)
    return collapsed_counts(spec, state, *tallied), counts_from_draw(spec, documents, draw)


@pytest.mark.parametrize("lengths", [[1], [15, 16, 17, 0], [32, 33, 32], [400, 150, 7]], ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (4, (3, 1, 2), "parent", "unigram")], ids=str)
def test_the_counts_are_those_of_the_draw(shape, lengths):
    found, expected = both_counts(ModelSpec(*shape, fixed=FIXED), lengths)
    if shape[0] > 1 and max(lengths) > 100:
        assert all(tally.first.max() >= ROW_LENGTH for tally in found[:4])
    assert list(map(powers, found[:4])) == list(map(powers, expected[:4]))
    np.testing.assert_array_equal(found[4:], expected[4:])


def test_there_are_more_pages_only_when_the_least_are_full(monkeypatch):
    spec = ModelSpec(3, 2, fixed=FIXED)
    assert len(both_counts(spec, [3000])[0].subtrees.times) == LEAST_PAGES
    monkeypatch.setattr("ihlda_inference.sticks.nuts.LEAST_PAGES", 1)
    found, expected = both_counts(spec, [3000])
    assert len(found.subtrees.times) > 1
    assert list(map(powers, found[:4])) == list(map(powers, expected[:4]))


@pytest.mark.parametrize("spare_pages", [True, False])
def test_a_sum_over_pages_has_the_value_and_gradient_of_the_plain_sum(spare_pages):
    found, expected = both_counts(ModelSpec(3, 2, fixed=FIXED), [3000])
    filled = np.count_nonzero(found.subtrees.times.any(axis=(1, 2)))
    assert filled > 3000 / ROW_LENGTH / PAGE_ROWS
    paged = jax.tree.map(lambda rows: rows if spare_pages else rows[:filled], found.subtrees)

    def row_sum(x, rows):
        i = rows.first[:, None] + jnp.arange(rows.times.shape[1])
        return jnp.sum(rows.times * jnp.log(x[rows.where, None] + i))

    with jax.enable_x64(True):
        ours, plain = (
            np.append(*jax.value_and_grad(over_pages, 1)(row_sum, jnp.linspace(0.1, 3, 7), tally))
            for tally in (paged, expected.subtrees)
        )
    np.testing.assert_allclose(ours, plain, rtol=1e-12)
