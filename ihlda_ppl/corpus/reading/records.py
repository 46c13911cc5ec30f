"""From the rows of a table to documents."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import ROW_NAMES, Document, Reading, Table, column_key
from ihlda_ppl.corpus.reading import columns as roles
from ihlda_ppl.corpus.reading.counts import read_count_table
from ihlda_ppl.corpus.values import DEEPEST_NESTING, as_name, is_missing, plain_value
from ihlda_ppl.read_options import spelled

MOST_SPARSE_COLUMNS = 1000
MOST_NESTED_FIELDS = 200
_PLACEHOLDER = re.compile(
    r"(?i)\s*+(\[ ?(removed|deleted)( by \w+)? ?\]|<media omitted>|this message was deleted\.?)\s*+"
)
# A line break may be written as \n, but not beside real ones, nor in TeX or a path.
_BACKSLASH_IS_MEANT = re.compile(r"\n|\\(?![nrt])\w|[${]\\|\b[A-Z]:\\")
# Where the whole text of a tweet lies, if its own field is cut short.
_WHOLE_TWEET = [
    f"{owner}{field}"
    for owner in ("retweeted_status.", "")
    for field in ("extended_tweet.full_text", "note_tweet.text", "full_text", "text")
]


def as_content(value: Any, place: str) -> str | list[str] | None:
    """A document's text or tokens."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray | pd.Series | Iterator):
        tokens = list(value)
        for token in tokens:
            if not isinstance(token, str):
                raise InputError(
                    f"{place}: tokens must be strings, not {type(token).__name__}; "
                    "give counts as a SciPy sparse matrix with vocabulary="
                )
        return tokens
    if plain_value(value) is None:
        return None
    raise InputError(f"{place}: a document must be text or a list of tokens, not {type(value).__name__}")


def flattened(rows: Sequence[Mapping[str, Any]], name: str) -> Sequence[Mapping[str, Any]]:
    """Nested fields as dotted columns. `json_normalize` would round long ids that some records lack."""
    for _ in range(DEEPEST_NESTING):
        fields = defaultdict(set)
        for column, value in (item for row in rows for item in row.items() if isinstance(item[1], dict)):
            fields[column].update(value)
        # With more fields, their names are data, such as the ids of users.
        if not (nested := {column for column in fields if len(fields[column]) <= MOST_NESTED_FIELDS}):
            return rows
        rows = [dict(item for pair in row.items() for item in _opened(*pair, nested)) for row in rows]
    raise InputError(f"{name} has a field that is nested over {DEEPEST_NESTING} levels deep; flatten it")


def _opened(column: str, value: Any, nested: set[str]) -> list[tuple[str, Any]]:
    if column in nested and isinstance(value, dict):
        return [(f"{column}.{key}", item) for key, item in value.items()]
    return [] if column in nested and plain_value(value) is None else [(column, value)]


def read_table(table: Table, reading: Reading) -> Iterator[Document]:
    table = replace(table, rows=(rows := table.rows if table.is_grid else flattened(table.rows, table.name)))
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if not columns:
        raise InputError(f"{table.name} has no documents")
    if len(columns) > MOST_SPARSE_COLUMNS and sum(map(len, rows)) < len(rows) * len(columns) / 10:
        raise InputError(
            f"{table.name} has {len(columns):,} columns that most rows lack, and the limit is "
            f"{MOST_SPARSE_COLUMNS:,}; give the records the same keys"
        )
    if reading.options.format == "counts":
        yield from read_count_table(pd.DataFrame(list(rows), dtype=object), table.name, reading)
        return
    if table.doubt:
        raise InputError(table.doubt)
    if not (texts := roles.find_text(columns, table, reading)):
        raise InputError(
            f"cannot tell which column of {table.name} has the text; set {spelled('text_column')} to one of "
            f"{listed(columns, 20)}, or {spelled('format')} to 'counts' if it holds words and their counts"
        )
    text, whole = texts[0], [column for column in _WHOLE_TWEET if column in columns]
    if texts not in (["text"], ["full_text"]) or not any("." in column for column in whole):
        whole = []
    others = [column for column in columns if column not in texts + whole]
    ids = roles.find_ids(others, table, reading)
    labels = roles.find_column("label_column", roles.LABEL_NAMES, others, table, reading)
    found = {"text_column": texts if texts[1:] else text, "id_column": ids or reading.options.id_column}
    reading.columns = {role: c for role, c in (found | {"label_column": labels}).items() if c is not None}
    reading.table = replace(table, rows=(), places=())
    if ids in (ROW_NAMES, "Unnamed: 0"):
        reading.ids_are_row_numbers = all(str(row.get(ids)).isdecimal() for row in rows)
    facts = [column for column in others if column not in (ids, labels)]

    text_keys = (*roles.TEXT_NAMES, *roles.OTHER_TEXT_NAMES, text_key := column_key(text))
    for position, row in enumerate(rows):
        place = f"{table.name}, {table.places[position]}"
        if text not in row and table.delimiter:
            raise InputError(
                f"{place} ends before the column {text!r}; put quotes around text that spans lines"
            )
        is_absent = row.keys().isdisjoint(texts + whole) and not table.is_grid
        if is_absent and (rivals := [c for c in row if column_key(c) in text_keys]):
            raise InputError(f"{place} has {rivals[0]!r} where other documents have {text!r}")
        if (name := as_name(row.get(ids)) if ids else None) is None and ids:
            raise InputError(f"{place} has no {ids!r}; fill it in, or set {spelled('id_column')} to ''")
        cells = [row.get(c) for c in [c for c in whole if row.get(c)][:1] or texts]
        parts = [part for cell in cells if (part := _cell_content(cell, text_key == "tokens", place))]
        kept: list[Any] = [
            part for part in parts if not (isinstance(part, str) and _PLACEHOLDER.fullmatch(part))
        ]
        if len(set(map(type, kept))) > 1:
            raise InputError(
                f"{place} has text in one column and tokens in another; change {spelled('text_column')}"
            )
        label = as_name(row.get(labels)) if labels else None
        yield Document(
            list(chain(*kept)) if kept and isinstance(kept[0], list) else "\n\n".join(kept),
            name,
            None if is_missing(label or "") else label,
            {column: plain_value(row.get(column)) for column in facts},
            "it has only a placeholder, such as [removed]" if parts and not kept else None,
        )


def _cell_content(value: Any, holds_tokens: bool, place: str) -> str | list[str] | None:
    if isinstance(value, str) and holds_tokens:
        if not value.lstrip().startswith("["):
            return value.split()
        try:  # a list as pandas writes it into a CSV file
            return as_content(
                ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1,\2", value.strip())), place
            )
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
            raise InputError(f"{place}: the tokens start with '[' but are not a list of strings") from error
    if isinstance(value, str) and "\\n" in value and not _BACKSLASH_IS_MEANT.search(value):
        return re.sub(r"(\\r)?\\n", "\n", value).replace("\\t", " ")
    if isinstance(value := value if isinstance(value, str | list) else plain_value(value), int | float):
        return str(value)  # a spreadsheet makes a number of the answer "42"
    return as_content(value, place)
