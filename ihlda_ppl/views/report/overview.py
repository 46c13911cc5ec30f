"""The top of the page: a mosaic of the topics, and a passage for each large branch."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihlda_ppl.analysis.word_topics import Segment, locate, source_texts, word_topics
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.words.scan import EXCERPT_LENGTH
from ihlda_ppl.results.result import Result
from ihlda_ppl.results.tables import cut
from ihlda_ppl.views.report.topics import Topic, is_new, largest, shingles

# The mosaic: a column for each top branch, and stacks of the topics that have no subtopics

MOST_COLUMNS, MOST_TILES = 9, 7
LEAST_COLUMN, LEAST_TILE, FULL_STACK = 0.03, 0.04, 0.12
"""As parts of the whole that is divided. Smaller ones could be neither labelled nor pointed at."""


class Column(NamedTuple):
    head: Topic | None
    """None for a stack."""
    tiles: list[Topic]
    rest: list[Topic]
    """They share one tile."""

    @property
    def share(self) -> float:
        return self.head.share if self.head else sum(topic.share for topic in self.tiles + self.rest)


def mosaic(root: Topic) -> list[Column]:
    whole, tops = 1 - root.share, largest(root.children)
    branches = [top for top in tops if top.is_branch and top.share >= LEAST_COLUMN * whole][:MOST_COLUMNS]
    found = [Column(top, *_divided(largest(top.children), LEAST_TILE * top.share)) for top in branches]
    others = [top for top in tops if top not in branches]
    while others:
        stack = [others.pop(0)]
        while others and len(stack) < MOST_TILES and sum(top.share for top in stack) < FULL_STACK * whole:
            stack.append(others.pop(0))
        if len(found) + 1 >= MOST_COLUMNS or sum(top.share for top in others) < LEAST_COLUMN * whole:
            return [*found, Column(None, *_divided(stack + others, 0))]
        found.append(Column(None, stack, []))
    return found


def _divided(topics: list[Topic], least_share: float) -> tuple[list[Topic], list[Topic]]:
    n = min(sum(topic.share >= least_share for topic in topics) or len(topics), MOST_TILES)
    n += len(topics) == n + 1  # a tile for "1 more" could as well name it
    return topics[:n], topics[n:]


# Passages: the start of a document that mixes a branch with another, with its words coloured by branch

MOST_CHARACTERS, CANDIDATES = 600, 12
STARTS = (15, 45)
"""About the tokens of the excerpt that a run keeps, and of a whole passage."""


class Passage(NamedTuple):
    branch: Topic
    document: str
    stretches: list[tuple[str, str | None]]
    """Text, with its branch's id if it is a word that the model saw. A newline ends a paragraph."""
    source: str
    """Where the text is from: the "file", the run's "excerpt", or the "words" that the model saw."""


def passages(fit: Result, branches: list[Topic]) -> Iterator[Passage]:
    corpus, shares, lengths = fit.corpus, cut(fit, level=2).doc_topic.iloc[:, 1:], np.diff(fit.corpus.offsets)
    is_long, quoted = lengths >= min(STARTS[-1], np.median(lengths)), set[str]()
    for branch in branches:
        own, others = shares[branch.id].to_numpy(), shares.drop(columns=branch.id).to_numpy()
        second = others.max(axis=1, initial=0)
        leading = np.flatnonzero(is_long & (own > second))
        order = np.lexsort([-own[leading], -np.minimum(own, 2 * second)[leading]])
        rows = [row for row in leading[order[:CANDIDATES]].tolist() if is_new(corpus.excerpts[row], quoted)]
        topics = {row: word_topics(fit, row)["topic"] for row in rows}
        if rows := [row for row in rows if (topics[row][: STARTS[0]] == branch.id).any()]:
            position = max(rows, key=lambda row: _mixing(topics[row], branch.id))
            quoted |= shingles(corpus.excerpts[position])
            segments, source = _text(corpus, position)
            stretches = _start(segments, topics[position].tolist())
            yield Passage(branch, corpus.ids[position], list(stretches), source)


def _mixing(topics: pd.Series, branch: str) -> float:
    """Highest if two thirds of the first words are the branch's, and the rest one other's."""
    counts = [topics[:n].value_counts().drop("root", errors="ignore") / n for n in STARTS]
    return sum(min(c.get(branch, 0), 2 * max(c.drop(branch, errors="ignore"), default=0)) for c in counts)


def _text(corpus: Corpus, position: int) -> tuple[list[Segment], str]:
    name, words, excerpt = corpus.ids[position], corpus.tokens(position), corpus.excerpts[position]
    if corpus.preprocessing.get("input") == "text":
        text = excerpt if len(excerpt) < EXCERPT_LENGTH else source_texts(corpus, name).get(name, "")
        if segments := locate(corpus, words, text):
            return segments, "file"
        if segments := locate(corpus, words, (excerpt.rpartition(" ")[0] or excerpt) + "…", least=1):
            return segments, "excerpt"
    return [part for n, word in enumerate(words) for part in ((word, n), (" ", None))], "words"


def _start(segments: list[Segment], topics: list[str]) -> Iterator[tuple[str, str | None]]:
    room = MOST_CHARACTERS
    for text, row in segments:
        text = "\n".join(re.sub(r"\s+", " ", paragraph) for paragraph in re.split(r"\n\s*\n", text))
        if len(text) > room:
            yield f"{text[:room].rpartition(' ')[0]}…", None
            return
        room -= len(text)
        yield text, None if row is None else topics[row]
