import subprocess
import sys
import unicodedata
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ihlda_ppl.corpus import read_corpus
from ihlda_ppl.demo import demo_corpus
from ihlda_ppl.read_options import ReadOptions


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The computer system won’t pay Bill's interest", "computer system pay bill interest"),
        ("MP3 sales: $1.13bn in 2004, up 5%", "mp3 sales"),
        (
            unicodedata.normalize("NFD", "Café") + " ＣＡＦÉ ﬁnance infla\xadtion",
            "café café finance inflation",
        ),
        ('fish&nbsp;chips<br /><a href="https://example.org/menu">caf&eacute;</a>', "fish chips café"),
        ("किसान जल भारत", "किसान जल भारत"),
        ("İstanbul Москва", "istanbul москва"),
        pytest.param("pile" + "\u0301\u0323" * 50, "pile", id="accents"),
    ],
)
def test_tokens(text, words):
    assert read_corpus([text]).tokens(0) == words.split()


def test_language_is_found_or_named(refused):
    french = ["L'homme et la femme sont dans le jardin avec les enfants de l'école, qu'ils aiment."]
    corpus = read_corpus(french)
    assert corpus.tokens(0) == ["homme", "femme", "jardin", "enfants", "école", "aiment"]
    assert "'fr'" in corpus.notes[0]
    assert "dans" in read_corpus(french, language="en").vocabulary
    refused("no stop words for language 'xx'", french, language="xx")


def test_stop_words_and_case(write, refused):
    text = ["The Apples and pears"]
    assert read_corpus(text, stop_words=write("s", "# fruit\nAPPLES, and\n")).tokens(0) == ["the", "pears"]
    assert read_corpus(text, stop_words=["pears"]).tokens(0) == ["the", "apples", "and"]
    assert read_corpus(text, keep_stop_words=True, min_length=4).tokens(0) == ["apples", "pears"]
    assert read_corpus(text, keep_case=True).tokens(0) == ["Apples", "pears"]
    refused("set by language", text, stop_words="english")
    refused("has no words", text, stop_words=write("s", "\n"))


def test_lemmas(refused):
    assert read_corpus(["Mice chased geese"], lemmas=True).tokens(0) == ["mouse", "chase", "goose"]
    refused("no lemmas for language 'zu'", ["umuntu"], lemmas=True, language="zu")


def test_japanese(refused):
    segmented = "政府 は 来年 の 予算 を 国会 に 提出 し た 。 猫 が コンピューター で 遊ぶ 。"
    assert read_corpus([segmented]).tokens(0) == [
        "政府",
        "来年",
        "予算",
        "国会",
        "提出",
        "猫",
        "コンピューター",
        "遊ぶ",
    ]
    refused("no spaces between its words", [segmented.replace(" ", "")])
    assert "猫" in read_corpus([segmented.replace(" ", "")], tokenizer=list).vocabulary


def test_own_tokenizer(refused):
    assert read_corpus(["C++|the|R|3d"], tokenizer=lambda text: text.split("|")).tokens(0) == [
        "C++",
        "R",
        "3d",
    ]
    refused("must return a list of strings", ["apples"], tokenizer=str.lower)
    refused("needs raw text", [["apples"]], tokenizer=str.split)


def test_tokens_are_taken_as_they_are_unless_asked():
    documents = [["The", "a", "1", "new york"], ["a", "the", "cat"], ["a", "cat"]]
    assert read_corpus(documents).tokens(0) == documents[0]
    assert read_corpus(documents, language="en").vocabulary == ("1", "cat", "new york")
    assert read_corpus(documents, min_df=2).vocabulary == ("a", "cat")
    assert read_corpus(documents, min_df=0.5, max_df=0.7).vocabulary == ("cat",)
    assert read_corpus(documents, max_vocabulary=1).vocabulary == ("a",)


def test_a_given_vocabulary_is_kept_whole():
    corpus = read_corpus(["The cat's 2004 toy", "dogs"], vocabulary=["the", "unused", "cat", "2004"])
    assert (corpus.words.tolist(), corpus.unknown, len(corpus.vocabulary)) == ([0, 2, 3], (1,), 4)
    assert corpus.dropped == {"1": "none of its words is in the given vocabulary"}


def test_default_cuts_drop_the_rarest_and_commonest():
    texts = [f"header rare{d} " + f"topic{d % 5} " * 5 for d in range(200)]
    assert read_corpus(texts).vocabulary == tuple(f"topic{k}" for k in range(5))


@pytest.mark.parametrize("n", [1, 3, 25, 150])
def test_default_cuts_never_empty_a_corpus(n):
    assert read_corpus(["apples pears"] * n).n_tokens == 2 * n
    assert read_corpus([f"word{d}" for d in range(n)]).n_tokens == n


def test_every_document_is_accounted_for():
    corpus = read_corpus(["apples", None, " ", "?!", "the 42 of", "figs", "apples"], min_df=2)
    assert corpus.ids == ("0", "6")
    assert corpus.dropped == {
        "1": "it is empty",
        "2": "it is empty",
        "3": "it has no letters or digits",
        "4": "it has only stop words, numbers or short words",
        "5": "the frequency cuts removed all its words",
    }


def test_python_sources(records, clean):
    frame = pd.DataFrame(records)
    for source in (
        frame,
        frame.set_index("id"),
        frame.to_dict("list"),
        iter(records),
        pa.table(frame),
        clean,
    ):
        assert read_corpus(source) == clean
    series = frame.set_index("id")["text"]
    assert read_corpus(series) == read_corpus(series.to_dict()) == read_corpus(list(series), ids=clean.ids)
    assert read_corpus(text for text in series) == read_corpus(np.array(list(series)))
    assert read_corpus(frame.drop(columns="id")[1:]).ids == ("1", "2")


@pytest.mark.parametrize(
    ("source", "keywords", "cause"),
    [
        ([], {}, "no documents"),
        (None, {}, "cannot read documents from NoneType"),
        ({"apples", "pears"}, {}, "no order"),
        (["apples", ["pears"]], {}, "one form"),
        (["apples", 3], {}, "item 1: a document must be text"),
        ([[1, 2]], {}, "tokens must be strings"),
        ([("a", "the first text is here")], {}, "lists of sentences"),
        (["the of and"], {}, "every token is a stop word"),
        (["apples", "pears"], {"min_df": 2}, "none of the 2 words is in at least 2"),
        (["apples"], {"min_df": -1}, "positive number"),
        (["apples"], {"max_df": 1.5}, "share below 1 or a whole count"),
        (["apples"], {"stopwords": []}, "try 'stop_words'"),
        (["apples"], {"labels": ["a", "b"]}, "2 labels for 1 documents"),
        (["apples", "pears"], {"ids": [1, 1]}, "unique"),
    ],
)
def test_unusable_input(source, keywords, cause, refused):
    refused(cause, source, **keywords)


def test_a_corpus_takes_default_options_only(clean, refused):
    assert read_corpus(clean, **asdict(ReadOptions())) is clean
    refused("min_df cannot change a Corpus", clean, min_df=2)


def test_options_import_no_heavy_library():
    code = "import sys; import ihlda_ppl.read_options; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.filterwarnings("error")
def test_demo_corpus_has_subjects_and_no_boilerplate():
    corpus = demo_corpus()
    assert 1000 < len(corpus) < 1700
    assert corpus.labels[corpus.ids.index("linalg.eigh")] == "linalg"
    assert {"spline", "bessel", "filter", "hypothesis"} <= set(corpus.vocabulary)
    assert not {"plt", "cupy", "subok", "doi"} & set(corpus.vocabulary)
