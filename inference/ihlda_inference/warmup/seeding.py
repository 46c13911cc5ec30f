"""The start's top branches, when a user has given words for some of them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from ihlda_inference.warmup.clustering import k_means


def seeded_branches(
    counts: sparse.csr_matrix,
    features: np.ndarray,
    seeds: Sequence[Sequence[int]],
    n_branches: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """[document] Its branch. Each seed takes over the nearest cluster, and keeps its own best documents."""
    from sklearn.feature_extraction.text import TfidfTransformer

    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    scores = np.column_stack([np.ravel(weights[:, list(words)].sum(axis=1)) for words in seeds])
    anchors = [_best_documents(scores, seed, len(features) // n_branches) for seed in range(len(seeds))]
    anchors = [documents for documents in anchors if len(documents)]
    n_branches, weight = max(n_branches, len(anchors)), rng.exponential(size=len(features))

    centres = k_means(features, n_branches, rng, weight).cluster_centers_
    targets = np.reshape([features[documents].mean(axis=0) for documents in anchors], (-1, features.shape[1]))
    branches = linear_sum_assignment(targets @ centres.T, maximize=True)[1]
    centres[branches] = targets
    for documents in anchors:  # together they weigh as much as a whole branch, so that its centre stays
        weight[documents] *= max(len(features) / n_branches / len(documents), 1)
    groups = k_means(features, n_branches, rng, weight, centres).labels_
    for branch, documents in zip(branches, anchors, strict=True):
        groups[documents] = branch
    return groups


def _best_documents(scores: np.ndarray, seed: int, most: int) -> np.ndarray:
    """The better half of the documents in which this seed's words weigh more than any other's."""
    own = np.flatnonzero((scores.argmax(axis=1) == seed) & (scores[:, seed] > 0))
    return own[np.argsort(-scores[own, seed], kind="stable")[: min((len(own) + 1) // 2, most)]]
