"""Words and seatings given the topics, drawn exactly through the Chinese restaurants."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np

from ihlda_models.draw import Documents, Draw, Seating
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path


@dataclass
class _Restaurant:
    words: list[int] = field(default_factory=list)  # by table
    joined: list[int] = field(default_factory=list)  # the table of each customer who did not open one


class Franchise:
    """Restaurants that serve new words. They start empty, or from the `tables` of a `Draw`."""

    def __init__(self, spec: ModelSpec, base: np.ndarray, tables: Seating | None = None) -> None:
        self._has_unigram_root, self._cumulative_base = spec.root == "unigram", np.cumsum(base)
        self._restaurants: dict[Path, _Restaurant] = defaultdict(_Restaurant)
        for (path, word), sizes in (tables or {}).items():
            here = self._restaurants[path]
            for size in sizes:
                here.joined += [len(here.words)] * (size - 1)
                here.words.append(word)

    def copy(self) -> "Franchise":
        other = copy(self)
        other._restaurants = defaultdict(_Restaurant)
        for path, here in self._restaurants.items():
            other._restaurants[path] = _Restaurant(here.words.copy(), here.joined.copy())
        return other

    def serve(self, path: Path, draw: Draw, rng: np.random.Generator) -> int:
        """Seats one customer at this topic, under the d and θ of `draw`, and returns the word."""
        if not path and self._has_unigram_root:
            return self._from_base(rng)
        here, discount, theta = self._restaurants[path], draw.discount[len(path)], draw.theta[len(path)]
        # A table's weight, size − d, is 1 for each customer who joined it and 1 − d for its opener.
        point = rng.random() * (len(here.joined) + len(here.words) + theta)
        if point < len(here.joined):
            table = here.joined[int(point)]
        elif (opener := (point - len(here.joined)) / (1 - discount)) < len(here.words):
            table = int(opener)
        else:
            here.words.append(self.serve(path[:-1], draw, rng) if path else self._from_base(rng))
            return here.words[-1]
        here.joined.append(table)
        return here.words[table]

    def tables(self) -> Seating:
        tables = defaultdict(list)
        for path, here in self._restaurants.items():
            sizes = [1] * len(here.words)
            for table in here.joined:
                sizes[table] += 1
            for word, size in zip(here.words, sizes, strict=True):
                tables[path, word].append(size)
        return dict(tables)

    def _from_base(self, rng: np.random.Generator) -> int:
        cumulative = self._cumulative_base
        return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))


def draw_words(
    spec: ModelSpec,
    draw: Draw,
    lengths: Sequence[int],
    n_words: int,
    rng: np.random.Generator,
    unigram: np.ndarray | None = None,
) -> tuple[Documents, Draw]:
    """New words and seatings for the topics of `draw`. A unigram root is `unigram`, by default Zipf's law."""
    if spec.root == "unigram" and unigram is None:
        unigram = 1 / np.arange(1, n_words + 1)
        unigram = unigram / unigram.sum()
    documents = Documents(np.zeros(len(draw.topics), int), np.cumsum([0, *lengths]), n_words, unigram)
    franchise = Franchise(spec, documents.root_base(spec.root))
    documents.words[:] = [franchise.serve(topic, draw, rng) for topic in draw.topics]
    return documents, replace(draw, tables=franchise.tables())


def seat_words(
    spec: ModelSpec, documents: Documents, draw: Draw, rng: np.random.Generator
) -> tuple[Draw, float]:
    """Seat the given words at the topics of `draw`, one after another.

    Also returns the product of their predictive probabilities. Weighted by it, a draw from the prior is one
    from the posterior.
    """
    base = documents.root_base(spec.root).tolist()
    tables: Seating = {}
    seated: dict[Path, tuple[int, int]] = {}  # customers and tables
    weight = 1.0
    for topic, word in zip(draw.topics, documents.words.tolist(), strict=True):
        probability, choices = base[word], []
        for steps in range(0 if spec.root == "learned" else 1, len(topic) + 1):
            path, discount, theta = topic[:steps], draw.discount[steps], draw.theta[steps]
            n_customers, n_tables = seated.get(path, (0, 0))
            old = [size - discount for size in tables.get((path, word), ())]
            total = sum(old) + (theta + discount * n_tables) * probability
            probability = total / (theta + n_customers)
            choices.append((path, old, total))
        weight *= probability
        for path, old, total in reversed(choices):
            point, table = rng.random() * total, 0
            while table < len(old) and (point := point - old[table]) >= 0:
                table += 1
            n_customers, n_tables = seated.get(path, (0, 0))
            seated[path] = (n_customers + 1, n_tables + (table == len(old)))
            if table < len(old):
                tables[path, word][table] += 1
                break
            tables.setdefault((path, word), []).append(1)
    return replace(draw, tables=tables), weight


def word_distributions(spec: ModelSpec, documents: Documents, draw: Draw) -> dict[Path, np.ndarray]:
    """p(word | topic) given the seating, for every represented node."""
    menus: dict[Path, list[tuple[int, list[int]]]] = defaultdict(list)
    for (path, word), sizes in draw.tables.items():
        menus[path].append((word, sizes))
    predictive: dict[Path, np.ndarray] = {}
    for path in sorted(draw.nu_gumbel):
        discount, theta = draw.discount[len(path)], draw.theta[len(path)]
        parent = predictive[path[:-1]] if path else documents.root_base(spec.root)
        weights = (theta + discount * sum(len(sizes) for _, sizes in menus[path])) * parent
        for word, sizes in menus[path]:
            weights[word] += sum(sizes) - discount * len(sizes)
        predictive[path] = weights / weights.sum()
    return predictive
