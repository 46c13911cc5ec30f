import gzip
import json

import numpy as np
import pytest

from benchmarks import corpora, peers, poster_table, results
from benchmarks.scoring import Topics, score, topics_of


@pytest.fixture
def data(tmp_path, small_corpus):
    for part, tokens in (("train", slice(30)), ("heldout", slice(30, None))):
        with gzip.open(tmp_path / f"bbc.{part}.jsonl.gz", "wt") as file:
            for index, label in enumerate(small_corpus.labels):
                words = small_corpus.tokens(index)[tokens]
                print(json.dumps({"id": f"d{index}", "label": label, "tokens": words}), file=file)
    return tmp_path


@pytest.fixture
def peer_calls(monkeypatch):
    """Replaces tomotopy by a unigram model that is best at eta = 0.05."""
    calls = []

    def fit_peer(model, size, train, priors, seed, sweeps, seconds):
        calls.append({"seed": seed, "tokens": train.n_tokens, **priors})
        weights = train.counts().sum(axis=0) ** (1.0 if priors["eta"] == 0.05 else 5.0)
        words = weights[None] / weights.sum()
        topics = Topics(np.array([-1]), np.array([train.n_tokens]), words, np.ones((len(train), 1)))
        return topics, {"sweeps": sweeps, "seconds": 0.0}

    monkeypatch.setattr(peers, "fit_peer", fit_peer)
    return calls


def run_lda(data, *more):
    chosen = ["--corpora", "bbc", "--models", "lda", "--levels", "3"]
    poster_table.main([str(data), "--out", str(data / "out"), *chosen, *more])


def test_only_missing_runs_are_made(data, peer_calls, capsys):
    run_lda(data)
    first = capsys.readouterr().out
    (data / "out" / "bbc-lda-3-seed2.json").unlink()
    peer_calls.clear()
    run_lda(data)
    assert [call["seed"] for call in peer_calls] == [2]
    assert capsys.readouterr().out == first


def test_a_new_budget_replaces_the_results(data, peer_calls):
    run_lda(data)
    run_lda(data, "--peer-sweeps", "40")
    assert [result["scores"]["sweeps"] for result in results.read_all(data / "out")] == [40] * 3


def test_priors_are_tuned_on_part_of_the_training_tokens(data, peer_calls):
    run_lda(data, "--seeds", "1")
    *trials, final = peer_calls
    assert [trial["eta"] for trial in trials] == list(peers.GRIDS["lda"]["eta"])
    assert all(trial["tokens"] < 80 * 30 for trial in trials)
    assert final == {"seed": 1, "tokens": 80 * 30, "eta": 0.05}


def test_a_missing_corpus_is_named(tmp_path, capsys):
    with pytest.raises(SystemExit):
        run_lda(tmp_path)
    assert "bbc.train.jsonl.gz is missing" in capsys.readouterr().err


def test_the_table_averages_seeds_and_marks_published_rows():
    settings = {"corpus": "bbc", "model": "tssb", "levels": 6}
    runs = [{"settings": settings, "scores": {"tree_diversity": td, "npmi": None}} for td in (2.0, 2.1, 2.5)]
    table = poster_table.format_table(runs)
    assert "| plain TSSB | 6 | 3 | 2.20 ±.25 | – |" in table
    assert "| *ihLDA, published* | ≥4 | – | 2.53 | 0.55 | 0.26 | 85 | 134 | – |" in table
    assert "Newsgroups" not in table


def test_scores_are_those_of_evaluate(small_fit):
    scores = score(topics_of(small_fit), small_fit.corpus, small_fit.heldout)
    expected = small_fit.evaluate()
    assert scores == pytest.approx({name: expected[name] for name in scores})


def test_tomotopy_arrays_are_put_in_the_corpus_order():
    arrays = {
        "parents": [-1, 0, 0],
        "paths": [[0, 2], [0, 1]],
        "weights": [[0.1, 0.9], [0.4, 0.6]],
        "tokens": [5, 6, 9],
        "words": [2, 0],
        "topic_word": [[0.5, 0.5], [0.2, 0.8], [0.7, 0.3]],
    }
    topics = peers.as_topics({name: np.array(value) for name, value in arrays.items()}, n_words=3)
    assert topics.doc_topic.toarray().tolist() == [[0.1, 0, 0.9], [0.4, 0.6, 0]]
    assert topics.topic_word[1].tolist() == [0.8, 0, 0.2]


def test_wikipedia_articles_are_cut_short(tmp_path):
    with gzip.open(tmp_path / "wiki.jsonl.gz", "wt") as file:
        for word in ("rivers", "castles"):
            text = f"{word} " * corpora.WIKI_WORDS + f"{word}end"
            print(json.dumps({"id": word, "label": word, "text": text}), file=file)
    train, heldout = corpora.load(tmp_path, "wiki")
    assert set(train.vocabulary) == {"river", "castle"}
    assert train.n_tokens + heldout.n_tokens == 2 * corpora.WIKI_WORDS
