"""Collocations: pairs of words that stand side by side far more often than chance would have it.

The score is normalised pointwise mutual information, log(p(a, b) / (p(a) p(b))) / -log p(a, b), which is 0
for independent words and 1 for words that only occur together. See G. Bouma (2009), "Normalized (pointwise)
mutual information in collocation extraction", Proceedings of GSCL.
"""

from collections.abc import Sequence

import numpy as np

from ihlda_ppl.corpus.scan import Scan
from ihlda_ppl.corpus.tokens import Offsets, Words, select_tokens

LEAST_SCORE = 0.5
LEAST_COUNT = 5

Phrase = tuple[str, str]


def find_phrases(scan: Scan, token_words: Sequence[str | None]) -> list[Phrase]:
    """The pairs that reach both thresholds, best first. Probabilities are shares of all the tokens."""
    numbers, words, _, pairs = _neighbours(scan, token_words)
    pairs, counts = np.unique(pairs, return_counts=True)
    first, second = np.divmod(pairs, max(len(numbers), 1))
    shares, joint = np.bincount(words[words >= 0]) / max(len(words), 1), counts / max(len(words), 1)
    scores = np.log(joint / (shares[first] * shares[second])) / -np.log(joint)
    good = np.flatnonzero((counts >= LEAST_COUNT) & (scores >= LEAST_SCORE) & (first != second))
    names = list(numbers)
    return [(names[first[pair]], names[second[pair]]) for pair in sorted(good, key=lambda p: -scores[p])]


def join_phrases(
    scan: Scan, token_words: Sequence[str | None], phrases: Sequence[Sequence[str]]
) -> tuple[Words, Offsets, list[str]]:
    """The scan's tokens with each phrase as one, numbered after the distinct tokens, and the phrases' names.

    Where two phrases overlap, the earlier in `phrases` is joined.
    """
    if not phrases:
        return scan.words, scan.offsets, []
    numbers, _, positions, pairs = _neighbours(scan, token_words)
    ranks = {
        numbers[first] * len(numbers) + numbers[second]: rank
        for rank, (first, second) in enumerate(phrases)
        if first in numbers and second in numbers
    }
    found = np.isin(pairs, list(ranks))
    words, keep, taken = scan.words.copy(), np.ones(len(scan.words), bool), bytearray(len(scan.words))
    for rank, at in sorted(
        zip(map(ranks.__getitem__, pairs[found].tolist()), positions[found].tolist(), strict=True)
    ):
        if not (taken[at] or taken[at + 1]):
            taken[at] = taken[at + 1] = True
            words[at], keep[at + 1] = len(token_words) + rank, False
    return *select_tokens(words, scan.offsets, keep), ["_".join(phrase) for phrase in phrases]


def _neighbours(
    scan: Scan, token_words: Sequence[str | None]
) -> tuple[dict[str, int], np.ndarray, np.ndarray, np.ndarray]:
    """The words' numbers, each token's number, and the place and code of each pair with nothing between."""
    numbers = {word: n for n, word in enumerate(sorted({word for word in token_words if word is not None}))}
    words = np.array([-1 if w is None else numbers[w] for w in token_words], np.int64)[scan.words]
    follows = ~scan.after_break & (words >= 0)
    follows[scan.offsets[scan.offsets < len(words)]] = False
    positions = np.flatnonzero((words[:-1] >= 0) & follows[1:])
    return numbers, words, positions, words[positions] * len(numbers) + words[positions + 1]
