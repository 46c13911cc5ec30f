"""Tables from grids of cells, from CSV, Parquet and Stata files, and from DataFrames."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import dropwhile, islice, pairwise, zip_longest
from pathlib import Path, PurePath
from statistics import mode
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.documents import Reading, Table, column_key
from ihlda_ppl.corpus.reading.columns import KNOWN_NAMES, NUMBER_OR_DATE
from ihlda_ppl.corpus.reading.files import check_unpacked_size, one_line
from ihlda_ppl.read_options import ReadOptions, spelled

# Grids of cells, as a CSV file or a worksheet has: which of their rows are the header

ROWS_TO_SAMPLE = 50
_MOST_WORDS_IN_NAME = 3
_SURVEY_HEADING = re.compile(r'\{"ImportId":|Open-Ended Response$')


class Row(NamedTuple):
    """A row that is not blank. Empty cells are None."""

    place: str
    cells: list[Any]
    filled: int


def rows_with_data(rows: Iterable[tuple[str, Iterable[Any]]]) -> Iterator[Row]:
    for place, cells in rows:
        cells = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]
        if filled := len(cells) - cells.count(None):
            yield Row(place, cells, filled)


def known_names(cells: list[Any], options: ReadOptions) -> int:
    """How many of the cells are names that a corpus's columns go by."""
    asked = (*options.items("text_column"), options.id_column, options.label_column)
    names = {*KNOWN_NAMES, *map(column_key, filter(None, asked))}
    return len(names & {column_key(cell[:500]) for cell in cells if isinstance(cell, str)})


def find_header(rows: list[Row], options: ReadOptions) -> int:
    """The first row with known names, or else the first wide one. A title is narrower than its table."""
    rows = rows[:ROWS_TO_SAMPLE]
    has_corner = any(row.cells[0] for row in rows)  # a column of row names may have no heading
    widths = [
        filled + (has_corner and cells[0] is None and cells[1] is not None) for _, cells, filled in rows
    ]
    usual = mode(reversed(widths))
    for n, row in enumerate(rows):
        stands_out = widths[n] > max([1, *widths[:n]]) or (usual == 1 and n < 5)
        if known_names(row.cells, options) > (0 if stands_out else 1):
            return n
    wide = [n for n, width in enumerate(widths) if width >= min(usual, max(2, usual / 2))]
    return next(
        (m for m, n in pairwise(wide) if widths[n] <= widths[m] or _looks_like_data(rows[n:])), wide[-1]
    )


def _looks_like_data(rows: list[Row]) -> bool:
    """Whether the first row has a sentence or a cell like those below it, and no name above numbers."""
    columns = [(name, below) for name, *below in _columns(rows) if name]
    return not any(_are_numbers(below) and not _are_numbers([name]) for name, below in columns) and any(
        _is_sentence(name) or not any(map(str.isalpha, name)) or _shape(name) in map(_shape, below)
        for name, below in columns
    )


def _count_extra_headers(header: Row, body: list[Row]) -> int:
    """Survey tools put one or two more rows of headings under the header, which may be mostly empty."""
    marked = [n for n, row in enumerate(body[:2], 1) if any(_SURVEY_HEADING.match(str(c)) for c in row.cells)]
    if marked or len(body) < 2:
        return max(marked, default=0)
    columns = list(_columns(body))
    cells = [column[0] for column in columns]
    n_repeats = sum(column_key(c) == column_key(name) for c, name in zip(cells, header.cells, strict=False))
    # An answer starts with its number or its time, and has other numbers too.
    above_numbers = [cell for cell, *below in columns if _are_numbers(below)]
    lacks_numbers = len(above_numbers) > 1 and not any(c == "NA" or _are_numbers([c]) for c in above_numbers)
    is_heading = all(above_numbers) or not any(map(_is_sentence, cells))
    return int(n_repeats > 1 or (_are_numbers(columns[0][1:]) and lacks_numbers and is_heading))


def _columns(rows: list[Row]) -> Iterator[tuple[str, ...]]:
    sample = (["" if cell is None else str(cell) for cell in row.cells] for row in rows[:ROWS_TO_SAMPLE])
    return zip_longest(*sample, fillvalue="")


def _are_numbers(texts: Sequence[str]) -> bool:
    return bool(texts) and all(map(NUMBER_OR_DATE.fullmatch, texts))


