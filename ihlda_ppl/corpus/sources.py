"""The arguments that `read_corpus` and `Corpus.align` share: a source, with its ids, labels and metadata."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import reduce
from numbers import Real
from os import PathLike
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.data import CorpusData
from ihlda_ppl.corpus.dates import looks_like_dates, read_dates
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.joining import join, read_facts
from ihlda_ppl.corpus.metadata import as_name, plain_value
from ihlda_ppl.corpus.options import ReadOptions, spelled
from ihlda_ppl.corpus.preprocessing import Tokenizer, check_segmented, check_tokens
from ihlda_ppl.corpus.readers import read_documents
from ihlda_ppl.corpus.readers.paths import existing_path
from ihlda_ppl.corpus.scan import Scan, scan_documents
from ihlda_ppl.corpus.selection import select
from ihlda_ppl.corpus.storage import is_saved_corpus, load_corpus


def finished_corpus(source: Any) -> CorpusData | None:
    if isinstance(source, str | PathLike) and is_saved_corpus(path := existing_path(source)):
        return load_corpus(path)
    return source if isinstance(source, CorpusData) else None


def refuse_changes(reading: Reading, **keywords: Any) -> None:
    options = reading.options
    keywords |= {"metadata": options.metadata, "split": options.piece_size()}
    if given := options.preprocessing_given() + [k for k, value in keywords.items() if value is not None]:
        raise InputError(f"{given[0]} cannot change a Corpus that is already read; read its source again")


def origin_of(source: Any, options: ReadOptions, **keywords: Any) -> dict[str, Any]:
    """See `Corpus.origin`."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, PathLike):
            return str(value)
        if name.endswith("stop_words") and isinstance(value, list | tuple | Set):
            return list(map(str, sorted(value, key=str) if isinstance(value, Set) else value))
        return plain_value(value) if isinstance(value, str | Real) else None

    defaults = vars(ReadOptions())
    given = {
        name: plain(name, value)
        for name, value in (vars(options) | keywords).items()
        if value is not None and name != "select"
        if not (isinstance(value, Real) and value == defaults.get(name))
    }
    return {"source": plain("source", source), "options": given, "selections": []}


def selected(corpus: CorpusData, options: ReadOptions) -> CorpusData:
    """Applies the option `select`, which is one selection or a list of queries."""
    queries: Any = options.select
    if queries is None:
        return corpus
    is_list = isinstance(queries, list | tuple) and all(isinstance(query, str) for query in queries)
    return reduce(select, queries if is_list else [queries], corpus)


def scan_source(
    source: Any,
    reading: Reading,
    tokenizer: Tokenizer | None,
    ids: Any,
    labels: Any,
    *,
    piece_size: str | int | None,
    mark_breaks: bool,
) -> Scan:
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function from a text to its tokens, not {tokenizer!r}")
    facts = None if reading.options.metadata is None else read_facts(source, reading)
    scan = scan_documents(read_documents(source, reading), reading, tokenizer, piece_size, mark_breaks)
    if scan.is_raw_text and tokenizer is None:
        check_segmented(scan.token_counts())
    elif not scan.is_raw_text and reading.vocabulary is None:
        check_tokens(scan.token_counts())
    if ids is not None:
        names = _one_for_each(ids, "ids", len(scan.ids))
        scan.ids, scan.has_ids = [name for name in names if name is not None], True
        if len(set(scan.ids)) < len(names):
            raise InputError("ids must be unique, with none missing")
    _read_own_dates(scan, reading)
    if facts is not None:
        join(scan, facts, reading)
    if labels is not None:
        scan.labels = _one_for_each(labels, "labels", len(scan.ids))
    _note_similar_labels(scan.labels, reading)
    if piece_size is not None and reading.has_word_order:
        _hand_down(scan, reading)
    return scan


def _read_own_dates(scan: Scan, reading: Reading) -> None:
    """Dates in the documents' own table stay as they were typed, unless `date_format` is given."""
    for name in dict.fromkeys(name for row in scan.metadata for name in row):
        cells = [row.get(name) for row in scan.metadata]
        if reading.options.date_format is None:
            if not looks_like_dates(cells) or all(re.match(r"\d{4}-\d\d-\d\d", c) for c in cells if c):
                continue
            reading.note(f"Kept the dates of {name!r} as text; {spelled('date_format')} reads them as dates.")
        elif dates := read_dates(cells, name, reading):
            reading.date_columns.add(name)
            for row, date in zip(scan.metadata, dates, strict=True):
                row[name] = date


def _hand_down(scan: Scan, reading: Reading) -> None:
    """Gives each piece an id, and its document's label and metadata."""
    names = {name for row in scan.metadata for name in row}
    renamed = "source"
    while renamed in names:
        renamed = f"original_{renamed}"
    if "source" in names:
        reading.note(f"The column 'source' is now {renamed!r}, since 'source' names each piece's document.")
    rows = [
        {renamed if column == "source" else column: value for column, value in row.items()} | {"source": name}
        for row, name in zip(scan.metadata, scan.ids, strict=True)
    ]
    places = [(d, number) for d, n in enumerate(scan.pieces) for number in range(1, n + 1)]
    reading.note(
        f"Cut {counted(len(rows), 'document')} into {counted(len(places), 'piece')}."
        if len(places) > len(rows)
        else f"No document has more than one piece; {spelled('split')} can ask for fewer words a piece."
    )
    scan.ids = [f"{scan.ids[d]}#{number}" for d, number in places]
    scan.labels = [scan.labels[d] for d, _ in places]
    scan.metadata = [rows[d] for d, _ in places]


def _note_similar_labels(labels: list[str | None], reading: Reading) -> None:
    spellings = defaultdict(list)
    for label in dict.fromkeys(filter(None, labels)):
        spellings[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(label)
    if similar := [label for group in spellings.values() if len(group) > 1 for label in group]:
        reading.note(f"These labels count as different, though they look alike: {listed(similar)}.")


def _one_for_each(values: Any, keyword: str, n_documents: int) -> list[str | None]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{keyword} takes one value a document; name a column with {keyword[:-1]}_column")
    names = [as_name(value) for value in values]
    if len(names) != n_documents:
        raise InputError(f"there are {len(names):,} {keyword} for {n_documents:,} documents")
    return names
