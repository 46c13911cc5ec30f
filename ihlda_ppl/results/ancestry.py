"""Which topics lie below which."""

import numpy as np
from scipy import sparse

from ihlda_models.errors import InputError


def subtree_members(parents: np.ndarray) -> sparse.csr_array:
    """[topic, ancestor] 1 for the topic itself and for each topic above it. A root's parent is −1."""
    n_topics = len(parents)
    below = above = np.arange(n_topics)
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    while len(below):
        if len(pairs) == n_topics:
            raise InputError("parents has a cycle: some topic is its own ancestor")
        pairs.append((below, above))
        goes_on = parents[above] >= 0
        above, below = parents[above][goes_on], below[goes_on]
    rows, columns = np.concatenate(pairs, axis=1)
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=(n_topics, n_topics))
