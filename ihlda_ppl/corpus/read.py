"""`read_corpus`: source → documents → tokens → words → frequency cuts → corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.assemble import assemble, look_up
from ihlda_ppl.corpus.container import Corpus
from ihlda_ppl.corpus.cuts import Cuts, asked_cuts, with_defaults
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.empties import dropped_documents, why_empty
from ihlda_ppl.corpus.options import ReadOptions, spelled
from ihlda_ppl.corpus.preprocessing import Tokenizer, WordRules
from ihlda_ppl.corpus.readers.word_lists import read_stop_words, read_vocabulary
from ihlda_ppl.corpus.scan import Scan
from ihlda_ppl.corpus.sources import finished_corpus, refuse_changes, scan_source
from ihlda_ppl.corpus.stop_words import find_language, stop_list
from ihlda_ppl.corpus.tokens import Offsets, Words, document_frequencies

DEFAULT_MIN_LENGTH = 3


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
        source: A path (CSV, TSV, xlsx, Parquet, JSON, JSONL, one document a line, a folder or archive of
            text files, LDA-C, UCI bag-of-words), an iterable of texts, token lists or records, a mapping
            from id to text, a DataFrame, a Series, a count matrix, or a `Corpus`.
        vocabulary: The words, in order, as a list or a file. Counts need it. With text or tokens it fixes
            the vocabulary, and other words are counted in `Corpus.unknown`.
        tokenizer: A function from a text to its tokens, in place of the built-in one.
        ids: A name for each document, in place of the source's.
        labels: A known category for each document, in place of the source's.
        options: The fields of `ReadOptions`. Here `stop_words` may also be a list of words.

    >>> read_corpus(["The cat sat on the mat.", "Cats chase mice."]).vocabulary
    ('cat', 'cats', 'chase', 'mat', 'mice', 'sat')
    """
    reading = Reading(ReadOptions.from_keywords(options))
    if (corpus := finished_corpus(source)) is not None:
        refuse_changes(reading, vocabulary=vocabulary, tokenizer=tokenizer, ids=ids, labels=labels)
        return corpus
    if vocabulary is not None:
        reading.vocabulary = read_vocabulary(vocabulary, reading)
    scan = scan_source(source, reading, tokenizer, ids, labels)
    if tokenizer is not None and not scan.is_raw_text and len(scan.words):
        raise InputError("tokenizer= needs raw text, but these documents are tokens already")

    rules = _choose_rules(scan, reading, tokenizer)
    token_words = [rules.word(token) for token in scan.distinct_tokens]
    candidates = reading.vocabulary or sorted({word for word in token_words if word is not None})
    if reading.vocabulary and reading.options.preprocessing_given() and not scan.is_raw_text:
        candidates = list(dict.fromkeys(w for w in map(rules.word, candidates) if w is not None))
    words, offsets, unknown = look_up(scan.words, scan.offsets, token_words, candidates)

    cuts, kept = _choose_words(words, offsets, candidates, scan.is_raw_text, reading)
    words, cut_offsets, _ = look_up(words, offsets, candidates, kept)
    dropped = dropped_documents(scan, np.diff(offsets), np.diff(cut_offsets), unknown)
    if not len(words):
        raise InputError(why_empty(dropped, cuts, len(candidates)))
    record = {
        "input": "text" if scan.is_raw_text else "tokens",
        "tokenizer": None if tokenizer is None else getattr(tokenizer, "__name__", type(tokenizer).__name__),
        "vocabulary_as_given": tuple(kept) == reading.vocabulary,
        **asdict(cuts),
        **rules.record(),
    }
    return assemble(scan, reading, words, cut_offsets, unknown, kept, dropped, record, tokenizer)


def _choose_rules(scan: Scan, reading: Reading, tokenizer: Tokenizer | None) -> WordRules:
    options = reading.options
    built_in = scan.is_raw_text and tokenizer is None
    filter_by_default = scan.is_raw_text and reading.vocabulary is None
    language = options.language and options.language.lower()
    if language is None and (scan.is_raw_text or options.lemmas):
        lower_case: Counter[str] = Counter()
        for token, count in scan.token_counts().items():
            lower_case[token.lower()] += count
        language = find_language(lower_case)
        if language != "en":
            reading.note(f"Took the language to be {language!r}; {spelled('language')} sets another.")

    stop_words: Iterable[str] = ()
    if options.stop_words is not None:
        stop_words = read_stop_words(options.stop_words, reading)
    elif language is not None and not options.keep_stop_words and (filter_by_default or options.language):
        stop_words = stop_list(language)
    has_capitals = any(word != word.lower() for word in reading.vocabulary or ())
    return WordRules(
        drop_numbers=built_in and filter_by_default,
        strip_clitics=built_in,
        lowercase=built_in and not options.keep_case and not has_capitals,
        language=language,
        lemmas=bool(options.lemmas),
        min_length=int(options.min_length or (DEFAULT_MIN_LENGTH if built_in and filter_by_default else 0)),
        min_length_uncased=int(options.min_length or 0),
        stop_words=tuple(sorted(set(stop_words))),
    )


def _choose_words(
    words: Words, offsets: Offsets, candidates: Sequence[str], is_raw_text: bool, reading: Reading
) -> tuple[Cuts, list[str]]:
    n_documents = int(np.count_nonzero(np.diff(offsets)))
    frequencies = document_frequencies(words, offsets, len(candidates))
    totals = np.bincount(words, minlength=len(candidates))
    cuts = asked_cuts(reading.options, n_documents)
    if is_raw_text and reading.vocabulary is None:
        cuts = with_defaults(cuts, frequencies, totals, n_documents)
    return cuts, [candidates[word] for word in np.flatnonzero(cuts.keep(frequencies, totals)).tolist()]
