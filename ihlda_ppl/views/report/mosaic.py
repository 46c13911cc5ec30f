"""The overview picture: a column for each top branch, divided among its subtopics by size."""

from typing import NamedTuple

from ihlda_ppl.views.report.topics import Topic, largest

MOST_COLUMNS, MOST_TILES = 9, 7
LEAST_COLUMN, LEAST_TILE = 0.03, 0.04
"""As parts of the whole that is divided. Smaller ones could be neither labelled nor pointed at."""


class Division(NamedTuple):
    """A topic's children: those that get a place of their own, largest first, and the rest."""

    shown: list[Topic]
    rest: list[Topic]

    @property
    def rest_share(self) -> float:
        return sum(topic.share for topic in self.rest)

    @property
    def share(self) -> float:
        return sum(topic.share for topic in self.shown) + self.rest_share


def columns(root: Topic) -> Division:
    return _divided(root, MOST_COLUMNS, LEAST_COLUMN * sum(branch.share for branch in root.children))


def tiles(branch: Topic) -> Division:
    return _divided(branch, MOST_TILES, LEAST_TILE * branch.share)


def _divided(topic: Topic, most: int, least_share: float) -> Division:
    shown = largest(topic.children, most, least_share) or largest(topic.children, most)
    if len(topic.children) == len(shown) + 1:  # a place for "1 more" could as well name it
        shown = largest(topic.children, most + 1)
    return Division(shown, [child for child in topic.children if child not in shown])
