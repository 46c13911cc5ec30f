"""`ih.simulate` and the score of a fit against its truth."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ihlda_ppl as ih
from ihlda_ppl.cli import main
from ihlda_ppl.simulation import Simulation

FIXED = {"alpha": 4, "gamma": 3, "a": 3, "b": 0.5, "discount": 0.1, "theta": (300, 40, 15)}


@pytest.fixture(scope="module")
def truth():
    return ih.simulate(60, 50, 200, width=3, fixed=FIXED)


def altered(truth, **tables):
    return SimpleNamespace(
        **{name: getattr(truth, name) for name in ("topics", "topic_word", "doc_topic")} | tables
    )


@pytest.mark.parametrize("model", [{"depth": None, "width": None}, {"root": "unigram"}, {"depth": 1}])
def test_tables_describe_the_corpus_and_survive_saving(model, tmp_path):
    drawn = ih.simulate(3, [5, 40, 1], 20, seed=1, **model)
    np.testing.assert_allclose(drawn.topic_word.sum(axis=1), 1)
    np.testing.assert_allclose([5, 40, 1] @ drawn.doc_topic, drawn.topics["tokens"])
    drawn.save(tmp_path)
    loaded = Simulation.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.topic_word, drawn.topic_word)
    assert ih.read_corpus(tmp_path / "corpus.jsonl").tokens(1) == drawn.corpus.tokens(1)
    assert list(ih.simulate(3, [5, 40, 1], 20, seed=1, **model).assignments) == list(loaded.assignments)


def test_the_truth_scores_one_under_any_names(truth):
    names = {name: name if name == "root" else name[::-1] for name in truth.topics.index}
    topics = truth.topics.rename(names).assign(parent=lambda table: table["parent"].map(names)).iloc[::-1]
    scores = truth.score(
        altered(
            truth,
            topics=topics,
            topic_word=truth.topic_word.rename(names),
            doc_topic=truth.doc_topic.rename(columns=names),
        )
    ).scores
    assert [scores[name] for name in scores if "_recall" in name or "_precision" in name] == [1, 1, 1, 1]
    assert scores["overlap"] == pytest.approx(1)


def test_wrong_edges_and_wrong_topics_cost_what_they_should(truth):
    flat = truth.topics.assign(parent=truth.topics["parent"].where(truth.topics["level"] == 1, "root"))
    scores = truth.score(altered(truth, topics=flat), min_tokens=1).scores
    levels = truth.topics.query("tokens > 0 and level > 1")
    under_root = (levels["level"] == 2) | (levels["parent"].map(truth.topics["tokens"]) == 0)
    assert scores["topic_recall"] == 1
    assert scores["edge_recall"] == pytest.approx(under_root.mean())
    assert scores["edge_recall"] < 0.5
    blurred = altered(truth, topic_word=0 * truth.topic_word + 1 / 200, doc_topic=0 * truth.doc_topic + 0.1)
    assert truth.score(blurred).scores["topic_recall"] == 0


def test_simulate_fit_and_score_on_the_command_line(tmp_path, capsys):
    fixed = [f"--fixed={name}={str(value).strip('()')}" for name, value in FIXED.items()]
    assert main(["simulate", f"--out={tmp_path}", "--documents=100", "--length=60", "--width=3", *fixed]) == 0
    assert "6,000 tokens" in capsys.readouterr().out
    settings = {"chains": 1, "warmup": 40, "draws": 5, "stick_sampler": "slice", "progress": False}
    ih.fit(tmp_path / "corpus.jsonl", width=3, **settings).save(tmp_path / "run")
    assert main(["simulate", f"--score={tmp_path / 'run'}", f"--truth={tmp_path}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["overlap"] > 0.5


def test_mistakes_are_named(truth, tmp_path):
    (tmp_path / "truth.json").write_text('{"format": 1}')
    for mistake, cause in [
        (lambda: ih.simulate(0), "documents"),
        (lambda: ih.simulate(2, [3]), "length"),
        (lambda: ih.simulate(1, 1, depth=None, fixed={"alpha": 1e12}), "limit depth"),
        (lambda: truth.score(ih.simulate(3, 5)), "not a fit of"),
        (lambda: truth.score("run"), "needs a Fit"),
        (lambda: Simulation.load(tmp_path), "damaged"),
        (lambda: Simulation.load(tmp_path / "missing"), "not a simulation"),
    ]:
        with pytest.raises(ih.InputError, match=cause):
            mistake()
    assert main(["simulate"]) == 2
