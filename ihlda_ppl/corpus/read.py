"""Reading and aligning: source → documents → pieces → tokens and metadata → words → corpus."""

import re
from collections.abc import Iterable, Set
from dataclasses import replace
from functools import partial, reduce
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.data import CorpusData, is_saved_corpus, load_corpus
from ihlda_ppl.corpus.documents import Reading, Table, column_named
from ihlda_ppl.corpus.metadata.joining import Join, columns_in_names
from ihlda_ppl.corpus.metadata.types import Column, note_similar, typed, with_types
from ihlda_ppl.corpus.preparing import assemble, prepare
from ihlda_ppl.corpus.reading.sources import existing_path, read_documents, read_side_table
from ihlda_ppl.corpus.reading.word_lists import read_entries, read_stop_words, read_vocabulary
from ihlda_ppl.corpus.selection import select
from ihlda_ppl.corpus.tokens import Offsets, Words, look_up
from ihlda_ppl.corpus.values import as_name, is_missing, plain_value, type_of
from ihlda_ppl.corpus.words.rules import Tokenizer, WordRules, check_segmented, check_tokens
from ihlda_ppl.corpus.words.scan import Scan, hand_down, scan_documents
from ihlda_ppl.corpus.words.tokenizing import tokenize
from ihlda_ppl.corpus.words.vocabulary import join_phrases
from ihlda_ppl.read_options import ReadOptions, spelled, spelt_types


def read(source: Any, keywords: dict[str, Any], **objects: Any) -> CorpusData:
    """See `read_corpus`. `objects` are its arguments that no flag can give."""
    reading = Reading(options := ReadOptions.from_keywords(keywords))
    if (corpus := _finished_corpus(source, reading, objects)) is not None:
        return _selected(corpus, options)
    if objects["vocabulary"] is not None:
        reading.vocabulary = read_vocabulary(objects["vocabulary"], reading)
    built_in = partial(tokenize, mark_breaks=bool(options.phrases or options.extra_phrases))
    scan = _scan_source(source, reading, objects, options.piece_size(), built_in)
    _check_options_apply(scan, reading, objects["tokenizer"])
    # The lists are read once, since their files may be gone by the time of a selection.
    reading.stop_words = None if options.stop_words is None else read_stop_words(options.stop_words, reading)
    reading.extra_stop_words = read_entries("extra_stop_words", reading)
    reading.extra_phrases = read_entries("extra_phrases", reading)
    return _selected(prepare(scan, reading, objects["tokenizer"], _origin(source, options, objects)), options)


def _check_options_apply(scan: Scan, reading: Reading, tokenizer: Tokenizer | None) -> None:
    options = reading.options
    phrases = "phrases" if options.phrases else "extra_phrases" if options.extra_phrases else None
    if not reading.has_word_order and (phrases or options.piece_size()):
        raise InputError(
            f"counts have lost the order of their words; leave out {spelled(phrases or 'split')}"
        )
    if phrases and reading.vocabulary is not None:
        raise InputError(f"a given vocabulary fixes the words; leave out {spelled(phrases)}")
    if not scan.is_raw_text and len(scan.words):
        if tokenizer is not None:
            raise InputError("tokenizer= needs raw text, but these documents are tokens already")
        if options.piece_size() == "paragraphs":
            raise InputError(f"lists of tokens have no paragraphs; give {spelled('split')} a number of words")


_MOST_CATEGORIES = 100


def _finished_corpus(source: Any, reading: Reading, objects: dict[str, Any]) -> CorpusData | None:
    """A corpus that is already read, if the source is one. Only its columns' types can still change."""
    if isinstance(source, str | PathLike) and is_saved_corpus(path := existing_path(source)):
        source = load_corpus(path)
    if not isinstance(source, CorpusData):
        return None
    options = reading.options
    others = objects | {
        "metadata": options.metadata,
        "split": options.piece_size(),
        "name_pattern": options.name_pattern,
    }
    if given := options.preprocessing_given() + [k for k, value in others.items() if value is not None]:
        raise InputError(f"{given[0]} cannot change a Corpus that is already read; read its source again")
    if not options.types():
        return source
    _check_types_apply(source.metadata, options)
    metadata = with_types(source.metadata, source.read_as_text, reading)
    texts = tuple(str(name) for name, column in metadata.items() if type_of(column) == "text")
    return replace(source, metadata=metadata, read_as_text=texts, notes=source.notes + reading.sentences())


def _selected(corpus: CorpusData, options: ReadOptions) -> CorpusData:
    """Applies the option `select`, which is one selection or a list of queries."""
    queries: Any = options.select
    if queries is None:
        return corpus
    is_list = isinstance(queries, list | tuple) and all(isinstance(query, str) for query in queries)
    return reduce(select, queries if is_list else [queries], corpus)


