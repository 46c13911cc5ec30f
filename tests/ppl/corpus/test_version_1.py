"""The files in corpus-version-1 were written by version 0.1.0, and are never to be written again."""

import json
from pathlib import Path

import pytest

from ihlda_ppl.corpus import Corpus, read_corpus

FOLDER = Path(__file__).parent / "corpus-version-1"
ALIGNED = json.loads((FOLDER / "aligned.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ALIGNED)
def test_an_old_corpus_aligns_as_it_did(name, tmp_path):
    old, expected = Corpus.load(FOLDER / name), ALIGNED[name]
    assert (old.origin, old.removed) == ({}, {})
    old.save(tmp_path)
    for corpus in (old, Corpus.load(tmp_path)):
        new = corpus.align(expected["documents"])
        assert [new.tokens(d) for d in range(len(new))] == expected["tokens"]
        assert list(new.unknown) == expected["unknown"]

    options = {key: old.preprocessing[key] for key in ("language", "lemmas", "stop_words")}
    assert read_corpus(expected["documents"][:1], **options).tokens(0) != expected["tokens"][0]
