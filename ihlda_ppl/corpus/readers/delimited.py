"""Tables from CSV and TSV files."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.options import ReadOptions, spelled
from ihlda_ppl.corpus.readers.grids import (
    ROWS_TO_SAMPLE,
    Row,
    find_header,
    grid_table,
    known_names,
    rows_with_data,
)
from ihlda_ppl.corpus.readers.records import Table

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\0"  # for a single column, whose text may hold any of the others unquoted
_EXCEL_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)', re.IGNORECASE)
_EXCEL_TEXT = re.compile(r'="([^"]*)"')  # how exports keep the zeros of 007
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')


def read_delimited(text: str, name: str, usual_delimiter: str, reading: Reading) -> Table:
    delimiter = _asked_delimiter(reading.options)
    if declared := _EXCEL_DELIMITER_LINE.match(text):
        delimiter, text = delimiter or declared[1], text[declared.end() :]
    delimiter = delimiter or _find_delimiter(text, usual_delimiter, reading.options)
    if delimiter == "\t" and (cells := _plain_tab_cells(text)):
        rows = list(rows_with_data(cells))
    else:
        rows = list(rows_with_data(_cells(text, delimiter, name, strict=True)))
    return grid_table(rows, name, reading, delimited=True)


def has_table_header(text: str, options: ReadOptions) -> bool:
    """Whether a `.txt` file is really a table, which is how Excel saves tab-separated text."""
    for delimiter in _DELIMITERS:
        if rows := _sample(text, delimiter)[:5]:
            header = rows[find_header(rows, options)]
            if header.filled > 1 and known_names(header, options) >= (1 if delimiter == "\t" else 2):
                return all(len(cell.split()) <= 3 for cell in header.cells if cell)
    return False


def _asked_delimiter(options: ReadOptions) -> str | None:
    delimiter = "\t" if options.delimiter in ("\\t", "tab") else options.delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"{spelled('delimiter')} must be one character or 'tab', not {delimiter!r}")
    return delimiter


def _find_delimiter(text: str, usual: str, options: ReadOptions) -> str:
    """The delimiter that gives a header with known names, or else the most rows as long as the header."""

    def fit(delimiter: str) -> tuple[int, float, bool]:
        if not (rows := _sample(text, delimiter)):
            return 0, 0, False
        position = 0 if options.no_header else find_header(rows, options)
        header, body = rows[position], rows[position:]
        known = 0 if options.no_header else known_names(header, options)
        if delimiter == _NO_DELIMITER:
            return known, 0.5, False
        if len(header.cells) == 1:
            return 0, 0, False
        # Rows above the header count against it, or any comma in one column of prose would make a table.
        agreeing = sum(len(row.cells) == len(header.cells) for row in body) / len(rows)
        return known, max(agreeing, 0.51 if known else 0), delimiter == usual

    return max(_DELIMITERS + _NO_DELIMITER, key=fit)


def _sample(text: str, delimiter: str) -> list[Row]:
    return list(islice(rows_with_data(_cells(text, delimiter, "", strict=False)), ROWS_TO_SAMPLE))


def _cells(text: str, delimiter: str, name: str, *, strict: bool) -> Iterator[tuple[str, list[str]]]:
    # The limit is global. It is only ever raised: the default refuses cells of 128 kB.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict)
    line = 1
    try:
        for cells in reader:
            yield f"line {line}", [m[1] if (m := _EXCEL_TEXT.fullmatch(cell)) else cell for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line} has a stray or unclosed quote; "
            'a cell with quotes is written "like ""this"""'
        ) from error


def _plain_tab_cells(text: str) -> list[tuple[str, list[str]]] | None:
    """Many TSV files have one row a line and no quoting, so that an opening quote is only text."""
    rows = [(f"line {n}", line.split("\t")) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    widths = [len(cells) for _, cells in rows]
    titles = next((position for position, width in enumerate(widths) if width > 1), 0)
    if len(set(widths[titles:])) != 1 or not any(_is_stray_quote(c) for _, cells in rows for c in cells):
        return None
    return [
        (place, [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells])
        for place, cells in rows
    ]


def _is_stray_quote(cell: str) -> bool:
    return cell.lstrip().startswith('"') and not _QUOTED.fullmatch(cell)
