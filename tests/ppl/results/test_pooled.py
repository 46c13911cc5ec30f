"""The pooled tables, against states whose right answer is known by construction."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_inference.readout.compact import OccupiedTree
from ihlda_models.restaurants import word_distributions
from ihlda_ppl import metrics
from ihlda_ppl.results import pooled as pooling
from ihlda_ppl.results import result
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.sampling import kept
from ppl.results.planted import LEAVES, TRUE, planted_fit, topic_with
from ppl.support import UNBOUNDED, VERSION_1, assert_same_draws, quick_fit, refusal


def assert_same_pool(first, second, tolerance=0):
    assert first.topics.index.equals(second.topics.index)
    for name in ("topics", "topic_word", "doc_topic"):
        tables = (getattr(pooled, name).select_dtypes("number") for pooled in (first, second))
        np.testing.assert_allclose(*tables, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("changes", [{}, UNBOUNDED, {"depth": 1}, {"root": "unigram"}, {"chains": 1}])
def test_it_has_the_listed_rows_and_loses_no_mass(small_corpus, changes):
    fit = quick_fit(small_corpus, init="random", **changes)
    pooled, topics = fit.pooled(), fit.pooled().topics
    assert topics[["parent", "level"]].equals(fit.topics[["parent", "level"]])
    below = topics.groupby("parent")["subtree_share"].sum().reindex(topics.index, fill_value=0)
    np.testing.assert_allclose(topics["share"] + below, topics["subtree_share"])
    draws = pooled.draws["posterior"]
    np.testing.assert_allclose(draws["share"].sum("topic"), 1)
    for name, axis in (("topic_word", "word"), ("doc_topic", "topic")):
        np.testing.assert_allclose(draws[name].sum(axis), 1, rtol=1e-5)
        low, high = pooled.interval(name)
        assert low.columns.equals(getattr(fit, name).columns) and (low <= high).all(axis=None)
    inside = (draws["subtree_share"] >= topics["subtree_low"].to_xarray()).mean(["chain", "draw"])
    assert (inside >= 0.8).all()
    if changes is UNBOUNDED:
        assert pooled.unmatched_share > 0


@pytest.mark.parametrize("changes", [{}, UNBOUNDED])
def test_the_order_of_siblings_in_the_kept_draws_changes_nothing(small_corpus, changes):
    fit, rng = quick_fit(small_corpus, init="random", **changes), np.random.default_rng(0)

    def shuffled(tree):
        order = np.lexsort([rng.random(len(tree.topics)), tree.topics["level"]])
        number, topics = np.argsort(order), tree.topics[order]
        topics["parent"][1:] = number[topics["parent"][1:]]
        tables = {name: getattr(tree, name).copy() for name in ("document_counts", "word_counts")}
        for table in tables.values():
            table[:, 0] = number[table[:, 0]]
        return tree._replace(topics=topics, **tables)

    history = fit.chains[1].history
    history = history | kept.as_history({n: shuffled(tree) for n, tree in kept.kept_trees(history).items()})
    other = replace(fit, chains=[fit.chains[0], replace(fit.chains[1], history=history)])
    assert_same_pool(fit.pooled(), other.pooled(), 1e-9)


def test_word_probabilities_are_the_mean_prediction_of_every_kept_state(corpus):
    fit = quick_fit(corpus, holdout=0.2, keep_assignments=True)
    documents, predictions = documents_of(fit.corpus), []
    kernel = ih.IhLDAKernel(fit.spec, documents, stick_sampler="slice", moves=list(fit.settings.moves))
    for number in range(2):
        chain = kernel.first_state(fit.settings.chain_seed(number), fit.settings.warmup)
        for _ in range(fit.settings.iterations):
            if (chain := kernel.advance(chain)).iteration > fit.settings.warmup:
                tree = OccupiedTree(chain.latent)
                words = word_distributions(fit.spec, documents, ih.draw_from_state(chain.latent))
                predictions.append(tree.doc_topic() @ np.array([words[path] for path in tree.paths]))
    expected = np.mean(predictions, axis=0)
    np.testing.assert_allclose(fit.word_probabilities(), expected)
    assert fit.word_probabilities(["3", "1"]).equals(fit.word_probabilities().loc[["3", "1"]])
    perplexity = metrics.perplexity(np.eye(len(corpus)), expected, fit.heldout.counts())
    assert fit.evaluate()["pooled_perplexity"] == pytest.approx(perplexity)


def test_bad_requests_name_their_cause(short_fit, monkeypatch):
    assert "no document 'x'" in refusal(short_fit.word_probabilities, ["x"])
    assert "between 0 and 1" in refusal(short_fit.pooled().interval, "doc_topic", 90)
    assert "'best'" in refusal(short_fit.tables, "worst")
    monkeypatch.setattr(result, "MOST_PROBABILITIES", 100)
    assert "documents=" in refusal(short_fit.word_probabilities)


@pytest.mark.parametrize("changes", [{}, UNBOUNDED | {"thin": 2}])
def test_a_resumed_run_pools_as_an_unbroken_one_across_thinning(corpus, changes, tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "HIGHEST_LIMIT", 4)
    quick_fit(corpus, draws=3, out=tmp_path, **changes)
    resumed = ih.load(tmp_path).resume(4, progress=False).resume(12, progress=False)
    unbroken = quick_fit(corpus, draws=19, **changes)
    assert_same_draws(resumed, unbroken)
    assert_same_pool(resumed.pooled(), unbroken.pooled())
    assert resumed.pooled().draws["posterior"]["draw"].to_numpy().tolist() == [3, 7, 11, 15, 18]


@pytest.mark.parametrize(
    ("tokens", "chains", "limit"),
    [(100, 1, 64), (250_000, 4, 32), (10**8, 4, 16), (250_000, 16, 8), (100, 999, 3)],
)
def test_a_chain_keeps_between_half_its_limit_and_all_of_it(tokens, chains, limit):
    for draws in range(1, 2000):
        assert min(draws, limit // 2) <= draws // kept.spacing(draws, tokens, chains) <= limit


def test_the_tables_of_draws_are_thinned_to_their_budget(short_fit, monkeypatch):
    whole = replace(short_fit).pooled().draws["posterior"]
    size = whole["topic_word"].nbytes + whole["doc_topic"].nbytes
    monkeypatch.setattr(pooling, "MOST_BYTES", size // 2)
    thinned = replace(short_fit).pooled().draws["posterior"]
    assert thinned.to_dataset().equals(whole.to_dataset().sel(draw=[1, 3, 5]))


def test_a_run_of_format_1_pools_its_final_states_and_says_so(tmp_path):
    old = ih.load(shutil.copytree(VERSION_1, tmp_path / "old"))
    assert old.pooled().n_draws == 1 and "Pooled over 2 draws" in str(old) and "too few" in str(old)
    finals = [old.tables(chain) for chain in range(2)]
    mean = sum(tables.doc_topic @ tables.topic_word for tables in finals) / 2
    np.testing.assert_allclose(old.word_probabilities(), mean)
    longer = old.resume(10, progress=False)
    assert longer.pooled().n_draws == 10 and "too few" not in str(longer)


def test_new_documents_are_pooled_under_the_listed_ids(small_corpus):
    fit = planted_fit(small_corpus, TRUE, {word: tuple(1 - s for s in path) for word, path in TRUE.items()})
    shares = fit.transform([LEAVES["tennis"] * 10]).iloc[0]
    assert shares.sum() == pytest.approx(1) and shares[topic_with(fit, "racket")] > 0.8
