"""The acceptance ratios of the moves on the tree. Only `balance_row` has Monte Carlo error."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ihlda_inference.checks.ratios.oracle import LENGTHS, worst_pair
from ihlda_inference.checks.rows import Row, p_zero_mean, standard_error
from ihlda_inference.checks.subject import joint_draws
from ihlda_inference.convert import draw_from_state, state_from_draw
from ihlda_inference.moves.pairs import TOPIC, Proposal, TreeMove, begin, choose_pair, prepare
from ihlda_inference.state import State
from ihlda_inference.storage import apply_step
from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.spec import ModelSpec


def move_rows(spec: ModelSpec, move: TreeMove, cases: int, rng: np.random.Generator) -> list[Row]:
    """The target's part of a move's acceptance ratio. `balance_row` covers the whole."""

    def choose(state: State) -> None:
        """A move's old state includes the empty node, if any, that it draws to move tokens to."""
        prepare(state)
        choose_pair(state, TOPIC)  # the destination does not depend on the kind of source

    def log_target(documents: Documents, state: State) -> float:
        draw = draw_from_state(state)
        return reference.log_stick_prior(spec, draw) + reference.log_assignments(documents, draw)

    pairs = []
    for documents, draw in joint_draws(spec, cases, rng, LENGTHS):
        start = state_from_draw(spec, documents, draw, int(rng.integers(2**63)))
        old, (new, proposal) = apply_step(start, choose)[0], apply_step(start, partial(_propose, move))
        if -math.inf not in (proposal.log_target, proposal.log_proposal):
            pairs.append((proposal.log_target, log_target(documents, new) - log_target(documents, old)))
    return [worst_pair(f"{move.name}: target ratio against reference", pairs)] if pairs else []


def _propose(move: TreeMove, state: State) -> Proposal:
    counts = prepare(state)
    begin(state)
    return move.propose(state, counts)


def balance_row(
    spec: ModelSpec, move: TreeMove, joint: Sequence[tuple[Documents, Draw]], rng: np.random.Generator
) -> Row:
    """A move's whole acceptance ratio r, from exact draws of the model.

    The reverse of a move has ratio 1/r, so detailed balance accepts as many with r > 1 as with r < 1.
    """
    up, down = np.zeros((2, len(joint)))
    for replicate, (documents, draw) in enumerate(joint):
        state = state_from_draw(spec, documents, draw, int(rng.integers(2**63)))
        proposal = apply_step(state, partial(_propose, move))[1]
        log_ratio = proposal.log_target + proposal.log_words + proposal.log_proposal
        up[replicate], down[replicate] = log_ratio > 1e-9, math.exp(log_ratio) if log_ratio < -1e-9 else 0.0
    quantity = f"{move.name}: accepted with a ratio above 1, and below"
    return Row("ratios", quantity, up.mean(), down.mean(), standard_error(up - down), p_zero_mean(up - down))
