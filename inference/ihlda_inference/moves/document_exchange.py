"""Within one document, two topics exchange all their tokens.

When a·R or b is small a document gives a topic nearly all or nothing, and single tokens cannot cross the gap.
"""

import math

from ihlda_inference.cells import undo_journal
from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.restaurants import seat, withdraw
from ihlda_inference.state import NONE, ROOT, Record, State, as_int
from ihlda_inference.steps import MoveInfo
from ihlda_inference.stream import integer, uniform
from ihlda_inference.urns import (
    add_child_urn,
    close_document,
    count_token,
    open_document,
    prepare_urns,
    topic_probability,
)

SHARE_OF_DOCUMENTS = 0.25  # an attempt in every document would cost as much as a sweep


@routine
def _draw_from_base_tree(state: State) -> int:
    nodes, node = state.nodes, ROOT
    while math.log(uniform(state.stream)) >= nodes[node].log_nu:
        child = nodes[node].first_child
        while True:
            if child == NONE:
                child = add_child_urn(state, node)
            if math.log(uniform(state.stream)) < nodes[child].log_psi:
                break
            child = nodes[child].next_sibling
        node = child
    return node


@inline
def _log_pi(node: Record) -> float:
    return node.log_nu + node.log_r + node.log_length


@routine
def _attempt(state: State, start: int, end: int) -> bool:
    """(S29). The first topic is that of a random token, which would choose the second on the way back."""
    nodes, topics = state.nodes, state.topics
    first, second = as_int(topics[start + integer(state.stream, end - start)]), _draw_from_base_tree(state)
    if first == second:
        return False
    state.head[0].journal_used = 0
    log_ratio = _log_pi(nodes[first]) - _log_pi(nodes[second])
    for token in range(end - 1, start - 1, -1):
        topic = as_int(topics[token])
        if topic == first or topic == second:  # noqa: SIM109
            word_probability = withdraw(state, topic, as_int(state.words[token]))
            count_token(state, topic, -1)
            log_ratio -= math.log(word_probability * topic_probability(state, topic))
    for token in range(start, end):
        if topics[token] == first or topics[token] == second:
            topic = first + second - topics[token]
            log_ratio += math.log(
                topic_probability(state, topic) * seat(state, topic, as_int(state.words[token]))
            )
            count_token(state, topic, 1)

    surplus = state.urns[first].stops - state.urns[second].stops
    if not math.log(uniform(state.stream)) < log_ratio:  # so that a NaN is rejected
        undo_journal(state)
        count_token(state, first, -surplus)
        count_token(state, second, surplus)
        return False
    state.head[0].journal_used = -1
    state.totals[first].tokens += surplus
    state.totals[second].tokens -= surplus
    for token in range(start, end):
        if topics[token] == first or topics[token] == second:
            topics[token] = first + second - topics[token]
    return True


@compiled
def _exchange_in_documents(state: State) -> tuple[int, int]:
    refresh_tree(state)
    prepare_urns(state)
    attempts = accepted = 0
    for document in range(len(state.offsets) - 1):
        start, end = state.offsets[document], state.offsets[document + 1]
        if end > start and uniform(state.stream) < SHARE_OF_DOCUMENTS:
            open_document(state, document)
            attempts, accepted = attempts + 1, accepted + _attempt(state, start, end)
            close_document(state, document)
    return attempts, accepted


def exchange_in_documents(state: State) -> MoveInfo:
    return MoveInfo("document_exchange", *_exchange_in_documents(state))
