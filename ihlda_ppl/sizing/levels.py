"""Choosing one level's width after another, each within the groups that the level above made."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ihlda_ppl.sizing.counts import trimmed
from ihlda_ppl.sizing.splitting import Splits, try_splits

CLEAR_AT_TOP, CLEAR_BELOW = 0.16, 0.3
"""The least drop that counts. Below the top it is steeper, since the general words have been set aside."""
MOST_PARENTS = 8
NARROWEST, USUAL_WIDTH = 2, 6
DOCUMENTS_PER_USUAL_CHILD = 20


class Level(NamedTuple):
    width: int
    stands_out: bool
    distinctness: np.ndarray
    """For the widths 2, 3, …, averaged over the parents. Empty if no parent's documents form groups."""
    drop: np.ndarray
    """The share of that which is lost at every greater width. NaN for the last."""


def choose_levels(
    counts: sparse.csr_array, n_levels: int, max_width: int, rng: np.random.Generator
) -> Iterator[Level]:
    tables = [counts]
    for number in range(n_levels):
        largest = sorted(tables, key=lambda table: -table.shape[0])[:MOST_PARENTS]
        parents = [splits for table in largest if (splits := try_splits(trimmed(table), max_width, rng))]
        level = _choose(parents, max_width, CLEAR_BELOW if number else CLEAR_AT_TOP)
        yield level
        tables = [child for parent in parents for child in _children(parent, level.width)]


def _choose(parents: list[Splits], max_width: int, clear_drop: float) -> Level:
    if not parents:
        return Level(NARROWEST, False, np.empty(0), np.empty(0))
    sizes = np.array([parent.counts.shape[0] for parent in parents])
    supported = np.array([parent.supported for parent in parents])
    longest = max(len(parent.distinctness) for parent in parents)
    # A parent gives no evidence of a drop at a width that it did not try.
    curves = [np.pad(p.distinctness, (0, longest - len(p.distinctness)), "edge") for p in parents]
    curve = np.average(curves, axis=0, weights=sizes)
    # The best of the greater widths, since k-means may miss the best groups at any one of them.
    wider = np.append(np.maximum.accumulate(curve[::-1])[-2::-1], np.nan)
    drop = np.maximum(curve - wider, 0) / np.maximum(curve, 1e-12)
    for width, its_drop in zip(range(2, min(supported.max(), max_width) + 1), drop, strict=False):
        if its_drop >= clear_drop:
            return Level(width, True, curve, drop)
    affordable = round(np.average(np.minimum(supported, sizes // DOCUMENTS_PER_USUAL_CHILD), weights=sizes))
    return Level(max(min(affordable, USUAL_WIDTH, max_width), NARROWEST), False, curve, drop)


def _children(parent: Splits, width: int) -> Iterator[sparse.csr_array]:
    """Each group's documents, with only the words that it uses more than the others do.

    With all words, a group would split by which of the other groups its documents also touch on.
    """
    counts, groups = parent.counts, parent.groups[min(width, max(parent.groups))]
    overall = counts.sum(axis=0) / counts.sum()
    for group in np.unique(groups):
        child = counts[groups == group]
        yield child[:, child.sum(axis=0) > overall * child.sum()]
