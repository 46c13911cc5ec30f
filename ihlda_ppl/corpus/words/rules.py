"""From each distinct token to the word that it stands for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import regex

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.words.tokenizing import (
    DOTTED_I_LANGUAGES,
    first_standard_form,
    lower,
    stop_key,
    tokenize,
    tokenize_as_first,
)
from ihlda_ppl.read_options import spelled

Tokenizer = Callable[[str], Iterable[str]]

_ENGLISH_CLITIC = regex.compile(r"'(?:s|d|m|ll|re|ve)$", regex.IGNORECASE)
_ELISION = regex.compile(r"^(?:[cdjlmnst]|\w*qu|\w*ll|un|quest)'", regex.IGNORECASE)
_ELIDING_LANGUAGES = ("fr", "it", "ca")
_LEMMA_CODES = {"no": "nb", "hr": "hbs", "bs": "hbs", "sr": "hbs"}  # where simplemma has its own

# Longer than nearly any word of a script that is written without spaces.
_UNSEGMENTED = regex.compile(
    r"(?=.*[\p{Han}\p{Hiragana}]).{7}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{18}", regex.DOTALL
)
_MOST_UNSEGMENTED_SHARE = 0.3
_MOST_SPACES_IN_TOKEN = 2
_STOP_LISTS = ("extra_stop_words", "stop_words")


def lemma_code(language: str) -> str:
    return _LEMMA_CODES.get(language, language)


def check_segmented(token_counts: Mapping[str, int]) -> None:
    """Refuses text in which whole clauses would pass for words."""
    clauses = [token for token in token_counts if not token.isascii() and _UNSEGMENTED.match(token)]
    in_clauses = sum(len(token) * token_counts[token] for token in clauses)
    if in_clauses > _MOST_UNSEGMENTED_SHARE * sum(len(token) * n for token, n in token_counts.items()):
        raise InputError(
            f"the text has no spaces between its words (as in {clauses[0][:20]!r}); segment it first, "
            "for example with MeCab or jieba, or pass tokenizer= in Python"
        )


def check_tokens(token_counts: Mapping[str, int]) -> None:
    """Refuses lists of sentences, or (id, text) pairs, that would pass for lists of tokens."""
    sentences = [token for token in token_counts if token.count(" ") > _MOST_SPACES_IN_TOKEN]
    if sum(token_counts[token] for token in sentences) > _MOST_UNSEGMENTED_SHARE * sum(token_counts.values()):
        raise InputError(
            f"the documents are lists of sentences, not of tokens (as in {sentences[0][:40]!r}); "
            "give each document as one text"
        )


@dataclass(frozen=True)
class WordRules:
    """What becomes of a token. The defaults leave every token as it is.

    Attributes:
        drop_numbers: Drop tokens that start with a digit.
        strip_clitics: Remove the likes of 's and l'.
        min_length: The shortest word kept in an alphabet with upper and lower case.
        min_length_uncased: The same for other scripts, where one or two characters make a full word.
        stop_words: The list itself, so that a saved run does not depend on a library's version.
        extra_stop_words: The user's additions to it.
        version: That of the built-in tokenizer and of these rules. A saved corpus keeps its own.
    """

    drop_numbers: bool = False
    strip_clitics: bool = False
    lowercase: bool = False
    language: str | None = None
    lemmas: bool = False
    min_length: int = 0
    min_length_uncased: int = 0
    stop_words: tuple[str, ...] = ()
    extra_stop_words: tuple[str, ...] = ()
    version: int = 1

    def tokens(self, text: str, *, mark_breaks: bool = False) -> list[str]:
        """The built-in tokenizer of these rules' version."""
        return tokenize_as_first(text) if self.version == 1 else tokenize(text, mark_breaks=mark_breaks)

    def word(self, token: str) -> str | None:
        """The word that `token` counts as, or None if it is filtered out."""
        word, removed_by = self.judge(token)
        return None if removed_by else word

    def judge(self, token: str) -> tuple[str, str | None]:
        """The word that `token` counts as, and the name of the filter that removes it, if one does."""
        word = lower(token, self._casing) if self.lowercase else token
        if stop_list := self.stop_list_with(word):
            return word, stop_list
        if self.drop_numbers and word[:1].isdigit():
            return word, "numbers"
        may_change = self.lemmas or "'" in token
        if may_change and word != (base := self.base_form(token)):
            word, stop_list = base, self.stop_list_with(base)
        shortest = self.min_length if word.lower() != word.upper() else self.min_length_uncased
        return word, stop_list or ("min_length" if len(word) < shortest else None)

    def base_form(self, token: str) -> str:
        """The token without clitics, as a lemma and in lower case, as far as those are asked for."""
        # A capital tells a German noun from a verb, so it is kept until the lemma is known.
        word = lower(token, None) if self.lowercase and self.version == 1 else token
        if self.strip_clitics and "'" in word:
            word = (_ELISION if self.language in _ELIDING_LANGUAGES else _ENGLISH_CLITIC).sub("", word)
        if self._casing in DOTTED_I_LANGUAGES and self.lowercase:
            word = lower(word, self._casing)
        lemma = self._lemma(word) if self.lemmas and word.strip() else word
        if self.version == 1:
            return lemma.lower() if self.lemmas and (self.lowercase or word.islower()) else lemma
        return lower(lemma, self._casing) if self.lowercase or word.islower() else lemma

    def stop_list_with(self, word: str) -> str | None:
        return self._stop_lists.get(self._stop_key(word))

    @cached_property
    def _stop_lists(self) -> dict[str, str]:
        return {self._stop_key(word): name for name in _STOP_LISTS for word in getattr(self, name)}

    def _stop_key(self, word: str) -> str:
        return first_standard_form(word).lower() if self.version == 1 else stop_key(word, self.language)

    @property
    def _casing(self) -> str | None:
        return None if self.version == 1 else self.language

    def _lemma(self, word: str) -> str:
        import simplemma

        try:
            return simplemma.lemmatize(word, lang=lemma_code(str(self.language)))
        except ValueError as error:
            message = f"no lemmas for language {self.language!r}; leave out {spelled('lemmas')}"
            raise InputError(message) from error

    def record(self) -> dict[str, Any]:
        return asdict(self) | {name: list(getattr(self, name)) for name in _STOP_LISTS}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "WordRules":
        values = {rule.name: record[rule.name] for rule in fields(cls) if rule.name in record}
        values |= {name: tuple(values.get(name, ())) for name in _STOP_LISTS}
        return cls(**values)
