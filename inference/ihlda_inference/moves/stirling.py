"""Generalised Stirling numbers: a cell's weight with its tables' sizes summed out, and sizes drawn again."""

import math

import numpy as np

from ihlda_inference.cells import find_cell, open_table
from ihlda_inference.jit.compiling import allocating, inline, routine
from ihlda_inference.nodes import next_node
from ihlda_inference.state import NONE, ROOT, State, as_int
from ihlda_inference.stream import Stream, uniform

MOST_TABLES, MOST_CUSTOMERS = 256, 65_536
"""Up to here the scaled numbers Q stay within double precision, for every d."""


@routine
def fill_stirling(numbers: np.ndarray, discount: float, customers: int, tables: int) -> None:
    """Sets numbers[c, t] to Q(c, t) of (S33), for c from 1 to `customers` and t from 0 to `tables`."""
    for t in range(tables + 1):
        numbers[1, t] = t == 1
    for c in range(1, customers):
        old, new, per_customer = numbers[c], numbers[c + 1], 1 / c
        new[0] = 0.0
        for t in range(tables):
            joining = (c - t - 1) + (t + 1) * (1 - discount)  # c − (t + 1)·d, precise for a d near 1
            new[t + 1] = (t * old[t] + joining * old[t + 1]) * per_customer


@allocating
def stirling_numbers(discount: float, customers: int, tables: int) -> np.ndarray:
    numbers = np.empty((customers + 1, tables + 1))
    fill_stirling(numbers, discount, customers, tables)
    return numbers


@inline
def one_more_customer(numbers: np.ndarray, customers: int, tables: int) -> float:
    """S(c + 1, t) / S(c, t), which is infinite where the tables outnumber the customers."""
    if customers < tables:
        return np.inf
    column = np.uint64(tables)
    return customers * numbers[np.uint64(customers + 1), column] / numbers[np.uint64(customers), column]


@inline
def size_weight(numbers: np.ndarray, customers: int, tables: int, size: int) -> float:
    """(S35) times Q(c, t), for two tables or more."""
    rest = np.uint64(customers - size)
    return numbers[np.uint64(size), 1] * numbers[rest, np.uint64(tables - 1)] * (tables - 1) / rest


@routine
def draw_table_size(stream: Stream, numbers: np.ndarray, customers: int, tables: int) -> int:
    """The size of the first customer's table, among that many customers at that many tables."""
    largest = customers - tables + 1
    if tables == 1 or largest == 1:
        return largest
    mass = uniform(stream) * numbers[customers, tables]
    for size in range(1, largest):
        mass -= size_weight(numbers, customers, tables, size)
        if mass < 0:
            return size
    return largest


# The cells whose tables are counted but have no sizes while a move runs.


CELL, PARENT_CELL, WORD = range(3)
"""The columns of a list of free cells."""
LEAST_CUSTOMER_LIMIT = 1024


@inline
def customer_limit(state: State) -> int:
    """It grows as the square root of the corpus, which keeps the Stirling numbers cheap beside a sweep."""
    return min(max(int(8 * math.sqrt(len(state.words))), LEAST_CUSTOMER_LIMIT), MOST_CUSTOMERS)


@routine
def _is_free(state: State, word: int) -> bool:
    row, limit = state.rows[word], customer_limit(state)
    for cell in range(as_int(row.start), as_int(row.start) + row.length):
        if state.cells[cell].customers > limit or state.cells[cell].tables > MOST_TABLES:
            return False
    return True


@allocating
def _places(state: State, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each node's cells start in the list, and where each level's do."""
    nodes, n_cells = state.nodes, np.zeros(len(state.nodes), np.int64)
    for word in words:
        for cell in range(as_int(state.rows[word].start), state.rows[word].start + state.rows[word].length):
            n_cells[state.cells[cell].node] += 1
    places, starts, used = np.zeros(len(nodes), np.int64), np.zeros(state.head[0].n_levels + 2, np.int64), 0
    for level in range(1, len(starts) - 1):
        node = ROOT
        while node != NONE:
            if nodes[node].level == level:
                places[node], used = used, used + n_cells[node]
            node = next_node(nodes, node, ROOT)
        starts[level + 1] = used
    return places, starts


@allocating
def free_cells(state: State) -> tuple[np.ndarray, np.ndarray]:
    """`forget_sizes` of every word within the seating move's limits."""
    words, n_words = np.empty(len(state.rows), np.int64), 0
    for word in range(len(state.rows)):
        words[n_words] = word
        n_words += _is_free(state, word)
    return forget_sizes(state, words[:n_words])


@allocating
def forget_sizes(state: State, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lists the cells of these words, now free. Level ℓ has free[starts[ℓ] : starts[ℓ + 1]].

    The list is in the order of the tree and then of the words. The order of a row would not do: it tells
    which cells are new, and so depends on the seating.
    """
    places, starts = _places(state, words)
    free = np.empty((starts[-1], 3), np.int64)
    for word in words:
        for cell in range(as_int(state.rows[word].start), state.rows[word].start + state.rows[word].length):
            node = state.cells[cell].node
            entry, above = free[places[node]], find_cell(state, state.nodes[node].parent, word)
            entry[CELL], entry[PARENT_CELL], entry[WORD] = cell, above, word
            places[node] += 1
            state.cells[cell].shared = 0
    return free, starts


@routine
def largest_counts(state: State, free: np.ndarray) -> tuple[int, int]:
    """The most customers, and the most tables, of these cells."""
    customers = tables = 1
    for i in range(len(free)):
        cell = state.cells[np.uint64(free[i, CELL])]
        customers, tables = max(customers, as_int(cell.customers)), max(tables, as_int(cell.tables))
    return customers, tables


@routine
def draw_sizes(state: State, free: np.ndarray, numbers: np.ndarray) -> None:
    """Gives these cells their tables' sizes again, from the conditional given c, t and d."""
    for i in range(len(free)):
        cell = state.cells[np.uint64(free[i, CELL])]
        total, customers, tables = state.totals[cell.node], as_int(cell.customers), as_int(cell.tables)
        total.customers, total.tables = total.customers - customers, total.tables - tables
        cell.customers = cell.tables = 0
        while tables > 0:
            size = draw_table_size(state.stream, numbers, customers, tables)
            open_table(state, free[i, CELL], free[i, WORD], size)
            customers, tables = customers - size, tables - 1
