"""Table sizes, which a corpus of four tokens cannot tell apart: the sweep against an enumeration."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from ihlda_inference.cells import leave_shared_table
from ihlda_inference.convert import draw_from_state, state_from_draw
from ihlda_inference.restaurants import _draw_table, _leave_company
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_inference.tokens.slice import slice_sweep
from ihlda_models import Documents, Draw, ModelSpec
from ihlda_models.enumeration import enumerate_given_sticks
from inference.planting import planted

SPEC = ModelSpec(2, 1)
DOCUMENTS = Documents(np.zeros(7, int), np.array([0, 7]), 1)
HELD = Draw(
    *(1.0, 1.0, 4.0, 1.0, [0.5, 0.4], [0.3, 0.2]),
    nu_gumbel={(): -math.log(math.log(2)), (0,): -math.inf},
    psi_gumbel=dict.fromkeys([(), (0,)], -math.inf),
    topics=[],
    tables={},
)
CHAINS, SWEEPS = 2500, 20


def seating(draw):
    return frozenset((cell, tuple(sorted(sizes))) for cell, sizes in draw.tables.items() if len(sizes))


@pytest.fixture(scope="module")
def posterior():
    return enumerate_given_sticks(SPEC, DOCUMENTS, HELD)


def p_value(step, posterior):
    """Independent chains start from exact draws, so their ends are a multinomial sample."""
    expected, found = Counter(), Counter()
    for draw, probability in zip(posterior.draws, posterior.probabilities, strict=True):
        expected[seating(draw)] += CHAINS * probability
    starts = np.random.default_rng(0).choice(len(posterior.draws), CHAINS, p=posterior.probabilities)
    for seed, start in enumerate(starts):
        state = state_from_draw(SPEC, DOCUMENTS, posterior.draws[start], seed)
        for _ in range(SWEEPS):
            step(state)
        found[seating(draw_from_state(state))] += 1
    common = [key for key, count in expected.items() if count >= 10]
    counts = [[side[key] for key in common] for side in (found, expected)]
    return stats.chisquare(*([*side, CHAINS - sum(side)] for side in counts)).pvalue


@pytest.mark.parametrize("step", [gibbs_step, slice_sweep])
def test_table_sizes_follow_the_posterior(step, posterior):
    assert p_value(step, posterior) > 0.001


def last_table_always_left(state, host, word):
    leave_shared_table(state, host, word, state.cells[host].shared - 1)


def discount_ignored(state, cell, n_tables, customers, discount):
    return _draw_table(state, cell, n_tables, customers, 0.0)


@pytest.mark.parametrize(
    "right, wrong", [(_leave_company, last_table_always_left), (_draw_table, discount_ignored)]
)
def test_a_wrong_choice_of_table_is_caught(right, wrong, posterior):
    with planted({right: wrong}, compiled=True):
        assert p_value(gibbs_step, posterior) < 0.001


def test_two_hosts_of_equal_weight_do_not_freeze_the_seating():
    """Under a flat Dirichlet on two words, each pair of tokens shares a table half of the time."""
    spec, documents = ModelSpec(1), Documents(np.array([0, 0, 1, 1]), np.array([0, 4]), 2)
    root = {(): -math.inf}
    draw = Draw(1.0, 1.0, 1.0, 1.0, [0.0], [2.0], root, root, [()] * 4, {((), 0): [2], ((), 1): [2]})
    states, tables = [state_from_draw(spec, documents, draw, seed) for seed in range(200)], Counter()
    for state in states:
        for _ in range(SWEEPS):
            gibbs_step(state)
        tables[int(state.totals["tables"].sum())] += 1
    assert stats.chisquare([tables[2], tables[3], tables[4]], [50, 100, 50]).pvalue > 0.001
