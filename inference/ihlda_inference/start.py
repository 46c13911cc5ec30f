"""Where a chain starts. Each document gets a path down the tree, and each token a level of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ihlda_inference.clustering import Seed, Seeding, document_paths, embed, word_counts
from ihlda_inference.convert import represent_paths, set_hyperparameters
from ihlda_inference.density import count_documents
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.priors import N_QUANTILES, prior_quantiles
from ihlda_inference.restaurants import seat
from ihlda_inference.state import State, as_int
from ihlda_inference.sticks.fitted import fit_all_sticks
from ihlda_inference.storage import DEFAULT_MAX_NODES, apply_step, empty_state
from ihlda_inference.stream import new_stream
from ihlda_models.draw import Documents
from ihlda_models.hyperparameters import HYPERPARAMETERS, SETTABLE
from ihlda_models.spec import ModelSpec

STARTS = ("clusters", "random")
STRAYS = 0.3
"""The share of tokens that take another document's path. A long document is slow to leave a single one."""


def start_state(
    spec: ModelSpec,
    documents: Documents,
    init: str,
    seed: np.random.SeedSequence,
    max_nodes: int = DEFAULT_MAX_NODES,
    seed_words: Sequence[Seed] = (),
    vacant: int = 0,
) -> State:
    rng = np.random.default_rng(seed)
    features = embed(word_counts(documents), rng) if init == "clusters" else None
    hyperparameters = {name: _starting_value(spec, name, rng) for name in HYPERPARAMETERS}
    seeding = Seeding(word_counts(documents), seed_words) if seed_words and features is not None else None
    turns = document_paths(spec, len(documents), features, rng, seeding, vacant)
    state = empty_state(spec, documents, new_stream(int(rng.integers(2**63))), max_nodes)
    n_levels = state.head["n_levels"][0]  # an unbounded tree starts with the root's level alone
    set_hyperparameters(state, {name: np.ravel(value)[:n_levels] for name, value in hyperparameters.items()})
    steps = (_random_steps if features is None else steps_by_word)(documents, turns, rng)
    followed = np.repeat(np.arange(len(documents)), np.diff(documents.offsets))
    strays = rng.random(len(followed)) < STRAYS
    followed[strays] = rng.choice(followed, strays.sum())
    return apply_step(state, lambda fresh: place_tokens(fresh, turns, followed, steps))[0]


def _starting_value(spec: ModelSpec, name: str, rng: np.random.Generator) -> ArrayLike:
    """A draw from the middle half of the prior, but from a vague one no less than a fixed value may be."""
    if name in spec.held:
        return spec.held[name]
    quantiles = prior_quantiles(spec, name)
    value = quantiles[rng.integers(N_QUANTILES // 4, 3 * N_QUANTILES // 4)]
    return np.maximum(value, np.minimum(SETTABLE[name].least, quantiles[-1]))


def _random_steps(documents: Documents, turns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n_levels = np.repeat((turns >= 0).sum(axis=0) + 1, np.diff(documents.offsets))
    return (rng.random(len(n_levels)) * n_levels).astype(int)


def steps_by_word(documents: Documents, turns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Levels get as many tokens as by chance, but a node keeps the words that its children have in common.

    From random levels, a chain takes hundreds of iterations to carry those words up.
    """
    document_of = np.repeat(np.arange(len(documents)), np.diff(documents.offsets))
    path_lengths, steps = (turns >= 0).sum(axis=0), np.zeros(len(document_of), int)
    pending = [(0, np.arange(len(steps)))]
    while pending:
        step, tokens = pending.pop()
        steps_left = path_lengths[document_of[tokens]] - step
        if steps_left.any():
            children = turns[step, document_of[tokens]]
            urge = rng.random(len(tokens)) * _excess(children, documents.words[tokens], documents.n_words)
            passes = urge >= np.quantile(urge, np.mean(1 / (steps_left + 1)))
            steps[tokens[passes]] += 1
            pending += [(step + 1, tokens[passes & (children == child)]) for child in np.unique(children)]
    return steps


def _excess(children: np.ndarray, words: np.ndarray, n_words: int) -> np.ndarray:
    """For each token, its word's frequency in its child over the least among the siblings."""
    counts = sparse.coo_array((np.ones(len(words)), (children, words)), (children.max() + 1, n_words))
    frequencies = (counts.toarray() + 0.5) / (counts.sum(axis=1)[:, None] + 0.5 * n_words)
    return (frequencies / frequencies.min(axis=0))[children, words]


def place_tokens(state: State, turns: np.ndarray, followed: np.ndarray, steps: np.ndarray) -> None:
    """Fills an empty state. Each token goes its steps down the path of the document that it follows."""
    refresh_tree(state)
    distinct, numbers = np.unique(turns.T, axis=0, return_inverse=True)
    paths = [tuple(path[path >= 0].tolist()) for path in distinct]
    slots = represent_paths(state, paths)
    on_the_way = np.array([[slots[path[:end]] for end in range(len(turns) + 1)] for path in paths])
    state.topics[:] = on_the_way[numbers.ravel()[followed], steps]
    seat_all_tokens(state)
    fit_all_sticks(state, count_documents(state))


@compiled
def seat_all_tokens(state: State) -> None:
    for token in range(len(state.words)):
        topic = as_int(state.topics[token])
        seat(state, topic, as_int(state.words[token]))
        state.totals[topic].tokens += 1
