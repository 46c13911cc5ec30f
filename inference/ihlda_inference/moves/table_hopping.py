"""Cheap sweeps of a two-level tree, in which tokens change their topic while every cell keeps its tables.

The tables' sizes are summed out meanwhile, so a hop changes only counts, and a token that stays changes
nothing. The equations are those of `inference/README.md`.
"""

from typing import NamedTuple

import numpy as np

from ihlda_inference.jit.compiling import allocating, compiled, inline, routine
from ihlda_inference.moves.stirling import (
    CELL,
    MOST_CUSTOMERS,
    MOST_TABLES,
    WORD,
    draw_sizes,
    forget_sizes,
    largest_counts,
    one_more_customer,
    stirling_numbers,
)
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.snapshot import slots_in_tree_order
from ihlda_inference.state import ROOT, State, as_int
from ihlda_inference.steps import MoveInfo
from ihlda_inference.stream import uniform
from ihlda_inference.tokens.gibbs import accepts, could_leave
from ihlda_inference.urns import prepare_urns
from ihlda_models.spec import ModelSpec

TABLE_HOPPING = "table_hopping"
SWEEPS = 12
WIDEST = 20  # a token weighs every topic, where the Gibbs sweep weighs only those of its word
LEAST_PASSING = 1e-200  # aR(1 − ν̃) may underflow, and the root's weight is divided by it


class Factors(NamedTuple):
    """The factors of (S36), laid out so that a token reads them in order."""

    root_cells: np.ndarray  # the free cells of the root
    child_cells: np.ndarray
    root_numbers: np.ndarray  # Q(c, t) at the root's d
    child_numbers: np.ndarray
    slots: np.ndarray  # the root, then its children in stick order
    cells: np.ndarray  # [word, slot] the cell, where there is a free one
    joining: np.ndarray  # [word, slot] S(c + 1, t) / S(c, t), or 0 without a free cell
    staying: np.ndarray  # [word, slot] the same with one customer fewer
    tokens: np.ndarray  # [slot] of the current document
    other: np.ndarray  # [slot] u / (θ + C), as a token of another topic sees it
    own: np.ndarray  # [slot] the same for a token of this topic, which must not count itself


def can_hop(spec: ModelSpec) -> bool:
    return spec.depth == 2 and spec.root == "learned" and spec.is_truncated and spec.tree.size <= WIDEST + 1


@allocating
def _hopping_words(state: State) -> tuple[np.ndarray, int]:
    """The words within the Stirling numbers' limits, and the most customers of one. No hop changes either."""
    words, n_words, most = np.empty(len(state.rows), np.int64), 0, 0
    for word, row in enumerate(state.rows):
        customers = tables = 0
        for cell in state.cells[row.start : row.start + row.length]:
            customers, tables = customers + cell.customers, max(tables, cell.tables)
        if customers < MOST_CUSTOMERS and tables <= MOST_TABLES:
            words[n_words], n_words, most = word, n_words + 1, max(most, customers)
    return words[:n_words], most


@allocating
def hop_factors(state: State) -> Factors:
    """Forgets the sizes of the tables, which `hop_tables` draws again."""
    refresh_tree(state)
    prepare_urns(state)
    words, customers = _hopping_words(state)
    free, starts = forget_sizes(state, words)
    root_cells, child_cells, slots = free[: starts[2]], free[starts[2] :], state.head[0].slots_used
    shape = len(state.rows), slots
    factors = Factors(
        root_cells,
        child_cells,
        stirling_numbers(state.levels[1].discount, customers + 1, largest_counts(state, root_cells)[1]),
        stirling_numbers(state.levels[2].discount, customers + 1, largest_counts(state, child_cells)[1]),
        slots_in_tree_order(state),
        np.zeros(shape, np.uint32),
        np.zeros(shape),
        np.zeros(shape),
        np.zeros(slots),
        np.zeros(slots),
        np.zeros(slots),
    )
    for entry in free:
        cell, word = state.cells[entry[CELL]], entry[WORD]
        numbers = factors.root_numbers if cell.node == ROOT else factors.child_numbers
        factors.cells[word, cell.node] = entry[CELL]
        factors.joining[word, cell.node] = one_more_customer(
            numbers, as_int(cell.customers), as_int(cell.tables)
        )
        factors.staying[word, cell.node] = one_more_customer(numbers, cell.customers - 1, as_int(cell.tables))
    return factors


@inline
def _weigh_child(state: State, factors: Factors, slot: int) -> None:
    topic = np.uint64(slot)
    b_phi, theta, customers = state.urns[topic].b_phi, state.nodes[topic].theta, state.totals[topic].customers
    factors.other[topic] = (factors.tokens[topic] + b_phi) / (theta + max(customers, 1))
    factors.own[topic] = (factors.tokens[topic] - 1 + b_phi) / (theta + max(customers - 1, 1))


