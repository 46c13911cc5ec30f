import json
from dataclasses import replace

import arviz_stats
import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_inference.readout.compact import OccupiedTree
from ihlda_ppl.diagnostics.predictive import Replicator, count_matrix, discrepancies, predictive_check
from ihlda_ppl.results.draws import NewDocuments
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.sampling.chain import pack
from seeds import each_seed

QUICK = {"width": 2, "warmup": 40, "moves": False, "draws": 1, "stick_sampler": "slice", "progress": False}
TRUTH = {"alpha": 2, "gamma": 2, "a": 3, "b": 1, "discount": 0.3, "theta": 30}


@pytest.fixture
def simulated(seed):
    return ih.simulate(40, 30, 100, width=2, fixed=TRUTH, seed=seed)


def at_the_truth(simulated):
    """A fit whose state is the one that made the corpus, which is an exact draw from the posterior."""
    fit = ih.fit(simulated.corpus, **QUICK | {"chains": 1, "warmup": 0})
    number = dict(zip(simulated.documents.words.tolist(), fit.corpus.words.tolist(), strict=True))
    tables = {(path, number[word]): sizes for (path, word), sizes in simulated.draw.tables.items()}
    latent = ih.state_from_draw(fit.spec, documents_of(fit.corpus), replace(simulated.draw, tables=tables))
    return replace(
        fit, chains=[replace(fit.chains[0], packed=pack(fit.chains[0].state._replace(latent=latent)))]
    )


def test_statistics_of_a_corpus_worked_by_hand():
    values = discrepancies(count_matrix(np.array([0, 0, 1, 0, 2, 2, 2, 2]), np.array([3, 2, 3]), 3))
    first, second = np.sqrt(1 / 3), np.sqrt(1 / 2)  # the cosines of documents 0 and 1, and 1 and 2
    assert values == pytest.approx(
        {
            "distinct_words": 5 / 3,
            "burstiness": (4 / 7) / (9 / 28),
            "top_word_share": (2 / 3 + 1 / 2 + 1) / 3,
            "cooccurrence": np.sqrt((0.25 + 0.25 + 1) / 3),
            "similarity_spread": np.std([first, second, 0]),
            "nearest_document": (first + 2 * second) / 3,
        }
    )


@pytest.mark.parametrize("root", ["learned", "unigram"])
@each_seed
def test_a_replicate_s_first_word_follows_the_state_s_predictive(root, seed):
    spec = ih.ModelSpec(width=2, root=root, fixed=TRUTH | {"theta": 1.0, "discount": 0.5})
    state, n = ih.state_from_draw(spec, *ih.Simulator(spec, seed=0).joint([10] * 4, n_words=5)), 5000
    tree, empty = OccupiedTree(state), NewDocuments(np.zeros(0, int), np.array([0, 0]), 2, 0)
    expected = empty.doc_topic(tree.compact, tree.topic_word(), 0)[0] @ tree.topic_word()

    def largest_error(replicator):
        shares = np.bincount([replicator.words([1])[0] for _ in range(n)], minlength=5) / n
        return np.max(np.abs(shares - expected) / np.sqrt(expected * (1 - expected) / n))

    replicator = Replicator(spec, state, np.random.default_rng(seed))
    assert largest_error(replicator) < 4  # a false alarm in 3,000 seeds, for the five words
    for here in replicator._franchise._restaurants.values():  # a planted fault: joiners move a table along
        here.joined[:] = [(table + 1) % len(here.words) for table in here.joined]
    assert largest_error(replicator) > 4  # about 7 is expected


@each_seed
def test_a_corpus_from_the_model_passes(simulated, seed):
    """At the truth each statistic is outside the range of 100 replicates about twice in 101, so a misfit
    among the six is no alarm. Three would be, and so would a gap of four standard deviations."""
    check = predictive_check(at_the_truth(simulated), seed=seed)
    assert ((check.table["observed"] - check.table["mean"]).abs() < 4 * check.replicates.std()).all()
    assert len(check.misfits) <= 2
    assert check.replicates.shape == (100, 6) and (check.replicates.std() > 0).all()


@each_seed
def test_repeated_words_and_documents_fail(simulated, seed):
    corpus = simulated.corpus
    halves = [[corpus.vocabulary[word] for word in words[:15]] for words in corpus.words.reshape(40, 30)]
    bursty = predictive_check(
        ih.fit([half * 2 for half in halves], seed=seed, **QUICK), replicates=20, seed=seed
    )
    assert bursty.table["result"]["distinct_words"] == "too low"
    assert "The corpus's distinct_words" in str(bursty)
    copied = predictive_check(ih.fit(halves * 2, seed=seed, **QUICK), replicates=20, seed=seed)
    assert copied.table.loc["nearest_document", ["result", "p_value"]].tolist() == ["too high", 0]


@each_seed
def test_a_tree_that_is_too_small_misses_cooccurrence(small_corpus, seed):
    check = predictive_check(ih.fit(small_corpus, depth=1, seed=seed, **QUICK), replicates=20, seed=seed)
    assert {"cooccurrence", "burstiness", "similarity_spread"} <= set(check.misfits)


def test_a_sample_of_documents_is_seeded_and_leaves_the_fit_alone(small_fit):
    before = small_fit.chains[0].state.latent.nodes.copy()
    first, again, other = (
        predictive_check(small_fit, replicates=20, max_tokens=320, seed=s) for s in (0, 0, 1)
    )
    assert first.table.equals(again.table) and first.documents != other.documents
    lengths = dict(zip(small_fit.corpus.ids, np.diff(small_fit.corpus.offsets), strict=True))
    assert 320 <= sum(map(lengths.get, first.documents)) < 320 + max(lengths.values())
    assert np.array_equal(small_fit.chains[0].state.latent.nodes, before)


def test_one_token_leaves_statistics_undefined_not_failed():
    check = predictive_check(ih.fit([["word"]], **QUICK | {"depth": None, "width": None}), replicates=20)
    assert check.table["result"].tolist() == ["ok", "undefined", "ok", *["undefined"] * 3]
    assert json.loads(json.dumps(check.to_dict(), allow_nan=False))["misfits"] == []
    assert len(check.plot().axes) == 6


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@each_seed
def test_loo_takes_the_log_likelihood_and_prefers_the_better_model(small_corpus, seed):
    documents = [
        [small_corpus.vocabulary[word] for word in row[:15]]
        for row in small_corpus.words.reshape(80, 40)[:20]
    ]
    scores = {}
    for depth in 1, 3:
        fit = ih.fit(documents, depth=depth, log_likelihood=True, seed=seed, **QUICK | {"draws": 60})
        scores[depth] = arviz_stats.loo(fit.trace, pointwise=True)
    assert scores[3].n_data_points == 300
    gain = (scores[3].elpd_i - scores[1].elpd_i).to_numpy()
    assert gain.sum() > 3 * gain.std() * np.sqrt(300)
