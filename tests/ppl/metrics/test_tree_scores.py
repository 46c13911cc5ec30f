"""The poster's scores on trees small enough to work out on paper."""

import math

import numpy as np
import pandas as pd
import pytest

from ihlda_models.errors import InputError
from ihlda_ppl import metrics


def ranked(*lists, n_words=12):
    """Word distributions whose top words are these, in this order."""
    table = np.full((len(lists), n_words), 0.01)
    for row, words in zip(table, lists, strict=True):
        row[list(words)] = np.arange(len(words), 0, -1)
    return table / table.sum(axis=1, keepdims=True)


#   root [0 1] ─┬─ A [0 2] ─┬─ A1 [2 4]
#               └─ B [3 2]  └─ A2 [5 6]
PARENTS = [-1, 0, 0, 1, 1]
TOPIC_WORD = ranked([0, 1], [0, 2], [3, 2], [2, 4], [5, 6])


def test_uniqueness():
    # u = 1: word 0 twice, so (1/2 + 1/2 + 1 + 1 + 1) / 5. u = 2: 7 distinct words in 10 places.
    assert metrics.topic_uniqueness(TOPIC_WORD, [1]) == pytest.approx(0.8)
    assert metrics.topic_uniqueness(TOPIC_WORD, [1, 2]) == pytest.approx((0.8 + 0.7) / 2)


def test_overlap():
    # Four pairs. u = 1: only root-A share. u = 2: root-A and A-A1 share one word of two.
    assert metrics.average_overlap(PARENTS, TOPIC_WORD, [1]) == pytest.approx(1 / 4)
    assert metrics.average_overlap(PARENTS, TOPIC_WORD, [1, 2]) == pytest.approx((1 / 4 + 1 / 4) / 2)
    assert metrics.average_overlap([-1, 0], ranked([0, 1], [1, 0]), [1, 2]) == pytest.approx((0 + 1) / 2)


def test_diversity_weights_families_by_descendants_and_sums_over_sizes():
    # u = 2: the root (4 descendants) has 3 distinct words of 4, and A (2 descendants) 4 of 4.
    at_two = (4 * 3 / 4 + 2 * 1) / 6
    assert metrics.tree_diversity(PARENTS, TOPIC_WORD, [2]) == pytest.approx(at_two)
    assert metrics.tree_diversity(PARENTS, TOPIC_WORD, [1, 2]) == pytest.approx(1 + at_two)


def test_default_sizes_are_5_10_and_15():
    # Siblings with different first five words, and then the same ten.
    shared = list(range(10, 20))
    table = ranked(range(20, 35), [*range(5), *shared], [*range(5, 10), *shared], n_words=40)
    assert metrics.tree_scores([-1, 0, 0], table, [100, 100, 100]) == pytest.approx(
        {
            "topics": 3,
            "tree_diversity": 1 + 15 / 20 + 20 / 30,
            "topic_uniqueness": (1 + 25 / 30 + 35 / 45) / 3,
            "average_overlap": 0,
        }
    )


def test_the_order_of_topics_does_not_matter():
    order = np.array([3, 2, 4, 0, 1])
    parents = np.where(np.array(PARENTS) < 0, -1, order.argsort()[PARENTS])[order]
    for score in (metrics.tree_diversity, metrics.average_overlap):
        assert score(parents, TOPIC_WORD[order], [2]) == pytest.approx(score(PARENTS, TOPIC_WORD, [2]))


def test_the_cut_counts_own_tokens_and_keeps_ancestors():
    kept, parents = metrics.token_cut(PARENTS, [0, 0, 99, 99, 100])
    assert (kept.tolist(), parents.tolist()) == ([0, 1, 4], [-1, 0, 1])
    # A's subtree has 198 tokens, but none of its topics has 100.
    assert metrics.token_cut(PARENTS, [0, 0, 100, 99, 99])[0].tolist() == [0, 2]


def test_scores_that_are_not_defined_are_nan():
    flat = metrics.tree_scores([-1, -1], ranked([0], [1]), [100, 100])
    assert math.isnan(flat["tree_diversity"]) and math.isnan(flat["average_overlap"])
    assert flat["topic_uniqueness"] > 0
    nothing = metrics.tree_scores(PARENTS, TOPIC_WORD, [1] * 5)
    assert nothing.pop("topics") == 0 and all(map(math.isnan, nothing.values()))


def test_ties_go_to_the_earlier_word_and_short_vocabularies_are_whole():
    assert metrics.largest(np.array([1, 3, 1, 3, 1]), 3).tolist() == [1, 3, 0]
    assert metrics.average_overlap([-1, 0], [[0.9, 0.1], [0.1, 0.9]]) == 1


def test_parent_rows():
    assert metrics.parent_rows(pd.Series({"b": "a", "a": None})).tolist() == [1, -1]
    with pytest.raises(InputError, match="parent 'z' of topic 'b'"):
        metrics.parent_rows(pd.Series({"b": "z", "a": None}))


@pytest.mark.parametrize(
    ("parents", "topic_word", "cause"),
    [
        ([1, 0], np.eye(2), "cycle"),
        ([-1, 2], np.eye(2), "row of each topic's parent"),
        ([None, 0], np.eye(2), "row of each topic's parent"),
        ([-1, 0], np.eye(3), "2 topics"),
        ([-1, 0], [[1, 0], [np.nan, 1]], "finite"),
    ],
)
def test_bad_trees_are_refused(parents, topic_word, cause):
    with pytest.raises(InputError, match=cause):
        metrics.tree_diversity(parents, topic_word)
