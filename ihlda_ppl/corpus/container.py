"""The corpus: documents as word ids, with what is known about each."""

from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted
from ihlda_ppl.corpus.metadata import plain_columns
from ihlda_ppl.corpus.preprocessing import Tokenizer
from ihlda_ppl.corpus.tokens import select_tokens


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as word ids. Make one with `read_corpus`.

    Attributes:
        words: The word id of every token, documents and tokens in input order.
        offsets: Document `d` is `words[offsets[d]:offsets[d + 1]]`.
        vocabulary: The word of each word id.
        ids: A unique name for each document: the source's, or its position there.
        labels: Each document's known category, if the source has any. The model never sees them.
        metadata: The source's other columns, indexed by id.
        excerpts: The start of each document.
        dropped: The reason for each id that ended up with no word. These are not in `ids`.
        preprocessing: The settings that turned text into words, as plain JSON values.
        unknown: For each document, its tokens outside a vocabulary that was fixed beforehand.
        columns: The columns that were read, as `{"text_column": ...}`; `align` looks for them first.
        notes: What the reader chose or skipped, one sentence each.
        tokenizer: The user's own tokenizer. It is not saved.
    """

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
    columns: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    tokenizer: Tokenizer | None = None

    def __post_init__(self) -> None:
        if not self.unknown:
            object.__setattr__(self, "unknown", (0,) * len(self.ids))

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

    def align(self, source: Any, **keywords: Any) -> "Corpus":
        """Reads other documents with this corpus's preprocessing and vocabulary.

        `source` and `keywords` are those of `read_corpus`, less the preprocessing options. Words outside
        the vocabulary are counted in `unknown`, and a document with no known word stays, empty.
        """
        from ihlda_ppl.corpus.align import align

        return align(self, source, **keywords)

    def split(self, fraction: float = 0.2, seed: int = 0) -> tuple["Corpus", "Corpus"]:
        """Holds out each token with probability `fraction`, and returns (train, heldout).

        A document that would lose all its tokens keeps one, picked at random.
        """
        if not isinstance(fraction, Real) or not 0 < fraction < 1:
            raise InputError(f"the held-out fraction must lie between 0 and 1, not {fraction!r}")
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"the seed must be a whole number, 0 or more, not {seed!r}")
        rng = np.random.default_rng([seed, 0x5B117])  # not the stream that may have made the corpus
        train = rng.random(self.n_tokens) >= fraction
        lengths = np.diff(self.offsets)
        emptied = (np.diff(select_tokens(self.words, self.offsets, train)[1]) == 0) & (lengths > 0)
        train[self.offsets[:-1][emptied] + rng.integers(lengths[emptied])] = True
        return self._part(train), self._part(~train)

    def _part(self, keep: NDArray[np.bool_]) -> "Corpus":
        words, offsets = select_tokens(self.words, self.offsets, keep)
        return replace(self, words=words, offsets=offsets, unknown=())

    def save(self, folder: str | Path) -> None:
        """Writes `corpus.npz` and `corpus.json` into `folder`, which is made if need be."""
        from ihlda_ppl.corpus.storage import save_corpus

        save_corpus(self, Path(folder))

    @staticmethod
    def load(folder: str | Path) -> "Corpus":
        """Reads what `save` wrote. It runs no code from the files."""
        from ihlda_ppl.corpus.storage import load_corpus

        return load_corpus(Path(folder))

    def __eq__(self, other: object) -> bool:
        """Compares content, not how it was read: `columns`, `notes` and `tokenizer` may differ."""
        if not isinstance(other, Corpus):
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
