"""The one place that decides what a column is. Its type is then its dtype. docs/corpus.md has the rules."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.documents import Reading, name_words
from ihlda_ppl.corpus.metadata.dates import read_dates
from ihlda_ppl.corpus.values import DATES, as_series, is_missing, plain_value, type_of
from ihlda_ppl.read_options import ReadOptions, spelled

# Among numbers or dates these say that there is none. Among words they may be an answer.
_NO_VALUE = re.compile(
    r"(?i)[-–—?.*x]+|\.[a-z]|-?inf|na[nt]?|n\.? ?[ad]\.?|k\. ?a\.|tb[acd]|unknown|undated|missing|refused|dk"
    r"|don.?t know|no (answer|data|date|response)|not (applicable|available|known|stated)|0000-00-00.*"
)
_BOUND = re.compile(r"(?i)[<>≤≥]=? ?\d.*|.*\d ?(\+|or \w+|and \w+)|(over|under|\w+ than) \d.*")
_TRUTHS = dict.fromkeys(("true", "wahr", "vrai"), True) | dict.fromkeys(("false", "falsch", "faux"), False)
_ANSWERS = dict.fromkeys(("yes", "y", "t", "1"), True) | dict.fromkeys(("no", "n", "f", "0"), False)
_CODE = re.compile(r"\b(zip\d?|zipcode|postcode|postal|plz|fips|(?<!of )code)$")
_UNIT = re.compile(r"^[$£€¥] ?|\s?[%€]$")
_SAME_SIGNS = str.maketrans("０１２３４５６７８９．－−", "0123456789.--")
_MOST_CATEGORIES = 100
_OPTION = spelled("column_types")

Typed = tuple[dict[str, Any], Any]
"""The value of each text that has one, and the dtype, or None if the values decide it."""


@dataclass
class Column:
    """Plain cells, with what their file says of them. A joined column has each document's row in `rows`."""

    cells: list[Any]
    delimiter: str | None = None
    levels: pd.CategoricalDtype | None = None
    rows: list[int | None] | None = None


def typed(name: str, column: Column, reading: Reading, may_drop: bool = True) -> pd.Series:
    """The column with its type. With `may_drop`, a stray cell among numbers or dates becomes missing."""
    asked, cells, dtype = reading.options.types().get(name), column.cells, None
    if not any(isinstance(cell, list | dict) for cell in cells):
        texts = [None if cell is None else unicodedata.normalize("NFC", str(cell)).strip() for cell in cells]
        counts = {t: n for t, n in Counter(texts).items() if t and (asked == "text" or not is_missing(t))}
        try:
            values, dtype = _Typing(name, column, counts, reading, may_drop).decide(asked)
        except InputError as error:
            raise InputError(f"cannot give the column {name!r} its type: {error}") from None
        cells = [values.get(text or "") for text in texts]
    if column.rows is not None:
        cells = [None if row is None else cells[row] for row in column.rows]
    return as_series(cells, dtype)


def with_types(metadata: pd.DataFrame, settled: Collection[str], reading: Reading) -> pd.DataFrame:
    """Types the columns that were added in Python or saved without a type, and any that are asked for."""
    table = metadata.copy()
    for name, values in metadata.items():
        if name in reading.options.types() or (type_of(values) == "text" and name not in settled):
            column = Column(list(map(plain_value, values.tolist())))
            table[name] = typed(str(name), column, reading, may_drop=False).set_axis(table.index)
    return table


def why_text(values: pd.Series) -> str | None:
    """For a message: what kept a column of text from being numbers or dates, if it nearly was."""
    typed(str(values.name), Column(list(map(plain_value, values))), reading := Reading(ReadOptions()), False)
    return next((parts[1] for parts in reading.notes if parts[0].startswith("Kept")), None)


def note_similar(names: Collection[Any], what: str, reading: Reading) -> None:
    spellings = defaultdict(list)
    for name in filter(None, dict.fromkeys(names)):
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    if similar := [name for group in spellings.values() if len(group) > 1 for name in group]:
        reading.note(f"Some {what} count as different, though they look alike", f": {listed(similar)}", ".")


