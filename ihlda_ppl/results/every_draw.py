"""Carries the matching over to the draws that were not kept.

R-hat needs every draw, and only some keep the counts by document on which `matching` works. The others keep a
sketch of each topic's words, which is enough to tell it from the rest within its own chain.
"""

import numpy as np
import pandas as pd

from ihlda_inference.readout.summary import MOST_SKETCHED_TOPICS
from ihlda_ppl.results.ancestry import subtree_members
from ihlda_ppl.results.consensus import Consensus
from ihlda_ppl.results.kept_draws import KeptDraws
from ihlda_ppl.results.matching import LEVEL_PENALTY

_ROWS_AT_A_TIME = 2000


def levels_of(ids: pd.Series) -> np.ndarray:
    return np.where(ids == "root", 1, ids.str.count(r"\.") + 2)


def nearest_nodes(
    kept: KeptDraws, consensus: Consensus, chain: int, ids: pd.Series, sketches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For rows of `topic_draws`, the nearest topic of the chain's kept draws, and its similarity."""
    first, nodes = chain * len(kept.numbers), []
    for draw, tree in enumerate(kept.of_chain(chain), first):
        sizes = tree.topics["tokens"] @ subtree_members(tree.topics["parent"])
        heaviest = np.argsort(-sizes, kind="stable")[:MOST_SKETCHED_TOPICS]
        nodes.append(consensus.of_draw(draw).start + heaviest)
    references = kept.sketches[candidates := np.concatenate(nodes)]
    levels, their_levels = levels_of(ids), consensus.nodes["level"][candidates]
    nearest = np.zeros(len(ids), int)  # the first candidate is a root
    below = np.flatnonzero(levels > 1)
    for rows in np.array_split(below, len(below) // _ROWS_AT_A_TIME + 1):
        scores = sketches[rows] @ references.T - LEVEL_PENALTY * np.abs(levels[rows, None] - their_levels)
        nearest[rows] = np.where(their_levels > 1, scores, -np.inf).argmax(axis=1)
    similarity = np.where(levels > 1, (sketches * references[nearest]).sum(axis=1) * (nearest > 0), 1)
    return candidates[nearest], similarity
