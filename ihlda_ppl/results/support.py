"""Support: the chance that an independent fit, with another seed, finds a topic again.

A fit's other chains started apart and never met, so each is a trial of just that. A count of three trials
would say little, so the estimate uses how closely each chain found the topic. docs/pooling.md has the method
and its calibration.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse
from scipy.special import stdtr

from ihlda_ppl.results.alignment import Alignment, Profile

RELIABLE, DOUBTFUL = 0.9, 0.5
"""From the first a topic is said to recur. Below the second it often does not."""
SAME_DOCUMENTS, SAME_WORDS = 0.8, 0.5
"""A topic is found again in one whose documents correlate this well, and whose words are this similar."""
PRIOR_SPREAD, PRIOR_CHAINS = 0.35, 4
"""The usual spread between chains on Fisher's z scale, and how many chains' worth of weight it gets."""
POOLING_GAIN = 0.2
"""On that scale, how much closer two pooled trees are than a chain and a pooled tree."""
NEAR_MISS = 0.7
"""Once some chain has come this close, a chain that lacks the topic counts as a miss, not as an outlier."""
_CLOSEST = 0.995
"""Beyond this, z would magnify differences that mean nothing."""


class Trial:
    """What one chain makes of the listed topics, summed over its draws. One draw alone is too noisy."""

    def __init__(self, listed: Profile) -> None:
        self._listed, self._n_draws = listed, 0
        self._found, self._placed = np.zeros((2, len(listed.parents)))
        self.pooled = self._matches = sparse.csr_array(listed.documents.shape)
        """[topic, document] Subtree shares: as pooling adds them up, and of the topics' own matches."""

    def add(self, draw: Profile, alignment: Alignment) -> None:
        listed, (destinations, matched) = self._listed, alignment
        is_alike = matched & (listed.words[destinations].multiply(draw.words).sum(axis=1) >= SAME_WORDS)
        is_placed = (
            is_alike & matched[draw.parents] & (destinations[draw.parents] == listed.parents[destinations])
        )
        self._n_draws += 1
        self._found[destinations[is_alike]] += 1
        self._placed[destinations[is_placed]] += 1
        merging = alignment.merging(len(listed.parents))
        self.pooled = self.pooled + (merging @ listed.members).T @ draw.own_documents
        self._matches = self._matches + merging[is_alike].T @ draw.documents[is_alike]

    def closeness(self, others: sparse.csr_array) -> np.ndarray:
        """[2, topic] How well its matches correlate with the other chains' pooled shares; then, parents too.

        It is 0 for a topic that most of this chain's draws lack, or have under another parent.
        """
        anywhere = _correlations(self._matches, others) * (self._found > self._n_draws / 2)
        anywhere[0] = 1
        in_place = np.minimum(anywhere, anywhere[self._listed.parents]) * (self._placed > self._n_draws / 2)
        return np.array([anywhere, in_place])


def estimate_support(trials: Sequence[Trial], listed_chain: int) -> dict[str, np.ndarray]:
    """[topic] `support` and `parent_support`. With one chain they are NaN, except at the root."""
    total = reduce(add, (trial.pooled for trial in trials))
    closeness = np.array([trial.closeness(total - trial.pooled) for trial in trials])
    # If the listed chain stands apart, the others agree on another topic than the one that is listed.
    others = np.minimum(np.delete(closeness, listed_chain, axis=0), closeness[listed_chain])
    anywhere, in_place = _chance(others) if len(others) else np.full(closeness.shape[1:], np.nan)
    anywhere[0] = in_place[0] = 1
    return {"support": anywhere, "parent_support": np.minimum(anywhere, in_place)}


def _correlations(first: sparse.csr_array, second: sparse.csr_array) -> np.ndarray:
    """Of each row with the same row; 0 where one never varies."""

    def covariance(one: sparse.csr_array, other: sparse.csr_array) -> np.ndarray:
        return one.multiply(other).mean(axis=1) - one.mean(axis=1) * other.mean(axis=1)

    spreads = np.sqrt(covariance(first, first).clip(0) * covariance(second, second).clip(0))
    return np.divide(covariance(first, second), spreads, out=np.zeros_like(spreads), where=spreads > 1e-12)


def _chance(correlations: np.ndarray) -> np.ndarray:
    """P(one more chain reaches SAME_DOCUMENTS), if the chains along the first axis are normal in Fisher's z.

    This is Student's predictive distribution, for a flat prior on the mean and a conjugate spread.
    """
    floor = correlations.max(axis=0).clip(0, NEAR_MISS)
    z, n = np.arctanh(correlations.clip(floor, _CLOSEST)) + POOLING_GAIN, len(correlations)
    freedom = PRIOR_CHAINS + n - 1
    variance = (PRIOR_CHAINS * PRIOR_SPREAD**2 + n * z.var(axis=0)) / freedom
    return stdtr(freedom, (z.mean(axis=0) - np.arctanh(SAME_DOCUMENTS)) / np.sqrt(variance * (1 + 1 / n)))
