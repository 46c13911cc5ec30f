"""What the chains kept: a trace of every draw, and the whole trees of some, which predict words."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ihlda_inference.readout.compact import CompactTree
from ihlda_inference.readout.proportions import ELSEWHERE, HERE, new_documents
from ihlda_inference.readout.summary import is_modest, projection, traced_branches, traced_levels
from ihlda_models.hyperparameters import LEVEL_HYPERPARAMETERS
from ihlda_models.spec import ModelSpec, require_count
from ihlda_models.tree import topic_id
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.redrawing import draw_shares
from ihlda_ppl.sampling.chain import Chain
from ihlda_ppl.sampling.history import History, group
from ihlda_ppl.sampling.kept import kept_trees
from ihlda_ppl.sampling.limits import require_between

# The trace, as an ArviZ DataTree

DIMENSIONS = {
    **dict.fromkeys(LEVEL_HYPERPARAMETERS, "level"),
    "level_mass": "level",
    "level_tokens": "level",
    "branch_weights": "branch",
    "nu": "inner_topic",
    "psi": "child_topic",
    "pi": "topic",
    "words": "token",
}


def _coordinates(spec: ModelSpec) -> dict[str, np.ndarray]:
    coordinates = {
        "level": np.arange(traced_levels(spec)) + 1,
        "branch": np.arange(traced_branches(spec)) + 1,
    }
    if is_modest(spec):
        ids = np.array([topic_id(path) for path in spec.tree.paths])
        coordinates |= {
            "topic": ids,
            "inner_topic": ids[: spec.tree.inner_size],
            "child_topic": ids[spec.tree.has_free_psi],
        }
    return coordinates


def _dataset(variables: dict[str, np.ndarray], coordinates: dict[str, np.ndarray]) -> xr.Dataset:
    def dimensions(name: str, values: np.ndarray) -> list[str]:
        others = (
            [DIMENSIONS[name]] if name in DIMENSIONS else [f"{name}_dim_{i}" for i in range(values.ndim - 2)]
        )
        return ["chain", "draw", *others]

    dataset = xr.Dataset(
        {name: (dimensions(name, values), values) for name, values in variables.items() if values.size}
    )
    used = {name: values for name, values in coordinates.items() if name in {*dataset.dims, "chain", "draw"}}
    return dataset.assign_coords(used).assign_attrs(inference_library="ihlda-ppl")


def make_trace(spec: ModelSpec, histories: Sequence[History], n_draws: int, words: np.ndarray) -> xr.DataTree:
    coordinates = _coordinates(spec) | {"chain": np.arange(len(histories)), "draw": np.arange(n_draws)}
    groups = {
        name: group(histories, name, n_draws) for name in ("posterior", "sample_stats", "log_likelihood")
    }
    if "diverging" in groups["sample_stats"]:
        groups["sample_stats"]["diverging"] = groups["sample_stats"]["diverging"] > 0
    datasets = {name: _dataset(variables, coordinates) for name, variables in groups.items()}
    if groups["log_likelihood"]:
        datasets["observed_data"] = xr.Dataset({"words": ("token", words)})
    else:
        del datasets["log_likelihood"]
    return xr.DataTree.from_dict(datasets)


# The kept trees, and their mean predictions, which need no matching of topics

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
        self.starts = np.cumsum([0, *(len(tree.topics) for tree in self.trees)])
        self.nodes = np.concatenate([tree.topics for tree in self.trees])
        """The topics of each draw in turn, from its place in `starts` on."""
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


# Documents that the chains never saw: their shares under a draw whose topics are held fixed


def digests(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[document, 4] The SHA-256 of each one's word numbers."""
    words = words.astype("<i4")
    joined = b"".join(hashlib.sha256(words[first:end].tobytes()).digest() for first, end in pairwise(offsets))
    return np.frombuffer(joined, "<u8").reshape(-1, 4)


class NewDocuments:
    """A document's random numbers come from its own words, so its result does not depend on its company."""

    def __init__(self, words: np.ndarray, offsets: np.ndarray, sweeps: int, seed: int) -> None:
        self._sweeps, self._seed = require_between("sweeps", sweeps, 1), require_count("seed", seed, 0)
        self._words, self._offsets = np.array(words, np.int32), np.array(offsets, np.int64)
        self._keys = digests(self._words, self._offsets)

    def doc_topic(self, tree: CompactTree, topic_word: np.ndarray, draw: int) -> np.ndarray:
        """[document, topic] π̂ in this tree. Each number of a draw has other random numbers."""
        return self._swept(tree, topic_word, draw)[0]

    def with_samples(
        self, tree: CompactTree, topic_word: np.ndarray, draw: int, size: int
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Also some draws of π itself, given the topics of the last sweep."""
        means, outcomes = self._swept(tree, topic_word, draw)
        documents = np.arange(len(means)).repeat(np.diff(self._offsets))
        here, elsewhere = (
            sparse.csr_array((1 * (outcomes[:, 0] == place), (documents, outcomes[:, 1])), means.shape)
            for place in (HERE, ELSEWHERE)
        )
        rng = np.random.default_rng([self._seed, draw, *self._keys[0].tolist()])
        return means, [draw_shares(tree.document_prior(), here, elsewhere, rng) for _ in range(size)]

    def _swept(self, tree: CompactTree, topic_word: np.ndarray, draw: int) -> tuple[np.ndarray, np.ndarray]:
        streams = self._keys + np.random.SeedSequence([self._seed, draw]).generate_state(4, np.uint64)
        prior, word_topic = tree.document_prior(), np.ascontiguousarray(topic_word.T)
        return new_documents(prior, word_topic, self._words, self._offsets, self._sweeps, streams)
