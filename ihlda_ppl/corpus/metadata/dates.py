"""Dates in the spellings that people and programs write. The order of day and month is never guessed."""

import re
import warnings
from functools import cache
from typing import Any

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import name_words
from ihlda_ppl.read_options import spelled

YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d),?(?=$|[ T])")
_YEAR_FIRST = re.compile(r"(\d{4})([./-]) ?(\d\d?)\2 ?(\d\d?)(?![\d./-])")
_MONTH = re.compile(r"(?=.*[12]\d{3})(?:(\d{4})[-/mM](\d\d?)|(\d\d?)[-/](\d{4}))")
_QUARTER = re.compile(r"(\d{4})[ -]?Q([1-4])|Q([1-4])[ -/]?(\d{4})", re.IGNORECASE)
_NAMED_MONTH = re.compile(r"(?=.*(?<!\d)[12]\d{3}(?!\d))(?=.*(?:[^\W\d]{3}|[年년])).{7,70}|\d{8}T\d{4,6}Z?")
_SHORT_YEAR = re.compile(
    r"(?i)(\d\d?[ -]?|(?=.{4,9} \d\d?, |...-))(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
    r"( \d\d?,)?[ -]?\d\d( .*)?"
)
_SHAPES = (
    YEAR_LAST.search,
    _YEAR_FIRST.match,
    *(p.fullmatch for p in (_MONTH, _QUARTER, _NAMED_MONTH, _SHORT_YEAR)),
)
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_SAYS_TIME = re.compile(
    r"\b((pub)?date|datum|fecha|(date)?time(stamp)?|(year)?month|day|period|ym|created|\w+ed at|utc|ts)\b"
)
_TWITTER = "%a %b %d %H:%M:%S %z %Y"
_LANGUAGES = "en fr de es pt it nl sv da nb fi pl cs ro el ru uk tr id ar ja zh ko"
_PROBES = 6


def read_dates(
    texts: list[str], name: str, date_format: str | None, is_asked: bool = False
) -> dict[str, Any]:
    """The texts that are dates, with their times in UTC. Dates with two meanings are an `InputError`."""
    dates = _parse(texts, date_format) if date_format else {}
    rest = [text for text in texts if text not in dates]
    dates = (_in_the_past(dates) if "%y" in str(date_format) else dates) | _from_numbers(rest, name, is_asked)
    rest = [t for t in rest if t not in dates and len(t) < 80 and any(fits(t) for fits in _SHAPES)]
    is_seasons = all(
        m and int(m[2]) == (int(m[1]) + 1) % 100 for m in map(_SEASON.fullmatch, rest)
    )  # 2009-10
    if not rest or (not is_asked and (2 * (len(rest) + len(dates)) < len(texts) or is_seasons)):
        return dates
    spelt = _year_first(rest, date_format, list(dates))
    found = _in_any_spelling(list(dict.fromkeys(spelt.values())))
    return dates | {text: found[form] for text, form in spelt.items() if form in found}


def _from_numbers(texts: list[str], name: str, is_asked: bool) -> dict[str, Any]:
    """201903, 20190301 and Unix times, where the name or the run of values leaves no doubt."""
    texts = [text for text in texts if re.fullmatch(r"[1-9][0-9]{3,18}(\.[0-9]+)?", text)]
    is_named = is_asked or bool(_SAYS_TIME.search(name_words(name)))
    if not texts or not (is_named or (len(texts) > 5 and len({text[:4] for text in texts}) > 1)):
        return {}
    forms = {6: "%Y%m", 8: "%Y%m%d", 14: "%Y%m%d%H%M%S"} | ({4: "%Y"} if is_asked else {})
    if (form := forms.get(len(texts[0]))) and all(len(t) == len(texts[0]) and "15" < t < "21" for t in texts):
        return dates if len(dates := _parse(texts, form)) == len(texts) or is_named else {}
    numbers = pd.to_numeric(texts)
    if is_asked and numbers.max() < 80_000:  # days, as Excel counts them
        return dict(zip(texts, pd.to_datetime(numbers, unit="D", origin="1899-12-30"), strict=True))
    if "date" in name_words(name).split() and numbers.min() > 10_000 and numbers.max() < 60_000:
        raise InputError(f"{texts[0]!r} may be Excel's day number; set {spelled('column_types')} to date")
    for unit, second in {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}.items():
        if is_named and 3e8 * second < numbers.min() and numbers.max() < 4e9 * second:
            return dict(zip(texts, pd.to_datetime(numbers, unit=unit).floor("us"), strict=True))  # type: ignore[call-overload]
    return {}


