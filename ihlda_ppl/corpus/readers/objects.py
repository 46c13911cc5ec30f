"""Documents from Python objects, which is also what JSON holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from io import IOBase
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.metadata import as_name
from ihlda_ppl.corpus.options import spelled
from ihlda_ppl.corpus.readers.columns import ID_NAMES, TEXT_NAMES, Table, column_key
from ihlda_ppl.corpus.readers.count_tables import read_count_table
from ihlda_ppl.corpus.readers.counts import read_matrix
from ihlda_ppl.corpus.readers.folders import read_files
from ihlda_ppl.corpus.readers.records import as_content, read_table


def read_object(source: Any, reading: Reading) -> Iterable[Document]:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, "the DataFrame", reading)
    if isinstance(source, pd.Series):
        refuse_columns("a Series", reading)
        names = source.index if source.index.is_unique else range(len(source))
        return _read_named(zip(names, source.tolist(), strict=True), "the Series")
    if sparse.issparse(source) or (
        isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf"
    ):
        refuse_columns("a count matrix", reading)
        return read_matrix(source, reading)
    if isinstance(source, Mapping):
        return read_mapping(source, "the mapping", reading)
    if isinstance(source, IOBase):
        raise InputError("give the path of the file, not the open file")
    if isinstance(source, Set):
        raise InputError("a set has no order, so a fit could not be repeated; give a list of documents")
    if hasattr(source, "to_pandas"):  # Arrow, Polars and the like iterate over their columns
        return read_object(source.to_pandas(), reading)
    if isinstance(source, bytes | bytearray) or not isinstance(source, Iterable):
        raise InputError(
            f"cannot read documents from {type(source).__name__}; "
            "give a path, a list of texts or of token lists, a DataFrame or a count matrix"
        )
    return read_items(source, (f"item {position}" for position in count()), "the list", reading)


def refuse_columns(name: str, reading: Reading) -> None:
    for role in ("text_column", "id_column", "label_column"):
        if getattr(reading.options, role):
            raise InputError(f"{name} has no columns; leave out {spelled(role)}")


def read_items(
    items: Iterable[Any], places: Iterable[str], name: str, reading: Reading
) -> Iterable[Document]:
    """Texts, token lists, records or paths. Texts and token lists are not held in memory."""
    placed = zip(items, places, strict=False)
    if (first := next(placed, None)) is None:
        raise InputError(f"{name} has no documents")
    placed_items = chain([first], placed)
    if isinstance(first[0], Mapping):
        rows, row_places = zip(*placed_items, strict=True)
        for row, place in zip(rows, row_places, strict=True):
            if not isinstance(row, Mapping):
                raise InputError(f"{name}, {place} is not a record with named fields, as the first is")
        rows = tuple({str(key): value for key, value in row.items()} for row in rows)
        return read_table(Table(name, rows, row_places), reading)
    refuse_columns(name, reading)
    if isinstance(first[0], PathLike):
        return read_files([item for item, _ in placed_items], reading)
    if _is_file_name(first[0]):
        raise InputError(f"{name} holds file names such as {first[0]!r}; give their folder, or Path objects")
    return (Document(as_content(item, f"{name}, {place}")) for item, place in placed_items)


def _is_file_name(item: Any) -> bool:
    try:
        return isinstance(item, str) and len(item) < 1000 and bool(Path(item).suffix) and Path(item).is_file()
    except OSError:
        return False


def read_mapping(mapping: Mapping[Any, Any], name: str, reading: Reading) -> Iterable[Document]:
    """Columns by name, one record, or documents by id."""
    text_keys = (*TEXT_NAMES, column_key(reading.options.text_column or "text"))
    text_key = next((key for key in mapping if column_key(key) in text_keys), None)
    if text_key is not None:
        text = mapping[text_key]
        one_token_list = (
            column_key(text_key) == "tokens"
            and isinstance(text, list)
            and all(isinstance(t, str) for t in text)
        )
        if isinstance(text, str) or one_token_list:
            return read_items([mapping], ["the record"], name, reading)
        try:
            frame = pd.DataFrame(dict(mapping), dtype=object)
        except (ValueError, TypeError) as error:
            raise InputError(f"the columns of {name} are not lists of one length") from error
        return read_frame(frame, name, reading)
    if mapping and all(isinstance(value, Mapping) for value in mapping.values()):
        rows = [row if _has_id(row) else {"id": key, **row} for key, row in mapping.items()]
        return read_items(rows, [f"key {key!r}" for key in mapping], name, reading)
    refuse_columns(name, reading)
    for key, value in mapping.items():
        if isinstance(value, list) and value and all(isinstance(t, str) and " " in t for t in value):
            raise InputError(
                f"{name}, key {key!r} holds several texts; "
                f"if that is a column, name it with {spelled('text_column')}"
            )
    return _read_named(mapping.items(), name)


def _has_id(columns: Iterable[Any]) -> bool:
    return any(column_key(column) in ID_NAMES for column in columns)


def _read_named(pairs: Iterable[tuple[Any, Any]], name: str) -> Iterator[Document]:
    return (Document(as_content(value, f"{name}, key {key!r}"), as_name(key)) for key, value in pairs)


def read_frame(frame: pd.DataFrame, name: str, reading: Reading) -> Iterable[Document]:
    """With no id column, a unique index gives the ids, so that results join back to a filtered table."""
    index = frame.index
    levels = [level for level in index.names if level is not None and level not in frame.columns]
    columns: Sequence[str] = [str(column) for column in [*levels, *frame.columns]]
    if len(set(columns)) < len(columns):
        raise InputError(f"{name} has columns of the same name: {listed(columns, 20)}")
    index_is_id = (
        index.nlevels == 1 and index.is_unique and reading.options.id_column is None and not _has_id(columns)
    )
    if levels and not index_is_id:
        frame = frame.reset_index(levels)
    frame = frame.rename(columns=str)
    if reading.options.format == "counts" or set(reading.vocabulary or [None]) <= set(
        frame.select_dtypes("number")
    ):
        yield from read_count_table(
            frame.set_axis(index if index_is_id else range(len(frame))), name, reading
        )
        return
    documents = read_table(
        Table(name, frame.to_dict("records"), [f"row {n}" for n in range(len(frame))]), reading
    )
    for document, key in zip(documents, index, strict=True):
        if index_is_id and document.id is None:
            document.id = as_name(key)
        yield document
