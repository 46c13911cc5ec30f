"""The settings of `read_corpus`. The command line makes its flags from them, so imports here stay light."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any

from ihlda_models.errors import InputError

# ruff: noqa: RUF009 (`_option` gives a field, not a shared default)

FORMATS = (
    *("csv", "tsv", "xlsx", "parquet", "dta", "json", "jsonl", "lines", "mallet", "chat", "articles"),
    *("zip", "tar", "ldac", "uci", "mtx", "counts"),
)
TYPES = ("number", "date", "truth", "category", "text")

# These decide which words a document has, so new documents must share them with the fitted corpus.
PREPROCESSING_OPTIONS = (
    *("language", "stop_words", "extra_stop_words", "keep_stop_words", "keep_case", "lemmas"),
    *("phrases", "extra_phrases", "min_length", "min_df", "max_df", "max_vocabulary"),
)

LARGEST_NUMBER = 10**15

_WHOLE_NUMBERS = ("min_length", "max_vocabulary", "max_tokens")
_POSITIVE_NUMBERS = ("min_df", "max_df", "max_document_mb", "max_input_mb", "max_expansion")
_STRINGS = (
    *("format", "encoding", "delimiter", "quote", "sheet", "language"),
    *("metadata_id_column", "date_format", "name_pattern"),
)


def _option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class ReadOptions:
    """How to read and preprocess a corpus. `None` leaves the choice to the reader."""

    text_column: list[str] | None = _option(None, "Column with the text; repeat to join. Default: found.")
    id_column: str | None = _option(None, "Column with document ids; '' numbers them. Default: found.")
    label_column: str | None = _option(None, "Column with known categories; '' for none. Default: found.")
    format: str | None = _option(None, f"One of {', '.join(FORMATS)}. Default: from the file name.")
    encoding: str | None = _option(None, "Text encoding. Default: found.")
    delimiter: str | None = _option(None, "Character between the cells of a CSV file. Default: found.")
    no_header: bool = _option(False, "The table has no header row; its columns are called 1, 2, 3, ...")
    sheet: str | None = _option(None, "Worksheet of an xlsx file. Default: the only one with data.")

    language: str | None = _option(None, "Language of stop words and lemmas (en, de, ...). Default: found.")
    stop_words: Path | None = _option(None, "File of stop words, in place of the language's.")
    keep_stop_words: bool = _option(False, "Remove none of the language's stop words.")
    keep_case: bool = _option(False, "Do not turn raw text to lower case.")
    lemmas: bool = _option(False, "Replace words by their dictionary forms.")
    min_length: int | None = _option(None, "Drop shorter words. Default for raw text: 3 letters.")
    min_df: float | None = _option(
        None, "Drop words in fewer documents: a count, or a share below 1. Default for raw text: about 1%."
    )
    max_df: float | None = _option(
        None, "Drop words in more documents: a share up to 1, or a count. Default for raw text: 0.95."
    )
    max_vocabulary: int | None = _option(
        None, "Keep this many words, those in the most documents. Default for raw text: 5000."
    )

    max_document_mb: float = _option(20.0, "Refuse a document larger than this many megabytes.")
    max_input_mb: float = _option(2000.0, "Refuse input larger than this many megabytes once unpacked.")
    max_expansion: float = _option(100.0, "Refuse a file that unpacks beyond this ratio (and 50 MB).")
    max_tokens: int = _option(200_000_000, "Refuse a corpus with more tokens.")

    metadata: Path | None = _option(None, "Table of facts about the documents, joined by a key.")
    metadata_id_column: str | None = _option(None, "Its column that has the documents' ids or file names.")
    date_format: str | None = _option(None, "How dates are spelled, as in %d/%m/%Y. Default: found.")
    split: str | None = _option(
        None, "Cut documents into 'paragraphs', or into pieces of about this many words; or 'none'."
    )
    select: list[str] | None = _option(None, "Keep the documents that match: 'year >= 1945'. Repeatable.")

    quote: str | None = _option(None, "Character round the cells of a CSV file. Default: a double quote.")
    extra_stop_words: list[str] | None = _option(None, "More stop words (a,b,c), or a file. Repeatable.")
    phrases: bool = _option(False, "Join words that go together, as in social_security.")
    extra_phrases: list[str] | None = _option(None, "Your own phrases (a b,c d), or a file. Repeatable.")

    metadata_on: list[str] | None = _option(None, "The key of the join: author, or author=name. Repeatable.")
    name_pattern: str | None = _option(None, "Metadata in the files' names, as in {year}-{president}-{n}.")
    column_types: list[str] | None = _option(None, f"NAME={'|'.join(TYPES)}, or NAME=low<high. Repeatable.")
    decimal: str | None = _option(None, "The decimal mark of the metadata, '.' or ','. Default: found.")

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require_modest(spelled(name), value)
        for name in _WHOLE_NUMBERS + _POSITIVE_NUMBERS:
            self._check_number(name)
        for name in _STRINGS:
            if not isinstance(getattr(self, name), str | None):
                raise InputError(f"{spelled(name)} must be a string, not {getattr(self, name)!r}")
        if self.format is not None and self.format not in FORMATS:
            raise InputError(f"unknown format {self.format!r}; choose from {', '.join(FORMATS)}")
        if self.keep_stop_words and self.stop_words is not None:
            raise InputError(f"give {spelled('stop_words')} or {spelled('keep_stop_words')}, not both")
        if not isinstance(self.phrases, bool | None):
            raise InputError(f"{spelled('phrases')} must be True or False, not {self.phrases!r}")
        for name in ("metadata_id_column", "metadata_on"):
            if self.items(name) and self.metadata is None:
                raise InputError(f"{spelled(name)} needs a table as {spelled('metadata')}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{spelled('decimal')} must be '.' or ',', not {self.decimal!r}")
        if self.delimiter not in (None, "tab", "\\t") and not re.fullmatch(r'[^"\r\n]', str(self.delimiter)):
            raise InputError(f"{spelled('delimiter')} must be one character or 'tab', not {self.delimiter!r}")
        if self.quote not in (None, '"', "'"):
            raise InputError(f"{spelled('quote')} must be a single or a double quote, not {self.quote!r}")
        self.piece_size()
        self.types()

    def items(self, name: str) -> list[str]:
        """The values of an option that takes one or several."""
        value = getattr(self, name)
        return [] if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))

    def types(self) -> dict[str, Any]:
        """`column_types` by column: one of `TYPES`, a date format, or the levels in their order."""
        given: Any = self.column_types
        pairs = (entry.partition("=")[::2] for entry in self.items("column_types"))
        types: dict[str, Any] = dict(given if isinstance(given, Mapping) else pairs)
        for name, kind in types.items():
            if isinstance(kind, str) and "<" in kind:
                kind = list(filter(None, kind.split("<")))
            if not (
                kind in TYPES or "%" in kind if isinstance(kind, str) else isinstance(kind, list | tuple)
            ):
                raise InputError(
                    f"{spelled('column_types')} must give {name!r} one of {', '.join(TYPES)}, a date format, "
                    f"or its levels in order, as in trust=low<medium<high; got {kind!r}"
                )
            types[name] = kind if isinstance(kind, str) else list(kind)
        return types

    def piece_size(self) -> str | int | None:
        """What `split` asks for: "paragraphs", a number of words, or None for whole documents."""
        text = str(self.split).strip().lower()
        if text in ("none", "false"):
            return None
        if text in ("paragraphs", "paragraph"):
            return "paragraphs"
        if not re.fullmatch(r"[1-9][0-9]{0,9}(\.0)?", text):
            raise InputError(
                f"{spelled('split')} must be 'paragraphs' or a whole number of words, not {self.split!r}"
            )
        return int(float(text))

    def _check_number(self, name: str) -> None:
        value = getattr(self, name)
        if value is None and name in PREPROCESSING_OPTIONS:
            return
        if isinstance(value, bool) or not isinstance(value, Real) or value <= 0:
            raise InputError(f"{spelled(name)} must be a positive number, not {value!r}")
        if float(value) % 1 and name in _WHOLE_NUMBERS:
            raise InputError(f"{spelled(name)} must be a whole number, not {value!r}")
        if float(value) % 1 and float(value) > 1 and name in ("min_df", "max_df"):
            raise InputError(f"{spelled(name)} must be a share below 1 or a whole count, not {value!r}")

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "ReadOptions":
        """Like the constructor, but a misspelt keyword is an `InputError` with a suggestion."""
        names = [option.name for option in fields(cls)]
        for keyword in keywords:
            if keyword not in names:
                close = get_close_matches(keyword, names, n=1, cutoff=0.4)
                raise InputError(f"unknown option {keyword!r}" + (f"; try {close[0]!r}" if close else ""))
        if isinstance(keywords.get("phrases"), list | tuple | Path) and not keywords.get("extra_phrases"):
            keywords = keywords | {"phrases": False, "extra_phrases": keywords["phrases"]}
        return cls(**keywords)

    def preprocessing_given(self) -> list[str]:
        """The names of the preprocessing options that were set."""
        values = {name: getattr(self, name) for name in PREPROCESSING_OPTIONS}
        return [name for name, value in values.items() if value is not None and value is not False]


def spelt_types(types: Mapping[str, Any]) -> list[str]:
    """`column_types` as its flags. A last "<" tells a single level from the name of a type."""
    levels = {n: "<".join(map(str, k)) + "<" * (len(k) < 2) for n, k in types.items() if isinstance(k, list)}
    return [f"{name}={levels.get(name, kind)}" for name, kind in types.items()]


def require_modest(name: str, value: object) -> None:
    """Refuses NaN, and any number that would overflow a float or the size of an array."""
    size: Any = abs(value) if isinstance(value, Real) else 0
    if not size <= LARGEST_NUMBER:
        raise InputError(f"{name} must be a number, and at most {LARGEST_NUMBER:,} in size")


def spelled(option: str) -> str:
    """An option's name for a message, which may be read in Python or on the command line."""
    return f"{option} (--{option.replace('_', '-')})"
