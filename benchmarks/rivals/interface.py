"""What every rival gives, and the one rule that stops them all.

A rival is a generator `states(train, seed, **settings)` that trains for ever and yields a `State` at
intervals, beginning when its warm-up is over.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

LEVELS = 3
"""The depth of the rivals' trees, the root included, as on the poster."""
INTERVAL = 10
"""The passes over the corpus between two states."""
LEAST_PASSES = 100
LEAST_GAIN = 0.01


class Topics(NamedTuple):
    """A fitted model as the arrays that `ihlda_ppl.metrics` takes."""

    parents: np.ndarray
    tokens: np.ndarray
    topic_word: np.ndarray
    doc_topic: np.ndarray | sparse.csr_array


class State(NamedTuple):
    passes: int
    topics: Topics
    perplexity: Callable[[sparse.csr_array], float] | None = None
    """Scores further tokens of the documents, for a model that does not predict by a mixture of its topics.
    It is valid until the next state."""


class Stopped(NamedTuple):
    best: State
    passes: int
    late_gain: float
    """The share by which the second half of the run lowered the best loss."""
    is_plateau: bool


def until_plateau(states: Iterable[State], loss: Callable[[State], float], max_passes: int) -> Stopped:
    """Stops when doubling the run has lowered the best `loss` by less than `LEAST_GAIN`.

    A fixed patience would stop a sampler whose gains are slow but steady, so the window grows with the run.
    """
    losses: dict[int, float] = {}
    for state in states:
        value = loss(state)
        if not math.isfinite(value):
            raise FloatingPointError(f"the loss is {value} after {state.passes} passes")
        if value < min(losses.values(), default=math.inf):
            best = state
        losses[state.passes] = value
        early = min((past for passes, past in losses.items() if 2 * passes <= state.passes), default=math.inf)
        gain = 1 - min(losses.values()) / early
        is_plateau = state.passes >= LEAST_PASSES and gain < LEAST_GAIN
        if is_plateau or state.passes >= max_passes:
            return Stopped(best, state.passes, gain, is_plateau)
    raise ValueError("the states ended before the rule stopped them")
