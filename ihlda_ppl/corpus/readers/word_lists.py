"""Vocabularies and stop lists, from a file or a Python collection."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.options import spelled
from ihlda_ppl.corpus.readers.files import read_text

_FILE_NAME = re.compile(r"\w\.(txt|csv|tsv)$", re.IGNORECASE)


def read_vocabulary(source: Any, reading: Reading) -> tuple[str, ...]:
    """The words in the order of their ids: a file with one a line, a list, or a mapping to or from ids."""
    if isinstance(source, str | PathLike):
        words = [line.strip() for line in _lines(source, reading)]
        if "" in words:
            raise InputError(f"{source}, line {words.index('') + 1} is blank, so the word ids are unclear")
    elif isinstance(source, Mapping):
        by_id = {v: k for k, v in source.items()} if all(isinstance(k, str) for k in source) else source
        if not all(isinstance(key, Integral) for key in by_id) or sorted(by_id) != list(range(len(source))):
            raise InputError("a vocabulary given as a mapping must number its words 0, 1, 2, …")
        words = _strings((by_id[number] for number in range(len(by_id))), "vocabulary")
    else:
        words = _strings(source, "vocabulary")
        if isinstance(source, Set):
            words.sort()
    if not words:
        raise InputError("the given vocabulary is empty")
    if repeated := [word for word, count in Counter(words).items() if count > 1]:
        raise InputError(f"the vocabulary repeats {listed(repeated)}")
    return tuple(words)


def read_stop_words(source: Any, reading: Reading) -> list[str]:
    """In a file, words are parted by white space, commas or semicolons, and `#` starts a comment."""
    if not isinstance(source, str | PathLike):
        return _strings(source, "stop_words")
    if not Path(source).exists():
        raise InputError(
            f"no file of stop words at {source}; a built-in list is set by {spelled('language')}"
        )
    lines = (line.partition("#")[0] for line in _lines(source, reading))
    return [word.strip('"') for word in " ".join(lines).replace(",", " ").replace(";", " ").split()]


def read_extra_stop_words(source: Any, reading: Reading) -> list[str]:
    """Each item is a word, words parted by commas, or the path of a file."""
    words = []
    for item in [source] if isinstance(source, str | PathLike) else [] if source is None else _list(source):
        if isinstance(item, PathLike) or _FILE_NAME.search(item) or ("/" in item and isfile(item)):  # noqa: PTH113
            words += read_stop_words(item, reading)
        else:
            words += filter(None, map(str.strip, item.split(",")))
    return words


def _list(source: Any) -> list[Any]:
    items = list(source) if isinstance(source, Iterable) else [None]
    if not all(isinstance(item, str | PathLike) for item in items):
        raise InputError("extra_stop_words must be a file or a list of strings")
    return items


def _lines(source: str | PathLike, reading: Reading) -> list[str]:
    if not (text := read_text(Path(source), reading).rstrip()):
        raise InputError(f"{source} has no words")
    return text.split("\n")


def _strings(source: Any, keyword: str) -> list[str]:
    words = list(source) if isinstance(source, Iterable) else [None]
    if not all(isinstance(word, str) for word in words):
        raise InputError(f"{keyword} must be a file or a list of strings")
    return [str(word) for word in words]
