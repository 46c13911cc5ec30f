"""What one state predicts: each topic's words, and the topics of fitted and of new documents."""

import hashlib
from functools import cached_property

import numpy as np
from scipy import sparse

from ihlda_inference.jit.stream import new_stream
from ihlda_inference.readout.compact import TOPIC, CompactTree, narrowed
from ihlda_inference.readout.convert import paths_of_slots
from ihlda_inference.readout.proportions import new_document
from ihlda_inference.readout.snapshot import runs
from ihlda_inference.state.nodes import forget_empty_nodes
from ihlda_inference.state.records import State
from ihlda_inference.state.storage import copy_tree
from ihlda_models.tree import Path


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

    @cached_property
    def compact(self) -> CompactTree:
        state, nodes, head = self.state, self.nodes, self.state.head[0]
        topics = np.zeros(len(nodes), TOPIC)
        for name in ("level", "tokens", "customers", "tables", "discount", "theta"):
            topics[name] = nodes[name]
        topics["parent"], topics["b"] = self.parents, head.b
        topics["pi"] = np.exp(nodes["log_nu"] + nodes["log_r"] + nodes["log_length"])
        ar = np.maximum(head.a * np.exp(nodes["log_r"]), 1e-130)
        topics["ar_stop"], topics["ar_pass"] = ar * np.exp(nodes["log_nu"]), ar * np.exp(nodes["log_pass"])
        topics["b_phi"] = b_phi = head.b * np.exp(nodes["log_phi"])
        topics["b_others"] = np.maximum(head.b - np.bincount(self.parents[1:], b_phi[1:], len(nodes)), 0)

        tokens = sparse.csr_array(
            (np.ones(len(state.topics), np.int32), self.number_of_slot[state.topics], state.offsets.copy()),
            (len(state.offsets) - 1, len(nodes)),
        )
        tokens.sum_duplicates()
        cells = state.cells[runs(state.rows["start"], state.rows["length"])]
        return CompactTree(
            topics,
            narrowed(np.diff(tokens.indptr)),
            narrowed(np.column_stack([tokens.indices, tokens.data])),
            narrowed(state.rows["length"]),
            narrowed(
                np.column_stack([self.number_of_slot[cells["node"]], cells["customers"], cells["tables"]])
            ),
        )

    def topic_word(self) -> np.ndarray:
        """[topic, word] p(w | ε)."""
        return self.compact.topic_word(self.state.base)

    def doc_topic(self) -> np.ndarray:
        """[document, topic] π̂."""
        return self.compact.doc_topic()

    def fold_in(self, words: np.ndarray, offsets: np.ndarray, sweeps: int, seed: int) -> np.ndarray:
        """[document, topic] π̂ of new documents, averaged over Gibbs sweeps with the topics held fixed.

        A document's random numbers come from its own words, so its result does not depend on its company.
        """
        prior, word_topic = self.compact.document_prior(), np.ascontiguousarray(self.topic_word().T)
        table = np.empty((len(offsets) - 1, len(self.paths)))
        for document in range(len(table)):
            own = np.array(words[offsets[document] : offsets[document + 1]], np.int32)
            entropy = [seed, int.from_bytes(hashlib.sha256(own.tobytes()).digest())]
            table[document] = new_document(
                prior, word_topic, own, sweeps, new_stream(np.random.SeedSequence(entropy))
            )
        return table
