"""Whether the caps on depth and width are plainly too small for the corpus.

A full tree is no sign of that: the model fills whatever room it has. But it also says that a topic has the
same words in every document, so one whose words fall into sets that keep to different documents is doing
the work of several topics.
"""

import numpy as np
import pandas as pd

from ihlda_models.spec import ModelSpec
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.tokens import select_tokens
from ihlda_ppl.sizing.axes import leading_axes
from ihlda_ppl.sizing.counts import sampled, trimmed

LARGE_TOPIC = 0.05
WORTH_A_NOTE = 0.1
"""Both are shares of all tokens. On real text nearly any small topic could be divided further."""
FEWEST_DOCUMENTS, MOST_DOCUMENTS = 10, 1000
MARGIN = 0.1
LEAF_FACTOR, INNER_FACTOR = 2, 5
"""The first axis of a mixed topic's counts exceeds that of shuffled counts by this margin and this factor.
An inner topic's is greater, since even the general words of real text vary with the subject."""


def truncation_notes(
    spec: ModelSpec, topics: pd.DataFrame, corpus: Corpus, token_topics: np.ndarray
) -> list[str]:
    """Names the large topics that mix several subjects and that the caps leave no room to divide.

    `token_topics` has each token's row in `topics`.
    """
    if spec.depth is None or spec.depth == 1:
        return []
    n_children = topics["parent"].value_counts().reindex(topics.index, fill_value=0)
    is_full = n_children == topics["level"].map(spec.width_below)
    has_no_room = is_full & (topics["parent"].map(is_full).ne(False))  # the root has no siblings
    factors = np.where(topics["level"] == spec.depth, LEAF_FACTOR, INNER_FACTOR)
    suspects = np.flatnonzero(has_no_room & (topics["share"] >= LARGE_TOPIC))
    mixed = topics.iloc[[row for row in suspects if _is_mixed(corpus, token_topics == row, factors[row])]]
    if (share := mixed["share"].sum()) < WORTH_A_NOTE:
        return []
    return [
        f"The tree is too small for this corpus: {share:.0%} of the tokens are in topics that mix several "
        f"subjects and have no room to divide ({listed(mixed.index, 4)}). Raise width or depth; "
        "choose_width (`ihlda width`) suggests widths."
    ]


def _is_mixed(corpus: Corpus, is_own: np.ndarray, factor: float) -> bool:
    rng = np.random.default_rng(0)
    counts = trimmed(sampled(*select_tokens(corpus.words, corpus.offsets, is_own), MOST_DOCUMENTS, rng))
    if counts.shape[0] < FEWEST_DOCUMENTS:
        return False
    _, (strength,), chance = leading_axes(counts, 1, rng)
    return bool(strength > max(factor * chance, chance + MARGIN))
