"""The represented part of the tree: walking it, growing it from the prior, and forgetting what is empty.

With a node, its parent and its earlier siblings are always represented.
"""

import math

from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.priors import (
    DISCOUNT,
    FIXED,
    THETA,
    draw_from_prior,
    draw_nu_gumbel,
    fixed_nu_gumbel,
    log_psi_shape,
    log_stick,
    nu_family,
    prior_at,
)
from ihlda_inference.state import NONE, ROOT, UNBOUNDED, NodeLimitReached, OutOfRoom, Record, State
from ihlda_inference.stream import gumbel


@inline
def after_subtree(nodes: Record, node: int, top: int) -> int:
    """The node that follows all of `node`'s descendants in the subtree of `top`, or NONE."""
    while node != top:
        if nodes[node].next_sibling != NONE:
            return nodes[node].next_sibling
        node = nodes[node].parent
    return NONE


@inline
def next_node(nodes: Record, node: int, top: int) -> int:
    """One step of a walk through the subtree of `top`: parents first, siblings in stick order."""
    if nodes[node].first_child != NONE:
        return nodes[node].first_child
    return after_subtree(nodes, node, top)


@inline
def first_leaf(nodes: Record, node: int) -> int:
    """Where a children-first walk starts."""
    while nodes[node].first_child != NONE:
        node = nodes[node].first_child
    return node


@inline
def next_upwards(nodes: Record, node: int) -> int:
    """One step of a walk through the whole tree, children first."""
    sibling = nodes[node].next_sibling
    return first_leaf(nodes, sibling) if sibling != NONE else nodes[node].parent


@inline
def is_at_or_below(nodes: Record, node: int, top: int) -> bool:
    while nodes[node].level > nodes[top].level:
        node = nodes[node].parent
    return node == top


@inline
def is_inner(state: State, node: int) -> bool:
    """Whether the node lies above the deepest level, so that a token can pass it."""
    return state.nodes[node].level < state.head[0].depth


@inline
def has_free_nu(state: State, node: int) -> bool:
    return is_inner(state, node) and nu_family(state) != FIXED


@inline
def has_free_psi(state: State, node: int) -> bool:
    record = state.nodes[node]
    return node != ROOT and record.position < state.levels[record.level - 1].width - 1


@inline
def can_add_child(state: State, node: int) -> bool:
    last = state.nodes[node].last_child
    return is_inner(state, node) if last == NONE else has_free_psi(state, last)


@inline
def set_nu(node: Record, value: float) -> None:
    node.nu_gumbel = value
    node.log_nu, node.log_pass = log_stick(value)


@inline
def set_psi(node: Record, value: float) -> None:
    node.psi_gumbel = value
    node.log_psi, node.log_skip = log_stick(value)


@inline
def refresh_lengths(nodes: Record, node: int) -> None:
    """φ̃ (M3), R (M4) and the node's horizontal length, from those of its parent and its previous sibling."""
    record, parent = nodes[node], nodes[nodes[node].parent]
    log_left = nodes[record.previous_sibling].log_rest  # 0 for NONE
    record.log_phi = log_left + record.log_psi
    record.log_rest = log_left + record.log_skip
    record.log_r = parent.log_r + parent.log_pass
    record.log_length = parent.log_length + record.log_phi


@routine
def refresh_node(state: State, node: int) -> None:
    record = state.nodes[node]
    if not has_free_nu(state, node):  # set by the level, which a move may have changed
        record.nu_gumbel = fixed_nu_gumbel(state, record.level) if is_inner(state, node) else -math.inf
    set_nu(record, record.nu_gumbel)
    set_psi(record, record.psi_gumbel if has_free_psi(state, node) else -math.inf)
    refresh_lengths(state.nodes, node)
    record.discount, record.theta = state.levels[record.level].discount, state.levels[record.level].theta


@compiled
def refresh_tree(state: State) -> None:
    """Recomputes all that follows from the sticks and from the levels' d and θ."""
    node = ROOT
    while node != NONE:
        refresh_node(state, node)
        node = next_node(state.nodes, node, ROOT)


