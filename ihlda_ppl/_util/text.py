"""Users' words and numbers made fit to print, and notes on stderr. Errors use this, so it stays light."""

import math
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

# Controls, line breaks, marks that reorder the text around them, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object, longest: int | None = None) -> str:
    r"""`text` on one line, with control characters spelt out, and cut short if need be.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    shown = _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))
    return shown if longest is None or len(shown) <= longest else shown[: longest - 1] + "…"


def encodable(text: str) -> str:
    """`text` with any byte that was not UTF-8 spelt out. Tables and files cannot hold those."""
    return text.encode(errors="backslashreplace").decode()


def listed(names: Any, most: int = 8) -> str:
    """Users' names for a one-line message: quoted, escaped and cut short."""
    names = [str(name) for name in names]
    shown = ", ".join(repr(name if len(name) <= 40 else name[:40] + "…") for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + "s" * int(n != 1)


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def chance(value: float) -> str:
    """Rounded down, so that neither a threshold nor certainty is reached by rounding."""
    return f"{math.floor(100 * value) / 100:.2f}"


def duration(seconds: float) -> str:
    """A time, roughly.

    >>> duration(0.2), duration(400), duration(30_000)
    ('1 s', '7 min', '8 h')
    """
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.0f} h"


def strict_json(record: Mapping[Any, Any]) -> dict[str, Any]:
    """JSON has no NaN and no infinity, so those become None."""
    return {
        str(key): None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in record.items()
    }


def word_separator(words: list[str]) -> str:
    """A space, unless some word is a phrase."""
    return ", " if any(" " in word for word in words) else " "


def note(message: str) -> None:
    with suppress(OSError):  # the terminal has been closed
        print(printable(message), file=sys.stderr, flush=True)
