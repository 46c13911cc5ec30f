"""How wide a tree the corpus suggests, from its counts alone: no fit, no JAX and no compiled code."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from ihlda_models.errors import InputError
from ihlda_models.spec import require_count
from ihlda_ppl._util.text import strict_json
from ihlda_ppl.corpus import read_corpus
from ihlda_ppl.corpus.tokens import Offsets, Words
from ihlda_ppl.sampling.limits import require_between

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEEPEST, WIDEST = 100, 50
CONVINCING_DROP = 0.25
COLUMNS = {"level": int, "width": int, "distinctness": float, "drop": float, "chosen": bool}


@dataclass(frozen=True, eq=False, repr=False)
class WidthChoice:
    """A width for each level, with the evidence for it.

    Attributes:
        width: One number for each level below the root, as `fit` takes it.
        stands_out: For each of those levels, whether the corpus singled out its width.
        table: A row for each `level` and `width` tried. `distinctness` is that of the two most alike groups,
            from 0 to 1; `drop` is the share of it that every greater width loses; `chosen` marks the width.
        notes: Sentences on where no width stood out, and on what is used there.
    """

    width: tuple[int, ...]
    stands_out: tuple[bool, ...]
    table: pd.DataFrame
    notes: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Suggested width: {', '.join(map(str, self.width)) or 'none'}", *self.notes]
        if len(self.table):
            marks = self.table["chosen"].map({True: "*", False: " "})
            cells = self.table.assign(cell=self.table["distinctness"].map("{:.2f}".format) + marks)
            grid = cells.pivot(index="width", columns="level", values="cell").fillna("")
            grid = grid.rename(columns="level {}".format).reset_index()
            lines += ["", "How distinct the two most alike groups of documents are (* chosen):"]
            lines += [line.rstrip() for line in grid.to_string(index=False, col_space=8).splitlines()]
        return "\n".join(lines)

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        table = [strict_json(row) for row in self.table.to_dict("records")]
        lists = {name: list(getattr(self, name)) for name in ("width", "stands_out", "notes")}
        return lists | {"table": table}

    def plot(self) -> Figure:
        """Distinctness against width, with a panel for each level. A width that stands out ends a plateau."""
        from matplotlib import pyplot

        levels = list(self.table.groupby("level"))
        size = (0.6 + 3.6 * max(len(levels), 1), 3.2)
        figure = pyplot.figure(figsize=size, layout="constrained")
        if not levels:
            figure.text(0.5, 0.5, self.notes[0], ha="center", va="center", wrap=True)
            return figure
        panels = figure.subplots(1, len(levels), sharey=True, squeeze=False)[0]
        for panel, (level, rows), width, stands_out in zip(
            panels, levels, self.width, self.stands_out, strict=False
        ):
            panel.plot(rows["width"], rows["distinctness"], marker="o", markersize=4, clip_on=False)
            panel.axvline(width, color="C1", linestyle="-" if stands_out else ":", zorder=0)
            verdict = f"{width} stands out" if stands_out else f"none stands out; {width} is used"
            panel.set(title=f"Level {level}: {verdict}", xlabel="width")
            panel.set_xticks(rows["width"][:: 1 + len(rows) // 16])
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set(ylabel="distinctness of the\ntwo most alike groups", ylim=(0, None))
        return figure


def choose_width(
    corpus: Any, depth: int = 3, *, max_width: int = 12, max_documents: int = 3000, seed: int = 0
) -> WidthChoice:
    """Suggests how many children a topic should have at each level, without a fit.

    The documents are split into 2, 3, … groups. The two most alike groups stay about equally distinct until
    a family has to be cut in two, so the width is the first after which their distinctness drops clearly.
    The next level is chosen in the same way within the groups. docs/methods.md has the details.

    Args:
        corpus: A `Corpus`, or anything that `read_corpus` takes.
        depth: Levels of the tree, the root's included.
        max_width: The largest width that may be chosen.
        max_documents: A larger corpus is sampled down to this many documents, which bounds the time.
        seed: Decides the sample and the clustering.

    Example:
        >>> themes = [["goal", "team", "win"], ["oven", "dough", "flour"], ["vote", "law", "party"]]
        >>> choose_width([["the", "of", *theme] * 4 for theme in themes * 10], depth=2).width
        (3,)

    References:
        Greenacre (1984), Theory and Applications of Correspondence Analysis.
        Topsøe (2000), Some inequalities for information divergence and related measures of discrimination.
    """
    if depth is None:
        raise InputError("widths are chosen level by level, so depth must be a number, not None")
    require_between("depth", depth, 1, DEEPEST)
    require_between("max_width", max_width, NARROWEST, WIDEST)
    require_count("max_documents", max_documents)
    require_count("seed", seed, 0)
    corpus, rng = read_corpus(corpus), np.random.default_rng(seed)
    counts = sampled(corpus.words, corpus.offsets, max_documents, rng)

    import sklearn.cluster  # noqa: F401  (the limit below reaches only the libraries that are loaded)

    with threadpool_limits(1):  # sums in a fixed order, whatever the number of cores
        levels = dict(enumerate(_choose_levels(counts, depth - 1, max_width, rng), start=2))
    rows = [
        (number, width, distinctness, drop, width == level.width)
        for number, level in levels.items()
        for width, (distinctness, drop) in enumerate(zip(level.distinctness, level.drop, strict=True), 2)
    ]
    notes = _notes(levels)
    if levels and counts.shape[0] == max_documents < len(corpus):
        notes.append(f"This rests on a sample of {max_documents:,} of the {len(corpus):,} documents.")
    return WidthChoice(
        width=tuple(int(level.width) for level in levels.values()),
        stands_out=tuple(level.stands_out for level in levels.values()),
        table=pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS),
        notes=tuple(notes),
    )


def _notes(levels: dict[int, Level]) -> list[str]:
    if not levels:
        return ["A tree of depth 1 is the root alone, so there is no width to choose."]
    notes = []
    for number, level in levels.items():
        if not len(level.distinctness):
            where = f"level {number}" + " or below" * (number < max(levels))
            advice = f" depth={number - 1} may be enough." if number > 2 else ""
            notes.append(
                f"No width stands out at {where}: the documents are too few or too alike to form groups "
                f"there, so the least, {level.width}, is used.{advice}"
            )
            break
        if not level.stands_out:
            reason = "" if level.width == USUAL_WIDTH else ", lowered to suit the documents and max_width"
            notes.append(
                f"No width stands out at level {number}, so {level.width} is used: the default{reason}. "
                "Change it freely for coarser or finer topics."
            )
        elif (drop := level.drop[level.width - 2]) < CONVINCING_DROP:
            notes.append(
                f"Width {level.width} only just stands out at level {number}, with a drop of {drop:.0%}; "
                "another seed may choose differently."
            )
    return notes


# One level after another, each within the groups that the level above made

CLEAR_AT_TOP, CLEAR_BELOW = 0.16, 0.3
"""The least drop that counts. Below the top it is steeper, since the general words have been set aside."""
MOST_PARENTS = 8
NARROWEST, USUAL_WIDTH = 2, 6
DOCUMENTS_PER_USUAL_CHILD = 20


class Level(NamedTuple):
    width: int
    stands_out: bool
    distinctness: np.ndarray
    """For the widths 2, 3, …, averaged over the parents. Empty if no parent's documents form groups."""
    drop: np.ndarray
    """The share of that which is lost at every greater width. NaN for the last."""


