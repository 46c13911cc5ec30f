"""The topics as a reader meets them: with a title, a grade of trust, words and documents."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from simplemma.strategies import DefaultDictionaryFactory

from ihlda_models.spec import require_count
from ihlda_ppl._util.text import printable
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.words.rules import lemma_code
from ihlda_ppl.metrics import largest as largest_of
from ihlda_ppl.results.consensus import DOUBTFUL, RELIABLE
from ihlda_ppl.results.draws import probabilities_at
from ihlda_ppl.results.tables import Tree, cut, merged, subtree_members
from ihlda_ppl.views.outline import LONGEST_WORD, Node, percent_range
from ihlda_ppl.views.rankings import ranked_documents, top_words

TITLE_WORDS = 3
NEARLY_EMPTY = 0.01
"""Of a subtree. The words of a topic that keeps less for itself are mostly chance."""
CANDIDATES = 4
"""Documents that are ranked for each that is shown."""
SHINGLE = 30
"""An excerpt is a copy if most of its runs of so many characters were quoted already."""


class Grade(NamedTuple):
    name: str
    least_support: float
    meaning: str


GRADES = (
    Grade("reliable", RELIABLE, "A fresh analysis would very likely find it again."),
    Grade("uncertain", DOUBTFUL, "A fresh analysis might find it, or might divide its words differently."),
    Grade("doubtful", 0, "A fresh analysis would often divide its words differently. Do not build on it."),
)


@dataclass(eq=False)
class Topic:
    """Its share, words and documents are those of its whole subtree. The root has only what is left to it."""

    node: Node
    parent: Topic | None
    share: float
    own_share: float
    """With the topics that were folded into it."""
    words: list[str]
    """The distinctive ones, in one form each."""
    own_words: list[str]
    """Of a branch: those of its text that is in no listed subtopic, unless that is next to none."""
    lists: list[dict[str, int]]
    """The distinctive words and the commonest, with their uses."""
    may_move: bool
    """Whether another fit probably has it, but perhaps under another parent."""
    children: list[Topic] = field(default_factory=list)
    documents: list[dict[str, Any]] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.node.id

    @property
    def range(self) -> str:
        """The share's interval in percent, unless there is none or it is too small to write."""
        return "" if self.node.range == percent_range(0, 0) else self.node.range

    @property
    def title(self) -> str:
        """The user's name for it, or else its first words."""
        general = "General words" + " and unlisted topics" * bool(self.node.folded)
        return self.node.title or (", ".join(self.words[:TITLE_WORDS]) if self.parent else general)

    @property
    def further_words(self) -> list[str]:
        """Those that are not in the title."""
        return self.words[TITLE_WORDS if self.parent and not self.node.title else 0 :]

    @property
    def ancestors(self) -> list[Topic]:
        """From the top branch down."""
        return [*self.parent.ancestors, self.parent] if self.parent and self.parent.parent else []

    @property
    def is_branch(self) -> bool:
        return bool(self.children or self.node.folded)

    @property
    def grade(self) -> Grade | None:
        """None for the root, which every fit has, for what the user made, and where support is unknown."""
        return next((g for g in GRADES if self.parent and self.node.support >= g.least_support), None)


class Shown(NamedTuple):
    topics: dict[str, Topic]
    """By id, in tree order."""
    members: pd.DataFrame
    """[topic of the whole tree, shown topic] 1 if it counts toward the share."""
    uses: pd.DataFrame
    """[shown topic, word] Its own uses of the word, with those of the topics that were folded into it."""


