"""Metadata from outside the documents: a table that is joined by a key, and the names of files.

In a join, row numbers and positions are the last resort.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import regex

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.documents import DOCUMENT_SUFFIX, POSITION, ROW_NAMES, Reading, Table, column_named
from ihlda_ppl.corpus.metadata.dates import read_dates
from ihlda_ppl.corpus.metadata.types import Column
from ihlda_ppl.corpus.values import as_name
from ihlda_ppl.read_options import spelled

_ONLY_A_KEY = re.compile(
    r"(doc|document|text|file)?(id|name|path)|doc|document|text|file|index|column1|unnamed0"
)
_MOST_NAMED = 20
_OPTION = spelled("metadata_on")

Finder = Callable[[list[Any]], list[int | None]]


class Match(NamedTuple):
    """The table's `key` columns, each document's row, and pairs of rows with the same key."""

    key: tuple[str, ...]
    rows: list[int | None]
    repeats: list[tuple[int, int]]
    is_by_id: bool = False

    @property
    def reach(self) -> int:
        return len(self.rows) - self.rows.count(None)

    def contradicts(self, other: "Match") -> bool:
        return any(
            None not in rows and rows[0] != rows[1] for rows in zip(self.rows, other.rows, strict=True)
        )


@dataclass
class Join:
    """`own` has the documents' columns as they were typed, those of their ids and labels included."""

    ids: list[str]
    has_ids: bool
    own: dict[str, list[Any]]
    table: Table
    reading: Reading

    def columns(self, taken: set[str]) -> tuple[dict[str, Column], list[int | None]]:
        """The columns to add, and each document's row. Notes name the rows and documents left over."""
        table, note, match = self.table, self.reading.note, self._match()
        if conflicts := self._conflicts(match):
            places = " and ".join(table.places[row] for row in conflicts[0])
            raise InputError(
                f"{table.name} has rows that differ for {self._keys(match, [a for a, _ in conflicts])}, "
                f"first in {places}; keep one of each, or set {_OPTION}"
            )
        if repeated := self._keys(match, [row for row, _ in match.repeats]):
            note(f"{table.name} repeats the same row", f" for {repeated}", ".")
        if unused := sorted(set(range(len(table.rows))) - {*match.rows, *(b for _, b in match.repeats)}):
            rows = counted(len(unused), "row")
            note(f"No document matches {rows} of {table.name}", f": {self._keys(match, unused)}", ".")
        if missing := [name for name, row in zip(self.ids, match.rows, strict=True) if row is None]:
            start = f"{table.name} has no row for {counted(len(missing), 'document')}"
            note(f"{start}, which get missing values", f": {listed(missing, _MOST_NAMED)}", ".")
        added = {}
        for column, cells in table.cells.items():
            is_key = column in match.key and (_is_only_a_key(column) or column_named(self.own, column))
            if is_key or self._is_row_numbers(column):
                continue
            name = column
            while name in taken or (name != column and name in table.cells):
                name += "_metadata"
            if name != column:
                note(f"The documents have a column {column!r}, so that of {table.name} is {name!r}.")
            added[name] = Column(cells, table.delimiter, table.levels.get(column), match.rows)
        return added, match.rows

    def _match(self) -> Match:
        options, table = self.reading.options, self.table
        if options.items("metadata_on") == [POSITION]:
            return self._in_order()
        if not (options.metadata_on or options.metadata_id_column):
            return self._find()
        pairs = [self._named(entry) for entry in options.items("metadata_on") or [""]]
        is_by_id = len(pairs) == 1 and pairs[0][0] in ("", self.reading.columns.get("id_column"))
        match = self._by_id(pairs[0][1]) if is_by_id else self._by_columns(pairs)
        if not match.reach:
            examples = self.own.get(pairs[0][0], self.ids)
            raise InputError(
                f"no value in {listed(match.key)} of {table.name} is like {listed(examples[:3])}"
            )
        return match

    def _named(self, entry: str) -> tuple[str, str]:
        """The documents' column and the table's, from "author" or "author=name". "" stands for the ids."""
        own, _, other = (entry, "", "") if entry in self.own else entry.partition("=")
        asked = other or self.reading.options.metadata_id_column or own
        if (column := column_named(self.table.cells, asked)) is None:
            raise InputError(
                f"{self.table.name} has no column {asked!r} to join by; it has {listed(self.table.cells, 20)}"
            )
        found = column_named(self.own, own)
        if found is None and other and own != "id":
            raise InputError(
                f"the documents have no column {own!r} for {_OPTION}; they have {listed(self.own, 20)}"
            )
        return found or "", column

    def _find(self) -> Match:
        table, id_column = self.table, self.reading.columns.get("id_column", "")
        columns = [column for column in table.cells if not self._is_row_numbers(column)]
        pairs = [(column_named(self.own, column) or ROW_NAMES, column) for column in columns]
        shared = [pair for pair in pairs if pair[0] not in (id_column, ROW_NAMES)]
        by_column = [self._by_columns([pair]) for pair in shared]
        if len(shared) > 1 and all(map(self._conflicts, by_column)):
            by_column.insert(0, self._by_columns(shared))
        by_id = [match for match in map(self._by_id, columns if self.has_ids else ()) if match.reach]
        named = [m for m in by_id if _is_only_a_key(m.key[0]) or column_named(m.key, id_column)]
        # A key has one row for each value, and reaches at least half as many documents as any other.
        # A column that is called an id need only do so with half of its rows.
        keys = [match for match in by_id + by_column if match.reach and not self._conflicts(match)]
        least = max((match.reach for match in keys), default=0) / 2
        named = [match for match in named if match.reach >= min(least, len(table.rows) / 2)]
        if named and all(map(self._conflicts, named)):
            return named[0]
        keys = [m for m in keys if m in named or (m.reach >= least and not (named and m.is_by_id))]
        if not keys:
            return self._without_a_key(by_column + by_id)
        best = max(keys, key=lambda match: (match.is_by_id, match.reach))
        if rival := next((match for match in keys if match.contradicts(best)), None):
            both = f"the columns {listed(best.key + rival.key)} of {table.name} both name documents"
            raise InputError(f"{both}, and disagree; set {_OPTION}")
        if 2 * best.reach < len(self.ids) and 2 * len(set(best.rows) - {None}) < len(table.rows):
            raise InputError(
                f"{listed(best.key)} of {table.name} matches only {counted(best.reach, 'document')}; "
                f"if it is the key, name it in {_OPTION}"
            )
        self.reading.note(f"Joined {table.name} by its column {listed(best.key)}; {_OPTION} sets another.")
        return best

    def _without_a_key(self, failed: list[Match]) -> Match:
        """By row numbers or in order, unless a column that both tables have speaks against it."""
        table, n_documents = self.table, len(self.ids)
        columns = [
            c for c in table.cells if self._is_row_numbers(c) or (_is_only_a_key(c) and not self.has_ids)
        ]
        match = next((match for match in map(self._by_id, columns) if match.reach == n_documents), None)
        is_in_order = any(self.ids == [str(d + first) for d in range(n_documents)] for first in (0, 1))
        if not (match or self.has_ids) and is_in_order and (len(table.rows) == n_documents or not failed):
            match = self._in_order()
        if match is None:
            if clashing := [m for m in failed if self._conflicts(m)]:
                return clashing[0]
            raise InputError(
                f"no column of {table.name} has the documents' ids or file names, such as "
                f"{listed(self.ids[:3])}, or the values of a column of theirs; add one, or set {_OPTION}"
            )
        ours = {name: list(map(as_name, cells)) for name, cells in self.own.items() if name != ROW_NAMES}
        distinct = {frozenset(cells): name for name, cells in ours.items() if len(set(cells)) == n_documents}
        for column in (column for column in table.cells if not self._is_row_numbers(column)):
            theirs = [as_name(table.cells[column][row]) for row in match.rows if row is not None]
            if (own := column_named(ours, column) or distinct.get(frozenset(theirs))) and ours[own] != theirs:
                raise InputError(
                    f"the documents' {own!r} and the {column!r} of {table.name} differ row by row; "
                    f"set {_OPTION} to the key, as in '{own}={column}', or to {POSITION!r} to join in order"
                )
        how = f"by the row numbers in {match.key[0]!r}" if match.key else "in order"
        self.reading.note(f"The documents have no key, so they took the rows of {table.name} {how}.")
        return match

    def _in_order(self) -> Match:
        if len(self.table.rows) != len(self.ids):
            raise InputError(
                f"{self.table.name} has {counted(len(self.table.rows), 'row')} for "
                f"{counted(len(self.ids), 'document')}, and no key; give one row each, or set {_OPTION}"
            )
        return Match((), list(range(len(self.ids))), [])

    @cached_property
    def _documents(self) -> Finder:
        return _finder(self.ids)

    def _by_id(self, column: str) -> Match:
        documents = self._documents(self.table.cells[column])
        return _matched((column,), range(len(self.ids)), documents)._replace(is_by_id=True)

    def _by_columns(self, pairs: list[tuple[str, str]]) -> Match:
        """Each side's values as numbers of the table's distinct ones."""
        ours, theirs = [], []
        for own, column in pairs:
            sides = [
                self._spelt(cells, column)
                for cells in (self.own.get(own, self.ids), self.table.cells[column])
            ]
            find = _finder(list(dict.fromkeys(filter(None, sides[1]))))
            ours.append(find(sides[0]))
            theirs.append(find(sides[1]))
        keys = ([None if None in key else key for key in zip(*side, strict=True)] for side in (ours, theirs))
        return _matched(tuple(column for _, column in pairs), *keys)

    def _spelt(self, cells: list[Any], column: str) -> list[str | None]:
        """The two files may spell a date in different ways."""
        names, dates = list(map(as_name, cells)), {}
        with suppress(InputError):
            dates = read_dates(list(set(filter(None, names))), column, self.reading.options.date_format)
        return [name and str(dates.get(name, name)) for name in names]

    def _conflicts(self, match: Match) -> list[tuple[int, int]]:
        others = [
            cells for c, cells in self.table.cells.items() if c not in match.key and not _is_only_a_key(c)
        ]
        return [(a, b) for a, b in match.repeats if any(cells[a] != cells[b] for cells in others)]

    def _is_row_numbers(self, column: str) -> bool:
        is_unnamed = column in (ROW_NAMES, "Unnamed: 0", "index")
        return is_unnamed and all(str(cell).isdecimal() for cell in self.table.cells[column])

    def _keys(self, match: Match, rows: list[int]) -> str:
        keys = (
            ", ".join(str(self.table.cells[c][row] or self.table.places[row]) for c in match.key)
            for row in rows
        )
        return listed(dict.fromkeys(keys), _MOST_NAMED)


