"""Exact moves that change many tokens at once. `inference/README.md` derives each."""

from collections.abc import Callable

from ihlda_inference.moves.document_exchange import exchange_in_documents
from ihlda_inference.moves.proposal import TreeMove
from ihlda_inference.moves.sibling_swap import swap_siblings
from ihlda_inference.moves.split_merge import propose_split_or_merge
from ihlda_inference.moves.subtree_exchange import propose_subtree_exchange
from ihlda_inference.moves.topic_exchange import propose_topic_exchange
from ihlda_inference.state import State

MOVES: dict[str, Callable[[State], dict[str, float]]] = {
    "subtree_exchange": TreeMove("subtree_exchange", propose_subtree_exchange, attempts=3),
    "topic_exchange": TreeMove("topic_exchange", propose_topic_exchange),
    "split_merge": TreeMove("split_merge", propose_split_or_merge),
    "document_exchange": exchange_in_documents,
    "sibling_swap": swap_siblings,
}
