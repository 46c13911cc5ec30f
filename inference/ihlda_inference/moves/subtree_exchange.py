"""Exchange two subtrees of different parents. If one is empty, the other moves to a new parent or level.

The subtrees keep their own seatings. The tables of their top topics are customers of the parents, so those
leave one restaurant and are seated in the other.
"""

import math

import numpy as np

from ihlda_inference.cells import MISSING, find_cell, sort_rows
from ihlda_inference.density import Histograms, log_restaurant_totals, log_rising
from ihlda_inference.jit.compiling import allocating, compiled, routine
from ihlda_inference.moves.pairs import SUBTREE, Change, Proposal, choose_pair, propose_change, refused
from ihlda_inference.nodes import (
    is_at_or_below,
    link_siblings,
    next_node,
    refresh_tree,
    represent_level,
)
from ihlda_inference.restaurants import seat, withdraw
from ihlda_inference.state import NONE, UNBOUNDED, Record, State
from ihlda_inference.sticks.fitted import touch_subtree

MOVING = 2  # the `touched` mark of the two subtrees' nodes


@routine
def _fits_at(state: State, top: int, level: int) -> bool:
    """Whether depth and width allow the subtree to have its top at that level."""
    nodes, head, node = state.nodes, state.head[0], top
    while node != NONE:
        new_level = nodes[node].level - nodes[top].level + level
        if new_level > head.depth:
            return False
        width = state.levels[1 if head.depth == UNBOUNDED else new_level - 1].width
        if node != top and nodes[node].position >= width:
            return False
        node = next_node(nodes, node, top)
    return True


@compiled
def _touch_if_exchangeable(state: State, first: int, second: int) -> bool:
    nodes = state.nodes
    if nodes[first].parent == nodes[second].parent:  # left to the sibling swap, which keeps the weights
        return False
    if is_at_or_below(nodes, first, second) or is_at_or_below(nodes, second, first):
        return False
    if not (_fits_at(state, first, nodes[second].level) and _fits_at(state, second, nodes[first].level)):
        return False
    touch_subtree(nodes, first, MOVING)
    touch_subtree(nodes, second, MOVING)
    return True


@allocating
def _table_words(state: State, node: int) -> np.ndarray:
    """The word of each of the node's tables."""
    words, filled = np.empty(state.totals[node].tables, np.int64), 0
    for word in range(len(state.rows)):
        cell = find_cell(state, node, word)
        if cell != MISSING:
            for _ in range(state.cells[cell].tables):
                words[filled], filled = word, filled + 1
    return words


@routine
def _log_moving_seatings(state: State, first: int, second: int) -> float:
    """The subtrees' own seatings, whose probability changes with their level's d and θ."""
    nodes, total = state.nodes, 0.0
    for top in (first, second):
        node = top
        while node != NONE:
            total += log_restaurant_totals(state.totals[node], nodes[node].discount, nodes[node].theta)
            node = next_node(nodes, node, top)
    for row in state.rows:
        for cell in state.cells[row.start : row.start + row.length]:
            if nodes[cell.node].touched == MOVING:
                for size in state.sizes[cell.start : cell.start + cell.shared]:
                    total += log_rising(1 - nodes[cell.node].discount, size - 1, 1.0)
    return total


@routine
def _put(state: State, top: int, parent: int, left: int, right: int, position: int) -> None:
    nodes: Record = state.nodes
    nodes[top].parent, nodes[top].position = parent, position
    link_siblings(nodes, parent, left, top)
    link_siblings(nodes, parent, top, right)
    node = top
    while node != NONE:
        nodes[node].level = nodes[nodes[node].parent].level + 1
        represent_level(state, nodes[node].level)
        node = next_node(nodes, node, top)


@compiled
def _exchange(state: State, first: int, second: int) -> float:
    """Returns the log ratio for the words and seating."""
    one, two = state.nodes[first], state.nodes[second]
    changes_level = one.level != two.level
    log_ratio = -_log_moving_seatings(state, first, second) if changes_level else 0.0
    tables = ((first, _table_words(state, first)), (second, _table_words(state, second)))
    for top, words in (tables[1], tables[0]):  # the exact reverse of the order of seating
        for word in words[::-1]:
            log_ratio -= math.log(withdraw(state, state.nodes[top].parent, word))

    parent, left, right, position = one.parent, one.previous_sibling, one.next_sibling, one.position
    _put(state, first, two.parent, two.previous_sibling, two.next_sibling, two.position)
    _put(state, second, parent, left, right, position)
    refresh_tree(state)
    if changes_level:
        sort_rows(state)
        log_ratio += _log_moving_seatings(state, first, second)

    for top, words in tables:
        for word in words:
            log_ratio += math.log(seat(state, state.nodes[top].parent, word))
    return log_ratio


def propose_subtree_exchange(state: State, counts: Histograms) -> Proposal:
    source, destination, _ = pair = choose_pair(state, SUBTREE)
    if source == NONE or not _touch_if_exchangeable(state, source, destination):
        return refused(counts)
    return propose_change(
        state, counts, SUBTREE, pair, lambda: Change(_exchange(state, source, destination), 0.0, destination)
    )
