"""One document's predictive distribution over topics, kept up to date as its tokens come and go.

With the document's sticks integrated out, each node is a pair of Pólya urns, (S1) to (S3) of
`inference/README.md`. Each node also keeps m of (S9): the probability, for a token that has reached it, of
stopping there or below and of opening a new table in every restaurant below it on the way. m does not depend
on the word.
"""

import math

import numpy as np

from ihlda_inference.jit.compiling import inline, routine
from ihlda_inference.nodes import add_child, first_leaf, next_upwards
from ihlda_inference.state import NONE, ROOT, State, as_int

LEAST_LOG_CONCENTRATION = -300.0  # aR may underflow, but an empty urn must still give ν̃


@inline
def _refresh_urn(state: State, slot: int, incoming: float) -> float:
    """Returns the change in the message (S9).

    `incoming` is used last, so that the processor can start on the parent before the child is done.
    """
    at, b = np.uint64(slot), state.head[0].b
    urn, route, node, total = state.urns[at], state.routes[at], state.nodes[at], state.totals[at]
    stops, passes = urn.stops, urn.subtree - urn.stops
    # (S1) and (S2), with one division between them
    per_both = 1 / ((urn.subtree + (urn.ar_stop + urn.ar_pass)) * (passes + b))
    stop, descend = (stops + urn.ar_stop) * (passes + b) * per_both, (passes + urn.ar_pass) * per_both
    share = urn.subtree + urn.b_phi if slot != ROOT else 1.0  # (S3)
    per_customer = share / (node.theta + total.customers)
    per_new_table = per_customer * (node.theta + node.discount * total.tables)  # share · g, by (S5)
    m, old_message = stop + descend * incoming, urn.message  # (S9)
    urn.stop, urn.descend, urn.share = stop, descend, share
    urn.incoming, urn.message = incoming, m * per_new_table
    route.onward, route.hosting = share * descend, m * per_customer
    return m * per_new_table - old_message


@routine
def _prepare_urn(state: State, node: int) -> None:
    """Fills a node's caches from its sticks and its children's caches."""
    nodes, head, record, urn = state.nodes, state.head[0], state.nodes[node], state.urns[node]
    log_ar = max(math.log(head.a) + record.log_r, LEAST_LOG_CONCENTRATION)
    urn.ar_stop, urn.ar_pass = math.exp(log_ar + record.log_nu), math.exp(log_ar + record.log_pass)
    urn.b_phi = head.b * math.exp(record.log_phi)
    urn.b_rest = head.b * math.exp(nodes[record.last_child].log_rest)
    incoming, child = urn.b_rest, record.first_child
    while child != NONE:
        incoming, child = incoming + state.urns[child].message, nodes[child].next_sibling
    state.routes[node].parent = record.parent
    _refresh_urn(state, node, incoming)


@routine
def prepare_urns(state: State) -> None:
    """Fills every node's caches. This also clears the rounding error that `incoming` gathers."""
    state.routes[NONE].through = 1.0
    node = first_leaf(state.nodes, ROOT)
    while node != NONE:
        _prepare_urn(state, node)
        node = next_upwards(state.nodes, node)


@routine
def add_child_urn(state: State, parent: int) -> int:
    """Represents one more child. Its mass comes out of the unbroken rest, so nothing above changes."""
    child = add_child(state, parent)
    _prepare_urn(state, child)
    state.urns[parent].b_rest = state.head[0].b * math.exp(state.nodes[child].log_rest)
    return child


@inline
def count_token(state: State, topic: int, change: int) -> None:
    """Adds `change` tokens at the topic to the document's urns, and updates the caches up to the root."""
    gain = 0.0
    state.urns[np.uint64(topic)].stops += change
    while topic != NONE:
        urn = state.urns[np.uint64(topic)]
        urn.subtree += change
        gain, topic = _refresh_urn(state, topic, urn.incoming + gain), state.nodes[np.uint64(topic)].parent


@routine
def open_document(state: State, document: int) -> None:
    """Counts the document's tokens in, one topic at a time. `through` serves as the tally."""
    routes, topics = state.routes, state.topics[state.offsets[document] : state.offsets[document + 1]]
    for topic in topics:
        routes[np.uint32(topic)].through = 0.0
    for topic in topics:
        routes[np.uint32(topic)].through += 1.0
    for topic in topics:
        if state.urns[np.uint32(topic)].stops == 0:
            count_token(state, as_int(topic), as_int(routes[topic].through))


@routine
def close_document(state: State, document: int) -> None:
    for topic in state.topics[state.offsets[document] : state.offsets[document + 1]]:
        if state.urns[topic].stops > 0:
            count_token(state, as_int(topic), -state.urns[topic].stops)


@inline
def reach_probability(state: State, node: int) -> float:
    """reach in (S4): the probability that the document's next token is at or below the node."""
    nodes, probability = state.nodes, 1.0
    while node != ROOT:
        probability *= state.urns[node].share * state.urns[nodes[node].parent].descend
        node = nodes[node].parent
    return probability


@inline
def topic_probability(state: State, node: int) -> float:
    """π̂ in (S4): the probability that the document's next token has this topic."""
    return reach_probability(state, node) * state.urns[node].stop