def _is_only_a_key(column: str) -> bool:
    return bool(_ONLY_A_KEY.fullmatch(re.sub(r"[\W_]", "", column.lower())))


def _matched(key: tuple[str, ...], ours: Sequence[Any], theirs: Sequence[Any]) -> Match:
    first: dict[Any, int] = {}
    wanted = set(ours) - {None}
    repeats = [
        (first[k], row) for row, k in enumerate(theirs) if k in wanted and first.setdefault(k, row) != row
    ]
    return Match(key, list(map(first.get, ours)), repeats)


def _spellings(name: str) -> Iterator[str]:
    """From the most exact to the least: less the suffix, in any case, less the folders, less the zeros."""
    yield name
    yield (name := DOCUMENT_SUFFIX.sub("", name.replace("\\", "/")))
    parts = name.casefold().split("/")
    yield from ("/".join(parts[start:]) for start in range(max(len(parts) - 8, 0), len(parts)))
    if (number := parts[-1].removesuffix(".0")).isdecimal():
        yield number.lstrip("0")  # a spreadsheet makes 7 of 007, and pandas 7.0


def _finder(names: list[str]) -> Finder:
    """Gives, for each cell, the place of the one name that it can stand for."""
    owners = defaultdict(set)
    for place, name in enumerate(names):
        for spelling in _spellings(name):
            owners[spelling].add(place)
    index = {spelling: found.pop() for spelling, found in owners.items() if spelling and len(found) == 1}
    index |= {name: place for place, name in enumerate(names)}

    @cache
    def find(cell: str) -> int | None:
        place = next((index[spelling] for spelling in _spellings(cell) if spelling in index), None)
        if place is None:
            return None
        # Either may leave out folders, but sport/1 is not news/1.
        folders = (
            reversed(path.casefold().replace("\\", "/").split("/")[:-1]) for path in (cell, names[place])
        )
        return place if all(one in (other, ".") for one, other in zip(*folders, strict=False)) else None

    return lambda cells: [find(as_name(cell) or "") for cell in cells]


