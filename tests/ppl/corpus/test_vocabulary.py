import math

import pytest

from ihlda_ppl.analysis.word_topics import locate
from ihlda_ppl.corpus import Corpus, read_corpus
from ihlda_ppl.corpus.words.vocabulary import LEAST_SCORE

TEXTS = [
    f"Social Security helps{n}. Bread and butter{n % 2}; north, south. Word{n} security" for n in range(6)
]


def test_phrases_span_neither_punctuation_nor_a_removed_word():
    corpus = read_corpus(TEXTS, phrases=True)
    assert corpus.preprocessing["phrases"] == [["social", "security"]]
    assert corpus.tokens(0) == [
        "social_security",
        "helps0",
        "bread",
        "butter0",
        "north",
        "south",
        "word0",
        "security",
    ]


@pytest.mark.parametrize("alone", [10, 20, 30, 40])
def test_the_score_of_a_phrase_is_npmi(alone):
    documents = [["a", "b"]] * 10 + [["a"], ["b"]] * alone + [["c"]] * 900
    n = 920 + 2 * alone
    npmi = math.log(10 * n / (10 + alone) ** 2) / math.log(n / 10)
    assert ("a_b" in read_corpus(documents, phrases=True).vocabulary) == (npmi >= LEAST_SCORE) == (alone < 30)


def test_the_better_of_two_overlapping_phrases_is_joined():
    documents = [["a", "b", "c"]] * 10 + [["a"]] * 3 + [["z"]] * 100
    assert read_corpus(documents, phrases=True).tokens(0) == ["a", "b_c"]


def test_a_phrase_too_rare_to_keep_leaves_its_words():
    documents = [["a", "b"] * 9, ["a"], ["b"], ["z"] * 200]
    assert "a_b" in read_corpus(documents, phrases=True).vocabulary
    assert read_corpus(documents, phrases=True, min_df=2).tokens(0) == documents[0]


def test_new_documents_get_the_saved_phrases_and_stop_words(tmp_path, refused):
    read_corpus(TEXTS, phrases=True, extra_stop_words=["Bread"]).save(tmp_path)
    corpus = Corpus.load(tmp_path)
    assert corpus.align(TEXTS) == corpus
    new = corpus.align(["SOCIAL security and bread", "social. Security"])
    assert (new.tokens(0), new.tokens(1), new.unknown) == (["social_security"], ["security"], (0, 1))
    refused("leave out phrases", TEXTS, corpus.align, phrases=True)


def test_extra_stop_words_add_where_stop_words_replace(write):
    text = ["The applause and laughter ended"]
    path = write("more", "applause\nlaughter\n")
    for extra in (["applause", "LAUGHTER"], "applause, laughter", path, [str(path)]):
        assert read_corpus(text, extra_stop_words=extra).tokens(0) == ["ended"]
    replaced = read_corpus(text, stop_words=["applause"])
    assert "the" in replaced.vocabulary and "extra_stop_words" in replaced.notes[0]
    assert (
        "social_security"
        not in read_corpus(TEXTS, phrases=True, extra_stop_words=["social_security"]).vocabulary
    )


def test_each_removed_word_is_listed_under_its_filter(tmp_path):
    texts = ["The war ox 1812 applause pears figs", "the war pears figs figs", "war plums"]
    read_corpus(texts, extra_stop_words=["applause"], min_df=2, max_df=2, max_vocabulary=1).save(tmp_path)
    corpus = Corpus.load(tmp_path)
    assert corpus.removed == {
        "stop_words": {"the": 2},
        "extra_stop_words": {"applause": 1},
        "numbers": {"1812": 1},
        "min_length": {"ox": 1},
        "min_df": {"plums": 1},
        "max_df": {"war": 3},
        "max_vocabulary": {"pears": 2},
    }
    assert "more than 2 documents: 'war'; max_df" in corpus.notes[0]


def test_your_own_phrases(write, tmp_path):
    texts = ["The Bill of Rights, New York City and New York. A bill. Of rights", *["york bill"] * 30]
    phrases = ["new york", "bill of rights", "New York City", "never seen"]
    corpus = read_corpus(texts, phrases=phrases)
    assert corpus.tokens(0) == ["bill_of_rights", "new_york_city", "new_york", "bill"]
    assert "'never_seen'" in corpus.notes[0]
    assert corpus == read_corpus(texts, extra_phrases=[str(write("phrases.txt", "\r\n".join(phrases)))])
    corpus.save(tmp_path / "saved")
    assert read_corpus(tmp_path / "saved").align(["our bill of rights"]).tokens(0) == ["bill_of_rights"]
    assert ("Bill of Rights", 0) in locate(corpus, corpus.tokens(0), texts[0])
    assert corpus.select(["1"]).preprocessing["phrases"] == []
