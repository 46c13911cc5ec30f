"""What a column of shares stands for once topics have been merged."""

import numpy as np
import pandas as pd

from ihlda_ppl.results.merging import nearest_kept

OWN, SUBTREE, PARTIAL = "own", "subtree", "own and merged"


def merged_topics(
    topics: pd.DataFrame, level: int | None, min_tokens: int | None
) -> tuple[pd.DataFrame, pd.Series]:
    """Which topics each kept one adds up, as in `cut` (topics × kept, 0 or 1), and the kind of its share."""
    kept, groups = np.unique(nearest_kept(topics, level, min_tokens), return_inverse=True)
    left = topics.iloc[kept]
    members = pd.DataFrame(np.equal.outer(groups, range(len(kept))), topics.index, left.index, dtype=float)
    took_in, is_parent = members.sum() > 1, left.index.isin(left["parent"])
    kinds = np.select([took_in & is_parent, took_in | (left["level"] == level)], [PARTIAL, SUBTREE], OWN)
    return members, pd.Series(kinds, left.index)


def kinds_in_words(kinds: dict[str, str]) -> str:
    """Says which shares are whose.

    >>> kinds_in_words({"root": "own", "T1": "subtree", "T2": "subtree"})
    "Each share is that of the topic's whole subtree; for root, the topic's own, without its subtopics."
    """
    meanings = {
        OWN: "the topic's own, without its subtopics",
        SUBTREE: "that of the topic's whole subtree",
        PARTIAL: "the topic's own, with its small subtopics merged in",
    }
    groups = [[topic for topic, kind in kinds.items() if kind == wanted] for wanted in reversed(meanings)]
    usual, *others = sorted(filter(None, groups), key=len, reverse=True)
    exceptions = [f"for {', '.join(topics)}, {meanings[kinds[topics[0]]]}" for topics in others]
    return "; ".join([f"Each share is {meanings[kinds[usual[0]]]}", *exceptions]) + "."
