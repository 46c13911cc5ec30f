"""A smaller tree with the same mass."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_ppl.results.tables import Tables
from ihlda_ppl.views.outline import nearest_kept

if TYPE_CHECKING:
    from ihlda_ppl.front.fit import Fit


def cut(fit: Fit | Tables, level: int | None = None, min_tokens: int | None = None) -> Tables:
    """Merges the topics below `level`, and the subtrees under `min_tokens`, into their nearest kept ancestor.

    `tokens`, `share`, `pi` and the columns of `doc_topic` are added up, and word distributions are averaged
    by tokens, so every total stays. `nu` and `phi` remain the sticks of the whole tree. A new column,
    `merged`, counts the topics that each took in.
    """
    kept, groups = np.unique(nearest_kept(fit.topics, level, min_tokens), return_inverse=True)
    rows = np.arange(len(groups))
    members = sparse.csr_array((np.ones(len(groups), np.int64), (groups, rows)))

    topics = fit.topics.iloc[kept].copy()
    for column in ("tokens", "share", "pi"):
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


def cut_if_asked(fit: Fit, level: int | None, min_tokens: int | None) -> Fit | Tables:
    """With neither argument the fit's own tables serve, which spares a copy of them."""
    return fit if level is None and min_tokens is None else cut(fit, level, min_tokens)
