"""Scores of a topic tree, on plain arrays, so that any model is scored by the same code.

A tree is `parents`, the row of each topic's parent or -1 for the root, in any order. A flat model is a
list of -1s. `topic_word` is topics × words and `doc_topic` is documents × topics. A score that is not
defined, such as the overlap of a tree with no child, is NaN. docs/evaluation.md has the definitions.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl.results.tables import subtree_members

TOP_SIZES = (5, 10, 15)
"""The lengths u of the word lists that the poster's three scores compare."""
MIN_TOKENS = 100
TOPMOST_SCORES = (
    "parent_child_coherence",
    "parent_child_diversity",
    "sibling_diversity",
    "parent_nonchild_diversity",
)

# Perplexity holds one tile of documents × words at a time.
_TILE_DOCUMENTS = 128
_TILE_WORDS = 1024


def parent_rows(parent: pd.Series) -> np.ndarray:
    """`parents` from a column of parent names that is indexed by topic, such as `fit.topics["parent"]`."""
    rows = parent.index.get_indexer(parent)
    if (lost := parent[(rows < 0) & parent.notna()]).size:
        raise InputError(f"the parent {lost.iloc[0]!r} of topic {lost.index[0]!r} is not among the topics")
    return rows


def subtree_matrix(parents: ArrayLike) -> sparse.csr_array:
    """Topics × topics: entry (i, j) is 1 if topic j is i or lies below it."""
    return subtree_members(_checked_parents(parents)).T.tocsr()


def token_cut(
    parents: ArrayLike, tokens: ArrayLike, min_tokens: float = MIN_TOKENS
) -> tuple[np.ndarray, np.ndarray]:
    """Keeps the topics with `min_tokens` tokens of their own, and their ancestors.

    Returns the rows kept, and the `parents` of the smaller tree.

    >>> token_cut([-1, 0, 0, 2], tokens=[500, 99, 0, 100])
    (array([0, 2, 3]), array([-1,  0,  1]))
    """
    parents, tokens = _checked_parents(parents), np.asarray(tokens)
    if tokens.shape != parents.shape:
        raise InputError(f"there are {tokens.size:,} token counts for {len(parents):,} topics")
    keep = subtree_matrix(parents) @ (tokens >= min_tokens) > 0
    new_rows = np.cumsum(keep) - 1
    return np.flatnonzero(keep), np.where(parents < 0, -1, new_rows[parents])[keep]


def largest(scores: np.ndarray, n: int) -> np.ndarray:
    """The positions of the `n` largest scores, or of all if there are fewer. Ties go to the earlier."""
    n = min(n, len(scores))
    candidates = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:n]]


def topic_uniqueness(topic_word: ArrayLike, sizes: Sequence[int] = TOP_SIZES) -> float:
    """The mean of 1 / (topics that list the word) over all topics' top u words, averaged over u."""
    return _mean([_mean(1 / np.bincount(top.ravel())[top]) for top in _top_lists(topic_word, sizes)])


def average_overlap(parents: ArrayLike, topic_word: ArrayLike, sizes: Sequence[int] = TOP_SIZES) -> float:
    """The share of its top u words that a child has in common with its parent, averaged over u."""
    parents = _checked_parents(parents, topic_word)
    children = np.flatnonzero(parents >= 0)
    return _mean(
        [
            _mean((top[children, :, None] == top[parents[children], None, :]).any(axis=2))
            for top in _top_lists(topic_word, sizes)
        ]
    )


def tree_diversity(parents: ArrayLike, topic_word: ArrayLike, sizes: Sequence[int] = TOP_SIZES) -> float:
    """The share of distinct words in siblings' top u lists, *summed* over u, so at most 3 by default.

    Each family is weighted by its parent's number of descendants. The poster gives no formula for its
    tree diversity: this is a reconstruction, which comes close to the figures published for other models.
    """
    parents = _checked_parents(parents, topic_word)
    descendants = subtree_matrix(parents).sum(axis=1) - 1
    inner = np.flatnonzero(descendants)
    if not len(inner):
        return math.nan
    total = 0.0
    for top in _top_lists(topic_word, sizes):
        families = (top[parents == parent] for parent in inner)
        distinct = [len(np.unique(family)) / family.size for family in families]
        total += np.average(distinct, weights=descendants[inner])
    return float(total)


def tree_scores(
    parents: ArrayLike, topic_word: ArrayLike, tokens: ArrayLike, min_tokens: float = MIN_TOKENS
) -> dict[str, Any]:
    """A row of the poster's table: the number of topics that pass `token_cut`, and their three scores."""
    kept, parents = token_cut(_checked_parents(parents, topic_word), tokens, min_tokens)
    topic_word = np.asarray(topic_word)[kept]
    return {
        "topics": len(kept),
        "tree_diversity": tree_diversity(parents, topic_word) if len(kept) else math.nan,
        "topic_uniqueness": topic_uniqueness(topic_word) if len(kept) else math.nan,
        "average_overlap": average_overlap(parents, topic_word) if len(kept) else math.nan,
    }


