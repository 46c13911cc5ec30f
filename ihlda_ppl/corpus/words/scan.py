"""One pass over the documents that numbers their tokens, so that later steps see each distinct token once."""

import unicodedata
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, islice, pairwise
from typing import Any

import numpy as np
import pandas as pd
import regex

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.tokens import Offsets, Words, select_tokens
from ihlda_ppl.corpus.values import some_rows, whole_text
from ihlda_ppl.corpus.words.rules import Tokenizer
from ihlda_ppl.corpus.words.tokenizing import sign_of_damage
from ihlda_ppl.read_options import spelled

EXCERPT_LENGTH = 200


@dataclass
class Scan:
    """Every document of a source, unfiltered.

    Attributes:
        words: Each token's position in `distinct_tokens`.
        after_break: The tokens that follow punctuation, if that was asked for.
        pieces: How many pieces each document was cut into. `offsets` and `excerpts` are those of the
            pieces; `ids`, `labels` and `metadata` are the documents' until they are handed down.
        why_empty: For each piece, the reader's reason if it has no text.
        positions: Each piece's place among the `n_in_source` pieces of the source.
    """

    words: Words
    offsets: Offsets
    distinct_tokens: list[str]
    is_raw_text: bool
    ids: list[str]
    labels: list[str | None]
    metadata: pd.DataFrame
    excerpts: list[str]
    after_break: np.ndarray
    pieces: list[int]
    why_empty: list[str | None]
    positions: np.ndarray
    n_in_source: int

    def of(self, ids: Container[str]) -> "Scan":
        """These documents or pieces alone."""
        keep, lengths = np.array([name in ids for name in self.ids]), np.diff(self.offsets)
        tokens = np.repeat(keep, lengths)
        words, used = pd.factorize(self.words[tokens])
        owners = np.repeat(np.arange(len(self.pieces)), self.pieces)[keep]
        return replace(
            self,
            words=words.astype(np.int32),
            offsets=np.append(0, np.cumsum(lengths[keep])),
            distinct_tokens=[self.distinct_tokens[token] for token in used.tolist()],
            ids=list(compress(self.ids, keep)),
            labels=list(compress(self.labels, keep)),
            metadata=some_rows(self.metadata, keep).dropna(axis=1, how="all"),
            why_empty=list(compress(self.why_empty, keep)),
            excerpts=list(compress(self.excerpts, keep)),
            after_break=self.after_break[tokens],
            pieces=np.unique(owners, return_counts=True)[1].tolist(),
            positions=self.positions[keep],
        )

    def token_counts(self) -> dict[str, int]:
        counts = np.bincount(self.words, minlength=len(self.distinct_tokens))
        return dict(zip(self.distinct_tokens, counts.tolist(), strict=True))


def scan_documents(
    documents: Iterable[Document],
    reading: Reading,
    tokenizer: Tokenizer | None,
    piece_size: str | int | None,
    built_in: Tokenizer,
) -> tuple[Scan, list[dict[str, Any]]]:
    """The scan, with no metadata yet, and each document's cells."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    words, offsets = array("i"), [0]
    positions: dict[str, int] = {}
    damaged: dict[str, str] = {}
    first_of_kind: dict[bool, str] = {}
    labels, metadata, excerpts, pieces, why_empty = [], [], [], [], []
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
        if isinstance(content, str) and (sign := sign_of_damage(content)):
            damaged[name] = sign
        parts = cut(content, piece_size if reading.has_word_order else None)
        for part in parts:
            tokens = _tokens(part, name, tokenizer, built_in) if isinstance(part, str) else part
            reading.check_token_count(len(words) + len(tokens))
            words.fromlist(list(map(numbers.__getitem__, tokens)))  # quicker than extend
            offsets.append(len(words))
            excerpts.append(excerpt(part))
        pieces.append(len(parts))
        labels.append(document.label)
        metadata.append(document.metadata)
        why_empty += [document.why_empty] * len(parts)
        reading.ids_are_row_numbers |= document.id is None
    if not positions:
        raise InputError("the source has no documents")
    if damaged:
        reading.note(
            f"The text was damaged when it was saved, or has another {spelled('encoding')}",
            f": the likes of {next(iter(damaged.values()))!r} stand in {counted(len(damaged), 'document')}, "
            f"{listed(damaged, 3)}",
            ".",
        )
    scan = Scan(
        words=np.asarray(words, np.int32),
        offsets=np.array(offsets, np.int64),
        distinct_tokens=[whole_text(str(token)) for token in numbers],
        is_raw_text=True in first_of_kind,
        ids=list(positions),
        labels=labels,
        metadata=pd.DataFrame(),
        excerpts=excerpts,
        after_break=np.zeros(len(words), bool),
        pieces=pieces,
        why_empty=why_empty,
        positions=np.arange(len(excerpts)),
        n_in_source=len(excerpts),
    )
    if scan.is_raw_text and "" in numbers:
        _take_out_breaks(scan, numbers[""])
    return scan, metadata


def _take_out_breaks(scan: Scan, number: int) -> None:
    is_break = scan.words == number
    scan.after_break = np.roll(is_break, 1)[~is_break]
    scan.words, scan.offsets = select_tokens(scan.words, scan.offsets, ~is_break)
    scan.words[scan.words > number] -= 1
    del scan.distinct_tokens[number]


def _tokens(text: str, name: str, tokenizer: Tokenizer | None, built_in: Tokenizer) -> list[str]:
    if tokenizer is None:
        return list(built_in(text))
    result = tokenizer(text)
    tokens = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else None
    if tokens is None or not all(isinstance(token, str) for token in tokens):
        raise InputError(f"the tokenizer must return a list of strings, and did not for document {name!r}")
    return [token for token in tokens if token.strip()]


def excerpt(content: str | list[str]) -> str:
    pieces = content.split(maxsplit=EXCERPT_LENGTH) if isinstance(content, str) else content
    start = " ".join(pieces[:EXCERPT_LENGTH])[: 4 * EXCERPT_LENGTH]
    return whole_text(unicodedata.normalize("NFC", start)[:EXCERPT_LENGTH])


def hand_down(scan: Scan, reading: Reading) -> None:
    """Gives each piece an id, and its document's label and metadata."""
    names, renamed = scan.metadata.columns, "source"
    while renamed in names:
        renamed = f"original_{renamed}"
    if "source" in names:
        reading.note(f"The column 'source' is now {renamed!r}, since 'source' names each piece's document.")
    rows = scan.metadata.rename(columns={"source": renamed}).assign(source=scan.ids)
    places = [(d, number) for d, n in enumerate(scan.pieces) for number in range(1, n + 1)]
    reading.note(
        f"Cut {counted(len(rows), 'document')} into {counted(len(places), 'piece')}."
        if len(places) > len(rows)
        else f"No document has more than one piece; {spelled('split')} can ask for fewer words a piece."
    )
    scan.ids = [f"{scan.ids[d]}#{number}" for d, number in places]
    scan.labels = [scan.labels[d] for d, _ in places]
    scan.metadata = rows.iloc[[d for d, _ in places]].set_axis(pd.Index(scan.ids, name="id"))


