"""Draws of the documents' shares and the topics' words, against what a state predicts by another route."""

import numpy as np
import pytest

from benchmarks.pooling import entries_covered
from ihlda_ppl.results import redrawing
from ppl.support import UNBOUNDED, quick_fit

N = 3000


def errors(draws, expected):
    """In standard errors, of the entries that are far enough from 0 and 1 for a mean to be about normal."""
    is_used = (expected > 0.01) & (expected < 0.99)
    return np.abs(draws.mean(axis=0) - expected)[is_used] / (draws.std(axis=0)[is_used] / np.sqrt(len(draws)))


@pytest.mark.parametrize(
    "changes", [{}, UNBOUNDED, {"root": "unigram"}, {"fixed": {"discount": 0, "b": 5}}], ids=str
)
def test_their_means_are_the_expectations(corpus, changes):
    fit, rng = quick_fit(corpus, chains=1, **changes), np.random.default_rng(0)
    tree, base = fit.chains[0].final, fit.kept_draws.base
    shares = np.array([redrawing.draw_doc_topic(tree, rng) for _ in range(N // 5)])
    words = np.array([redrawing.draw_topic_word(tree, base, rng) for _ in range(N // 5)])
    assert errors(shares, tree.doc_topic()).max() < 5
    assert errors(words[:, 1:], tree.topic_word(base)[1:]).max() < 5


@pytest.mark.parametrize(("parts", "is_exact"), [(redrawing.MOST_STABLE_PARTS, True), (0, False)])
def test_a_new_process_has_the_third_moment_of_its_restaurant(parts, is_exact, monkeypatch):
    """Three customers all get the first word. The Dirichlet with the same variance is the planted fault."""
    monkeypatch.setattr(redrawing, "MOST_STABLE_PARTS", parts)
    d, theta, p, rng = 0.8, 0.5, 0.1, np.random.default_rng(0)
    by_tables = [(1 - d) * (2 - d), 3 * (1 - d) * (theta + d), (theta + d) * (theta + 2 * d)]
    expected = np.polyval([*by_tables[::-1], 0], p) / ((theta + 1) * (theta + 2))
    cubes = (
        np.array([redrawing._pitman_yor(d, theta, np.array([p, 1 - p]), rng)[0] for _ in range(10 * N)]) ** 3
    )
    assert (abs(cubes.mean() - expected) < 4 * cubes.std() / np.sqrt(len(cubes))) == is_exact


@pytest.mark.parametrize("is_redrawn", [True, False])
def test_intervals_hold_the_true_shares_and_those_of_expectations_do_not(is_redrawn, monkeypatch):
    if not is_redrawn:
        monkeypatch.setattr(redrawing, "draw_doc_topic", lambda tree, rng: tree.doc_topic())
    covered, *_ = entries_covered(0, length=30, n_documents=400, chains=2, moves=False)
    assert (abs(covered - 0.9) < 4 * np.sqrt(0.9 * 0.1 / 400)) == is_redrawn
