"""Documents from JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.readers.columns import OTHER_TEXT_NAMES, TEXT_NAMES, column_key
from ihlda_ppl.corpus.readers.objects import read_items, read_mapping

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")  # files joined with `cat` keep their byte-order marks


def read_json(text: str, path: Path, reading: Reading, *, one_a_line: bool) -> Iterable[Document]:
    """Either name is used for either form, so the contents decide where they can."""
    placed = list(_values(text, path))
    values = [value for value, _ in placed]
    if len(values) != 1 or (one_a_line and not _is_records(values[0])) or isinstance(values[0], str):
        return read_items(values, [place for _, place in placed], str(path), reading)
    content = _unwrap(values[0], path, reading)
    if isinstance(content, dict):
        return read_mapping(content, str(path), reading)
    if not isinstance(content, list):
        raise InputError(f"{path} holds a single value, not a list of documents")
    return read_items(content, (f"item {number}" for number in count(1)), str(path), reading)


def _values(text: str, path: Path) -> Iterator[tuple[Any, str]]:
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


def _unwrap(value: Any, path: Path, reading: Reading) -> Any:
    """The documents inside `{"data": [...]}` and the like."""
    text_keys = (*TEXT_NAMES, column_key(reading.options.text_column or "text"))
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
        return _unwrap(value[key], path, reading)
    return value
