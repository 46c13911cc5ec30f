"""A corpus as plain data, for the steps that make and align one, and on disk."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl._util.files import is_part_of_a_run
from ihlda_ppl._util.text import counted
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.metadata.types import with_types
from ihlda_ppl.corpus.values import described, metadata_frame, plain_columns, type_of
from ihlda_ppl.corpus.words.rules import Tokenizer
from ihlda_ppl.corpus.words.scan import Scan
from ihlda_ppl.read_options import ReadOptions


class Unfiltered(NamedTuple):
    """The documents before any word was chosen, and the `words` and `ids` that were made of them."""

    scan: Scan
    reading: Reading
    words: NDArray[np.int32]
    ids: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class CorpusData:
    """The fields of a `Corpus`, which describes them."""

    words: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: tuple[str, ...]
    ids: tuple[str, ...]
    labels: tuple[str | None, ...] | None
    metadata: pd.DataFrame
    excerpts: tuple[str, ...]
    dropped: dict[str, str]
    preprocessing: dict[str, Any]
    unknown: tuple[int, ...] = ()
    columns: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    tokenizer: Tokenizer | None = None
    removed: dict[str, dict[str, int]] = field(default_factory=dict)
    origin: dict[str, Any] = field(default_factory=dict)
    unfiltered: Unfiltered | None = None
    folder: str | None = None
    read_as_text: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.unknown:
            object.__setattr__(self, "unknown", (0,) * len(self.ids))

    def as_read(self) -> Unfiltered | None:
        """`unfiltered`, unless the tokens have changed since, as they do when some are held out."""
        kept = self.unfiltered
        return kept if kept and kept.words is self.words and kept.ids == self.ids else None

    def typed_metadata(self) -> pd.DataFrame:
        """`metadata`, with types for columns of text that were added later, or saved before types were."""
        return with_types(self.metadata, self.read_as_text, Reading(ReadOptions()))

    @property
    def column_types(self) -> dict[str, str]:
        """Each metadata column's type: number, date, truth, ordered, category, text or list."""
        return {str(name): type_of(column) for name, column in self.typed_metadata().items()}

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def n_tokens(self) -> int:
        return len(self.words)

    def counts(self) -> sparse.csr_array:
        """How often each word occurs in each document, documents × words."""
        entries = (np.ones(self.n_tokens, np.int64), self.words, self.offsets)
        counts = sparse.csr_array(entries, shape=(len(self), len(self.vocabulary)), copy=True)
        counts.sum_duplicates()
        if self.n_tokens < 2**31:  # scikit-learn takes 32-bit indices only
            counts.indices, counts.indptr = counts.indices.astype(np.int32), counts.indptr.astype(np.int32)
        return counts

    def tokens(self, position: int) -> list[str]:
        """The words of the document at this position, in order."""
        position = range(len(self))[position]
        return [self.vocabulary[w] for w in self.words[self.offsets[position] : self.offsets[position + 1]]]

    def __eq__(self, other: object) -> bool:
        """Compares content, not the record of how it was read, such as `notes` and `origin`."""
        if not isinstance(other, CorpusData):
            return NotImplemented
        plain = ("vocabulary", "ids", "labels", "excerpts", "dropped", "preprocessing", "unknown")
        return (
            np.array_equal(self.words, other.words)
            and np.array_equal(self.offsets, other.offsets)
            and all(getattr(self, name) == getattr(other, name) for name in plain)
            and plain_columns(self.metadata) == plain_columns(other.metadata)
        )

    def __repr__(self) -> str:
        sizes = {"document": len(self), "token": self.n_tokens, "word": len(self.vocabulary)}
        extras = {
            "label": len(set(self.labels or ()) - {None}),
            "dropped document": len(self.dropped),
            "unknown token": sum(self.unknown),
        }
        sizes |= {noun: size for noun, size in extras.items() if size}
        return f"Corpus({', '.join(counted(n, noun) for noun, n in sizes.items())})"


# On disk: arrays in `corpus.npz`, everything else in `corpus.json`