@routine
def represent_level(state: State, level: int) -> None:
    """With no limit on depth, a level's d and θ are drawn from their priors when it is first reached."""
    head = state.head[0]
    while head.n_levels < level:
        if head.n_levels + 1 == len(state.levels):
            raise OutOfRoom("levels")
        head.n_levels += 1
        new = state.levels[head.n_levels]
        new.width = state.levels[1].width
        new.discount = draw_from_prior(state.stream, prior_at(state.priors, DISCOUNT, head.n_levels))
        new.theta = draw_from_prior(state.stream, prior_at(state.priors, THETA, head.n_levels))


@routine
def take_slot(state: State) -> int:
    head = state.head[0]
    if head.n_nodes >= head.node_limit:
        raise NodeLimitReached
    slot = head.free_slot
    if slot != NONE:
        head.free_slot = state.nodes[slot].next_sibling
    elif head.slots_used < len(state.nodes):
        slot = head.slots_used
        head.slots_used += 1
    else:
        raise OutOfRoom("nodes")
    head.n_nodes += 1
    record = state.nodes[slot]
    record.first_child = record.last_child = record.next_sibling = NONE
    record.touched, total = 0, state.totals[slot]
    total.customers = total.tables = total.tokens = total.subtree_tokens = 0
    return slot


@inline
def link_siblings(nodes: Record, parent: int, left: int, right: int) -> None:
    """Makes `right` follow `left` among the children of `parent`. Either may be NONE."""
    if left == NONE:
        nodes[parent].first_child = right
    else:
        nodes[left].next_sibling = right
    if right == NONE:
        nodes[parent].last_child = left
    else:
        nodes[right].previous_sibling = left


@routine
def add_child(state: State, parent: int) -> int:
    """Represents the parent's next child, with sticks drawn from the prior."""
    nodes, head = state.nodes, state.head[0]
    represent_level(state, nodes[parent].level + 1)
    child, last = take_slot(state), nodes[parent].last_child
    record = nodes[child]
    record.parent, record.level = parent, nodes[parent].level + 1
    record.position = 0 if last == NONE else nodes[last].position + 1
    link_siblings(nodes, parent, last, child)
    link_siblings(nodes, parent, child, NONE)
    record.nu_gumbel = draw_nu_gumbel(state, record.level)
    record.psi_gumbel = log_psi_shape(head, nodes[parent]) + gumbel(state.stream)
    refresh_node(state, child)
    return child


@routine
def child_at(state: State, parent: int, position: int) -> int:
    """The child at that position, represented if need be."""
    child = NONE
    for _ in range(position + 1):
        child = state.nodes[parent].first_child if child == NONE else state.nodes[child].next_sibling
        if child == NONE:
            child = add_child(state, parent)
    return child


@compiled
def represent_whole_tree(state: State) -> None:
    """Draws every missing node of a truncated tree from the prior."""
    node = ROOT
    while node != NONE:
        while can_add_child(state, node):
            add_child(state, node)
        node = next_node(state.nodes, node, ROOT)


@routine
def count_subtrees(state: State) -> None:
    nodes = state.nodes
    node = first_leaf(nodes, ROOT)
    while node != NONE:
        total, child = state.totals[node].tokens, nodes[node].first_child
        while child != NONE:
            total += state.totals[child].subtree_tokens
            child = nodes[child].next_sibling
        state.totals[node].subtree_tokens = total
        node = next_upwards(nodes, node)


@routine
def forget_last_child(state: State, parent: int) -> None:
    """The child must have no children."""
    nodes, head = state.nodes, state.head[0]
    child = nodes[parent].last_child
    link_siblings(nodes, parent, nodes[child].previous_sibling, NONE)
    nodes[child].next_sibling, head.free_slot = head.free_slot, child
    head.n_nodes -= 1


@compiled
def forget_empty_nodes(state: State) -> None:
    """Leaves the minimal representation: occupied subtrees, and the childless empty siblings to their left.

    Which nodes are represented then depends on the assignments alone, and tells a later step nothing about
    the sticks.
    """
    nodes, head = state.nodes, state.head[0]
    count_subtrees(state)
    deepest = 1
    node = first_leaf(nodes, ROOT)
    while node != NONE:
        while nodes[node].last_child != NONE and state.totals[nodes[node].last_child].subtree_tokens == 0:
            forget_last_child(state, node)
        if state.totals[node].tokens > 0:
            deepest = max(deepest, nodes[node].level)
        node = next_upwards(nodes, node)
    if head.depth == UNBOUNDED:
        head.n_levels = deepest
