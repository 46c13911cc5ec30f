"""Vocabularies and stop lists, from a file or a Python collection."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import count
from numbers import Integral
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Reading, column_key
from ihlda_ppl.corpus.reading.columns import WORD_NAMES
from ihlda_ppl.corpus.reading.files import decode, read_bytes
from ihlda_ppl.read_options import spelled

_FILE_NAME = re.compile(r"\w\.(txt|csv|tsv)$", re.IGNORECASE)
_HEADINGS = (*WORD_NAMES, "words", "terms", "vocab", "vocabulary", "stopword", "stopwords", "x", "v1")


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
    if repeated := [word for word, n in Counter(words).items() if n > 1]:
        raise InputError(f"the vocabulary repeats {listed(repeated)}")
    return tuple(words)


def read_stop_words(source: Any, reading: Reading) -> list[str]:
    """In a file, words are parted by white space, commas or semicolons, and `#` or `|` starts a comment."""
    if not isinstance(source, str | PathLike):
        return _strings(source, "stop_words")
    if not Path(source).exists():
        raise InputError(
            f"no file of stop words at {source}; a built-in list is set by {spelled('language')}"
        )
    text = " ".join(re.split("[#|]", line)[0] for line in _lines(source, reading))
    return [word.strip('"') for word in re.findall(r"[^\s,;]+", text)]


def read_entries(option: str, reading: Reading) -> list[str]:
    """Of `extra_stop_words` or `extra_phrases`. An item is an entry, several parted by commas, or a file."""
    source, entries = getattr(reading.options, option), []
    is_one = isinstance(source, str) or not isinstance(source, Iterable)
    for item in () if source is None else [source] if is_one else source:
        if not isinstance(item, str | PathLike):
            raise InputError(f"{option} must be a file or a list of strings")
        if isinstance(item, str) and not _FILE_NAME.search(item) and not ("/" in item and isfile(item)):  # noqa: PTH113
            entries += item.split(",")
        elif option == "extra_stop_words":
            entries += read_stop_words(item, reading)
        else:
            entries += re.split(
                r"[\n,;\t]", re.sub('#.*|"', "", decode(read_bytes(Path(item), reading), str(item), reading))
            )
    return list(filter(None, map(str.strip, entries)))


def _lines(source: str | PathLike, reading: Reading) -> list[str]:
    """The lines of a file, or its column of words if it is a table such as R, pandas or gensim saves."""
    if not (text := decode(read_bytes(Path(source), reading), str(source), reading).rstrip()):
        raise InputError(f"{source} has no words")
    lines = re.sub(r"^\d+\n(?=\d+\t)", "", text).split("\n")  # gensim starts with its number of documents
    delimiter = next((d for d in "\t,; " if all(d in line for line in lines)), None)
    is_table = delimiter or ".csv" in str(source).lower() or all(line[:1] == '"' for line in lines)
    if is_table and (
        words := _word_column([next(csv.reader([row], delimiter=delimiter or "\0")) for row in lines])
    ):
        reading.note(f"Read {source} as a table", f", with the words {listed(words, 3)}", ".")
        return words
    return lines


def _word_column(rows: list[list[str]]) -> list[str]:
    """The column that is not numbers, in the order of any column that numbers the words from 0 or 1."""
    is_named = any(column_key(cell) in _HEADINGS for cell in rows[0]) and not any(map(str.isdecimal, rows[0]))
    has_header = is_named or rows[0] in (["", "0"], ["0"])  # pandas calls an unnamed column 0
    columns = list(zip(*rows[has_header:], strict=False))
    texts = [column for column in columns if not all(map(str.isdecimal, column))]
    if len(set(map(len, rows))) > 1 or not texts or (len(texts) > 1 and not has_header):
        return []
    numberings = [{str(n + start) for n in range(len(texts[0]))} for start in (0, 1)]
    ids = next((map(int, column) for column in columns if set(column) in numberings), count())
    return [word for _, word in sorted(zip(ids, texts[0], strict=False))]


def _strings(source: Any, keyword: str) -> list[str]:
    words = list(source) if isinstance(source, Iterable) else [None]
    if not all(isinstance(word, str) for word in words):
        raise InputError(f"{keyword} must be a file or a list of strings")
    return [str(word) for word in words]
