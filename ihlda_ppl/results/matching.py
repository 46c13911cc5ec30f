"""Which topics are the same topic: in two draws, in two chains, or before and after a resume.

A topic is known by its profile, the share of each document that its subtree holds, and two topics are as
alike as their profiles are correlated. Words would not do, since siblings have most of theirs in common.
Nothing here reads the order of siblings. docs/methods.md gives the reasons for the four correlations.
"""

import itertools
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag

from ihlda_inference.readout.compact import CompactTree
from ihlda_inference.readout.summary import MOST_SKETCHED_TOPICS
from ihlda_ppl.results.draws import KeptDraws
from ihlda_ppl.results.tables import subtree_members

NEXT_DRAW = 0.3
"""A draw's topic continues one of its chain's. It is low, because one draw of short documents is noisy."""
OTHER_CHAIN = 0.5
"""The chains' topics form a group while they correlate this well on average."""
FOUND_AGAIN = 0.8
"""A topic of one finished tree is found in another."""
ONE_SUBJECT = 0.9
"""Two groups are one, even if some chains have the first inside the second."""

MOST_DOCUMENTS, MOST_TOPICS, MOST_CLUSTERED = 10_000, 500, 4000
"""In a profile; of a draw, the heaviest first; and of all chains, among which every pair is compared."""
UNMATCHED = -1
_NEVER = -1e9
_LEVEL_PENALTY = 1e-3
"""Settles the tie between a topic and a parent that has nothing else."""


