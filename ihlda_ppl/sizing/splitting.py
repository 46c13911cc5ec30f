"""Splitting one set of documents into 2, 3, … groups, and measuring how distinct the groups are."""

import warnings
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ihlda_ppl.sizing.axes import leading_axes

DOCUMENTS_PER_GROUP = 4
K_MEANS_STARTS = 4
LOOK_AHEAD = 2
"""Widths tried past the largest that may be chosen, to see whether distinctness drops after it."""
ABOVE_CHANCE = 1.1
"""An axis counts if it is this many times as strong as the first axis of the shuffled tokens."""


class Splits(NamedTuple):
    counts: sparse.csr_array
    groups: dict[int, np.ndarray]
    """Each document's group, for each number of groups that was tried."""
    distinctness: list[float]
    """Of 2, 3, … groups."""
    supported: int
    """The most groups that the axes stronger than chance can separate: k groups take k − 1 axes."""


def try_splits(counts: sparse.csr_array, max_width: int, rng: np.random.Generator) -> Splits | None:
    """Tries as many groups as the documents support; `None` if they are too few or differ by chance alone."""
    most = min(max_width + LOOK_AHEAD, counts.shape[0] // DOCUMENTS_PER_GROUP)
    if most < 2:
        return None
    axes = leading_axes(counts, most - 1, rng)
    supported = 1 + int(np.sum(axes.strengths > ABOVE_CHANCE * axes.chance + 1e-9))
    if supported < 2:
        return None
    tried = range(2, min(most, supported + LOOK_AHEAD) + 1)
    groups = {k: _k_means(axes.scores[:, : k - 1], k, rng) for k in tried}
    return Splits(counts, groups, [distinctness(counts, groups[k], k) for k in tried], supported)


def distinctness(counts: sparse.csr_array, groups: np.ndarray, k: int) -> float:
    """How far apart the two most alike of k groups are: 0 if their words are the same, 1 if they share none.

    It is half the triangular discrimination, ½ Σ_w (p_w − q_w)² / (p_w + q_w), which does not depend on the
    groups' sizes. The sampling variances of p_w and q_w are taken off the numerator.
    """
    if np.bincount(groups, minlength=k).min() < 2:
        return 0.0
    p, variance = zip(*(_frequencies(counts[groups == group]) for group in range(k)), strict=True)
    closest = min(
        np.sum(((p[i] - p[j]) ** 2 - variance[i] - variance[j]) / (p[i] + p[j] + 1e-300))
        for i, j in combinations(range(k), 2)
    )
    return max(float(closest) / 2, 0.0)


def _frequencies(counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each word's share p of the tokens, and its sampling variance with the document as the unit."""
    lengths, n = counts.sum(axis=1), counts.shape[0]
    p = counts.sum(axis=0) / lengths.sum()
    # Σ_d (count − length · p)², multiplied out so that the table stays sparse.
    squares = counts.power(2).sum(axis=0) - 2 * p * (lengths @ counts) + p**2 * (lengths @ lengths)
    return p, squares / lengths.sum() ** 2 * n / (n - 1)


def _k_means(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Groups by direction, since a document's distance from the centre says only how pure it is."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # repeated documents may leave a group empty
        k_means = KMeans(k, n_init=K_MEANS_STARTS, random_state=int(rng.integers(2**31)))
        return k_means.fit_predict(normalize(points))