def _year_first(texts: list[str], date_format: str | None, read: list[str]) -> dict[str, str]:
    """Each date that is all numbers, as ISO spells it. `date_format` has `read` the column's others."""
    advice = f"set {spelled('date_format')}, as in '%d/%m/%Y' or '%m/%d/%y'"
    parts = {text: found for text in texts if (found := YEAR_LAST.search(text))}
    short = [text for text, found in parts.items() if len(found[4]) == 2 and "%y" not in str(date_format)]
    short += [text for text in texts if _SHORT_YEAR.fullmatch(text) and not _NAMED_MONTH.match(text)]
    if short:
        raise InputError(f"{short[0]!r} has no century; {advice}")
    every = [*parts.values(), *filter(None, map(YEAR_LAST.search, read))]
    day_first, month_first = (
        [m.string for m in every if int(m[a]) > 12 >= int(m[b])] for a, b in ((1, 3), (3, 1))
    )
    if day_first and month_first:
        raise InputError(f"{day_first[0]!r} starts with the day and {month_first[0]!r} with the month")
    asked = re.match("%[dm]", date_format or "")
    if not (day_first or month_first or asked) and (unclear := [m for m in every if int(m[1]) != int(m[3])]):
        raise InputError(f"it is unclear if dates like {unclear[0].string!r} start with the day; {advice}")
    day, month = (1, 3) if day_first or (not month_first and asked and asked[0] == "%d") else (3, 1)
    if asked and len(every) > len(parts) and day != (1 if asked[0] == "%d" else 3):
        raise InputError(f"{(day_first or month_first)[0]!r} does not fit {date_format!r}; correct it")

    def iso(text: str) -> str:
        if m := parts.get(text):
            year = m[4] if len(m[4]) == 4 else _past_year(int(m[4]))
            return f"{text[: m.start()]}{year}-{m[month]:0>2}-{m[day]:0>2}{text[m.end() :]}"
        if m := _YEAR_FIRST.match(text):
            return f"{m[1]}-{m[3]:0>2}-{m[4]:0>2}{text[m.end() :]}"
        if m := _MONTH.fullmatch(text):
            return f"{m[1] or m[4]}-{m[2] or m[3]:0>2}"
        return f"{m[1] or m[4]}-{3 * int(m[2] or m[3]) - 2:02}" if (m := _QUARTER.fullmatch(text)) else text

    return {text: iso(text) for text in texts}


def _past_year(year: int) -> int:
    """Documents are not dated in the future, so 45 is 1945."""
    now = pd.Timestamp.now().year
    return now - (now - year) % 100


def _in_the_past(dates: dict[str, Any]) -> dict[str, Any]:
    return {text: d + pd.DateOffset(years=_past_year(d.year) - d.year) for text, d in dates.items()}


def _in_any_spelling(texts: list[str]) -> dict[str, Any]:
    """pandas reads a column of one format at once. dateparser knows languages, but takes 1 ms a date."""
    dates = _parse(texts, "ISO8601")
    dates |= _parse([text for text in texts if text not in dates], _TWITTER)
    for _ in range(_PROBES):
        with warnings.catch_warnings(action="ignore"):
            form = guess_datetime_format(next((text for text in texts if text not in dates), ""))
        if not form or "%Y" not in form or re.search("%d.*%m|%m.*%Y", form):
            break
        dates = _parse(texts, form) | dates
    rest = [text for text in texts if text not in dates and not re.fullmatch(r"[\d-]+", text)]
    if dates or any(map(_in_words, rest[:: len(rest) // _PROBES + 1])):  # or it is a column of titles
        dates |= {text: date for text in rest if (date := _in_words(text))}
    return dates


def _in_words(text: str) -> pd.Timestamp | None:
    date = _parser().get_date_data(text).date_obj
    # dateparser makes up a year that is lacking, and may swap the day and the month of 2019-02-01.
    sure = re.search(r"\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4}", text)
    if not date or str(date.year) not in text or (sure and sure[0] != str(date.date())):
        return None
    return pd.to_datetime(date, utc=True).tz_localize(None)


@cache
def _parser() -> Any:
    from dateparser.date import DateDataParser

    settings = {"REQUIRE_PARTS": ["year", "month"], "PARSERS": ["absolute-time"]}
    return DateDataParser(_LANGUAGES.split(), settings=settings | {"PREFER_DAY_OF_MONTH": "first"})


def _parse(texts: list[str], form: str) -> dict[str, Any]:
    try:
        dates = pd.to_datetime(texts, errors="coerce", utc=True, format=form).tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"{form!r} is not a {spelled('date_format')} such as '%d/%m/%Y'") from error
    return {text: date for text, date in zip(texts, dates, strict=True) if date is not pd.NaT}
