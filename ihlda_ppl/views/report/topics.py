"""The topics as a reader meets them: with a title, a grade of trust, words and documents."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ihlda_ppl._util.text import printable
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.merging import cut
from ihlda_ppl.results.support import DOUBTFUL, RELIABLE
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.outline import LONGEST_WORD, Node, percent_range
from ihlda_ppl.views.records import tree_records
from ihlda_ppl.views.report.forms import lemmas_for, one_form_each
from ihlda_ppl.views.words import top_words

TITLE_WORDS = 3
ROOT_TITLE = "General words"


class Grade(NamedTuple):
    name: str
    least_support: float
    meaning: str


GRADES = (
    Grade("reliable", RELIABLE, "A fresh analysis would almost surely find it again."),
    Grade("uncertain", DOUBTFUL, "A fresh analysis might find it, or might divide its words differently."),
    Grade("doubtful", 0, "A fresh analysis would often divide its words differently. Do not build on it."),
)


@dataclass(eq=False)
class Topic:
    node: Node
    record: dict[str, Any]
    """From `tree_records`."""
    words: list[str]
    """Its distinctive words, in one form each. A top branch has those of its whole subtree."""
    parent: Topic | None
    children: list[Topic] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.node.id

    @property
    def share(self) -> float:
        """Of all tokens, with the subtopics'."""
        return self.node.subtree_share

    @property
    def range(self) -> str:
        """The share's interval in percent, unless there is none or it is too small to write."""
        return "" if self.node.range == percent_range(0, 0) else self.node.range

    @property
    def title(self) -> str:
        """The user's name for it, or else its first words."""
        return self.node.title or (", ".join(self.words[:TITLE_WORDS]) if self.parent else ROOT_TITLE)

    @property
    def further_words(self) -> list[str]:
        """Those that are not in the title."""
        return self.words[TITLE_WORDS if self.parent and not self.node.title else 0 :]

    @property
    def ancestors(self) -> list[Topic]:
        """From the top branch down."""
        return [*self.parent.ancestors, self.parent] if self.parent and self.parent.parent else []

    @property
    def grade(self) -> Grade | None:
        """None for the root, which every fit has, and where support is unknown."""
        if self.parent is None or math.isnan(self.node.support):
            return None
        return next(grade for grade in GRADES if self.node.support >= grade.least_support)

    @property
    def may_move(self) -> bool:
        """Whether another fit probably has it, but under another parent."""
        return self.node.support >= DOUBTFUL > self.record.get("parent_support", 1)


def shown_topics(tree: Tree, root: Node, corpus: Corpus, words: int, documents: int) -> dict[str, Topic]:
    """By id, in tree order."""
    records = {record["id"]: record for record in tree_records(tree, corpus, words, documents)}
    of_branches, lemmas = top_words(cut(tree, level=2), words, "distinctive"), lemmas_for(corpus)
    topics: dict[str, Topic] = {}
    for node in root.walk():
        parent = topics.get(records[node.id]["parent"])
        typical = of_branches.loc[node.id] if node.level == 2 else node.words
        typical = one_form_each([printable(word, LONGEST_WORD) for word in typical], lemmas)
        topics[node.id] = topic = Topic(node, records[node.id], typical, parent)
        if parent:
            parent.children.append(topic)
    return topics


def largest(topics: list[Topic], most: int, least_share: float = 0) -> list[Topic]:
    """The largest first."""
    return sorted((t for t in topics if t.share >= least_share), key=lambda topic: -topic.share)[:most]


def ending_at_a_word(excerpt: str) -> str:
    """An excerpt that was cut short loses its last word, which may be half of one.

    >>> ending_at_a_word("They won the elec…"), ending_at_a_word("They won.")
    ('They won the…', 'They won.')
    """
    start, space, _ = excerpt.rpartition(" ")
    return f"{start}…" if space and excerpt.endswith("…") else excerpt
