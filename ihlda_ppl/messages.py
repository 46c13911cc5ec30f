"""Notes to the user on stderr."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ihlda_ppl.corpus import Corpus

MOST_DROPPED_NAMED = 10


def note(message: str) -> None:
    from ihlda_ppl.views.text import printable

    print(printable(message), file=sys.stderr, flush=True)


def report_corpus(corpus: Corpus) -> None:
    """What the reader made of the input, with what it chose and what it left out."""
    note(
        f"Fitting {len(corpus):,} documents: {corpus.n_tokens:,} tokens of {len(corpus.vocabulary):,} words."
    )
    for sentence in corpus.notes:
        note(sentence)
    for name, reason in list(corpus.dropped.items())[:MOST_DROPPED_NAMED]:
        note(f"Left out {name!r}: {reason}")
    if len(corpus.dropped) > MOST_DROPPED_NAMED:
        note(
            f"Left out {len(corpus.dropped) - MOST_DROPPED_NAMED:,} more; the report and `corpus.dropped` list them all."
        )
