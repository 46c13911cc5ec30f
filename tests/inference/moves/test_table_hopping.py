"""The hops at full tables and in the kernel. `ihlda check --depth 2` covers their weights."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import stats

from ihlda_inference.checks.subject import joint_draws, run
from ihlda_inference.convert import draw_from_state
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.moves import SEATING, TABLE_HOPPING, moves_due
from ihlda_inference.moves.sibling_swap import swap_siblings
from ihlda_inference.moves.stirling import MOST_TABLES
from ihlda_inference.moves.table_hopping import (
    _count_token,
    hop_factors,
    table_hopping,
)
from ihlda_inference.snapshot import restore, slots_in_tree_order, take_snapshot
from ihlda_inference.start import start_state
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens.gibbs import accepts
from ihlda_models import Documents, ModelSpec, reference
from ihlda_models.errors import InputError
from inference.planting import planted

SPEC = ModelSpec(2, 3, fixed={"alpha": 2, "gamma": 2, "a": 3, "b": 2, "discount": [0.2, 0.6], "theta": 1})
LENGTHS, REPLICATES = (14, 9), 1500
LARGEST_DRIFT = 3.7  # standard errors: 0.1% for the five quantities
DOCUMENTS = Documents(np.arange(60) % 4, np.array([0, 25, 60]), 4)


@cache
def exact_draws():
    return joint_draws(SPEC, REPLICATES, np.random.default_rng(0), LENGTHS)


def quantities(draw):
    sizes = np.array([size for cell in draw.tables.values() for size in cell])
    in_documents = np.array(
        [*Counter((i < LENGTHS[0], topic) for i, topic in enumerate(draw.topics)).values()]
    )
    at_the_root = draw.topics.count(())
    return at_the_root, len(in_documents), (in_documents**2).sum(), (sizes == 1).sum(), (sizes**2).sum()


def worst_drift(step):
    """From exact draws, the largest mean change of a quantity in standard errors. Each has to change."""
    rng = np.random.default_rng(1)
    changes = np.array(
        [
            np.subtract(quantities(next(run(step, SPEC, documents, draw, rng))), quantities(draw))
            for documents, draw in exact_draws()
        ]
    )
    return np.max(np.abs(changes.mean(axis=0)) / stats.sem(changes))


def test_invariance_with_many_customers():
    assert worst_drift(table_hopping) < LARGEST_DRIFT


def every_proposal_accepted(threshold, own, others, proposed):
    return True


def weights_not_kept_up(state, factors, word, slot, change):
    joining = factors.joining[word, slot]
    _count_token(state, factors, word, slot, change)
    if change < 0:
        factors.joining[word, slot] = joining


def children_seated_with_the_roots_d(state):
    discount, state.levels[2].discount = state.levels[2].discount, state.levels[1].discount
    factors = hop_factors(state)
    state.levels[2].discount = discount
    return factors


@pytest.mark.parametrize(
    "right, wrong",
    [
        (accepts, every_proposal_accepted),
        (_count_token, weights_not_kept_up),
        (hop_factors, children_seated_with_the_roots_d),
    ],
)
def test_a_planted_fault_drifts(right, wrong):
    with planted({right: wrong}, compiled=True):
        assert worst_drift(table_hopping) > LARGEST_DRIFT


def test_a_word_past_the_limits_keeps_its_topics_and_tables():
    """With a large θ the common word has too many tables, and the rare one does not."""
    spec = ModelSpec(2, 2, fixed={"alpha": 2, "gamma": 2, "a": 9, "b": 9, "discount": 0.5, "theta": 50})
    words = np.repeat([0, 1], [6000, 300])
    documents = Documents(words, np.array([0, len(words)]), 2)
    state = start_state(spec, documents, "random", np.random.SeedSequence(0))
    before, after = draw_from_state(state), draw_from_state(apply_step(state, table_hopping)[0])
    common = {cell: sizes for cell, sizes in before.tables.items() if cell[1] == 0}
    assert max(map(len, common.values())) > MOST_TABLES
    assert common.items() <= after.tables.items()
    assert after.topics[:6000] == before.topics[:6000]
    assert after.topics[6000:] != before.topics[6000:]
    assert reference.impossibility(spec, documents, after) is None


def test_a_restored_state_hops_alike_after_siblings_changed_places():
    """Restoring puts the slots in the tree's order, and a chain is restored whenever the clock says so."""
    spec, reordered = ModelSpec(2, 4, fixed={"alpha": 2, "gamma": 2, "a": 20, "b": 20}), 0
    state = start_state(spec, DOCUMENTS, "random", np.random.SeedSequence(0))
    for _ in range(60):
        state = apply_step(state, swap_siblings)[0]
        reordered += (np.diff(slots_in_tree_order(state)) < 0).any()
        restored = restore(spec, DOCUMENTS, take_snapshot(state))
        state, restored = (apply_step(one, table_hopping)[0] for one in (state, restored))
        assert draw_from_state(state).topics == draw_from_state(restored).topics
    assert reordered >= 10


@pytest.mark.parametrize(
    "spec", [ModelSpec(3, 2), ModelSpec(2, None), ModelSpec(2, 21), ModelSpec(2, 2, root="unigram")], ids=repr
)
def test_another_tree_goes_without_it_and_cannot_ask_for_it(spec):
    assert TABLE_HOPPING not in IhLDAKernel(spec, DOCUMENTS).moves
    with pytest.raises(InputError, match="needs depth=2, a width of at most 20 and a learned root"):
        IhLDAKernel(spec, DOCUMENTS, moves=[TABLE_HOPPING])


def test_it_is_a_default_on_two_levels_and_is_counted():
    kernel = IhLDAKernel(ModelSpec(2, 20), DOCUMENTS, init="random", stick_sampler="slice")
    counts = kernel.advance(kernel.first_state(np.random.SeedSequence(0))).stats
    assert 0 < counts["accepted_table_hopping"] < counts["proposed_table_hopping"]


def test_it_runs_in_every_iteration_and_so_does_the_seating_move():
    due = [step for i in range(1, 41) for step in moves_due([SEATING, TABLE_HOPPING], i, 10**6)]
    assert (due.count(table_hopping), len(due)) == (40, 80)
