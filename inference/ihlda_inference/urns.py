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
from ihlda_inference.state import NONE, ROOT, Record, State, as_int

LEAST_LOG_CONCENTRATION = -300.0  # aR may underflow, but an empty urn must still give ν̃


@inline
def _refresh_urn(state: State, slot: int, incoming: float) -> float:
    """Returns the change in the message (S9).

    `incoming` is used last, so that the processor can start on the parent before the child is done.
    """
    node, route, b = state.nodes[np.uint64(slot)], state.routes[np.uint64(slot)], state.head[0].b
    stops, passes = node.document_stops, node.document_subtree - node.document_stops
    # (S1) and (S2), with one division between them
    per_both = 1 / ((node.document_subtree + (node.ar_stop + node.ar_pass)) * (passes + b))
    stop, descend = (stops + node.ar_stop) * (passes + b) * per_both, (passes + node.ar_pass) * per_both
    share = node.document_subtree + node.b_phi if slot != ROOT else 1.0  # (S3)
    per_customer = share / (node.theta + node.customers)
    per_new_table = per_customer * (node.theta + node.discount * node.tables)  # share · g, by (S5)
    m, old_message = stop + descend * incoming, node.message  # (S9)
    node.stop, node.descend, node.share = stop, descend, share
    node.incoming, node.message = incoming, m * per_new_table
    route.onward, route.hosting = share * descend, m * per_customer
    return m * per_new_table - old_message


@routine
def _prepare_urn(state: State, node: int) -> None:
    """Fills a node's caches from its sticks and its children's caches."""
    nodes, head, record = state.nodes, state.head[0], state.nodes[node]
    log_ar = max(math.log(head.a) + record.log_r, LEAST_LOG_CONCENTRATION)
    record.ar_stop, record.ar_pass = math.exp(log_ar + record.log_nu), math.exp(log_ar + record.log_pass)
    record.b_phi = head.b * math.exp(record.log_phi)
    record.b_rest = head.b * math.exp(nodes[record.last_child].log_rest)
    incoming, child = record.b_rest, record.first_child
    while child != NONE:
        incoming, child = incoming + nodes[child].message, nodes[child].next_sibling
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
    state.nodes[parent].b_rest = state.head[0].b * math.exp(state.nodes[child].log_rest)
    return child


@inline
def count_token(state: State, topic: int, change: int) -> None:
    """Adds `change` tokens at the topic to the document's urns, and updates the caches up to the root."""
    nodes, gain = state.nodes, 0.0
    nodes[np.uint64(topic)].document_stops += change
    while topic != NONE:
        node = nodes[np.uint64(topic)]
        node.document_subtree += change
        gain, topic = _refresh_urn(state, topic, node.incoming + gain), node.parent


@routine
def open_document(state: State, document: int) -> None:
    """Counts the document's tokens in, one topic at a time. `through` serves as the tally."""
    routes, topics = state.routes, state.topics[state.offsets[document] : state.offsets[document + 1]]
    for topic in topics:
        routes[np.uint32(topic)].through = 0.0
    for topic in topics:
        routes[np.uint32(topic)].through += 1.0
    for topic in topics:
        if state.nodes[np.uint32(topic)].document_stops == 0:
            count_token(state, as_int(topic), as_int(routes[topic].through))


@routine
def close_document(state: State, document: int) -> None:
    for topic in state.topics[state.offsets[document] : state.offsets[document + 1]]:
        if state.nodes[topic].document_stops > 0:
            count_token(state, as_int(topic), -state.nodes[topic].document_stops)


@inline
def reach_probability(nodes: Record, node: int) -> float:
    """reach in (S4): the probability that the document's next token is at or below the node."""
    probability = 1.0
    while node != ROOT:
        probability *= nodes[node].share * nodes[nodes[node].parent].descend
        node = nodes[node].parent
    return probability


@inline
def topic_probability(nodes: Record, node: int) -> float:
    """π̂ in (S4): the probability that the document's next token has this topic."""
    return reach_probability(nodes, node) * nodes[node].stop