def perplexity(doc_topic: Any, topic_word: ArrayLike, counts: Any) -> float:
    """exp(−mean log Σ_k doc_topic[d, k] · topic_word[k, w]) over the tokens of `counts`.

    `counts` is documents × words; it and `doc_topic` may be sparse. No documents × words or tokens × topics
    array is formed. A token of probability 0 makes the result infinite.
    """
    counts, topic_word = sparse.csr_array(counts), np.asarray(topic_word)
    doc_topic = sparse.csr_array(doc_topic) if sparse.issparse(doc_topic) else np.asarray(doc_topic)
    if topic_word.ndim != 2 or (*doc_topic.shape, counts.shape[1]) != (counts.shape[0], *topic_word.shape):
        raise InputError(
            f"the shapes of doc_topic {doc_topic.shape}, topic_word {topic_word.shape} and counts "
            f"{counts.shape} must be documents × topics, topics × words and documents × words"
        )
    log_likelihood = 0.0
    for documents, words, tile in _tiles(counts):
        probabilities = doc_topic[documents] @ topic_word[:, words]
        with np.errstate(divide="ignore"):
            log_likelihood += tile.data @ np.log(probabilities[tile.row, tile.col])
    return float(np.exp(-log_likelihood / counts.sum())) if counts.sum() else math.nan


def unigram_perplexity(train_counts: Any, heldout_counts: Any) -> float:
    """The perplexity of one topic that holds the training frequencies, unsmoothed."""
    train, heldout = (sparse.csr_array(counts).sum(axis=0) for counts in (train_counts, heldout_counts))
    return perplexity(np.ones((1, 1)), train[None] / train.sum(), heldout[None])


def npmi(topic_word: ArrayLike, counts: Any, size: int = 10) -> np.ndarray:
    """Each topic's coherence: the mean of log(p_ij / p_i p_j) / −log p_ij over pairs of its top words.

    The probabilities are shares of the documents of `counts`. A pair that never meets scores −1, and one
    that is in every document 0.
    """
    (top,) = _top_lists(topic_word, [size])
    present = _presence(counts, topic_word)
    first, second = np.triu_indices(top.shape[1], 1)
    coherence = []
    for words in top:
        shares = (present[:, words].T @ present[:, words]).toarray() / present.shape[0]
        joint, alone = shares[first, second], shares.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
        coherence.append(_mean(np.select([joint == 0, joint == 1], [-1.0, 0.0], scores)))
    return np.array(coherence)


def topmost_scores(
    parents: ArrayLike, topic_word: ArrayLike, counts: Any, size: int = 15
) -> dict[str, float]:
    """The PCC, PCD, SD and PnCD of the TopMost toolkit (Wu and others, 2024), under `TOPMOST_SCORES`.

    Each is a mean within a level and then over the levels, on the topics' top `size` words. TopMost's trees
    have no root, so a single root is left out. `counts` is documents × words.

    >>> words = [[1, 0, 0, 0], [2, 1, 0, 0], [0, 0, 2, 1], [0, 2, 1, 0]]
    >>> topmost_scores([-1, 0, 1, 1], words, [[1, 1, 1, 1]], size=2)["parent_child_diversity"]
    0.75
    """
    parents = _checked_parents(parents, topic_word)
    (top,), present = _top_lists(topic_word, [size]), _presence(counts, topic_word)
    ancestors = subtree_matrix(parents).sum(axis=0) - 1
    first = int(np.sum(parents < 0) == 1)
    by_level: list[list[float]] = [[], [], [], []]
    coherence, diversity, siblings, nonchildren = by_level
    for level in range(first, int(ancestors.max()) + 1):
        topics = np.flatnonzero(ancestors == level)
        families = {parent: topics[parents[topics] == parent] for parent in np.unique(parents[topics])}
        siblings.append(_mean([_mean(np.bincount(top[f].ravel())[top[f]] == 1) for f in families.values()]))
        if level == first:
            continue
        inner, pairs = np.array(list(families)), []
        for parent, children in families.items():
            pairs += _parent_child_npmi(top[parent], top[children], present)
        coherence.append(_mean(np.concatenate(pairs)))
        unshared = np.array([np.isin(top[topics], top[parent], invert=True).mean(axis=1) for parent in inner])
        is_child = inner[:, None] == parents[topics]
        diversity.append(_mean(unshared[is_child]))
        if not is_child.all():
            nonchildren.append(_mean(unshared[~is_child]))
    return {name: _mean(values) for name, values in zip(TOPMOST_SCORES, by_level, strict=True)}


def _parent_child_npmi(parent: np.ndarray, children: np.ndarray, present: Any) -> list[np.ndarray]:
    """For each child, the NPMI of the words that only the parent lists with those that only it lists.

    As in TopMost, n shared words add n² scores of −1, and a pair in every document scores 1.
    """
    above, below = present[:, parent], present[:, children.ravel()]
    joint = (above.T @ below).toarray() / present.shape[0]
    chance = np.outer(above.sum(axis=0), below.sum(axis=0)) / present.shape[0] ** 2
    with np.errstate(divide="ignore"):
        scores = np.log((joint + 1e-10) / chance) / -np.log(joint + 1e-10)
    scores = np.select([chance == 0, joint == 1], [-1.0, 1.0], scores)
    pairs = []
    for child, block in zip(children, np.hsplit(scores, len(children)), strict=True):
        same = parent[:, None] == child
        pairs.append(np.append(block[np.ix_(~same.any(axis=1), ~same.any(axis=0))], [-1.0] * same.sum() ** 2))
    return pairs


