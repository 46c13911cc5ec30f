"""The poster's token sampler: slice sampling of (S7), with a binary search over the unit interval.

The document's π̂ lies on the interval in tree order: a node, then its children's subtrees from left to right.
Points are measured outwards from the edges of the old topic, not from 0. The bracket closes in on that topic,
where such offsets keep their relative precision, so it can get narrower than floats resolve near ½.
"""

from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.nodes import can_add_child, refresh_tree
from ihlda_inference.restaurants import seat, unseat, word_probability
from ihlda_inference.state import NONE, ROOT, State, as_int
from ihlda_inference.stream import uniform
from ihlda_inference.tokens.gibbs import assign_token, unassign_token
from ihlda_inference.urns import (
    add_child_urn,
    close_document,
    open_document,
    prepare_urns,
    reach_probability,
)


@inline
def _unit(state: State, node: int) -> float:
    """The length of interval that one unit of `share` gives a child of this node."""
    return reach_probability(state, node) * state.urns[node].descend


@routine
def lengths_around(state: State, topic: int) -> tuple[float, float, float]:
    """The lengths left of the topic, of the topic, and right of it. Each is a sum, never a difference."""
    nodes, b = state.nodes, state.head[0].b
    urn = state.urns[topic]
    left, own, right = 0.0, urn.stop, urn.descend * (urn.subtree - urn.stops + b)
    while topic != ROOT:
        parent, share = state.urns[nodes[topic].parent], state.urns[topic].share
        before, after, sibling = 0.0, parent.b_rest, nodes[nodes[topic].parent].first_child
        while sibling != NONE:
            if nodes[sibling].position < nodes[topic].position:
                before += state.urns[sibling].share
            elif sibling != topic:
                after += state.urns[sibling].share
            sibling = nodes[sibling].next_sibling
        left = parent.stop + parent.descend * (before + share * left)
        own *= parent.descend * share
        right = parent.descend * (after + share * right)
        topic = nodes[topic].parent
    return left, own, right


@routine
def topic_to_the_right(state: State, topic: int, offset: float) -> int:
    """The topic at `offset` past the right edge of `topic`; NONE if rounding carries it off the end."""
    nodes = state.nodes
    parent, child, unit = topic, nodes[topic].first_child, _unit(state, topic)
    while True:
        if child == NONE and offset < unit * state.urns[parent].b_rest and can_add_child(state, parent):
            child = add_child_urn(state, parent)
        if child == NONE:  # past the parent's last child: go on after the parent
            if parent == ROOT:
                return NONE
            offset = max(offset - unit * state.urns[parent].b_rest, 0.0)
            parent, child = nodes[parent].parent, nodes[parent].next_sibling
            unit = _unit(state, parent)
            continue
        length = unit * state.urns[child].share
        if offset >= length:
            offset -= length
            child = nodes[child].next_sibling
        elif offset < length * state.urns[child].stop:
            return child
        else:
            offset -= length * state.urns[child].stop
            parent, child, unit = child, nodes[child].first_child, length * state.urns[child].descend


@routine
def topic_to_the_left(state: State, topic: int, offset: float) -> int:
    """The topic at `offset` before the left edge of `topic`, which is not the root."""
    nodes = state.nodes
    parent, child = nodes[topic].parent, nodes[topic].previous_sibling
    unit = _unit(state, parent)
    while True:
        if child == NONE:  # before the first child lies the parent's own interval
            offset -= reach_probability(state, parent) * state.urns[parent].stop
            if offset < 0 or parent == ROOT:
                return parent
            parent, child = nodes[parent].parent, nodes[parent].previous_sibling
            unit = _unit(state, parent)
        elif offset >= unit * state.urns[child].share:
            offset -= unit * state.urns[child].share
            child = nodes[child].previous_sibling
        else:  # enter the subtree at its right end, where the unbroken rest lies
            parent, unit = child, unit * state.urns[child].share * state.urns[child].descend
            while offset < unit * state.urns[parent].b_rest and can_add_child(state, parent):
                add_child_urn(state, parent)
            offset = max(offset - unit * state.urns[parent].b_rest, 0.0)
            child = nodes[parent].last_child


@routine
def slice_topic(state: State, old: int, word: int) -> int:
    height = uniform(state.stream) * word_probability(state, old, word)
    left, own, right = lengths_around(state, old)
    while True:
        # The side first, then the point within it, so that a short side is not rounded away.
        side = uniform(state.stream) * (left + own + right)
        if side < left:
            left *= uniform(state.stream)
            topic = topic_to_the_left(state, old, left)
        elif side < left + right:
            right *= uniform(state.stream)
            topic = topic_to_the_right(state, old, right)
        else:
            return old
        if topic != NONE and word_probability(state, topic, word) > height:
            return topic


@routine
def _slice_document(state: State, document: int) -> None:
    open_document(state, document)
    for token in range(state.offsets[document], state.offsets[document + 1]):
        word, old = as_int(state.words[token]), as_int(state.topics[token])
        unseat(state, old, word)
        unassign_token(state, token)
        topic = slice_topic(state, old, word)
        seat(state, topic, word)
        assign_token(state, token, topic)
    close_document(state, document)


@compiled
def slice_sweep(state: State) -> None:
    refresh_tree(state)
    prepare_urns(state)
    for document in range(len(state.offsets) - 1):
        _slice_document(state, document)
