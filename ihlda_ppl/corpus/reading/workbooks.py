"""Tables from Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Reading, Table
from ihlda_ppl.corpus.reading.files import checked_zip, one_line
from ihlda_ppl.corpus.reading.tables import Row, find_header, grid_table, known_names, rows_with_data
from ihlda_ppl.read_options import spelled

_LONGEST_CELL = 32_767
_MERGED_RANGE = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_workbook(data: bytes, path: Path, reading: Reading) -> Table:
    name = str(path)
    checked_zip(data, path, reading)  # a workbook is a zip archive, under the same limits
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            with closing(_open(data, data_only=True)) as book, closing(_open(data, data_only=False)) as raw:
                title, rows = _choose_sheet(book, name, reading)
                _check_formulas(book[title], raw[title], name)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever the zip and XML parsers raise
        raise InputError(f"{name} is damaged or not an xlsx workbook: {one_line(error)}") from error
    if any(isinstance(cell, str) and len(cell) == _LONGEST_CELL for row in rows for cell in row.cells):
        reading.note(
            f"Some cells are at Excel's limit of {_LONGEST_CELL:,} characters, and may be cut short."
        )
    if any(isinstance(cell, Decimal) for row in rows for cell in row.cells):
        reading.note(
            "Excel keeps only 15 digits of a number, so longer ones end in zeros; store ids as text."
        )
    return grid_table(rows, name, reading, delimiter=None)


def _open(data: bytes, *, data_only: bool) -> Any:
    book = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=data_only, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs write wrong ones, which would hide rows
    return book


def _choose_sheet(book: Any, name: str, reading: Reading) -> tuple[str, list[Row]]:
    options = reading.options
    if options.sheet is not None:
        for sheet in book.worksheets:
            if sheet.title.casefold() == options.sheet.casefold():
                return sheet.title, list(rows_with_data(_cells(sheet)))
        raise InputError(f"{name} has no sheet {options.sheet!r}; it has {listed(book.sheetnames)}")
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    sheets = {sheet.title: rows for sheet in visible if (rows := list(rows_with_data(_cells(sheet))))}
    if not sheets:
        raise InputError(f"{name} has no documents")
    if len(sheets) == 1:
        return sheets.popitem()
    headers = {title: rows[find_header(rows, options)] for title, rows in sheets.items()}
    tables = [title for title, header in headers.items() if known_names(header.cells, options)]
    tables = tables or [title for title, header in headers.items() if header.filled > 1]
    if len(tables) != 1:
        raise InputError(
            f"{name} has data in the sheets {listed(sheets)}; choose one with {spelled('sheet')}"
        )
    reading.note(
        f"Read the sheet {tables[0]!r}", f" of {listed(sheets)}", f"; {spelled('sheet')} sets another."
    )
    return tables[0], sheets[tables[0]]


def _cells(sheet: Any) -> Iterator[tuple[str, list[Any]]]:
    """A cell that is merged down several rows gives its value to each."""
    merged_down = _merged_down(sheet)
    carried: dict[int, tuple[Any, int]] = {}
    for number, cells in enumerate(sheet.iter_rows(), 1):
        values = [_value(cell) for cell in cells]
        while values and values[-1] is None:
            values.pop()
        carried = {column: held for column, held in carried.items() if number <= held[1]}
        for column, (value, _) in carried.items() if values else ():
            values += [None] * (column + 1 - len(values))
            values[column] = value
        for column, value in enumerate(values):
            if (number, column) in merged_down:
                carried[column] = value, merged_down[number, column]
        yield f"row {number}", values


def _merged_down(sheet: Any) -> dict[tuple[int, int], int]:
    """The last row of each merged range, by its first cell. Streaming openpyxl has no public list of them."""
    with sheet._get_source() as source:
        ranges = [range_boundaries(found.decode()) for found in _MERGED_RANGE.findall(source.read())]
    return {(top, left - 1): bottom for left, top, _, bottom in ranges if bottom > top}


def _value(cell: Any) -> Any:
    if cell.value is None or cell.data_type == "e":
        return None
    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # shown as 007
    if isinstance(cell.value, float) and 1e15 <= abs(cell.value) < 1e40:
        return Decimal(int(Decimal(f"{cell.value:.15g}")))  # the digits that the sheet shows
    return cell.value


def _check_formulas(computed: Any, raw: Any, name: str) -> None:
    """A workbook that a script wrote has formulas without their results, which would read as empty."""
    if not any(cell.data_type == "f" for row in raw.iter_rows() for cell in row):
        return
    for computed_row, raw_row in zip(computed.iter_rows(), raw.iter_rows(), strict=True):
        for result, cell in zip(computed_row, raw_row, strict=True):
            if cell.data_type == "f" and result.value is None and result.data_type == "n":
                raise InputError(
                    f"{name}, cell {cell.coordinate} is a formula with no saved result; "
                    "open and save the workbook in a spreadsheet program"
                )
