"""The Chinese restaurants of the hierarchical Pitman–Yor process: one for each topic, with real table sizes.

Each table is a customer of the parent's restaurant, so a word that a topic serves is served by its ancestors.
Going up from its topic, a token sits alone at some tables, and then either shares one, in the cell that is
called its host, or reaches the base distribution.
"""

import numpy as np

from ihlda_inference.cells import (
    MISSING,
    close_lone_table,
    count_customers,
    find_cell,
    find_or_open_cell,
    join_table,
    leave_shared_table,
    open_table,
)
from ihlda_inference.jit.compiling import inline, prefetch, routine
from ihlda_inference.state import NONE, Record, State, as_int
from ihlda_inference.stream import uniform


@inline
def is_restaurant(state: State, node: int) -> bool:
    """False for NONE and for a unigram root."""
    return state.nodes[np.uint64(node)].level >= state.head[0].top_restaurant


@inline
def _draw_table(state: State, cell: Record, n_tables: int, customers: int, discount: float) -> int:
    """(S13) among the cell's first tables. Those of one customer come last, and are not told apart."""
    mass = uniform(state.stream) * (customers - discount * n_tables)
    last = min(n_tables - 1, cell.shared)
    for table in range(last):
        mass -= state.sizes[np.uint64(cell.start + table)] - discount
        if mass < 0:
            return table
    return last


@inline
def _shares_table(state: State, cell: int) -> bool:
    """Whether a random customer of the cell has company."""
    record = state.cells[np.uint64(cell)]
    return uniform(state.stream) * record.customers >= record.tables - record.shared


@inline
def _leave_company(state: State, host: int, word: int) -> None:
    cell = state.cells[np.uint64(host)]
    in_company = cell.customers - (cell.tables - cell.shared)
    leave_shared_table(state, host, word, _draw_table(state, cell, as_int(cell.shared), in_company, 0.0))


@inline
def _join_company(state: State, host: int, word: int) -> None:
    cell = state.cells[np.uint64(host)]
    tables, customers, discount = as_int(cell.tables), as_int(cell.customers), state.nodes[cell.node].discount
    join_table(state, host, word, _draw_table(state, cell, tables, customers, discount))


@inline
def stand_up(state: State, node: int, word: int) -> int:
    """Takes a random customer of the word out of all counts, and returns its host.

    Which shared table it had bears on no prediction, so that is left open until `give_up_seat` or `sit_down`.
    """
    while is_restaurant(state, node):
        cell = find_cell(state, node, word)
        if _shares_table(state, cell):
            count_customers(state, cell, -1)
            prefetch(state.sizes, state.cells[np.uint64(cell)].start)
            return cell
        close_lone_table(state, cell, word)
        node = state.nodes[np.uint64(node)].parent
    return MISSING


@inline
def give_up_seat(state: State, host: int, word: int) -> None:
    """Draws the shared table that the customer left, in proportion to its size, and makes it smaller."""
    if host != MISSING:
        count_customers(state, host, 1)
        _leave_company(state, host, word)


@inline
def sit_down(state: State, node: int, word: int, old_host: int, host: int) -> None:
    """Joins an old table of `host`, and opens a new one in each restaurant from there down to `node`.

    A customer whose host has not changed keeps its table, which leaves detailed balance intact.
    """
    if host != old_host:
        give_up_seat(state, old_host, word)
    top = NONE
    if host != MISSING:
        top = as_int(state.cells[np.uint64(host)].node)
        if host == old_host:
            count_customers(state, host, 1)
        else:
            _join_company(state, host, word)
    while node != top and is_restaurant(state, node):
        open_table(state, find_or_open_cell(state, node, word), word, as_int(1))
        node = state.nodes[np.uint64(node)].parent


@inline
def unseat(state: State, node: int, word: int) -> None:
    """Removes a random customer of the word. An emptied table leaves the parent's restaurant in turn."""
    give_up_seat(state, stand_up(state, node, word), word)


@inline
def _find_host(state: State, node: int, word: int, limit: float) -> tuple[float, int]:
    """Adds up (S6), one restaurant at a time, and stops at the cell that takes it past `limit`."""
    total, weight = 0.0, 1.0
    while is_restaurant(state, node):
        record, cell = state.nodes[node], find_cell(state, node, word)
        weight /= record.theta + state.totals[node].customers
        if cell != MISSING:
            total += weight * (state.cells[cell].customers - record.discount * state.cells[cell].tables)
            if total > limit:
                return total, cell
        weight *= record.theta + record.discount * state.totals[node].tables
        node = record.parent
    return total + weight * state.base[word], MISSING


@inline
def word_probability(state: State, node: int, word: int) -> float:
    """(S6): p(w | ε) = [c − d·t + (θ + d·T) · p(w | parent)] / (θ + C)."""
    return _find_host(state, node, word, np.inf)[0]


@routine
def seat(state: State, node: int, word: int) -> float:
    """Seats a customer by the restaurants' own rule (S24), and returns p(word | node) from before."""
    probability = word_probability(state, node, word)
    host = _find_host(state, node, word, uniform(state.stream) * probability)[1]
    sit_down(state, node, word, as_int(MISSING), host)
    return probability


@routine
def withdraw(state: State, node: int, word: int) -> float:
    """The reverse of `seat`: unseats a customer, and returns p(word | node) without it."""
    unseat(state, node, word)
    return word_probability(state, node, word)