def _choose_levels(
    counts: sparse.csr_array, n_levels: int, max_width: int, rng: np.random.Generator
) -> Iterator[Level]:
    tables = [counts]
    for number in range(n_levels):
        largest = sorted(tables, key=lambda table: -table.shape[0])[:MOST_PARENTS]
        parents = [splits for table in largest if (splits := _try_splits(trimmed(table), max_width, rng))]
        level = _choose(parents, max_width, CLEAR_BELOW if number else CLEAR_AT_TOP)
        yield level
        tables = [child for parent in parents for child in _children(parent, level.width)]


def _choose(parents: list[Splits], max_width: int, clear_drop: float) -> Level:
    if not parents:
        return Level(NARROWEST, False, np.empty(0), np.empty(0))
    sizes = np.array([parent.counts.shape[0] for parent in parents])
    supported = np.array([parent.supported for parent in parents])
    longest = max(len(parent.distinctness) for parent in parents)
    # A parent gives no evidence of a drop at a width that it did not try.
    curves = [np.pad(p.distinctness, (0, longest - len(p.distinctness)), "edge") for p in parents]
    curve = np.average(curves, axis=0, weights=sizes)
    # The best of the greater widths, since k-means may miss the best groups at any one of them.
    wider = np.append(np.maximum.accumulate(curve[::-1])[-2::-1], np.nan)
    drop = np.maximum(curve - wider, 0) / np.maximum(curve, 1e-12)
    for width, its_drop in zip(range(2, min(supported.max(), max_width) + 1), drop, strict=False):
        if its_drop >= clear_drop:
            return Level(width, True, curve, drop)
    affordable = round(np.average(np.minimum(supported, sizes // DOCUMENTS_PER_USUAL_CHILD), weights=sizes))
    return Level(max(min(affordable, USUAL_WIDTH, max_width), NARROWEST), False, curve, drop)


def _children(parent: Splits, width: int) -> Iterator[sparse.csr_array]:
    """Each group's documents, with only the words that it uses more than the others do.

    With all words, a group would split by which of the other groups its documents also touch on.
    """
    counts, groups = parent.counts, parent.groups[min(width, max(parent.groups))]
    overall = counts.sum(axis=0) / counts.sum()
    for group in np.unique(groups):
        child = counts[groups == group]
        yield child[:, child.sum(axis=0) > overall * child.sum()]


# Splitting one set of documents into 2, 3, … groups

DOCUMENTS_PER_GROUP = 4
K_MEANS_STARTS = 4
LOOK_AHEAD = 2
"""Widths tried past the largest that may be chosen, to see whether distinctness drops after it."""
ABOVE_CHANCE = 1.1
"""An axis counts if it is this many times as strong as the first axis of the shuffled tokens."""


class Splits(NamedTuple):
    counts: sparse.csr_array
    groups: dict[int, np.ndarray]
    """Each document's group, for each number of groups that was tried."""
    distinctness: list[float]
    """Of 2, 3, … groups."""
    supported: int
    """The most groups that the axes stronger than chance can separate: k groups take k − 1 axes."""


def _try_splits(counts: sparse.csr_array, max_width: int, rng: np.random.Generator) -> Splits | None:
    """Tries as many groups as the documents support; `None` if they are too few or differ by chance alone."""
    most = min(max_width + LOOK_AHEAD, counts.shape[0] // DOCUMENTS_PER_GROUP)
    if most < 2:
        return None
    axes = leading_axes(counts, most - 1, rng)
    supported = 1 + int(np.sum(axes.strengths > ABOVE_CHANCE * axes.chance + 1e-9))
    if supported < 2:
        return None
    tried = range(2, min(most, supported + LOOK_AHEAD) + 1)
    groups = {k: _k_means(axes.scores[:, : k - 1], k, rng) for k in tried}
    return Splits(counts, groups, [distinctness(counts, groups[k], k) for k in tried], supported)


def distinctness(counts: sparse.csr_array, groups: np.ndarray, k: int) -> float:
    """How far apart the two most alike of k groups are: 0 if their words are the same, 1 if they share none.

    It is half the triangular discrimination, ½ Σ_w (p_w − q_w)² / (p_w + q_w), which does not depend on the
    groups' sizes. The sampling variances of p_w and q_w are taken off the numerator.
    """
    if np.bincount(groups, minlength=k).min() < 2:
        return 0.0
    p, variance = zip(*(_frequencies(counts[groups == group]) for group in range(k)), strict=True)
    closest = min(
        np.sum(((p[i] - p[j]) ** 2 - variance[i] - variance[j]) / (p[i] + p[j] + 1e-300))
        for i, j in combinations(range(k), 2)
    )
    return max(float(closest) / 2, 0.0)


def _frequencies(counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each word's share p of the tokens, and its sampling variance with the document as the unit."""
    lengths, n = counts.sum(axis=1), counts.shape[0]
    p = counts.sum(axis=0) / lengths.sum()
    # Σ_d (count − length · p)², multiplied out so that the table stays sparse.
    squares = counts.power(2).sum(axis=0) - 2 * p * (lengths @ counts) + p**2 * (lengths @ lengths)
    return p, squares / lengths.sum() ** 2 * n / (n - 1)


def _k_means(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Groups by direction, since a document's distance from the centre says only how pure it is."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # repeated documents may leave a group empty
        k_means = KMeans(k, n_init=K_MEANS_STARTS, random_state=int(rng.integers(2**31)))
        return k_means.fit_predict(normalize(points))


# Correspondence analysis: the directions in which documents' words differ most

SMOOTHING = 0.5
"""This share of the mean count is added to each word's, so that a few rare words cannot make an axis."""


class Axes(NamedTuple):
    """The strongest axis comes first."""

    scores: np.ndarray
    """[document, axis]"""
    strengths: np.ndarray
    """[axis] The principal inertia, from 0 to 1."""
    chance: float
    """The strength of the first axis once the tokens are shuffled among the documents."""


def leading_axes(counts: sparse.csr_array, most: int, rng: np.random.Generator) -> Axes:
    """Up to `most` axes of a table of documents × words that has no empty row."""
    scores, strengths = _decompose(counts, most, rng)
    return Axes(scores, strengths, float(_decompose(shuffled(counts, rng), 1, rng)[1][0]))


def _decompose(
    counts: sparse.csr_array, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.utils.extmath import randomized_svd

    root_lengths, totals = np.sqrt(counts.sum(axis=1)), counts.sum(axis=0)
    scale = (totals + SMOOTHING * totals.mean()) ** -0.5
    scaled = sparse.diags_array(1 / root_lengths) @ counts @ sparse.diags_array(scale)
    rank = min(most + 1, *counts.shape)
    words = (scale * randomized_svd(scaled, rank, n_iter=7, random_state=int(rng.integers(2**31)))[2]).T
    # Centring the sparse table would fill it, so the mean is taken out of its leading directions instead.
    words -= totals @ words / totals.sum()
    left, values, _ = np.linalg.svd(counts @ words / root_lengths[:, None], full_matrices=False)
    return (left * values / root_lengths[:, None])[:, :most], values[:most] ** 2


# Tables of counts, documents × words

MOST_TOKENS_OF_A_DOCUMENT = 300
FEWEST_DOCUMENTS_OF_A_WORD = 3


def sampled(
    words: Words, offsets: Offsets, most_documents: int, rng: np.random.Generator
) -> sparse.csr_array:
    """The counts of a random sample of documents. Long ones are thinned, lest they outweigh the rest."""
    documents = np.sort(rng.permutation(np.flatnonzero(np.diff(offsets) > 1))[:most_documents])
    if not len(documents):
        return sparse.csr_array((0, 0), dtype=int)
    texts = [words[offsets[document] : offsets[document + 1]] for document in documents]
    texts = [rng.choice(text, min(len(text), MOST_TOKENS_OF_A_DOCUMENT), replace=False) for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    return sparse.csr_array((np.ones(len(rows), int), (rows, np.concatenate(texts))))


def trimmed(counts: sparse.csr_array) -> sparse.csr_array:
    """Without the rare words and one-word documents, which say nothing about which words go together."""
    counts = counts[:, (counts > 0).sum(axis=0) >= FEWEST_DOCUMENTS_OF_A_WORD]
    return counts[counts.sum(axis=1) > 1]


def shuffled(counts: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """The same tokens, dealt at random into documents of the same lengths."""
    cells = counts.tocoo()
    documents, words = np.repeat(cells.row, cells.data), np.repeat(cells.col, cells.data)
    return sparse.csr_array((np.ones(len(words), int), (documents, rng.permutation(words))), counts.shape)
