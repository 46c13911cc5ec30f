"""Which rows of a CSV file or a worksheet are its header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from statistics import mode
from typing import Any, NamedTuple

from ihlda_ppl.corpus.options import ReadOptions
from ihlda_ppl.corpus.readers.columns import KNOWN_NAMES, NUMBER_OR_DATE, column_key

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
    asked = (options.text_column, options.id_column, options.label_column)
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
        (m for m, n in pairwise(wide) if widths[n] <= widths[m] or looks_like_data(rows[n:])), wide[-1]
    )


def looks_like_data(rows: list[Row]) -> bool:
    """Whether the first row has a sentence or a cell like those below it, and no name above numbers."""
    columns = [(name, below) for name, *below in _columns(rows) if name]
    return not any(_are_numbers(below) and not _are_numbers([name]) for name, below in columns) and any(
        _is_sentence(name) or not any(map(str.isalpha, name)) or _shape(name) in map(_shape, below)
        for name, below in columns
    )


def count_extra_headers(header: Row, body: list[Row]) -> int:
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