def _scan_source(
    source: Any, reading: Reading, objects: dict[str, Any], piece_size: str | int | None, built_in: Tokenizer
) -> Scan:
    tokenizer = objects["tokenizer"]
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function from a text to its tokens, not {tokenizer!r}")
    table = None if reading.options.metadata is None else _read_metadata(source, reading)
    # A column of the joined table may give the labels.
    if label_column := column_named(table.cells if table else (), reading.options.label_column or ""):
        reading.options = replace(reading.options, label_column="")
    try:
        scan, rows = scan_documents(read_documents(source, reading), reading, tokenizer, piece_size, built_in)
    except InputError as error:
        if not reading.encodings:
            raise
        guesses = ", ".join(reading.encodings)
        raise InputError(
            f"{error} (text was read as {guesses}; {spelled('encoding')} sets another)"
        ) from error
    if scan.is_raw_text and tokenizer is None:
        check_segmented(scan.token_counts())
    elif not scan.is_raw_text and reading.vocabulary is None:
        check_tokens(scan.token_counts())
    if objects["ids"] is not None:
        names = _one_for_each(objects["ids"], "ids", len(scan.ids))
        scan.ids, reading.ids_are_row_numbers = [name for name in names if name is not None], False
        if len(set(scan.ids)) < len(names):
            raise InputError("ids must be unique, with none missing")
    _add_metadata(scan, rows, table, label_column, reading)
    if objects["labels"] is not None:
        scan.labels = _one_for_each(objects["labels"], "labels", len(scan.ids))
    note_similar(scan.labels, "labels", reading)
    if piece_size is not None and reading.has_word_order:
        hand_down(scan, reading)
    return scan


def _read_metadata(source: Any, reading: Reading) -> Table:
    options = reading.options
    keys: Any = [entry.rpartition("=")[2] for entry in options.items("metadata_on")]  # they mark the header
    own = replace(options, text_column=keys, id_column=options.metadata_id_column, no_header=False)
    if isinstance(source, str | PathLike) and re.search(r"\.(csv|tsv|xls.)", Path(source).name.lower()):
        own = replace(own, delimiter=None, quote=None, sheet=None)  # they describe the documents' table
    return read_side_table(options.metadata, Reading(own, notes=reading.notes))


def _add_metadata(
    scan: Scan, rows: list[dict[str, Any]], table: Table | None, label_column: str | None, reading: Reading
) -> None:
    """The documents' own columns, those in their names and the joined ones, each typed once."""
    own = reading.table or Table("", (), ())
    cells = {
        name: [row.get(name) for row in rows] for name in dict.fromkeys(name for row in rows for name in row)
    }
    if reading.options.name_pattern is not None:
        cells |= columns_in_names(scan.ids, reading)
    columns = {name: Column(cells[name], own.delimiter, own.levels.get(name)) for name in cells}
    if table is not None:
        roles: dict[str, list[Any]] = {"id_column": scan.ids, "label_column": scan.labels}
        keys = cells | {name: values for role, values in roles.items() if (name := reading.columns.get(role))}
        added, places = Join(scan.ids, not reading.ids_are_row_numbers, keys, table, reading).columns(
            set(cells)
        )
        columns |= added
        if label_column:
            labels = (None if row is None else as_name(table.cells[label_column][row]) for row in places)
            scan.labels = [None if is_missing(label or "") else label for label in labels]
    _check_types_apply(columns, reading.options)
    series = {name: typed(name, column, reading) for name, column in columns.items()}
    scan.metadata = pd.DataFrame(series, range(len(rows))).set_axis(pd.Index(scan.ids, name="id"))


def _check_types_apply(columns: Any, options: ReadOptions) -> None:
    if unknown := [name for name in options.types() if name not in columns]:
        raise InputError(
            f"{spelled('column_types')} names {listed(unknown)}, "
            f"but the metadata has {listed(columns, 20) or 'no column'}"
        )


def _one_for_each(values: Any, keyword: str, n_documents: int) -> list[str | None]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{keyword} takes one value a document; name a column with {keyword[:-1]}_column")
    names = [as_name(value) for value in values]
    if len(names) != n_documents:
        raise InputError(f"there are {len(names):,} {keyword} for {n_documents:,} documents")
    return names


def _origin(source: Any, options: ReadOptions, objects: dict[str, Any]) -> dict[str, Any]:
    """See `Corpus.origin`."""

    def plain(name: str, value: Any) -> Any:
        if name == "column_types":
            return spelt_types(options.types())
        if isinstance(value, PathLike):
            return str(value)
        if name.endswith(("stop_words", "phrases", "_column", "_on")) and isinstance(
            value, list | tuple | Set
        ):
            return list(map(str, sorted(value, key=str) if isinstance(value, Set) else value))
        return plain_value(value) if isinstance(value, str | Real) else None

    defaults = vars(ReadOptions())
    given = {
        name: plain(name, value)
        for name, value in (vars(options) | objects).items()
        if value is not None and name != "select"
        if not (isinstance(value, Real) and value == defaults.get(name))
    }
    return {"source": plain("source", source), "options": given, "selections": []}


