"""Which branch each word of one document belongs to, and where it stands in the text."""

from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from numbers import Integral

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.analysis.prevalence import merged_topics
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.reading.sources import read_documents
from ihlda_ppl.corpus.words.rules import WordRules
from ihlda_ppl.corpus.words.scan import cut, excerpt
from ihlda_ppl.corpus.words.tokenizing import as_read
from ihlda_ppl.read_options import ReadOptions
from ihlda_ppl.results.result import Result


def word_topics(
    fit: Result, document: str | int, level: int | None = 2, min_tokens: int | None = None
) -> pd.DataFrame:
    """A row for each token, in order: its `document`, `word`, likeliest `topic`, and that `probability`.

    p(topic | word, document) is taken as proportional to the pooled p(topic | document) · p(word | topic).

    Args:
        document: An id, or a position as a whole number. The id of a document that was split stands for all
            its pieces.
        level, min_tokens: Add the probabilities up over the topics that `cut` would merge.
    """
    corpus, positions = fit.corpus, _find_documents(fit.corpus, document)
    members = merged_topics(fit.topics, level, min_tokens)[0]
    doc_topic, topic_word = fit.doc_topic.to_numpy(), fit.topic_word.to_numpy()
    tables = []
    for position in positions:
        words = corpus.words[corpus.offsets[position] : corpus.offsets[position + 1]]
        distinct, places = np.unique(words, return_inverse=True)
        joint = (topic_word[:, distinct].T * doc_topic[position]) @ members.to_numpy()
        columns = {
            "document": corpus.ids[position],
            "word": corpus.tokens(position),
            "topic": members.columns[joint.argmax(axis=1)[places]],
            "probability": (joint.max(axis=1) / joint.sum(axis=1))[places],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _find_documents(corpus: Corpus, document: str | int) -> list[int]:
    """The position of a document, or those of its pieces."""
    if isinstance(document, Integral) and not isinstance(document, bool):
        if not 0 <= document < len(corpus):
            raise InputError(f"a document's position must be from 0 to {len(corpus) - 1}; got {document}")
        return [int(document)]
    name = str(document)
    if name in corpus.ids:
        return [corpus.ids.index(name)]
    sources = corpus.metadata["source"].tolist() if corpus.preprocessing.get("split") else list(corpus.ids)
    if pieces := [position for position, source in enumerate(sources) if source == name]:
        return pieces
    if name in corpus.dropped:
        raise InputError(f"the document {name!r} was dropped: {corpus.dropped[name]}")
    known = list(dict.fromkeys(sources))
    close = [other for other in known if other.startswith(name)] or get_close_matches(name[:200], known)
    raise InputError(f"there is no document {name!r}; try {listed(close or known, 3)}")


# The words in their text. A run keeps only the start of that text.

Segment = tuple[str, int | None]
"""A stretch of text, with the number of the token that it is, if it is one."""


def source_texts(corpus: Corpus, document: str) -> dict[str, str]:
    """The text of a document, or of each of its pieces, by id; nothing if its file can no longer be read."""
    size = corpus.preprocessing.get("split")
    wanted = document.rpartition("#")[0] if size else document
    if corpus.origin.get("source") is None or corpus.preprocessing.get("input") != "text":
        return {}
    known = vars(ReadOptions())
    options = {
        name: value for name, value in corpus.origin["options"].items() if name in known and value is not None
    }
    with suppress(InputError, OSError):
        for position, read in enumerate(
            read_documents(corpus.origin["source"], Reading(ReadOptions(**options)))
        ):
            if (str(position) if read.id is None else read.id) == wanted and isinstance(read.content, str):
                pieces = enumerate(map(str, cut(read.content, size)), 1)
                texts = {f"{wanted}#{number}" if size else wanted: piece for number, piece in pieces}
                # If the file has been sorted since, a position may now be that of somebody else's text.
                starts = dict(zip(corpus.ids, corpus.excerpts, strict=True))
                return {name: text for name, text in texts.items() if excerpt(text) == starts.get(name)}
    return {}


def locate(corpus: Corpus, words: Sequence[str], text: str, least: int | None = None) -> list[Segment] | None:
    """Cuts `text` into the model's words and what lies between.

    None unless it has them in order: all of them, or the first `least`.
    """
    rules = WordRules.from_record(corpus.preprocessing)
    text = as_read(text)
    tokens = list((corpus.tokenizer or rules.tokens)(text))
    segments: list[Segment] = []
    searched = shown = number = 0
    unused: list[tuple[str, int]] = []  # the words and starts of the tokens since the last that was used
    for token in tokens:
        start = text.find(token, searched)
        if start < 0 or number == len(words):
            continue
        (word, removed_by), searched = rules.judge(token), start + len(token)
        unused.append((word, start))
        phrase = unused[-words[number].count("_") - 1 :]
        is_phrase = len(phrase) > 1 and "_".join(part for part, _ in phrase) == words[number]
        if is_phrase or (word == words[number] and not removed_by):
            start = phrase[0][1] if is_phrase else start
            segments += [(text[shown:start], None), (text[start:searched], number)]
            unused, shown, number = [], searched, number + 1
    return [*segments, (text[shown:], None)] if number >= (least or len(words)) else None
