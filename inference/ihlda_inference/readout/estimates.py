"""What one state predicts: each topic's words, and the topics of fitted and of new documents."""

import hashlib
from typing import NamedTuple

import numpy as np

from ihlda_inference.jit.compiling import compiled, routine
from ihlda_inference.jit.stream import new_stream, uniform
from ihlda_inference.readout.convert import paths_of_slots
from ihlda_inference.readout.snapshot import runs
from ihlda_inference.state.nodes import forget_empty_nodes
from ihlda_inference.state.records import State, as_int
from ihlda_inference.state.storage import copy_tree
from ihlda_models.tree import Path


class DocumentPrior(NamedTuple):
    """The urns of a document over the occupied topics, parents first.

    A topic's other children are empty and predict as it does, so they act as one, and their mass counts as
    its own.
    """

    parents: np.ndarray
    ar_stop: np.ndarray
    ar_pass: np.ndarray
    b_phi: np.ndarray
    b_others: np.ndarray
    b: float


class OccupiedTree:
    """The topics of a state that have a token in their subtree, in tree order."""

    def __init__(self, state: State) -> None:
        self.state = copy_tree(state)
        forget_empty_nodes(self.state)
        occupied = self.state.nodes["subtree_tokens"] > 0
        paths = {slot: path for slot, path in paths_of_slots(self.state).items() if occupied[slot]}
        self.paths: list[Path] = list(paths.values())
        self.nodes = self.state.nodes[list(paths)]
        self.number_of_slot = np.full(len(occupied), -1, np.int32)
        self.number_of_slot[list(paths)] = np.arange(len(paths))
        self.parents = self.number_of_slot[self.nodes["parent"]]

    def topic_word(self) -> np.ndarray:
        """[topic, word] p(w | ε)."""
        state, nodes = self.state, self.nodes
        cells = state.cells[runs(state.rows["start"], state.rows["length"])]
        topics, words = (
            self.number_of_slot[cells["node"]],
            np.repeat(np.arange(len(state.rows)), state.rows["length"]),
        )
        table = np.zeros((len(nodes), len(state.rows)))
        table[topics, words] = cells["customers"] - nodes["discount"][topics] * cells["tables"]
        for topic, (node, parent) in enumerate(zip(nodes, self.parents, strict=True)):
            table[topic] += (node.theta + node.discount * node.tables) * (
                table[parent] if parent >= 0 else state.base
            )
            table[topic] /= node.theta + node.customers
        return table

    def document_prior(self) -> DocumentPrior:
        nodes, head = self.nodes, self.state.head[0]
        ar = np.maximum(head.a * np.exp(nodes["log_r"]), 1e-130)
        b_phi = head.b * np.exp(nodes["log_phi"])
        b_others = np.maximum(head.b - np.bincount(self.parents[1:], b_phi[1:], len(nodes)), 0)
        ar_stop, ar_pass = ar * np.exp(nodes["log_nu"]), ar * np.exp(nodes["log_pass"])
        return DocumentPrior(self.parents.astype(np.int64), ar_stop, ar_pass, b_phi, b_others, float(head.b))

    def doc_topic(self) -> np.ndarray:
        """[document, topic] π̂."""
        return _fitted_documents(
            self.document_prior(), self.number_of_slot[self.state.topics], self.state.offsets
        )

    def fold_in(self, words: np.ndarray, offsets: np.ndarray, sweeps: int, seed: int) -> np.ndarray:
        """[document, topic] π̂ of new documents, averaged over Gibbs sweeps with the topics held fixed.

        A document's random numbers come from its own words, so its result does not depend on its company.
        """
        prior, word_topic = self.document_prior(), np.ascontiguousarray(self.topic_word().T)
        table = np.empty((len(offsets) - 1, len(self.paths)))
        for document in range(len(table)):
            own = np.array(words[offsets[document] : offsets[document + 1]], np.int32)
            entropy = [seed, int.from_bytes(hashlib.sha256(own.tobytes()).digest())]
            table[document] = _new_document(
                prior, word_topic, own, sweeps, new_stream(np.random.SeedSequence(entropy))
            )
        return table


