"""The seating move: it updates the numbers of tables together with d and θ, with the sizes summed out."""

import math

import numpy as np

from ihlda_inference.cells import MISSING
from ihlda_inference.density import Histograms, count_tables
from ihlda_inference.jit.compiling import allocating, compiled, inline, routine
from ihlda_inference.moves.stirling import (
    CELL,
    MOST_TABLES,
    PARENT_CELL,
    WORD,
    customer_limit,
    draw_sizes,
    fill_stirling,
    free_cells,
    largest_counts,
    stirling_numbers,
)
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.priors import DISCOUNT, FIXED, OTHER, THETA, prior_at
from ihlda_inference.state import State, as_int
from ihlda_inference.steps import MoveInfo
from ihlda_inference.sticks.slice import level_conditional
from ihlda_inference.stream import uniform

# Overrelaxed updates of each t, d and θ: a variable goes to its mirror image in a slice under its density.
#
# A slice is a run of points of a lattice. One of more than `LONGEST_SLICE` points leaves the variable as it
# is.


LONGEST_SLICE = 48


@inline
def one_more_table(
    state: State, entry: np.ndarray, numbers: np.ndarray, parent_numbers: np.ndarray, extra: int
) -> float:
    """(S34): the ratio of the densities at t + extra + 1 and at t + extra."""
    cell = state.cells[np.uint64(entry[CELL])]
    node, own, t = state.nodes[cell.node], numbers[np.uint64(cell.customers)], cell.tables + extra
    opening = node.theta + node.discount * (state.totals[cell.node].tables + extra)
    gain = opening * (own[np.uint64(t + 1)] / (t * own[np.uint64(t)]))
    if entry[PARENT_CELL] == MISSING:
        return gain * state.base[entry[WORD]]
    above, parent = state.cells[np.uint64(entry[PARENT_CELL])], state.nodes[np.uint64(node.parent)]
    c, column = above.customers + extra, np.uint64(above.tables)
    growth = parent_numbers[np.uint64(c + 1), column] / parent_numbers[np.uint64(c), column]
    return gain * growth * c / (parent.theta + (state.totals[np.uint64(node.parent)].customers + extra))


@routine
def reflect_tables(state: State, entry: np.ndarray, numbers: np.ndarray, parent_numbers: np.ndarray) -> bool:
    """Reflects one cell's t, and with it the c of its parent's cell. Returns whether t changed."""
    cell = state.cells[np.uint64(entry[CELL])]
    most, least = min(as_int(cell.customers), MOST_TABLES) - cell.tables, 1 - as_int(cell.tables)
    if entry[PARENT_CELL] != MISSING:
        above = state.cells[np.uint64(entry[PARENT_CELL])]
        most = min(most, customer_limit(state) - above.customers)
        least = max(least, as_int(above.tables) - above.customers)
    if most == least:
        return False
    height, density, right, left = uniform(state.stream), 1.0, 0, 0  # in units of the density at t
    while right < min(most, LONGEST_SLICE):
        density *= one_more_table(state, entry, numbers, parent_numbers, right)
        if not density > height:
            break
        right += 1
    while left > least and right - left < LONGEST_SLICE:
        # Raising the height spares a division of the density.
        height *= one_more_table(state, entry, numbers, parent_numbers, left - 1)
        if not height < 1:
            break
        left -= 1
    change = left + right if right - left < LONGEST_SLICE else 0
    node = state.nodes[cell.node]
    cell.tables += change
    state.totals[cell.node].tables += change
    if entry[PARENT_CELL] != MISSING:
        state.cells[np.uint64(entry[PARENT_CELL])].customers += change
        state.totals[np.uint64(node.parent)].customers += change
    return change != 0


@routine
def summed_conditional(
    state: State, held: Histograms, free: np.ndarray, scratch: np.ndarray, kind: int, level: int, point: float
) -> float:
    """`level_conditional`, with the sizes of the free cells summed out: (S32)."""
    total, product = level_conditional(state, held, kind, level, point), 1.0
    if kind != DISCOUNT or total == -math.inf:
        return total
    fill_stirling(scratch, point, scratch.shape[0] - 1, scratch.shape[1] - 1)
    for i in range(len(free)):
        cell = state.cells[np.uint64(free[i, CELL])]
        product *= scratch[np.uint64(cell.customers), np.uint64(cell.tables)]
        if not 1e-30 < product < 1e30:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@routine
