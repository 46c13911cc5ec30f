"""Perplexity, coherence and agreement with labels, worked out on paper."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl import metrics


def test_perplexity():
    # The first document gives its words 1/2, 1/2, 0; the second 1/4, 1/2, 1/4.
    doc_topic, topic_word = [[1, 0], [0.5, 0.5]], [[0.5, 0.5, 0], [0, 0.5, 0.5]]
    assert metrics.perplexity(doc_topic, topic_word, [[2, 0, 0], [0, 1, 1]]) == pytest.approx(32 ** (1 / 4))
    assert metrics.perplexity(doc_topic, topic_word, [[0, 0, 1], [0, 0, 0]]) == math.inf
    assert math.isnan(metrics.perplexity(doc_topic, topic_word, np.zeros((2, 3))))
    with pytest.raises(InputError, match="shapes"):
        metrics.perplexity(doc_topic, topic_word, np.ones((3, 3)))


def test_unigram_perplexity():
    assert metrics.unigram_perplexity([[2, 1], [1, 0]], [[1, 0], [0, 1]]) == pytest.approx((16 / 3) ** 0.5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_perplexity_across_tiles_equals_the_dense_formula(form):
    rng = np.random.default_rng(0)
    doc_topic, topic_word = rng.dirichlet(np.ones(7), 300), rng.dirichlet(np.ones(2500), 7)
    counts = rng.poisson(0.05, (300, 2500))
    expected = np.exp(-(counts * np.log(doc_topic @ topic_word)).sum() / counts.sum())
    assert metrics.perplexity(form(doc_topic), topic_word, form(counts)) == pytest.approx(expected, rel=1e-12)


def test_perplexity_forms_no_large_array():
    n_documents, n_topics, n_words = 1000, 100, 5000  # dense, or tokens × topics: 40 MB
    doc_topic, topic_word = np.full((n_documents, n_topics), 0.01), np.full((n_topics, n_words), 1 / n_words)
    places = np.random.default_rng(0).integers([[n_documents], [n_words]], size=(2, 50_000))
    counts = sparse.csr_array((np.ones(50_000), tuple(places)), shape=(n_documents, n_words))
    tracemalloc.start()
    value = metrics.perplexity(doc_topic, topic_word, counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == pytest.approx(n_words) and peak < 10e6


def test_npmi():
    counts = np.array(
        [[5, 1, 1, 0, 1, 1, 1], [1, 2, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1]]
    )
    pairs = {
        (0, 1): 1,  # always together
        (0, 2): 0,  # independent
        (0, 3): -1,  # never together
        (0, 4): math.log((1 / 2) / (1 / 2 * 3 / 4)) / math.log(2),
        (5, 6): 0,  # in every document
    }
    topic_word = [np.isin(range(7), pair) / 2 for pair in pairs]
    assert metrics.npmi(topic_word, counts, size=2) == pytest.approx(list(pairs.values()))
    assert metrics.npmi([np.isin(range(7), (0, 1, 3)) / 3], counts, size=3) == pytest.approx([-1 / 3])


def test_top_branches_weigh_whole_subtrees_and_ignore_the_root():
    doc_topic = [[0.5, 0.1, 0.2, 0.1, 0.1], [0.1, 0.2, 0.5, 0.1, 0.1]]
    assert metrics.top_branches([-1, 0, 0, 1, 1], doc_topic).tolist() == [1, 2]
    assert metrics.top_branches([-1] * 5, doc_topic).tolist() == [0, 2]
    assert metrics.top_branch_nmi([-1, 0, 0, 1, 1], doc_topic, ["x", "y"]) == pytest.approx(1)


def test_label_agreement():
    # The table of groups × labels is [[2, 1], [0, 1]]; the last document has no label.
    information = math.log(4 / 3) / 2 + math.log(2 / 3) / 4 + math.log(2) / 4
    entropies = math.log(2) - 3 / 4 * math.log(3 / 4) - math.log(1 / 4) / 4
    assert metrics.label_agreement([0, 0, 0, 1, 1], ["x", "x", "y", "y", None]) == pytest.approx(
        {"nmi": 2 * information / entropies, "ari": 0, "purity": 3 / 4}
    )
    assert math.isnan(metrics.label_agreement([0, 0], ["x", "x"])["nmi"])
    with pytest.raises(InputError, match="1 labels for 2 documents"):
        metrics.label_agreement([0, 0], ["x"])