# Rows of a document's counts and of its probabilities. ELSEWHERE is the lump of a topic's empty children.
HERE, ELSEWHERE, WITHIN = range(3)


@routine
def _count(prior: DocumentPrior, counts: np.ndarray, place: int, topic: int, change: int) -> None:
    counts[place, topic] += change
    while topic >= 0:
        counts[WITHIN, topic] += change
        topic = prior.parents[topic]


@routine
def _predict(prior: DocumentPrior, counts: np.ndarray, out: np.ndarray) -> None:
    """Fills out[HERE] and out[ELSEWHERE]; out[WITHIN] carries P(passed) / (pass + b) down to the children."""
    for topic in range(len(prior.parents)):
        stops, within = counts[HERE, topic], counts[WITHIN, topic]
        reach = out[WITHIN, prior.parents[topic]] * (within + prior.b_phi[topic]) if topic > 0 else 1.0
        reach /= within + (prior.ar_stop[topic] + prior.ar_pass[topic])
        out[HERE, topic] = reach * (stops + prior.ar_stop[topic])
        out[WITHIN, topic] = reach * (within - stops + prior.ar_pass[topic]) / (within - stops + prior.b)
        out[ELSEWHERE, topic] = out[WITHIN, topic] * (counts[ELSEWHERE, topic] + prior.b_others[topic])


@compiled
def _fitted_documents(prior: DocumentPrior, topics: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    n_topics = len(prior.parents)
    table, out = np.empty((len(offsets) - 1, n_topics)), np.empty((3, n_topics))
    for document in range(len(table)):
        counts = np.zeros((3, n_topics), np.int64)
        for token in range(offsets[document], offsets[document + 1]):
            _count(prior, counts, HERE, as_int(topics[token]), 1)
        _predict(prior, counts, out)
        for topic in range(n_topics):
            table[document, topic] = out[HERE, topic] + out[ELSEWHERE, topic]
    return table


@routine
def _draw_outcome(out: np.ndarray, likelihood: np.ndarray, stream: np.ndarray) -> tuple[int, int]:
    total = 0.0
    for topic in range(len(likelihood)):
        total += (out[HERE, topic] + out[ELSEWHERE, topic]) * likelihood[topic]
    mass = uniform(stream) * total
    for topic in range(len(likelihood)):
        for place in (HERE, ELSEWHERE):
            mass -= out[place, topic] * likelihood[topic]
            if mass < 0:
                return place, topic
    return HERE, 0


@compiled
def _new_document(
    prior: DocumentPrior, word_topic: np.ndarray, words: np.ndarray, sweeps: int, stream: np.ndarray
) -> np.ndarray:
    """The first half of the sweeps is warm-up."""
    n_topics = len(prior.parents)
    counts, out, mean = np.zeros((3, n_topics), np.int64), np.empty((3, n_topics)), np.zeros(n_topics)
    outcomes = np.empty((len(words), 2), np.int64)
    _predict(prior, counts, out)
    for token in range(len(words)):  # from the base tree alone, or the first words would decide for the rest
        outcomes[token, 0], outcomes[token, 1] = _draw_outcome(out, word_topic[words[token]], stream)
        _count(prior, counts, outcomes[token, 0], outcomes[token, 1], 1)
    for sweep in range(sweeps):
        for token in range(len(words)):
            _count(prior, counts, outcomes[token, 0], outcomes[token, 1], -1)
            _predict(prior, counts, out)
            outcomes[token, 0], outcomes[token, 1] = _draw_outcome(out, word_topic[words[token]], stream)
            _count(prior, counts, outcomes[token, 0], outcomes[token, 1], 1)
        if sweep >= sweeps // 2:
            _predict(prior, counts, out)
            for topic in range(n_topics):
                mean[topic] += (out[HERE, topic] + out[ELSEWHERE, topic]) / (sweeps - sweeps // 2)
    return mean
