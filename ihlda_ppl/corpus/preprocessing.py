"""From text to tokens, and from each distinct token to the word it stands for."""

import html
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import regex

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.options import spelled

Tokenizer = Callable[[str], Iterable[str]]

# Letters, marks and digits, joined by apostrophes, underscores, Catalan's dot or the zero-width joiners.
_TOKEN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+(?:['_·\u200c\u200d][\p{L}\p{M}\p{N}]++)*+")
_TOKEN_OR_BREAK = regex.compile(rf"({_TOKEN.pattern})|\n\s*\n|--| - |[^\s\w'\-‐]")
# Web addresses, HTML tags, and piles of accents, which take quadratic time to normalise.
_NOT_PROSE = regex.compile(
    r"https?://[!#-;=?-~]++|</?(?:a|b|i|p|br|em|li|ul|ol|td|tr|h[1-6]|div|img|font|span|strong|table)"
    r"(?:\s++[\w-]++=[^<>]{0,500})?\s*+/?>|\p{M}{30,}"
)
_HTML_ENTITY = regex.compile(r"&#?\w{2,8};")
_ENGLISH_CLITIC = regex.compile(r"'(?:s|d|m|ll|re|ve)$", regex.IGNORECASE)
_ELISION = regex.compile(r"^(?:[cdjlmnst]|\w*qu|\w*ll|un|quest)'", regex.IGNORECASE)
_ELIDING_LANGUAGES = ("fr", "it", "ca")

# Longer than nearly any word of a script that is written without spaces.
_UNSEGMENTED = regex.compile(
    r"(?=.*[\p{Han}\p{Hiragana}]).{7}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{18}", regex.DOTALL
)
_MOST_UNSEGMENTED_SHARE = 0.3
_MOST_SPACES_IN_TOKEN = 2
_STOP_LISTS = ("extra_stop_words", "stop_words")


def tokenize(text: str, *, mark_breaks: bool = False) -> list[str]:
    """The built-in tokenizer. Case, numbers and stop words are left to `WordRules`.

    With `mark_breaks`, an empty token stands for the punctuation that a phrase cannot span.
    """
    text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), _NOT_PROSE.sub(" ", text))
    return (_TOKEN_OR_BREAK if mark_breaks else _TOKEN).findall(
        _standard_form(text).replace("\N{SOFT HYPHEN}", "")
    )


def _standard_form(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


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

    def word(self, token: str) -> str | None:
        """The word that `token` counts as, or None if it is filtered out."""
        word, removed_by = self.judge(token)
        return None if removed_by else word

    def judge(self, token: str) -> tuple[str, str | None]:
        """The word that `token` counts as, and the name of the filter that removes it, if one does."""
        word = token.lower().replace("i\N{COMBINING DOT ABOVE}", "i") if self.lowercase else token
        if stop_list := self.stop_list_with(word):
            return word, stop_list
        if self.drop_numbers and word[:1].isdigit():
            return word, "numbers"
        if self.strip_clitics and "'" in word:
            word = (_ELISION if self.language in _ELIDING_LANGUAGES else _ENGLISH_CLITIC).sub("", word)
        if self.lemmas and word.strip():
            word = self._lemma(word)
        shortest = self.min_length if word.lower() != word.upper() else self.min_length_uncased
        return word, self.stop_list_with(word) or ("min_length" if len(word) < shortest else None)

    def stop_list_with(self, word: str) -> str | None:
        return self._stop_lists.get(_standard_form(word).lower())

    @cached_property
    def _stop_lists(self) -> dict[str, str]:
        return {_standard_form(word).lower(): name for name in _STOP_LISTS for word in getattr(self, name)}

    def _lemma(self, word: str) -> str:
        import simplemma

        try:
            lemma = simplemma.lemmatize(word, lang=str(self.language))
        except ValueError as error:
            message = f"no lemmas for language {self.language!r}; leave out {spelled('lemmas')}"
            raise InputError(message) from error
        return lemma.lower() if self.lowercase or word.islower() else lemma

    def record(self) -> dict[str, Any]:
        return asdict(self) | {name: list(getattr(self, name)) for name in _STOP_LISTS}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "WordRules":
        values = {rule.name: record[rule.name] for rule in fields(cls) if rule.name in record}
        values |= {name: tuple(values.get(name, ())) for name in _STOP_LISTS}
        return cls(**values)
