"""`read_corpus` and `Corpus.align`: source → documents → tokens → words → corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.container import Corpus
from ihlda_ppl.corpus.cuts import Cuts, asked_cuts, with_defaults
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.metadata import metadata_frame
from ihlda_ppl.corpus.options import ReadOptions, spelled
from ihlda_ppl.corpus.preprocessing import Tokenizer, WordRules, check_segmented
from ihlda_ppl.corpus.readers import read_documents
from ihlda_ppl.corpus.readers.records import as_name
from ihlda_ppl.corpus.readers.word_lists import read_stop_words, read_vocabulary
from ihlda_ppl.corpus.scan import Scan, scan_documents
from ihlda_ppl.corpus.stop_words import find_language, stop_list
from ihlda_ppl.corpus.storage import is_saved_corpus
from ihlda_ppl.corpus.tokens import Offsets, Words, document_frequencies, renumber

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
    if (corpus := _finished_corpus(source)) is not None:
        _refuse_changes(reading, vocabulary=vocabulary, tokenizer=tokenizer, ids=ids, labels=labels)
        return corpus
    if vocabulary is not None:
        reading.vocabulary = read_vocabulary(vocabulary, reading)
    scan = _scan(source, reading, tokenizer, ids, labels)
    if tokenizer is not None and not scan.is_raw_text and len(scan.words):
        raise InputError("tokenizer= needs raw text, but these documents are tokens already")

    rules = _choose_rules(scan, reading, tokenizer)
    token_words = [rules.word(token) for token in scan.distinct_tokens]
    candidates = reading.vocabulary or sorted({word for word in token_words if word is not None})
    if reading.vocabulary and reading.options.preprocessing_given() and not scan.is_raw_text:
        candidates = list(dict.fromkeys(w for w in map(rules.word, candidates) if w is not None))
    words, offsets, unknown = _look_up(scan.words, scan.offsets, token_words, candidates)

    cuts, kept = _choose_words(words, offsets, candidates, scan.is_raw_text, reading)
    words, cut_offsets, _ = _look_up(words, offsets, candidates, kept)
    dropped = _dropped(scan, np.diff(offsets), np.diff(cut_offsets), unknown)
    if not len(words):
        raise InputError(_why_empty(dropped, cuts, len(candidates)))
    record = {
        "input": "text" if scan.is_raw_text else "tokens",
        "tokenizer": None if tokenizer is None else getattr(tokenizer, "__name__", type(tokenizer).__name__),
        **asdict(cuts),
        **rules.record(),
    }
    return _assemble(scan, reading, words, cut_offsets, unknown, kept, dropped, record, tokenizer)


def align(
    corpus: Corpus,
    source: Any,
    *,
    vocabulary: Any = None,
    tokenizer: Tokenizer | None = None,
    ids: Iterable[Any] | None = None,
    labels: Iterable[Any] | None = None,
    **options: Any,
) -> Corpus:
    """See `Corpus.align`. `vocabulary` names the columns of counts, which by default are the corpus's own."""
    reading = Reading(ReadOptions.from_keywords(options), corpus.vocabulary, corpus.columns)
    if (other := _finished_corpus(source)) is not None:
        _refuse_changes(reading, vocabulary=vocabulary, ids=ids, labels=labels)
        return _align_corpus(corpus, other)
    if given := reading.options.preprocessing_given():
        raise InputError(f"new documents get the corpus's own preprocessing; leave out {spelled(given[0])}")
    if vocabulary is not None:
        reading.vocabulary = read_vocabulary(vocabulary, reading)
    tokenizer = tokenizer or corpus.tokenizer
    scan = _scan(source, reading, tokenizer or _ask_for_tokenizer(corpus), ids, labels)

    rules, known = WordRules.from_record(corpus.preprocessing), set(corpus.vocabulary)
    if scan.is_raw_text and corpus.preprocessing.get("input") == "text":
        token_words = [rules.word(token) for token in scan.distinct_tokens]
    else:
        # One side came as tokens, so a token that is a known word needs nothing more.
        if scan.is_raw_text and tokenizer is None:
            rules = replace(rules, clean=True, lowercase=True)
        token_words = [token if token in known else rules.word(token) for token in scan.distinct_tokens]
    words, offsets, unknown = _look_up(scan.words, scan.offsets, token_words, corpus.vocabulary)
    return _assemble(
        scan, reading, words, offsets, unknown, corpus.vocabulary, {}, corpus.preprocessing, tokenizer
    )


def _align_corpus(corpus: Corpus, other: Corpus) -> Corpus:
    words, offsets, unknown = _look_up(other.words, other.offsets, other.vocabulary, corpus.vocabulary)
    return replace(
        other,
        words=words,
        offsets=offsets,
        vocabulary=corpus.vocabulary,
        preprocessing=corpus.preprocessing,
        unknown=tuple((unknown + other.unknown).tolist()),
        tokenizer=corpus.tokenizer,
    )


def _ask_for_tokenizer(corpus: Corpus) -> Tokenizer | None:
    """Stands in for a tokenizer that was lost in saving, and refuses at the first raw text."""
    name = corpus.preprocessing.get("tokenizer")

    def refuse(text: str) -> list[str]:
        raise InputError(
            f"this corpus was read with your own tokenizer {name!r}, which cannot be saved; "
            "pass it again as tokenizer=, or give the new documents as lists of tokens"
        )

    return None if name is None else refuse


def _finished_corpus(source: Any) -> Corpus | None:
    if isinstance(source, str | PathLike) and is_saved_corpus(Path(source)):
        return Corpus.load(Path(source))
    return source if isinstance(source, Corpus) else None


def _refuse_changes(reading: Reading, **keywords: Any) -> None:
    given = reading.options.preprocessing_given() + [k for k, value in keywords.items() if value is not None]
    if given:
        raise InputError(f"{given[0]} cannot change a Corpus that is already read; read its source again")


