"""The nested stick diagram: the unit interval, broken once more in each row."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from ihlda_models.draw import Draw
from ihlda_models.errors import InputError
from ihlda_models.tree import Path, topic_id, topic_path
from ihlda_ppl.teaching.sticks import sticks_of
from ihlda_ppl.views.outline import branch_colour

Tree: TypeAlias = Draw | Mapping[Any, float] | pd.Series
HALF_HEIGHT = 0.4
INCHES_PER_CHARACTER = 0.085


def stick_layout(tree: Tree) -> pd.DataFrame:
    """Where each topic lies on [0, 1): its own piece, then its children's subtrees, then what is unbroken.

    Args:
        tree: A `Draw`, for its base tree; or each topic's weight by id or by path, such as
            `fit.topics["share"]`, a row of `fit.doc_topic`, or a `Counter` of topics. Weights are normalised.

    Returns:
        By topic id, in tree order: `level`, `left`, and the lengths `own`, `subtree` and `unbroken`.
    """
    own, unbroken = _masses(tree)
    subtree: dict[Path, float] = defaultdict(float)
    for path, mass in own.items():
        for steps in range(len(path) + 1):
            subtree[path[:steps]] += mass + unbroken.get(path, 0.0)

    rows = {}
    free: dict[Path, float] = {}  # where a topic's next child starts
    for path in sorted(subtree):
        left = free[path[:-1]] if path else 0.0
        if path:
            free[path[:-1]] += subtree[path]
        free[path] = left + own.get(path, 0.0)
        rows[topic_id(path)] = len(path) + 1, left, own.get(path, 0.0), subtree[path], unbroken.get(path, 0.0)
    columns = ["level", "left", "own", "subtree", "unbroken"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="topic"), columns)


def plot_sticks(
    tree: Tree, ax: Axes | None = None, *, title: str = "", levels: int | None = None, labels: bool = True
) -> Axes:
    """A row for each level. A topic's own piece is dark, what it passes down pale, and the unbroken hatched.

    Args:
        tree: As in `stick_layout`.
        levels: How many rows. Default: as many as the tree has.
        labels: Write each topic's id on its own piece, where there is room.
    """
    layout = stick_layout(tree)
    levels = levels or int((layout["level"] + (layout["unbroken"] > 0)).max())
    if ax is None:
        ax = pyplot.subplots(figsize=(8, 0.9 + 0.4 * levels), layout="constrained")[1]
    shown = layout[layout["level"] <= levels]
    colours = [branch_colour(topic_path(name)) for name in shown.index]
    passed = shown["left"] + shown["own"], shown["subtree"] - shown["own"]
    for left, length, opacity in ((*passed, 0.22), (shown["left"], shown["own"], 1.0)):
        faces = [to_rgba(colour, opacity) for colour in colours]
        _bars(ax, left, length, shown["level"], facecolors=faces, edgecolors="white")
    rests = shown[(shown["unbroken"] > 0) & (shown["level"] < levels)]
    left = rests["left"] + rests["subtree"] - rests["unbroken"]
    _bars(ax, left, rests["unbroken"], rests["level"] + 1, facecolors="none", edgecolors="0.55", hatch="////")

    inches = ax.bbox.width / ax.figure.dpi
    for name, row in shown.iterrows() if labels else ():
        if row["own"] * inches > INCHES_PER_CHARACTER * len(str(name)):
            middle = row["left"] + row["own"] / 2
            ax.text(middle, row["level"], str(name), ha="center", va="center", color="white", size=8)
    ax.set(xlim=(0, 1), ylim=(levels + 0.5, 0.5), yticks=range(1, levels + 1))
    ax.set(xlabel="cumulative probability", ylabel="level")
    ax.set_title(title, size=10, parse_math=False)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def _masses(tree: Tree) -> tuple[dict[Path, float], dict[Path, float]]:
    """Each topic's own probability, and that of the unrepresented topics below it."""
    if isinstance(tree, Draw):
        nodes = sticks_of(tree).items()
        below = {path: node.r * node.length * (1 - node.nu) * node.unbroken for path, node in nodes}
        return {path: node.pi for path, node in nodes}, below
    weights = {_path(topic): float(weight) for topic, weight in tree.items()}
    total = sum(weights.values())
    if not 0 < total < np.inf or min(weights.values()) < 0:
        raise InputError("the topics' weights must be finite, none negative, and not all zero")
    return {path: weight / total for path, weight in weights.items()}, {}


def _path(topic: Any) -> Path:
    if isinstance(topic, tuple):
        return topic
    try:
        if topic_id(path := topic_path(topic)) == topic and min(path, default=0) >= 0:
            return path
    except (TypeError, ValueError):
        pass
    raise InputError(f"a topic is an id such as 'T1.2' or a path such as (0, 1); got {topic!r}")


def _bars(ax: Axes, left: pd.Series, length: pd.Series, level: pd.Series, **style: Any) -> None:
    """One collection, since a tree may have thousands of pieces."""
    xs = np.column_stack([left, left + length, left + length, left])
    ys = level.to_numpy()[:, None] + HALF_HEIGHT * np.array([-1, -1, 1, 1])
    ax.add_collection(PolyCollection(list(np.stack([xs, ys], axis=-1)), linewidths=0.3, **style))
