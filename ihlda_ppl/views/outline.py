"""Which topics a view shows, and what it says of the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ihlda_models.tree import Path, topic_path
from ihlda_ppl._util.text import counted, percent, printable
from ihlda_ppl.results.merging import nearest_kept
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.scoring.metrics import MIN_TOKENS
from ihlda_ppl.views.words import top_words

LONGEST_WORD = 40
MOST_DRAWN = 300
"""Topics in a figure or a notebook cell, unless `min_tokens` is given."""
MOST_OPEN = 60
"""A collapsible tree of more topics starts with only the root open."""
COLOURS = (
    *("#2f6fb5", "#c9561b", "#23875a", "#a8449b", "#9a7400"),
    *("#12859b", "#c23b52", "#6a5acd", "#66801c", "#8a5a44"),
)
"""One for each top branch, in turn. All are dark enough for text on white."""
ROOT_COLOUR = "#566070"


@dataclass
class Node:
    """A topic that is shown."""

    id: str
    level: int
    tokens: int
    subtree_tokens: int
    subtree_share: float
    words: list[str]
    """Already printable."""
    folded: int
    """Hidden topics whose nearest shown ancestor this is."""
    children: list[Node] = field(default_factory=list)

    @property
    def colour(self) -> str:
        return branch_colour(topic_path(self.id))

    @property
    def name(self) -> str:
        """The id, with the number of topics folded away below it."""
        return self.id + (f" (+{self.folded:,})" if self.folded else "")

    def walk(self) -> Iterator[Node]:
        """This topic and those below it, in tree order."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class Outline:
    root: Node
    notes: list[str]
    """One sentence for each reason that topics are hidden."""

    @property
    def size(self) -> int:
        return sum(1 for _ in self.root.walk())


def outline(
    fit: Tree,
    min_tokens: int | None = None,
    level: int | None = None,
    words: int = 8,
    by: str = "distinctive",
    most: int | None = None,
) -> Outline:
    """The tree without the subtrees under `min_tokens` tokens and the topics below `level`.

    `min_tokens=None` is 100, or 1% of the tokens if that is less, so that a small corpus still shows a tree.
    It is raised until no more than `most` topics are left.
    """
    topics = fit.topics
    total = int(topics["tokens"].sum())
    if min_tokens is None:
        min_tokens = min(MIN_TOKENS, math.ceil(total / 100))
        sizes = topics["subtree_tokens"].iloc[np.unique(nearest_kept(topics, level, min_tokens))]
        if most is not None and len(sizes) > most:
            min_tokens = int(sizes.nlargest(most + 1).iloc[-1]) + 1
    owners = nearest_kept(topics, level, min_tokens)
    members = np.bincount(owners, minlength=len(topics))
    word_lists = top_words(fit, words, by).to_numpy()
    nodes: dict[str, Node] = {}
    for row, topic in enumerate(topics.itertuples()):
        if members[row]:
            nodes[topic.Index] = node = Node(
                id=topic.Index,
                level=int(topic.level),
                tokens=int(topic.tokens),
                subtree_tokens=int(topic.subtree_tokens),
                subtree_share=topic.subtree_tokens / total,
                words=[printable(word, LONGEST_WORD) for word in word_lists[row]],
                folded=int(members[row]) - 1,
            )
            if topic.level > 1:
                nodes[topic.parent].children.append(node)

    too_deep = topics["level"].to_numpy() > (level or math.inf)
    reasons = {f"in subtrees under {counted(min_tokens, 'token')}": (members == 0) & ~too_deep}
    reasons[f"below level {level}"] = too_deep
    notes = [
        f"Folded away: {counted(hidden.sum(), 'topic')} {reason} "
        f"({percent(topics['tokens'][hidden].sum() / total)} of all tokens)."
        for reason, hidden in reasons.items()
        if hidden.any()
    ]
    return Outline(nodes[topics.index[0]], notes)


def branch_colour(path: Path) -> str:
    return COLOURS[path[0] % len(COLOURS)] if path else ROOT_COLOUR