def _is_sentence(text: str) -> bool:
    return len(text.split()) > _MOST_WORDS_IN_NAME and not text.endswith("?")


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", text)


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
        if not known_names(header.cells, reading.options) and _looks_like_data([header, *rows]):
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
    if n_extra := _count_extra_headers(header, rows):
        reading.note(f"Skipped more headings in {name}, {' and '.join(row.place for row in rows[:n_extra])}.")
    if not rows:
        raise InputError(f"{name} has a header but no documents")
    names = ["" if cell is None else " ".join(str(cell).split()) for cell in header.cells]
    while not names[-1] and not n_extra:
        names.pop()
    return names, rows[n_extra:]


# CSV and TSV files, and R's `write.table`

_DELIMITERS = ",;\t|"
_NONE = "\0"  # for a single column, whose text may hold any of the others unquoted
_EXCEL_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)', re.IGNORECASE)
_EXCEL_TEXT = re.compile(r'="([^"]*)"')  # how exports keep the zeros of 007
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_QUOTED_NAMES = re.compile(r"""\s*+(["'])[^"'\n]*+\1(?:\n\1[^"'\n]*+\1)?([ ,;\t|])\1""")


def read_delimited(text: str, name: str, usual: str, reading: Reading) -> Table:
    options = reading.options
    delimiter = "\t" if options.delimiter in ("\\t", "tab") else options.delimiter
    if declared := _EXCEL_DELIMITER_LINE.match(text):
        delimiter, text = delimiter or declared[1], text[declared.end() :]
    quote = options.quote or '"'
    if quoted := _QUOTED_NAMES.match(text):
        quote, delimiter = options.quote or quoted[1], delimiter or quoted[2]
        text = _as_plain_csv(text, quoted[2], quote)
    fits = {
        d: (*_fit(text, d, quote, options), d == usual) for d in ("" if delimiter else _DELIMITERS + _NONE)
    }
    delimiter = delimiter or max(fits, key=fits.__getitem__)
    if delimiter not in (usual, _NONE, options.delimiter):
        reading.note(f"Took {delimiter!r} to part the cells of {name}; {spelled('delimiter')} sets another.")
    cells = (delimiter == "\t" and _plain_tab_cells(text)) or _cells(text, delimiter, quote, name)
    rows = list(rows_with_data(cells))
    is_one_short = quoted and rows and {len(row.cells) for row in rows[1:]} == {len(rows[0].cells) + 1}
    if is_one_short and _looks_like_data(rows[1:]):
        rows[0].cells.insert(0, None)  # write.table gives the row names no heading
    return grid_table(rows, name, reading, delimiter=delimiter)


def _as_plain_csv(text: str, delimiter: str, quote: str) -> str:
    """R quotes all text, so its bare NA is a missing value. Between spaces it escapes with a backslash."""
    quoted_or_missing = rf"({quote}[^{quote}]*+{quote})|(?<=[\n{delimiter}])NA(?=[\n{delimiter}]|$)"
    text = text.replace('\\"', '""') if delimiter == " " else text
    return re.sub(quoted_or_missing, lambda found: found[1] or quote * 2, text)


def is_table(text: str, options: ReadOptions) -> bool:
    """Whether a `.txt` file has quoted or known column names, or the same tabs in every line."""
    for delimiter in _DELIMITERS:
        rows = _sample(text, delimiter, '"')
        _, cells, filled = rows[find_header(rows[:5], options)]
        is_short = all(len(cell.split()) <= 3 for cell in cells if cell)
        is_named = is_short and known_names(cells, options) > (0 if delimiter == "\t" else 1)
        is_even = len(rows) > 1 and all(len(row.cells) == len(cells) and row.cells[0] for row in rows[1:])
        if (filled > 1 and is_named) or (delimiter == "\t" and is_even and rows[1].filled > 1):
            return True
    return bool(_QUOTED_NAMES.match(text))


def _fit(text: str, delimiter: str, quote: str, options: ReadOptions) -> tuple[int, float]:
    """How many known names a delimiter gives the header, and the share of rows that are as long."""
    rows = _sample(text, delimiter, quote)
    body = rows[0 if options.no_header else find_header(rows, options) :]
    known = 0 if options.no_header else known_names(body[0].cells, options)
    if len(body[0].cells) == 1:
        return (known, 0.5) if delimiter == _NONE else (0, 0)
    # Rows above the header count against it, or any comma in one column of prose would make a table.
    agreeing = sum(len(row.cells) == len(body[0].cells) for row in body) / len(rows)
    return known, max(agreeing, 0.51 if known else 0)


