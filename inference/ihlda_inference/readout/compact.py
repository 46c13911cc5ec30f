"""What one state predicts, from counts that are small enough to keep for many draws."""

from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ihlda_inference.readout.proportions import DocumentPrior, fitted_documents
from ihlda_inference.snapshot import Snapshot, node_levels, take_snapshot
from ihlda_inference.state import State
from ihlda_models.hyperparameters import SCALAR_HYPERPARAMETERS
from ihlda_models.tree import Path

TOPIC = np.dtype(
    [
        *((name, np.int32) for name in ("parent", "level", "tokens", "customers", "tables")),
        *((name, np.float64) for name in ("discount", "theta", "pi", "b")),
        *((name, np.float64) for name in ("ar_stop", "ar_pass", "b_phi", "b_others")),  # of `DocumentPrior`
    ]
)


class CompactTree(NamedTuple):
    """The occupied topics of one state, parents first, with two sparse tables of counts.

    Each count has the smallest integer type that holds its array.
    """

    topics: np.ndarray  # [topic] TOPIC
    document_lengths: np.ndarray  # [document] its number of rows in the next array
    document_counts: np.ndarray  # [row] a topic, and the document's tokens there
    word_lengths: np.ndarray  # [word] its number of rows in the next array
    word_counts: np.ndarray  # [row] a topic, and the word's customers c and tables t there

    def tokens(self) -> sparse.csr_array:
        """[document, topic]"""
        return self._table(self.document_lengths, *self.document_counts.T)

    def customers(self) -> sparse.csr_array:
        """[word, topic] c."""
        return self._table(self.word_lengths, *self.word_counts.T[:2])

    def _table(self, lengths: np.ndarray, topics: np.ndarray, values: np.ndarray) -> sparse.csr_array:
        starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
        shape = len(lengths), len(self.topics)
        return sparse.csr_array((values.astype(np.int64), topics.astype(np.int64), starts), shape)

    def document_prior(self) -> DocumentPrior:
        topics = self.topics
        ar_stop, ar_pass, b_phi, b_others = (topics[name].copy() for name in DocumentPrior._fields[1:-1])
        parents = topics["parent"].astype(np.int64)
        return DocumentPrior(parents, ar_stop, ar_pass, b_phi, b_others, float(topics["b"][0]))

    def doc_topic(self) -> np.ndarray:
        """[document, topic] π̂."""
        return fitted_documents(self.document_prior(), self.tokens())

    def topic_word(self, base: np.ndarray) -> np.ndarray:
        """[topic, word] p(w | ε), given the distribution above all restaurants."""
        topics, customers, tables = self.word_counts.T
        words = np.repeat(np.arange(len(base)), self.word_lengths.astype(np.int64))
        table = np.zeros((len(self.topics), len(base)))
        table[topics, words] = customers - self.topics["discount"][topics] * tables
        fields = (
            self.topics[name].tolist() for name in ("parent", "customers", "tables", "discount", "theta")
        )
        for topic, (parent, n_customers, n_tables, discount, theta) in enumerate(zip(*fields, strict=True)):
            table[topic] += (theta + discount * n_tables) * (table[parent] if parent >= 0 else base)
            table[topic] /= theta + n_customers
        return table

    def check(self, n_documents: int, n_words: int) -> None:
        """Raises `ValueError` if an index is out of range, which compiled code would not notice."""
        parents, numbers = self.topics["parent"], np.arange(len(self.topics))
        is_sound = len(parents) > 0 and parents[0] == -1 and ((parents >= 0) & (parents < numbers))[1:].all()
        for lengths, counts, shape in (
            (self.document_lengths, self.document_counts, (n_documents, 2)),
            (self.word_lengths, self.word_counts, (n_words, 3)),
        ):
            is_sound &= lengths.dtype.kind == counts.dtype.kind == "u"
            is_sound &= (len(lengths), *counts.shape) == (shape[0], lengths.sum(), shape[1])
            is_sound &= counts[:, 0].max(initial=0) < len(parents)
        if not is_sound:
            raise ValueError("a kept draw does not fit the corpus")


