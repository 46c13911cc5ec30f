"""Exact moves that change many tokens at once. `inference/README.md` derives each."""

from collections.abc import Sequence

from ihlda_inference.hamiltonian.step import HAMILTONIAN as HAMILTONIAN
from ihlda_inference.hamiltonian.step import hamiltonian_move
from ihlda_inference.moves.document_exchange import exchange_in_documents
from ihlda_inference.moves.pairs import TreeMove
from ihlda_inference.moves.seating import SEATING as SEATING
from ihlda_inference.moves.seating import seating_move
from ihlda_inference.moves.sibling_swap import swap_siblings
from ihlda_inference.moves.subtree_exchange import propose_subtree_exchange
from ihlda_inference.moves.table_hopping import TABLE_HOPPING as TABLE_HOPPING
from ihlda_inference.moves.table_hopping import table_hopping
from ihlda_inference.moves.topics import propose_split_or_merge, propose_topic_exchange
from ihlda_inference.steps import Step

MOVES: dict[str, Step] = {
    "subtree_exchange": TreeMove("subtree_exchange", propose_subtree_exchange, attempts=3),
    "topic_exchange": TreeMove("topic_exchange", propose_topic_exchange),
    "split_merge": TreeMove("split_merge", propose_split_or_merge),
    "document_exchange": exchange_in_documents,
    "sibling_swap": swap_siblings,
}
"""The moves on the tree, which suit every tree and corpus."""
ALL_MOVES = MOVES | {SEATING: seating_move, HAMILTONIAN: hamiltonian_move, TABLE_HOPPING: table_hopping}

EVERY_ITERATION = ("sibling_swap", HAMILTONIAN, TABLE_HOPPING)
OWN_PERIODS = dict.fromkeys(EVERY_ITERATION, 1) | {SEATING: 8}
PERIODS_BESIDE_HOPPING = OWN_PERIODS | {SEATING: 1}  # an iteration is longer, and d and θ must keep up
SMALL_CORPUS = 40_000  # tokens
LONGEST_PERIOD = 30


def moves_due(moves: Sequence[str | Step], iteration: int, n_tokens: int) -> list[Step]:
    """On a large corpus a move costs more and is accepted less often, so there the moves take turns.

    The schedule does not depend on the state. All run in the first iteration, and a user's own steps always.
    """
    period = min(max(n_tokens**2 // SMALL_CORPUS**2, 1), LONGEST_PERIOD)
    periods = PERIODS_BESIDE_HOPPING if TABLE_HOPPING in moves else OWN_PERIODS
    return [
        ALL_MOVES[move] if isinstance(move, str) else move
        for turn, move in enumerate(moves)
        if callable(move) or iteration == 0 or (iteration + turn) % periods.get(move, period) == 0
    ]
