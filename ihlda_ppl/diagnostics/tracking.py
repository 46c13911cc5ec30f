"""Follows the larger topics through the draws of every chain, wherever their siblings' order puts them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_inference.sketch import projection
from ihlda_ppl.diagnostics.matching import UNMATCHED, Topics, match
from ihlda_ppl.diagnostics.quantities import Series

if TYPE_CHECKING:
    from ihlda_ppl.result import Fit

MIN_SIMILARITY = 0.7
MIN_SHARE = 0.01
FEWEST_TOKENS = 20
MOST_TOPICS_A_CHAIN = 50
MOST_DRAWS = 2000
"""Longer chains are thinned to at most this many draws."""
LASTING = 0.5
"""A topic is fleeting unless some chain holds it in this share of its draws."""
OWN_STICKS = ("nu", "phi", "pi")


class Tracks(NamedTuple):
    presence: pd.DataFrame
    """[topic, chain] The share of draws that hold the topic."""
    series: Series
    """Named like `pi[T1.2]`. A topic that `fit.topics` lacks is named for its own chain, as in `pi[T3@1]`."""
    draws: np.ndarray
    """The numbers of the draws that were used."""


def topic_of(quantity: str) -> str:
    return quantity.partition("[")[2][:-1]


def track(fit: Fit, finals: Sequence[Topics], min_similarity: float, min_share: float) -> Tracks:
    """Each series is a function of a draw that ignores the order of siblings, so R-hat applies to it as it is.

    `nu`, `phi` and `pi` are the sticks of the topic's match, and `same_parent` says whether the match's parent is
    the parent's match. All are 0 in a draw with no match. `similarity` is that of the nearest topic, match or not.
    """
    known = _catalogue(finals, fit.best_chain, min_similarity, min_share)
    step = max(1, math.ceil(fit.n_draws / MOST_DRAWS))
    draws = np.arange(0, fit.n_draws, step)
    if not len(draws):
        return Tracks(pd.DataFrame(columns=range(len(finals)), dtype=float), {}, draws)
    sketches = known.words @ projection(known.words.shape[1])
    sketches /= np.maximum(np.linalg.norm(sketches, axis=1, keepdims=True), 1e-30)
    chains = [
        _follow(*fit.topic_draws(chain), step, sketches, known.parents, min_similarity)
        for chain in range(len(finals))
    ]
    values = {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}  # [chain, draw, topic]
    presence = values["found"].mean(axis=1).T
    series = {}
    for number, topic in enumerate(known.ids):
        names = ["similarity"]
        if number > 0 and presence[number].max() >= LASTING:  # the root's stick is in the trace
            is_leaf = (values["nu"][..., number] == values["found"][..., number]).all()
            names = [*OWN_STICKS[int(is_leaf) :], "same_parent", *names]
        series |= {f"{name}[{topic}]": values[name][..., number].astype(float) for name in names}
    return Tracks(pd.DataFrame(presence, pd.Index(known.ids, name="topic")), series, draws)


def _catalogue(finals: Sequence[Topics], best: int, min_similarity: float, min_share: float) -> Topics:
    """The larger topics of every chain's final state, each once. The best chain lends its ids and no more."""
    first = finals[0]
    known = Topics(["root"], first.parents[:1], first.levels[:1], first.subtree_tokens[:1], first.words[[0]])
    for chain, final in enumerate(finals):
        large = _largest(final, min_share)
        numbers = match(large, known, min_similarity)[0]
        new = np.flatnonzero(numbers == UNMATCHED)
        numbers[new] = len(known.ids) + np.arange(len(new))
        known = Topics(
            known.ids + [f"{large.ids[topic]}@{chain}" for topic in new],
            np.concatenate([known.parents, numbers[large.parents[new]]]),
            np.concatenate([known.levels, large.levels[new]]),
            np.concatenate([known.subtree_tokens, large.subtree_tokens[new]]),
            sparse.vstack([known.words, large.words[new]], format="csr"),
        )
        if chain == best:
            for number, name in zip(numbers, large.ids, strict=True):
                known.ids[number] = name
    return known


def _largest(topics: Topics, min_share: float) -> Topics:
    tokens = topics.subtree_tokens
    count = np.count_nonzero(tokens >= max(FEWEST_TOKENS, min_share * tokens[0]))
    kept = np.sort(np.argsort(-tokens, kind="stable")[: np.clip(count, 1, MOST_TOPICS_A_CHAIN)])
    parents = np.searchsorted(kept, topics.parents[kept])
    ids = [topics.ids[topic] for topic in kept]
    return Topics(ids, parents, topics.levels[kept], tokens[kept], topics.words[kept])


def _follow(
    table: pd.DataFrame,
    sketches: np.ndarray,
    step: int,
    known: np.ndarray,
    known_parents: np.ndarray,
    min_similarity: float,
) -> dict[str, np.ndarray]:
    """[draw, known topic] for each quantity of one chain, by the rule of `match`."""
    used = table["draw"].to_numpy() % step == 0
    table, sketches = table[used], sketches[used]
    is_root = (table["topic"] == "root").to_numpy()
    starts = np.flatnonzero(is_root)
    rows = np.empty((len(starts), len(known)), int)
    similarity, found = np.empty(rows.shape), np.empty(rows.shape, bool)
    for draw, (start, end) in enumerate(zip(starts, [*starts[1:], len(table)], strict=True)):
        scores = sketches[start:end] @ known.T
        scores[0, 1:] = scores[1:, 0] = -1
        nearest = scores.argmax(axis=0)
        rows[draw], similarity[draw] = start + nearest, scores.max(axis=0)
        found[draw] = scores.argmax(axis=1)[nearest] == np.arange(len(known))
    found &= similarity >= min_similarity
    found[:, 0] = True
    parents = _parent_rows(np.where(is_root, 1, table["topic"].str.count(r"\.") + 2))
    same_parent = found & found[:, known_parents] & (parents[rows] == rows[:, known_parents])
    sticks = {name: table[name].to_numpy()[rows] * found for name in OWN_STICKS}
    # Sketches are stored in half precision, so further digits are rounding.
    return sticks | {"found": found, "same_parent": same_parent, "similarity": similarity.clip(0, 1).round(3)}


def _parent_rows(levels: np.ndarray) -> np.ndarray:
    """In tree order, a row's parent is the last row before it that is one level up."""
    parents = np.zeros(len(levels), int)
    for level in range(2, levels.max() + 1):
        last_above = np.maximum.accumulate(np.where(levels == level - 1, np.arange(len(levels)), 0))
        parents[levels == level] = last_above[levels == level]
    return parents
