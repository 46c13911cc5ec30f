"""From a grid of cells, as a CSV file or a worksheet has, to a table."""

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.options import spelled
from ihlda_ppl.corpus.readers.columns import Table
from ihlda_ppl.corpus.readers.headers import (
    Row,
    count_extra_headers,
    find_header,
    known_names,
    looks_like_data,
)


def grid_table(rows: list[Row], name: str, reading: Reading, *, delimiter: str | None) -> Table:
    """With a `delimiter`, a row of the wrong length means that text has spilled out of its cell."""
    if not rows:
        raise InputError(f"{name} has no documents")
    width, doubt = len(rows[0].cells) if delimiter else max(len(row.cells) for row in rows), None
    names = [str(number + 1) for number in range(width)]
    if not reading.options.no_header:
        if position := find_header(rows, reading.options):
            reading.note(f"Skipped what stands above the header of {name}, which is {rows[position].place}.")
        header = rows[position]
        names, rows = _take_header(header, rows[position + 1 :], name, reading)
        if not known_names(header.cells, reading.options) and looks_like_data([header, *rows]):
            doubt = (
                f"{name}, {header.place} looks like a document, not a header: "
                f"{listed(filter(None, header.cells), 3)}; if so, set {spelled('no_header')}, and any "
                f"{spelled('label_column')} by its number; if not, name the {spelled('text_column')}"
            )
    for place, cells, _ in rows if delimiter else ():
        if any(cell is not None for cell in cells[len(names) :]) or len(cells) == 1 < len(names):
            raise InputError(
                f"{name}, {place} has {counted(len(cells), 'cell')} where the table has {len(names)}; quote "
                f"text that spans cells or lines, or set the {spelled('delimiter')} or {spelled('quote')}"
            )
    used = {index for row in rows for index, cell in enumerate(row.cells) if cell is not None}
    columns: dict[str, int] = {}
    for index, column in enumerate(names + [""] * (max(used) + 1 - len(names))):
        if column in columns and known_names([column], reading.options):
            raise InputError(f"{name} has two columns named {column!r}; rename one")
        if column or index in used:
            columns[column if column and column not in columns else f"{column or 'column'} {index + 1}"] = (
                index
            )
    at = {index: column for column, index in columns.items()}
    records = [{at[index]: cell for index, cell in enumerate(row.cells) if index in at} for row in rows]
    records[0] = records[0] if delimiter else dict.fromkeys(columns) | records[0]  # every column, in order
    return Table(name, records, [row.place for row in rows], True, delimiter, doubt)


def _take_header(header: Row, body: list[Row], name: str, reading: Reading) -> tuple[list[str], list[Row]]:
    rows = [row for row in body if row.cells != header.cells]  # joined files repeat their header
    if len(rows) < len(body):
        reading.note(f"Skipped repeats of the header of {name}.")
    if n_extra := count_extra_headers(header, rows):
        reading.note(f"Skipped more headings in {name}, {' and '.join(row.place for row in rows[:n_extra])}.")
    if not rows:
        raise InputError(f"{name} has a header but no documents")
    names = ["" if cell is None else " ".join(str(cell).split()) for cell in header.cells]
    while not names[-1] and not n_extra:
        names.pop()
    return names, rows[n_extra:]
