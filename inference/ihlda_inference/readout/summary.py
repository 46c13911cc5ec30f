"""What the trace keeps of each draw."""

import math
from functools import cache

import numpy as np

from ihlda_inference.convert import get_hyperparameters, slots_level_by_level
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.nodes import count_subtrees, next_node, represent_level, represent_whole_tree
from ihlda_inference.priors import expected_stopping
from ihlda_inference.state import NONE, ROOT, State
from ihlda_models.hyperparameters import LEVEL_HYPERPARAMETERS
from ihlda_models.spec import ModelSpec

MODEST_TREE = 200
"""A truncated tree of at most this many nodes has every stick traced, and NUTS by default."""
TRACED_LEVELS_IF_UNBOUNDED = 6
MOST_TRACED_BRANCHES = 10


def is_modest(spec: ModelSpec) -> bool:
    return spec.is_truncated and spec.tree.size <= MODEST_TREE


def traced_levels(spec: ModelSpec) -> int:
    return spec.depth or TRACED_LEVELS_IF_UNBOUNDED


def traced_branches(spec: ModelSpec) -> int:
    width = spec.width_below(1)
    return MOST_TRACED_BRANCHES if width is None else min(width, MOST_TRACED_BRANCHES)


@compiled
def _summarise_levels(state: State, n_levels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, int]:
    """The last level stands for all deeper ones. Unrepresented mass is spread by its expectation."""
    represent_level(state, n_levels)
    nodes, head = state.nodes, state.head[0]
    mass, tokens, unbroken = np.zeros(n_levels), np.zeros(n_levels), np.zeros(n_levels + 1)
    branches = np.zeros(head.n_nodes + MOST_TRACED_BRANCHES)
    occupied, deepest, node = 0, 1, ROOT
    while node != NONE:
        record = nodes[node]
        level, log_reach = min(record.level, n_levels), record.log_r + record.log_length
        mass[level - 1] += math.exp(log_reach + record.log_nu)
        unbroken[min(level, n_levels - 1)] += math.exp(
            log_reach + record.log_pass + nodes[record.last_child].log_rest
        )
        tokens[level - 1] += state.totals[node].tokens / len(state.words)
        if state.totals[node].tokens > 0:
            occupied, deepest = occupied + 1, max(deepest, record.level)
        if record.level == 2:
            branches[record.position] = math.exp(record.log_phi)
        node = next_node(nodes, node, ROOT)
    for level in range(1, n_levels):
        stopping = (
            unbroken[level] if level == n_levels - 1 else expected_stopping(state, level + 1, unbroken[level])
        )
        mass[level] += stopping
        unbroken[level + 1] += unbroken[level] - stopping
    return mass, tokens, branches, occupied, deepest


def summarise(spec: ModelSpec, state: State) -> dict[str, np.ndarray]:
    """One draw of every posterior variable. A modest tree is first made whole, from the prior."""
    if is_modest(spec):
        represent_whole_tree(state)
    n_levels = traced_levels(spec)
    mass, tokens, branches, occupied, deepest = _summarise_levels(state, n_levels)
    hyperparameters = get_hyperparameters(state)
    values = {
        name: hyperparameters[name][:n_levels] if name in LEVEL_HYPERPARAMETERS else hyperparameters[name]
        for name in spec.learned
    }
    values |= {
        "root_nu": np.exp(state.nodes["log_nu"][ROOT]),
        "level_mass": mass,
        "level_tokens": tokens,
        "branch_weights": np.sort(branches)[::-1][: traced_branches(spec)].copy(),
        "occupied_topics": np.asarray(occupied),
        "depth_reached": np.asarray(deepest),
    }
    if is_modest(spec):
        slots, nodes = slots_level_by_level(state), state.nodes
        log_nu = nodes["log_nu"][slots]
        values |= {
            "nu": np.exp(log_nu[: spec.tree.inner_size]),
            "psi": np.exp(nodes["log_psi"][slots[spec.tree.has_free_psi]]),
            "pi": np.exp(log_nu + nodes["log_r"][slots] + nodes["log_length"][slots]),
        }
    return values


# Short fingerprints of each draw's topics, by which diagnostics match them across draws and chains.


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
        values[i, 0], values[i, 1] = state.totals[slots[i]].tokens, state.totals[slots[i]].subtree_tokens
        values[i, 2], values[i, 3] = math.exp(node.log_nu), math.exp(node.log_phi)
        values[i, 4] = math.exp(node.log_nu + node.log_r + node.log_length)
    for word in range(len(state.rows)):
        row = state.rows[word]
        for cell in state.cells[row.start : row.start + row.length]:
            i = row_of_slot[cell.node]
            if i >= 0:
                weight = np.float32(math.sqrt(cell.customers / state.totals[cell.node].customers))
                for j in range(SKETCH_LENGTH):
                    sketches[i, j] += weight * signs[word, j]
    return values, sketches


@compiled
def _subtree_tokens(state: State, slots: np.ndarray) -> np.ndarray:
    count_subtrees(state)
    tokens = np.empty(len(slots), np.int64)
    for i in range(len(slots)):
        tokens[i] = state.totals[slots[i]].subtree_tokens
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