def majority(n_chains: int) -> int:
    """The chains that a listed topic needs: half of them, and two unless there is only one."""
    return min(n_chains, max((n_chains + 1) // 2, 2))


@cache
def _sample(n_documents: int) -> np.ndarray:
    # Saved names depend on this choice, and NumPy promises that the legacy generator never changes.
    return np.sort(np.random.RandomState(0).permutation(n_documents)[:MOST_DOCUMENTS])


def own_shares(tree: CompactTree) -> sparse.csr_array:
    """[document, topic] A document counts as one token longer, so a tiny one is not taken at its word."""
    shares = tree.tokens().astype(np.float32)
    shares.data /= np.repeat(shares.sum(axis=1) + 1, np.diff(shares.indptr))
    return shares[_sample(shares.shape[0])]


def standardised(shares: np.ndarray) -> np.ndarray:
    """Rows whose dot products are their correlations. One that never varies becomes 0."""
    centred = shares - shares.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    varies = lengths > 1e-5 * np.linalg.norm(shares, axis=1, keepdims=True)
    return np.divide(centred, lengths, out=np.zeros_like(centred), where=varies)


def best_pairs(likeness: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of the best one-to-one pairing among those that are alike enough."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.maximum(likeness - least, 0), maximize=True)
    is_alike = likeness[rows, columns] > least
    return rows[is_alike], columns[is_alike]


class ChainTopics(NamedTuple):
    """The topics of one chain, each followed through its draws. The root is number 0."""

    labels: list[np.ndarray]
    """For each draw, [its topic] a number here, or UNMATCHED for one that is too small."""
    profiles: np.ndarray
    """[topic, document] Standardised means. The root's is 0."""
    is_lasting: np.ndarray
    """[topic] Whether at least half of the draws have it; never the root."""
    is_inside: np.ndarray
    """[topic, topic] Whether some draw has the first in the subtree of the second."""


def follow(draws: Sequence[CompactTree]) -> ChainTopics:
    """Pairs each draw's topics with the means of the draws before it. What is left over is a new topic."""
    sums = np.zeros((1, len(_sample(len(draws[0].document_lengths)))), np.float32)
    levels, labels, is_inside = np.ones(1), [], np.zeros((2 * MOST_TOPICS + 1,) * 2, bool)
    for tree in draws:
        members = subtree_members(tree.topics["parent"])
        topics = np.argsort(-(tree.topics["tokens"] @ members), kind="stable")[1 : MOST_TOPICS + 1]
        shares = (own_shares(tree) @ members[:, topics]).T.toarray().astype(np.float32)
        level, label = tree.topics["level"][topics], np.full(len(tree.topics), UNMATCHED)
        likeness = standardised(shares) @ standardised(sums).T
        ours, known = best_pairs(likeness - _LEVEL_PENALTY * np.abs(level[:, None] - levels), NEXT_DRAW)
        new = np.setdiff1d(np.arange(len(topics)), ours)[: len(is_inside) - len(sums)]
        label[0], label[topics[ours]], label[topics[new]] = 0, known, len(sums) + np.arange(len(new))
        sums[known] += shares[ours]
        sums, levels = np.vstack([sums, shares[new]]), np.append(levels, level[new])
        pairs = label[np.array(members.nonzero())]
        is_inside[*pairs[:, (pairs >= 0).all(axis=0)]] = True
        labels.append(label)
    is_lasting = 2 * np.bincount(np.concatenate(labels) + 1)[1:] >= len(draws)
    is_lasting[0] = False
    return ChainTopics(labels, standardised(sums), is_lasting, is_inside[: len(sums), : len(sums)].copy())


def final_profiles(draws: Sequence[CompactTree]) -> np.ndarray:
    """[topic of the last draw, document] Its mean profile in the chain; 0 for one that is too small."""
    chain = follow(draws)
    return chain.profiles[np.maximum(chain.labels[-1], 0)]


def match(draws_by_chain: Sequence[Sequence[CompactTree]]) -> list[np.ndarray]:
    """For each draw, chain after chain, [its topic] a number that the same topic has everywhere.

    The root's is 0. Two topics of one draw may have the same number: they are parts of one topic.
    """
    # Tiny topics tie, and ties go by order. So the chains are put in one that their draws decide.
    order = np.argsort([np.square(draws[0].topics["pi"]).sum() for draws in draws_by_chain], kind="stable")
    chains = (follow(draws_by_chain[number]) for number in order)
    if len(draws_by_chain) == 1:
        return next(chains).labels
    clustered: list[ChainTopics] = []
    while sum(chain.is_lasting.sum() for chain in clustered) < MOST_CLUSTERED and (
        more := next(chains, None)
    ):
        clustered.append(more)
    groups, centres = _groups(clustered)
    labels = []
    for chain, own in itertools.zip_longest(itertools.chain(clustered, chains), groups):
        # Fleeting topics, and those of chains past the limit, join the group that they are most like.
        likeness = chain.profiles @ centres.T
        numbers = np.where(likeness.max(axis=1) >= OTHER_CHAIN, likeness.argmax(axis=1), UNMATCHED)
        if own is not None:
            numbers[chain.is_lasting] = own
        numbers[0] = 0
        labels.append([np.append(numbers, UNMATCHED)[label] for label in chain.labels])
    return [label for place in np.argsort(order) for label in labels[place]]


def _groups(chains: list[ChainTopics]) -> tuple[Iterable[np.ndarray], np.ndarray]:
    """The groups of each chain's lasting topics, counted from 1, and [group, document] their mean profiles.

    Levels play no part, since a subject may be a branch in one chain and a leaf in another. A large leaf
    resembles its own branch, so at first no group may have both. Nor may it have two topics that most chains
    tell apart in the same way, however often they share a document.
    """
    profiles = np.vstack([chain.profiles[chain.is_lasting] for chain in chains])
    blocks = [chain.is_inside[np.ix_(chain.is_lasting, chain.is_lasting)] for chain in chains]
    sizes, likeness = [len(block) for block in blocks], profiles @ profiles.T
    owners, is_nested = np.repeat(np.arange(len(chains)), sizes), block_diag(*blocks) > 0
    close = _clusters(np.where(owners[:, None] == owners, _NEVER, likeness), FOUND_AGAIN)
    has = sparse.csr_array((np.ones(len(close)), (close, owners)), (len(close) + 1, len(chains)))
    are_apart = (has @ has.T >= majority(len(chains))).toarray()
    np.fill_diagonal(are_apart, False)
    likeness[is_nested | is_nested.T | are_apart[np.ix_(close, close)]] = _NEVER

    def means(groups: np.ndarray) -> np.ndarray:
        weights = (1 / np.bincount(groups, minlength=1)[groups]).astype(np.float32)
        shape = groups.max(initial=0) + 1, len(groups)
        return sparse.csr_array((weights, (groups, np.arange(len(groups)))), shape) @ profiles

    groups = _clusters(likeness, OTHER_CHAIN)
    centres = standardised(means(groups)[1:])
    groups = _clusters(centres @ centres.T, ONE_SUBJECT)[groups - 1]
    return np.split(groups, np.cumsum(sizes)[:-1]), means(groups)


def _clusters(likeness: np.ndarray, least: float) -> np.ndarray:
    """By average linkage, counted from 1."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(likeness) < 2:
        return np.ones(len(likeness), int)
    distances = np.maximum(1 - squareform(likeness, checks=False), 0)
    return fcluster(linkage(distances, "average"), 1 - least, "distance")


# R-hat needs every draw, and only the kept ones have profiles. The others have a sketch of each topic's
# words, which is enough to tell which topic of its own chain's kept draws it is.

_ROWS_AT_A_TIME = 2000


def levels_of(ids: pd.Series) -> np.ndarray:
    return np.where(ids == "root", 1, ids.str.count(r"\.") + 2)


def nearest_nodes(
    kept: KeptDraws, chain: int, ids: pd.Series, sketches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For rows of `topic_draws`, the nearest topic of the chain's kept draws, and its similarity."""
    nodes = []
    for draw, tree in enumerate(kept.of_chain(chain), chain * len(kept.numbers)):
        sizes = tree.topics["tokens"] @ subtree_members(tree.topics["parent"])
        nodes.append(kept.starts[draw] + np.argsort(-sizes, kind="stable")[:MOST_SKETCHED_TOPICS])
    references = kept.sketches[candidates := np.concatenate(nodes)]
    levels, their_levels = levels_of(ids), kept.nodes["level"][candidates]
    nearest = np.zeros(len(ids), int)  # the first candidate is a root
    below = np.flatnonzero(levels > 1)
    for rows in np.array_split(below, len(below) // _ROWS_AT_A_TIME + 1):
        scores = sketches[rows] @ references.T - _LEVEL_PENALTY * np.abs(levels[rows, None] - their_levels)
        nearest[rows] = np.where(their_levels > 1, scores, -np.inf).argmax(axis=1)
    similarity = np.where(levels > 1, (sketches * references[nearest]).sum(axis=1) * (nearest > 0), 1)
    return candidates[nearest], similarity
