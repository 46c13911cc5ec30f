"""The Chinese restaurants of the hierarchical Pitman–Yor process: one for each topic, with real table sizes.

Each table is a customer of the parent's restaurant, so a word that a topic serves is served by its ancestors.
"""

import numpy as np

from ihlda_inference.compiling import inline, routine
from ihlda_inference.state import NONE, OutOfRoom, Record, State, as_int
from ihlda_inference.stream import uniform

MISSING = -1


@inline
def is_restaurant(state: State, node: int) -> bool:
    """False for NONE and for a unigram root."""
    return state.nodes[node].level >= state.head[0].top_restaurant


@inline
def find_cell(state: State, node: int, word: int) -> int:
    row = state.rows[word]
    start = as_int(row.start)
    for cell in range(start, start + row.length):
        if state.cells[np.uint64(cell)].node == node:
            return cell
    return MISSING


@inline
def copy_cell(source: Record, target: Record) -> None:
    target.node, target.customers, target.tables = source.node, source.customers, source.tables
    target.start, target.room = source.start, source.room


@routine
def _move_row_to_more_room(state: State, row: Record) -> None:
    head, room = state.head[0], 2 * as_int(row.room) + 2
    if head.cells_used + room > len(state.cells):
        raise OutOfRoom("cells")
    for i in range(as_int(row.length)):
        copy_cell(state.cells[row.start + i], state.cells[head.cells_used + i])
    row.start, row.room = head.cells_used, room
    head.cells_used += room


@inline
def _move_tables_to_more_room(state: State, cell: Record) -> None:
    head, room = state.head[0], 2 * as_int(cell.room) + 2
    if head.sizes_used + room > len(state.sizes):
        raise OutOfRoom("sizes")
    for i in range(cell.tables):
        state.sizes[head.sizes_used + i] = state.sizes[cell.start + i]
    cell.start, cell.room = head.sizes_used, room
    head.sizes_used += room


@inline
def find_or_open_cell(state: State, node: int, word: int) -> int:
    cell = find_cell(state, node, word)
    if cell != MISSING:
        return cell
    row, cells = state.rows[word], state.cells
    if row.length == row.room:
        _move_row_to_more_room(state, row)
    cell = as_int(row.start) + row.length
    while cell > row.start and state.nodes[cells[cell - 1].node].level > state.nodes[node].level:
        copy_cell(cells[cell - 1], cells[cell])
        cell -= 1
    row.length += 1
    cells[cell].node, cells[cell].customers, cells[cell].tables, cells[cell].room = node, 0, 0, 0
    return cell


@inline
def _close_cell(state: State, cell: int, word: int) -> None:
    row = state.rows[word]
    row.length -= 1
    for later in range(cell, as_int(row.start) + row.length):
        copy_cell(state.cells[later + 1], state.cells[later])


@inline
def _note_change(state: State, node: int, word: int, before: int, after: int) -> None:
    head = state.head[0]
    if head.journal_used >= 0:
        if head.journal_used == len(state.journal):
            raise OutOfRoom("journal")
        change = state.journal[head.journal_used]
        change.node, change.word, change.before, change.after = node, word, before, after
        head.journal_used += 1


@inline
def add_customer(state: State, cell: int, word: int, table: int) -> None:
    """Seats a customer in one restaurant. The table after the last is a new one."""
    record = state.cells[np.uint64(cell)]
    node = state.nodes[record.node]
    if table == record.tables:
        if record.tables == record.room:
            _move_tables_to_more_room(state, record)
        state.sizes[record.start + table] = 0
        record.tables += 1
        node.tables += 1
    place = np.uint64(record.start + table)
    state.sizes[place] += 1
    record.customers += 1
    node.customers += 1
    _note_change(state, record.node, word, state.sizes[place] - 1, state.sizes[place])


@inline
def remove_customer(state: State, cell: int, word: int, table: int) -> bool:
    """Takes a customer out of one restaurant, and tells whether the table went too."""
    record = state.cells[np.uint64(cell)]
    node = state.nodes[record.node]
    place = np.uint64(record.start + table)
    state.sizes[place] -= 1
    record.customers -= 1
    node.customers -= 1
    _note_change(state, record.node, word, state.sizes[place] + 1, state.sizes[place])
    if state.sizes[place] > 0:
        return False
    record.tables -= 1
    node.tables -= 1
    state.sizes[place] = state.sizes[record.start + record.tables]
    if record.tables == 0:
        _close_cell(state, cell, word)
    return True


