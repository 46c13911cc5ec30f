"""`Corpus` and `read_corpus`: from users' files and objects to documents of word ids."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, note
from ihlda_ppl.corpus.data import CorpusData, load_corpus, save_corpus
from ihlda_ppl.corpus.tokens import select_tokens
from ihlda_ppl.corpus.words.rules import Tokenizer


class Corpus(CorpusData):
    """Documents as word ids. Make one with `read_corpus`.

    Attributes:
        words: The word id of every token, documents and tokens in input order.
        offsets: Document `d` is `words[offsets[d]:offsets[d + 1]]`.
        vocabulary: The word of each word id.
        ids: A unique name for each document: the source's, or its position there.
        labels: Each document's known category, if the source has any. The model never sees them.
        metadata: The source's other columns and those of the `metadata` table, indexed by id.
            A column's dtype is its type, and `column_types` names them all.
        excerpts: The start of each document.
        dropped: The reason for each id that ended up with no word. These are not in `ids`.
        preprocessing: The settings that turned text into words, as plain JSON values.
        unknown: For each document, its tokens outside a vocabulary that was fixed beforehand.
        columns: The columns that were read, as `{"text_column": ...}`; `align` looks for them first.
        notes: What the reader chose or skipped, one sentence each.
        tokenizer: The user's own tokenizer. It is not saved.
        removed: For each filter, such as "stop_words" or "max_df", the words that it removed with their
            numbers of tokens, most frequent first.
        origin: How the corpus was read, as plain JSON values: the `source` path, the `options` that were
            set, and the queries of `selections`. None stands for a Python object.
        unfiltered: All the tokens, from which `select` chooses the words again. They are not saved.
        folder: Where the corpus was loaded from, if it was.
        read_as_text: The columns of `metadata` that were found to be text, and stay so.

    >>> corpus = ih.read_corpus([["boat", "river", "river"]])
    >>> corpus.tokens(0), corpus.counts().sum().item()
    (['boat', 'river', 'river'], 3)
    """

    def select(self, documents: Any) -> "Corpus":
        """Keeps some of the documents, in their present order, and nothing of the others.

        The words are chosen again, as if only these documents had been read. A corpus that was loaded,
        aligned or held out keeps its earlier cuts, and loses the words that these documents do not have.

        Args:
            documents: A query on the metadata, `id` and `label`, such as `"year >= 1945"`; a mask with
                one truth value a document; or a list of ids. The id of a document that was split stands
                for all its pieces. A query has the syntax of `DataFrame.query`, limited to comparisons,
                and runs no other code.

        >>> from ihlda_ppl import read_corpus
        >>> corpus = read_corpus([{"text": "tariffs", "year": 1890}, {"text": "rockets", "year": 1962}])
        >>> corpus.select("year >= 1945").tokens(0)
        ['rockets']
        """
        from ihlda_ppl.corpus.selection import select  # loading a run needs no reader

        return Corpus(**vars(select(self, documents)))

    def align(self, source: Any, **keywords: Any) -> "Corpus":
        """Reads other documents with this corpus's preprocessing and vocabulary.

        Words outside the vocabulary are counted in `unknown`, and a document with no known word stays,
        empty. The documents are split as this corpus's were, unless `split` says otherwise. Their columns
        get the types of this corpus's, and the reader's notes are printed.

        Args:
            source: Anything that `read_corpus` takes.
            keywords: Those of `read_corpus`, less the options that decide the words.

        >>> from ihlda_ppl import read_corpus
        >>> new = read_corpus(["Cats chase mice."]).align(["A cat chases MICE"])
        >>> new.tokens(0), new.unknown
        (['mice'], (2,))
        """
        from ihlda_ppl.corpus.read import align  # loading a run needs no reader

        new = align(self, source, **keywords)
        for sentence in new.notes:
            if sentence not in (source.notes if isinstance(source, CorpusData) else ()):
                note(sentence)
        return Corpus(**vars(new))

    def split(self, fraction: float = 0.2, seed: int = 0) -> tuple["Corpus", "Corpus"]:
        """Holds out each token with probability `fraction`, and returns (train, heldout).

        A document that would lose all its tokens keeps one, picked at random.

        Args:
            fraction: The share of the tokens to hold out.
            seed: Decides which they are.

        >>> train, heldout = ih.read_corpus([["boat", "river"] * 50]).split(0.2)
        >>> train.n_tokens + heldout.n_tokens
        100
        """
        if not isinstance(fraction, Real) or not 0 < fraction < 1:
            raise InputError(f"the held-out fraction must lie between 0 and 1, not {fraction!r}")
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"the seed must be a whole number, 0 or more, not {seed!r}")
        rng = np.random.default_rng([seed, 0x5B117])  # not the stream that may have made the corpus
        train = rng.random(self.n_tokens) >= fraction
        lengths = np.diff(self.offsets)
        emptied = (np.diff(select_tokens(self.words, self.offsets, train)[1]) == 0) & (lengths > 0)
        train[self.offsets[:-1][emptied] + rng.integers(lengths[emptied])] = True
        return self._part(train), self._part(~train)

    def _part(self, keep: NDArray[np.bool_]) -> "Corpus":
        words, offsets = select_tokens(self.words, self.offsets, keep)
        origin = self.origin and self.origin | {"holdouts": self.origin.get("holdouts", 0) + 1}
        return replace(
            self, words=words, offsets=offsets, unknown=(), origin=origin, unfiltered=None, folder=None
        )

    def save(self, folder: str | Path) -> None:
        """Writes `corpus.npz` and `corpus.json` into `folder`, which is made if need be.

        >>> corpus = ih.read_corpus([["boat", "river"]])
        >>> corpus.save("corpus")
        >>> ih.Corpus.load("corpus") == corpus
        True
        """
        save_corpus(self, Path(folder))

    @staticmethod
    def load(folder: str | Path) -> "Corpus":
        """Reads what `save` wrote. It runs no code from the files."""
        return Corpus(**vars(load_corpus(Path(folder))))


def read_corpus(
    source: Any,
    *,
    vocabulary: Any = None,
    tokenizer: Tokenizer | None = None,
    ids: Iterable[Any] | None = None,
    labels: Iterable[Any] | None = None,
    **options: Any,
) -> Corpus:
    """Reads documents from a file, a folder or a Python object.

    Raw text is tokenised, and loses its stop words and its rarest and commonest words. Tokens and counts
    are taken as they are, unless an option asks for a filter.

    Args:
        source: A path (CSV, TSV, xlsx, Parquet, Stata, JSON, JSONL, one document a line, a chat or news
            export, a folder or archive of text, Word, PDF or HTML files, LDA-C, UCI, Matrix Market), an
            iterable of texts, token lists or records, a mapping from id to text, a DataFrame, a Series, a
            count matrix, or a `Corpus`.
        vocabulary: The words, in order, as a list or a file. Counts need it. With text or tokens it fixes
            the vocabulary, and other words are counted in `Corpus.unknown`.
        tokenizer: A function from a text to its tokens, in place of the built-in one.
        ids: A name for each document, in place of the source's.
        labels: A known category for each document, in place of the source's.
        options: The fields of `ReadOptions`. Among them, `metadata` joins a table (here also a
            DataFrame) by a key, which `metadata_on` names; `column_types` maps columns to their types;
            `split` cuts documents into "paragraphs" or pieces of about n words; `phrases` joins
            collocations, or your own list of them; and `extra_stop_words` adds to the stop list, which
            `stop_words` replaces. Either may be a list of words or a file.

    >>> read_corpus(["The cat sat on the mat.", "Cats chase mice."]).vocabulary
    ('cat', 'cats', 'chase', 'mat', 'mice', 'sat')
    """
    from ihlda_ppl.corpus.read import read  # loading a run needs no reader

    corpus = read(source, options, vocabulary=vocabulary, tokenizer=tokenizer, ids=ids, labels=labels)
    return corpus if isinstance(corpus, Corpus) else Corpus(**vars(corpus))


MOST_DROPPED_NAMED, MOST_COLUMNS_NAMED = 10, 30


def report_corpus(corpus: Corpus) -> None:
    """What the reader made of the input, with what it chose and what it left out."""
    documents, tokens = counted(len(corpus), "document"), counted(corpus.n_tokens, "token")
    note(f"Fitting {documents}: {tokens} of {counted(len(corpus.vocabulary), 'word')}.")
    if types := [f"{name} ({kind})" for name, kind in corpus.column_types.items()]:
        more = len(types) - MOST_COLUMNS_NAMED
        note(
            f"Metadata: {', '.join(types[:MOST_COLUMNS_NAMED])}"
            + (f" and {more:,} more." if more > 0 else ".")
        )
    for sentence in corpus.notes:
        note(sentence)
    for name, reason in list(corpus.dropped.items())[:MOST_DROPPED_NAMED]:
        note(f"Left out {name!r}: {reason}")
    if (more := len(corpus.dropped) - MOST_DROPPED_NAMED) > 0:
        note(f"Left out {more:,} more; `corpus.dropped` and the exported dropped.csv list them all.")
