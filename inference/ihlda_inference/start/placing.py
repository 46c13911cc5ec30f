"""Where a chain starts. Each document gets a path down the tree, and each token a level of it."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ihlda_inference.convert import represent_paths, set_hyperparameters
from ihlda_inference.density import count_documents
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.priors import N_QUANTILES, prior_quantiles
from ihlda_inference.restaurants import seat
from ihlda_inference.start.clustering import Seed, Seeding, document_paths, embed, word_counts
from ihlda_inference.state import State, as_int
from ihlda_inference.sticks.fitted import fit_all_sticks
from ihlda_inference.storage import DEFAULT_MAX_NODES, apply_step, empty_state
from ihlda_inference.stream import new_stream
from ihlda_models.draw import Documents
from ihlda_models.hyperparameters import HYPERPARAMETERS, SETTABLE
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path

STARTS = ("clusters", "random")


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
    return state_from_features(spec, documents, features, hyperparameters, rng, max_nodes, seeding, vacant)


def state_from_features(
    spec: ModelSpec,
    documents: Documents,
    features: np.ndarray | None,
    hyperparameters: Mapping[str, Any],
    rng: np.random.Generator,
    max_nodes: int,
    seeding: Seeding | None = None,
    vacant: int = 0,
) -> State:
    paths = document_paths(spec, len(documents), features, rng, seeding, vacant)
    state = empty_state(spec, documents, new_stream(int(rng.integers(2**63))), max_nodes)
    n_levels = state.head["n_levels"][0]  # an unbounded tree starts with the root's level alone
    set_hyperparameters(state, {name: np.ravel(value)[:n_levels] for name, value in hyperparameters.items()})
    steps = (_random_steps if features is None else steps_by_word)(documents, paths, rng)
    return apply_step(state, lambda fresh: place_tokens(fresh, paths, steps))[0]


def _starting_value(spec: ModelSpec, name: str, rng: np.random.Generator) -> ArrayLike:
    """A draw from the middle half of the prior, but from a vague one no less than a fixed value may be."""
    if name in spec.held:
        return spec.held[name]
    quantiles = prior_quantiles(spec, name)
    value = quantiles[rng.integers(N_QUANTILES // 4, 3 * N_QUANTILES // 4)]
    return np.maximum(value, np.minimum(SETTABLE[name].least, quantiles[-1]))


def _random_steps(documents: Documents, paths: list[Path], rng: np.random.Generator) -> np.ndarray:
    n_levels = np.repeat([len(path) + 1 for path in paths], np.diff(documents.offsets))
    return (rng.random(len(n_levels)) * n_levels).astype(int)


def steps_by_word(documents: Documents, paths: list[Path], rng: np.random.Generator) -> np.ndarray:
    """Levels get as many tokens as by chance, but a node keeps the words that its children have in common.

    From random levels, a chain takes hundreds of iterations to carry those words up.
    """
    document_of = np.repeat(np.arange(len(paths)), np.diff(documents.offsets))
    turns = np.array(list(zip_longest(*paths, fillvalue=-1)))  # [step, document]
    path_lengths, steps = np.array([len(path) for path in paths]), np.zeros(len(document_of), int)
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


def place_tokens(state: State, paths: list[Path], token_steps: np.ndarray) -> None:
    """Fills an empty state. A token goes that many steps down its document's path."""
    refresh_tree(state)
    slots = represent_paths(state, sorted(set(paths)))
    for path, start, end in zip(paths, state.offsets[:-1], state.offsets[1:], strict=True):
        on_the_way = np.array([slots[path[:steps]] for steps in range(len(path) + 1)])
        state.topics[start:end] = on_the_way[token_steps[start:end]]
    seat_all_tokens(state)
    fit_all_sticks(state, count_documents(state))


@compiled
def seat_all_tokens(state: State) -> None:
    for token in range(len(state.words)):
        topic = as_int(state.topics[token])
        seat(state, topic, as_int(state.words[token]))
        state.totals[topic].tokens += 1