# The names of files

MOST_FIELDS = 12
_ANY, _DATE_OR_ANY = "[^/]+?", r"\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-.]\d\d[-.]\d{4}|[^/]+?"


def columns_in_names(ids: list[str], reading: Reading) -> dict[str, list[str | None]]:
    """Where a field holds the separator, as in 1837-Van-Buren-1, the fields of numbers settle it."""
    pattern, option = DOCUMENT_SUFFIX.sub("", str(reading.options.name_pattern)), spelled("name_pattern")
    parts = regex.split(r"\{([^{}]*)\}", pattern)
    between, fields = parts[::2], parts[1::2]
    if not any(fields) or len(fields) > MOST_FIELDS or not all(between[1:-1]):
        raise InputError(
            f"{option} needs up to {MOST_FIELDS} fields with text between them, as in {{year}}-{{name}}"
        )

    def read(forms: list[str]) -> list[tuple[str, ...] | None]:
        whole = "".join(
            f"({form}){regex.escape(after)}" for form, after in zip(forms, between[1:], strict=True)
        )
        match = regex.compile(f"(?i)(?:.*/)?{regex.escape(between[0])}{whole}").fullmatch
        try:
            return [
                found and found.groups()
                for found in (match(DOCUMENT_SUFFIX.sub("", i), timeout=1) for i in ids)
            ]
        except TimeoutError:
            raise InputError(f"{option} fits the names in too many ways; give it fewer fields") from None

    first = read(forms := [_DATE_OR_ANY if "date" in field.lower() else _ANY for field in fields])
    if not any(first):
        raise InputError(f"no name fits the {option} {pattern!r}; they look like {listed(ids, 3)}")
    are_numbers = [
        2 * sum(map(str.isdecimal, cells)) >= len(cells) for cells in zip(*filter(None, first), strict=True)
    ]
    second = read([r"\d+" if is_number else form for is_number, form in zip(are_numbers, forms, strict=True)])
    rows = [better or row for better, row in zip(second, first, strict=True)]
    if others := [name for name, row in zip(ids, rows, strict=True) if row is None]:
        reading.note(f"The {option} does not fit {counted(len(others), 'name')}", f": {listed(others)}", ".")
    return {field: [row[n] if row else None for row in rows] for n, field in enumerate(fields) if field}
