"""Arrays in which the force is worked out, made once for many leapfrog steps."""

from typing import NamedTuple

import numpy as np

from ihlda_inference.hamiltonian.mixture import Mixture


class Workspace(NamedTuple):
    """A "pull" is the gradient with respect to the log of a quantity."""

    base: np.ndarray  # [2, piece] log fractions of the base, and their pulls
    pieces: np.ndarray  # [3, piece + 1, document] fractions, masses, pulls; the last piece is the whole
    slopes: np.ndarray  # [stick, document] d logit v / dξ
    topics: np.ndarray  # [2, topic, document] π and its gradient
    words: np.ndarray  # [4, topic + 1, word] H, log H, pulls, d log X / dξ; the last row is the base
    exponents: np.ndarray  # [5, word] of one restaurant
    log_sums: np.ndarray  # [topic]
    ratios: np.ndarray  # [word, document] counts over probabilities


def new_workspace(mixture: Mixture) -> Workspace:
    (n_words, n_documents), (n_topics, n_pieces) = mixture.counts.shape, mixture.sticks.in_mass.shape
    words = np.zeros((4, n_topics + 1, n_words), np.float32)
    words[0], words[1] = np.exp(mixture.log_base), mixture.log_base
    return Workspace(
        np.zeros((2, n_pieces)),
        np.ones((3, n_pieces + 1, n_documents), np.float32),
        np.zeros((n_pieces // 2, n_documents), np.float32),
        np.zeros((2, n_topics, n_documents), np.float32),
        words,
        np.zeros((5, n_words), np.float32),
        np.zeros(n_topics),
        np.zeros((n_words, n_documents), np.float32),
    )
