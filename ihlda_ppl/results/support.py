"""Support: the chance that an independent fit, with another seed, finds a topic again.

A fit's other chains started apart and never met, so each is a trial of just that. A count of three trials
would say little, so the estimate uses how closely each chain found the topic. docs/pooling.md has the method
and its calibration.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from ihlda_ppl.results.alignment import Profile

RELIABLE, DOUBTFUL = 0.9, 0.5
"""From the first a topic is said to recur. Below the second it more likely does not."""
SAME_DOCUMENTS, SAME_WORDS = 0.8, 0.5
"""A topic is found again in one whose documents correlate this well, and whose words are this similar."""
PRIOR_SPREAD, PRIOR_CHAINS = 0.35, 4
"""The usual spread between chains on Fisher's z scale, and how many chains' worth of weight it gets."""
_CLOSEST = 0.995
"""Beyond this, z would magnify differences that mean nothing."""


def estimate_support(listed: Profile, others: Sequence[Profile]) -> dict[str, np.ndarray]:
    """[topic] `support` and `parent_support`, from the other chains' final states. NaN without any."""
    if not others:
        anywhere, in_place = np.full((2, len(listed.parents)), np.nan)
    else:
        anywhere, in_place = _chance(np.array([closest(listed, other) for other in others]))
    anywhere[0] = in_place[0] = 1
    return {"support": anywhere, "parent_support": np.minimum(anywhere, in_place)}


def closest(listed: Profile, other: Profile) -> np.ndarray:
    """[2, topic] Its best correlation with a topic of like words; and the same if parents must agree."""
    best = np.zeros((2, len(listed.parents)))
    as_parents = {0: np.eye(1, len(other.parents))[0]}  # a root agrees with the other root alone
    is_parent = np.bincount(listed.parents[1:], minlength=len(listed.parents)) > 0
    for block in listed.blocks():
        table = listed.correlations(other, block) * (listed.similarities(other, block) >= SAME_WORDS)
        table[:, 0] = 0
        for topic, row in enumerate(table, block.start):
            best[:, topic] = (
                row.max(),
                np.minimum(row, as_parents[listed.parents[topic]][other.parents]).max(),
            )
            if is_parent[topic]:
                as_parents[topic] = row
    return best


def _chance(correlations: np.ndarray) -> np.ndarray:
    """P(one more chain reaches SAME_DOCUMENTS), if the chains along the first axis are normal in Fisher's z.

    This is Student's predictive distribution, for a flat prior on the mean and a conjugate spread.
    """
    z, n = np.arctanh(correlations.clip(0, _CLOSEST)), len(correlations)
    freedom = PRIOR_CHAINS + n - 1
    variance = (PRIOR_CHAINS * PRIOR_SPREAD**2 + n * z.var(axis=0)) / freedom
    return stdtr(freedom, (z.mean(axis=0) - np.arctanh(SAME_DOCUMENTS)) / np.sqrt(variance * (1 + 1 / n)))
