"""The counts of a whole tree as the NumPyro program takes them, padded so that it is seldom compiled anew."""

import math

import numpy as np

from ihlda_inference.jit.compiling import compiled
from ihlda_inference.state.counts import PASSES, STOPS, SUBTREES, Histograms
from ihlda_inference.state.records import State
from ihlda_models.collapsed import Counts, Tally
from ihlda_models.spec import ModelSpec

ROW_LENGTH = 16  # a row has one node, so that its logarithms are taken with vector instructions
LEAST_ROWS = 64
HEADROOM = 1.5


def collapsed_counts(
    spec: ModelSpec,
    state: State,
    slots: np.ndarray,
    documents: Histograms,
    tables: Histograms,
    padded: tuple[int, ...],
) -> tuple[Counts, tuple[int, ...]]:
    """The counts in the form (S14), and the rows of each tally: those of `padded` if they are enough."""
    inner = slots[: spec.tree.inner_size]
    chosen = [
        (documents, 3 * inner + STOPS),
        (documents, 3 * inner + PASSES),
        (documents, 3 * slots + SUBTREES),
        (tables, np.arange(1, spec.tree.depth + 1)),
    ]
    needed = [int(_rows(source, which).sum()) for source, which in chosen]
    if any(need > room for need, room in zip(needed, padded, strict=True)) or not all(padded):
        padded = tuple(
            max(room, _round_up(HEADROOM * need)) for need, room in zip(needed, padded, strict=True)
        )
    stops, passes, subtrees, table_sizes = (
        Tally(*_tally(source, which, _rows(source, which), room))
        for (source, which), room in zip(chosen, padded, strict=True)
    )
    customers, n_tables = (state.nodes[name][slots].astype(float) for name in ("customers", "tables"))
    return Counts(stops, passes, subtrees, table_sizes, customers, n_tables), padded


def _round_up(rows: float) -> int:
    return 2 ** math.ceil(math.log2(max(rows, LEAST_ROWS)))


def _rows(source: Histograms, which: np.ndarray) -> np.ndarray:
    """How many rows each of the histograms takes."""
    ends = source.starts[which + 1]
    largest = np.where(ends > source.starts[which], np.append(0, source.values)[ends], 0)
    return -(-largest // ROW_LENGTH)


@compiled
def _tally(
    source: Histograms, which: np.ndarray, rows: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Going down through each histogram, `above` is how many of its counts exceed `j`: the i of (S14)."""
    where, first, times = np.zeros(room, np.int32), np.zeros(room), np.zeros((room, ROW_LENGTH))
    start = 0
    for owner in range(len(which)):
        for row in range(rows[owner]):
            where[start + row], first[start + row] = owner, row * ROW_LENGTH
        above, i = 0, source.starts[which[owner] + 1] - 1
        for j in range(rows[owner] * ROW_LENGTH - 1, -1, -1):
            if i >= source.starts[which[owner]] and source.values[i] > j:
                above, i = above + source.times[i], i - 1
            times[start + j // ROW_LENGTH, j % ROW_LENGTH] = above
        start += rows[owner]
    return where, first, times
