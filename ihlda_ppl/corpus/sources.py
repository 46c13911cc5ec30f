"""The arguments that `read_corpus` and `Corpus.align` share: a source, with its ids and labels."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from os import PathLike
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.container import Corpus
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.preprocessing import Tokenizer, check_segmented, check_tokens
from ihlda_ppl.corpus.readers import read_documents
from ihlda_ppl.corpus.readers.paths import existing_path
from ihlda_ppl.corpus.readers.records import as_name
from ihlda_ppl.corpus.scan import Scan, scan_documents
from ihlda_ppl.corpus.storage import is_saved_corpus


def finished_corpus(source: Any) -> Corpus | None:
    if isinstance(source, str | PathLike) and is_saved_corpus(path := existing_path(source)):
        return Corpus.load(path)
    return source if isinstance(source, Corpus) else None


def refuse_changes(reading: Reading, **keywords: Any) -> None:
    given = reading.options.preprocessing_given() + [k for k, value in keywords.items() if value is not None]
    if given:
        raise InputError(f"{given[0]} cannot change a Corpus that is already read; read its source again")


def scan_source(source: Any, reading: Reading, tokenizer: Tokenizer | None, ids: Any, labels: Any) -> Scan:
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function from a text to its tokens, not {tokenizer!r}")
    scan = scan_documents(read_documents(source, reading), reading, tokenizer)
    if scan.is_raw_text and tokenizer is None:
        check_segmented(scan.token_counts())
    elif not scan.is_raw_text and reading.vocabulary is None:
        check_tokens(scan.token_counts())
    if labels is not None:
        scan.labels = _one_for_each(labels, "labels", len(scan.ids))
    if ids is not None:
        names = _one_for_each(ids, "ids", len(scan.ids))
        scan.ids = [name for name in names if name is not None]
        if len(set(scan.ids)) < len(names):
            raise InputError("ids must be unique, with none missing")
    _note_similar_labels(scan.labels, reading)
    return scan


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
