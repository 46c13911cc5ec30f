"""The collapsed Gibbs sweep: each token's topic and seating are drawn together, given all else.

A token's new tables form a chain up from its topic that ends at a host: an old table of the same word, or the
base distribution. The host is drawn first, from the restaurants that serve the word; then the topic, at or
below the host, with weights that do not depend on the word. So a token costs what its word occupies.
The draw of the host is Metropolised, so that tokens move more often than a plain draw would let them.
The equations are those of `inference/README.md`.
"""

import math

import numpy as np

from ihlda_inference.cells import MISSING, prefetch_row, refresh_weights
from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.nodes import can_add_child, refresh_tree
from ihlda_inference.restaurants import sit_down, stand_up
from ihlda_inference.state import NONE, ROOT, State, as_int
from ihlda_inference.steps import SweepInfo
from ihlda_inference.stream import uniform
from ihlda_inference.urns import add_child_urn, close_document, count_token, open_document, prepare_urns

TOKENS_PER_NODE_BETWEEN_REFRESHES = 100
TIE_BREAK = 0.6
"""The constant of (S14). Without it, a token would alternate for ever between two hosts of equal weight."""


@inline
def unassign_token(state: State, token: int) -> None:
    """The token must have left its restaurant already."""
    topic = as_int(state.topics[np.uint64(token)])
    state.totals[np.uint64(topic)].tokens -= 1
    count_token(state, topic, -1)


@inline
def assign_token(state: State, token: int, topic: int) -> None:
    """The token must be seated already."""
    state.topics[np.uint64(token)] = topic
    state.totals[np.uint64(topic)].tokens += 1
    count_token(state, topic, 1)


@inline
def weigh_hosts(state: State, word: int, cumulative: np.ndarray) -> float:
    """Running totals of (S10) from 0, over the word's cells and then the base distribution; returns (S11)."""
    routes, row = state.routes, state.rows[np.uint64(word)]
    routes[ROOT].through = routes[ROOT].onward  # a unigram root has no cell to set it
    cumulative[0], total, start = 0.0, 0.0, as_int(row.start)
    for i in range(as_int(row.length)):
        cell = state.cells[np.uint64(start + i)]
        route = routes[cell.node]
        # reach = above · share by (S4), and weight = share · m · (c − d·t) / (θ + C)
        above, weight = routes[route.parent].through, route.hosting * cell.weight
        route.through = above * route.onward
        total += above * weight
        cumulative[np.uint64(i + 1)] = total
    total += state.urns[ROOT].message * state.base[np.uint64(word)]
    cumulative[np.uint64(row.length + 1)] = total
    return total


@inline
def could_leave(threshold: float, own: float, others: float) -> bool:
    """Whether (S14) can accept any proposal, given a uniform number. If not, none need be drawn."""
    return threshold * max(own, TIE_BREAK * (own + others)) < others


@inline
def accepts(threshold: float, own: float, others: float, proposed: float) -> bool:
    """The rest of (S14), for a proposal of that weight."""
    return threshold * (own + others - proposed) < others


@inline
def draw_host(state: State, word: int, old_host: int, cumulative: np.ndarray) -> tuple[int, float]:
    """The host's cell, MISSING for the base distribution; and p(word). Accepts another host by (S14)."""
    total, row = weigh_hosts(state, word, cumulative), state.rows[np.uint64(word)]
    old = old_host - as_int(row.start) if old_host != MISSING else as_int(row.length)
    before = cumulative[np.uint64(old)]
    own, threshold = cumulative[np.uint64(old + 1)] - before, uniform(state.stream)
    if not could_leave(threshold, own, total - own):
        return old_host, total
    mass = uniform(state.stream) * (total - own)
    mass += own * (mass >= before)
    new = 0
    for i in range(row.length):  # counted rather than searched: no branch to mispredict
        new += cumulative[np.uint64(i + 1)] <= mass
    proposed = cumulative[np.uint64(new + 1)] - cumulative[np.uint64(new)]
    if not accepts(threshold, own, total - own, proposed):
        return old_host, total
    return (row.start + new if new < row.length else MISSING), total


