"""Tables, and which of their columns hold the text, the ids and the labels."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import ROW_NAMES, Reading, Table, column_key
from ihlda_ppl.corpus.values import as_name
from ihlda_ppl.read_options import spelled

# In order of preference, and spelled as `column_key` leaves them.
ID_NAMES = ("id", "docid", "documentid", "textid")
LABEL_NAMES = ("label", "category", "class", "labels", "topic", "section")
TEXT_NAMES = ("text", "tokens")
OTHER_TEXT_NAMES = (
    *("texts", "content", "contents", "body", "fulltext", "document", "documents", "doc", "article", "ab"),
    *("speech", "abstract", "transcript", "message", "review", "comment", "description", "words"),
)
KNOWN_NAMES = (*ID_NAMES, *LABEL_NAMES, *TEXT_NAMES, *OTHER_TEXT_NAMES)
WORD_NAMES = ("word", "term", "token", "feature", "lemma")
_BIBLIOGRAPHIC = re.compile(r"(cited)?references|cr|c1|authors?(fullnames)?|.*affiliations|funding.*")
NUMBER_OR_DATE = re.compile(r"\d[\d\W]*+(?:[A-Z]{1,4}\b[\d\W]*+|T[\d\W]++Z?){0,2}")
_LEAST_LEAD_IN_LENGTH = 3
_LEAST_WORDS_IN_PROSE = 3


def find_columns(
    role: str, names: Sequence[str], columns: list[str], table: Table, reading: Reading
) -> list[str]:
    """The columns that the user named, or else those that the fitted corpus had, or else one of `names`."""
    asked, fitted = reading.options.items(role), reading.preferred_columns.get(role)
    first = asked or ([fitted] if isinstance(fitted, str) else fitted or [])
    if first == [""]:
        return []
    for wanted in [first] + [[name] for name in names if not asked]:
        found = [
            [n] if n in first and n in columns else [c for c in columns if column_key(c) == column_key(n)]
            for n in wanted
        ]
        if alike := next((same for same in found if len(same) > 1), None):
            raise InputError(f"{table.name} has the columns {listed(alike)}; choose one with {spelled(role)}")
        if found and all(found):
            return [column for (column,) in found]
        if asked:
            lacking = wanted[found.index([])]
            raise InputError(
                f"{table.name} has no column {lacking!r} for {spelled(role)}; it has {listed(columns, 20)}"
            )
    return []


def find_column(
    role: str, names: Sequence[str], columns: list[str], table: Table, reading: Reading
) -> str | None:
    return next(iter(find_columns(role, names, columns, table, reading)), None)


def find_ids(columns: list[str], table: Table, reading: Reading) -> str | None:
    """A column that was only guessed is passed over unless it names every row once."""
    column = find_column("id_column", (*ID_NAMES, ROW_NAMES), columns, table, reading)
    if column is None or reading.options.id_column:
        return column
    counts = Counter(as_name(row.get(column)) for row in table.rows)
    if not (faults := [name for name, count in counts.items() if name is None or count > 1]):
        return column
    fault, name = ("has empty cells", "") if faults[0] is None else ("repeats", f" {listed(faults[:1])}")
    reading.note(
        f"Numbered the documents, as the column {column!r} {fault}",
        name,
        f"; {spelled('id_column')} sets another.",
    )
    return None


def find_text(columns: list[str], table: Table, reading: Reading) -> list[str]:
    """`tokens` if it holds lists, else `text`, else the column with clearly the most prose."""
    tokens = [c for c in columns if column_key(c) == "tokens" and any(_is_list(r.get(c)) for r in table.rows)]
    if found := find_columns("text_column", ["tokens"] * bool(tokens) + ["text"], columns, table, reading):
        if found == tokens and not reading.options.text_column and "text" in map(column_key, columns):
            reading.note(
                f"Read the column {found[0]!r}, not the text; {spelled('text_column')} sets another."
            )
        return found
    cells = {
        column: [text for row in table.rows if (text := _text(row.get(column)))]
        for column in columns
        if len(columns) == 1 or not _BIBLIOGRAPHIC.fullmatch(column_key(column))
    }
    lengths = {
        column: sum(len(text) for text in texts if not NUMBER_OR_DATE.fullmatch(text))
        for column, texts in cells.items()
    }
    rivals = [c for c in cells if lengths[c] * _LEAST_LEAD_IN_LENGTH > max(lengths.values())]
    prose = [column for column in rivals if len(columns) == 1 or _is_prose(cells[column])]
    named = [column for column in rivals if column_key(column) in (*TEXT_NAMES, *OTHER_TEXT_NAMES)]
    is_word_a_row = not set(named) & set(prose) and any(column_key(c) in WORD_NAMES for c in columns)
    if len(found := named if len(named) == 1 and not is_word_a_row else prose) != 1:
        return []
    reading.note(f"Read the text from the column {found[0]!r}; {spelled('text_column')} sets another.")
    return found


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _text(value: Any) -> str:
    return " ".join(part for part in (value if _is_list(value) else [value]) if isinstance(part, str))


def _is_prose(texts: list[str]) -> bool:
    words = sum(len(text.split(maxsplit=100)) for text in texts)
    return words >= _LEAST_WORDS_IN_PROSE * len(texts) or not all(map(str.isascii, texts))
