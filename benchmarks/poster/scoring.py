"""The two corpora of the comparison, and one way to score any model on each."""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import corpora
from benchmarks.rivals.interface import LEVELS, Topics
from ihlda_ppl import Corpus, metrics, read_corpus

MIN_DF = 0.002
BRANCHES = "abc"
LEAVES = ["r" + "".join(path) for path in product(BRANCHES, repeat=LEVELS - 1)]
WORDS = 12


def bbc(folder: Path) -> tuple[Corpus, Corpus]:
    """Training and test tokens, with the poster's large vocabulary."""
    return corpora.from_text(folder, "bbc", MIN_DF)


@cache
def planted(documents: int = 600, length: int = 60) -> tuple[Corpus, Corpus]:
    """Each topic owns its words, and each document follows one path. A word's prefix names its topic.

    The levels' shares vary between documents. If they did not, nine flat topics would fit just as well.
    """
    rng, texts = np.random.default_rng(0), []
    leaves = rng.choice(LEAVES, documents)
    for leaf in leaves:
        levels = rng.choice(LEVELS, length, p=rng.dirichlet([1, 1, 2]))
        texts.append([f"{leaf[: level + 1]}_{rng.integers(WORDS)}" for level in levels])
    return read_corpus(texts, labels=[leaf[:2] for leaf in leaves]).split(0.2, seed=0)


def found(topics: Topics, corpus: Corpus) -> tuple[int, int]:
    """How many of the nine planted leaves and of the three families the fit has.

    A leaf goes to the topic that emits most of its words, and is found if no other leaf goes there.
    A family is found if its three leaves, and no others, are found under one child of the root, and the
    planted branch's words have most of that child's probability.
    """
    owners = np.array([word.split("_")[0] for word in corpus.vocabulary])
    emitted = topics.tokens[:, None] * topics.topic_word @ (owners[:, None] == LEAVES)
    homes = emitted.argmax(axis=0)
    alone = np.bincount(homes)[homes] == 1
    tops = metrics.top_branches(topics.parents, np.eye(len(topics.parents))[homes])
    tops, families = np.where(homes == 0, -1, tops), 0
    for branch in BRANCHES:
        members = np.array([leaf[1] == branch for leaf in LEAVES])
        top = tops[members][0]
        has_words = topics.topic_word[top] @ (owners == f"r{branch}") > 0.5
        families += bool(alone[members].all() and np.array_equal(tops == top, members) and has_words)
    return int(alone.sum()), families


def known(train: Corpus, heldout: Corpus) -> sparse.csr_array:
    """The held-out counts. A word with no training token is left out, as in `Fit.evaluate`."""
    return sparse.csr_array(heldout.counts() * (train.counts().sum(axis=0) > 0))


def perplexity(topics: Topics, train: Corpus, heldout: Corpus) -> float:
    return metrics.perplexity(topics.doc_topic, topics.topic_word, known(train, heldout))


def tree_scores(topics: Topics, train: Corpus) -> dict[str, float]:
    """The scores of the top words and of the branches, under the names that `Fit.evaluate` gives them."""
    parents, tokens, topic_word, doc_topic = topics
    kept, _ = metrics.token_cut(parents, tokens)
    scores = metrics.tree_scores(parents, topic_word, tokens)
    scores["npmi"] = float(metrics.npmi(topic_word[kept], train.counts()).mean())
    if train.labels is not None:
        branches = metrics.top_branches(parents, doc_topic)
        scores["top_branch_nmi"] = metrics.label_agreement(branches, train.labels)["nmi"]
    return scores
