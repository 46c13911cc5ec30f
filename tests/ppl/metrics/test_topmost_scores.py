"""TopMost's scores: against the package where it is installed, against its recorded output, and by hand."""

import math

import numpy as np
import pytest

from ihlda_models.errors import InputError
from ihlda_ppl import metrics

WIDTH = (3, 2, 2)
RECORDED = [-0.1802919869, 0.6916666667, 0.6407407407, 0.7033333333]
"""What topmost 1.0.2 gives for `problem(0)`."""


def problem(seed):
    """A full tree in level order. Some words are in every document, and some pairs never meet."""
    rng, sizes = np.random.default_rng(seed), np.cumprod([1, *WIDTH])
    starts = np.cumsum(sizes) - sizes
    parents = [-1] + [starts[k] + i // WIDTH[k] for k in range(len(WIDTH)) for i in range(sizes[k + 1])]
    counts = rng.poisson(0.3, (30, 50)) + np.eye(30, dtype=int)[:, np.arange(50) % 30]
    counts[:, :6] += 1
    return np.array(parents), rng.random((len(parents), 50)), counts


def by_topmost(parents, topic_word, counts):
    from benchmarks.rivals.traco import topmost_module

    try:
        quality = topmost_module("eva.hierarchy_quality").hierarchy_quality
    except InputError:
        pytest.skip("topmost is in the rivals extra")
    layers = np.split(np.arange(1, len(parents)), np.cumsum(np.cumprod(WIDTH))[:-1])
    vocabulary = [f"w{word}" for word in range(counts.shape[1])]
    lines = [
        " ".join([f"L-{level}_K-{k}", *(vocabulary[word] for word in np.argsort(-topic_word[topic])[:15])])
        for level, layer in enumerate(layers)
        for k, topic in enumerate(layer)
    ]
    links = [1.0 * (layers[k][:, None] == parents[layers[k + 1]]) for k in range(len(layers) - 1)]
    scores, _ = quality(vocabulary, counts, lines, [topic_word[layer] for layer in layers], links)
    return [scores[name] for name in ("PCC", "PCD", "Sibling_TD", "PnCD")]


@pytest.mark.parametrize("seed", range(5))
def test_they_are_those_of_topmost(seed):
    scores = metrics.topmost_scores(*problem(seed))
    assert list(scores.values()) == pytest.approx(by_topmost(*problem(seed)), rel=1e-9)


def test_they_are_those_that_topmost_gave_in_any_order_and_without_the_root():
    parents, topic_word, counts = problem(0)
    order = np.random.default_rng(0).permutation(len(parents))
    shuffled = np.where(parents < 0, -1, np.argsort(order)[parents])[order]
    for tree, words in ((shuffled, topic_word[order]), (parents[1:] - 1, topic_word[1:])):
        assert list(metrics.topmost_scores(tree, words, counts).values()) == pytest.approx(RECORDED)


def lists(*tops):
    return np.array([np.isin(np.arange(8), top) for top in tops], float)


def test_an_uneven_tree_by_hand():
    #   root ─┬─ A [0 1] ─┬─ [1 2]
    #         │           └─ [2 3]
    #         ├─ B [3 4] ─── [5 6]
    #         └─ C [0 7]
    words = lists([6, 7], [0, 1], [3, 4], [0, 7], [1, 2], [2, 3], [5, 6])
    scores = metrics.topmost_scores([-1, 0, 0, 0, 1, 1, 2], words, np.ones((2, 8)), size=2)
    pairs = [1, -1] + [1] * 4 + [1] * 4
    expected = [np.mean(pairs), (0.5 + 1 + 1) / 3, (4 / 6 + (2 / 4 + 1) / 2) / 2, (1 + 1 + 0.5) / 3]
    assert list(scores.values()) == pytest.approx(expected)


def test_a_word_in_no_document_scores_the_least():
    scores = metrics.topmost_scores([-1, 0, 1], lists([0], [1], [2]), [[1, 1, 0, 1, 1, 1, 1, 1]], size=1)
    assert scores["parent_child_coherence"] == -1


@pytest.mark.parametrize(("parents", "defined"), [([-1], []), ([-1, 0, 0], [2]), ([-1, 0, 1], [0, 1, 2])])
def test_scores_without_a_pair_are_nan(parents, defined):
    scores = metrics.topmost_scores(parents, np.eye(8)[: len(parents)], np.ones((2, 8)))
    assert [k for k, value in enumerate(scores.values()) if not math.isnan(value)] == defined


def test_counts_of_another_vocabulary_are_refused():
    with pytest.raises(InputError, match="counts has 3 words"):
        metrics.topmost_scores([-1, 0], lists([0], [1]), np.ones((2, 3)))
