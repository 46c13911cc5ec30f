"""The recursive Chinese restaurant process (Kim, Kim, Kim and Oh, 2012), by collapsed Gibbs sampling.

Each document seats its tokens at tables, with concentration α. Each table descends from the root to its
topic. At a topic of level ℓ it stays with weight 1 + the tables there, enters a child with weight the tables
in that child's subtree, or opens a child with weight γ^ℓ. The topic's words are Dirichlet(β^ℓ).

The 1 stands for the table that opened the topic. The paper leaves that table there, which makes the prior
depend on the order of the tables, so that it has no Gibbs sampler.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numba import njit

from benchmarks.rivals.interface import INTERVAL, LEVELS, State, Topics
from ihlda_ppl import Corpus

NONE = -1
ROOM = 8192
"""The most topics. A full tree is an error, so the cap cannot change a result."""


class Restaurants(NamedTuple):
    """A document's tables lie in the slots of its own tokens. An empty subtree's slots are free."""

    words: np.ndarray
    offsets: np.ndarray
    table_of: np.ndarray
    """By token."""
    topic_of: np.ndarray
    size: np.ndarray
    """These two are by table."""
    parent: np.ndarray
    level: np.ndarray
    """Counted from 0 here."""
    tables: np.ndarray
    subtree_tables: np.ndarray
    tokens: np.ndarray
    word_counts: np.ndarray
    """Words × topics."""
    used: np.ndarray
    """One number: no topic has a slot from this one on."""
    alpha: float
    beta: np.ndarray
    gamma: np.ndarray
    """These two are by level. γ is 0 at the last."""


def states(
    train: Corpus, seed: int, alpha: float = 1.0, beta: float = 0.3, gamma: float = 1.0
) -> Iterator[State]:
    state = unseated(train.words, train.offsets, len(train.vocabulary), alpha, beta, gamma)
    rng = np.random.default_rng(seed)
    for sweeps in count(1):
        sweep(state, rng)
        if sweeps % INTERVAL == 0:
            yield State(sweeps, topics_of(state))


def unseated(
    words: np.ndarray, offsets: np.ndarray, n_words: int, alpha: float, beta: float, gamma: float
) -> Restaurants:
    """The first sweep seats each token given those before it."""
    powers, room = np.arange(1.0, LEVELS + 1), min(ROOM, LEVELS * len(words))
    return Restaurants(
        np.array(words, np.int64),
        np.array(offsets, np.int64),
        np.full(len(words), NONE),
        np.full(len(words), NONE),
        np.zeros(len(words), np.int64),
        np.full(room, NONE),
        np.zeros(room, np.int64),
        np.zeros(room),
        np.zeros(room),
        np.zeros(room),
        np.zeros((n_words, room), np.float32),
        np.ones(1, np.int64),
        float(alpha),
        beta**powers,
        gamma**powers * (powers < LEVELS),
    )


def topics_of(state: Restaurants) -> Topics:
    """Posterior means given the seating. The prior's mass on new topics goes to their parents."""
    live = np.flatnonzero(state.subtree_tables)
    row = np.cumsum(state.subtree_tables > 0) - 1
    counts = state.word_counts[:, live].T + state.beta[state.level[live], None]
    stay, branch = np.zeros((2, len(state.level)))
    _table_prior(state, stay, branch)
    lengths = np.diff(state.offsets)
    doc_topic = np.tile(state.alpha * (stay + branch)[live], (len(lengths), 1))
    np.add.at(doc_topic, (np.arange(len(lengths)).repeat(lengths), row[state.topic_of[state.table_of]]), 1)
    return Topics(
        np.append(NONE, row[state.parent[live[1:]]]),
        state.tokens[live],
        counts / counts.sum(axis=1, keepdims=True),
        doc_topic / (lengths + state.alpha)[:, None],
    )


compiled = njit(error_model="numpy", fastmath=True)


@compiled
def sweep(state: Restaurants, rng: np.random.Generator) -> None:
    """In each document, draws every token's table and then every table's topic."""
    stay, branch, likelihood, smoothing = np.zeros((4, len(state.level)))
    fresh = np.empty(LEVELS)
    for document in range(len(state.offsets) - 1):
        first, end = state.offsets[document], state.offsets[document + 1]
        _seat_tokens(state, first, end, stay, branch, likelihood, smoothing, rng)
        order = first + np.argsort(
            state.table_of[first:end] * len(state.word_counts) + state.words[first:end]
        )
        # The tables are visited in the order of their first tokens, which their topics do not affect.
        starts = np.searchsorted(state.table_of[order], state.table_of[first:end])
        seen = np.zeros(end - first, np.bool_)
        for start in starts:
            if seen[start]:
                continue
            seen[start], table = True, state.table_of[order[start]]
            words = state.words[order[start : start + state.size[table]]]
            _count_table(state, state.topic_of[table], words, -1)
            _table_prior(state, stay, branch)
            _smoothing(state, smoothing)
            _likelihoods(state, words, smoothing, likelihood, fresh)
            state.topic_of[table] = _draw_topic(state, stay, branch, likelihood, fresh, rng)
            _count_table(state, state.topic_of[table], words, 1)


