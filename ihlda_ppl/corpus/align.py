"""New documents in the words of a corpus that is already read."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.assemble import assemble, look_up
from ihlda_ppl.corpus.data import CorpusData
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.options import ReadOptions, spelled
from ihlda_ppl.corpus.origin import origin_of
from ihlda_ppl.corpus.phrases import join_phrases
from ihlda_ppl.corpus.preprocessing import Tokenizer, WordRules
from ihlda_ppl.corpus.readers.word_lists import read_vocabulary
from ihlda_ppl.corpus.sources import finished_corpus, refuse_changes, scan_source, selected


def align(
    corpus: CorpusData,
    source: Any,
    *,
    vocabulary: Any = None,
    tokenizer: Tokenizer | None = None,
    ids: Iterable[Any] | None = None,
    labels: Iterable[Any] | None = None,
    **options: Any,
) -> CorpusData:
    """See `Corpus.align`. `vocabulary` gives the words of new counts."""
    reading = Reading(
        ReadOptions.from_keywords(options),
        vocabulary=corpus.vocabulary if corpus.preprocessing.get("vocabulary_as_given") else None,
        fitted_vocabulary=corpus.vocabulary,
        preferred_columns=corpus.columns,
    )
    if (other := finished_corpus(source)) is not None:
        refuse_changes(reading, vocabulary=vocabulary, ids=ids, labels=labels)
        return selected(_align_corpus(corpus, other), reading.options)
    if given := reading.options.preprocessing_given():
        raise InputError(f"new documents get the corpus's own preprocessing; leave out {spelled(given[0])}")
    origin = origin_of(source, reading.options, vocabulary=vocabulary, ids=ids, labels=labels)
    if vocabulary is not None:
        reading.vocabulary = read_vocabulary(vocabulary, reading)
    tokenizer = tokenizer or corpus.tokenizer
    record, rules = corpus.preprocessing, WordRules.from_record(corpus.preprocessing)
    if reading.options.split is not None:
        record = record | {"split": reading.options.piece_size()}
    phrases = [tuple(pair) for pair in record.get("phrases", ())]
    scan = scan_source(
        source,
        reading,
        tokenizer or _ask_for_tokenizer(corpus),
        ids,
        labels,
        piece_size=record.get("split"),
        built_in=partial(rules.tokens, mark_breaks=bool(phrases)),
    )

    known = set(corpus.vocabulary)
    if scan.is_raw_text and corpus.preprocessing.get("input") == "text":
        token_words = [rules.word(token) for token in scan.distinct_tokens]
    else:
        # One side came as tokens, so a token that is a known word needs nothing more.
        if scan.is_raw_text and tokenizer is None:
            rules = replace(rules, drop_numbers=True, strip_clitics=True, lowercase=True)
        token_words = [token if token in known else rules.word(token) for token in scan.distinct_tokens]
    words, offsets, names = join_phrases(scan, token_words, phrases if reading.has_word_order else [])
    token_words += [None if rules.stop_list_with(name) else name for name in names]
    words, offsets, unknown = look_up(words, offsets, token_words, corpus.vocabulary)
    new = assemble(
        scan, reading, words, offsets, unknown, corpus.vocabulary, {}, record, tokenizer, {}, origin
    )
    return selected(new, reading.options)


def _align_corpus(corpus: CorpusData, other: CorpusData) -> CorpusData:
    words, offsets, unknown = look_up(other.words, other.offsets, other.vocabulary, corpus.vocabulary)
    notes = other.notes
    if corpus.preprocessing.get("phrases") not in (None, [], other.preprocessing.get("phrases")):
        notes += ("These documents were read without the fitted phrases; give their text, not a Corpus.",)
    return replace(
        other,
        words=words,
        offsets=offsets,
        vocabulary=corpus.vocabulary,
        preprocessing=corpus.preprocessing,
        unknown=tuple((unknown + other.unknown).tolist()),
        notes=notes,
        tokenizer=corpus.tokenizer,
    )


def _ask_for_tokenizer(corpus: CorpusData) -> Tokenizer | None:
    """Stands in for a tokenizer that was lost in saving, and refuses at the first raw text."""
    name = corpus.preprocessing.get("tokenizer")

    def refuse(text: str) -> list[str]:
        raise InputError(
            f"this corpus was read with your own tokenizer {name!r}, which cannot be saved; "
            "pass it again as tokenizer=, or give the new documents as lists of tokens"
        )

    return None if name is None else refuse
