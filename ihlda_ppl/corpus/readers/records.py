"""From the rows of a table to documents."""

import ast
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.cell_types import typed_column
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.metadata import as_name, plain_value
from ihlda_ppl.corpus.options import spelled
from ihlda_ppl.corpus.readers import columns as roles
from ihlda_ppl.corpus.readers.columns import Table, column_key
from ihlda_ppl.corpus.readers.count_tables import read_count_table

MOST_SPARSE_COLUMNS = 1000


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


def read_table(table: Table, reading: Reading) -> Iterator[Document]:
    rows, columns = table.rows, list(dict.fromkeys(column for row in table.rows for column in row))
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
    if (text := roles.find_text(columns, table, reading)) is None:
        raise InputError(
            f"cannot tell which column of {table.name} has the text; set {spelled('text_column')} to one of "
            f"{listed(columns, 20)}, or {spelled('format')} to 'counts' if it holds words and their counts"
        )
    others = [column for column in columns if column != text]
    ids = roles.find_ids(others, table, reading)
    labels = roles.find_column("label_column", roles.LABEL_NAMES, others, table, reading)
    found = {"text_column": text, "id_column": ids or reading.options.id_column, "label_column": labels}
    reading.columns = {role: column for role, column in found.items() if column is not None}
    facts = {c: [plain_value(row.get(c)) for row in rows] for c in others if c not in (ids, labels)}
    if table.is_grid:
        facts = {c: typed_column(cells, c, table.delimiter, reading) for c, cells in facts.items()}

    text_keys = (*roles.TEXT_NAMES, *roles.OTHER_TEXT_NAMES, text_key := column_key(text))
    for position, row in enumerate(rows):
        place = f"{table.name}, {table.places[position]}"
        if text not in row and table.delimiter:
            raise InputError(
                f"{place} ends before the column {text!r}; put quotes around text that spans lines"
            )
        if (
            text not in row
            and not table.is_grid
            and (rivals := [c for c in row if column_key(c) in text_keys])
        ):
            raise InputError(f"{place} has {rivals[0]!r} where other documents have {text!r}")
        if (name := as_name(row.get(ids)) if ids else None) is None and ids:
            raise InputError(f"{place} has no {ids!r}; fill it in, or set {spelled('id_column')} to ''")
        content = _cell_content(row.get(text), text_key == "tokens", place)
        label = as_name(row.get(labels)) if labels else None
        yield Document(content, name, label, {column: cells[position] for column, cells in facts.items()})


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
    if isinstance(value := value if isinstance(value, str | list) else plain_value(value), int | float):
        return str(value)  # a spreadsheet makes a number of the answer "42"
    return as_content(value, place)
