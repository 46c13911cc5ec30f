"""Short fingerprints of each draw's topics, by which diagnostics match them across draws and chains."""

import math
from functools import cache

import numpy as np

from ihlda_inference.jit.compiling import compiled
from ihlda_inference.state.nodes import count_subtrees
from ihlda_inference.state.records import State

SKETCH_LENGTH = 64
MOST_SKETCHED_TOPICS = 100
TOPIC_VALUES = ("tokens", "subtree_tokens", "nu", "phi", "pi")


@cache
def projection(n_words: int) -> np.ndarray:
    """[word, SKETCH_LENGTH] Random signs, which nearly keep cosines; the identity for a small vocabulary."""
    if n_words <= SKETCH_LENGTH:
        return np.eye(n_words, SKETCH_LENGTH, dtype=np.float32)
    # Saved sketches depend on these signs, and NumPy promises that the legacy generator never changes.
    return (2 * np.random.RandomState(0).randint(2, size=(n_words, SKETCH_LENGTH)) - 1).astype(np.float32)


@compiled
def _sketch(state: State, slots: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    row_of_slot = np.full(len(state.nodes), -1)
    values, sketches = (
        np.empty((len(slots), len(TOPIC_VALUES))),
        np.zeros((len(slots), SKETCH_LENGTH), np.float32),
    )
    for i in range(len(slots)):
        row_of_slot[slots[i]], node = i, state.nodes[slots[i]]
        values[i, 0], values[i, 1] = node.tokens, node.subtree_tokens
        values[i, 2], values[i, 3] = math.exp(node.log_nu), math.exp(node.log_phi)
        values[i, 4] = math.exp(node.log_nu + node.log_r + node.log_length)
    for word in range(len(state.rows)):
        row = state.rows[word]
        for cell in state.cells[row.start : row.start + row.length]:
            i = row_of_slot[cell.node]
            if i >= 0:
                weight = np.float32(math.sqrt(cell.customers / state.nodes[cell.node].customers))
                for j in range(SKETCH_LENGTH):
                    sketches[i, j] += weight * signs[word, j]
    return values, sketches


@compiled
def _subtree_tokens(state: State, slots: np.ndarray) -> np.ndarray:
    count_subtrees(state.nodes)
    tokens = np.empty(len(slots), np.int64)
    for i in range(len(slots)):
        tokens[i] = state.nodes[slots[i]].subtree_tokens
    return tokens


def sketch_topics(state: State, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heaviest occupied subtrees among `slots`. These are in tree order, so each comes with its parent.

    Returns their places in `slots`, their TOPIC_VALUES, and unit vectors whose dot products approximate the
    Bhattacharyya coefficient of two restaurants' word frequencies (zero for a unigram root).
    """
    tokens = _subtree_tokens(state, slots)
    places = np.sort(
        np.argsort(-tokens, kind="stable")[: min(np.count_nonzero(tokens), MOST_SKETCHED_TOPICS)]
    )
    values, sketches = _sketch(state, slots[places], projection(len(state.rows)))
    lengths = np.maximum(np.linalg.norm(sketches, axis=1, keepdims=True), 1e-30)
    return places, values, (sketches / lengths).astype(np.float16)
