"""A user's seed words: checking them, and finding them in the vocabulary."""

import fnmatch
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from numbers import Real
from reprlib import repr as short
from typing import Any

from ihlda_inference.clustering import Names, Seed
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec
from ihlda_ppl._util.text import encodable, listed
from ihlda_ppl.corpus import Corpus

SeedWords = dict[str, list[str]]
"""Each seed's own words. A subtopic's key is its path, as in economy::tax, so a key and words make a flag."""
BELOW = "::"
MOST_NESTING, MOST_WILDCARDS = 20, 1000


def checked_seed_words(given: Any) -> SeedWords | None:
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise InputError(
            f"seed_words must map names to words, as in {{'war': ['army', 'troops']}}; got {short(given)}"
        )
    seeds: SeedWords = {}
    for names, word in _flattened(given, ()):
        seeds.setdefault(encodable(BELOW.join(names)), []).append(encodable(word))
    if (n := sum(_is_wildcard(word) for words in seeds.values() for word in words)) > MOST_WILDCARDS:
        raise InputError(f"seed_words has {n:,} wildcards; the limit is {MOST_WILDCARDS:,}")
    return seeds or None


def _flattened(seeds: Mapping[Any, Any], above: Names) -> Iterator[tuple[Names, str]]:
    for name, given in seeds.items():
        names = (*above, *(map(str.strip, name.split(BELOW)) if isinstance(name, str) else [""]))
        if len(names) > MOST_NESTING:
            raise InputError(f"the seed {listed(names[:1])} is nested more than {MOST_NESTING} deep")
        # A mapping to numbers, such as a Counter, is a collection of words.
        if isinstance(given, Mapping) and not all(isinstance(value, Real) for value in given.values()):
            items = [given]
        elif isinstance(given, Iterable) and not isinstance(given, str):
            items = sorted(given, key=str) if isinstance(given, Set) else list(given)
        else:
            items = []
        if not (items and all(_is_text(item) or (isinstance(item, Mapping) and item) for item in items)):
            raise InputError(f"the seed {listed([name])} needs a list of words or seeds; got {short(given)}")
        if not all(names):
            raise InputError(f"each seed needs a name, or a path as in economy{BELOW}tax; got {short(name)}")
        yield from ((names, item) for item in items if isinstance(item, str))
        for item in items:
            if isinstance(item, Mapping):
                yield from _flattened(item, names)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_wildcard(word: str) -> bool:
    return "*" in word and bool(word.strip("* "))


def _paths(seeds: SeedWords) -> list[Names]:
    """Of the seeds and of their ancestors, which need no words. Parents come before their children."""
    paths = [tuple(key.split(BELOW)) for key in seeds]
    return list(dict.fromkeys(path[:end] for path in paths for end in range(1, len(path) + 1)))


def widths_needed(seeds: SeedWords | None) -> list[int]:
    """By level, the most seeds that share a parent."""
    widths: dict[int, int] = {}
    for parent, n_children in Counter(path[:-1] for path in _paths(seeds or {})).items():
        widths[len(parent)] = max(widths.get(len(parent), 0), n_children)
    return list(widths.values())


def require_room(spec: ModelSpec, init: str, seeds: SeedWords | None) -> None:
    if seeds and init != "clusters":
        raise InputError("seed_words steer the clusters of the start, so they need init='clusters'")
    widths = widths_needed(seeds)
    if spec.depth is not None and len(widths) >= spec.depth:
        raise InputError(f"these seeds need a depth of {len(widths) + 1}, and depth is {spec.depth}")
    for level, needed in enumerate(widths, 1):
        if (width := spec.width_below(level)) is not None and needed > width:
            place = "a branch each" if level == 1 else f"a subtopic each at level {level + 1}"
            raise InputError(f"{needed} seeds need {place}, and width allows {width}")


def _look_up(corpus: Corpus, seeds: SeedWords) -> dict[str, list[int]]:
    """Each word's places in the vocabulary: as it is typed, or else in the usual form of raw text."""
    places = {word: place for place, word in enumerate(corpus.vocabulary)}

    def matches(pattern: str, flags: int) -> list[int]:
        # fnmatch's expressions do not backtrack over stars. Its other signs are to mean themselves.
        match = re.compile(fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", pattern)), flags).match
        return [place for word, place in places.items() if match(word)]

    def look_up(word: str) -> list[int]:
        joined = "_".join(word.split())
        for spelling in (word, joined.lower()):
            if spelling in places:
                return [places[spelling]]
        if not _is_wildcard(word):
            return []
        return matches(word, re.NOFLAG) or matches(unicodedata.normalize("NFKC", joined), re.IGNORECASE)

    return {word: look_up(word) for words in seeds.values() for word in words}


def tokenised(corpus: Corpus, seeds: SeedWords) -> SeedWords:
    """The seeds, with each word that the vocabulary lacks read as the corpus's text was.

    A run records these, so that it needs no tokenizer to be opened or resumed.
    """
    texts = [word for word, at in _look_up(corpus, seeds).items() if not at and not _is_wildcard(word)]
    if not texts:
        return seeds
    tokens: dict[str, list[str]] = {text: [] for text in texts}
    with suppress(InputError):  # as when the tokenizer was lost in saving; the words are then said to miss
        pieces = corpus.align({str(n): text for n, text in enumerate(texts)})
        for piece, name in enumerate(pieces.ids):
            text = texts[int(name.partition("#")[0])]
            # A text with an unknown word stays too, so that it is reported.
            tokens[text] += pieces.tokens(piece) + [text] * bool(pieces.unknown[piece])
    return {
        key: list(dict.fromkeys(token for word in words for token in tokens.get(word) or [word]))
        for key, words in seeds.items()
    }


def find_seed_words(corpus: Corpus, seeds: SeedWords) -> tuple[dict[str, Seed], dict[str, list[str]]]:
    """Each seed with its words' places in the vocabulary, and the words that have none."""
    places, found, missing = _look_up(corpus, seeds), {}, {}
    for names in _paths(seeds):
        words = seeds.get(key := BELOW.join(names), [])
        found[key] = Seed(names, sorted({place for word in words for place in places[word]}))
        missing[key] = [word for word in words if not places[word]]
    for key, seed in found.items():
        if missing[key] and not any(other.words for other in found.values() if other.is_within(seed.names)):
            raise InputError(f"no word of the seed {key!r} is in the vocabulary: {listed(missing[key])}")
    return found, missing


def missing_word_notes(missing: Mapping[str, list[str]]) -> list[str]:
    return [
        f"The seed {name!r} has words that are not in the vocabulary: {listed(words)}."
        for name, words in missing.items()
        if words
    ]
