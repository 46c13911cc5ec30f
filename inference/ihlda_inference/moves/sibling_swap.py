"""Swap neighbouring siblings with their subtrees and their weights φ̃. Only the prior of the order changes."""

import math

from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.nodes import (
    child_at,
    forget_empty_nodes,
    forget_last_child,
    has_free_psi,
    link_siblings,
    next_node,
    refresh_lengths,
    refresh_tree,
    set_psi,
)
from ihlda_inference.state import NONE, ROOT, Record, State
from ihlda_inference.steps import MoveInfo
from ihlda_inference.sticks.fitted import psi_shape
from ihlda_inference.stream import integer, uniform

SIBLING_SWAP = "sibling_swap"


@inline
def _gumbel_of(log_v: float, log_rest: float) -> float:
    """From whichever of log v and log(1 − v) has kept its digits."""
    if log_v < -36:
        return -log_v
    return -math.log(-math.log1p(-math.exp(log_v)) if log_v < log_rest else -log_rest)


@inline
def _log_sum(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))


@routine
def _reorder(nodes: Record, left: int, right: int, new_left_psi: float, new_right_psi: float) -> None:
    parent, before, after = nodes[left].parent, nodes[left].previous_sibling, nodes[right].next_sibling
    link_siblings(nodes, parent, before, right)
    link_siblings(nodes, parent, right, left)
    link_siblings(nodes, parent, left, after)
    nodes[left].position, nodes[right].position = nodes[right].position, nodes[left].position
    set_psi(nodes[right], new_left_psi)
    set_psi(nodes[left], new_right_psi)
    refresh_lengths(nodes, right)
    refresh_lengths(nodes, left)


@routine
def _swap(state: State, left: int, right: int) -> float:
    """(S26). Returns the log of (S27) or (S28) without the spans, which is the same in any coordinates."""
    one, two = state.nodes[left], state.nodes[right]
    if not has_free_psi(state, right):  # the last child has all that is left: ψ′ = 1 − ψ
        log_ratio = (psi_shape(state, one) - 1) * (one.log_psi - one.log_skip)
        _reorder(state.nodes, left, right, _gumbel_of(one.log_skip, one.log_psi), -math.inf)
        return log_ratio
    log_both_skipped = one.log_skip + two.log_skip
    log_new_skip = _log_sum(one.log_psi, log_both_skipped)
    log_ratio = one.log_skip - log_new_skip
    first = _gumbel_of(one.log_skip + two.log_psi, log_new_skip)
    _reorder(
        state.nodes,
        left,
        right,
        first,
        _gumbel_of(one.log_psi - log_new_skip, log_both_skipped - log_new_skip),
    )
    return log_ratio


@routine
def _span(state: State, parent: int) -> int:
    """How many children there are up to the last occupied one."""
    nodes = state.nodes
    child = nodes[parent].last_child
    while child != NONE and state.totals[child].subtree_tokens == 0:
        child = nodes[child].previous_sibling
    return 0 if child == NONE else nodes[child].position + 1


@routine
def _choose(state: State, parent: int) -> tuple[int, int]:
    """One of the span's children and its next sibling, which is NONE for a last child."""
    position = integer(state.stream, _span(state, parent))
    left = child_at(state, parent, position)
    return left, child_at(state, parent, position + 1) if has_free_psi(state, left) else NONE


@routine
def _attempt(state: State, parent: int) -> bool:
    nodes, span = state.nodes, _span(state, parent)
    left, right = _choose(state, parent)
    if right == NONE:
        return False
    held_left, held_right = nodes[left].psi_gumbel, nodes[right].psi_gumbel
    log_ratio = _swap(state, left, right) + math.log(span / _span(state, parent))
    accepted = math.log(uniform(state.stream)) < log_ratio
    if not accepted:
        _reorder(nodes, right, left, held_left, held_right)
    while state.totals[nodes[parent].last_child].subtree_tokens == 0:
        forget_last_child(state, parent)
    return accepted


@compiled
def _swap_everywhere(state: State) -> tuple[int, int]:
    """Under each parent, as many attempts as it has occupied children: a number that no swap changes."""
    refresh_tree(state)
    forget_empty_nodes(state)
    nodes, attempts, accepted, parent = state.nodes, 0, 0, ROOT
    while parent != NONE:
        occupied, child = 0, nodes[parent].first_child
        while child != NONE:
            occupied, child = occupied + (state.totals[child].subtree_tokens > 0), nodes[child].next_sibling
        for _ in range(occupied):
            attempts, accepted = attempts + 1, accepted + _attempt(state, parent)
        parent = next_node(nodes, parent, ROOT)
    refresh_tree(state)
    return attempts, accepted


def swap_siblings(state: State) -> MoveInfo:
    return MoveInfo(SIBLING_SWAP, *_swap_everywhere(state))
