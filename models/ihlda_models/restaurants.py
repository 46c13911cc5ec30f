"""Words and seatings given the topics, drawn exactly through the Chinese restaurants."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ihlda_models.draw import Documents, Draw
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path


@dataclass
class _Restaurant:
    words: list[int] = field(default_factory=list)  # by table
    joined: list[int] = field(default_factory=list)  # the table of each customer who did not open one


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
    cumulative = np.cumsum(documents.root_base(spec.root))
    restaurants: dict[Path, _Restaurant] = defaultdict(_Restaurant)

    def from_base() -> int:
        return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))

    def serve(path: Path) -> int:
        if not path and spec.root == "unigram":
            return from_base()
        here, discount, theta = restaurants[path], draw.discount[len(path)], draw.theta[len(path)]
        # A table's weight, size − d, is 1 for each customer who joined it and 1 − d for its opener.
        point = rng.random() * (len(here.joined) + len(here.words) + theta)
        if point < len(here.joined):
            table = here.joined[int(point)]
        elif (opener := (point - len(here.joined)) / (1 - discount)) < len(here.words):
            table = int(opener)
        else:
            here.words.append(serve(path[:-1]) if path else from_base())
            return here.words[-1]
        here.joined.append(table)
        return here.words[table]

    documents.words[:] = [serve(topic) for topic in draw.topics]
    tables = defaultdict(list)
    for path, restaurant in restaurants.items():
        sizes = [1] * len(restaurant.words)
        for table in restaurant.joined:
            sizes[table] += 1
        for word, size in zip(restaurant.words, sizes, strict=True):
            tables[path, word].append(size)
    return documents, replace(draw, tables=dict(tables))


def seat_words(
    spec: ModelSpec, documents: Documents, draw: Draw, rng: np.random.Generator
) -> tuple[Draw, float]:
    """Seat the given words at the topics of `draw`, one after another.

    Also returns the product of their predictive probabilities. Weighted by it, a draw from the prior is one
    from the posterior.
    """
    base = documents.root_base(spec.root).tolist()
    tables: dict[tuple[Path, int], list[int]] = {}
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
