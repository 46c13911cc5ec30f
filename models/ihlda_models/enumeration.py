"""The posterior of a tiny corpus, found without any Markov chain."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import pairwise, product

import numpy as np

from ihlda_models import reference
from ihlda_models.draw import Documents, Draw, Seating
from ihlda_models.forward import Simulator
from ihlda_models.hyperparameters import HYPERPARAMETERS
from ihlda_models.restaurants import seat_words
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path

BATCHES = 100
"""Independent batches from which a Monte Carlo error is estimated."""


@dataclass(frozen=True)
class Posterior:
    """Weighted draws."""

    draws: list[Draw]
    weights: np.ndarray
    """[draw] if the draws are random and independent. [draw, batch] if they are enumerated: each batch is an
    independent estimate of the weights, and a single batch is exact."""

    @property
    def probabilities(self) -> np.ndarray:
        return self.weights.reshape(len(self.draws), -1).sum(axis=1) / self.weights.sum()

    def means(self, statistics: Callable[[Draw], Mapping[str, float]]) -> dict[str, tuple[float, float]]:
        """Each statistic's posterior mean and its standard error."""
        rows = [statistics(draw) for draw in self.draws]
        values = np.array([list(row.values()) for row in rows], dtype=float)
        mean = self.probabilities @ values
        shares, centred = self.weights / self.weights.sum(), values - mean
        terms = shares[:, None] * centred if shares.ndim == 1 else shares.T @ centred
        error = np.sqrt(len(terms) * terms.var(axis=0, ddof=1)) if len(terms) > 1 else 0 * mean
        return {name: (float(mean[i]), float(error[i])) for i, name in enumerate(rows[0])}


@cache
def partitions(customers: int) -> list[tuple[tuple[int, ...], int]]:
    """Every list of table sizes, with the number of labelled seatings that have it.

    >>> partitions(3)
    [((1, 1, 1), 1), ((2, 1), 3), ((3,), 1)]
    """
    if customers == 0:
        return [((), 1)]
    ways = Counter[tuple[int, ...]]()
    for sizes, seatings in partitions(customers - 1):
        for table in range(len(sizes) + 1):  # the last customer joins a table, or opens one
            grown = [*sizes, 0]
            grown[table] += 1
            ways[tuple(sorted(filter(None, grown), reverse=True))] += seatings
    return sorted(ways.items())


def seatings(spec: ModelSpec, documents: Documents, topics: Sequence[Path]) -> Iterator[tuple[Seating, int]]:
    """Every seating of the words at these topics, with the number of labelled seatings that it stands for."""

    def seat(waiting: Counter[tuple[Path, int]]) -> Iterator[tuple[Seating, int]]:
        unseated = [key for key in waiting if key[0] or spec.root == "learned"]
        if not unseated:
            yield {}, 1
            return
        path, word = max(unseated, key=lambda key: len(key[0]))  # children first: their tables are customers
        for sizes, ways in partitions(waiting[path, word]):
            remaining = waiting.copy()
            del remaining[path, word]
            if path:
                remaining[path[:-1], word] += len(sizes)
            for tables, more_ways in seat(remaining):
                yield {(path, word): list(sizes), **tables}, ways * more_ways

    return seat(Counter(zip(topics, documents.words.tolist(), strict=True)))


def enumerate_given_sticks(spec: ModelSpec, documents: Documents, draw: Draw) -> Posterior:
    """Every assignment and seating, given the hyperparameters and whole tree of `draw`. Exact.

    Args:
        spec: The model, on a truncated tree.
        documents: A few tokens: there are (nodes ^ tokens) assignments.
        draw: The hyperparameters, and the sticks of every node.

    Example:
        >>> spec = ModelSpec(depth=2, width=2)
        >>> simulator = Simulator(spec, seed=0)
        >>> draw = simulator.extended(simulator.root(), spec.tree.paths)
        >>> one_token = Documents(np.array([0]), np.array([0, 1]), n_words=2)
        >>> [each.topics for each in enumerate_given_sticks(spec, one_token, draw).draws]
        [[()], [(0,)], [(1,)]]

    References:
        The weights are (M13) times (M14) of `models/README.md`, times the number of labelled seatings.
    """
    return _enumerate(spec, documents, draw, draw, batches=1)


