"""The second half of reading: tokens → words → phrases → frequency cuts → corpus."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.data import CorpusData, Unfiltered
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.tokens import Offsets, Words
from ihlda_ppl.corpus.values import some_rows, type_of
from ihlda_ppl.corpus.words.rules import Tokenizer
from ihlda_ppl.corpus.words.scan import Scan
from ihlda_ppl.corpus.words.vocabulary import LEAST_COUNT, LEAST_SCORE, Cuts, choose_rules, choose_words
from ihlda_ppl.read_options import spelled


def prepare(scan: Scan, reading: Reading, tokenizer: Tokenizer | None, origin: dict[str, Any]) -> CorpusData:
    for_a_selection = reading.for_a_selection()
    rules = choose_rules(scan, reading, tokenizer)
    chosen = choose_words(scan, rules, reading)
    dropped = dropped_documents(scan, chosen.lengths_before_cuts, np.diff(chosen.offsets), chosen.unknown)
    if not len(chosen.words):
        raise InputError(why_empty(dropped, chosen.cuts, chosen.n_candidates))
    joined = set(chosen.vocabulary).union(*chosen.removed.values())
    record = {
        "input": "text" if scan.is_raw_text else "tokens",
        "tokenizer": None if tokenizer is None else getattr(tokenizer, "__name__", type(tokenizer).__name__),
        "vocabulary_as_given": tuple(chosen.vocabulary) == reading.vocabulary,
        "split": reading.options.piece_size(),
        **asdict(chosen.cuts),
        **rules.record(),
        "phrases": [list(phrase) for phrase in chosen.phrases if "_".join(phrase) in joined],
    }
    if reading.options.phrases:
        record |= {"phrase_min_npmi": LEAST_SCORE, "phrase_min_count": LEAST_COUNT}
    corpus = assemble(
        scan,
        reading,
        chosen.words,
        chosen.offsets,
        chosen.unknown,
        dropped,
        vocabulary=tuple(chosen.vocabulary),
        preprocessing=record,
        tokenizer=tokenizer,
        removed=chosen.removed,
        origin=origin,
    )
    return replace(corpus, unfiltered=Unfiltered(scan, for_a_selection, corpus.words, corpus.ids))


def assemble(
    scan: Scan,
    reading: Reading,
    words: Words,
    offsets: Offsets,
    unknown: np.ndarray,
    dropped: dict[str, str],
    **fields: Any,
) -> CorpusData:
    kept = [d for d, name in enumerate(scan.ids) if name not in dropped]
    ids = tuple(scan.ids[d] for d in kept)
    labels = tuple(scan.labels[d] for d in kept)
    return CorpusData(
        words=words,
        offsets=np.append(offsets[kept], len(words)),
        ids=ids,
        labels=labels if any(label is not None for label in labels) else None,
        metadata=some_rows(scan.metadata, kept),
        read_as_text=tuple(str(name) for name, column in scan.metadata.items() if type_of(column) == "text"),
        excerpts=tuple(scan.excerpts[d] for d in kept),
        dropped=dropped,
        unknown=tuple(unknown[kept].tolist()),
        columns=reading.columns,
        notes=reading.sentences(),
        **fields,
    )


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
            return scan.why_empty[d] or (_NO_WORDS if scan.excerpts[d] else _NO_TEXT)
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