def align(corpus: CorpusData, source: Any, **keywords: Any) -> CorpusData:
    """See `Corpus.align`. `vocabulary` gives the words of new counts."""
    objects = {name: keywords.pop(name, None) for name in ("vocabulary", "tokenizer", "ids", "labels")}
    options = ReadOptions.from_keywords(keywords)
    fitted = corpus.origin.get("options", {})
    spellings = {name: getattr(options, name) or fitted.get(name) for name in ("date_format", "decimal")}
    reading = Reading(
        replace(options, **spellings),
        vocabulary=corpus.vocabulary if corpus.preprocessing.get("vocabulary_as_given") else None,
        fitted_vocabulary=corpus.vocabulary,
        preferred_columns=corpus.columns,
        fitted_types=_fitted_types(corpus),
    )
    if (other := _finished_corpus(source, reading, objects | {"tokenizer": None})) is not None:
        return _selected_with_all_words(_align_corpus(corpus, other), options)
    if given := reading.options.preprocessing_given():
        raise InputError(f"new documents get the corpus's own preprocessing; leave out {spelled(given[0])}")
    origin = _origin(source, options, objects | {"tokenizer": None})
    if objects["vocabulary"] is not None:
        reading.vocabulary = read_vocabulary(objects["vocabulary"], reading)
    tokenizer = objects["tokenizer"] or corpus.tokenizer
    record, rules = corpus.preprocessing, WordRules.from_record(corpus.preprocessing)
    if reading.options.split is not None:
        record = record | {"split": reading.options.piece_size()}
    objects["tokenizer"] = tokenizer or _ask_for_tokenizer(corpus)
    built_in = partial(rules.tokens, mark_breaks=bool(record.get("phrases")))
    scan = _scan_source(source, reading, objects, record.get("split"), built_in)
    same: dict[str, Any] = {"vocabulary": corpus.vocabulary, "preprocessing": record, "tokenizer": tokenizer}
    new = assemble(
        scan, reading, *_look_up_tokens(corpus, scan, tokenizer, reading), {}, origin=origin, **same
    )
    some = _selected_with_all_words(new, options)
    return some if some is new else replace(some, notes=reading.for_a_selection().sentences() + some.notes)


def _fitted_types(corpus: CorpusData) -> dict[str, Any]:
    asked = ReadOptions(column_types=corpus.origin.get("options", {}).get("column_types")).types()
    columns = corpus.typed_metadata().dropna(axis=1, how="all").items()
    types = {str(name): c.dtype if c.dtype == "category" else type_of(c) for name, c in columns}
    return types | {name: kind for name, kind in asked.items() if isinstance(kind, str)}


def _selected_with_all_words(new: CorpusData, options: ReadOptions) -> CorpusData:
    """The vocabulary stays whole, since it is the fitted one."""
    some = _selected(new, options)
    if some is new:
        return new
    words, offsets, _ = look_up(some.words, some.offsets, some.vocabulary, new.vocabulary)
    same = {name: getattr(new, name) for name in ("vocabulary", "preprocessing")}
    return replace(some, words=words, offsets=offsets, **same)


def _look_up_tokens(
    corpus: CorpusData, scan: Scan, tokenizer: Tokenizer | None, reading: Reading
) -> tuple[Words, Offsets, np.ndarray]:
    known, rules = set(corpus.vocabulary), WordRules.from_record(corpus.preprocessing)
    if scan.is_raw_text and corpus.preprocessing.get("input") == "text":
        verdicts = [rules.judge(token) for token in scan.distinct_tokens]
    else:
        # One side came as tokens, so a token that is a known word needs nothing more.
        if scan.is_raw_text and tokenizer is None:
            rules = replace(rules, drop_numbers=True, strip_clitics=True, lowercase=True)
        verdicts = [(token, None) if token in known else rules.judge(token) for token in scan.distinct_tokens]
    phrases = corpus.preprocessing.get("phrases", ()) if reading.has_word_order else ()
    words, offsets, names = join_phrases(scan, [word for word, _ in verdicts], phrases)
    token_words = [None if removed_by else word for word, removed_by in verdicts]
    token_words += [None if rules.stop_list_with(name) else name for name in names]
    return look_up(words, offsets, token_words, corpus.vocabulary)


def _align_corpus(corpus: CorpusData, other: CorpusData) -> CorpusData:
    notes = other.notes
    if unfiltered := other.as_read():  # the other's own cuts must not cost it fitted words
        scan = unfiltered.scan.of(set(other.ids))
        words, offsets, unknown = _look_up_tokens(corpus, scan, other.tokenizer, unfiltered.reading)
    else:
        words, offsets, unknown = look_up(other.words, other.offsets, other.vocabulary, corpus.vocabulary)
        unknown += other.unknown
        if corpus.preprocessing.get("phrases") not in (None, [], other.preprocessing.get("phrases")):
            notes += ("These documents were read without the fitted phrases; give their text, not a Corpus.",)
    return replace(
        other,
        words=words,
        offsets=offsets,
        vocabulary=corpus.vocabulary,
        preprocessing=corpus.preprocessing,
        unknown=tuple(unknown.tolist()),
        notes=notes,
        tokenizer=corpus.tokenizer,
        unfiltered=None,
        folder=None,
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