def reflect_hyperparameter(
    state: State, held: Histograms, free: np.ndarray, scratch: np.ndarray, kind: int, level: int, step: float
) -> None:
    """Reflects a level's d or log θ on the lattice through it with that step."""
    record = state.levels[level]
    discount, theta = record.discount, record.theta
    start = discount if kind == DISCOUNT else math.log(theta)
    height = summed_conditional(state, held, free, scratch, kind, level, start)
    height += math.log(uniform(state.stream))
    length = change = 0
    for direction in (1, -1):
        place = direction
        while length < LONGEST_SLICE and (
            summed_conditional(state, held, free, scratch, kind, level, start + place * step) > height
        ):
            place, length, change = place + direction, length + 1, change + direction
    record.discount, record.theta = discount, theta
    if change != 0 and length < LONGEST_SLICE:
        level_conditional(state, held, kind, level, start + change * step)


# Rounds of reflections, level by level, between forgetting the tables' sizes and drawing them again.


SEATING = "seating"
ROUNDS = 4
LATTICE_STEP = 0.3
"""Over the root of a level's free cells, this is near the spread of its d and log θ given the tables."""


@allocating
def numbers_for(
    state: State, free: np.ndarray, level: int, more_customers: int, more_tables: int
) -> np.ndarray:
    """The Stirling numbers that these cells of one level need, with that much to spare."""
    customers, tables = largest_counts(state, free)
    tables = min(tables + more_tables, MOST_TABLES)
    return stirling_numbers(state.levels[level].discount, customers + more_customers, tables)


@allocating
def _reflect_all_tables(state: State, free: np.ndarray, parents: np.ndarray, level: int) -> int:
    numbers = numbers_for(state, free, level, as_int(0), as_int(LONGEST_SLICE))
    changed = done = 0
    while done < len(free):
        parent_numbers = numbers_for(state, parents, level - 1, as_int(4 * LONGEST_SLICE), as_int(0))
        while done < len(free):
            above = free[done, PARENT_CELL]
            if above != MISSING and state.cells[above].customers + LONGEST_SLICE >= len(parent_numbers):
                break  # the parent's cell has outgrown its numbers
            changed += reflect_tables(state, free[done], numbers, parent_numbers)
            done += 1
    return changed


@allocating
def _reflect_hyperparameters(state: State, held: Histograms, free: np.ndarray, level: int) -> None:
    customers, tables = largest_counts(state, free)
    scratch, step = np.empty((customers + 1, tables + 1)), LATTICE_STEP / math.sqrt(len(free))
    for kind in (DISCOUNT, THETA):
        family = prior_at(state.priors, kind, level).family
        if family != FIXED and family != OTHER:
            reflect_hyperparameter(state, held, free, scratch, kind, level, step)
    refresh_tree(state)


@compiled
def redraw_seating(state: State) -> tuple[int, int]:
    """Returns how many reflections of a t were tried, and how many changed it."""
    refresh_tree(state)
    free, starts = free_cells(state)
    held, changed = count_tables(state), 0  # the free cells' tables now count as lone ones, of weight 1
    for _ in range(ROUNDS):
        for level in range(1, state.head[0].n_levels + 1):
            cells, parents = free[starts[level] : starts[level + 1]], free[starts[level - 1] : starts[level]]
            if len(cells):
                changed += _reflect_all_tables(state, cells, parents, level)
                _reflect_hyperparameters(state, held, cells, level)
    for level in range(1, state.head[0].n_levels + 1):
        cells = free[starts[level] : starts[level + 1]]
        draw_sizes(state, cells, numbers_for(state, cells, level, as_int(0), as_int(0)))
    return ROUNDS * len(free), changed


def seating_move(state: State) -> MoveInfo:
    return MoveInfo(SEATING, *redraw_seating(state))