@inline
def _draw_table(state: State, cell: int, discount: float) -> int:
    """A table, with probability proportional to its size less the discount."""
    record = state.cells[np.uint64(cell)]
    mass = uniform(state.stream) * (record.customers - discount * record.tables)
    for table in range(record.tables - 1):
        mass -= state.sizes[np.uint64(record.start + table)] - discount
        if mass < 0:
            return table
    return as_int(record.tables) - 1


@inline
def unseat(state: State, node: int, word: int) -> None:
    """Removes a random customer of the word. An emptied table leaves the parent's restaurant in turn."""
    while is_restaurant(state, node):
        cell = find_cell(state, node, word)
        if not remove_customer(state, cell, word, _draw_table(state, cell, 0.0)):
            return
        node = state.nodes[node].parent


@inline
def seat_through(state: State, node: int, word: int, host_cell: int) -> None:
    """Joins an old table in `host_cell`, and opens a new one in each restaurant from there down to `node`.

    With `host_cell` MISSING the word is drawn afresh from the base, and every restaurant opens a table.
    """
    host = NONE
    if host_cell != MISSING:
        host = as_int(state.cells[np.uint64(host_cell)].node)
        add_customer(state, host_cell, word, _draw_table(state, host_cell, state.nodes[host].discount))
    while node != host and is_restaurant(state, node):
        cell = find_or_open_cell(state, node, word)
        add_customer(state, cell, word, as_int(state.cells[cell].tables))
        node = state.nodes[node].parent


@inline
def _find_host(state: State, node: int, word: int, limit: float) -> tuple[float, int]:
    """Adds up p(word | node), one restaurant at a time, and stops at the cell that takes it past `limit`."""
    total, weight = 0.0, 1.0
    while is_restaurant(state, node):
        record, cell = state.nodes[node], find_cell(state, node, word)
        weight /= record.theta + record.customers
        if cell != MISSING:
            total += weight * (state.cells[cell].customers - record.discount * state.cells[cell].tables)
            if total > limit:
                return total, cell
        weight *= record.theta + record.discount * record.tables
        node = record.parent
    return total + weight * state.base[word], MISSING


@inline
def word_probability(state: State, node: int, word: int) -> float:
    """p(w | ε) = [c − d·t + (θ + d·T) · p(w | parent)] / (θ + C)."""
    return _find_host(state, node, word, np.inf)[0]


@routine
def seat(state: State, node: int, word: int) -> float:
    """Seats a customer by the restaurants' own rule, and returns p(word | node) from before."""
    probability = word_probability(state, node, word)
    seat_through(state, node, word, _find_host(state, node, word, uniform(state.stream) * probability)[1])
    return probability


@routine
def withdraw(state: State, node: int, word: int) -> float:
    """The reverse of `seat`: unseats a customer, and returns p(word | node) without it."""
    unseat(state, node, word)
    return word_probability(state, node, word)


@routine
def sort_rows(state: State) -> None:
    """Restores each row's order after nodes have changed level."""
    cells, nodes = state.cells, state.nodes
    for row in state.rows:
        for unsorted in range(as_int(row.start) + 1, as_int(row.start) + row.length):
            for cell in range(unsorted, as_int(row.start), -1):
                left, right = cells[cell - 1], cells[cell]
                if nodes[left.node].level <= nodes[right.node].level:
                    break
                held = left.node, left.customers, left.tables, left.start, left.room
                copy_cell(right, left)
                right.node, right.customers, right.tables, right.start, right.room = held


@routine
def undo_journal(state: State) -> None:
    """Reverses the noted changes, and stops noting. Tables of one size are interchangeable."""
    count, state.head[0].journal_used = state.head[0].journal_used, -1
    for i in range(count - 1, -1, -1):
        change = state.journal[i]
        word = as_int(change.word)
        cell = find_or_open_cell(state, as_int(change.node), word)
        record, table = state.cells[cell], 0
        while table < record.tables and state.sizes[record.start + table] != change.after:
            table += 1
        if change.after > change.before:
            remove_customer(state, cell, word, table)
        else:
            add_customer(state, cell, word, table)
