"""A tree as three tables: of one state, or merged into a smaller tree with the same mass."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_inference.readout.compact import OccupiedTree
from ihlda_models.errors import InputError
from ihlda_models.tree import topic_id
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.sampling.limits import require_between


class Tree(Protocol):
    """Whatever has the three tables: a fit, one chain's state, or a cut tree."""

    @property
    def topics(self) -> pd.DataFrame: ...

    @property
    def topic_word(self) -> pd.DataFrame: ...

    @property
    def doc_topic(self) -> pd.DataFrame: ...


class Tables(NamedTuple):
    """The topics in tree order, p(word | topic) and p(topic | document).

    >>> topics, topic_word, doc_topic = fit.tables()
    >>> len(topics) == len(topic_word) == doc_topic.shape[1]
    True
    """

    topics: pd.DataFrame
    topic_word: pd.DataFrame
    doc_topic: pd.DataFrame


def topics_table(tree: OccupiedTree) -> pd.DataFrame:
    nodes, ids = tree.nodes, [topic_id(path) for path in tree.paths]
    columns = {
        "parent": [ids[parent] if parent >= 0 else None for parent in tree.parents],
        "level": nodes["level"],
        "tokens": nodes["tokens"],
        "subtree_tokens": nodes["subtree_tokens"],
        "share": nodes["tokens"] / nodes["tokens"].sum(),
        "nu": np.exp(nodes["log_nu"]),
        "phi": np.exp(nodes["log_phi"]),
        "pi": np.exp(nodes["log_nu"] + nodes["log_r"] + nodes["log_length"]),
    }
    return pd.DataFrame(columns, index=pd.Index(ids, name="topic"))


def make_tables(tree: OccupiedTree, corpus: Corpus) -> Tables:
    topics = topics_table(tree)
    return Tables(
        topics,
        pd.DataFrame(tree.topic_word(), topics.index, pd.Index(corpus.vocabulary, name="word"), copy=False),
        pd.DataFrame(tree.doc_topic(), pd.Index(corpus.ids, name="document"), topics.index, copy=False),
    )


def subtree_members(parents: np.ndarray) -> sparse.csr_array:
    """[topic, ancestor] 1 for the topic itself and for each topic above it. A root's parent is −1."""
    n_topics = len(parents)
    below = above = np.arange(n_topics)
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    while len(below):
        if len(pairs) == n_topics:
            raise InputError("parents has a cycle: some topic is its own ancestor")
        pairs.append((below, above))
        goes_on = parents[above] >= 0
        above, below = parents[above][goes_on], below[goes_on]
    rows, columns = np.concatenate(pairs, axis=1)
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=(n_topics, n_topics))


# Smaller trees


def cut(fit: Tree, level: int | None = None, min_tokens: int | None = None) -> Tables:
    """As `Fit.cut`, for any tree."""
    return merged(fit, nearest_kept(fit.topics, level, min_tokens))


def merged(fit: Tree, owners: np.ndarray) -> Tables:
    """Each topic merged into the one at the row that `owners` gives."""
    kept, groups = np.unique(owners, return_inverse=True)
    rows = np.arange(len(groups))
    members = sparse.csr_array((np.ones(len(groups), np.int64), (groups, rows)))

    topics = fit.topics.iloc[kept].copy()
    for column in topics.columns.intersection(["tokens", "share", "pi"]):
        topics[column] = members @ fit.topics[column].to_numpy()
    topics["merged"] = members @ (np.asarray(fit.topics.get("merged", 0)) + np.ones_like(rows)) - 1

    weights = fit.topics["tokens"].to_numpy(float, copy=True)
    weights[kept[topics["tokens"] == 0]] = 1  # an inner topic that is still empty keeps its own words
    mixing = sparse.csr_array((weights / (members @ weights)[groups], (groups, rows)))
    return Tables(
        topics,
        pd.DataFrame(mixing @ fit.topic_word.to_numpy(), topics.index, fit.topic_word.columns),
        pd.DataFrame(fit.doc_topic.to_numpy() @ members.T, fit.doc_topic.index, fit.doc_topic.columns[kept]),
    )


def cut_if_asked(fit: Tree, level: int | None, min_tokens: int | None) -> Tree:
    """With neither limit the tree's own tables serve, which spares a copy of them."""
    return fit if level is None and min_tokens is None else cut(fit, level, min_tokens)


def nearest_kept(topics: pd.DataFrame, level: int | None, min_tokens: int | None) -> np.ndarray:
    """For each topic, its own row if it is kept, or else its nearest kept ancestor's. The root is kept."""
    keep = np.ones(len(topics), bool)
    if level is not None:
        keep &= topics["level"].to_numpy() <= require_between("level", level, 1, 10**15)
    if min_tokens is not None:
        keep &= topics["subtree_tokens"].to_numpy() >= require_between("min_tokens", min_tokens, 0, 10**15)
    owners = np.arange(len(topics))
    for row, parent in enumerate(topics.index.get_indexer(topics["parent"])):  # parents come first
        if parent >= 0 and not keep[row]:
            owners[row] = owners[parent]
    return owners