def enumerate_posterior(
    spec: ModelSpec, documents: Documents, size: int = 20_000, seed: int = 0
) -> Posterior:
    """Every assignment and seating, with the continuous parameters averaged over `size` prior draws.

    Only the `topics` and `tables` of the result's draws mean anything.
    """
    simulator = Simulator(spec, seed)
    size = BATCHES * math.ceil(size / BATCHES)
    trees = [simulator.extended(simulator.root(), spec.tree.paths) for _ in range(size)]
    columns: dict = {name: np.array([getattr(tree, name) for tree in trees]).T for name in HYPERPARAMETERS}
    for name in ("nu_gumbel", "psi_gumbel"):
        columns[name] = {
            path: np.array([getattr(tree, name)[path] for tree in trees]) for path in spec.tree.paths
        }
    return _enumerate(spec, documents, trees[0], replace(trees[0], **columns), BATCHES)


def _enumerate(
    spec: ModelSpec, documents: Documents, shown: Draw, continuous: Draw, batches: int
) -> Posterior:
    nodes = reference.base_tree(continuous)

    def by_batch(values: reference.Value) -> np.ndarray:
        return np.reshape(values, (batches, -1)).mean(axis=1) if np.ndim(values) else np.full(batches, values)

    @cache
    def of_document(topics: tuple[Path, ...]) -> reference.Value:
        return np.exp(reference.log_document(continuous, nodes, topics))

    @cache
    def of_restaurants(sizes_by_level: tuple[tuple[int, tuple[int, ...]], ...]) -> np.ndarray:
        discount, theta = continuous.discount, continuous.theta
        logs = (reference.log_restaurant(discount[at], theta[at], sizes) for at, sizes in sizes_by_level)
        return by_batch(np.exp(sum(logs)))

    draws, weights = [], []
    for topics in product(spec.tree.paths, repeat=len(documents.words)):
        # d and θ are independent of the rest under the prior, so the two factors are averaged apart.
        factors = (of_document(topics[start:end]) for start, end in pairwise(documents.offsets))
        of_topics = by_batch(reduce(np.multiply, factors))
        for tables, ways in seatings(spec, documents, topics):
            draw = replace(shown, topics=list(topics), tables=tables)
            shape = sorted(
                (len(path), tuple(sorted(sizes))) for path, sizes in reference.restaurants(draw).items()
            )
            of_base = math.exp(reference.log_root_base(spec, documents, draw))
            draws.append(draw)
            weights.append(of_topics * of_restaurants(tuple(shape)) * (ways * of_base))
    return Posterior(draws, np.array(weights))


def weighted_posterior(spec: ModelSpec, documents: Documents, size: int = 20_000, seed: int = 0) -> Posterior:
    """Forward draws weighted by the probability of the words, for a tree of any size."""
    simulator, lengths = Simulator(spec, seed), np.diff(documents.offsets).tolist()
    seated = [seat_words(spec, documents, simulator.assignments(lengths), simulator.rng) for _ in range(size)]
    return Posterior([draw for draw, _ in seated], np.array([weight for _, weight in seated]))


def exact_posterior_draws(spec: ModelSpec, documents: Documents, size: int, seed: int = 0) -> list[Draw]:
    """Independent draws from the posterior, by rejection. The cost grows exponentially with the tokens."""
    simulator, lengths = Simulator(spec, seed), np.diff(documents.offsets).tolist()
    # A word's first token finds no table that serves it, so its probability is at most that under the base.
    bound = documents.root_base(spec.root)[np.unique(documents.words)].prod()
    draws: list[Draw] = []
    while len(draws) < size:
        draw, weight = seat_words(spec, documents, simulator.assignments(lengths), simulator.rng)
        if simulator.rng.random() * bound < weight:
            draws.append(draw)
    return draws
