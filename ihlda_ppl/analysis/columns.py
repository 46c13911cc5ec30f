"""A corpus's metadata as columns, with the types that they were read with, and in bins."""

import math
import re
from collections.abc import Sequence, Sized
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_models.spec import require_choice, require_count
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.documents import name_words
from ihlda_ppl.corpus.metadata.types import why_text

YEARS = (1000, 2200)
YEAR_NAME = re.compile("year|yr|jahr|jaar|år|ann[ée]e|a[ñn]o|anno|rok|год|年")


def columns_of(corpus: Corpus) -> pd.DataFrame:
    """The metadata and the label, indexed by document position."""
    columns = corpus.typed_metadata().reset_index(drop=True)
    if corpus.labels is not None:
        for name in ("label", corpus.columns.get("label_column") or "label"):
            if name not in columns:
                columns[name] = pd.Series(corpus.labels)
    return columns


def require_column(columns: pd.DataFrame, name: object) -> pd.Series:
    if isinstance(name, str) and name in columns:
        return columns[name]
    if columns.columns.empty:
        raise InputError(f"there is no column {name!r}; the corpus has no labels or metadata")
    close = get_close_matches(str(name).lower(), list(columns), n=1)
    raise InputError(f"there is no column {name!r}; choose from {listed(dict.fromkeys([*close, *columns]))}")


def is_number(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values)


def is_date(values: pd.Series) -> bool:
    return pd.api.types.is_datetime64_any_dtype(values)


def may_be_time(values: pd.Series) -> bool:
    """Whether the values are dates, or whole numbers in the range of years."""
    values = values.dropna()
    return is_date(values) or (is_number(values) and values.between(*YEARS).all() and not (values % 1).any())


def tells_time(values: pd.Series) -> bool:
    """Numbers need a name that says they are years, since 1001 may be a respondent."""
    says_year = any(map(YEAR_NAME.fullmatch, name_words(str(values.name)).split()))
    return may_be_time(values) and (says_year or is_date(values))


def in_years(dates: pd.Series) -> pd.Series:
    """Dates as numbers of years: the middle of 1990 is 1990.5."""
    days = dates.dt.day_of_year - 1 + (dates - dates.dt.normalize()) / pd.Timedelta(days=1)
    return dates.dt.year + days / (365 + dates.dt.is_leap_year)


# Numbers and dates in bins, labelled as a person would

Bins = int | str | Sequence[Any]

PERIODS = {"decade": None, "year": "Y", "quarter": "Q", "month": "M", "week": "W", "day": "D"}
MOST_BINS = 1000
_UNITS = {"Y": "%Y", "M": "%b %Y", "D": "%d %b %Y", "s": "%d %b %Y %H:%M:%S"}
_DAY = pd.Timedelta(days=1)


def binned(values: pd.Series, bins: Bins) -> tuple[pd.Series, dict[str, str]]:
    """Each value's bin, and labels for the bins if they are intervals, as for a whole number of bins."""
    if not (is_number(values) or is_date(values)) or values.isna().all():
        raise InputError(
            f"bins needs a column of numbers or dates, and {values.name!r} is not one{why_text(values) or ''}"
        )
    if is_number(values):
        values = values.astype(float)
        if np.isinf(values).any():
            raise InputError(f"the column {values.name!r} has infinite values, which no bin can hold")
    if isinstance(bins, str):
        return _by_period(values, bins), {}
    if isinstance(bins, Sized):
        _require_few(len(bins) - 1)
        return _between_edges(values, bins), {}
    intervals = pd.cut(values, _require_few(require_count("bins", bins)))
    step, least = _step(values), values.min()
    return intervals, {str(i): _interval_label(i, least, step) for i in intervals.dropna().unique()}


