"""From rows with named columns to documents: which column is the text, the id and the label."""

import ast
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.metadata import as_name, plain_value
from ihlda_ppl.corpus.options import spelled

# In order of preference, and spelled as `column_key` leaves them.
ID_NAMES = ("id", "docid", "documentid", "textid")
LABEL_NAMES = ("label", "category", "class", "labels", "topic", "section")
TEXT_NAMES = ("text", "tokens")
OTHER_TEXT_NAMES = (
    *("texts", "content", "contents", "body", "fulltext", "document", "documents", "doc", "article"),
    *("speech", "abstract", "transcript", "message", "review", "comment", "description", "words"),
)

_LEAST_LEAD_IN_LENGTH = 3
_LEAST_WORDS_IN_PROSE = 3


@dataclass
class Table:
    """Rows as mappings from column to value. `places` says where each is, as in "line 7"."""

    name: str
    rows: Sequence[Mapping[str, Any]]
    places: Sequence[str]
    # A CSV file or a worksheet may hold numbers as text; this gives a metadata column its type.
    typed_column: Callable[[list[Any]], list[Any]] | None = None


def column_key(name: Any) -> str:
    """A column's name without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold()) or str(name).strip()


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
    columns = list(dict.fromkeys(column for row in table.rows for column in row))
    if not columns:
        raise InputError(f"{table.name} has no documents")
    text_column = _asked_column("text_column", columns, table, reading) or _find_text(columns, table, reading)
    others = [column for column in columns if column != text_column]
    id_column = _role_column("id_column", ID_NAMES, others, table, reading)
    label_column = _role_column("label_column", LABEL_NAMES, others, table, reading)
    roles = {"text_column": text_column, "id_column": id_column, "label_column": label_column}
    reading.columns = {role: column for role, column in roles.items() if column is not None}
    if reading.options.id_column == "":
        reading.columns["id_column"] = ""
    others = [column for column in others if column not in (id_column, label_column)]

    rows = table.rows
    if table.typed_column:
        typed = {column: table.typed_column([row.get(column) for row in rows]) for column in others}
        rows = [{**row, **{c: typed[c][position] for c in others}} for position, row in enumerate(rows)]

    for row, place in zip(rows, table.places, strict=True):
        place = f"{table.name}, {place}"
        if text_column not in row:
            _check_missing_text(row, text_column, place, table)
        name = None if id_column is None else as_name(row.get(id_column))
        if id_column is not None and name is None:
            raise InputError(
                f"{place} has no {id_column!r}; fill it in, or set {spelled('id_column')} to '' "
                "to number the documents"
            )
        yield Document(
            _cell_content(row.get(text_column), column_key(text_column) == "tokens", place),
            name,
            None if label_column is None else as_name(row.get(label_column)),
            {column: plain_value(row[column]) for column in others if column in row},
        )


def _check_missing_text(row: Mapping[str, Any], text_column: str, place: str, table: Table) -> None:
    """A record may leave out its text, unless the text seems to be somewhere else."""
    if table.typed_column:
        raise InputError(
            f"{place} ends before the column {text_column!r}; put quotes around text that spans lines"
        )
    names = (*TEXT_NAMES, *OTHER_TEXT_NAMES, column_key(text_column))
    if found := [column for column in row if column_key(column) in names]:
        raise InputError(f"{place} has {found[0]!r} where other documents have {text_column!r}")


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


def _matching(name: Any, columns: list[str]) -> list[str]:
    return [name] if name in columns else [c for c in columns if column_key(c) == column_key(name)]


def _asked_column(role: str, columns: list[str], table: Table, reading: Reading) -> str | None:
    """The column that the user named, or else the one that the fitted corpus had."""
    asked = getattr(reading.options, role)
    name = reading.preferred_columns.get(role) if asked is None else asked
    found = [] if name in (None, "") else _matching(name, columns)
    if asked not in (None, "") and len(found) != 1:
        raise InputError(
            f"{table.name} has no column {asked!r} for {spelled(role)}; it has {listed(columns, 20)}"
        )
    return found[0] if len(found) == 1 else None


def _named(name: str, role: str, columns: list[str], table: Table) -> str | None:
    found = [column for column in columns if column_key(column) == name]
    if len(found) > 1:
        raise InputError(f"{table.name} has the columns {listed(found)}; choose one with {spelled(role)}")
    return found[0] if found else None


def _role_column(
    role: str, names: Sequence[str], columns: list[str], table: Table, reading: Reading
) -> str | None:
    asked = getattr(reading.options, role)
    if (reading.preferred_columns.get(role) if asked is None else asked) == "":
        return None
    found = (_named(name, role, columns, table) for name in names)
    return _asked_column(role, columns, table, reading) or next(filter(None, found), None)


def _find_text(columns: list[str], table: Table, reading: Reading) -> str:
    text, tokens = (_named(name, "text_column", columns, table) for name in TEXT_NAMES)
    if tokens and any(isinstance(row.get(tokens), list | tuple | np.ndarray) for row in table.rows):
        if text:
            reading.note(f"Read the column {tokens!r}, not {text!r}; {spelled('text_column')} sets another.")
        return tokens
    if text:
        return text

    lengths = dict.fromkeys(columns, 0)
    for row in table.rows:
        for column, value in row.items():
            lengths[column] += _length(value)
    longest = max(lengths.values())
    rivals = [c for c in columns if lengths[c] and lengths[c] * _LEAST_LEAD_IN_LENGTH > longest]
    named = [column for column in rivals if column_key(column) in (*TEXT_NAMES, *OTHER_TEXT_NAMES)]
    if len(named) == 1 or (len(rivals) == 1 and (len(columns) == 1 or _is_prose(rivals[0], table))):
        column = (named or rivals)[0]
        reading.note(f"Read the text from the column {column!r}; {spelled('text_column')} sets another.")
        return column
    raise InputError(
        f"cannot tell which column of {table.name} has the text; "
        f"set {spelled('text_column')} to one of {listed(columns, 20)}"
    )


def _length(value: Any) -> int:
    """About how many characters of text a cell has."""
    if isinstance(value, list | tuple | np.ndarray):
        return sum(len(token) + 1 for token in value if isinstance(token, str))
    return len(value) if isinstance(value, str) else 0


def _is_prose(column: str, table: Table) -> bool:
    cells = [row[column] for row in table.rows if _length(row.get(column))]
    words = sum(len(cell.split(maxsplit=100) if isinstance(cell, str) else cell) for cell in cells)
    return words >= _LEAST_WORDS_IN_PROSE * len(cells) or not all(str(cell).isascii() for cell in cells)
