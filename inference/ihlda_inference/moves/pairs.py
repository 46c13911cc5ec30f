"""What the moves on a pair of nodes share: the choice, the sticks, and the decision by (S30)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ihlda_inference.cells import sort_rows, undo_journal
from ihlda_inference.density import Histograms, count_documents, log_sticks_and_assignments
from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.nodes import (
    add_child,
    can_add_child,
    count_subtrees,
    forget_empty_nodes,
    next_node,
    refresh_lengths,
    refresh_tree,
    set_nu,
    set_psi,
)
from ihlda_inference.priors import draw_beta_stick, log_beta_stick, nu_shapes
from ihlda_inference.state import NONE, ROOT, State
from ihlda_inference.steps import MoveInfo
from ihlda_inference.sticks.fitted import (
    NU_LEAVE,
    NU_TAKE,
    PSI_LEAVE,
    PSI_TAKE,
    fit_touched_sticks,
    nu_is_fitted,
    psi_is_fitted,
    psi_shape,
    touch_subtree,
)
from ihlda_inference.stream import Stream, integer, uniform

# Choosing the two nodes of a move, uniformly, and the chance of choosing the way back.
#
# The source holds tokens. The destination is any represented node, or the next child of an occupied one,
# which is then drawn from the prior. Both are counted on the minimal representation.


# What a source is: an occupied subtree below the root, or a node with tokens of its own.
SUBTREE, TOPIC = range(2)


@inline
def _is_source(state: State, node: int, kind: int) -> bool:
    total = state.totals[node]
    return total.tokens > 0 if kind == TOPIC else total.subtree_tokens > 0 and node != ROOT


@inline
def _offers_child(state: State, node: int) -> bool:
    return state.totals[node].subtree_tokens > 0 and can_add_child(state, node)


@routine
def _count_choices(state: State, kind: int) -> tuple[int, int]:
    n_sources, n_destinations, node = 0, 0, ROOT
    while node != NONE:
        n_sources += _is_source(state, node, kind)
        n_destinations += 1 + _offers_child(state, node)
        node = next_node(state.nodes, node, ROOT)
    return n_sources, n_destinations


@compiled
def choose_pair(state: State, kind: int) -> tuple[int, int, float]:
    """The source (NONE if there is none), the destination, and the log of the chance of choosing them."""
    n_sources, n_destinations = _count_choices(state, kind)
    if n_sources == 0:
        return NONE, NONE, 0.0
    sources_left, destinations_left = integer(state.stream, n_sources), integer(state.stream, n_destinations)
    source, destination, is_new, node = NONE, NONE, False, ROOT
    while node != NONE:
        if _is_source(state, node, kind):
            source, sources_left = node if sources_left == 0 else source, sources_left - 1
        for as_parent in range(1 + _offers_child(state, node)):
            if destinations_left == 0:
                destination, is_new = node, as_parent == 1
            destinations_left -= 1
        node = next_node(state.nodes, node, ROOT)
    return (
        source,
        add_child(state, destination) if is_new else destination,
        -math.log(n_sources * n_destinations),
    )


@routine
def _is_destination(state: State, node: int) -> bool:
    """Whether the node, which is not yet forgotten, could be chosen once the empty nodes are."""
    nodes, sibling = state.nodes, state.nodes[node].previous_sibling
    if node == ROOT or sibling == NONE:
        return node == ROOT or state.totals[nodes[node].parent].subtree_tokens > 0
    while sibling != NONE and state.totals[sibling].subtree_tokens == 0:
        sibling = nodes[sibling].next_sibling
    return sibling != NONE


@compiled
def log_reverse_choice(state: State, kind: int, destination: int) -> float:
    """Forgets the empty nodes, and returns the log chance of a choice whose destination is this one."""
    count_subtrees(state)
    reversible = _is_destination(state, destination)
    forget_empty_nodes(state)
    n_sources, n_destinations = _count_choices(state, kind)
    return -math.log(n_sources * n_destinations) if reversible else -math.inf


# The sticks of a move on the tree: those it touches are drawn afresh, to suit the new counts.


@compiled
def touch_paths(state: State, first: int, second: int) -> int:
    """Touches the nodes from each of the two up to their lowest common ancestor, which is returned."""
    nodes = state.nodes
    while True:
        if nodes[first].level < nodes[second].level:
            first, second = second, first
        nodes[first].touched = max(nodes[first].touched, 1)
        if first == second:
            return first
        first = nodes[first].parent


@routine
def _beta_stick(
    stream: Stream, first: float, second: float, value: float, redraw: bool
) -> tuple[float, float]:
    """A Beta(first, second) stick in Gumbel coordinates, new or as given, and its log density there."""
    if redraw:
        value = draw_beta_stick(stream, first, second)
    return value, log_beta_stick(value, first, second)


@compiled
def weigh_sticks(state: State, counts: Histograms, top: int, redraw: bool) -> tuple[float, float]:
    """log p(sticks, assignments) within the subtree of `top`, and log q(touched sticks).

    With `redraw` those sticks are first drawn from the proposal (S23).
    """
    nodes = state.nodes
    held = np.empty((state.head[0].slots_used, 2))
    for slot in range(len(held)):
        held[slot, 0], held[slot, 1] = nodes[slot].nu_gumbel, nodes[slot].psi_gumbel
    shapes = fit_touched_sticks(state, counts)
    log_proposal, node = 0.0, top
    while node != NONE:  # parents first, because γ·s depends on the sticks above
        if nu_is_fitted(state, node):
            first, second = nu_shapes(state, nodes[node].level)
            first, second = first + shapes[node, NU_TAKE], second + shapes[node, NU_LEAVE]
            value, log_density = _beta_stick(state.stream, first, second, held[node, 0], redraw)
            set_nu(nodes[node], value)
            log_proposal += log_density
        if psi_is_fitted(state, node):
            first, second = (
                1 + shapes[node, PSI_TAKE],
                psi_shape(state, nodes[node]) + shapes[node, PSI_LEAVE],
            )
            value, log_density = _beta_stick(state.stream, first, second, held[node, 1], redraw)
            set_psi(nodes[node], value)
            log_proposal += log_density
        refresh_lengths(nodes, node)
        node = next_node(nodes, node, top)
    return log_sticks_and_assignments(state, counts, top), log_proposal


# Metropolis–Hastings for moves on the tree: propose in place, then keep or roll back.


class Proposal(NamedTuple):
    """The three lines of the acceptance ratio (S30), as logs."""

    log_target: float
    """p(sticks, assignments), new over old, on the minimal representations."""
    log_words: float
    """p(words, seating | assignments) / q(seating), new over old: (S25)."""
    log_proposal: float
    """q(reverse) / q(forward) for all but the seating; −inf if there is nothing to propose or no way back."""
    counts: Histograms
    """`count_documents` of the proposed state."""


class Change(NamedTuple):
    """What a move did to the assignments and seatings."""

    log_words: float
    log_proposal: float
    """Of the move's own choices, beyond the pair of nodes, the seating and the sticks."""
    destination_back: int
    """The node that the reverse move must choose as its destination."""


