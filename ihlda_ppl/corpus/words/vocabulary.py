"""Which words a corpus keeps, and which filter or frequency cut removed each of the others."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.tokens import Offsets, Words, document_frequencies, look_up, select_tokens
from ihlda_ppl.corpus.words.rules import Tokenizer, WordRules
from ihlda_ppl.corpus.words.scan import Scan
from ihlda_ppl.corpus.words.stop_words import find_language, languages, stop_list
from ihlda_ppl.corpus.words.tokenizing import VERSION, tokenize
from ihlda_ppl.read_options import ReadOptions, spelled

# The rules for a corpus: its language, its stop words, and the defaults that suit its input

DEFAULT_MIN_LENGTH = 3
# Languages in which everyday nouns are shorter, such as Vietnamese cá, Turkish su and Danish by.
_MIN_LENGTHS = dict.fromkeys(("vi", "yo"), 1) | dict.fromkeys(
    ("tr", "hu", "et", "da", "no", "nb", "nn", "sv"), 2
)


def choose_rules(scan: Scan, reading: Reading, tokenizer: Tokenizer | None) -> WordRules:
    options = reading.options
    built_in = scan.is_raw_text and tokenizer is None
    filter_by_default = scan.is_raw_text and reading.vocabulary is None
    wants_list = options.stop_words is None and not options.keep_stop_words
    wants_list &= bool(filter_by_default or options.language)
    language = _language(scan, reading, wants_list)
    has_capitals = any(word != word.lower() for word in reading.vocabulary or ())
    shortest = _MIN_LENGTHS.get(str(language), DEFAULT_MIN_LENGTH) if built_in and filter_by_default else 0
    rules = WordRules(
        drop_numbers=built_in and filter_by_default,
        strip_clitics=built_in,
        lowercase=built_in and not options.keep_case and not has_capitals,
        language=language,
        lemmas=bool(options.lemmas),
        min_length=int(options.min_length or shortest),
        min_length_uncased=int(options.min_length or 0),
        stop_words=tuple(sorted(stop_list(language))) if language and wants_list else (),
        version=VERSION,
    )
    if reading.stop_words is not None:
        rules = replace(rules, stop_words=_as_text(reading.stop_words, rules, reading))
        if filter_by_default:
            reading.note(
                f"The given stop words replace the language's; {spelled('extra_stop_words')} adds to them."
            )
    return replace(rules, extra_stop_words=_as_text(reading.extra_stop_words, rules, reading))


def _language(scan: Scan, reading: Reading, wants_list: bool) -> str | None:
    options = reading.options
    if options.language:
        language = re.split("[-_]", options.language.strip().lower())[0]
        if wants_list and not stop_list(language):
            if not options.lemmas:
                codes = " ".join(languages())
                raise InputError(
                    f"no stop words for language {language!r}; give a file of them, or one of: {codes}"
                )
            reading.note(f"There is no stop list for {language!r}; give one as {spelled('stop_words')}.")
        return language
    if not (scan.is_raw_text or options.lemmas):
        return None
    found = find_language(scan.token_counts())
    if found is None and wants_list:
        reading.note(
            "No stop list fits the text, so the English one was used; "
            f"set {spelled('language')}, or give a list as {spelled('stop_words')}."
        )
    elif found not in (None, "en"):
        reading.note(f"Took the language to be {found!r}; {spelled('language')} sets another.")
    return found or "en"


def _as_text(entries: list[str], rules: WordRules, reading: Reading) -> tuple[str, ...]:
    """The user's stop words, and the words that they would be if they stood in the text."""
    tokens = {entry: tokenize(entry) if rules.strip_clitics else [entry] for entry in entries}
    if several := [entry for entry, parts in tokens.items() if len(parts) > 1]:
        reading.note(f"These stop words are several words, each of which is removed: {listed(several)}.")
    words = {token for parts in tokens.values() for token in parts}
    return tuple(sorted(words | set(map(rules.base_form, words))))


# Collocations: pairs of words that stand side by side far more often than chance would have it.
#
# The score is normalised pointwise mutual information, log(p(a, b) / (p(a) p(b))) / -log p(a, b), which is 0
# for independent words and 1 for words that only occur together. See G. Bouma (2009), "Normalized (pointwise)
# mutual information in collocation extraction", Proceedings of GSCL.

LEAST_SCORE = 0.5
LEAST_COUNT = 5

Phrase = tuple[str, ...]


