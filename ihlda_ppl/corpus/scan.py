"""One pass over the documents that numbers their tokens, so that later steps see each distinct token once."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.metadata import whole_text
from ihlda_ppl.corpus.options import spelled
from ihlda_ppl.corpus.preprocessing import Tokenizer, tokenize
from ihlda_ppl.corpus.tokens import Offsets, Words

EXCERPT_LENGTH = 200


@dataclass
class Scan:
    """Every document of a source, unfiltered. `words` indexes `distinct_tokens`."""

    words: Words
    offsets: Offsets
    distinct_tokens: list[str]
    is_raw_text: bool
    ids: list[str]
    labels: list[str | None]
    metadata: list[dict[str, Any]]
    excerpts: list[str]

    def token_counts(self) -> dict[str, int]:
        counts = np.bincount(self.words, minlength=len(self.distinct_tokens))
        return dict(zip(self.distinct_tokens, counts.tolist(), strict=True))


def scan_documents(documents: Iterable[Document], reading: Reading, tokenizer: Tokenizer | None) -> Scan:
    numbers: dict[str, int] = defaultdict(count().__next__)
    words, offsets = array("i"), [0]
    positions: dict[str, int] = {}
    first_of_kind: dict[bool, str] = {}
    labels, metadata, excerpts = [], [], []
    for position, document in enumerate(documents):
        name = str(position) if document.id is None else document.id
        if positions.setdefault(name, position) != position:
            raise InputError(
                f"documents {positions[name] + 1} and {position + 1} have the same id {name!r}; make the ids "
                f"unique, or set {spelled('id_column')} to another column or to '' to number the documents"
            )
        content = document.content or []
        if content:
            first_of_kind.setdefault(isinstance(content, str), name)
        if len(first_of_kind) > 1:
            raise InputError(
                f"document {first_of_kind[True]!r} is raw text but document {first_of_kind[False]!r} "
                "is a list of tokens; give all documents in one form"
            )
        reading.check_document_size(len(content), name)
        tokens = _split(content, name, tokenizer) if isinstance(content, str) else content
        reading.check_token_count(len(words) + len(tokens))
        words.extend(map(numbers.__getitem__, tokens))
        offsets.append(len(words))
        labels.append(document.label)
        metadata.append(document.metadata)
        excerpts.append(_excerpt(content))
    if not positions:
        raise InputError("the source has no documents")
    return Scan(
        words=np.asarray(words, np.int32),
        offsets=np.array(offsets, np.int64),
        distinct_tokens=[whole_text(str(token)) for token in numbers],
        is_raw_text=True in first_of_kind,
        ids=list(positions),
        labels=labels,
        metadata=metadata,
        excerpts=excerpts,
    )


def _split(text: str, name: str, tokenizer: Tokenizer | None) -> list[str]:
    if tokenizer is None:
        return tokenize(text)
    result = tokenizer(text)
    tokens = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else None
    if tokens is None or not all(isinstance(token, str) for token in tokens):
        raise InputError(f"the tokenizer must return a list of strings, and did not for document {name!r}")
    return [token for token in tokens if token.strip()]


def _excerpt(content: str | list[str]) -> str:
    pieces = content.split(maxsplit=EXCERPT_LENGTH) if isinstance(content, str) else content
    start = " ".join(piece[: 2 * EXCERPT_LENGTH] for piece in pieces[:EXCERPT_LENGTH])
    return whole_text(unicodedata.normalize("NFC", start)[:EXCERPT_LENGTH])
