"""The record of how a corpus was read, from which the command that repeats it can be written."""

from collections.abc import Set
from numbers import Real
from os import PathLike
from typing import Any

from ihlda_ppl.corpus.metadata import plain_value
from ihlda_ppl.corpus.options import ReadOptions


def origin_of(source: Any, options: ReadOptions, **keywords: Any) -> dict[str, Any]:
    """See `Corpus.origin`."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, PathLike):
            return str(value)
        if name.endswith("stop_words") and isinstance(value, list | tuple | Set):
            return list(map(str, sorted(value, key=str) if isinstance(value, Set) else value))
        return plain_value(value) if isinstance(value, str | Real) else None

    defaults = vars(ReadOptions())
    given = {
        name: plain(name, value)
        for name, value in (vars(options) | keywords).items()
        if value is not None and name != "select"
        if not (isinstance(value, Real) and value == defaults.get(name))
    }
    return {"source": plain("source", source), "options": given, "selections": []}
