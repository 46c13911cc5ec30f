"""The kept draws of all chains, and their mean predictions, which need no matching of topics."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_inference.readout.compact import CompactTree
from ihlda_inference.readout.summary import projection
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.sampling.chain import Chain
from ihlda_ppl.sampling.kept import kept_trees

_NUMBERS_AT_A_TIME = 4_000_000


class KeptDraws:
    """The draws that every chain kept. The last of each is its final state, which even an old run has."""

    def __init__(self, corpus: Corpus, chains: Sequence[Chain], n_draws: int) -> None:
        by_chain, last = [kept_trees(chain.history) for chain in chains], max(n_draws - 1, 0)
        earlier = sorted(number for number in set.intersection(*map(set, by_chain)) if number < last)
        self.corpus, self.n_chains, self.numbers = corpus, len(chains), np.array([*earlier, last])
        self.trees = [
            tree
            for kept, chain in zip(by_chain, chains, strict=True)
            for tree in (*(kept[number] for number in earlier), chain.final)
        ]
        """Chain after chain."""
        self.base = chains[0].documents.root_base(chains[0].spec.root)
        self.are_draws = n_draws > 0
        """Or else they are states from the warm-up."""

    def of_chain(self, chain: int) -> list[CompactTree]:
        return self.trees[chain * len(self.numbers) : (chain + 1) * len(self.numbers)]

    @cached_property
    def words(self) -> pd.Index:
        return pd.Index(self.corpus.vocabulary, name="word")

    @cached_property
    def documents(self) -> pd.Index:
        return pd.Index(self.corpus.ids, name="document")

    @cached_property
    def sketches(self) -> np.ndarray:
        """[topic of each draw in turn, …] Of their words, as `sketch_topics` makes them of a state."""
        signs = projection(len(self.base))
        sketches = np.vstack([tree.customers().astype(np.float32).sqrt().T @ signs for tree in self.trees])
        return sketches / np.maximum(np.linalg.norm(sketches, axis=1, keepdims=True), 1e-30)

    def topic_word(self, draw: int) -> np.ndarray:
        return self.trees[draw].topic_word(self.base)

    def word_probabilities(self, documents: np.ndarray) -> np.ndarray:
        """[document, word] The mean of p(next word | document), for the documents at these positions."""
        total = np.zeros((len(documents), len(self.words)))
        rows = max(_NUMBERS_AT_A_TIME // len(self.words), 1)
        for draw, tree in enumerate(self.trees):
            doc_topic, topic_word = tree.doc_topic()[documents] / len(self.trees), self.topic_word(draw)
            for start in range(0, len(documents), rows):
                total[start : start + rows] += doc_topic[start : start + rows] @ topic_word
        return total

    def perplexity(self, counts: sparse.csr_array) -> float:
        """Of further tokens, [document, word], under the same means. It never builds their whole table."""
        pairs = counts.tocoo()
        total = sum(
            probabilities_at(tree.doc_topic(), self.topic_word(draw), pairs.row, pairs.col)
            for draw, tree in enumerate(self.trees)
        )
        with np.errstate(divide="ignore", invalid="ignore"):  # a word of probability 0, or no token at all
            return float(np.exp(-(pairs.data @ np.log(total / len(self.trees))) / pairs.data.sum()))


def probabilities_at(
    doc_topic: np.ndarray, topic_word: np.ndarray, documents: np.ndarray, words: np.ndarray
) -> np.ndarray:
    """Some entries of doc_topic @ topic_word."""
    values, word_topic = np.empty(len(words)), np.ascontiguousarray(topic_word.T)
    size = max(_NUMBERS_AT_A_TIME // len(topic_word), 1)
    for part in (slice(start, start + size) for start in range(0, len(words), size)):
        values[part] = np.einsum("ij,ij->i", doc_topic[documents[part]], word_topic[words[part]])
    return values
