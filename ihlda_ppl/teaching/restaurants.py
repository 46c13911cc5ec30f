"""A picture of a seating: one Chinese restaurant for each topic."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ihlda_models.draw import Seating
from ihlda_models.errors import InputError
from ihlda_models.tree import Path, topic_id

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TABLES = 60
TABLE, SEAT, ROW = 0.3, 0.39, 2.0
"""The radius of a table, that of its ring of seats, and the distance between levels. Tables are 1 apart."""
SENT = "#c9561b"

Table = tuple[Path, int, int]
"""A topic, a word, and which of that word's tables there."""


def plot_restaurants(tables: Seating, vocabulary: Sequence[str], ax: Axes | None = None) -> Axes:
    """Draws each topic's tables and customers, with a line from each table to the customer that it sent up.

    A seating does not record at which of a word's tables that customer sits, so the first free seat is used.

    Args:
        tables: The table sizes of each topic and word, as in `Draw.tables`.
        vocabulary: The words.
        ax: Where to draw. Default: a new figure from pyplot.

    Example:
        >>> ax = plot_restaurants({((), 0): [2], ((0,), 0): [3]}, ["goal"])
        >>> sorted(text.get_text() for text in ax.texts)
        ['T1', 'goal', 'goal', 'root']
    """
    from matplotlib import patches, pyplot

    centres = _centres(tables)
    if not 0 < len(centres) <= MOST_TABLES:
        raise InputError(f"tables must have 1 to {MOST_TABLES} tables to be drawn; got {len(centres):,}")
    if ax is None:
        span = np.ptp(list(centres.values()), axis=0) + np.array([1.5, 2.2])
        ax = pyplot.figure(figsize=np.maximum(0.85 * span, [4, 2]), layout="constrained").subplots()

    free: dict[tuple[Path, int], list[np.ndarray]] = defaultdict(list)
    for (topic, word, number), centre in centres.items():
        ax.add_patch(patches.Circle(tuple(centre), TABLE, facecolor="white", edgecolor="0.3", zorder=2.5))
        ax.text(centre[0], centre[1], vocabulary[word], ha="center", va="center", size=8, parse_math=False)
        angles = np.linspace(0, 2 * np.pi, tables[topic, word][number], endpoint=False)
        free[topic, word] += list(centre + SEAT * np.column_stack([np.sin(angles), -np.cos(angles)]))
    sent = []
    for (topic, word, _), centre in centres.items():
        if topic and (seats := free[topic[:-1], word]):  # a unigram root has no seats
            sent.append(seats.pop(0))
            ax.plot(*np.transpose([centre + np.array([0, TABLE]), sent[-1]]), color=SENT, linewidth=0.7)
    own = [seat for seats in free.values() for seat in seats]
    for points, colour, label in ((own, "black", "a token"), (sent, SENT, "sent by a child's table")):
        across, up = np.reshape(points, (-1, 2)).T
        ax.scatter(across, up, s=22, color=colour, label=label, zorder=3)

    for topic in dict.fromkeys(table[0] for table in centres):
        (left, y), *_, (right, _) = 2 * [centre for table, centre in centres.items() if table[0] == topic]
        ax.add_patch(
            patches.Rectangle((left - 0.55, y - 0.55), right - left + 1.1, 1.1, color="0.92", zorder=0)
        )
        ax.text(left - 0.55, y + 0.6, topic_id(topic), size=9, weight="bold")
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
    return ax


def _centres(tables: Seating) -> dict[Table, np.ndarray]:
    """A centred row for each level, in tree order, with a gap between restaurants."""
    rows: dict[int, list[Table]] = defaultdict(list)
    for (topic, word), sizes in sorted(tables.items()):
        rows[len(topic)] += [(topic, word, number) for number in range(len(sizes))]
    centres = {}
    for steps, row in rows.items():
        topics = sorted({table[0] for table in row})
        places = [place + 0.5 * topics.index(table[0]) for place, table in enumerate(row)]
        for table, place in zip(row, places, strict=True):
            centres[table] = np.array([place - places[-1] / 2, -ROW * steps])
    return centres