FORMAT_VERSION = 3  # version 2 has no `categories` or `read_as_text`, and 1 no `dates`, `removed` or `origin`
ARRAYS = "corpus.npz"
DESCRIPTION = "corpus.json"
_PLAIN_FIELDS = (
    *("vocabulary", "ids", "labels", "excerpts", "dropped", "preprocessing", "unknown", "columns", "notes"),
    *("removed", "origin", "read_as_text"),
)


def is_saved_corpus(folder: Path) -> bool:
    return (folder / DESCRIPTION).is_file() and (folder / ARRAYS).is_file()


def _require_replaceable(folder: Path) -> None:
    """Only an earlier save is replaced: a user's own corpus.json may be the very source."""
    for path in (folder / DESCRIPTION, folder / ARRAYS):
        if path.exists() and (is_part_of_a_run(path) or not is_saved_corpus(folder)):
            raise InputError(f"saving would replace {str(path)!r}, which is not a corpus saved by itself")


def save_corpus(corpus: CorpusData, folder: Path) -> None:
    _require_replaceable(folder)
    words, offsets = np.asarray(corpus.words, "<i4"), np.asarray(corpus.offsets, "<i8")
    description = {name: getattr(corpus, name) for name in _PLAIN_FIELDS} | described(corpus.metadata)
    description["format_version"] = FORMAT_VERSION
    description["sha256"] = _checksum(description, words, offsets)
    folder.mkdir(parents=True, exist_ok=True)
    # Both files are complete before either replaces an older one, so a full disk loses nothing.
    drafts = {name: folder / f".{name}.partial" for name in (ARRAYS, DESCRIPTION)}
    try:
        with drafts[ARRAYS].open("wb") as file:
            np.savez(file, words=words, offsets=offsets)
        drafts[DESCRIPTION].write_text(json.dumps(description), encoding="ascii")
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def load_corpus(folder: Path) -> CorpusData:
    for name in (DESCRIPTION, ARRAYS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} holds no saved corpus: {name} is missing")
    try:
        return _load(folder)
    except InputError:
        raise
    except Exception as error:  # NumPy, zipfile and json have a dozen ways to report a bad byte
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"the saved corpus in {folder} is damaged: {cause}") from error


def _load(folder: Path) -> CorpusData:
    description = json.loads((folder / DESCRIPTION).read_bytes())
    if description["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"the corpus in {folder} has format version {description['format_version']}, "
            f"newer than this program's {FORMAT_VERSION}; upgrade ihlda-ppl"
        )
    with (folder / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        words, offsets = arrays["words"], arrays["offsets"]
    if description.pop("sha256") != _checksum(description, words, offsets):
        raise ValueError("its contents do not match their checksum")
    fields: dict[str, Any] = {
        n: tuple(v) if isinstance(v, list) else v for n, v in description.items() if n in _PLAIN_FIELDS
    }
    corpus = CorpusData(
        words=words.astype(np.int32, casting="equiv"),
        offsets=offsets.astype(np.int64, casting="equiv"),
        metadata=metadata_frame(description, description["ids"]),
        folder=str(folder),
        **fields,
    )
    _check_bounds(corpus)
    return corpus


def _checksum(description: dict[str, Any], words: np.ndarray, offsets: np.ndarray) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode("ascii"))
    digest.update(words.tobytes())
    digest.update(offsets.tobytes())
    return digest.hexdigest()


def _check_bounds(corpus: CorpusData) -> None:
    """The compiled sampler indexes by these arrays unchecked, so a right checksum is not enough."""
    words, offsets = corpus.words, corpus.offsets
    if words.ndim != 1 or np.any((words < 0) | (words >= len(corpus.vocabulary))):
        raise ValueError("a word id lies outside the vocabulary")
    if (
        offsets.shape != (len(corpus) + 1,)
        or (offsets[0], offsets[-1]) != (0, len(words))
        or np.any(offsets[1:] < offsets[:-1])
    ):
        raise ValueError("the offsets do not divide the tokens among the documents")
