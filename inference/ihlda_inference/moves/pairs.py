"""Choosing the two nodes of a move, uniformly, and the chance of choosing the way back.

The source holds tokens. The destination is any represented node, or the next child of an occupied one,
which is then drawn from the prior. Both are counted on the minimal representation.
"""

import math

from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.jit.stream import integer
from ihlda_inference.state.nodes import (
    add_child,
    can_add_child,
    count_subtrees,
    forget_empty_nodes,
    next_node,
)
from ihlda_inference.state.records import NONE, ROOT, State

# What a source is: an occupied subtree below the root, or a node with tokens of its own.
SUBTREE, TOPIC = range(2)


@inline
def _is_source(state: State, node: int, kind: int) -> bool:
    record = state.nodes[node]
    return record.tokens > 0 if kind == TOPIC else record.subtree_tokens > 0 and node != ROOT


@inline
def _offers_child(state: State, node: int) -> bool:
    return state.nodes[node].subtree_tokens > 0 and can_add_child(state, node)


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
        return node == ROOT or nodes[nodes[node].parent].subtree_tokens > 0
    while sibling != NONE and nodes[sibling].subtree_tokens == 0:
        sibling = nodes[sibling].next_sibling
    return sibling != NONE


@compiled
def log_reverse_choice(state: State, kind: int, destination: int) -> float:
    """Forgets the empty nodes, and returns the log chance of a choice whose destination is this one."""
    count_subtrees(state.nodes)
    reversible = _is_destination(state, destination)
    forget_empty_nodes(state)
    n_sources, n_destinations = _count_choices(state, kind)
    return -math.log(n_sources * n_destinations) if reversible else -math.inf
