import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ihlda_ppl.corpus import Corpus, read_corpus
from ihlda_ppl.corpus.words.scan import cut

PARAGRAPHS = [f"{word} " * 39 + f"{word}." for word in ("apple", "melon", "lemon")]


def first_words(corpus):
    return [(corpus.tokens(d)[0], len(corpus.tokens(d))) for d in range(len(corpus))]


@pytest.mark.parametrize(
    "text",
    [
        "\n\n".join(PARAGRAPHS),
        "\r\n \r\n\r\n".join(PARAGRAPHS) + "\n\n",
        "\n".join(PARAGRAPHS),
        "\n\n".join(map(textwrap.fill, PARAGRAPHS)),
        "\n".join(map(textwrap.fill, PARAGRAPHS)),
        "".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS),
        "{}\n\n{}\n{}".format(*PARAGRAPHS),
    ],
    ids=range(7),
)
def test_paragraphs_by_any_convention(text):
    assert first_words(read_corpus([text], split="paragraphs")) == [
        ("apple", 40),
        ("melon", 40),
        ("lemon", 40),
    ]


def test_pieces_inherit_and_short_ones_join_a_neighbour():
    text = "\n\n".join(["Fellow citizens:", *PARAGRAPHS[:2], "Goodbye."])
    rows = [{"id": "x", "label": "l", "source": "radio", "text": text}, {"id": "y", "text": "Brief"}]
    corpus = read_corpus(rows, split="paragraphs")
    assert first_words(corpus) == [("fellow", 42), ("melon", 41), ("brief", 1)]
    assert (corpus.ids, corpus.labels) == (("x#1", "x#2", "y#1"), ("l", "l", None))
    assert corpus.metadata["source"].tolist() == ["x", "x", "y"]
    assert corpus.metadata["original_source"]["x#2"] == "radio"
    assert corpus.select(["x"]).ids == ("x#1", "x#2")


def test_pieces_of_n_words_end_with_a_sentence_if_one_is_near():
    assert first_words(read_corpus(["one " * 4 + " ".join(PARAGRAPHS)], split="40"))[1] == ("melon", 40)
    assert [n for _, n in first_words(read_corpus([["a"] * 105], split=50))] == [52, 53]


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    text=st.lists(st.sampled_from(["ab ", "c. ", "\n", "\n\n", "long " * 20]), max_size=20).map("".join),
    size=st.sampled_from(["paragraphs", 1, 2, 3, 7, 30]),
)
def test_cutting_keeps_every_word_once(text, size):
    pieces = cut(text, size)
    assert [word for piece in pieces for word in piece.split()] == text.split()
    assert len(pieces) == 1 or all(piece.strip() for piece in pieces)


def test_new_documents_are_split_the_same_way(tmp_path):
    texts = ["\n\n".join(PARAGRAPHS)]
    read_corpus(texts, split="paragraphs").save(tmp_path)
    corpus = Corpus.load(tmp_path)
    assert corpus.align(texts) == corpus
    assert corpus.align(texts, split="none").ids == ("0",)


def test_what_cannot_be_split(write, refused):
    refused("'paragraphs' or a whole number", ["apples"], split="pages")
    refused("'paragraphs' or a whole number", ["apples"], split=0)
    refused("no paragraphs", [["apples"]], split="paragraphs")
    refused("lost the order", write("a.ldac", "1 0:9\n"), vocabulary=["a"], split=3)
