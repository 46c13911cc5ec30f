"""What the lessons in `notebooks/` draw with: stick diagrams, a slice sampler's step, and plate diagrams."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from numpyro import handlers
from numpyro.infer.inspect import generate_graph_specification, get_model_relations, render_graph

from ihlda_models.draw import Draw
from ihlda_models.errors import InputError
from ihlda_models.forward import Simulator
from ihlda_models.reference import base_tree
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path, TruncatedTree, topic_id, topic_path
from ihlda_ppl.views.outline import branch_colour

# Base trees in the units of the equations. A `Draw` keeps its sticks on a scale that suits the sampler.


class Sticks(NamedTuple):
    """The base tree at one node."""

    nu: float  # ν̃
    phi: float  # φ̃
    r: float  # R: Π (1 − ν̃) over strict ancestors
    length: float  # Π φ̃ over the node and its ancestors
    pi: float  # π̃ = ν̃ · R · length
    unbroken: float  # 1 − Σ φ̃ over the represented children


def sticks_of(draw: Draw) -> dict[Path, Sticks]:
    """Every represented node, in tree order."""
    nodes = base_tree(draw)
    rest = {path[:-1]: node.rest for path, node in nodes.items() if path}  # the last child's remains
    return {
        path: Sticks(*map(math.exp, (node.nu, node.phi, node.r, node.length, node.pi, rest.get(path, 0.0))))
        for path, node in nodes.items()
    }


def regular_tree(spec: ModelSpec, nu: float, phi: Sequence[float]) -> Draw:
    """A draw with no tokens, whose inner topics all stop with chance `nu` and have children of shares `phi`.

    `spec` gives the depth and fixes every hyperparameter. The shares sum to 1 if its width is their number,
    and to less if it has no width.
    """
    if spec.depth is None or spec.learned:
        raise InputError("a regular tree needs a spec with a depth and with every hyperparameter fixed")
    if not 0 < nu < 1 or not len(phi) or not all(share > 0 for share in phi):
        raise InputError(f"nu must lie between 0 and 1, and phi hold positive shares; got {nu!r} and {phi!r}")
    is_whole = math.isclose(sum(phi), 1)
    widths = {spec.width_below(level) for level in range(1, spec.depth)}
    if not widths <= {len(phi) if is_whole else None} or (sum(phi) > 1 and not is_whole):
        raise InputError(f"phi must sum to 1 with width={len(phi)}, or to less with width=None; got {phi!r}")

    psi = [share / (1 - sum(phi[:position])) for position, share in enumerate(phi)]
    if is_whole:
        psi[-1] = 1.0
    paths = TruncatedTree((len(phi),) * (spec.depth - 1)).paths
    return replace(
        Simulator(spec, seed=0).root(),
        nu_gumbel={path: _gumbel(1.0 if len(path) + 1 == spec.depth else nu) for path in paths},
        psi_gumbel={path: _gumbel(psi[path[-1]] if path else 1.0) for path in paths},
    )


def _gumbel(stick: float) -> float:
    return -math.inf if stick == 1 else -math.log(-math.log1p(-stick))


# The nested stick diagram: the unit interval, broken once more in each row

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


# One step of the poster's slice sampler


def plot_slice(
    prior: Mapping[Path, float],
    likelihood: Mapping[Path, float],
    old: Path,
    height: float,
    tries: Sequence[tuple[float, float, float]],
) -> Figure:
    """Above, a bar for each topic, whose area is its weight in the conditional. Below, the shrinking bracket.

    Args:
        prior: Each topic's width. Topics are laid out in tree order.
        likelihood: Each topic's height.
        old: The token's topic before the step.
        height: Of the slice.
        tries: The bracket's two ends and the point drawn in it, for each try. The last was accepted.
    """
    if prior.keys() != likelihood.keys() or old not in prior or not tries:
        raise InputError("prior and likelihood must hold the same topics, old among them, and tries one try")
    paths = sorted(prior)
    widths, heights = (np.array([values[path] for path in paths]) for values in (prior, likelihood))
    middles = np.cumsum(widths) - widths / 2

    figure, (top, bottom) = pyplot.subplots(
        2, sharex=True, figsize=(8, 3.6 + 0.25 * len(tries)), height_ratios=[10, 1 + len(tries)]
    )
    figure.set_layout_engine("constrained")
    for path, middle, width, tall in zip(paths, middles, widths, heights, strict=True):
        opacity = 1 if tall > height else 0.3
        top.bar(middle, tall, width, color=branch_colour(path), alpha=opacity, edgecolor="white")
        name = topic_id(path) + " (old)" * (path == old)
        top.annotate(
            name, (middle, tall), (0, 3), textcoords="offset points", ha="center", size=8, rotation=90
        )
    top.axhline(height, color="black", linestyle="--", linewidth=1, label="the slice's height")
    top.set(xlim=(0, 1), ylim=(0, 1.35 * heights.max()), ylabel="p(word | topic)")
    top.legend(loc="best", frameon=False)

    for number, (low, high, point) in enumerate(tries, start=1):
        bottom.plot([low, high], [number, number], color="0.6", marker="|", linewidth=2, clip_on=False)
        bottom.plot(point, number, "ko" if number == len(tries) else "kx")
    bottom.set(ylim=(len(tries) + 0.6, 0.4), yticks=range(1, len(tries) + 1), ylabel="try")
    bottom.set_xlabel("u: the document's topic probabilities, end to end (× rejected, ● accepted)")
    return figure


# Plate diagrams: a picture where Graphviz is installed, and text anywhere


@dataclass(frozen=True, repr=False)
class PlateDiagram:
    """A notebook shows the picture, or the text if there is none."""

    text: str
    png: bytes | None

    def __repr__(self) -> str:
        missing = "\n\nFor a picture, install Graphviz's `dot` and the Python package graphviz."
        return self.text + ("" if self.png else missing)

    def _repr_png_(self) -> bytes | None:
        return self.png


def plate_diagram(model: Callable[..., Any], *arguments: Any, **keywords: Any) -> PlateDiagram:
    """What `numpyro.render_model` draws for `model(*arguments, **keywords)`, less the deterministic sites."""
    random_sites = handlers.block(model, hide_fn=lambda site: site["type"] == "deterministic")
    relations = get_model_relations(random_sites, arguments, keywords)
    lines = []
    for name, parents in relations["sample_sample"].items():
        plates = "".join(f" [{plate}]" for plate, names in relations["plate_sample"].items() if name in names)
        lines.append(name + plates + (f" <- {', '.join(parents)}" if parents else ""))
    return PlateDiagram("\n".join(lines), _picture(relations))


def _picture(relations: dict[str, Any]) -> bytes | None:
    try:
        import graphviz
    except ImportError:
        return None
    graph = render_graph(generate_graph_specification(relations))
    graph.attr(dpi="70")
    try:
        return graph.pipe(format="png", quiet=True)
    except (graphviz.ExecutableNotFound, graphviz.CalledProcessError):
        return None
