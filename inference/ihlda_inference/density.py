"""The collapsed density, term by term, for any represented tree. It shares no code with the NumPyro program.

Sticks are in Gumbel coordinates and hyperparameters on their natural scale.
"""

import math
from typing import NamedTuple

import numpy as np

from ihlda_inference.jit.compiling import allocating, compiled, inline, routine
from ihlda_inference.nodes import count_subtrees, has_free_nu, has_free_psi, is_inner, next_node, refresh_tree
from ihlda_inference.priors import (
    ALPHA,
    BETA,
    DISCOUNT,
    GAMMA,
    THETA,
    A,
    B,
    log_beta_stick,
    log_prior,
    log_psi_shape,
    nu_family,
    nu_shapes,
    prior_at,
)
from ihlda_inference.state import NONE, ROOT, Record, State

# Histograms through which alone the discrete state bears on the sticks and hyperparameters.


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
    count_subtrees(state)
    longest = 0
    for document in range(len(state.offsets) - 1):
        longest = max(longest, state.offsets[document + 1] - state.offsets[document])
    starts = np.zeros(3 * n_slots + 1, np.int64)
    node = ROOT
    while node != NONE:
        own, subtree = state.totals[node].tokens, state.totals[node].subtree_tokens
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


# The terms.


@inline
def _stirling_remainder(inverse: float) -> float:
    square = inverse * inverse
    return inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188))))


@routine
def log_rising(x: float, n: int, step: float) -> float:
    """log Π_{i<n} (x + i·step), for any ratio of x to step, 0 included."""
    if x > 1e18 * step * n:
        return max(n, 0) * math.log(x)
    log_leading, product = 0.0, 1.0
    while n > 0 and (n <= 4 or x < 14 * step):
        if product < 1e-50:
            log_leading, product = log_leading + math.log(product), 1.0
        product, x, n = product * x, x + step, n - 1
    log_leading += math.log(product)
    if n <= 0:
        return log_leading
    end = x + n * step  # the difference of two Stirling series, with the large terms cancelled
    remainder = _stirling_remainder(step / end) - _stirling_remainder(step / x)
    return log_leading + n * (math.log(end) - 1) + (x / step - 0.5) * math.log1p(n * step / x) + remainder


@routine
def sum_log_rising(histograms: Histograms, histogram: int, x: float, log_first: float) -> float:
    """Σ over the histogram of log (x)_value, with `log_first` standing for the first factor's log."""
    total, running, reached = 0.0, log_first, 1
    for i in range(histograms.starts[histogram], histograms.starts[histogram + 1]):
        value = histograms.values[i]
        if value > reached:
            running, reached = running + log_rising(x + reached, value - reached, 1.0), value
        total += histograms.times[i] * running
    return total


@inline
def _urn_term(counts: Histograms, node: int, kind: int, log_x: float) -> float:
    return sum_log_rising(counts, 3 * node + kind, math.exp(log_x), log_x)


@routine
def log_vertical(state: State, counts: Histograms, node: int) -> float:
    """Σ over documents of log [ (aRν̃)_stops · (aR(1 − ν̃))_passes / (aR)_sub ], the first line of (M13)."""
    if not is_inner(state, node):
        return 0.0
    record = state.nodes[node]
    log_ar = math.log(state.head[0].a) + record.log_r
    stops = _urn_term(counts, node, STOPS, log_ar + record.log_nu)
    return (
        stops
        + _urn_term(counts, node, PASSES, log_ar + record.log_pass)
        - _urn_term(counts, node, SUBTREES, log_ar)
    )


@routine
def log_share(state: State, counts: Histograms, node: int) -> float:
    """Σ over documents of log (bφ̃)_sub: the node's part of its parent's horizontal term."""
    if node == ROOT:
        return 0.0
    return _urn_term(counts, node, SUBTREES, math.log(state.head[0].b) + state.nodes[node].log_phi)


@routine
def log_horizontal(state: State, counts: Histograms, node: int) -> float:
    """`log_share`, less Σ over documents of log (b)_passes: the second line of (M13)."""
    return log_share(state, counts, node) - _urn_term(counts, node, PASSES, math.log(state.head[0].b))


@inline
def _log_gumbel(value: float, location: float) -> float:
    return location - value - math.exp(location - value)


@routine
def log_nu_prior(state: State, node: int) -> float:
    """ν̃ ~ Beta(1, α) as in (M1), or its level's Beta as in (M6)."""
    if not has_free_nu(state, node):
        return 0.0
    record = state.nodes[node]
    if nu_family(state) == BETA:
        first, second = nu_shapes(state, record.level)
        return log_beta_stick(record.nu_gumbel, first, second)
    return _log_gumbel(record.nu_gumbel, math.log(state.head[0].alpha))


@inline
def log_psi_prior(state: State, node: int) -> float:
    """ψ̃ ~ Beta(1, γ·s) as in (M2)."""
    if not has_free_psi(state, node):
        return 0.0
    record = state.nodes[node]
    return _log_gumbel(record.psi_gumbel, log_psi_shape(state.head[0], state.nodes[record.parent]))


@routine
def log_sticks_and_assignments(state: State, counts: Histograms, top: int) -> float:
    """The part of log p(sticks, assignments | hyperparameters) that belongs to the subtree of `top`."""
    total, node = 0.0, top
    while node != NONE:
        total += log_nu_prior(state, node) + log_psi_prior(state, node)
        total += log_vertical(state, counts, node) + log_horizontal(state, counts, node)
        node = next_node(state.nodes, node, top)
    return total


@routine
def log_restaurant_totals(total: Record, discount: float, theta: float) -> float:
    """log [ Π_{0<i<T} (θ + i·d) / (θ + 1)_{C−1} ]."""
    if total.customers == 0:
        return 0.0
    return log_rising(theta + discount, total.tables - 1, discount) - log_rising(
        theta + 1, total.customers - 1, 1.0
    )


@routine
def log_seating(state: State, tables: Histograms, level: int) -> float:
    """(M14) for a level's restaurants: their totals, and Π over tables of (1 − d)_{size−1}."""
    discount, theta = state.levels[level].discount, state.levels[level].theta
    total, node = sum_log_rising(tables, level, -discount, 0.0), ROOT
    while node != NONE:
        if state.nodes[node].level == level:
            total += log_restaurant_totals(state.totals[node], discount, theta)
        node = next_node(state.nodes, node, ROOT)
    return total


@compiled
def log_stick_target(state: State) -> float:
    """The log of (M15) for the represented nodes, but for the base distribution's constant factor."""
    refresh_tree(state)
    head, priors, tables = state.head[0], state.priors, count_tables(state)
    total = log_sticks_and_assignments(state, count_documents(state), ROOT)
    for which, value in ((ALPHA, head.alpha), (GAMMA, head.gamma), (A, head.a), (B, head.b)):
        total += log_prior(prior_at(priors, which, 1), value)
    for level in range(1, head.n_levels + 1):
        total += log_prior(prior_at(priors, DISCOUNT, level), state.levels[level].discount)
        total += log_prior(prior_at(priors, THETA, level), state.levels[level].theta)
        total += log_seating(state, tables, level)
    return total
