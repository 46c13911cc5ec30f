"""Exact moves that change many tokens at once: which there are, which a fit takes, and when they run.

`inference/README.md` derives each.
"""

from collections.abc import Sequence

from ihlda_inference.moves.document_exchange import exchange_in_documents
from ihlda_inference.moves.pairs import TreeMove
from ihlda_inference.moves.seating import SEATING, seating_move
from ihlda_inference.moves.sibling_swap import SIBLING_SWAP, swap_siblings
from ihlda_inference.moves.subtree_exchange import propose_subtree_exchange
from ihlda_inference.moves.table_hopping import TABLE_HOPPING, WIDEST, can_hop, table_hopping
from ihlda_inference.moves.topics import propose_split_or_merge, propose_topic_exchange
from ihlda_inference.steps import Model, Step
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_choice

TREE_MOVES: dict[str, Step] = {
    "subtree_exchange": TreeMove("subtree_exchange", propose_subtree_exchange, attempts=3),
    "topic_exchange": TreeMove("topic_exchange", propose_topic_exchange),
    "split_merge": TreeMove("split_merge", propose_split_or_merge),
    "document_exchange": exchange_in_documents,
    SIBLING_SWAP: swap_siblings,
}
MOVES = TREE_MOVES | {SEATING: seating_move, TABLE_HOPPING: table_hopping}

OWN_PERIODS = {SIBLING_SWAP: 1, TABLE_HOPPING: 1, SEATING: 8}
PERIODS_BESIDE_HOPPING = OWN_PERIODS | {SEATING: 1}  # an iteration is longer, and d and θ must keep up
SMALL_CORPUS = 40_000  # tokens
LONGEST_PERIOD = 30


def default_moves(
    spec: ModelSpec, documents: Documents | None, init: str, holds_hyperparameters: bool
) -> list[str]:
    """After a clustered start of a large corpus, a move that reshapes the tree is hardly ever accepted."""
    has_its_shape = documents is not None and len(documents.words) >= SMALL_CORPUS and init == "clusters"
    moves = [SIBLING_SWAP] if has_its_shape else list(TREE_MOVES)
    return moves + [SEATING] * (not holds_hyperparameters) + [TABLE_HOPPING] * can_hop(spec)


def checked_moves(spec: ModelSpec, moves: Sequence[str | Step], model: Model | None) -> list[str | Step]:
    if not isinstance(moves, list | tuple):
        raise InputError(f"moves must be True, False or a list of names and steps; got {moves!r}")
    for move in moves:
        if model is not None and isinstance(move, str):
            raise InputError(
                "the built-in moves assume the standard prior of the sticks, so they cannot go with model="
            )
        if not callable(move):
            require_choice("a move", move, list(MOVES))
    if TABLE_HOPPING in moves and not can_hop(spec):
        raise InputError(
            f"the move {TABLE_HOPPING!r} needs depth=2, a width of at most {WIDEST} and a learned root"
        )
    return list(moves)


def moves_due(moves: Sequence[str | Step], iteration: int, n_tokens: int) -> list[Step]:
    """On a large corpus a move costs more and is accepted less often, so there the moves take turns.

    The schedule does not depend on the state. All run in the first iteration, and a user's own steps always.
    """
    period = min(max(n_tokens**2 // SMALL_CORPUS**2, 1), LONGEST_PERIOD)
    periods = PERIODS_BESIDE_HOPPING if TABLE_HOPPING in moves else OWN_PERIODS
    return [
        MOVES[move] if isinstance(move, str) else move
        for turn, move in enumerate(moves)
        if callable(move) or iteration == 0 or (iteration + turn) % periods.get(move, period) == 0
    ]
