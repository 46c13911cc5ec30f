"""Draws of what the sampler integrates out: documents' sticks and topics' words, given a state's counts.

Their expectations, which `CompactTree` gives, vary far less than they do, so an interval needs these.
"""

import numpy as np
from scipy import sparse

from ihlda_inference.readout.compact import CompactTree
from ihlda_inference.readout.proportions import DocumentPrior
from ihlda_inference.readout.stable import draw_tilted_stable
from ihlda_inference.stream import new_stream
from ihlda_ppl.results.tables import subtree_members

MOST_STABLE_PARTS = 100_000
"""An exact draw of a topic's words takes θ/d of these. Past that, d is small, and a Dirichlet serves."""


def draw_doc_topic(tree: CompactTree, rng: np.random.Generator) -> np.ndarray:
    """[document, topic] π of the fitted documents."""
    tokens = tree.tokens()
    return draw_shares(tree.document_prior(), tokens, sparse.csr_array(tokens.shape), rng)


def draw_shares(
    prior: DocumentPrior, here: sparse.csr_array, elsewhere: sparse.csr_array, rng: np.random.Generator
) -> np.ndarray:
    """Given a document's tokens at each topic and its empty children, its ν are Beta and its φ Dirichlet."""
    stops, in_empty = here.T.toarray(), elsewhere.T.toarray()
    within = ((here + elsewhere) @ subtree_members(prior.parents)).T.toarray()
    shares = np.ones(stops.shape)  # of the subtree, until the topic's turn
    for topic in np.unique(prior.parents[1:]):  # parents come first
        children = np.flatnonzero(prior.parents == topic)
        passes = within[topic] - stops[topic]
        nu = _dirichlet(np.stack([stops[topic] + prior.ar_stop[topic], passes + prior.ar_pass[topic]]), rng)
        empty = in_empty[topic] + prior.b_others[topic]  # their mass counts as the topic's own
        phi = _dirichlet(np.vstack([within[children] + prior.b_phi[children, None], empty]), rng)
        shares[children] = shares[topic] * nu[1] * phi[:-1]
        shares[topic] *= nu[0] + nu[1] * phi[-1]
    return shares.T


def draw_topic_word(tree: CompactTree, base: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[topic, word] Given the seating, a topic is a Dirichlet mixture of its tables' words and a new process.

    That process is Pitman-Yor about the parent's words, with θ raised by d for each table.
    """
    topics, customers, tables = tree.word_counts.T
    words = np.repeat(np.arange(len(base)), tree.word_lengths.astype(np.int64))
    table = np.zeros((len(tree.topics), len(base)))
    table[topics, words] = customers - tree.topics["discount"][topics] * tables
    for row, topic in zip(table, tree.topics, strict=True):
        above = table[topic["parent"]] if topic["parent"] >= 0 else base
        if not topic["customers"]:  # a root that is fixed at the corpus frequencies
            row[:] = above
            continue
        theta = topic["theta"] + topic["discount"] * topic["tables"]
        weights = _dirichlet(np.append(row, theta), rng)
        row[:] = weights[:-1] + weights[-1] * _pitman_yor(topic["discount"], theta, above, rng)
    return table


def _pitman_yor(discount: float, theta: float, base: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tilted stable variables at a gamma time, normalised: (S37)."""
    if theta > MOST_STABLE_PARTS * discount:
        return _dirichlet(base * (theta + discount) / (1 - discount), rng)  # the same mean and covariance
    log_masses = _log_gamma(np.array(theta / discount), rng) + np.log(np.maximum(base, 1e-300))
    return _normalised(draw_tilted_stable(new_stream(int(rng.integers(2**63))), float(discount), log_masses))


def _dirichlet(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Along the first axis."""
    return _normalised(_log_gamma(weights, rng))


def _log_gamma(shapes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In logs, since a shape far below 1 gives numbers that would round to 0."""
    return np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / np.maximum(shapes, 1e-300)


def _normalised(logs: np.ndarray) -> np.ndarray:
    values = np.exp(logs - logs.max(axis=0))
    return values / values.sum(axis=0)
