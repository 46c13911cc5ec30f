"""The consensus and its support, on chains whose trees are chosen."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ihlda_ppl as ih
from ihlda_ppl.results import matching
from ihlda_ppl.results.consensus import agreement, format_agreement, support
from ppl.results.planted import LEAVES, TRUE, planted_fit, topic_with
from ppl.support import UNBOUNDED, quick_fit

MIRRORED = {word: tuple(1 - step for step in path) for word, path in TRUE.items()}
NO_TENNIS = TRUE | dict.fromkeys(LEAVES["tennis"], (0,))


def tennis_at(path):
    return TRUE | dict.fromkeys(LEAVES["tennis"], path)


def family(fit, word):
    """The leaves' words in the subtree of the parent of this word's topic."""
    parent = fit.topics["parent"][topic_with(fit, word)]
    leaves = {name: topic_with(fit, words[0]) for name, words in LEAVES.items()}
    return {name for name, topic in leaves.items() if fit.topics["parent"][topic] == parent}


def share_of(corpus, words):
    return np.isin(np.array(corpus.vocabulary)[corpus.words], words).mean()


@pytest.mark.parametrize("n_chains", [1, 2, 5])
def test_chains_that_agree_give_their_tree(small_corpus, n_chains):
    fit = planted_fit(small_corpus, *[TRUE, MIRRORED] * 3)
    fit = replace(fit, chains=fit.chains[:n_chains])
    assert list(fit.topics.index) == ["root", "T1", "T1.1", "T1.2", "T2", "T2.1", "T2.2"]
    assert family(fit, "racket") == {"football", "tennis"} and (fit.topics["chains"] == n_chains).all()
    for words in LEAVES.values():
        assert fit.topics["share"][topic_with(fit, words[0])] == pytest.approx(share_of(small_corpus, words))
    assert fit.pooled().unmatched_share == 0
    assert fit.diagnose().agreement == (None if n_chains == 1 else pytest.approx(1))


@pytest.mark.parametrize(
    ("have", "lack", "is_listed"), [(3, 1, True), (2, 2, True), (2, 3, False), (1, 1, False)]
)
def test_a_topic_needs_half_of_the_chains_and_two(small_corpus, have, lack, is_listed):
    def extra(path):  # a word in a third of the documents, whatever their themes
        return lambda word, d: path if word == "cook" and d % 3 == 0 else TRUE[word]

    fit = planted_fit(small_corpus, *[extra((1,))] * lack, *[extra((1, 2))] * have)
    share = fit.tables(lack).topics["share"]["T2.3"] * have / (have + lack)
    assert len(fit.topics) == 7 + is_listed and fit.topics["share"].sum() == pytest.approx(1)
    assert fit.pooled().unmatched_share == pytest.approx(0 if is_listed else share)
    if is_listed:
        row = fit.topics.loc[fit.topics["subtree_share"].idxmin()]
        assert (row["chains"], row["share"]) == (have, pytest.approx(share))
    else:
        assert fit.topics["share"]["root"] == pytest.approx(fit.tables(0).topics["share"]["root"])
        assert "not listed hold" in str(fit)


def test_a_topic_goes_under_the_parent_that_most_chains_give_it(small_corpus):
    fit = planted_fit(small_corpus, tennis_at((1, 2)), *[TRUE] * 3)
    row = fit.topics.loc[topic_with(fit, "racket")]
    assert family(fit, "racket") == {"football", "tennis"} and row["chains"] == 4
    assert row["parent_support"] == pytest.approx(support(np.array([3]), 4)[0]) != row["support"]


def test_a_topic_whose_parent_is_disputed_hangs_from_the_root(small_corpus):
    fit = planted_fit(small_corpus, *[TRUE, tennis_at((1, 2)), tennis_at((2,))] * 2)
    row = fit.topics.loc[topic_with(fit, "racket")]
    assert (row["parent"], row["chains"]) == ("root", 6)
    assert row["share"] == pytest.approx(share_of(small_corpus, LEAVES["tennis"]))


def test_a_subject_that_is_a_branch_here_and_a_leaf_there_is_listed_once(small_corpus):
    as_branch = TRUE | {"serve": (2,), "racket": (2, 0), "set": (2, 1)}
    fit = planted_fit(small_corpus, *[TRUE] * 3, *[as_branch] * 2)
    assert len(fit.topics) == 7 and fit.topics["chains"][topic_with(fit, "racket")] == 5
    assert fit.topics["share"][topic_with(fit, "racket")] == pytest.approx(
        share_of(small_corpus, LEAVES["tennis"])
    )


def test_a_branch_and_its_only_child_are_one_topic(small_corpus):
    fit = planted_fit(small_corpus, NO_TENNIS, NO_TENNIS)
    assert len(fit.topics) == 5 and topic_with(fit, "racket") == topic_with(fit, "goal") == "T2"
    assert fit.topics["share"]["T2"] == pytest.approx(
        share_of(small_corpus, ["match", "team", "win", *LEAVES["tennis"], *LEAVES["football"]])
    )


def test_a_branch_whose_children_are_listed_elsewhere_is_not_listed(small_corpus):
    apart = TRUE | dict.fromkeys(["match", "team", "win"], ())
    apart |= dict.fromkeys(LEAVES["football"], (0,)) | dict.fromkeys(LEAVES["tennis"], (2,))
    fit = planted_fit(small_corpus, TRUE, TRUE, apart, apart)
    assert len(fit.topics) == 6 and topic_with(fit, "team") == "root"
    assert family(fit, "racket") == {"football", "tennis"}


def test_an_unlisted_branch_joins_the_branch_that_got_its_children(small_corpus):
    mixed = TRUE | {"said": (2,), "year": (2, 1)} | dict.fromkeys(LEAVES["tennis"], (2, 0))
    fit = planted_fit(small_corpus, *[TRUE] * 3, mixed)
    assert len(fit.topics) == 7 and topic_with(fit, "said") == "root"
    expected = share_of(small_corpus, ["people"]) + 0.75 * share_of(small_corpus, ["said", "year"])
    assert fit.topics["share"]["root"] == pytest.approx(expected)


def test_topics_that_share_their_documents_stay_two_if_the_chains_tell_them_apart(small_corpus):
    twins = TRUE | {"goal": (0, 2)}
    fit = planted_fit(small_corpus, *[twins] * 3)
    goal, league = (fit.doc_topic[topic_with(fit, word)] for word in ("goal", "league"))
    assert len(fit.topics) == 8 and matching.OTHER_CHAIN < goal.corr(league) < matching.ONE_SUBJECT


def test_two_forms_of_a_subject_that_half_of_the_chains_have_each_are_one_topic(small_corpus):
    def narrower(word, d):
        return (0,) if word in LEAVES["tennis"] and d % 20 in (2, 6) else TRUE[word]

    fit = planted_fit(small_corpus, TRUE, TRUE, narrower, narrower)
    assert len(fit.topics) == 7 and (fit.topics["chains"] == 4).all()


def test_the_same_words_in_other_documents_are_another_topic(small_corpus):
    def halves(cut):
        sport = LEAVES["football"] + LEAVES["tennis"]
        return lambda word, d: (0, d // cut % 2) if word in sport else TRUE[word]

    fit = planted_fit(small_corpus, halves(4), halves(8))
    assert len(fit.topics) == 5 and fit.topics["level"][topic_with(fit, "racket")] == 2


@pytest.mark.parametrize("changes", [{}, UNBOUNDED, {"depth": 4}])
def test_the_order_of_the_chains_changes_nothing(small_corpus, changes):
    fit = quick_fit(small_corpus, chains=5, init="random", **changes)
    other = replace(fit, chains=fit.chains[::-1])
    assert len(fit.topics) > 2 and fit.diagnose().agreement == pytest.approx(other.diagnose().agreement)
    for ours, theirs in zip(fit.tables(), other.tables(), strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


def test_chains_past_the_limit_of_pairs_count_all_the_same(small_corpus, monkeypatch):
    fit = planted_fit(small_corpus, *[TRUE, MIRRORED] * 2, NO_TENNIS)
    expected = fit.topics
    monkeypatch.setattr(matching, "MOST_CLUSTERED", 7)
    pd.testing.assert_frame_equal(replace(fit).topics, expected)


@pytest.mark.parametrize("documents", [[list("aabbcab") * 9], [list("abc")] * 5, [list("aab"), list("ccd")]])
def test_a_corpus_too_small_to_tell_topics_apart_still_has_whole_tables(documents, tmp_path):
    fit = quick_fit(documents, draws=50)
    for table in fit.topic_word, fit.doc_topic:
        np.testing.assert_allclose(table.sum(axis=1), 1)
    assert fit.topics.drop(columns="parent").notna().all(axis=None)
    assert "nan" not in fit.name_topics({fit.topics.index[-1]: "Last"}).format_tree() + fit.methods()
    assert "Last" in fit.report(tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("n", [2, 3, 4, 16, 1000])
def test_support_is_the_tail_of_a_beta_binomial(n):
    counts = np.arange(n + 1)
    expected = stats.betabinom.sf(max(2, n / 2) - 1e-9, n, counts + 1, n - counts + 1)
    np.testing.assert_allclose(support(counts, n), expected, atol=1e-8)


@pytest.mark.parametrize("n", [2, 3, 5, 8])
def test_agreement_is_that_of_all_the_ways_to_halve_the_chains(n):
    has = np.random.default_rng(n).random((30, n)) < np.linspace(0, 1, 30)[:, None]

    def lists(chains):
        return has[:, chains].sum(axis=1) >= (1 if len(chains) == 1 else max(2, len(chains) / 2))

    halves = [
        (lists(list(h)), lists([c for c in range(n) if c not in h])) for h in combinations(range(n), n // 2)
    ]
    expected = sum(2 * (a & b).sum() for a, b in halves) / sum(a.sum() + b.sum() for a, b in halves)
    assert agreement(has.sum(axis=1), n) == pytest.approx(expected)


def test_every_view_describes_the_one_tree(small_corpus, tmp_path):
    fit = planted_fit(
        small_corpus, TRUE | {"goal": (2,), "oven": (2,)}, MIRRORED, tennis_at((1, 2)), MIRRORED
    )
    fit.export(tmp_path, ["csv", "json", "dot"])
    exported = pd.read_csv(tmp_path / "doc_topic.csv", index_col=0)
    np.testing.assert_allclose(exported, fit.doc_topic, atol=1e-9)
    for ids in (
        fit.top_words().index,
        fit.top_documents().index.unique("topic"),
        fit.cut().topics.index,
        fit.prevalence().columns,
        fit.transform([["goal"]]).columns,
        fit.diagnose().stability.index,
        exported.columns,
    ):
        assert list(ids) == list(fit.topics.index)
    assert fit.evaluate(min_tokens=0)["topics"] == 7 < fit.evaluate(min_tokens=0, chain=0)["topics"]
    assert fit.top_words(pooled=False).equals(ih.views.top_words(fit.tables(fit.best_chain)))


@pytest.mark.parametrize(
    ("share", "fine", "coarse"),
    [(0.8997, "89.9%", "89%"), (0.896, "89.6%", "89%"), (0.9, "90.0%", "90%"), (0.9356, "93.6%", "94%")],
)
def test_an_agreement_below_the_goal_is_not_shown_as_the_goal(share, fine, coarse):
    assert (format_agreement(share), format_agreement(share, 0)) == (fine, coarse)
