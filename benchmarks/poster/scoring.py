"""One way to score the final state of any model."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from benchmarks.poster.data import Data
from benchmarks.rivals.interface import Topics
from benchmarks.rivals.traco import UNSEEN
from ihlda_ppl import Corpus, metrics

Scores = dict[str, float]
"""A score that is not defined is NaN or absent."""


def perplexity(topics: Topics, train: Corpus, heldout: Corpus) -> float:
    """A word with no training token is left out, as in `Fit.evaluate`."""
    known = sparse.csr_array(heldout.counts() * (train.counts().sum(axis=0) > 0))
    return metrics.perplexity(topics.doc_topic, topics.topic_word, known)


def word_scores(topics: Topics, train: Corpus) -> Scores:
    """The scores of the top words, under the names that `Fit.evaluate` gives them."""
    parents, tokens, topic_word, _ = topics
    kept, kept_parents = metrics.token_cut(parents, tokens)
    scores = metrics.tree_scores(parents, topic_word, tokens)
    scores["topics_occupied"] = len(metrics.token_cut(parents, tokens, 1)[0])
    if len(kept):
        scores["deep_topics"] = int((metrics.subtree_matrix(kept_parents).sum(axis=0) > 3).sum())
        scores["npmi"] = metrics.npmi(topic_word[kept], train.counts()).mean()
        scores |= metrics.topmost_scores(kept_parents, topic_word[kept], train.counts())
    return scores


def ranked_by_share(topics: Topics, train: Corpus) -> Topics:
    """Orders each topic's words by p(topic | word), as topmost does for TraCo."""
    return topics._replace(topic_word=topics.topic_word / (train.counts().sum(axis=0) + UNSEEN))


def places(topics: Topics) -> tuple[np.ndarray, np.ndarray]:
    """Each document's top branch, and the heaviest child of that branch or else the branch again."""
    branches = metrics.top_branches(topics.parents, topics.doc_topic)
    leaves, members = branches.copy(), metrics.subtree_matrix(topics.parents)
    for branch in np.unique(branches):
        if len(children := np.flatnonzero(topics.parents == branch)):
            weights = members[children] @ topics.doc_topic[branches == branch].T
            leaves[branches == branch] = children[weights.argmax(axis=0)]
    return branches, leaves


def hierarchy_scores(topics: Topics, data: Data) -> Scores:
    """The two levels below the root, against the two levels of the human hierarchy."""
    return {
        name: _nmi(groups, [subject[level] if subject else None for subject in data.subjects])
        for level, (name, groups) in enumerate(zip(("branch_nmi", "leaf_nmi"), places(topics), strict=True))
    }


def seed_agreement(fits: Sequence[Topics], size: int = 10) -> Scores:
    """Means over the pairs of fits: the NMI of top branches, and the top words that matched topics share."""
    if len(fits) < 2:
        return {}
    branches = [metrics.top_branches(fit.parents, fit.doc_topic).tolist() for fit in fits]
    lists = [_top_words(fit, size) for fit in fits]
    shared = []
    for first, second in combinations(lists, 2):
        overlap = np.array([[len(a & b) / size for b in second] for a in first])
        # A topic with no partner shares nothing.
        shared.append(overlap[linear_sum_assignment(overlap, maximize=True)].sum() / max(overlap.shape))
    return {
        "seed_branches": float(np.mean([_nmi(*pair) for pair in combinations(branches, 2)])),
        "seed_words": float(np.mean(shared)),
    }


def _top_words(topics: Topics, size: int) -> list[set[int]]:
    kept, _ = metrics.token_cut(topics.parents, topics.tokens)
    return [set(metrics.largest(topics.topic_word[topic], size).tolist()) for topic in kept]


def _nmi(groups: Sequence[int] | np.ndarray, labels: Sequence) -> float:
    return metrics.label_agreement(groups, labels)["nmi"]