def _sample(text: str, delimiter: str, quote: str) -> list[Row]:
    rows = rows_with_data(_cells(text, delimiter, quote, None))
    return list(islice(rows, ROWS_TO_SAMPLE)) or [Row("", [""], 1)]


def _cells(text: str, delimiter: str, quote: str, name: str | None) -> Iterator[tuple[str, list[str]]]:
    """Quotes must be in order only if there is a `name` to report them under."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # global, so it is only ever raised
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    reader = csv.reader(
        lines, delimiter=delimiter, quotechar=quote, skipinitialspace=delimiter != " ", strict=bool(name)
    )
    line = 1
    try:
        for cells in reader:
            yield f"line {line}", [m[1] if (m := _EXCEL_TEXT.fullmatch(cell)) else cell for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        advice = 'a cell with quotes is written "like ""this"""'
        raise InputError(f"{name}, line {line} has a stray or unclosed quote; {advice}") from error


def _plain_tab_cells(text: str) -> list[tuple[str, list[str]]]:
    """Many TSV files have one row a line and no quoting, so that an opening quote is only text."""
    rows = {f"line {n}": line.split("\t") for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    widths = set(dropwhile(lambda width: width == 1, map(len, rows.values())))
    opened = (cell for cells in rows.values() for cell in cells if cell.lstrip().startswith('"'))
    if len(widths) != 1 or all(map(_QUOTED.fullmatch, opened)):
        return []
    return [(place, list(map(_unquoted, cells))) for place, cells in rows.items()]


def _unquoted(cell: str) -> str:
    return found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell


# Parquet, Stata and DataFrames

_ROWS_AT_A_TIME = 64


def read_parquet(parts: Iterable[tuple[PurePath, bytes]], path: Path, reading: Reading) -> pd.DataFrame:
    """The parts of one table, by their paths within it. A folder such as year=2020 stands for a column."""
    frames = []
    for name, data in parts:
        keys = dict(folder.split("=", 1) for folder in name.parent.parts if "=" in folder)
        frames.append(_read_part(data, path / name, reading).assign(**keys))
    return pd.concat(frames)


def _read_part(data: bytes, path: Path, reading: Reading) -> pd.DataFrame:
    try:
        file = ParquetFile(pa.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(sum(group.total_byte_size for group in groups), path, reading)
        # The declared size counts a repeated value once, so the real size is watched too. Categories
        # stay shared, so only their codes count.
        batches = []
        for batch in file.iter_batches(_ROWS_AT_A_TIME):
            batch.validate(full=True)
            reading.bytes_of_documents += sum(
                getattr(column, "indices", column).nbytes for column in batch.columns
            )
            check_unpacked_size(reading.bytes_of_documents, path, reading)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        for place, column in enumerate(table.schema):
            if column.type in (pa.binary(), pa.large_binary()):  # as older programs store text
                with suppress(pa.ArrowInvalid):
                    table = table.set_column(place, column.name, table[place].cast(pa.large_string()))
        return table.to_pandas(integer_object_nulls=True, maps_as_pydicts="lossy")
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or not a Parquet file: {one_line(error)}") from error


def read_stata(data: bytes, path: Path, reading: Reading) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", False):
            frame = pd.read_stata(BytesIO(data))
    except Exception as error:  # pandas passes on whatever a bad byte causes
        raise InputError(f"cannot read {path} as a Stata file: {one_line(error)}") from error
    # The file holds a long text once, however many rows have it, and so do Python's strings until now.
    check_unpacked_size(frame.memory_usage(deep=True).sum(), path, reading)
    return frame


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"{name} has columns of the same name: {listed(frame.columns, 20)}")
    for column in frame.select_dtypes("float32"):  # or 0.1 would be 0.10000000149
        frame[column] = frame[column].to_numpy("float32", na_value=float("nan")).astype(str).astype(float)
    levels = {str(column): values.dtype for column, values in frame.select_dtypes("category").items()}
    return Table(name, frame.to_dict("records"), [f"row {n}" for n in range(len(frame))], levels=levels)
