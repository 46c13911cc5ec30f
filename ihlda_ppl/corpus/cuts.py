"""Frequency cuts: which words are too rare or too common to keep."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ihlda_ppl.corpus.options import ReadOptions

DEFAULT_MIN_SHARE = 0.01
DEFAULT_MIN_DF_RANGE = (2, 100)
DEFAULT_MAX_SHARE = 0.95
DEFAULT_MAX_VOCABULARY = 5000
FEWEST_DOCUMENTS_FOR_MIN_DF = 20
FEWEST_DOCUMENTS_FOR_MAX_DF = 100

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Cuts:
    """Keep the words in `min_df` to `max_df` documents, and of those the `max_vocabulary` most widespread."""

    min_df: int | None
    max_df: int | None
    max_vocabulary: int | None

    def removed(self, frequencies: Counts, totals: Counts) -> dict[str, NDArray[np.bool_]]:
        """The words that each cut removes."""
        rare = frequencies < (self.min_df or 0)
        common = ~rare & (frequencies > (math.inf if self.max_df is None else self.max_df))
        surplus = np.zeros_like(rare)
        if self.max_vocabulary is not None:
            surplus[np.lexsort((-totals, -frequencies, rare | common))[self.max_vocabulary :]] = True
        return {"min_df": rare, "max_df": common, "max_vocabulary": surplus & ~rare & ~common}


def asked_cuts(options: ReadOptions, n_documents: int) -> Cuts:
    """The user's cuts, with shares turned into numbers of documents."""
    low, high = options.min_df, options.max_df
    # Rounded first, or 0.07 of 100 documents would be more than 7.
    return Cuts(
        None if low is None else math.ceil(round(low * n_documents, 6) if low < 1 else low),
        None if high is None else math.floor(round(high * n_documents, 6) if high <= 1 else high),
        None if options.max_vocabulary is None else int(options.max_vocabulary),
    )


def with_defaults(cuts: Cuts, frequencies: Counts, totals: Counts, n_documents: int, n_sources: int) -> Cuts:
    """Fills in the cuts for raw text. Each default gives way where it would take much of the corpus."""
    return Cuts(
        _default_min_df(frequencies, totals, n_documents, n_sources) if cuts.min_df is None else cuts.min_df,
        _default_max_df(frequencies, totals, n_documents) if cuts.max_df is None else cuts.max_df,
        cuts.max_vocabulary or DEFAULT_MAX_VOCABULARY,
    )


def _default_min_df(frequencies: Counts, totals: Counts, n_documents: int, n_sources: int) -> int:
    """The share is of the unsplit documents: cutting a text into pieces makes no word rarer."""
    if n_documents < FEWEST_DOCUMENTS_FOR_MIN_DF:
        return 1
    min_df = int(np.clip(math.ceil(DEFAULT_MIN_SHARE * min(n_documents, n_sources)), *DEFAULT_MIN_DF_RANGE))
    while totals[frequencies < min_df].sum() > totals.sum() / 3:
        min_df -= 1
    return min_df


def _default_max_df(frequencies: Counts, totals: Counts, n_documents: int) -> int | None:
    max_df = math.floor(DEFAULT_MAX_SHARE * n_documents)
    if n_documents < FEWEST_DOCUMENTS_FOR_MAX_DF or totals[frequencies > max_df].sum() > totals.sum() / 3:
        return None
    return max_df
