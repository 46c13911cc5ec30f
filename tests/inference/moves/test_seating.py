"""The seating move at its limits and in the kernel. `ihlda check` covers its weights on tiny corpora."""

import math
from fractions import Fraction

import numba
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import stats

from ihlda_inference.checks.subject import joint_draws, run
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.moves import SEATING, moves_due
from ihlda_inference.moves.seating import seating_move
from ihlda_inference.moves.stirling import MOST_CUSTOMERS, MOST_TABLES, _is_free, stirling_numbers
from ihlda_models import Documents, ModelSpec
from inference.planting import planted

THETA = {"theta": dist.Gamma(4.0, 1.0)}
LENGTHS, REPLICATES = (30, 20), 600
LARGEST_DRIFT = 3.8  # standard errors: 0.1% for the seven quantities
NEAR_LIMITS = {"MOST_TABLES": 6, "MOST_CUSTOMERS": 14, "LONGEST_SLICE": 3}
DOCUMENTS = Documents(np.arange(60) % 4, np.array([0, 25, 60]), 4)


def test_stirling_numbers_against_exact_arithmetic():
    discount, row = Fraction(3, 10), {1: Fraction(1)}
    for c in range(1, 40):
        row = {t: row.get(t - 1, 0) + (c - t * discount) * row.get(t, 0) for t in range(1, c + 2)}
    scaled = [float(row[t] * math.factorial(t - 1) / math.factorial(39)) for t in range(1, 41)]
    np.testing.assert_allclose(stirling_numbers(0.3, 40, 40)[40, 1:], scaled, rtol=1e-12)


@numba.njit
def compiled_numbers(discount, customers, tables):
    return stirling_numbers(discount, customers, tables)


@pytest.mark.parametrize("discount", [0.0, 0.5, 1 - 1e-12])
def test_stirling_numbers_stay_far_from_overflow_and_underflow(discount):
    numbers = compiled_numbers(discount, MOST_CUSTOMERS, MOST_TABLES)
    possible = np.tril(np.ones((MOST_CUSTOMERS, MOST_TABLES), bool))
    assert np.abs(np.log10(numbers[1:, 1:][possible])).max() < 270  # a product of them may reach 1e±30


def quantities(draw):
    sizes = [size for cell in draw.tables.values() for size in cell]
    at_the_top = sum(len(cell) for (path, _), cell in draw.tables.items() if len(path) < 2)
    # Level 2 alone, and with level 1, whose d and θ a unigram root does not use.
    summed = *np.cumsum(draw.discount[1::-1]), *np.cumsum(np.log(draw.theta[1::-1]))
    return len(sizes), at_the_top, sizes.count(1), *summed


def worst_drift(step, spec):
    """From exact draws, the largest mean change of a quantity in standard errors. Each has to change."""
    rng = np.random.default_rng(0)
    changes = np.array(
        [
            np.subtract(quantities(next(run(step, spec, documents, draw, rng, every=10))), quantities(draw))
            for documents, draw in joint_draws(spec, REPLICATES, rng, LENGTHS)
            if len(draw.theta) > 1
        ]
    )
    return np.max(np.abs(changes.mean(axis=0)) / stats.sem(changes))


@pytest.mark.parametrize(
    "spec",
    [ModelSpec(3, 2, root="unigram", priors=THETA), ModelSpec(None, None, priors=THETA)],
    ids=["unigram root", "unbounded"],
)
def test_invariance_with_many_customers(spec):
    assert worst_drift(seating_move, spec) < LARGEST_DRIFT


def drift_near_the_limits(wrong=None):
    with planted(wrong, compiled=True, **NEAR_LIMITS):
        return worst_drift(seating_move, ModelSpec(2, 2, priors=THETA))


def test_invariance_where_words_and_slices_pass_the_limits():
    assert drift_near_the_limits() < LARGEST_DRIFT


def test_an_update_that_crosses_a_limit_is_caught():
    def free_below_a_lower_limit(state, word):
        row = state.rows[word]
        for cell in state.cells[row.start : row.start + row.length]:
            if cell.tables > 3:
                return False
        return _is_free(state, word)

    assert drift_near_the_limits({_is_free: free_below_a_lower_limit}) > LARGEST_DRIFT


def discounts(**sampler):
    kernel = IhLDAKernel(ModelSpec(2, 2), DOCUMENTS, init="random", **sampler)
    chain = kernel.first_state(np.random.SeedSequence(0))
    return chain.z["discount"], kernel.advance(chain).z["discount"]


def test_without_a_stick_sampler_the_default_moves_hold_the_discount():
    np.testing.assert_array_equal(*discounts(stick_sampler=None))
    assert not np.array_equal(*discounts(stick_sampler=None, moves=[SEATING]))


@pytest.mark.parametrize("n_tokens", [100, 10**6])
def test_it_runs_as_often_on_any_corpus(n_tokens):
    assert sum(len(moves_due([SEATING], iteration, n_tokens)) for iteration in range(1, 81)) == 10