def refused(counts: Histograms) -> Proposal:
    return Proposal(0.0, 0.0, -math.inf, counts)


def propose_change(
    state: State, counts: Histograms, kind: int, pair: tuple[int, int, float], change: Callable[[], Change]
) -> Proposal:
    """Makes the change to a pair from `choose_pair`, and draws the touched sticks to suit it."""
    source, destination, log_choice = pair
    top = touch_paths(state, source, destination)
    old_target, old_sticks = weigh_sticks(state, counts, top, False)
    log_words, log_proposal, destination_back = change()
    log_proposal += log_reverse_choice(state, kind, destination_back) - log_choice
    if log_proposal == -math.inf:
        return refused(counts)
    new_counts = count_documents(state)
    new_target, new_sticks = weigh_sticks(state, new_counts, top, True)
    return Proposal(new_target - old_target, log_words, log_proposal + old_sticks - new_sticks, new_counts)


class Checkpoint(NamedTuple):
    head: np.ndarray
    nodes: np.ndarray
    totals: np.ndarray
    levels: np.ndarray
    topics: np.ndarray


@compiled
def prepare(state: State) -> Histograms:
    """Every move starts from the minimal representation, and ends on one."""
    refresh_tree(state)
    forget_empty_nodes(state)
    return count_documents(state)


@compiled
def begin(state: State) -> Checkpoint:
    head = state.head[0]
    head.journal_used = 0
    return Checkpoint(
        state.head.copy(),
        state.nodes[: head.slots_used].copy(),
        state.totals[: head.slots_used].copy(),
        state.levels.copy(),
        state.topics.copy(),
    )


@compiled
def decide(state: State, checkpoint: Checkpoint, log_ratio: float) -> bool:
    head = state.head[0]
    if math.log(uniform(state.stream)) < log_ratio:
        head.journal_used = -1
        touch_subtree(state.nodes, ROOT, 0)
        return True
    changed = head.journal_used > 0
    undo_journal(state)
    old = checkpoint.head[0]
    head.n_nodes, head.n_levels, head.slots_used, head.free_slot = (
        old.n_nodes,
        old.n_levels,
        old.slots_used,
        old.free_slot,
    )
    for slot in range(len(checkpoint.nodes)):
        state.nodes[slot] = checkpoint.nodes[slot]
        state.totals[slot] = checkpoint.totals[slot]
    for level in range(len(checkpoint.levels)):
        state.levels[level] = checkpoint.levels[level]
    if changed:
        sort_rows(state)
        for token in range(len(state.topics)):
            state.topics[token] = checkpoint.topics[token]
    return False


@dataclass(frozen=True)
class TreeMove:
    """A step that makes `attempts` proposals of one kind."""

    name: str
    propose: Callable[[State, Histograms], Proposal]
    attempts: int = 1

    def __call__(self, state: State) -> MoveInfo:
        counts, accepted = prepare(state), 0
        for _ in range(self.attempts):
            checkpoint = begin(state)
            proposal = self.propose(state, counts)
            if decide(state, checkpoint, proposal.log_target + proposal.log_words + proposal.log_proposal):
                counts, accepted = proposal.counts, accepted + 1
        return MoveInfo(self.name, self.attempts, accepted)
