"""Support, and the verdict's first lines, on chains whose agreement is known."""

import numpy as np
import pytest

from ihlda_ppl.results import support
from ppl.results.planted import LEAVES, TRUE, planted_fit, topic_with

MOVED = TRUE | dict.fromkeys(LEAVES["tennis"], (1, 2))


def support_of(fit):
    return fit.pooled().topics[["support", "parent_support"]]


def test_what_every_chain_found_recurs_and_more_chains_are_surer(small_corpus):
    two, four = (support_of(planted_fit(small_corpus, *[TRUE] * n)).iloc[1:] for n in (2, 4))
    assert (four >= support.RELIABLE).all(axis=None) and (two < four).all(axis=None)
    assert support_of(planted_fit(small_corpus, TRUE)).iloc[1:].isna().all(axis=None)


def test_support_falls_with_each_chain_that_lacks_the_topic(small_corpus):
    merged = TRUE | dict.fromkeys(LEAVES["tennis"], (0, 0))
    fits = [planted_fit(small_corpus, *[TRUE] * (4 - n), *[merged] * n) for n in range(4)]
    tennis, soup = (
        [support_of(fit)["support"][topic_with(fit, word)] for fit in fits] for word in ("set", "ladle")
    )
    assert (
        tennis == sorted(tennis, reverse=True)
        and tennis[1] < support.RELIABLE
        and tennis[3] < support.DOUBTFUL
    )
    assert min(soup) >= support.RELIABLE


def test_a_topic_under_another_parent_has_support_but_not_there(small_corpus):
    fit = planted_fit(small_corpus, TRUE, *[MOVED] * 3)
    tennis = topic_with(fit, "racket")
    assert (
        support_of(fit).loc[tennis, "support"] > 0.9 and support_of(fit).loc[tennis, "parent_support"] < 0.1
    )
    assert f"under another parent: {tennis}." in " ".join(fit.diagnose().brief().split())


def test_the_same_words_in_other_documents_are_another_topic(small_corpus):
    def halves(cut):  # two siblings with the same words, told apart by their documents alone
        return lambda word, d: (
            (0, d // cut % 2) if word in LEAVES["football"] + LEAVES["tennis"] else TRUE[word]
        )

    fit = planted_fit(small_corpus, halves(4), *[halves(8)] * 3)
    assert (fit.diagnose().stability.loc[["T1.1", "T1.2"], "chains_found"] > 1).any()  # by words they agree
    assert (support_of(fit).loc[["T1.1", "T1.2"], "support"] < support.DOUBTFUL).all()


def test_the_same_documents_with_other_words_are_another_topic(small_corpus):
    fit = planted_fit(small_corpus, TRUE | {"goal": (0, 2)}, *[TRUE | {"goal": ()}] * 3)
    assert support_of(fit).loc["T1.3", "support"] < 0.1


def test_the_verdict_leads_with_what_recurs(small_corpus):
    fit = planted_fit(small_corpus, TRUE | {"goal": (0, 2)}, *[TRUE | {"goal": ()}] * 3)
    diagnosis = fit.diagnose()
    text = " ".join(diagnosis.brief().split())
    assert text.startswith("Rely: 2 branches and 4 lower topics recur")
    assert "Doubt: 1 lower topic may not recur: T1.3. Verdict: undetermined" in text
    assert diagnosis.to_dict()["recurring"] == ["T1", "T1.1", "T1.2", "T2", "T2.1", "T2.2"]


@pytest.mark.parametrize("n_others", [1, 3, 7])
def test_the_chance_is_calibrated_where_its_assumptions_hold(n_others, monkeypatch):
    monkeypatch.setattr(support, "NEAR_MISS", 0)  # a normal sample has no outliers
    rng, n = np.random.default_rng(0), 20_000
    spreads = support.PRIOR_SPREAD * np.sqrt(support.PRIOR_CHAINS / rng.chisquare(support.PRIOR_CHAINS, n))
    z = rng.normal(rng.uniform(-1, 3.2, n), spreads, (n_others + 1, n))
    chance = support._chance(np.tanh(z[1:]))
    found = np.tanh(z[0] + support.POOLING_GAIN) >= support.SAME_DOCUMENTS
    for low, high in ((0.2, 0.5), (0.5, 0.8)):  # beyond, the limits on the correlations come into play
        chosen = (low <= chance) & (chance < high)
        assert found[chosen].mean() == pytest.approx(
            chance[chosen].mean(), abs=4 * 0.5 / np.sqrt(chosen.sum())
        )
    assert found[chance >= support.RELIABLE].mean() >= support.RELIABLE
