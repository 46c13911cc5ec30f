"""A document's predicted topic proportions π̂, for fitted documents and for new ones."""

from typing import NamedTuple

import numpy as np

from ihlda_inference.jit.compiling import compiled, routine
from ihlda_inference.jit.stream import uniform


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
def fitted_documents(
    prior: DocumentPrior, starts: np.ndarray, topics: np.ndarray, tokens: np.ndarray
) -> np.ndarray:
    """[document, topic] π̂, from the compressed rows of the documents' tokens by topic."""
    n_topics = len(prior.parents)
    table, out = np.empty((len(starts) - 1, n_topics)), np.empty((3, n_topics))
    for document in range(len(table)):
        counts = np.zeros((3, n_topics), np.int64)
        for entry in range(starts[document], starts[document + 1]):
            _count(prior, counts, HERE, topics[entry], tokens[entry])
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
def new_document(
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
