"""Documents from Python objects, and from JSON, which holds the same."""

import json
import re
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
from ihlda_ppl.corpus.documents import Document, Reading, Table, column_key
from ihlda_ppl.corpus.reading.columns import ID_NAMES, OTHER_TEXT_NAMES, TEXT_NAMES
from ihlda_ppl.corpus.reading.counts import read_count_table, read_matrix
from ihlda_ppl.corpus.reading.folders import read_files
from ihlda_ppl.corpus.reading.records import as_content, read_table
from ihlda_ppl.corpus.reading.tables import frame_table
from ihlda_ppl.corpus.values import as_name
from ihlda_ppl.read_options import spelled


def read_object(source: Any, reading: Reading) -> Iterable[Document]:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, "the DataFrame", reading)
    if isinstance(source, pd.Series):
        refuse_columns("a Series", reading)
        reading.ids_are_row_numbers = _is_numbered(source.index) or not source.index.is_unique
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
    text_keys = (*TEXT_NAMES, *map(column_key, reading.options.items("text_column")))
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
            frame = frame.astype(
                {c: v.dtype for c, v in mapping.items() if getattr(v, "dtype", None) == "category"}
            )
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


def _is_numbered(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind == "i"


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
    for document, key in zip(read_table(frame_table(frame, name), reading), index, strict=True):
        if index_is_id and document.id is None:
            document.id, reading.ids_are_row_numbers = as_name(key), _is_numbered(index)
        yield document


_NEXT_VALUE = re.compile(r"[^\s\ufeff]")  # files joined with `cat` keep their byte-order marks


def read_json(text: str, path: Path, reading: Reading, *, one_a_line: bool) -> Iterable[Document]:
    """Either name is used for either form, so the contents decide where they can."""
    placed = list(json_values(text, path))
    values = [value for value, _ in placed]
    if len(values) != 1 or (one_a_line and not _is_records(values[0])) or isinstance(values[0], str):
        return read_items(values, [place for _, place in placed], str(path), reading)
    content = unwrap(values[0], path, reading)
    if isinstance(content, dict):
        return read_mapping(content, str(path), reading)
    if not isinstance(content, list):
        raise InputError(f"{path} holds a single value, not a list of documents")
    return read_items(content, (f"item {number}" for number in count(1)), str(path), reading)


def json_values(text: str, path: Path) -> Iterator[tuple[Any, str]]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(
                f"{path}, line {error.lineno}, column {error.colno} is not JSON: {cause}"
            ) from error
        except RecursionError as error:
            raise InputError(f"{path}, line {line}: the JSON is nested too deeply") from error
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        yield value, f"line {line}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) != value and value == value:  # NaN differs from itself
            raise ValueError(f"the key {key!r} has two values")
    return record


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def unwrap(value: Any, path: Path, reading: Reading) -> Any:
    """The documents inside `{"data": [...]}` and the like."""
    text_keys = (*TEXT_NAMES, *map(column_key, reading.options.items("text_column")))
    if not isinstance(value, dict) or any(column_key(key) in text_keys for key in value):
        return value
    columns, rows = value.get("columns"), value.get("data")
    if isinstance(columns, list) and isinstance(rows, list) and not _is_records(rows):  # pandas' "split"
        if not all(isinstance(row, list) and len(row) == len(columns) for row in rows):
            raise InputError(f"{path}: the rows under 'data' do not match 'columns'")
        return [dict(zip(map(str, columns), row, strict=True)) for row in rows]
    lists = [key for key, item in value.items() if _is_records(item)]
    if len(lists) > 1:
        raise InputError(f"{path} holds several lists of records, {listed(lists)}; save the one to read")
    if lists:
        return value[lists[0]]
    if len(value) == 1 and column_key(key := next(iter(value))) in ("data", "docs", *OTHER_TEXT_NAMES):
        return unwrap(value[key], path, reading)
    return value
