"""From a grid of cells, as a CSV file or a worksheet has, to a table: the header and the cells' types."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.options import ReadOptions, spelled
from ihlda_ppl.corpus.readers.records import (
    ID_NAMES,
    LABEL_NAMES,
    OTHER_TEXT_NAMES,
    TEXT_NAMES,
    Table,
    column_key,
)

ROWS_TO_SAMPLE = 50
_LONGEST_NAME = 500
_MOST_WORDS_IN_NAME = 3
_MISSING_NUMBERS = (None, "NA", "N/A", "NaN", "nan", "NULL", "null", "#N/A")


class Row(NamedTuple):
    """A row that is not blank. Empty cells are None."""

    place: str
    cells: list[Any]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count(None)


def rows_with_data(rows: Iterable[tuple[str, Iterable[Any]]]) -> Iterable[Row]:
    for place, cells in rows:
        row = Row(place, [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells])
        if row.filled:
            yield row


def known_names(row: Row, options: ReadOptions) -> int:
    """How many of the row's cells are names that a corpus's columns go by."""
    asked = (options.text_column, options.id_column, options.label_column)
    names = {*TEXT_NAMES, *OTHER_TEXT_NAMES, *ID_NAMES, *LABEL_NAMES, *map(column_key, filter(None, asked))}
    return len(names & {column_key(c) for c in row.cells if isinstance(c, str) and len(c) < _LONGEST_NAME})


def find_header(rows: list[Row], options: ReadOptions) -> int:
    """The position of the header. Rows above it are a title or remarks, and so narrower than the table."""
    rows = rows[:ROWS_TO_SAMPLE]
    width = Counter(row.filled for row in reversed(rows)).most_common(1)[0][0]
    widest_above = 0
    for position, row in enumerate(rows):
        known = known_names(row, options)
        stands_out = row.filled > max(widest_above, 1) or (width == 1 and position < 5)
        if known > 1 or (known and stands_out):
            return position
        widest_above = max(widest_above, row.filled)
    return next(p for p, row in enumerate(rows) if row.filled >= min(width, max(2, width - 1)))


def grid_table(rows: list[Row], name: str, reading: Reading, *, delimited: bool) -> Table:
    """In a `delimited` file, a row of the wrong length means that text has spilled out of its cell."""
    if not rows:
        raise InputError(f"{name} has no documents")
    if reading.options.no_header:
        width = len(rows[0].cells) if delimited else max(len(row.cells) for row in rows)
        header = [str(number + 1) for number in range(width)]
    else:
        header, rows = _split_header(rows, name, reading)
    if delimited:
        for row in rows:
            _check_length(row, len(header), name)
    else:
        header += [""] * (max(len(row.cells) for row in rows) - len(header))
    used = {index for row in rows for index, cell in enumerate(row.cells) if cell is not None}
    columns = _column_names(header, used, name, reading.options)
    records = [
        {
            column: row.cells[index] if index < len(row.cells) else None
            for index, column in columns.items()
            if index < len(row.cells) or not delimited
        }
        for row in rows
    ]
    return Table(name, records, [row.place for row in rows], _typed_column)


def _split_header(rows: list[Row], name: str, reading: Reading) -> tuple[list[str], list[Row]]:
    position = find_header(rows, reading.options)
    header, body = rows[position], rows[position + 1 :]
    if not known_names(header, reading.options) and _looks_like_data(header, body):
        raise InputError(
            f"{name}, {header.place} looks like a document, not a header: "
            f"{listed(filter(None, header.cells), 3)}; "
            f"set {spelled('no_header')} if so, or else name the {spelled('text_column')}"
        )
    if position:
        reading.note(f"Skipped what stands above the header, which is {header.place}.")
    documents = [row for row in body if row.cells != header.cells]  # joined files repeat their header
    if len(documents) < len(body):
        reading.note("Skipped repeats of the header.")
    if not documents:
        raise InputError(f"{name} has a header but no documents")
    names = ["" if cell is None else " ".join(str(cell).split()) for cell in header.cells]
    while not names[-1]:
        names.pop()
    return names, documents


def _looks_like_data(header: Row, body: list[Row]) -> bool:
    def is_data(index: int, cell: Any) -> bool:
        return (
            len(str(cell).split()) > _MOST_WORDS_IN_NAME
            or not any(map(str.isalpha, str(cell)))
            or any(row.cells[index : index + 1] == [cell] and row.cells != header.cells for row in body)
        )

    return any(is_data(index, cell) for index, cell in enumerate(header.cells) if cell is not None)


def _check_length(row: Row, width: int, name: str) -> None:
    if any(cell is not None for cell in row.cells[width:]):
        raise InputError(
            f"{name}, {row.place} has {len(row.cells)} cells where the table has {width}; "
            f"put quotes around text that contains the delimiter, or set the {spelled('delimiter')}"
        )
    if len(row.cells) == 1 < width:
        raise InputError(
            f"{name}, {row.place} has 1 cell where the table has {width}: {listed(row.cells)}; "
            "put quotes around text that spans lines, or delete the line"
        )


def _column_names(header: list[str], used: set[int], name: str, options: ReadOptions) -> dict[int, str]:
    columns: dict[str, int] = {}
    for index, column in enumerate(header):
        if column in columns and known_names(Row("", [column]), options):
            raise InputError(f"{name} has two columns named {column!r}; rename one")
        if column or index in used:
            columns[column if column and column not in columns else f"{column or 'column'} {index + 1}"] = (
                index
            )
    return {index: column for column, index in columns.items()}


def _typed_column(cells: list[Any]) -> list[Any]:
    """Numbers or truth values, if every cell is one and would be written back the same: 007 stays text."""
    texts = [None if cell in _MISSING_NUMBERS else str(cell) for cell in cells]
    if not (present := set(filter(None, texts))):
        return cells
    if all(text.lower() in ("true", "false") for text in present):
        return [text and text.lower() == "true" for text in texts]
    numbers = {text: _number(text) for text in present}
    return cells if None in numbers.values() else [text and numbers[text] for text in texts]


def _number(text: str) -> int | float | None:
    try:
        number = float(text) if "." in text else int(text)
    except ValueError:
        return None
    if str(number) != text:
        return None
    return int(number) if text.endswith(".0") else number  # pandas writes 2004.0 in a column with gaps