@dataclass
class _Typing:
    name: str
    column: Column
    counts: dict[str, int]
    reading: Reading
    may_drop: bool

    def decide(self, asked: str | list[Any] | None) -> Typed:
        if asked is not None:
            return self._as(asked)
        fitted = self.reading.fitted_types.get(self.name, "list")
        with suppress(InputError):  # new documents follow the fitted ones if they can
            if str(fitted) != "list":
                return self._as(fitted)
        levels, words = self.column.levels, name_words(self.name)
        is_code = _CODE.search(words) or (words.endswith(" id") and max(self.counts.values(), default=0) > 1)
        if levels is not None:
            return self._as_declared(levels)
        if str(fitted) == "category" or (is_code and any(map(str.isdecimal, self.counts))):
            return self._as("category")
        try:
            if found := self._find():
                return found
        except InputError as error:
            self.reading.note(f"Kept the column {self.name!r} as text", f": {error}", ".")
        if len(self.counts) <= _MOST_CATEGORIES:
            note_similar(self.counts, f"values of {self.name!r}", self.reading)
        return self._as("text")

    def _as_declared(self, levels: pd.CategoricalDtype) -> Typed:
        """Parquet may store dates as categories, and Stata numbers of which a few have labels."""
        is_partly_labelled, self.may_drop = "mixed" in levels.categories.inferred_type, False
        with suppress(InputError):
            if is_partly_labelled or (not levels.ordered and not any(map(str.isdecimal, self.counts))):
                return self._find() or self._as(levels)
        return self._as(levels)

    def _as(self, kind: Any) -> Typed:
        if isinstance(kind, pd.CategoricalDtype | list):
            return self._with_levels(kind)
        same = {text: text for text in self.counts}
        if kind == "category":
            is_whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}(\\.0)?", text) for text in same)
            return {text: int(text.removesuffix(".0")) for text in same} if is_whole else same, "category"
        if kind == "text":
            return same, None
        if (found := self._find(kind)) is None:
            raise InputError(f"{listed(same, 3)} cannot be read as {kind!r}")
        return found

    def _with_levels(self, kind: pd.CategoricalDtype | list[Any]) -> Typed:
        """A list is the user's order, in any case. What it leaves out is missing, as in R's `factor`."""
        is_asked = isinstance(kind, list)
        key = (lambda text: text.casefold().strip()) if is_asked else (lambda text: text.strip())
        given = list(map(plain_value, kind if isinstance(kind, list) else kind.categories))
        if len({isinstance(level, str) for level in given}) > 1:
            given = list(map(str, given))
        levels = {key(unicodedata.normalize("NFC", str(level))).removesuffix(".0"): level for level in given}
        values = {text: levels.get(key(text).removesuffix(".0")) for text in self.counts}
        if others := [text for text, level in values.items() if level is None]:
            if not is_asked or len(set(values.values())) <= len(levels):
                raise InputError(f"it has {listed(others, 3)}, and the levels are {listed(given)}")
            self._note_missing(others, "among its levels")
        return values, pd.CategoricalDtype(list(levels.values()), isinstance(kind, list) or kind.ordered)

    def _find(self, asked: str | None = None) -> Typed | None:
        """Truth values, dates or numbers, if nearly all cells are. A doubt is an `InputError`."""
        texts = [text for text in self.counts if not _NO_VALUE.fullmatch(text)]
        date_format = asked if "%" in str(asked) else self.reading.options.date_format
        truths = _TRUTHS | (_ANSWERS if asked else {})
        readers = {
            "truth": lambda: {text: truths[text.lower()] for text in texts if text.lower() in truths},
            "date": lambda: read_dates(texts, self.name, date_format, asked is not None),
            "number": lambda: self._numbers(texts, asked is not None),
        }
        for kind in ["date" if "%" in asked else asked] if asked else readers:
            values, noun = readers[kind](), "truth value" if kind == "truth" else kind
            strays = [text for text in texts if text not in values]
            if (values and (asked or not strays or self._are_strays(strays, texts, kind))) or (
                asked and not texts
            ):
                self._note_missing([text for text in self.counts if text not in values], f"a {noun}")
                if kind == "date" and "%y" in str(date_format):
                    self.reading.note(f"Took the century in {self.name!r} so that no year is in the future.")
                return values, DATES if kind == "date" else None
            if len(values) > 2 * len(strays):
                advice = f"correct or empty such cells, or set {_OPTION}"
                raise InputError(f"{listed(strays, 1)} is not a {noun}, as the others are; {advice}")
        return None

    def _are_strays(self, others: list[str], texts: list[str], kind: str) -> bool:
        """A word is no date. But among numbers, "never" is an answer unless it is rare, and "65+" always."""
        n_others, n_cells = (sum(map(self.counts.__getitem__, part)) for part in (others, texts))
        are_words = kind == "date" and not re.search(r"\d", "".join(others)) and n_others < n_cells / 2
        are_rare = n_others <= min(max(1, n_cells / 50), n_cells / 4)
        return self.may_drop and (are_words or (are_rare and not any(map(_BOUND.fullmatch, others))))

    def _numbers(self, texts: list[str], is_asked: bool) -> dict[str, Any]:
        if not is_asked and any(re.fullmatch("0[0-9]+|[0-9]{20,}|9[2-9][0-9]{17}", text) for text in texts):
            return {}  # codes such as 007, and ids too long for a number
        stored = {str(cell): cell for cell in self.column.cells if type(cell) in (int, float)}
        bare = {t: _UNIT.sub("", t).translate(_SAME_SIGNS) for t in texts if t not in stored and len(t) < 99}
        point, comma = _spelt_numbers(bare, ",", "."), _spelt_numbers(bare, ".", ",")
        mark, delimiter = self.reading.options.decimal, self.column.delimiter
        if len(units := {unit[0].strip() for text in point | comma if (unit := _UNIT.search(text))}) > 1:
            raise InputError(f"it mixes the units {listed(sorted(units))}; give all cells the same")
        if mark is None and not units & set("$£¥"):
            # 1,234 may be either, as may 1.234 between semicolons. Between commas, 1,2 may be two answers.
            doubts = [t for t in comma if point.get(t) != comma[t] and ("," in t or delimiter == ";")]
            is_point = comma.keys() < point.keys()
            is_comma = point.keys() < comma.keys() and delimiter != ","
            if doubts and not (is_point or is_comma):
                raise InputError(f"{doubts[0]!r} has two meanings; set {spelled('decimal')} to '.' or ','")
            mark = "," if is_comma else "."
        if not is_asked and (sections := [t for t in point if t.endswith(".10") and t[:-1] in point]):
            raise InputError(f"{sections[0]!r} may differ from {sections[0][:-1]!r}; set {_OPTION}")
        numbers = (comma if mark == "," else point) | stored
        # pandas writes 2004.0 in a column with gaps.
        return {text: int(n) if n % 1 == 0 and abs(n) < 2**63 else n for text, n in numbers.items()}

    def _note_missing(self, texts: list[str], what: str) -> None:
        if texts:
            cells = counted(sum(map(self.counts.__getitem__, texts)), "cell")
            start = f"Took {cells} of {self.name!r} for missing, as not {what}"
            self.reading.note(start, f": {listed(texts, 3)}", f"; {_OPTION} sets another type.")


def _spelt_numbers(texts: dict[str, str], thousands: str, point: str) -> dict[str, int | float]:
    marks = re.compile(f"[{thousands} '’\xa0\u202f]")
    whole = rf"[0-9]++|[1-9][0-9]{{0,2}}(?:{marks.pattern}[0-9]{{3}})++|(?=[{point}][0-9])"
    number = re.compile(rf"[-+]?(?:{whole})(?:[{point}][0-9]++)?(?:(?:e[-+]?|E[-+])[0-9]{{1,2}})?")
    plain = {
        t: marks.sub("", bare).replace(point, ".") for t, bare in texts.items() if number.fullmatch(bare)
    }
    return {text: int(digits) if digits.isdecimal() else float(digits) for text, digits in plain.items()}
