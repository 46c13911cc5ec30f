"""Why a document, or the whole vocabulary, ended up empty."""

import numpy as np

from ihlda_ppl.corpus.cuts import Cuts
from ihlda_ppl.corpus.options import spelled
from ihlda_ppl.corpus.scan import Scan

_NO_TEXT = "it is empty"
_NO_WORDS = "it has no letters or digits"
_ONLY_UNKNOWN = "none of its words is in the given vocabulary"
_ONLY_FILTERED = "it has only stop words, numbers or short words"
_ONLY_CUT = "the frequency cuts removed all its words"


def dropped_documents(
    scan: Scan, before_cuts: np.ndarray, after_cuts: np.ndarray, unknown: np.ndarray
) -> dict[str, str]:
    def reason(d: int) -> str:
        if scan.offsets[d] == scan.offsets[d + 1]:
            return _NO_WORDS if scan.excerpts[d] else _NO_TEXT
        return _ONLY_CUT if before_cuts[d] else _ONLY_UNKNOWN if unknown[d] else _ONLY_FILTERED

    return {scan.ids[d]: reason(d) for d in np.flatnonzero(after_cuts == 0).tolist()}


def why_empty(dropped: dict[str, str], cuts: Cuts, n_candidates: int) -> str:
    reasons = set(dropped.values())
    if _ONLY_CUT in reasons:
        return (
            f"the vocabulary is empty: none of the {n_candidates:,} words is in at least {cuts.min_df or 1} "
            f"and at most {len(dropped) if cuts.max_df is None else cuts.max_df} documents; "
            f"lower {spelled('min_df')} or raise {spelled('max_df')}"
        )
    if _ONLY_UNKNOWN in reasons:
        return "no word of the documents is in the given vocabulary"
    if _ONLY_FILTERED in reasons:
        return (
            "the vocabulary is empty: every token is a stop word, a number or too short; "
            f"check {spelled('text_column')}, lower {spelled('min_length')} "
            f"or set {spelled('keep_stop_words')}"
        )
    return "the vocabulary is empty: no document has any words"
