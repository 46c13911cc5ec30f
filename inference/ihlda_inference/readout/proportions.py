"""A document's predicted topic proportions π̂, for fitted documents and for new ones."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.stream import uniform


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


# Rows of a document's counts and of its probabilities. ELSEWHERE is the lump of a topic's empty children.
HERE, ELSEWHERE, WITHIN = range(3)
DOCUMENTS_AT_A_TIME = 1024


@routine
def _predict(prior: DocumentPrior, counts: np.ndarray, out: np.ndarray) -> None:
    """Fills out[HERE] and out[ELSEWHERE]; out[WITHIN] carries P(passed) / (pass + b) down to the children.

    In plain Python, the counts may have a last axis of documents.
    """
    for topic in range(len(prior.parents)):
        stops, within = counts[HERE, topic], counts[WITHIN, topic]
        reach = out[WITHIN, prior.parents[topic]] * (within + prior.b_phi[topic]) if topic > 0 else 1.0
        reach /= within + (prior.ar_stop[topic] + prior.ar_pass[topic])
        out[HERE, topic] = reach * (stops + prior.ar_stop[topic])
        out[WITHIN, topic] = reach * (within - stops + prior.ar_pass[topic]) / (within - stops + prior.b)
        out[ELSEWHERE, topic] = out[WITHIN, topic] * (counts[ELSEWHERE, topic] + prior.b_others[topic])


def fitted_documents(prior: DocumentPrior, tokens: sparse.csr_array) -> np.ndarray:
    """[document, topic] π̂, from the documents' tokens by topic. Showing a run needs it, so it is NumPy."""
    table = np.empty(tokens.shape)
    for start in range(0, len(table), DOCUMENTS_AT_A_TIME):
        block = slice(start, start + DOCUMENTS_AT_A_TIME)
        counts, out = np.zeros((2, 3, *table[block].T.shape))
        counts[HERE] = counts[WITHIN] = tokens[block].toarray().T
        for topic in range(len(prior.parents) - 1, 0, -1):
            counts[WITHIN, prior.parents[topic]] += counts[WITHIN, topic]
        _predict(prior, counts, out)
        table[block] = (out[HERE] + out[ELSEWHERE]).T
    return table


@inline
def _count(
    prior: DocumentPrior, counts: np.ndarray, urns: np.ndarray, place: int, topic: int, change: int
) -> None:
    """Keeps each topic's three rows of `_predict` as multiples of its parent's out[WITHIN], in `urns`.

    Those depend on the topic's own counts alone, so a token changes them only along its path.
    """
    counts[place, topic] += change
    while topic >= 0:
        at = np.uint64(topic)
        counts[WITHIN, at] += change
        stops, within = counts[HERE, at], counts[WITHIN, at]
        reach = (within + prior.b_phi[at] if topic > 0 else 1.0) / (
            within + (prior.ar_stop[at] + prior.ar_pass[at])
        )
        urns[HERE, at] = reach * (stops + prior.ar_stop[at])
        urns[WITHIN, at] = reach * (within - stops + prior.ar_pass[at]) / (within - stops + prior.b)
        urns[ELSEWHERE, at] = urns[WITHIN, at] * (counts[ELSEWHERE, at] + prior.b_others[at])
        topic = prior.parents[at]


@inline
def _draw_outcome(
    prior: DocumentPrior, urns: np.ndarray, likelihood: np.ndarray, sums: np.ndarray, stream: np.ndarray
) -> tuple[int, int]:
    """`sums` is room for out[WITHIN], which has the root's parent first, and for the running totals."""
    through, cumulative, total = sums[0], sums[1], 0.0
    through[0] = 1.0
    for topic in range(len(likelihood)):
        above = through[np.uint64(prior.parents[topic] + 1)]
        through[topic + 1] = above * urns[WITHIN, topic]
        total += above * (urns[HERE, topic] + urns[ELSEWHERE, topic]) * likelihood[topic]
        cumulative[topic] = total
    mass, topic = uniform(stream) * total, 0
    for earlier in range(len(likelihood) - 1):  # counted rather than searched: no branch to mispredict
        topic += cumulative[earlier] <= mass
    elsewhere = through[prior.parents[topic] + 1] * urns[ELSEWHERE, topic] * likelihood[topic]
    return ELSEWHERE if cumulative[topic] - mass < elsewhere else HERE, topic


@compiled
def new_documents(
    prior: DocumentPrior,
    word_topic: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    sweeps: int,
    streams: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """[document, topic] π̂, averaged over the second half of the Gibbs sweeps, each from its own stream.

    Also returns [token] the last sweep's HERE or ELSEWHERE, and topic.
    """
    n_topics = len(prior.parents)
    counts, urns, out = np.empty((3, n_topics)), np.empty((3, n_topics)), np.empty((3, n_topics))
    sums, means = np.empty((2, n_topics + 1)), np.zeros((len(streams), n_topics))
    outcomes = np.empty((len(words), 2), np.int64)
    for document in range(len(streams)):
        first, end = offsets[document], offsets[document + 1]
        own, drawn, stream = words[first:end], outcomes[first:end], streams[document]
        counts[:] = 0
        for topic in range(n_topics):
            _count(prior, counts, urns, HERE, topic, 0)
        for token in range(len(own)):  # from the base tree alone, or the first words would decide the rest
            drawn[token, 0], drawn[token, 1] = _draw_outcome(
                prior, urns, word_topic[own[token]], sums, stream
            )
        for token in range(len(own)):
            _count(prior, counts, urns, drawn[token, 0], drawn[token, 1], 1)
        for sweep in range(sweeps):
            _redraw_tokens(prior, word_topic, own, drawn, counts, urns, sums, stream)
            if sweep >= sweeps // 2:
                _predict(prior, counts, out)
                for topic in range(n_topics):
                    means[document, topic] += out[HERE, topic] + out[ELSEWHERE, topic]
    return means / (sweeps - sweeps // 2), outcomes


@routine
def _redraw_tokens(
    prior: DocumentPrior,
    word_topic: np.ndarray,
    words: np.ndarray,
    outcomes: np.ndarray,
    counts: np.ndarray,
    urns: np.ndarray,
    sums: np.ndarray,
    stream: np.ndarray,
) -> None:
    for token in range(len(words)):
        _count(prior, counts, urns, outcomes[token, 0], outcomes[token, 1], -1)
        outcomes[token, 0], outcomes[token, 1] = _draw_outcome(
            prior, urns, word_topic[words[token]], sums, stream
        )
        _count(prior, counts, urns, outcomes[token, 0], outcomes[token, 1], 1)