def narrowed(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


class OccupiedTree:
    """The topics of a state that have a token in their subtree, in tree order.

    It is read off a snapshot with NumPy, so that a saved run is shown without compiled code. `nodes` has some
    of the fields of `NODE`, and `topics` has each token's place in it.
    """

    def __init__(self, state: State) -> None:
        self._read(take_snapshot(state), state.offsets, state.base)

    @classmethod
    def of_snapshot(cls, snapshot: Snapshot, offsets: np.ndarray, base: np.ndarray) -> Self:
        tree = cls.__new__(cls)
        tree._read(snapshot, offsets, base)
        return tree

    def _read(self, snapshot: Snapshot, offsets: np.ndarray, base: np.ndarray) -> None:
        paths, nodes = _nodes(snapshot)
        occupied = nodes["subtree_tokens"] > 0
        number = np.append(np.cumsum(occupied) - 1, -1).astype(np.int32)  # the last is the root's parent
        self.paths: list[Path] = list(compress(paths, occupied))
        self.nodes = {name: values[occupied] for name, values in nodes.items()}
        self.parents, self.topics = number[snapshot.parents[occupied]], number[snapshot.topics]
        scalars = dict(zip(SCALAR_HYPERPARAMETERS, snapshot.concentrations, strict=True))
        self.base, self._offsets, self._a, self._b = base, offsets, scalars["a"], scalars["b"]
        customers = np.add.reduceat(
            snapshot.table_sizes, np.cumsum(snapshot.cell_tables) - snapshot.cell_tables
        )
        self._cells = np.column_stack([number[snapshot.cell_nodes], customers, snapshot.cell_tables])
        self._cell_words = snapshot.cell_words
        for name, counts in (("customers", customers), ("tables", snapshot.cell_tables)):
            self.nodes[name] = np.bincount(self._cells[:, 0], counts, len(self.paths)).astype(np.int64)

    @cached_property
    def compact(self) -> CompactTree:
        nodes, n_topics = self.nodes, len(self.paths)
        topics = np.zeros(n_topics, TOPIC)
        for name in ("level", "tokens", "customers", "tables", "discount", "theta"):
            topics[name] = nodes[name]
        topics["parent"], topics["b"] = self.parents, self._b
        topics["pi"] = np.exp(nodes["log_nu"] + nodes["log_r"] + nodes["log_length"])
        ar = np.maximum(self._a * np.exp(nodes["log_r"]), 1e-130)
        topics["ar_stop"], topics["ar_pass"] = ar * np.exp(nodes["log_nu"]), ar * np.exp(nodes["log_pass"])
        topics["b_phi"] = b_phi = self._b * np.exp(nodes["log_phi"])
        topics["b_others"] = np.maximum(self._b - np.bincount(self.parents[1:], b_phi[1:], n_topics), 0)

        tokens = sparse.csr_array(
            (np.ones(len(self.topics), np.int32), self.topics, self._offsets),
            (len(self._offsets) - 1, n_topics),
        ).tocsc()  # transposing sorts in linear time
        tokens.sum_duplicates()
        tokens = tokens.tocsr()
        return CompactTree(
            topics,
            narrowed(np.diff(tokens.indptr)),
            narrowed(np.column_stack([tokens.indices, tokens.data])),
            narrowed(np.bincount(self._cell_words, minlength=len(self.base))),
            narrowed(self._cells),
        )

    def topic_word(self) -> np.ndarray:
        """[topic, word] p(w | ε)."""
        return self.compact.topic_word(self.base)

    def doc_topic(self) -> np.ndarray:
        """[document, topic] π̂."""
        return self.compact.doc_topic()


def _log_sticks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log v and log(1 − v) from the Gumbel coordinate (M11)."""
    with np.errstate(over="ignore", divide="ignore"):
        hazard = np.exp(-values)
        return np.where(values > 36, -values, np.log(-np.expm1(-hazard))), -hazard


def _nodes(snapshot: Snapshot) -> tuple[list[Path], dict[str, np.ndarray]]:
    """The path of every represented node, its tokens, and what follows from the sticks by (M3) and (M4)."""
    parents, levels = snapshot.parents.tolist(), node_levels(snapshot.parents)
    (log_nu, log_pass), (log_psi, log_skip) = map(_log_sticks, (snapshot.nu_gumbel, snapshot.psi_gumbel))
    log_phi, log_r, log_length, log_left = np.zeros((4, len(parents)))
    paths: list[Path] = [()]
    n_children, tokens = [0] * len(parents), np.bincount(snapshot.topics, minlength=len(parents))
    for node, parent in enumerate(parents[1:], start=1):
        paths.append((*paths[parent], n_children[parent]))
        log_phi[node], log_r[node] = log_left[parent] + log_psi[node], log_r[parent] + log_pass[parent]
        log_length[node] = log_length[parent] + log_phi[node]
        log_left[parent] += log_skip[node]
        n_children[parent] += 1
    subtree_tokens = tokens.copy()
    for node in range(len(parents) - 1, 0, -1):
        subtree_tokens[parents[node]] += subtree_tokens[node]
    return paths, {
        "level": levels,
        "tokens": tokens,
        "subtree_tokens": subtree_tokens,
        "discount": snapshot.discount[levels - 1],
        "theta": snapshot.theta[levels - 1],
        "log_nu": log_nu,
        "log_pass": log_pass,
        "log_phi": log_phi,
        "log_r": log_r,
        "log_length": log_length,
    }
