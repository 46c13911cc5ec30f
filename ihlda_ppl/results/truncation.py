"""Whether the caps on depth and width are plainly too small for the corpus.

A full tree is no sign of that: the model fills whatever room it has. But it also says that a topic has the
same words in every document, so one whose words fall into sets that keep to different documents is doing
the work of several topics.
"""

from collections.abc import Sequence

import numpy as np

from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.tokens import select_tokens
from ihlda_ppl.results.pooled import Pooled
from ihlda_ppl.results.tables import topics_table
from ihlda_ppl.sampling.chain import Chain
from ihlda_ppl.sizing import leading_axes, sampled, trimmed

LARGE_TOPIC = 0.05
WORTH_A_NOTE = 0.1
"""Both are shares of all tokens. On real text nearly any small topic could be divided further."""
FEWEST_DOCUMENTS, MOST_DOCUMENTS = 10, 1000
CHAINS_ASKED = 3
MARGIN = 0.1
LEAF_FACTOR, INNER_FACTOR = 2, 5
"""The first axis of a mixed topic's counts exceeds that of shuffled counts by this margin and this factor.
An inner topic's is greater, since even the general words of real text vary with the subject."""


def truncation_notes(chains: Sequence[Chain], corpus: Corpus, pooled: Pooled) -> list[str]:
    """Names the large topics that mix several subjects and that the caps leave no room to divide.

    The caps bind each chain, not their consensus, so the median of a few chains is reported.
    """
    if chains[0].spec.depth in (None, 1):
        return []
    findings = [_mixed_topics(chain, corpus) for chain in chains[:CHAINS_ASKED]]
    chain = int(np.argsort([share for share, _ in findings], kind="stable")[len(findings) // 2])
    share, mixed = findings[chain]
    if share < WORTH_A_NOTE:
        return []
    rows = np.unique(pooled.merging((chain + 1) * pooled.n_draws - 1)[mixed].indices)
    return [
        f"The tree is too small for this corpus: {share:.0%} of the tokens are in topics that mix several "
        f"subjects and have no room to divide ({listed(pooled.topics.index[rows], 4)}). Raise width or "
        "depth; choose_width (`ihlda width`) suggests widths."
    ]


def _mixed_topics(chain: Chain, corpus: Corpus) -> tuple[float, list[int]]:
    """Their share of the tokens in the final state, and their places in it."""
    topics, spec = topics_table(tree := chain.tree), chain.spec
    n_children = topics["parent"].value_counts().reindex(topics.index, fill_value=0)
    is_full = n_children == topics["level"].map(spec.width_below)
    has_no_room = is_full & (topics["parent"].map(is_full).ne(False))  # the root has no siblings
    factors = np.where(topics["level"] == spec.depth, LEAF_FACTOR, INNER_FACTOR)
    suspects = np.flatnonzero(has_no_room & (topics["share"] >= LARGE_TOPIC))
    mixed = [int(row) for row in suspects if _is_mixed(corpus, tree.topics == row, factors[row])]
    return topics["share"].iloc[mixed].sum(), mixed


def _is_mixed(corpus: Corpus, is_own: np.ndarray, factor: float) -> bool:
    rng = np.random.default_rng(0)
    counts = trimmed(sampled(*select_tokens(corpus.words, corpus.offsets, is_own), MOST_DOCUMENTS, rng))
    if counts.shape[0] < FEWEST_DOCUMENTS:
        return False
    _, (strength,), chance = leading_axes(counts, 1, rng)
    return bool(strength > max(factor * chance, chance + MARGIN))