# Cutting a long document into paragraphs, or into pieces of about the same length

FEWEST_WORDS_IN_PARAGRAPH = 15
_LONGEST_WRAPPED_LINE = 200

_BLANK_LINE = regex.compile(r"\n[^\S\n]*+\n|\u2029|(?<=</p>)|(?:<br ?/?>\s*+){2}", regex.IGNORECASE)
_SENTENCE_END = regex.compile(r"""\p{Sentence_Terminal}["'’”»)\]]{0,3}$""")
# Where a script has no spaces, two characters count as a word.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}\p{P}*+|[^\s\p{Han}\p{Hiragana}]++")


def cut(content: str | list[str], size: str | int | None) -> Sequence[str | list[str]]:
    """One piece or more, which between them hold every word once, in order."""
    if isinstance(size, int):
        return _even_pieces(content, size)
    return _join_short(_paragraphs(content)) if size and isinstance(content, str) else [content]


def _paragraphs(text: str) -> list[str]:
    """A line break ends a paragraph too, unless it seems only to wrap the text."""
    blocks = _BLANK_LINE.split(text.replace("\r\n", "\n").replace("\r", "\n").strip())
    paragraphs = []
    for block in blocks:
        lines: list[str] = []
        for line in block.split("\n"):
            lines.append(line)
            ends_sentence = _SENTENCE_END.search(line.rstrip()[-4:])
            if len(line) > _LONGEST_WRAPPED_LINE or (len(blocks) == 1 and ends_sentence):
                paragraphs.append("\n".join(lines))
                lines = []
        paragraphs += ["\n".join(lines)] if lines else []
    return paragraphs


def _join_short(paragraphs: list[str]) -> list[str]:
    """A heading or a greeting belongs to what follows it; what is left at the end, to what precedes it."""
    pieces: list[list[str]] = [[]]
    n_words = 0
    for paragraph in paragraphs:
        pieces[-1].append(paragraph)
        n_words += len(list(islice(_WORD.finditer(paragraph), FEWEST_WORDS_IN_PARAGRAPH)))
        if n_words >= FEWEST_WORDS_IN_PARAGRAPH:
            pieces.append([])
            n_words = 0
    pieces[-2:] = [[paragraph for piece in pieces[-2:] for paragraph in piece]]
    return ["\n\n".join(piece) for piece in pieces]


def _even_pieces(content: str | list[str], size: int) -> list[str | list[str]]:
    """Equal parts, with each cut moved to the end of a sentence if one is within a quarter of a part."""
    starts, sentences = list(range(len(content))) if isinstance(content, list) else [], []
    for word in _WORD.finditer(content) if isinstance(content, str) else ():
        starts.append(word.start())
        if _SENTENCE_END.search(word[0][-4:]):
            sentences.append(len(starts))
    n_pieces = max(1, round(len(starts) / size))
    length, cuts = len(starts) / n_pieces, []
    for target in (round(number * length) for number in range(1, n_pieces)):
        after = bisect_left(sentences, target)
        near = [end for end in sentences[max(after - 1, 0) : after + 1] if abs(end - target) < length / 4]
        cuts.append(starts[min(near, key=lambda end: abs(end - target), default=target)])
    return [content[start:end] for start, end in pairwise([0, *cuts, len(content)])]
