"""Which topics a view shows, and what it says of the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ihlda_models.tree import Path, topic_path
from ihlda_ppl._util.text import counted, listed, percent, printable
from ihlda_ppl.metrics import MIN_TOKENS
from ihlda_ppl.results.consensus import DOUBTFUL, RELIABLE
from ihlda_ppl.results.pooled import Pooled
from ihlda_ppl.results.result import Result
from ihlda_ppl.results.seeded import seed_notes
from ihlda_ppl.results.tables import Tree, nearest_kept
from ihlda_ppl.views.rankings import top_words

LONGEST_WORD = 40
MOST_DRAWN = 300
"""Topics in a figure or a notebook cell, unless `min_tokens` is given."""
MOST_OPEN = 60
"""A collapsible tree of more topics starts with only the root open."""
COLOURS = (
    *("#2f6fb5", "#c9561b", "#23875a", "#a8449b", "#9a7400"),
    *("#c23b52", "#12859b", "#6a5acd", "#66801c", "#8a5a44"),
)
"""One for each top branch, in turn. All are dark enough for text on white."""
ROOT_COLOUR = "#566070"
MARKS_EXPLAINED = (
    "A fit with another seed may not find a topic marked ?, and often will not find one marked ??."
)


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
    title: str = ""
    """The user's name for it, already printable."""
    interval: tuple[float, float] | None = None
    """Of `subtree_share`, in the consensus."""
    support: float = math.nan
    edit: str = ""
    """What the user did to it: "merged", "group" or "moved"."""

    @property
    def colour(self) -> str:
        return branch_colour(topic_path(self.id))

    @property
    def name(self) -> str:
        """The id, with the number of topics folded away below it."""
        return self.id + (f" (+{self.folded:,})" if self.folded else "")

    @property
    def heading(self) -> str:
        return f"{self.name} {self.label}".rstrip()

    @property
    def range(self) -> str:
        """The interval in percent, or nothing."""
        return "" if self.interval is None or self.level == 1 else percent_range(*self.interval)

    @property
    def mark(self) -> str:
        return "" if self.level == 1 else support_mark(self.support)

    @property
    def label(self) -> str:
        """The user's name for it, and what the user did to it."""
        return f"{self.title} [{self.edit}]".lstrip() if self.edit else self.title

    @property
    def size(self) -> str:
        """The share, with its interval and the mark of its support where there are any."""
        return " ".join(
            filter(None, [percent(self.subtree_share), self.range and f"({self.range})", self.mark])
        )

    def walk(self) -> Iterator[Node]:
        """This topic and those below it, in tree order."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class Outline:
    root: Node
    notes: list[str]
    """Sentences on what the tree is, and on each reason that topics are hidden."""
    pooled: bool = False

    @property
    def share_caption(self) -> str:
        return "subtree's share of all tokens" + " (90% interval)" * self.pooled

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
    tree = fit.pooled() if isinstance(fit, Result) else fit
    topics = tree.topics
    total = round(topics["tokens"].sum())
    if min_tokens is None:
        min_tokens = min(MIN_TOKENS, math.ceil(total / 100))
        sizes = topics["subtree_tokens"].iloc[np.unique(nearest_kept(topics, level, min_tokens))]
        if most is not None and len(sizes) > most:
            min_tokens = int(sizes.nlargest(most + 1).iloc[-1]) + 1
    owners = nearest_kept(topics, level, min_tokens)
    members = np.bincount(owners, minlength=len(topics))
    word_lists = top_words(tree, words, by).to_numpy()
    nodes: dict[str, Node] = {}
    pooled = "support" in topics
    for row, topic in enumerate(topics.itertuples()):
        if members[row]:
            nodes[topic.Index] = node = Node(
                id=topic.Index,
                level=int(topic.level),
                tokens=round(topic.tokens),
                subtree_tokens=round(topic.subtree_tokens),
                subtree_share=topic.subtree_tokens / total,
                words=[printable(word, LONGEST_WORD) for word in word_lists[row]],
                folded=int(members[row]) - 1,
                title=printable(name) if isinstance(name := getattr(topic, "name", None), str) else "",
                interval=(topic.subtree_low, topic.subtree_high) if pooled else None,
                support=topic.support if pooled else math.nan,
                edit=edit if isinstance(edit := getattr(topic, "edit", None), str) else "",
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
    if any(node.mark for node in nodes.values()):
        notes.append(MARKS_EXPLAINED)
    if isinstance(tree, Pooled):
        notes.append(" ".join(tree.notes))
    if isinstance(fit, Result) and fit.settings.seed_words:
        notes += seed_notes(fit.seeds)
    if isinstance(fit, Result) and fit.lost_names:
        notes.append(f"This tree no longer lists the topics named {listed(fit.lost_names)}.")
    return Outline(nodes[topics.index[0]], notes, pooled)


def support_mark(support: float) -> str:
    """Empty for a topic that recurs, and where support is unknown."""
    return "??" if support < DOUBTFUL else "?" if support < RELIABLE else ""


def percent_range(low: float, high: float) -> str:
    return f"{100 * low:.1f}–{100 * high:.1f}"


def branch_colour(path: Path) -> str:
    return COLOURS[path[0] % len(COLOURS)] if path else ROOT_COLOUR