def top_branches(parents: ArrayLike, doc_topic: Any) -> np.ndarray:
    """For each document, the child of the root whose subtree has most of its weight.

    A model with no single root has its roots for branches, and so has a root with no children.
    """
    parents = _checked_parents(parents)
    if np.shape(doc_topic)[1:] != parents.shape:
        raise InputError(f"doc_topic has shape {np.shape(doc_topic)} but there are {len(parents):,} topics")
    branches = np.flatnonzero(parents < 0)
    if len(branches) == 1 and len(parents) > 1:
        branches = np.flatnonzero(parents == branches[0])
    doc_topic = doc_topic if sparse.issparse(doc_topic) else np.asarray(doc_topic)
    return branches[(doc_topic @ subtree_matrix(parents)[branches].T.toarray()).argmax(axis=1)]


def label_agreement(groups: ArrayLike, labels: Sequence[Hashable]) -> dict[str, float]:
    """How well a grouping of documents matches their labels: `nmi`, `ari` and `purity`.

    Documents whose label is missing are left out. With fewer than two distinct labels all three are NaN.
    """
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
    from sklearn.metrics.cluster import contingency_matrix

    groups = np.asarray(groups)
    codes, distinct = pd.factorize(pd.Series(list(labels), dtype=object))
    if len(codes) != len(groups):
        raise InputError(f"there are {len(codes):,} labels for {len(groups):,} documents")
    if len(distinct) < 2:
        return dict.fromkeys(("nmi", "ari", "purity"), math.nan)
    groups, codes = groups[codes >= 0], codes[codes >= 0]
    return {
        "nmi": float(normalized_mutual_info_score(codes, groups, average_method="arithmetic")),
        "ari": float(adjusted_rand_score(codes, groups)),
        "purity": float(contingency_matrix(codes, groups, sparse=True).max(axis=0).sum() / len(codes)),
    }


def top_branch_nmi(parents: ArrayLike, doc_topic: Any, labels: Sequence[Hashable]) -> float:
    """The normalised mutual information of `top_branches` and the labels."""
    return label_agreement(top_branches(parents, doc_topic), labels)["nmi"]


def _tiles(counts: sparse.csr_array) -> Iterator[tuple[slice, np.ndarray, sparse.coo_array]]:
    """Blocks of `counts`, each with its rows and the words of its columns. Unused words are skipped."""
    for start in range(0, counts.shape[0], _TILE_DOCUMENTS):
        documents = slice(start, start + _TILE_DOCUMENTS)
        block = counts[documents].tocsc()
        block.eliminate_zeros()
        used = np.flatnonzero(np.diff(block.indptr))
        for first in range(0, len(used), _TILE_WORDS):
            words = used[first : first + _TILE_WORDS]
            yield documents, words, block[:, words].tocoo()


def _presence(counts: Any, topic_word: ArrayLike) -> sparse.csc_array:
    """Documents × words: 1 where the word occurs."""
    present = sparse.csc_array(sparse.csr_array(counts) > 0, dtype=np.int64)
    if present.shape[1] != np.shape(topic_word)[1]:
        raise InputError(f"counts has {present.shape[1]:,} words but topic_word {np.shape(topic_word)[1]:,}")
    return present


def _top_lists(topic_word: ArrayLike, sizes: Sequence[int]) -> list[np.ndarray]:
    """For each size, topics × size word ids. A smaller vocabulary gives shorter lists."""
    topic_word = np.asarray(topic_word, float)
    if topic_word.ndim != 2 or not topic_word.size or not np.isfinite(topic_word).all():
        raise InputError("topic_word must be a table of finite numbers, topics × words")
    if min(sizes, default=0) < 1:
        raise InputError(f"a list of top words must hold 1 word or more; got {list(sizes)}")
    top = np.array([largest(row, max(sizes)) for row in topic_word])
    return [top[:, :size] for size in sizes]


def _checked_parents(parents: ArrayLike, topic_word: ArrayLike | None = None) -> np.ndarray:
    rows = np.asarray(parents)
    is_list = rows.ndim == 1 and rows.size and np.issubdtype(rows.dtype, np.integer)
    if not is_list or rows.min() < -1 or rows.max() >= len(rows):
        raise InputError("parents must give the row of each topic's parent, or -1 for the root")
    if topic_word is not None and np.shape(topic_word)[:1] != rows.shape:
        raise InputError(f"topic_word has shape {np.shape(topic_word)} but there are {len(rows):,} topics")
    return rows


def _mean(values: ArrayLike) -> float:
    return float(np.mean(np.asarray(values))) if np.size(values) else math.nan
