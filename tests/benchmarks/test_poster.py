"""The command behind docs/poster.md, with a unigram model in place of the real ones, and its scores."""

import gzip
import json
from itertools import count

import numpy as np
import pytest

from benchmarks import corpora
from benchmarks.poster import __main__ as command
from benchmarks.poster import scoring
from benchmarks.rivals.interface import State, Topics


def write_corpus(path, records):
    with gzip.open(path, "wt") as file:
        for record in records:
            print(json.dumps(record), file=file)


@pytest.fixture
def folder(tmp_path):
    texts = {"sport": "goal goal match team coach ", "music": "song song band guitar drum "}
    labels = list(texts) * 20
    records = ({"id": f"d{n}", "label": label, "text": texts[label] * 6} for n, label in enumerate(labels))
    write_corpus(tmp_path / "bbc.jsonl.gz", records)
    return tmp_path


@pytest.fixture
def calls(monkeypatch):
    """Replaces the nCRP by a root and a child, which reach the corpus's frequencies after 80 passes."""
    calls = []

    def states(train, seed, width):
        calls.append(train)
        for passes in count(10, 10):
            weights = np.tile(train.counts().sum(axis=0) ** (3.0 if passes < 80 else 1.0), (2, 1))
            shares = np.full((len(train), 2), 0.5)
            yield State(
                passes, Topics(np.array([-1, 0]), np.full(2, 500), weights / weights[0].sum(), shares)
            )

    monkeypatch.setitem(command.RIVALS, "nCRP", states)
    return calls


def run(folder, *more):
    command.main([str(folder), "--out", str(folder / "out"), "--models", "nCRP", *more])


def test_a_rival_runs_to_its_plateau_and_is_not_fitted_again(folder, calls, capsys):
    run(folder)
    first = capsys.readouterr().out
    run(folder)
    assert "| nCRP | 2 | 3.00 | 0.50 | 1.00 |" in first and "| 160 | 0.0% |" in first
    assert capsys.readouterr().out == first and len(calls) == 1


def test_a_run_that_is_cut_short_is_marked(folder, calls, capsys):
    run(folder, "--max-passes", "120")
    assert "| nCRP (no plateau) |" in capsys.readouterr().out


def test_the_test_tokens_play_no_part_in_stopping(folder, calls):
    train, test = scoring.bbc(folder)
    first, second = (command.measure("nCRP", "bbc", train, other, 0, 500) for other in (test, train))
    assert first["validation"] == second["validation"] and calls[0].n_tokens < train.n_tokens
    assert first["rows"]["nCRP"]["perplexity"] != second["rows"]["nCRP"]["perplexity"]


@pytest.mark.parametrize(
    ("place", "arguments", "message"),
    [("absent", [], "bbc.jsonl.gz is missing"), ("", ["--max-passes", "0"], "--max-passes 1 or more")],
)
def test_a_mistake_is_named_before_any_fit(folder, calls, capsys, place, arguments, message):
    with pytest.raises(SystemExit):
        run(folder / place, *arguments)
    assert message in capsys.readouterr().err and not calls


def test_scores_are_those_of_evaluate(small_fit):
    topics, expected = command.topics_of(small_fit.tables()), small_fit.evaluate()
    scores = scoring.tree_scores(topics, small_fit.corpus)
    scores["perplexity"] = scoring.perplexity(topics, small_fit.corpus, small_fit.heldout)
    assert scores == pytest.approx({name: expected[name] for name in scores})


def found(parents=(-1, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3), merge=False):
    """Of the true topics under these parents. `merge` joins the last two leaves."""
    train, _ = scoring.planted()
    names = np.array(["r", "ra", "rb", "rc", *scoring.LEAVES])
    words = (names[:, None] == [word.split("_")[0] for word in train.vocabulary]) / scoring.WORDS
    if merge:
        words, parents = np.vstack([words[:-2], words[-2:].mean(axis=0)]), parents[:-1]
    return scoring.found(Topics(np.array(parents), np.full(len(words), 1000), words, None), train)


def test_only_the_true_tree_is_found_in_full():
    assert found() == (9, 3)
    assert found((-1, 0, 0, 0, 1, 1, 2, 1, 2, 2, 3, 3, 3)) == (9, 1)
    assert found((-1, 0, 0, 0, 2, 2, 2, 1, 1, 1, 3, 3, 3)) == (9, 1)
    assert found(merge=True) == (7, 2)


def test_wikipedia_articles_are_cut_short(tmp_path):
    texts = {word: f"{word} " * corpora.WIKI_WORDS + f"{word}end" for word in ("rivers", "castles")}
    write_corpus(tmp_path / "wiki.jsonl.gz", ({"id": word, "text": text} for word, text in texts.items()))
    train, heldout = corpora.load(tmp_path, "wiki")
    assert set(train.vocabulary) == {"river", "castle"}
    assert train.n_tokens + heldout.n_tokens == 2 * corpora.WIKI_WORDS
