"""Giving many tokens new topics at once."""

import math

import numpy as np

from ihlda_inference.jit.compiling import compiled
from ihlda_inference.state.records import State, as_int
from ihlda_inference.state.restaurants import seat, withdraw


@compiled
def tokens_of(state: State, first: int, second: int) -> np.ndarray:
    tokens, filled = np.empty(state.nodes[first].tokens + state.nodes[second].tokens + 1, np.int64), 0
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
        state.nodes[topic].tokens -= 1
    for token in tokens:
        topic = first + second - state.topics[token]
        log_ratio += math.log(seat(state, topic, as_int(state.words[token])))
        state.nodes[topic].tokens += 1
        state.topics[token] = topic
    return log_ratio
