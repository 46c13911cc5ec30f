"""Histograms through which alone the discrete state bears on the sticks and hyperparameters."""

from typing import NamedTuple

import numpy as np

from ihlda_inference.jit.compiling import allocating, compiled, routine
from ihlda_inference.state.nodes import count_subtrees, next_node
from ihlda_inference.state.records import NONE, ROOT, State

STOPS, PASSES, SUBTREES = range(3)


class Histograms(NamedTuple):
    """Histogram h has bins `starts[h]` to `starts[h + 1]`. The count `values[i]` occurs `times[i]` times."""

    starts: np.ndarray
    values: np.ndarray  # positive, and increasing within a histogram
    times: np.ndarray


@allocating
def _without_empty_bins(dense: np.ndarray, dense_starts: np.ndarray) -> Histograms:
    n_bins = 0
    for times in dense:
        n_bins += times > 0
    result = Histograms(
        np.zeros(len(dense_starts), np.int64), np.empty(n_bins, np.int64), np.empty(n_bins, np.int64)
    )
    used = 0
    for histogram in range(len(dense_starts) - 1):
        for place in range(dense_starts[histogram] + 1, dense_starts[histogram + 1]):
            if dense[place] > 0:
                result.values[used], result.times[used] = place - dense_starts[histogram], dense[place]
                used += 1
        result.starts[histogram + 1] = used
    return result


@routine
def _tally_documents(state: State, dense: np.ndarray, starts: np.ndarray, scratch: np.ndarray) -> None:
    stops, subtrees, topics, reached = scratch[0], scratch[1], scratch[2], scratch[3]
    for document in range(len(state.offsets) - 1):
        n_topics = n_reached = 0
        for token in range(state.offsets[document], state.offsets[document + 1]):
            topic = np.uint32(state.topics[np.uint64(token)])
            topics[np.uint64(n_topics)] = topic
            n_topics += stops[topic] == 0
            stops[topic] += 1
        for i in range(n_topics):
            node = topics[i]
            while node != NONE:
                reached[n_reached] = node
                n_reached += subtrees[node] == 0
                subtrees[node] += stops[topics[i]]
                node = state.nodes[node].parent
        for i in range(n_reached):
            node = reached[i]
            dense[starts[3 * node + STOPS] + stops[node]] += 1
            dense[starts[3 * node + PASSES] + subtrees[node] - stops[node]] += 1
            dense[starts[3 * node + SUBTREES] + subtrees[node]] += 1
            stops[node] = subtrees[node] = 0


@compiled
def count_documents(state: State) -> Histograms:
    """Histogram `3·slot + kind` says how many documents have each count of that kind at that node."""
    nodes, n_slots = state.nodes, len(state.nodes)
    count_subtrees(nodes)
    longest = 0
    for document in range(len(state.offsets) - 1):
        longest = max(longest, state.offsets[document + 1] - state.offsets[document])
    starts = np.zeros(3 * n_slots + 1, np.int64)
    node = ROOT
    while node != NONE:
        own, subtree = nodes[node].tokens, nodes[node].subtree_tokens
        for kind, most in ((STOPS, own), (PASSES, subtree - own), (SUBTREES, subtree)):
            starts[3 * node + kind + 1] = min(most, longest) + 1
        node = next_node(nodes, node, ROOT)
    for histogram in range(3 * n_slots):
        starts[histogram + 1] += starts[histogram]
    dense = np.zeros(starts[-1], np.int32)
    _tally_documents(state, dense, starts, np.zeros((4, n_slots + 1), np.int64))
    return _without_empty_bins(dense, starts)


@compiled
def count_tables(state: State) -> Histograms:
    """Histogram ℓ says how many tables of level ℓ have each size."""
    starts = np.zeros(state.head[0].n_levels + 2, np.int64)
    for row in state.rows:
        for cell in state.cells[row.start : row.start + row.length]:
            level = state.nodes[cell.node].level
            starts[level + 1] = max(starts[level + 1], cell.customers + 1)
    for level in range(len(starts) - 1):
        starts[level + 1] += starts[level]
    dense = np.zeros(starts[-1], np.int32)
    for row in state.rows:
        for cell in state.cells[row.start : row.start + row.length]:
            start = starts[state.nodes[cell.node].level]
            dense[start + 1] += cell.tables - cell.shared
            for table in range(cell.shared):
                dense[start + state.sizes[cell.start + table]] += 1
    return _without_empty_bins(dense, starts)
