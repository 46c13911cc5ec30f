"""Where the seating is kept: for each word a row of cells, one for each topic that serves the word.

A cell stores the sizes of its shared tables. Tables of one customer are only counted, and are numbered after
the shared ones.
"""

import numpy as np

from ihlda_inference.jit.compiling import inline, prefetch, routine
from ihlda_inference.state import OutOfRoom, Record, State, as_int

MISSING = -1
CELLS_PER_CACHE_LINE = 2
PREFETCHED_LINES = 12  # the processor fetches the rest of a longer row by itself


@inline
def prefetch_row(state: State, word: int) -> None:
    start = as_int(state.rows[np.uint64(word)].start)
    for line in range(PREFETCHED_LINES):
        prefetch(state.cells, start + line * CELLS_PER_CACHE_LINE)


@inline
def find_cell(state: State, node: int, word: int) -> int:
    row = state.rows[np.uint64(word)]
    start = as_int(row.start)
    for cell in range(start, start + row.length):
        if state.cells[np.uint64(cell)].node == node:
            return cell
    return MISSING


@inline
def copy_cell(source: Record, target: Record) -> None:
    target.node, target.customers, target.tables = source.node, source.customers, source.tables
    target.shared, target.start, target.room = source.shared, source.start, source.room
    target.weight = source.weight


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
def _append_size(state: State, cell: Record, size: int) -> None:
    if cell.shared == cell.room:
        head, room = state.head[0], 2 * as_int(cell.room) + 1
        if head.sizes_used + room > len(state.sizes):
            raise OutOfRoom("sizes")
        for i in range(cell.shared):
            state.sizes[head.sizes_used + i] = state.sizes[cell.start + i]
        cell.start, cell.room = head.sizes_used, room
        head.sizes_used += room
    state.sizes[np.uint64(cell.start + cell.shared)] = size
    cell.shared += 1


@inline
def find_or_open_cell(state: State, node: int, word: int) -> int:
    """A new cell goes after all the others of its level."""
    cell = find_cell(state, node, word)
    if cell != MISSING:
        return cell
    row, cells, level = state.rows[word], state.cells, state.nodes[node].level
    if row.length == row.room:
        _move_row_to_more_room(state, row)
    start, cell = as_int(row.start), as_int(row.start) + row.length
    while cell > start and state.nodes[cells[np.uint64(cell - 1)].node].level > level:
        copy_cell(cells[np.uint64(cell - 1)], cells[np.uint64(cell)])
        cell -= 1
    row.length += 1
    new = cells[np.uint64(cell)]
    new.node, new.customers, new.tables, new.shared, new.start, new.room = node, 0, 0, 0, 0, 0
    return cell


@inline
def _close_cell(state: State, cell: int, word: int) -> None:
    row = state.rows[word]
    row.length -= 1
    for later in range(cell, as_int(row.start) + row.length):
        copy_cell(state.cells[np.uint64(later + 1)], state.cells[np.uint64(later)])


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
def count_customers(state: State, cell: int, change: int) -> None:
    """Changes c and C alone, so the tables' sizes must follow or the change be taken back."""
    record = state.cells[np.uint64(cell)]
    record.customers += change
    state.totals[record.node].customers += change
    record.weight = record.customers - state.nodes[record.node].discount * record.tables


@routine
def refresh_weights(state: State) -> None:
    """Needed before a sweep, since d has changed and rows may have been sorted."""
    for row in state.rows:
        for cell in range(as_int(row.start), as_int(row.start) + row.length):
            count_customers(state, cell, as_int(0))


@inline
def open_table(state: State, cell: int, word: int, size: int) -> None:
    record = state.cells[np.uint64(cell)]
    if size > 1:
        _append_size(state, record, size)
    record.tables += 1
    state.totals[record.node].tables += 1
    count_customers(state, cell, size)
    _note_change(state, record.node, word, 0, size)


@inline
def close_lone_table(state: State, cell: int, word: int) -> None:
    record = state.cells[np.uint64(cell)]
    record.tables -= 1
    state.totals[record.node].tables -= 1
    count_customers(state, cell, -1)
    _note_change(state, record.node, word, 1, 0)
    if record.tables == 0:
        _close_cell(state, cell, word)


@inline
def join_table(state: State, cell: int, word: int, table: int) -> None:
    record, size = state.cells[np.uint64(cell)], 2
    if table < record.shared:
        place = np.uint64(record.start + table)
        size = as_int(state.sizes[place]) + 1
        state.sizes[place] = size
    else:
        _append_size(state, record, size)
    count_customers(state, cell, 1)
    _note_change(state, record.node, word, size - 1, size)


@inline
def leave_shared_table(state: State, cell: int, word: int, table: int) -> None:
    record = state.cells[np.uint64(cell)]
    place = np.uint64(record.start + table)
    size = as_int(state.sizes[place]) - 1
    state.sizes[place] = size
    if size == 1:
        record.shared -= 1
        state.sizes[place] = state.sizes[np.uint64(record.start + record.shared)]
    count_customers(state, cell, -1)
    _note_change(state, record.node, word, size + 1, size)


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
                held = left.node, left.customers, left.tables, left.shared, left.start, left.room
                copy_cell(right, left)
                right.node, right.customers, right.tables, right.shared, right.start, right.room = held


@routine
def undo_journal(state: State) -> None:
    """Reverses the noted changes, and stops noting. Tables of one size are interchangeable."""
    count, state.head[0].journal_used = state.head[0].journal_used, -1
    for i in range(count - 1, -1, -1):
        change = state.journal[i]
        word = as_int(change.word)
        cell = find_or_open_cell(state, as_int(change.node), word)
        if change.after == 0:
            open_table(state, cell, word, as_int(change.before))
        elif change.before == 0:
            close_lone_table(state, cell, word)
        else:
            record, table = state.cells[cell], 0
            while table < record.shared and state.sizes[record.start + table] != change.after:
                table += 1
            if change.after > change.before:
                leave_shared_table(state, cell, word, table)
            else:
                join_table(state, cell, word, table)
