"""Correspondence analysis: the directions in which documents' words differ most."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ihlda_ppl.sizing.counts import shuffled

SMOOTHING = 0.5
"""This share of the mean count is added to each word's, so that a few rare words cannot make an axis."""


class Axes(NamedTuple):
    """The strongest axis comes first."""

    scores: np.ndarray
    """[document, axis]"""
    strengths: np.ndarray
    """[axis] The principal inertia, from 0 to 1."""
    chance: float
    """The strength of the first axis once the tokens are shuffled among the documents."""


def leading_axes(counts: sparse.csr_array, most: int, rng: np.random.Generator) -> Axes:
    """Up to `most` axes of a table of documents × words that has no empty row."""
    scores, strengths = _decompose(counts, most, rng)
    return Axes(scores, strengths, float(_decompose(shuffled(counts, rng), 1, rng)[1][0]))


def _decompose(
    counts: sparse.csr_array, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.utils.extmath import randomized_svd

    root_lengths, totals = np.sqrt(counts.sum(axis=1)), counts.sum(axis=0)
    scale = (totals + SMOOTHING * totals.mean()) ** -0.5
    scaled = sparse.diags_array(1 / root_lengths) @ counts @ sparse.diags_array(scale)
    rank = min(most + 1, *counts.shape)
    words = (scale * randomized_svd(scaled, rank, n_iter=7, random_state=int(rng.integers(2**31)))[2]).T
    # Centring the sparse table would fill it, so the mean is taken out of its leading directions instead.
    words -= totals @ words / totals.sum()
    left, values, _ = np.linalg.svd(counts @ words / root_lengths[:, None], full_matrices=False)
    return (left * values / root_lengths[:, None])[:, :most], values[:most] ** 2
