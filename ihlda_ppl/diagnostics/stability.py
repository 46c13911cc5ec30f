"""How far the chains agree on each topic of `fit.topics`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ihlda_ppl.diagnostics.matching import UNMATCHED, Topics, match
from ihlda_ppl.diagnostics.mixing import least_ess
from ihlda_ppl.diagnostics.tracking import FEWEST_TOKENS, LASTING, Tracks, topic_of


def stability_table(
    finals: Sequence[Topics], best: int, tracks: Tracks, topic_summary: pd.DataFrame, min_similarity: float
) -> pd.DataFrame:
    """`Diagnosis.stability` documents the columns."""
    ours = finals[best]
    found, same_parent = np.ones((2, len(ours.ids)), int)
    similarities = []
    for theirs in (final for chain, final in enumerate(finals) if chain != best):
        matches, similarity = match(ours, theirs, min_similarity)
        is_found = matches != UNMATCHED
        is_placed = is_found & (theirs.parents[matches] == matches[ours.parents])
        is_placed[0] = True
        found, same_parent = found + is_found, same_parent + is_placed
        similarities.append(similarity)

    index = pd.Index(ours.ids, name="topic")
    presence = tracks.presence.reindex(index)
    most = presence.max(axis=1)
    columns = {
        "chains_found": found,
        "same_parent": same_parent,
        "similarity": np.mean(similarities, axis=0) if similarities else np.nan,
        "subtree_share": ours.subtree_tokens / ours.subtree_tokens[0],
        "tracking": np.select(
            [most >= LASTING, most.notna(), ours.subtree_tokens < FEWEST_TOKENS],
            ["tracked", "fleeting", "too small"],
            "not tracked",
        ),
        "presence": presence.mean(axis=1),
        "r_hat": topic_summary["r_hat"].groupby(topic_of).max().reindex(index),
        "ess": least_ess(topic_summary).groupby(topic_of).min().reindex(index),
    }
    return pd.DataFrame(columns, index)
