"""What every reader is given, and what it yields."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.values import plain_value
from ihlda_ppl.read_options import ReadOptions, spelled

MEGABYTE = 1_000_000
POSITION = "_position"
ROW_NAMES = "column 1"  # what a first column with no name is called
DOCUMENT_SUFFIX = re.compile(r"\.(txt|text|md|rst|x?html?|xml|pdf|docx?)(\.gz)?$", re.IGNORECASE)


def column_key(name: Any) -> str:
    """A column's name without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold()) or str(name).strip()


def column_named(columns: Iterable[str], name: str) -> str | None:
    return name if name in columns else next((c for c in columns if column_key(c) == column_key(name)), None)


def name_words(name: str) -> str:
    """`createdAt` and `created_at` are "created at"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


@dataclass
class Document:
    """One document as its source has it: raw text, a list of tokens, or None if the cell is empty."""

    content: str | list[str] | None
    id: str | None = None
    label: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    why_empty: str | None = None


@dataclass
class Table:
    """Rows as mappings from column to value. `places` says where each is, as in "line 7"."""

    name: str
    rows: Sequence[Mapping[str, Any]]
    places: Sequence[str]
    is_grid: bool = False  # a CSV file or a worksheet
    delimiter: str | None = None
    doubt: str | None = None  # why the header may be a document
    levels: dict[str, Any] = field(default_factory=dict)  # the dtypes of the columns of categories

    @cached_property
    def cells(self) -> dict[str, list[Any]]:
        names = dict.fromkeys(name for row in self.rows for name in row)
        return {name: [plain_value(row.get(name)) for row in self.rows] for name in names}


@dataclass
class Reading:
    """The settings of one read, and what the readers find out on the way."""

    options: ReadOptions
    vocabulary: tuple[str, ...] | None = None
    stop_words: list[str] | None = None
    extra_stop_words: list[str] = field(default_factory=list)
    extra_phrases: list[str] = field(default_factory=list)
    fitted_vocabulary: tuple[str, ...] | None = None
    preferred_columns: dict[str, Any] = field(default_factory=dict)
    fitted_types: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    notes: list[tuple[str, ...]] = field(default_factory=list)
    table: Table | None = None  # the documents' own, without its rows
    ids_are_row_numbers: bool = False
    encodings: dict[str, tuple[int, str, int]] = field(default_factory=dict)
    has_word_order: bool = True
    is_selection: bool = False
    bytes_on_disk: int = 0
    bytes_of_documents: int = 0

    def note(self, *parts: str) -> None:
        """One sentence. Whatever quotes a document or names one goes in the second part, or the fourth."""
        if parts not in self.notes:
            self.notes.append(parts)

    def sentences(self) -> tuple[str, ...]:
        return tuple(map("".join, self.notes))

    def for_a_selection(self) -> "Reading":
        """A copy that holds nothing of any one document."""
        cleared = ("metadata", "metadata_id_column", "metadata_on", "column_types", "select")
        return replace(
            self,
            options=replace(self.options, **dict.fromkeys(cleared)),  # type: ignore[arg-type]
            table=None,
            notes=list(dict.fromkeys(("".join(parts[::2]),) for parts in self.notes)),
            encodings={},
            is_selection=True,
        )

    def note_encoding(self, encoding: str, name: str, text: str) -> None:
        """One note for each encoding, with words that show whether it is the right one."""
        if encoding in self.encodings:
            position, first, n_files = self.encodings[encoding]
        else:
            accented = (word for word in re.finditer(r"[^\s,;]+", text[:MEGABYTE]) if not word[0].isascii())
            words = listed(word[0] for word in islice(accented, 3))
            first = (f", which gives {words}" if words else "") + f": {name}"
            position, n_files = len(self.notes), 0
        self.encodings[encoding] = position, first, n_files + 1
        more = f" and {counted(n_files, 'other file')}" if n_files else ""
        parts = f"Read as {encoding}", first + more, f"; {spelled('encoding')} sets another."
        self.notes[position : position + 1] = [parts]

    def check_document_size(self, size: float, name: str) -> None:
        if size > self.options.max_document_mb * MEGABYTE:
            raise InputError(
                f"document {name!r} is larger than {self.options.max_document_mb:g} MB; "
                f"split it, or raise {spelled('max_document_mb')}"
            )

    def check_token_count(self, count: float) -> None:
        if count > self.options.max_tokens:
            raise InputError(
                f"the corpus has more than {self.options.max_tokens:,} tokens; "
                f"take a sample, or raise {spelled('max_tokens')}"
            )
