"""Moves that give many tokens new topics at once: `topic_exchange` and `split_merge`."""

import math

import numpy as np

from ihlda_inference.density import Histograms
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.moves.pairs import TOPIC, Change, Proposal, choose_pair, propose_change, refused
from ihlda_inference.restaurants import seat, withdraw
from ihlda_inference.state import State, as_int
from ihlda_inference.stream import Stream, shuffle, uniform


@compiled
def tokens_of(state: State, first: int, second: int) -> np.ndarray:
    tokens, filled = np.empty(state.totals[first].tokens + state.totals[second].tokens + 1, np.int64), 0
    for token in range(len(state.topics)):
        tokens[filled] = token
        filled += (state.topics[token] == first) | (state.topics[token] == second)
    return tokens[:filled]


@compiled
def switch_topics(state: State, tokens: np.ndarray, first: int, second: int) -> float:
    """Gives each token the other of the two topics. Returns the log ratio for the words and seating.

    The tokens leave in the reverse of the order in which they are seated, so the way back is the same
    procedure.
    """
    log_ratio = 0.0
    for token in tokens[::-1]:
        topic = as_int(state.topics[token])
        log_ratio -= math.log(withdraw(state, topic, as_int(state.words[token])))
        state.totals[topic].tokens -= 1
    for token in tokens:
        topic = first + second - state.topics[token]
        log_ratio += math.log(seat(state, topic, as_int(state.words[token])))
        state.totals[topic].tokens += 1
        state.topics[token] = topic
    return log_ratio


# Two nodes exchange their own tokens and keep their children: a parent and a child may change places.


def propose_topic_exchange(state: State, counts: Histograms) -> Proposal:
    source, destination, _ = pair = choose_pair(state, TOPIC)
    if source == destination:
        return refused(counts)

    def exchange() -> Change:
        return Change(
            switch_topics(state, tokens_of(state, source, destination), source, destination), 0.0, source
        )

    return propose_change(state, counts, TOPIC, pair, exchange)


# Split a topic's tokens with a node that has none, or merge two topics into one.
#
# A split is proposed by sequential allocation (Dahl 2003) under a simple model of two topics: a Pólya urn for
# each document and a Dirichlet-multinomial for each topic's words.


# Each proposal draws the simple model's concentrations from these ranges, since no one value suits all.
DOCUMENT_CONCENTRATIONS = (0.05, 2.0)
WORD_CONCENTRATIONS = (3.0, 300.0)


@compiled
def _log_uniform(stream: Stream, bounds: tuple[float, float]) -> float:
    return bounds[0] * math.exp(uniform(stream) * math.log(bounds[1] / bounds[0]))


@compiled
def allocate(state: State, tokens: np.ndarray, second: int, draw: bool) -> tuple[np.ndarray, float]:
    """Which of the tokens go to `second`, drawn by (S31) or as they are, and the log chance of that."""
    per_document = _log_uniform(state.stream, DOCUMENT_CONCENTRATIONS)
    per_token = _log_uniform(state.stream, WORD_CONCENTRATIONS) / len(tokens)
    word_prior, word_counts = np.zeros(len(state.rows)), np.zeros((len(state.rows), 2))
    for token in tokens:
        word_prior[state.words[token]] += per_token
    starts = np.searchsorted(tokens, state.offsets)
    order = np.flatnonzero(starts[1:] > starts[:-1])
    shuffle(state.stream, order)

    moved, log_chance = np.empty(len(tokens), np.bool_), 0.0
    totals, in_document = np.full(2, per_token * len(tokens)), np.empty(2)
    for document in order:
        in_document[0] = in_document[1] = per_document
        for i in range(starts[document], starts[document + 1]):
            word = state.words[tokens[i]]
            stay = in_document[0] * (word_counts[word, 0] + word_prior[word]) * totals[1]
            go = in_document[1] * (word_counts[word, 1] + word_prior[word]) * totals[0]
            moved[i] = uniform(state.stream) * (stay + go) < go if draw else state.topics[tokens[i]] == second
            log_chance += math.log((go if moved[i] else stay) / (stay + go))
            side = int(moved[i])
            in_document[side] += 1
            word_counts[word, side] += 1
            totals[side] += 1
    return moved, log_chance


def propose_split_or_merge(state: State, counts: Histograms) -> Proposal:
    source, destination, _ = pair = choose_pair(state, TOPIC)
    if source == destination:
        return refused(counts)
    tokens, splitting = tokens_of(state, source, destination), bool(state.totals["tokens"][destination] == 0)
    moved, log_chance = allocate(state, tokens, destination, splitting)
    if moved.all() or not moved.any():
        return refused(counts)

    def change() -> Change:
        return Change(
            switch_topics(state, tokens[moved], source, destination),
            -log_chance if splitting else log_chance,
            destination,
        )

    return propose_change(state, counts, TOPIC, pair, change)
