"""A smaller tree with the same mass."""

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_ppl.results.tables import Tables, Tree
from ihlda_ppl.sampling.limits import require_between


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
