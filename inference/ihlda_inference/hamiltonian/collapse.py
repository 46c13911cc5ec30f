"""From a position back to a state: draws every token's topic and a whole new seating."""

import math

import numpy as np
from scipy.special import expit

from ihlda_inference.cells import find_or_open_cell, open_table
from ihlda_inference.hamiltonian.mixture import Mixture, Point
from ihlda_inference.hamiltonian.target import (
    gamma_shapes,
    log_exponents,
    log_softplus,
    log_sum,
    read_words,
    topic_masses,
)
from ihlda_inference.hamiltonian.variates import log_gamma_variates
from ihlda_inference.jit.compiling import allocating, compiled, routine
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.priors import DISCOUNT, OTHER, THETA, A, B
from ihlda_inference.state import State, as_int
from ihlda_inference.stream import Stream, log_gamma_variate, uniform


def write_parameters(state: State, mixture: Mixture, slots: np.ndarray, point: Point) -> None:
    sticks, gumbels = mixture.sticks, -log_softplus(point.base)
    for field, chosen in (("nu_gumbel", ~sticks.is_psi), ("psi_gumbel", sticks.is_psi)):
        state.nodes[field][slots[sticks.node[chosen]]] = gumbels[chosen]
    moved, levels = state.priors["family"] > OTHER, state.levels[1 : len(point.thetas) + 1]
    for kind, name, value in zip((A, B), "ab", np.exp(point.concentrations), strict=True):
        if moved[kind, 0]:
            state.head[name] = value
    np.copyto(levels["discount"], expit(point.discounts), where=moved[DISCOUNT])
    np.copyto(levels["theta"], np.exp(point.thetas), where=moved[THETA])
    refresh_tree(state)


@routine
def _draw_index(stream: Stream, cumulative: np.ndarray, length: int) -> int:
    mass, index = uniform(stream) * cumulative[length - 1], 0
    for i in range(length - 1):
        index += cumulative[i] <= mass
    return index


@compiled
def _draw_topics(state: State, slots: np.ndarray, masses: np.ndarray, h: np.ndarray) -> np.ndarray:
    """(H22). Empties the restaurants too. Returns the tokens of each topic and word."""
    tokens, cumulative = np.zeros(h.shape, np.int64), np.empty(len(h))
    for slot in slots:
        state.totals[slot].tokens = state.totals[slot].customers = state.totals[slot].tables = 0
    for row in state.rows:
        row.length = 0
    for document in range(len(state.offsets) - 1):
        for token in range(state.offsets[document], state.offsets[document + 1]):
            word, total = state.words[token], 0.0
            for topic in range(len(h)):
                total += masses[topic, document] * h[topic, word]
                cumulative[topic] = total
            topic = _draw_index(state.stream, cumulative, len(h))
            state.topics[token] = slots[topic]
            state.totals[slots[topic]].tokens += 1
            tokens[topic, word] += 1
    return tokens


@allocating
def _stirling_ratios(d: float, most: int) -> np.ndarray:
    """[c, t] Z(c, t − 1) / Z(c, t), by dividing (H24) at t − 1 by (H24) at t."""
    ratios = np.empty((most + 1, most + 1))
    for c in range(most):
        old, new = ratios[c], ratios[c + 1]
        new[1] = 0.0
        for t in range(2, c + 1):
            new[t] = old[t] * (old[t - 1] + c - (t - 1) * d) / (old[t] + c - t * d)
        if c > 0:
            new[c + 1] = old[c] + c - c * d
    return ratios


@routine
def _draw_table_count(stream: Stream, ratios: np.ndarray, c: int, log_x: float, work: np.ndarray) -> int:
    """(H25), with x = d·M·G. The weights are built outwards from their peak, lest they overflow."""
    x, peak, total = math.exp(log_x), 1, 0.0
    while peak < c and ratios[c, peak + 1] < x:
        peak += 1
    work[peak - 1] = 1.0
    for t in range(peak, 1, -1):
        work[t - 2] = work[t - 1] * ratios[c, t] / x
    for t in range(peak + 1, c + 1):
        work[t - 1] = work[t - 2] * x / ratios[c, t]
    for i in range(c):
        total += work[i]
        work[i] = total
    return _draw_index(stream, work, c) + 1


@routine
def _draw_sizes(stream: Stream, ratios: np.ndarray, d: float, c: int, t: int, work: np.ndarray) -> None:
    """Into `work[0]`. Decides by (H24), backwards, who opened a table, then seats the others forwards."""
    sizes, opened = work[0], work[1]
    for before in range(c - 1, 0, -1):
        ratio = ratios[before, t] if t <= before else 0.0
        opened[before] = t > before or uniform(stream) * (ratio + before - t * d) < ratio
        t -= opened[before]
    sizes[0] = 1
    for before in range(1, c):
        if opened[before]:
            sizes[t], t = 1, t + 1
            continue
        mass, table = uniform(stream) * (before - t * d) - (sizes[0] - d), 0
        while mass >= 0 and table < t - 1:
            table += 1
            mass -= sizes[table] - d
        sizes[table] += 1


@compiled
def _seat_restaurant(
    state: State, slot: int, customers: np.ndarray, log_partial_masses: np.ndarray
) -> np.ndarray:
    """`log_partial_masses` is log(Y^(1 − d)·G) by word. Returns each word's number of tables."""
    d, theta, stream = state.nodes[slot].discount, state.nodes[slot].theta, state.stream
    most = total = 0
    for c in customers:
        most, total = max(most, c), total + c
    ratios, tables = _stirling_ratios(d, most), np.zeros(len(customers), np.int64)
    weights, work = np.empty(most), np.empty((2, most), np.int64)
    log_factor = math.log(d) + d * log_gamma_variate(stream, theta + total)  # d·(λS)^d, by (H8)
    for word, c in enumerate(customers):
        if c > 0:
            tables[word] = _draw_table_count(
                stream, ratios, c, log_factor + log_partial_masses[word], weights
            )
            _draw_sizes(stream, ratios, d, c, tables[word], work)
            cell = find_or_open_cell(state, slot, word)
            for table in range(tables[word]):
                open_table(state, cell, word, as_int(work[0, table]))
    return tables


def draw_tokens(state: State, mixture: Mixture, slots: np.ndarray, point: Point) -> None:
    """Children first, since their tables are customers of the parent."""
    words, first = read_words(mixture, point), mixture.first_restaurant
    customers = _draw_topics(state, slots, topic_masses(mixture, point), np.exp(words.log_h))
    # Y by (H6), and all of (H23) but its factor (λS)^d
    log_y = log_gamma_variates(state.stream, gamma_shapes(words)) - log_sum(
        log_exponents(words, point.angles)
    )
    log_partial_masses = ((1 - words.discount) * log_y)[:, None] + words.log_above
    for topic in reversed(range(first, len(slots))):
        tables = _seat_restaurant(state, slots[topic], customers[topic], log_partial_masses[topic - first])
        if topic > 0:
            customers[mixture.parents[topic]] += tables
