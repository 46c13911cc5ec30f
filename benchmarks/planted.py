"""Corpora with a planted tree. A word's prefix names the topic that owns it: `r_`, `rb_`, `rbc_`."""

from collections.abc import Sequence
from itertools import product
from string import ascii_lowercase

import numpy as np

from ihlda_ppl.corpus import Corpus, read_corpus
from ihlda_ppl.results.tables import Tree


def planted_corpus(
    width: Sequence[int],
    seed: int,
    documents: int = 300,
    length: int = 80,
    words: int = 12,
    uneven: float = 1.0,
    stray: float = 0.25,
    leak: float = 0.0,
) -> Corpus:
    """Each document has a main path down the tree, and each of its tokens stops at a random level.

    Args:
        width: The children of a topic, for each level below the root.
        seed: Decides the corpus.
        documents: How many.
        length: The mean number of tokens in a document.
        words: The words that each topic owns. Their frequencies fall as 1 / √rank.
        uneven: How many times more documents a topic's first child has than its last.
        stray: The share of a document's tokens that follow a second path, drawn like the first.
        leak: The share of tokens that are replaced by any word at all.
    """
    rng = np.random.default_rng(seed)
    leaves = ["r" + "".join(path) for path in product(*(ascii_lowercase[:k] for k in width))]
    sizes = np.prod(list(product(*(np.geomspace(uneven, 1, k) for k in width))), axis=1)
    owners = sorted({leaf[: level + 1] for leaf in leaves for level in range(len(width) + 1)})
    paths = np.array([[owners.index(leaf[: level + 1]) for level in range(len(leaf))] for leaf in leaves])
    vocabulary = np.array([f"{owner}_{rank}" for owner in owners for rank in range(words)])
    frequencies = np.arange(1, words + 1) ** -0.5
    texts = []
    for n in 2 + rng.poisson(length - 2, documents):
        followed = rng.choice(rng.choice(len(leaves), 2, p=sizes / sizes.sum()), n, p=[1 - stray, stray])
        topics = paths[followed, rng.integers(len(width) + 1, size=n)]
        drawn = topics * words + rng.choice(words, n, p=frequencies / frequencies.sum())
        leaked = rng.integers(len(vocabulary), size=n)
        texts.append(vocabulary[np.where(rng.random(n) < leak, leaked, drawn)].tolist())
    return read_corpus(texts)


def has_the_families(fit: Tree, width: Sequence[int]) -> bool:
    """Whether a tree of three levels has every planted leaf once, beside its siblings and no others."""
    owned = fit.topic_word.T.groupby(lambda word: word.split("_")[0]).sum().T
    leaves = owned.loc[fit.topics["level"] == 3, owned.columns.str.len() == 3].idxmax(axis=1)
    found = sorted(sorted(family) for _, family in leaves.groupby(fit.topics["parent"]))
    branches, children = (ascii_lowercase[:k] for k in width)
    return found == [[f"r{branch}{child}" for child in children] for branch in branches]