@routine
def draw_unrepresented(state: State, parent: int) -> int:
    """Retrospective sampling: breaks sticks from the prior until the token takes a child and stops."""
    while True:
        child = add_child_urn(state, parent)
        if math.log(uniform(state.stream)) < state.nodes[child].log_psi:
            if math.log(uniform(state.stream)) < state.nodes[child].log_nu:
                return child
            parent = child


@inline
def draw_topic_below(state: State, node: int) -> int:
    """A topic at or below the host, with the weight (S8). Each turn of the loop draws from (S12)."""
    nodes = state.nodes
    while True:
        urn = state.urns[np.uint64(node)]
        if urn.descend == 0:
            return node
        mass = uniform(state.stream) * (urn.stop + urn.descend * urn.incoming) - urn.stop
        if mass < 0:
            return node
        mass /= urn.descend
        child = nodes[node].first_child
        while child != NONE and mass >= state.urns[child].message:
            mass -= state.urns[child].message
            child = nodes[child].next_sibling
        if child != NONE:
            node = child
        elif can_add_child(state, node):
            return draw_unrepresented(state, node)
        else:  # rounding carried the draw past the last child, and it is made again
            _add_up_messages(state, node)


@routine
def _add_up_messages(state: State, node: int) -> None:
    """For a tiny b, the rounding error that `incoming` has gathered can outweigh all that it stands for."""
    nodes = state.nodes
    total, child = 0.0, nodes[node].first_child
    while child != NONE:
        total, child = total + state.urns[child].message, nodes[child].next_sibling
    if not math.isfinite(total * state.urns[node].descend):
        raise FloatingPointError("a topic's probability is not finite: a or b is too near 0")
    state.urns[node].incoming = total


@inline
def redraw_token(state: State, token: int, cumulative: np.ndarray) -> float:
    """Returns the probability of the token's word given all the other tokens: (S11)."""
    word = as_int(state.words[np.uint64(token)])
    # 1. Remove the token.
    old_host = stand_up(state, as_int(state.topics[np.uint64(token)]), word)
    unassign_token(state, token)
    # 2. Draw its host by (S10) and (S14), and 3. its topic by (S12).
    host, probability = draw_host(state, word, old_host, cumulative)
    topic = draw_topic_below(state, ROOT if host == MISSING else as_int(state.cells[np.uint64(host)].node))
    # 4. Seat it by (S13).
    sit_down(state, topic, word, old_host, host)
    assign_token(state, token, topic)
    return probability


@routine
def redraw_document(state: State, document: int, cumulative: np.ndarray) -> float:
    log_probability, product = 0.0, 1.0
    open_document(state, document)
    for turn in range(state.offsets[document], state.offsets[document + 1]):
        upcoming = state.order[np.uint64(min(turn + 1, len(state.order) - 1))]
        prefetch_row(state, as_int(state.words[upcoming]))
        product *= redraw_token(state, as_int(state.order[np.uint64(turn)]), cumulative)
        if product < 1e-100:
            log_probability, product = log_probability + math.log(product), 1.0
    close_document(state, document)
    return log_probability + math.log(product)


@compiled
def sweep(state: State) -> float:
    """Redraws every token. Returns Σ log p(word | all other tokens) along the way."""
    refresh_tree(state)
    refresh_weights(state)
    cumulative = np.empty(len(state.nodes) + 1)
    log_probability, next_refresh = 0.0, 0
    for document in range(len(state.offsets) - 1):
        if state.offsets[document] >= next_refresh:
            prepare_urns(state)
            next_refresh = state.offsets[document] + TOKENS_PER_NODE_BETWEEN_REFRESHES * state.head[0].n_nodes
        log_probability += redraw_document(state, document, cumulative)
    return log_probability


def gibbs_step(state: State) -> SweepInfo:
    return SweepInfo(sweep(state))


@compiled
def token_log_predictives(state: State) -> np.ndarray:
    """A sweep that keeps log p(word | all other tokens) for each token: the pointwise log-likelihood."""
    refresh_tree(state)
    refresh_weights(state)
    prepare_urns(state)
    cumulative, values = np.empty(len(state.nodes) + 1), np.empty(len(state.words), np.float32)
    for document in range(len(state.offsets) - 1):
        open_document(state, document)
        for token in range(state.offsets[document], state.offsets[document + 1]):
            values[token] = math.log(redraw_token(state, token, cumulative))
        close_document(state, document)
    return values