def _scan(source: Any, reading: Reading, tokenizer: Tokenizer | None, ids: Any, labels: Any) -> Scan:
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function from a text to its tokens, not {tokenizer!r}")
    scan = scan_documents(read_documents(source, reading), reading, tokenizer)
    if scan.is_raw_text and tokenizer is None:
        check_segmented(scan.token_counts())
    if labels is not None:
        scan.labels = _one_for_each(labels, "labels", len(scan.ids))
    if ids is not None:
        names = _one_for_each(ids, "ids", len(scan.ids))
        scan.ids = [name for name in names if name is not None]
        if len(set(scan.ids)) < len(names):
            raise InputError("ids must be unique, with none missing")
    return scan


def _one_for_each(values: Any, keyword: str, n_documents: int) -> list[str | None]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{keyword} takes one value a document; name a column with {keyword[:-1]}_column")
    names = [as_name(value) for value in values]
    if len(names) != n_documents:
        raise InputError(f"there are {len(names):,} {keyword} for {n_documents:,} documents")
    return names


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
        clean=built_in and reading.vocabulary is None,
        lowercase=built_in and not options.keep_case and not has_capitals,
        language=language,
        lemmas=bool(options.lemmas),
        min_length=int(options.min_length or (DEFAULT_MIN_LENGTH if built_in and filter_by_default else 0)),
        min_length_uncased=int(options.min_length or 0),
        stop_words=tuple(sorted(set(stop_words))),
    )


def _look_up(
    words: Words, offsets: Offsets, old: Sequence[str | None], new: Sequence[str]
) -> tuple[Words, Offsets, np.ndarray]:
    """Renumbers tokens from `old` to `new`, and counts each document's unknown ones. None is not counted."""
    new_ids = {word: number for number, word in enumerate(new)}
    words, offsets = renumber(words, offsets, [-1 if w is None else new_ids.get(w, len(new)) for w in old])
    known_words, known_offsets = renumber(words, offsets, [*range(len(new)), -1])
    return known_words, known_offsets, np.diff(offsets) - np.diff(known_offsets)


def _choose_words(
    words: Words, offsets: Offsets, candidates: Sequence[str], is_raw_text: bool, reading: Reading
) -> tuple[Cuts, list[str]]:
    n_documents = int(np.count_nonzero(np.diff(offsets)))
    frequencies = document_frequencies(words, offsets, len(candidates))
    totals = np.bincount(words, minlength=len(candidates))
    cuts = asked_cuts(reading.options, n_documents)
    if is_raw_text and reading.vocabulary is None:
        cuts = with_defaults(cuts, frequencies, totals, n_documents)
    return cuts, [candidates[word] for word in np.flatnonzero(cuts.keep(frequencies, totals))]


_NO_TEXT = "it is empty"
_NO_WORDS = "it has no letters or digits"
_ONLY_UNKNOWN = "none of its words is in the given vocabulary"
_ONLY_FILTERED = "it has only stop words, numbers or short words"
_ONLY_CUT = "the frequency cuts removed all its words"


def _dropped(scan: Scan, before_cuts: np.ndarray, after_cuts: np.ndarray, unknown: np.ndarray) -> dict:
    def reason(d: int) -> str:
        if scan.offsets[d] == scan.offsets[d + 1]:
            return _NO_WORDS if scan.excerpts[d] else _NO_TEXT
        return _ONLY_CUT if before_cuts[d] else _ONLY_UNKNOWN if unknown[d] else _ONLY_FILTERED

    return {scan.ids[d]: reason(d) for d in np.flatnonzero(after_cuts == 0).tolist()}


def _why_empty(dropped: dict[str, str], cuts: Cuts, n_candidates: int) -> str:
    reasons = set(dropped.values())
    if _ONLY_CUT in reasons:
        return (
            f"the vocabulary is empty: none of the {n_candidates:,} words is in at least {cuts.min_df or 1} "
            f"and at most {len(dropped) if cuts.max_df is None else cuts.max_df} documents; "
            f"lower {spelled('min_df')} or raise {spelled('max_df')}"
        )
    if _ONLY_UNKNOWN in reasons:
        return "no word of the documents is in the given vocabulary"
    if _ONLY_FILTERED in reasons:
        return (
            "the vocabulary is empty: every token is a stop word, a number or too short; "
            f"check {spelled('text_column')}, lower {spelled('min_length')} or set {spelled('keep_stop_words')}"
        )
    return "the vocabulary is empty: no document has any words"


def _assemble(
    scan: Scan,
    reading: Reading,
    words: Words,
    offsets: Offsets,
    unknown: np.ndarray,
    vocabulary: Sequence[str],
    dropped: dict[str, str],
    preprocessing: dict[str, Any],
    tokenizer: Tokenizer | None,
) -> Corpus:
    kept = [d for d, name in enumerate(scan.ids) if name not in dropped]
    ids = tuple(scan.ids[d] for d in kept)
    labels = tuple(scan.labels[d] for d in kept)
    names = dict.fromkeys(name for row in scan.metadata for name in row)
    return Corpus(
        words=words,
        offsets=np.append(offsets[kept], len(words)),
        vocabulary=tuple(vocabulary),
        ids=ids,
        labels=labels if any(label is not None for label in labels) else None,
        metadata=metadata_frame({name: [scan.metadata[d].get(name) for d in kept] for name in names}, ids),
        excerpts=tuple(scan.excerpts[d] for d in kept),
        dropped=dropped,
        preprocessing=preprocessing,
        unknown=tuple(unknown[kept].tolist()),
        columns=reading.columns,
        notes=tuple(reading.notes),
        tokenizer=tokenizer,
    )
