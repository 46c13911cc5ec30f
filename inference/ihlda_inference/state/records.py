"""The sampler's state: a tree that grows, its restaurants, and every token's topic."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

Record = Any
"""One element of a record array below, with its fields as attributes."""

as_int = cast(Callable[[Any], int], np.int64)
"""Widens a stored number, so that Numba compiles one version of each function that takes it."""

NONE = 0
"""The slot that stands for "no node". As the root's parent it stands for the base distribution over words."""
ROOT = 1
UNBOUNDED = 2**31 - 1
CUMULATIVE, PARENT, UNSCALED = range(3)


def _record(*fields: tuple[str, type]) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


NODE = _record(
    # Caches of the token step, for the current document (urns.py).
    ("parent", np.int64),
    ("share", np.float64),  # sub + bφ̃
    ("descend", np.float64),  # P(pass | reached) / (pass + b)
    ("discount", np.float64),  # d of the node's level
    ("theta", np.float64),  # θ of the node's level
    ("stop", np.float64),  # P(stop | reached)
    ("lift", np.float64),  # share · m · (θ + dT) / (θ + C)
    ("below", np.float64),  # b_rest + Σ over children of lift
    ("ar_stop", np.float64),  # aRν̃
    ("ar_pass", np.float64),  # aR(1 − ν̃)
    ("b_phi", np.float64),  # bφ̃
    ("b_rest", np.float64),  # b · (1 − Σ φ̃ over represented children)
    ("document_stops", np.int64),
    ("document_subtree", np.int64),
    # Counts over the corpus.
    ("customers", np.int64),  # C
    ("tables", np.int64),  # T
    ("tokens", np.int64),
    ("subtree_tokens", np.int64),  # as of the last `count_subtrees`
    # Place in the tree.
    ("level", np.int64),  # the root's is 1
    ("position", np.int64),  # among siblings, from 0
    ("first_child", np.int64),
    ("last_child", np.int64),
    ("next_sibling", np.int64),  # also chains the free slots
    ("previous_sibling", np.int64),
    # Base sticks, each as −log(−log(1 − v)); −inf where truncation fixes v = 1.
    ("nu_gumbel", np.float64),
    ("psi_gumbel", np.float64),
    # Logs that follow from the sticks (nodes.py).
    ("log_nu", np.float64),
    ("log_pass", np.float64),  # 1 − ν̃
    ("log_psi", np.float64),
    ("log_skip", np.float64),  # 1 − ψ̃
    ("log_phi", np.float64),
    ("log_rest", np.float64),  # 1 − Σ φ̃ over this node and its earlier siblings
    ("log_r", np.float64),
    ("log_length", np.float64),  # Π φ̃ from the root to this node
    ("touched", np.int64),  # a tree move redraws this node's ν̃ and its children's ψ̃
)

# What the innermost loop reads of a node, kept apart so that a thousand nodes fit the fastest cache.
ROUTE = _record(
    ("parent", np.uint64),
    ("onward", np.float64),  # share · descend
    ("hosting", np.float64),  # share · m / (θ + C)
    ("through", np.float64),  # P(reached) · descend, for the current token
)

LEVEL = _record(("discount", np.float64), ("theta", np.float64), ("width", np.int64))

HEAD = _record(
    ("alpha", np.float64),
    ("gamma", np.float64),
    ("a", np.float64),
    ("b", np.float64),
    ("depth", np.int64),
    ("scaling", np.int64),
    ("top_restaurant", np.int64),  # level of the highest restaurant: 2 under a unigram root, else 1
    ("node_limit", np.int64),
    ("n_nodes", np.int64),
    ("n_levels", np.int64),  # levels whose d and θ are represented
    ("slots_used", np.int64),
    ("free_slot", np.int64),
    ("cells_used", np.int64),
    ("sizes_used", np.int64),
    ("journal_used", np.int64),  # −1 outside a proposal
)

PRIOR = _record(("family", np.int64), ("first", np.float64), ("second", np.float64))

ROW = _record(("start", np.uint32), ("length", np.uint32), ("room", np.uint32))

CELL = _record(
    ("weight", np.float64),  # c − d·t, as of the last `refresh_weights`
    ("node", np.uint32),
    ("customers", np.int32),  # c
    ("tables", np.int32),  # t
    ("shared", np.int32),  # tables of two customers or more
    ("start", np.uint32),  # their sizes are sizes[start : start + shared]
    ("room", np.uint32),
)

CHANGE = _record(("node", np.int32), ("word", np.int32), ("before", np.int32), ("after", np.int32))


class State(NamedTuple):
    """Arrays that compiled steps change in place. Those that can fill up are regrown by `storage.py`."""

    head: np.ndarray  # [1] HEAD
    nodes: np.ndarray  # [slot] NODE
    routes: np.ndarray  # [slot] ROUTE, filled by `prepare_urns`
    levels: np.ndarray  # [level, from 1] LEVEL
    priors: np.ndarray  # [hyperparameter] PRIOR
    rows: np.ndarray  # [word] ROW: the word's cells, sorted by level
    cells: np.ndarray  # CELL: one for each topic and word with a customer
    sizes: np.ndarray  # customers at each shared table
    journal: np.ndarray  # CHANGE: tables resized by the current proposal, so that it can be undone
    topics: np.ndarray  # [token] slot of its topic
    stream: np.ndarray  # the random numbers
    words: np.ndarray  # [token], read only
    order: np.ndarray  # [token] the sweep's fixed order: by document, then by word; read only
    offsets: np.ndarray  # [document + 1], read only
    base: np.ndarray  # [word] the distribution above all restaurants, read only


class OutOfRoom(Exception):
    """The array of the state that is named is full. The step is run again on a larger copy."""


class NodeLimitReached(Exception):
    """The tree needs more nodes than `max_nodes` allows."""