def _find_phrases(scan: Scan, token_words: Sequence[str | None]) -> list[Phrase]:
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

    `token_words` has stop words too, which a user's phrase may hold. Where two phrases overlap, the
    earlier in `phrases` is joined.
    """
    if not phrases:
        return scan.words, scan.offsets, []
    numbers, numbered, positions, pairs = _neighbours(scan, token_words)
    by_start = defaultdict(list)
    for rank, phrase in enumerate(phrases):
        if None not in (codes := list(map(numbers.get, phrase))):
            by_start[numbers[phrase[0]] * len(numbers) + numbers[phrase[1]]].append((rank, codes))
    found, goes_on = (
        np.isin(pairs, list(by_start)),
        np.isin(np.arange(len(numbered)), positions, kind="table"),
    )
    places = sorted(
        (rank, at, at + len(codes))
        for pair, at in zip(pairs[found].tolist(), positions[found].tolist(), strict=True)
        for rank, codes in by_start[pair]
        if len(codes) == 2
        or (numbered[at : at + len(codes)].tolist() == codes and goes_on[at : at + len(codes) - 1].all())
    )
    words, keep, taken = scan.words.copy(), np.ones(len(scan.words), bool), bytearray(len(scan.words))
    for rank, start, end in places:
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            words[start], keep[start + 1 : end] = len(token_words) + rank, False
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


# The filters and the frequency cuts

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


_MOST_WORDS_NAMED = 15


@dataclass
class Choice:
    """The documents over the words that were kept, and how those were arrived at."""

    words: Words
    offsets: Offsets
    vocabulary: list[str]
    unknown: np.ndarray
    lengths_before_cuts: np.ndarray
    n_candidates: int
    cuts: Cuts
    phrases: list[Phrase]
    removed: dict[str, dict[str, int]]


def choose_words(scan: Scan, rules: WordRules, reading: Reading) -> Choice:
    verdicts = [rules.judge(token) for token in scan.distinct_tokens]
    found = _find_phrases(scan, _kept(verdicts)) if reading.options.phrases else []
    parts = (rules.tokens(entry) if rules.strip_clitics else entry.split() for entry in reading.extra_phrases)
    given = [tuple(rules.judge(w)[0] for token in tokens for w in token.split("_")) for tokens in parts]
    own = sorted(dict.fromkeys(phrase for phrase in given if len(phrase) > 1), key=len, reverse=True)
    phrases = list(dict.fromkeys(own + found))
    while True:
        choice = _choose(scan, verdicts, phrases, set(map("_".join, own)), rules, reading)
        # A phrase too rare for the vocabulary would take its words with it, so it is not joined.
        rare = choice.removed.get("min_df", {}) | choice.removed.get("max_vocabulary", {})
        phrases = [phrase for phrase in phrases if "_".join(phrase) not in rare]
        if phrases == choice.phrases:
            if absent := set(map("_".join, given)) - set(choice.vocabulary):
                reading.note(
                    f"{counted(len(absent), 'phrase')} of yours did not occur",
                    f": {listed(sorted(absent))}",
                    ".",
                )
            _note(choice, reading)
            return choice


def _kept(verdicts: list[tuple[str, str | None]]) -> list[str | None]:
    return [None if removed_by else word for word, removed_by in verdicts]


def _choose(
    scan: Scan,
    verdicts: list[tuple[str, str | None]],
    phrases: list[Phrase],
    own: set[str],
    rules: WordRules,
    reading: Reading,
) -> Choice:
    tokens, offsets, names = join_phrases(scan, [word for word, _ in verdicts], phrases)
    verdicts = verdicts + [(name, rules.stop_list_with(name)) for name in names]
    counts = np.bincount(tokens, minlength=len(verdicts)).tolist()
    token_words = _kept(verdicts)
    candidates = reading.vocabulary or sorted(
        {word for word, count in zip(token_words, counts, strict=True) if count and word is not None}
    )
    if reading.vocabulary and reading.options.preprocessing_given() and not scan.is_raw_text:
        candidates = list(dict.fromkeys(w for w in map(rules.word, candidates) if w is not None))
    words, offsets, unknown = look_up(tokens, offsets, token_words, candidates)

    n_documents = int(np.count_nonzero(np.diff(offsets)))
    frequencies = document_frequencies(words, offsets, len(candidates))
    totals = np.bincount(words, minlength=len(candidates))
    cuts = asked_cuts(reading.options, n_documents)
    if scan.is_raw_text and reading.vocabulary is None:
        cuts = with_defaults(cuts, frequencies, totals, n_documents, len(scan.pieces))
    if own:  # the user's phrases outrank all other words in the cuts
        frequencies[[word in own for word in candidates]] = cuts.max_df or n_documents
    fates: dict[str, str | None] = dict.fromkeys(candidates)
    for cut, mask in cuts.removed(frequencies, totals).items():
        fates |= {candidates[word]: cut for word in np.flatnonzero(mask).tolist()}
    if reading.is_selection:  # a given vocabulary may have words of the documents that were left out
        fates |= {candidates[word]: "vocabulary" for word in np.flatnonzero(totals == 0).tolist()}
    vocabulary = [word for word, cut in fates.items() if cut is None]

    removed: dict[str, Counter[str]] = defaultdict(Counter)
    for (word, removed_by), count in zip(verdicts, counts, strict=True):
        if count and (removed_by := removed_by or fates.get(word, "vocabulary")):
            removed[removed_by][word] += count
    words, cut_offsets, _ = look_up(words, offsets, candidates, vocabulary)
    by_frequency = {name: dict(counter.most_common()) for name, counter in sorted(removed.items())}
    return Choice(
        words,
        cut_offsets,
        vocabulary,
        unknown,
        np.diff(offsets),
        len(candidates),
        cuts,
        phrases,
        by_frequency,
    )


def _note(choice: Choice, reading: Reading) -> None:
    if common := choice.removed.get("max_df"):
        reading.note(
            f"Removed {counted(len(common), 'word')} found in more than {choice.cuts.max_df:,} documents: "
            f"{listed(common, _MOST_WORDS_NAMED)}; {spelled('max_df')} set to 1 keeps them."
        )
    if reading.options.phrases or reading.extra_phrases:
        names = {"_".join(phrase) for phrase in choice.phrases}
        order = np.argsort(-np.bincount(choice.words), kind="stable")
        kept = [choice.vocabulary[word] for word in order if choice.vocabulary[word] in names]
        reading.note(
            f"Joined {counted(len(kept), 'phrase')}: {listed(kept)}." if kept else "Found no phrase to join."
        )