def periods(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each value's period, and their names. There are three to seven, with equally many distinct values.

    Dates count as whole years, months or days, if there are enough of those, so that a name is exact.

    >>> periods(pd.Series(range(1990, 2000)))[1]
    ['1990–1993', '1994–1996', '1997–1999']
    """
    style = None
    if is_date(values):
        enough = min(values.nunique(), 12)
        unit = next((unit for unit in "YMD" if values.dt.to_period(unit).nunique() >= enough), "s")
        values, style = values.dt.to_period(unit).dt.start_time, _UNITS[unit]
    places, distinct = pd.factorize(values, sort=True)
    count = min(np.clip(len(distinct) // 4, 3, 7), len(distinct))
    numbers = np.arange(len(distinct)) * count // len(distinct)
    ends = (distinct[numbers == number][[0, -1]] for number in range(count))
    return numbers[places], [_span(*(pair.strftime(style) if style else pair)) for pair in ends]


def _require_few(count: int) -> int:
    if count > MOST_BINS:
        raise InputError(f"bins can make at most {MOST_BINS:,} groups; ask for fewer")
    return count


def _step(values: pd.Series) -> Any:
    """The gap between two values that can follow each other: 1 for whole numbers, a day, or None."""
    present = values.dropna()
    if is_date(values):
        return _DAY if present.equals(present.dt.normalize()) else None
    return None if (present % 1).any() else 1


def _interval_label(interval: pd.Interval, least: Any, step: Any) -> str:
    if step is None:
        return _span(max(interval.left, least), interval.right)
    floor = math.floor if step == 1 else pd.Timestamp.normalize
    return _span(max(floor(interval.left) + step, least), floor(interval.right))


def _by_period(values: pd.Series, period: str) -> pd.Series:
    require_choice("bins, as a word,", period, list(PERIODS))
    if period == "decade":
        decades = (values.dt.year if is_date(values) else values) // 10 * 10
        return decades.astype("category").cat.rename_categories(lambda start: f"{start:.0f}s")
    if not is_date(values):
        raise InputError(f"bins={period!r} needs a column of dates, and {values.name!r} has numbers")
    return values.dt.to_period(PERIODS[period]).astype("category").cat.rename_categories(str)


def _between_edges(values: pd.Series, bins: Any) -> pd.Series:
    """A bin holds its lower edge, and the last its upper edge too. Values outside get bins of their own."""
    try:
        if is_date(values):
            edges = pd.Series(
                pd.to_datetime([str(edge).removesuffix(".0") for edge in bins], format="ISO8601")
            )
        else:
            edges = pd.Series(bins, dtype=float)
    except (TypeError, ValueError):
        wanted = "dates such as '2024-03-31', or years" if is_date(values) else "numbers"
        raise InputError(f"the edges in bins must be {wanted}, for {values.name!r}; got {bins!r}") from None
    if len(edges) < 2 or not all(low < high for low, high in pairwise(edges)):
        raise InputError(f"bins needs two or more edges, in rising order; got {bins!r}")
    step = _step(pd.concat([values, edges[edges.notna() if is_date(edges) else np.isfinite(edges)]]))
    first, last = edges.iloc[0], edges.iloc[-1]
    spans = [_span(low, high - step if step and high < last else high) for low, high in pairwise(edges)]
    before, after = ("before", "after") if is_date(values) else ("below", "above")
    labels = [f"{before} {spelt(first)}", *spans, f"{after} {spelt(last)}"]
    codes = sum((values >= edge).astype(int) for edge in edges) - (values == last)
    return pd.Series(pd.Categorical.from_codes(codes.where(values.notna(), -1), labels), name=values.name)


def _span(low: Any, high: Any) -> str:
    if low == high:
        return spelt(low)
    if high == math.inf or low == -math.inf:
        return f"{spelt(low)} or more" if high == math.inf else f"up to {spelt(high)}"
    low, high = spelt(low), spelt(high)
    return f"{low} to {high}" if "-" in low + high else f"{low}–{high}"


def spelt(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value.round("s")).removesuffix(" 00:00:00")
    return f"{value:.12g}" if isinstance(value, float) else str(value)
