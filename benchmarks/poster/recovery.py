"""An easy planted tree, which a model must find before its rows are trusted."""

from functools import cache
from itertools import product

import numpy as np

from benchmarks.poster.data import Data
from benchmarks.rivals.interface import LEVELS, Topics
from ihlda_ppl import Corpus, metrics, read_corpus

BRANCHES = "abc"
LEAVES = ["r" + "".join(path) for path in product(BRANCHES, repeat=LEVELS - 1)]
WORDS = 12


@cache
def planted(documents: int = 600, length: int = 60) -> Data:
    """Each topic owns its words, and each document follows one path. A word's prefix names its topic.

    The levels' shares vary between documents. If they did not, nine flat topics would fit just as well.
    """
    rng, texts = np.random.default_rng(0), []
    leaves = rng.choice(LEAVES, documents)
    for leaf in leaves:
        levels = rng.choice(LEVELS, length, p=rng.dirichlet([1, 1, 2]))
        texts.append([f"{leaf[: level + 1]}_{rng.integers(WORDS)}" for level in levels])
    train, heldout = read_corpus(texts).split(0.2, seed=0)
    return Data(train, heldout, [(leaf[:2], leaf) for leaf in leaves])


def found(topics: Topics, corpus: Corpus) -> tuple[int, int]:
    """How many of the nine leaves and of the three families the fit has.

    A leaf goes to the topic that emits most of its words, and is found if no other leaf goes there.
    A family is found if its three leaves are found under one child of the root, which has no other leaf.
    """
    owners = np.array([word.split("_")[0] for word in corpus.vocabulary])
    emitted = topics.tokens[:, None] * topics.topic_word @ (owners[:, None] == LEAVES)
    homes = emitted.argmax(axis=0)
    alone = np.bincount(homes)[homes] == 1
    tops = metrics.top_branches(topics.parents, np.eye(len(topics.parents))[homes])
    tops, size = np.where(homes == 0, -1, tops), len(BRANCHES)
    families = [
        leaves.all() and (top == top[0]).all() and (tops == top[0]).sum() == size
        for leaves, top in zip(alone.reshape(-1, size), tops.reshape(-1, size), strict=True)
    ]
    return int(alone.sum()), int(sum(families))