@inline
def _root_factor(state: State, stops: float, passes: float, customers: int) -> float:
    root, theta = state.urns[ROOT], state.nodes[ROOT].theta
    passing = passes + max(root.ar_pass, LEAST_PASSING)
    return (stops + root.ar_stop) * (passes + state.head[0].b) / (passing * (theta + max(customers, 1)))


@inline
def _weigh_root(state: State, factors: Factors, length: int) -> None:
    stops, passes, customers = (
        factors.tokens[ROOT],
        length - factors.tokens[ROOT],
        state.totals[ROOT].customers,
    )
    factors.other[ROOT] = _root_factor(state, stops, max(passes - 1, 0.0), customers)
    factors.own[ROOT] = _root_factor(state, max(stops - 1, 0.0), passes, customers - 1)


@routine
def weigh_document(state: State, factors: Factors, document: int) -> None:
    topics = state.topics[state.offsets[document] : state.offsets[document + 1]]
    for slot in range(len(factors.tokens)):
        factors.tokens[slot] = 0
    for topic in topics:
        factors.tokens[np.uint32(topic)] += 1
    for slot in range(ROOT + 1, len(factors.tokens)):
        _weigh_child(state, factors, slot)
    _weigh_root(state, factors, len(topics))


@inline
def hop_weight(factors: Factors, word: int, slot: int) -> float:
    """(S36) for a token of another topic."""
    return factors.other[np.uint64(slot)] * factors.joining[np.uint64(word), np.uint64(slot)]


@inline
def stay_weight(factors: Factors, word: int, slot: int) -> float:
    """(S36) for a token of this topic. It is not finite if the tables there cannot spare a customer."""
    return factors.own[np.uint64(slot)] * factors.staying[np.uint64(word), np.uint64(slot)]


@inline
def _draw_topic(state: State, factors: Factors, word: int, old: int) -> int:
    """By (S14). Most tokens are refused at once, and then need no proposal."""
    own, others, slots = stay_weight(factors, word, old), 0.0, len(factors.other)
    for slot in range(ROOT, slots - 1):  # both loops step over the old topic
        others += hop_weight(factors, word, slot + (slot >= old))
    threshold = uniform(state.stream)
    if not could_leave(threshold, own, others):
        return old
    # In the tree's order, since a restored state has other slots and must draw the same topic.
    mass, found = uniform(state.stream) * others, 0
    skipped = 0 if old == ROOT else state.nodes[np.uint64(old)].position + 1
    for place in range(len(factors.slots) - 2):
        mass -= hop_weight(factors, word, factors.slots[np.uint64(place + (place >= skipped))])
        found += mass >= 0
    new = factors.slots[np.uint64(found + (found >= skipped))]
    proposed = hop_weight(factors, word, new)
    return new if proposed > 0 and accepts(threshold, own, others, proposed) else old


@inline
def _count_token(state: State, factors: Factors, word: int, slot: int, change: int) -> None:
    """Adds a token to the topic, or with a `change` of −1 takes one away."""
    place, total = (np.uint64(word), np.uint64(slot)), state.totals[np.uint64(slot)]
    cell, numbers = (
        state.cells[factors.cells[place]],
        factors.root_numbers if slot == ROOT else factors.child_numbers,
    )
    cell.customers += change
    total.customers += change
    total.tokens += change
    factors.tokens[np.uint64(slot)] += change
    if change > 0:
        factors.staying[place] = factors.joining[place]
        factors.joining[place] = one_more_customer(numbers, as_int(cell.customers), as_int(cell.tables))
    else:
        factors.joining[place] = factors.staying[place]
        factors.staying[place] = one_more_customer(numbers, cell.customers - 1, as_int(cell.tables))
    _weigh_child(state, factors, slot)


@routine
def _hop_in_document(state: State, factors: Factors, document: int) -> int:
    first, end, hops = state.offsets[document], state.offsets[document + 1], 0
    weigh_document(state, factors, document)
    for turn in range(first, end):
        token = np.uint64(state.order[np.uint64(turn)])
        word, old = as_int(state.words[token]), as_int(state.topics[token])
        new = _draw_topic(state, factors, word, old)
        if new != old:
            state.topics[token] = new
            _count_token(state, factors, word, old, as_int(-1))
            _count_token(state, factors, word, new, as_int(1))
            _weigh_root(state, factors, end - first)  # last, since one of the two may have been the root
            hops += 1
    return hops


@compiled
def hop_tables(state: State, sweeps: int) -> int:
    """Returns how many times a token changed its topic."""
    factors, hops = hop_factors(state), 0
    for _ in range(sweeps):
        for document in range(len(state.offsets) - 1):
            hops += _hop_in_document(state, factors, document)
    draw_sizes(state, factors.root_cells, factors.root_numbers)
    draw_sizes(state, factors.child_cells, factors.child_numbers)
    return hops


def table_hopping(state: State) -> MoveInfo:
    return MoveInfo(TABLE_HOPPING, SWEEPS * len(state.words), hop_tables(state, SWEEPS))
