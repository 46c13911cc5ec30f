"""`evaluate` on a real fit: what is scored, and how held-out documents find their fitted ones."""

import json
from dataclasses import replace

import numpy as np
import pytest

from ihlda_models.errors import InputError
from ihlda_ppl import metrics


@pytest.fixture(scope="module")
def scored(small_fit):
    """The small fit with held-out tokens whose words are all known to occur in its corpus."""
    return replace(small_fit, heldout=small_fit.corpus.split(0.3, seed=1)[1])


@pytest.fixture
def heldout(scored):
    return [scored.heldout.tokens(d) for d in range(len(scored.heldout))]


def with_ids(fit, ids, dropped=()):
    corpus = replace(fit.corpus, ids=tuple(map(str, ids)), dropped=dict.fromkeys(dropped, "it is empty"))
    return replace(fit, corpus=corpus, heldout=None)


def test_perplexity_token_by_token(scored, heldout):
    scores = scored.evaluate()
    predicted = scored.doc_topic @ scored.topic_word
    logs = [np.log(predicted.loc[str(d), word]) for d, words in enumerate(heldout) for word in words]
    assert scores["perplexity"] == pytest.approx(np.exp(-np.mean(logs)))
    assert scores["heldout_tokens"] == len(logs)
    assert scores["perplexity"] < scores["unigram_perplexity"] < len(scored.corpus.vocabulary)
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores


def test_tree_scores_come_from_the_chain_and_cut_asked_for(scored):
    chain = 1 - scored.best_chain
    topics, topic_word, doc_topic = scored.tables(chain)
    parents, least = metrics.parent_rows(topics["parent"]), int(topics["tokens"].iloc[1:].max())
    scores = scored.evaluate(chain=chain, min_tokens=least)
    assert metrics.tree_scores(parents, topic_word, topics["tokens"], least).items() <= scores.items()
    assert scores["topics"] < scores["topics_occupied"] == len(topics)
    assert scores["tree_diversity_no_cut"] == metrics.tree_diversity(parents, topic_word)
    assert scores["top_branch_nmi"] == metrics.top_branch_nmi(parents, doc_topic, scored.corpus.labels)


def test_topmost_scores_are_those_of_the_cut_tree(scored):
    parents, tokens = metrics.parent_rows(scored.topics["parent"]), scored.topics["tokens"]
    least = int(tokens[scored.topics["level"] == 3].max())
    kept, kept_parents = metrics.token_cut(parents, tokens, least)
    expected = metrics.topmost_scores(kept_parents, scored.topic_word.iloc[kept], scored.corpus.counts())
    cut, whole = scored.evaluate(min_tokens=least), scored.evaluate(min_tokens=0)
    assert cut["parent_child_diversity"] == expected["parent_child_diversity"]
    assert cut["sibling_diversity"] == expected["sibling_diversity"] != whole["sibling_diversity"]


def test_scores_that_do_not_apply_are_none(scored):
    bare = replace(scored, heldout=None, corpus=replace(scored.corpus, labels=None))
    scores = bare.evaluate(min_tokens=10**6)
    assert [scores[name] for name in ("perplexity", "top_branch_nmi", "tree_diversity", "npmi")] == [None] * 4
    assert scores["topics"] == 0 and scores["tree_diversity_no_cut"] > 0


def test_ids_are_matched_in_any_order_and_strays_are_counted(scored, heldout):
    records = [{"id": d, "tokens": [*words, "zebra"]} for d, words in enumerate(heldout)][::-1]
    scores = scored.evaluate([*records, {"id": "stranger", "tokens": ["goal"]}])
    assert scores == scored.evaluate() | {"unknown_tokens": 80, "unmatched_documents": 1}
    assert scored.evaluate(records[:3])["heldout_documents"] == 3


@pytest.mark.parametrize("ids", [range(80), range(1, 81), range(79, -1, -1), [f"d{d}" for d in range(80)]])
def test_a_plain_list_is_matched_by_position_whatever_the_ids(scored, heldout, ids):
    assert with_ids(scored, ids).evaluate(heldout) == scored.evaluate()


def test_a_plain_list_may_have_or_lack_the_dropped_documents(scored, heldout):
    fit = with_ids(scored, range(1, 81), dropped=["0"])
    assert fit.evaluate(heldout) == scored.evaluate()
    assert fit.evaluate([["goal"], *heldout]) == scored.evaluate() | {"unmatched_documents": 1}


def test_a_word_with_no_training_token_is_unknown(scored):
    corpus = scored.corpus
    lost, other = (corpus.vocabulary.index(word) for word in ("goal", "said"))
    fit = replace(scored, corpus=replace(corpus, words=np.where(corpus.words == lost, other, corpus.words)))
    scores = fit.evaluate()
    assert scores["unknown_tokens"] == np.count_nonzero(fit.heldout.words == lost) > 0
    assert np.isfinite(scores["unigram_perplexity"])


@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        ([["goal"]] * 3, "3 held-out documents without ids"),
        ([{"id": "new", "tokens": ["goal"]}], "no held-out id \\('new'\\)"),
        ([["zebra"]] * 80, "no word of the held-out documents"),
    ],
)
def test_documents_that_cannot_be_scored_are_refused(scored, documents, cause):
    with pytest.raises(InputError, match=cause):
        scored.evaluate(documents)
