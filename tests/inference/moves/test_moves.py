"""Each move alone leaves the posterior of a tiny corpus invariant, where it is often accepted."""

from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest

from ihlda_inference.checks import compare_with_posterior, failures
from ihlda_inference.moves import TREE_MOVES, moves_due
from ihlda_inference.moves.document_exchange import _log_pi
from ihlda_inference.moves.pairs import TreeMove
from ihlda_inference.moves.sibling_swap import _swap
from ihlda_models import Documents, ModelSpec
from inference.planting import planted

FIXED = {"a": 6, "b": 6}
# Levels differ in d and θ, so that a topic which changes level changes its seating's probability.
TRUNCATED = ModelSpec(
    3, 2, fixed=FIXED | {"alpha": 8, "gamma": 2, "discount": [0.5, 0, 0.8], "theta": [8, 0.05, 6]}
)
UNBOUNDED = ModelSpec(None, None, fixed=FIXED | {"alpha": 1.5, "gamma": 0.7, "discount": 0.3, "theta": 0.5})
# So do their stop probabilities, which a subtree that changes level must take on.
COMMON = FIXED | {"gamma": 2, "discount": 0.3, "theta": 0.5}
NU_FIXED = ModelSpec(3, 2, fixed=COMMON | {"nu": [0.1, 0.5]})
NU_BY_LEVEL = ModelSpec(None, 2, fixed=COMMON, priors={"nu": [dist.Beta(1.5, 8.0), dist.Beta(6.0, 3.0)]})
DOCUMENTS = Documents(np.array([0, 0, 1]), np.array([0, 2, 3]), 2)
REPEATS = 12


def compare(move, spec):
    """The failing rows, and the mean acceptance rate."""
    rates = []

    def step(state):
        rates.extend(info.accepted / max(info.proposed, 1) for info in (move(state) for _ in range(REPEATS)))

    rows = compare_with_posterior(step, spec, DOCUMENTS, chains=400, steps=2, reference_draws=3000)
    return failures(rows, false_alarm_rate=0.001), np.mean(rates)


@pytest.mark.parametrize("spec", [TRUNCATED, UNBOUNDED], ids=["truncated", "unbounded"])
@pytest.mark.parametrize("name", TREE_MOVES)
def test_move_alone_keeps_the_posterior(name, spec):
    failed, acceptance = compare(TREE_MOVES[name], spec)
    assert failed == []
    assert acceptance * REPEATS * getattr(TREE_MOVES[name], "attempts", 1) > 0.5  # accepted moves a step


@pytest.mark.parametrize("spec", [NU_FIXED, NU_BY_LEVEL], ids=["fixed", "prior"])
def test_the_moves_keep_it_with_stop_probabilities_by_level(spec):
    steps = list(TREE_MOVES.values()) * 4
    rows = compare_with_posterior(steps, spec, DOCUMENTS, chains=400, steps=2, reference_draws=3000)
    assert failures(rows, false_alarm_rate=0.001) == []


@pytest.mark.parametrize("name", [name for name, move in TREE_MOVES.items() if isinstance(move, TreeMove)])
def test_a_tree_move_that_ignores_the_words_is_caught(name):
    """A dropped proposal ratio mostly harms the sticks: checks/test_faults.py plants that."""

    def propose(state, counts):
        return TREE_MOVES[name].propose(state, counts)._replace(log_words=0.0)

    assert compare(replace(TREE_MOVES[name], propose=propose), TRUNCATED)[0]


def swap_without_its_ratio(state, left, right):
    return 0 * _swap(state, left, right)


def ignoring_the_base_tree(node):
    return 0.0


@pytest.mark.parametrize(
    "name, wrong",
    [
        ("sibling_swap", {_swap: swap_without_its_ratio}),
        ("document_exchange", {_log_pi: ignoring_the_base_tree}),
    ],
)
def test_a_dropped_ratio_of_a_compiled_move_is_caught(name, wrong):
    with planted(wrong, compiled=True):
        assert compare(TREE_MOVES[name], UNBOUNDED)[0]


def test_moves_take_turns_on_a_large_corpus_only():
    def own_step(state):
        return None

    def turns(n_tokens):
        due = [step for i in range(1, 31) for step in moves_due([*TREE_MOVES, own_step], i, n_tokens)]
        return [due.count(step) for step in (TREE_MOVES["split_merge"], TREE_MOVES["sibling_swap"], own_step)]

    assert turns(1000) == [30, 30, 30]
    assert turns(10**7) == [1, 30, 30]