def shown_topics(tree: Tree, root: Node, corpus: Corpus, words: int, documents: int) -> Shown:
    nodes, table, lemmas = list(root.walk()), tree.topics, lemmas_for(corpus)
    ids = pd.Index([node.id for node in nodes], name="topic")
    rows = table.index.get_indexer(ids)
    members = subtree_members(table.index.get_indexer(table["parent"]))[:, rows].toarray().astype(float)
    owners = (members * np.arange(len(ids))).argmax(axis=1)  # in tree order, the last is the deepest
    members[:, 0] = owners == 0
    folded, uses = merged(tree, rows[owners]), _uses(tree, corpus)
    own_words = top_words(folded, words, "distinctive")
    by_level = {
        n: top_words(cut(folded, n), words, "distinctive") for n in {node.level for node in nodes[1:]}
    }
    vocabulary, total = tree.topic_word.columns, table["tokens"].sum()

    def spelt(chosen: Any) -> list[str]:
        return _one_form_each([printable(word, LONGEST_WORD) for word in chosen], lemmas)

    topics: dict[str, Topic] = {}
    for node, counts, row in zip(nodes, members.T @ uses, folded.topics.to_dict("records"), strict=True):
        parent, own = topics.get(row["parent"]), row["tokens"] / total
        has_own = own >= NEARLY_EMPTY * node.subtree_share
        distinctive = by_level.get(node.level, own_words).loc[node.id]
        rankings = vocabulary.get_indexer(distinctive), largest_of(counts, words)
        lists = [
            {vocabulary[w]: round(counts[w]) for w in ranking if counts[w] > 0.5} for ranking in rankings
        ]
        topics[node.id] = topic = Topic(
            node,
            parent,
            share=node.subtree_share if parent else own,
            own_share=own,
            words=spelt(lists[0] or distinctive) if parent or has_own else [],
            own_words=spelt(own_words.loc[node.id]) if parent and node.children and has_own else [],
            lists=lists if parent or has_own else [],
            may_move=node.support >= DOUBTFUL > row.get("parent_support", 1),
        )
        if parent:
            parent.children.append(topic)
    shares = pd.DataFrame(tree.doc_topic.to_numpy() @ members, columns=ids)
    _deal_documents([topic for topic in topics.values() if topic.words], corpus, shares, documents)
    own_uses = pd.DataFrame(np.equal.outer(range(len(ids)), owners) @ uses, ids, vocabulary)
    return Shown(topics, pd.DataFrame(members, table.index, ids), own_uses)


def _uses(tree: Tree, corpus: Corpus) -> np.ndarray:
    """[topic, word] Each token is divided by p(topic | word, document), so a word's uses add up to its count.

    p(word | topic) would not do for a count, since it also holds what the topic inherits.
    """
    counts, doc_topic, topic_word = (
        corpus.counts().tocoo(),
        tree.doc_topic.to_numpy(),
        tree.topic_word.to_numpy(),
    )
    counts.data = counts.data / np.maximum(
        probabilities_at(doc_topic, topic_word, counts.row, counts.col), 1e-300
    )
    return topic_word * (counts.T @ doc_topic).T


def _deal_documents(topics: list[Topic], corpus: Corpus, shares: pd.DataFrame, n: int) -> None:
    """The topics take turns, the smallest first. A text is quoted twice only if a topic has no other."""
    ranked = ranked_documents(corpus, shares, CANDIDATES * require_count("the number of documents", n))
    ranked = ranked[ranked["share"] >= ranked["share"].groupby("topic").transform("first") / 2]
    waiting, quoted = {topic: rows.to_dict("records") for topic, rows in ranked.groupby("topic")}, set[str]()
    for topic in sorted(topics, key=lambda topic: topic.share) * n:
        fresh = (row for row in waiting[topic.id] if is_new(row["excerpt"], quoted))
        if row := next(fresh, None if topic.documents else waiting[topic.id][0]):
            quoted |= shingles(row["excerpt"])
            topic.documents.append(row)


def shingles(text: str) -> set[str]:
    return {text[start : start + SHINGLE].lower() for start in range(max(len(text) - SHINGLE, 0) + 1)}


def is_new(text: str, quoted: set[str]) -> bool:
    own = shingles(text)
    return 2 * len(own & quoted) < len(own)


def largest(topics: list[Topic], most: int | None = None) -> list[Topic]:
    return sorted(topics, key=lambda topic: -topic.share)[:most]


def ending_at_a_word(excerpt: str) -> str:
    """An excerpt that was cut short loses its last word, which may be half of one.

    >>> ending_at_a_word("They won the elec…"), ending_at_a_word("They won.")
    ('They won the…', 'They won.')
    """
    start, space, _ = excerpt.rpartition(" ")
    return f"{start}…" if space and excerpt.endswith("…") else excerpt


# The forms of words, such as "war" and "wars", from simplemma's dictionaries


def lemmas_for(corpus: Corpus) -> Mapping[str, str]:
    """From each form to its lemma. A corpus that names no language is taken to be English."""
    return _dictionary(lemma_code(corpus.preprocessing.get("language") or "en"))


@lru_cache(maxsize=1)
def _dictionary(language: str) -> Mapping[str, str]:
    try:
        return DefaultDictionaryFactory().get_dictionary(language)
    except ValueError:  # the language has no dictionary
        return {}


def _one_form_each(words: list[str], lemmas: Mapping[str, str]) -> list[str]:
    """
    >>> _one_form_each(["films", "film", "actor"], {"films": "film"})
    ['films', 'actor']
    """
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(lemmas.get(word, word), word)
    return list(first.values())