@compiled
def _seat_tokens(
    state: Restaurants,
    first: int,
    end: int,
    stay: np.ndarray,
    branch: np.ndarray,
    likelihood: np.ndarray,
    smoothing: np.ndarray,
    rng: np.random.Generator,
) -> None:
    size, topic_of, tokens, word_counts = state.size, state.topic_of, state.tokens, state.word_counts
    n_words, stale = len(word_counts), True
    fresh, weights = np.full(LEVELS, 1 / n_words), np.empty(end - first + 1)
    opened = first  # no table of this document has a slot from this one on
    for table in range(first, end):
        if size[table]:
            opened = table + 1
    for token in range(first, end):
        word, table = state.words[token], state.table_of[token]
        if table != NONE:
            size[table] -= 1
            if size[table]:
                word_counts[word, topic_of[table]] -= 1
                tokens[topic_of[table]] -= 1
            else:
                _count_table(state, topic_of[table], state.words[token : token + 1], -1)
                stale = True
        if stale:
            _table_prior(state, stay, branch)
            _smoothing(state, smoothing)
            stale = False
        new_table = 0.0
        for topic in range(state.used[0]):
            likelihood[topic] = (word_counts[word, topic] + smoothing[topic]) / (
                tokens[topic] + n_words * smoothing[topic]
            )
            new_table += stay[topic] * likelihood[topic] + branch[topic] * fresh[0]
        for table in range(first, opened):
            weights[table - first] = size[table] * likelihood[topic_of[table]] if size[table] else 0.0
        weights[opened - first] = state.alpha * new_table
        table = first + _draw(weights, opened - first + 1, rng)
        if table < opened:
            word_counts[word, topic_of[table]] += 1
            tokens[topic_of[table]] += 1
        else:
            table = first
            while size[table]:
                table += 1
            topic_of[table] = _draw_topic(state, stay, branch, likelihood, fresh, rng)
            _count_table(state, topic_of[table], state.words[token : token + 1], 1)
            opened, stale = max(opened, table + 1), True
        state.table_of[token] = table
        size[table] += 1


@compiled
def _count_table(state: Restaurants, topic: int, words: np.ndarray, change: int) -> None:
    for word in words:
        state.word_counts[word, topic] += change
    state.tokens[topic] += change * len(words)
    state.tables[topic] += change
    while topic != NONE:
        state.subtree_tables[topic] += change
        topic = state.parent[topic]


@compiled
def _table_prior(state: Restaurants, stay: np.ndarray, branch: np.ndarray) -> None:
    """For each topic, the probabilities that one more table ends there, and that it opens a child there."""
    tables, below, parent = state.tables, state.subtree_tables, state.parent
    for topic in range(state.used[0]):
        reach, above = 1.0, topic
        while above > 0:
            reach *= below[above] / (1 + below[parent[above]] + state.gamma[state.level[above] - 1])
            above = parent[above] if reach else 0
        gamma = state.gamma[state.level[topic]]
        reach /= 1 + below[topic] + gamma
        stay[topic], branch[topic] = reach * (1 + tables[topic]), reach * gamma


@compiled
def _smoothing(state: Restaurants, smoothing: np.ndarray) -> None:
    for topic in range(state.used[0]):
        smoothing[topic] = state.beta[state.level[topic]]


@compiled
def _likelihoods(
    state: Restaurants, words: np.ndarray, smoothing: np.ndarray, likelihood: np.ndarray, fresh: np.ndarray
) -> None:
    """Of a table's sorted words, up to a common factor: under each topic, and under a new one by level."""
    used, n_words = state.used[0], len(state.word_counts)
    logs, fresh_logs, repeats = np.zeros(used), np.zeros(LEVELS), 0
    likelihood[:used], fresh[:] = 1.0, 1.0
    for seated, word in enumerate(words):
        repeats = repeats + 1 if seated and word == words[seated - 1] else 0
        for topic in range(used):
            likelihood[topic] *= (state.word_counts[word, topic] + smoothing[topic] + repeats) / (
                state.tokens[topic] + n_words * smoothing[topic] + seated
            )
        for level in range(LEVELS):
            fresh[level] *= (state.beta[level] + repeats) / (n_words * state.beta[level] + seated)
        if seated % 20 == 19:  # before the products underflow
            logs += np.log(likelihood[:used])
            fresh_logs += np.log(fresh)
            likelihood[:used], fresh[:] = 1.0, 1.0
    if len(words) >= 20:
        largest = max(logs.max(), fresh_logs.max())
        likelihood[:used] *= np.exp(logs - largest)
        fresh *= np.exp(fresh_logs - largest)


@compiled
def _draw_topic(
    state: Restaurants,
    stay: np.ndarray,
    branch: np.ndarray,
    likelihood: np.ndarray,
    fresh: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """An old topic, or the last of a chain of new ones."""
    used = state.used[0]
    onward = np.zeros(LEVELS + 1)  # the likelihood of a table that has just opened a topic of this level
    for level in range(LEVELS - 1, 0, -1):
        onward[level] = (fresh[level] + state.gamma[level] * onward[level + 1]) / (1 + state.gamma[level])
    weights = np.empty(2 * used)
    for topic in range(used):
        weights[topic] = stay[topic] * likelihood[topic]
        weights[used + topic] = branch[topic] * onward[state.level[topic] + 1]
    topic = _draw(weights, 2 * used, rng)
    if topic < used:
        return topic
    topic, slot = topic - used, 0
    while True:
        slot += 1
        while slot < len(state.level) and state.subtree_tables[slot]:
            slot += 1
        if slot == len(state.level):
            raise MemoryError("the rCRP has more topics than ROOM")
        level = state.level[topic] + 1
        state.parent[slot], state.level[slot], state.used[0] = topic, level, max(state.used[0], slot + 1)
        topic = slot
        if rng.random() * (fresh[level] + state.gamma[level] * onward[level + 1]) <= fresh[level]:
            return topic


@compiled
def _draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> int:
    """One of the first `count` positions. Rounding cannot pick a weight of zero."""
    total = 0.0
    for position in range(count):
        total += weights[position]
    left, chosen = rng.random() * total, 0
    for position in range(count):
        if weights[position] > 0:
            left, chosen = left - weights[position], position
            if left < 0:
                break
    return chosen
