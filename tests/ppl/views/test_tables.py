"""Words, documents, cuts and prevalence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ihlda_models.errors import InputError
from ihlda_ppl import views
from ihlda_ppl.results.tables import cut


def with_metadata(fit, **columns):
    metadata = pd.DataFrame({name: pd.Series(values, fit.corpus.ids) for name, values in columns.items()})
    return replace(fit, corpus=replace(fit.corpus, metadata=metadata))


def test_distinctive_words_demote_what_is_common_everywhere(paper_tree):
    leaves = ["T1.1", "T1.2", "T2"]
    assert views.top_words(paper_tree, 1).loc[leaves, 1].tolist() == ["said"] * 3
    assert views.top_words(paper_tree, 1, "distinctive").loc[leaves, 1].tolist() == ["goal", "vote", "film"]
    # After the one word that is commoner here than overall, the most probable; never more than there are.
    assert views.top_words(paper_tree, 9, "distinctive").loc["T1.1"].tolist() == [
        "goal",
        "said",
        "vote",
        "film",
    ]


def test_a_lone_topic_has_its_probable_words(paper_tree):
    whole = cut(paper_tree, level=1)
    assert views.top_words(whole, by="distinctive").equals(views.top_words(whole))


def test_cut_on_paper(paper_tree):
    topics, topic_word, doc_topic = cut(paper_tree, level=2, min_tokens=100)
    assert topics["tokens"].to_dict() == {"root": 5090, "T1": 4000, "T2": 910}
    assert topics["merged"].tolist() == [2, 2, 1]
    assert topic_word.loc["T1"].tolist() == pytest.approx([0.5, 0.325, 0.175, 0])
    np.testing.assert_allclose(doc_topic["root"], paper_tree.doc_topic[["root", "T3", "T3.1"]].sum(axis=1))


def test_cut_keeps_an_empty_inner_topic_and_its_words(paper_tree):
    smaller = cut(paper_tree, min_tokens=1000)
    assert list(smaller.topics.index) == ["root", "T1", "T1.1", "T1.2"]
    assert smaller.topic_word.loc["T1"].tolist() == [0.1, 0.2, 0.3, 0.4]
    assert cut(smaller, level=1).topics["merged"].tolist() == [7]


@pytest.mark.parametrize(
    "options", [{}, {"level": 1}, {"level": 2}, {"min_tokens": 400}, {"min_tokens": 10**9}]
)
def test_cut_conserves_mass(small_fit, options):
    before = small_fit.topics.copy()
    topics, topic_word, doc_topic = small_fit.cut(**options)
    np.testing.assert_allclose(
        topics[["tokens", "share", "pi"]].sum(), before[["tokens", "share", "pi"]].sum()
    )
    np.testing.assert_allclose(topics["tokens"] @ topic_word, before["tokens"] @ small_fit.topic_word)
    np.testing.assert_allclose(topic_word.sum(axis=1), 1)
    np.testing.assert_allclose(doc_topic.sum(axis=1), 1)
    assert small_fit.topics.equals(before)


def test_top_documents_report_their_own_shares_and_labels(small_fit):
    table = small_fit.top_documents(3)
    assert table.index.tolist() == [(topic, rank) for topic in small_fit.topics.index for rank in (1, 2, 3)]
    for (topic, _), row in table.iterrows():
        assert row["share"] == small_fit.doc_topic.loc[row["document"], topic]
        assert row["share"] >= small_fit.doc_topic[topic].median()
        assert row["label"] == small_fit.corpus.labels[int(row["document"])]


def test_a_very_short_document_does_not_lead_by_luck(small_fit):
    topic = small_fit.topics["tokens"].idxmax()
    leader = small_fit.top_documents(1).loc[(topic, 1), "document"]
    lengths = np.diff(small_fit.corpus.offsets)
    lengths[int(leader)] = 2
    shortened = replace(small_fit, corpus=replace(small_fit.corpus, offsets=np.append(0, lengths.cumsum())))
    assert leader not in shortened.top_documents(3).loc[topic, "document"].tolist()


def test_prevalence_is_the_mean_of_each_group(small_fit):
    expected = small_fit.doc_topic.groupby(np.array(small_fit.corpus.labels)).mean()
    pd.testing.assert_frame_equal(small_fit.prevalence("label"), expected.rename_axis("label"))
    by_branch = small_fit.prevalence(level=2)
    np.testing.assert_allclose(by_branch["T1"], expected.filter(regex="^T1").sum(axis=1))


def test_prevalence_with_gaps_lists_and_bins(small_fit):
    fit = with_metadata(
        small_fit,
        party=["b", "a", None, "a"] * 20,
        tags=[["x", "y", "x"], ["y"], [], None] * 20,
        mixed=[1, "one", {"a": 1}, None] * 20,
        year=list(range(80)),
    )
    values = fit.doc_topic.to_numpy()
    party = fit.prevalence("party")
    assert party.index[:2].tolist() == ["a", "b"] and pd.isna(party.index[2])
    np.testing.assert_allclose(party.iloc[2], values[2::4].mean(axis=0))
    np.testing.assert_allclose(fit.prevalence("tags").loc["x"], values[::4].mean(axis=0))
    np.testing.assert_allclose(fit.prevalence("tags").loc["y"], values[np.arange(80) % 4 < 2].mean(axis=0))
    np.testing.assert_allclose(fit.prevalence("year", bins=2), values.reshape(2, 40, -1).mean(axis=1))
    assert len(fit.prevalence("mixed")) == 4


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit: fit.top_words(0), "number of words"),
        (lambda fit: fit.top_words(by="best"), "probable, distinctive"),
        (lambda fit: fit.top_documents(1.5), "number of documents"),
        (lambda fit: fit.cut(level=0), "level"),
        (lambda fit: fit.format_tree(min_tokens=-1), "min_tokens"),
        (lambda fit: fit.prevalence("year"), "no column 'year'; choose from 'label'"),
        (lambda fit: fit.prevalence(bins=2), "column of numbers"),
    ],
)
def test_bad_arguments_are_named(small_fit, call, cause):
    with pytest.raises(InputError, match=cause):
        call(small_fit)
