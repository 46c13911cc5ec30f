"""Metadata as plain JSON values, so that it is the same from every format and survives a save."""

import datetime
import math
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError

DEEPEST_NESTING = 100


def whole_text(text: str) -> str:
    """JSON can carry half of a surrogate pair, with which no report could be written."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def plain_value(value: Any, depth: int = 0) -> Any:
    """`value` in JSON's types: anything missing is None, and dates are ISO text."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, str):
        return whole_text(value)
    if isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if depth >= DEEPEST_NESTING:
        raise InputError(
            f"a label or a metadata value is nested over {DEEPEST_NESTING} levels deep; flatten it"
        )
    if isinstance(value, Mapping):
        return {str(key): plain_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item, depth + 1) for item in value]
    return str(value)


def as_name(value: Any) -> str | None:
    """An id or a label as text. A spreadsheet's 7.0 is 7."""
    value = plain_value(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    name = "" if value is None else unicodedata.normalize("NFC", str(value)).strip()
    return name or None


def plain_columns(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): [plain_value(value) for value in column.tolist()] for name, column in frame.items()}


def date_columns(frame: pd.DataFrame) -> list[str]:
    return [str(name) for name, column in frame.items() if column.dtype.kind == "M"]


def metadata_frame(
    columns: Mapping[str, list[Any]], ids: Sequence[str], dates: Collection[str] = ()
) -> pd.DataFrame:
    """A table of plain values, indexed by document id. The columns in `dates` hold ISO text."""
    index = pd.Index(list(ids), name="id")
    dtypes = {name: "datetime64[us]" if name in dates else _dtype(columns[name]) for name in columns}
    return pd.DataFrame({name: pd.Series(columns[name], index, dtypes[name]) for name in columns}, index)


def _dtype(values: list[Any]) -> Any:
    kinds = {type(value) for value in values}
    if kinds == {int, type(None)} or kinds == {int}:
        if any(abs(value or 0) >= 2**63 for value in values):
            return object
        # Left to itself, pandas turns whole numbers with a gap into floats.
        return "Int64" if type(None) in kinds else "int64"
    return None
