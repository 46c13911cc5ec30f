"""The conditional distribution of one token, as the Gibbs sweep weighs it, for checks and lessons."""

import numpy as np

from ihlda_inference.cells import refresh_weights
from ihlda_inference.convert import draw_from_state, paths_of_slots
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.restaurants import give_up_seat, stand_up
from ihlda_inference.state import NONE, ROOT, State, as_int
from ihlda_inference.storage import copy_state
from ihlda_inference.tokens.gibbs import unassign_token, weigh_hosts
from ihlda_inference.urns import open_document, prepare_urns
from ihlda_models.draw import Draw
from ihlda_models.tree import Path


@compiled
def _weigh_without_token(state: State, document: int, token: int) -> np.ndarray:
    refresh_tree(state)
    refresh_weights(state)
    prepare_urns(state)
    open_document(state, document)
    word, cumulative = as_int(state.words[token]), np.empty(len(state.nodes) + 1)
    old_host = stand_up(state, as_int(state.topics[token]), word)
    unassign_token(state, token)
    total = weigh_hosts(state, word, cumulative)
    give_up_seat(state, old_host, word)
    return cumulative[: state.rows[word].length + 2] / total


def token_conditional(state: State, token: int) -> tuple[Draw, dict[Path, float], dict[Path, float]]:
    """One token's conditional distribution, read off the very weights that the sweep uses.

    Args:
        state: It is left as it was.
        token: The token's number, counted through all the documents.

    Returns:
        The draw with the token unseated (its entry in `topics` is still the old one), the probability of each
        represented topic, and that of each node's unrepresented children with their descendants.

    Example:
        >>> import ihlda_ppl as ih
        >>> spec = ih.ModelSpec(depth=2, width=2)
        >>> documents, draw = ih.Simulator(spec, seed=0).joint([3, 2], n_words=4)
        >>> _, topics, others = token_conditional(ih.state_from_draw(spec, documents, draw), token=0)
        >>> round(sum(topics.values()) + sum(others.values()), 9)
        1.0

    References:
        Equation (S7) of `inference/README.md`.
    """
    state = copy_state(state)
    document = int(np.searchsorted(state.offsets, token, side="right")) - 1
    hosts = np.diff(_weigh_without_token(state, document, token))
    row = state.rows[state.words[token]]
    arriving = dict(
        zip(state.cells["node"][row.start : row.start + row.length].tolist(), hosts, strict=False)
    )
    arriving[ROOT] = arriving.get(ROOT, 0.0) + hosts[-1]
    topics, unrepresented, per_message = {}, {}, {NONE: 0.0}
    for slot, path in paths_of_slots(state).items():
        urn, parent = state.urns[slot], state.nodes[slot].parent
        mass = (arriving.get(slot, 0.0) + per_message[parent] * urn.message) / (
            urn.stop + urn.descend * urn.incoming
        )
        per_message[slot] = mass * urn.descend
        topics[path], unrepresented[path] = float(mass * urn.stop), float(per_message[slot] * urn.b_rest)
    return draw_from_state(state), topics, unrepresented
