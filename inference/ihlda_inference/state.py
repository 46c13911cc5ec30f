"""The sampler's state: a tree that grows, its restaurants, and every token's topic."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from ihlda_models.hyperparameters import LEVEL_HYPERPARAMETERS, SCALAR_HYPERPARAMETERS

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


# The symbols are those of docs/notation.md. A node has one slot, which is its place in the four arrays below.

# The tree.
NODE = _record(
    ("discount", np.float64),  # d of the node's level
    ("theta", np.float64),  # θ of the node's level
    # Where the node is. A missing neighbour is NONE.
    ("parent", np.int64),  # slot of the parent
    ("level", np.int64),  # ℓ; the root's is 1
    ("position", np.int64),  # k − 1, for the k-th child in stick order
    ("first_child", np.int64),  # slot of the child with k = 1
    ("last_child", np.int64),  # slot of the last represented child
    ("next_sibling", np.int64),  # slot of sibling k + 1; in a free slot, the next free one
    ("previous_sibling", np.int64),  # slot of sibling k − 1
    # The base sticks in the Gumbel coordinate y (M11); −inf where truncation sets the stick to 1.
    ("nu_gumbel", np.float64),  # y of ν̃, the chance of stopping here
    ("psi_gumbel", np.float64),  # y of ψ̃, the chance of taking this child and no later one
    # Logs of what follows from the sticks. `nodes.py` maintains them.
    ("log_nu", np.float64),  # ν̃
    ("log_pass", np.float64),  # 1 − ν̃
    ("log_psi", np.float64),  # ψ̃
    ("log_skip", np.float64),  # 1 − ψ̃
    ("log_phi", np.float64),  # φ̃, the node's share among its siblings (M3)
    ("log_rest", np.float64),  # 1 − Σ φ̃ over this node and its earlier siblings
    ("log_r", np.float64),  # R, the chance of passing all its ancestors (M4)
    ("log_length", np.float64),  # Π φ̃ from the root to this node
    ("touched", np.int64),  # above 0 while a tree move redraws this node's ν̃ and its children's ψ̃
)

# The counts over the whole corpus.
TOTAL = _record(
    ("customers", np.int64),  # C, the customers of the node's restaurant
    ("tables", np.int64),  # T, its tables
    ("tokens", np.int64),  # Σ over documents of stops
    ("subtree_tokens", np.int64),  # Σ over documents of sub, as of the last `count_subtrees`
)

# The scratch of the document that is being swept. `urns.py` maintains it, and no step may rely on another's.
URN = _record(
    ("stops", np.int64),  # the document's tokens at the node
    ("subtree", np.int64),  # sub, those at or below the node
    ("stop", np.float64),  # P(stop here | reached) (S1)
    ("descend", np.float64),  # P(pass | reached) / (passes + b) (S2)
    ("share", np.float64),  # sub + bφ̃, the node's weight among its siblings (S3)
    ("message", np.float64),  # share · g · m, what the node adds to its parent's m (S9)
    ("incoming", np.float64),  # b·rest + Σ over children of message (S9)
    ("ar_stop", np.float64),  # aRν̃, the prior weight of stopping (M7)
    ("ar_pass", np.float64),  # aR(1 − ν̃), the prior weight of passing (M7)
    ("b_phi", np.float64),  # bφ̃, the node's prior weight among its siblings (M8)
    ("b_rest", np.float64),  # b·rest, the prior weight of its unrepresented children
)

# What the innermost loop reads of that scratch, kept apart so that a thousand nodes fit the fastest cache.
ROUTE = _record(
    ("parent", np.uint64),  # as in NODE
    ("onward", np.float64),  # share · descend
    ("hosting", np.float64),  # share · m / (θ + C)
    ("through", np.float64),  # reach · descend, for the current token
)

LEVEL = _record(
    *((name, np.float64) for name in LEVEL_HYPERPARAMETERS),
    ("width", np.int64),  # the most children that a node of this level has
)

HEAD = _record(
    *((name, np.float64) for name in SCALAR_HYPERPARAMETERS),
    ("depth", np.int64),  # the deepest level, or UNBOUNDED
    ("scaling", np.int64),  # CUMULATIVE, PARENT or UNSCALED
    ("top_restaurant", np.int64),  # level of the highest restaurant: 2 under a unigram root, else 1
    ("node_limit", np.int64),  # `max_nodes`
    ("n_nodes", np.int64),  # represented nodes
    ("n_levels", np.int64),  # levels whose d and θ are represented
    ("slots_used", np.int64),  # of `nodes`, the free ones included
    ("free_slot", np.int64),  # the first of the free slots
    ("cells_used", np.int64),  # of `cells`
    ("sizes_used", np.int64),  # of `sizes`
    ("journal_used", np.int64),  # of `journal`; −1 outside a proposal
)

# A family of `hyperpriors.py` and its two parameters. A fixed value is `first`.
PRIOR = _record(("family", np.int64), ("first", np.float64), ("second", np.float64))

# The cells of a word are cells[start : start + length], with space for `room`.
ROW = _record(("start", np.uint32), ("length", np.uint32), ("room", np.uint32))

CELL = _record(
    ("weight", np.float64),  # c − d·t, as of the last `refresh_weights`
    ("node", np.uint32),  # slot of the topic
    ("customers", np.int32),  # c, the word's customers there
    ("tables", np.int32),  # t, their tables
    ("shared", np.int32),  # tables of two customers or more
    ("start", np.uint32),  # their sizes are sizes[start : start + shared]
    ("room", np.uint32),  # space reserved in `sizes`
)

# A table of this node and word went from one size to another; 0 is no table.
CHANGE = _record(("node", np.int32), ("word", np.int32), ("before", np.int32), ("after", np.int32))


class State(NamedTuple):
    """Arrays that compiled steps change in place. Those that can fill up are regrown by `storage.py`."""

    head: np.ndarray  # [1] HEAD
    nodes: np.ndarray  # [slot] NODE
    totals: np.ndarray  # [slot] TOTAL
    urns: np.ndarray  # [slot] URN, filled by `prepare_urns`
    routes: np.ndarray  # [slot] ROUTE, likewise
    levels: np.ndarray  # [level, from 1] LEVEL
    priors: np.ndarray  # [hyperparameter or ν̃, level from 0] PRIOR; the last level stands for deeper ones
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
