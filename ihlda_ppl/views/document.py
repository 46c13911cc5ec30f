"""One document with its words coloured by branch, for a terminal or a page."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

import pandas as pd
from rich.text import Text

from ihlda_models.errors import InputError
from ihlda_models.tree import topic_path
from ihlda_ppl._util.text import percent, printable, word_separator
from ihlda_ppl.analysis.word_topics import Segment, locate, source_texts, word_topics
from ihlda_ppl.corpus.words.scan import EXCERPT_LENGTH
from ihlda_ppl.results.result import Result
from ihlda_ppl.results.tables import cut_if_asked
from ihlda_ppl.views.outline import LONGEST_WORD, branch_colour
from ihlda_ppl.views.rankings import top_words

SURE = 0.7
"""A word is underlined if its topic has this probability."""


@dataclass(frozen=True, repr=False)
class ColouredDocument:
    """What `Fit.document` returns. A notebook shows it in colour; `print` tags each word with its topic."""

    title: str
    words: pd.DataFrame
    """The table of `word_topics`."""
    paragraphs: list[list[Segment]]
    """The text, whose tokens are numbered by the rows of `words`."""
    legend: dict[str, str]
    """A line for each topic that has a word here, the commonest first."""
    notes: list[str]

    def _stretches(self) -> Iterator[list[tuple[str, str | None, float]]]:
        """Each paragraph as printable stretches of text, each with its topic, if any, and probability."""
        topics, chances = self.words["topic"].tolist(), self.words["probability"].tolist()
        for segments in self.paragraphs:
            yield [
                (_on_one_line(text), None, 0.0)
                if row is None
                else (_on_one_line(text), topics[row], chances[row])
                for text, row in segments
            ]

    def __str__(self) -> str:
        paragraphs = [
            textwrap.fill(
                "".join(text + (f"[{topic}]" if topic else "") for text, topic, _ in stretches).strip(), 100
            )
            for stretches in self._stretches()
        ]
        return "\n\n".join([self.title, *paragraphs, "\n".join([*self.legend.values(), *self.notes])])

    __repr__ = __str__

    def __rich__(self) -> Text:
        shown = Text.assemble((self.title, "bold"))
        for stretches in self._stretches():
            shown.append("\n\n")
            for text, topic, chance in stretches:
                shown.append(text, topic and _colour(topic) + " bold" + " underline" * (chance >= SURE))
        shown.append("\n")
        for topic, line in self.legend.items():
            shown.append("\n" + line, _colour(topic))
        return shown.append("\n" + " ".join([_KEY, *self.notes]))

    def to_html(self) -> str:
        """A piece of HTML with no script and no style sheet. Pointing at a word shows its topic."""
        paragraphs = "".join(
            f'<p dir="auto">{"".join(_span(*stretch) for stretch in stretches)}</p>'
            for stretches in self._stretches()
        )
        legend = "".join(
            f'<div style="color:{_colour(t)}">{escape(line)}</div>' for t, line in self.legend.items()
        )
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.6;max-width:48em">'
            f"<b>{escape(self.title)}</b>{legend}{paragraphs}"
            f'<div style="opacity:.7">{escape(" ".join([_KEY, *self.notes]))}</div></div>'
        )

    _repr_html_ = to_html


_KEY = (
    f"A word has its likeliest topic's colour, and is underlined if that has a probability of {SURE} or more."
)


def _colour(topic: str) -> str:
    return branch_colour(topic_path(topic))


def _on_one_line(text: str) -> str:
    return printable(text.translate(dict.fromkeys(map(ord, "\r\n\t"), " ")))


def _span(text: str, topic: str | None, chance: float) -> str:
    if topic is None:
        return escape(text)
    style = f"color:{_colour(topic)};font-weight:600" + ";text-decoration:underline" * (chance >= SURE)
    return f'<span style="{style}" title="{topic}: {chance:.0%}">{escape(text)}</span>'


def coloured_document(
    fit: Result, document: str | int, level: int | None, min_tokens: int | None, text: str | None
) -> ColouredDocument:
    """See `Fit.document`."""
    corpus, words = fit.corpus, word_topics(fit, document, level, min_tokens)
    pieces = {str(name): rows for name, rows in words.groupby("document", sort=False)["word"]}
    title = next(iter(pieces)) if len(pieces) == 1 else str(document)
    if text is not None:
        if not isinstance(text, str) or (whole := locate(corpus, words["word"].tolist(), text)) is None:
            raise InputError(f"text does not have the words of the document {title!r}, in their order")
        paragraphs, is_bare = [whole], False
    else:
        texts = {
            name: start
            for name, start in zip(corpus.ids, corpus.excerpts, strict=True)
            if len(start) < EXCERPT_LENGTH
        }
        texts |= source_texts(corpus, next(iter(pieces)))
        paragraphs, is_bare = [], False
        for name, rows in pieces.items():
            segments = locate(corpus, rows.tolist(), texts.get(name, ""))
            if segments is None:
                is_bare |= corpus.preprocessing.get("input") == "text"
                segments = [part for n, word in enumerate(rows) for part in ((word, n), (" ", None))]
            paragraphs.append([(part, None if n is None else int(rows.index[n])) for part, n in segments])
    notes = ["The full text was not found, so only the words that the model saw are shown."] * is_bare
    return ColouredDocument(
        printable(title), words, paragraphs, _legend(fit, words, level, min_tokens), notes
    )


def _legend(fit: Result, words: pd.DataFrame, level: int | None, min_tokens: int | None) -> dict[str, str]:
    typical = top_words(cut_if_asked(fit, level, min_tokens), 6, "distinctive")
    legend = {}
    for topic, part in words["topic"].value_counts(normalize=True).items():
        shown = [printable(word, LONGEST_WORD) for word in typical.loc[topic]]
        name = f" {printable(fit.names[topic])}" if topic in fit.names else ""
        legend[topic] = f"{topic}{name} ({percent(part)} of the words): {word_separator(shown).join(shown)}"
    return legend
