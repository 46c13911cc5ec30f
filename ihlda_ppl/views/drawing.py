"""The layout of the tree figure. Lengths are in points, and y runs down the page.

The root is a banner. Below it hang columns of top branches, each of which grows to the right: a topic with
children is a box, and one without is a line of words.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from os import PathLike
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context, rcParams
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from ihlda_ppl._util.text import word_separator
from ihlda_ppl.views.outline import Node

FONT_SIZE = 8.0
LINE = 10.5
ROW = 12.5
PADDING = 4.0
BOX_TEXT = 112.0
EDGE = 24.0
GAP = 6.0
MARGIN = 10.0
LEAST_WIDTH = 300.0
PAGE_SHAPE = 1.4
INK, FAINT_INK = "#1f2530", "#667080"


def draw_outline(figure: Figure, root: Node, captions: list[str], n_columns: int | None) -> None:
    page = _Page(figure, root)
    columns = page.columns(n_columns)
    widths = [EDGE + max(map(page.width, column)) + MARGIN for column in columns]
    root_words = word_separator(root.words).join(root.words)
    root_width = page.heading_width(root) + GAP + page.measure(root_words) + 2 * PADDING
    inner_width = max(sum(widths) - MARGIN, root_width, LEAST_WIDTH)

    top = MARGIN + LINE + 2 * PADDING
    page.box(root, MARGIN, MARGIN, inner_width, top - MARGIN)
    page.heading(root, MARGIN + PADDING, (MARGIN + top) / 2)
    page.text(root_words, MARGIN + PADDING + page.heading_width(root) + GAP, (MARGIN + top) / 2)

    x, bottom = MARGIN, top + GAP
    for column, width in zip(columns, widths, strict=True):
        y = top + GAP
        for branch in column:
            middle = page.subtree(branch, x + EDGE, y)
            trunk = x + GAP
            page.edge(
                branch, [(trunk, top), (trunk, middle - GAP), *[(trunk, middle)] * 2, (x + EDGE, middle)]
            )
            y += page.height(branch)
        x, bottom = x + width, max(bottom, y)
    for caption in captions:
        for line in page.wrapped(caption.split(" "), " ", inner_width):
            bottom += LINE
            page.text(line, MARGIN, bottom, color=FAINT_INK)
    page.resize(inner_width + 2 * MARGIN, bottom + LINE / 2 + MARGIN)


class _Page:
    """Measures and draws topics on axes whose unit is the point."""

    def __init__(self, figure: Figure, root: Node) -> None:
        self.figure, self.root = figure, root
        self.axes = figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        families = families_for("".join(word for node in root.walk() for word in (*node.words, node.title)))
        self.plain = FontProperties(family=families, size=FONT_SIZE)
        self.bold = FontProperties(
            family=families if any(n.title for n in root.walk()) else families[:1],
            size=FONT_SIZE,
            weight="bold",
        )
        self.lines = {
            node.id: self.wrapped(node.words, word_separator(node.words), BOX_TEXT)
            for node in root.walk()
            if node.children
        }

    def measure(self, text: str, font: FontProperties | None = None) -> float:
        # Hinting makes text on a screen a little wider than its outline.
        return 1.04 * text_to_path.get_text_width_height_descent(text, font or self.plain, ismath=False)[0]

    def wrapped(self, words: list[str], separator: str, width: float) -> list[str]:
        lines = words[:1]
        for word in words[1:]:
            if self.measure(lines[-1] + separator + word) <= width:
                lines[-1] += separator + word
            else:
                lines[-1] += separator.rstrip()
                lines.append(word)
        return lines

    def heading_width(self, node: Node) -> float:
        return self.measure(node.heading, self.bold) + GAP + self.measure(node.size)

    def box_size(self, node: Node) -> tuple[float, float]:
        lines = self.lines[node.id]
        width = max(BOX_TEXT, self.heading_width(node), *map(self.measure, lines))
        return width + 2 * PADDING, (1 + len(lines)) * LINE + 2 * PADDING

    def words_start(self, siblings: list[Node]) -> float:
        """Where the words of the childless among these begin, so that they line up."""
        return max((self.heading_width(node) for node in siblings if not node.children), default=0) + 2 * GAP

    def height(self, node: Node) -> float:
        if not node.children:
            return ROW
        return max(self.box_size(node)[1], sum(map(self.height, node.children))) + GAP

    def width(self, node: Node, words_start: float | None = None) -> float:
        if not node.children:
            words = word_separator(node.words).join(node.words)
            return (words_start or self.words_start(self.root.children)) + self.measure(words)
        start = self.words_start(node.children)
        return self.box_size(node)[0] + EDGE + max(self.width(child, start) for child in node.children)

    def columns(self, n_columns: int | None) -> list[list[Node]]:
        """The top branches, in order, in columns of about equal height."""
        branches = self.root.children
        if not branches:
            return []
        heights = np.array([self.height(branch) for branch in branches])
        if n_columns is None:
            n_columns = max(1, round(math.sqrt(heights.sum() / max(map(self.width, branches)) / PAGE_SHAPE)))
        n_columns = min(n_columns, len(branches))
        edges = np.append(0, heights.cumsum())
        starts = {int(abs(edges - edges[-1] * k / n_columns).argmin()) for k in range(n_columns + 1)}
        return [branches[start:end] for start, end in pairwise(sorted(starts))]

    def subtree(self, node: Node, x: float, y: float, words_start: float | None = None) -> float:
        """Draws a topic and all below it from this top left corner, and returns the topic's middle height."""
        middle = y + self.height(node) / 2
        if not node.children:
            self.axes.plot(x, middle, "o", color=node.colour, markersize=2 + _thickness(node), zorder=3)
            self.heading(node, x + GAP, middle)
            start = words_start or self.words_start(self.root.children)
            self.text(word_separator(node.words).join(node.words), x + start, middle)
            return middle
        width, height = self.box_size(node)
        self.box(node, x, middle - height / 2, width, height)
        first = middle - height / 2 + PADDING + LINE / 2
        self.heading(node, x + PADDING, first)
        for number, line in enumerate(self.lines[node.id], 1):
            self.text(line, x + PADDING, first + number * LINE)
        left, bend, right = x + width, x + width + EDGE / 2, x + width + EDGE
        y, start = middle - sum(map(self.height, node.children)) / 2, self.words_start(node.children)
        for child in node.children:
            end = self.subtree(child, right, y, start)
            self.edge(child, [(left, middle), (bend, middle), (bend, end), (right, end)])
            y += self.height(child)
        return middle

    def heading(self, node: Node, x: float, y: float) -> None:
        self.text(node.heading, x, y, color=node.colour, font=self.bold)
        self.text(node.size, x + self.measure(node.heading, self.bold) + GAP / 2, y, FAINT_INK)

    def text(
        self, text: str, x: float, y: float, color: str = INK, font: FontProperties | None = None
    ) -> None:
        literal: dict[str, Any] = {"parse_math": False, "usetex": False}
        baseline = y + 0.35 * FONT_SIZE
        self.axes.text(x, baseline, text, color=color, fontproperties=font or self.plain, **literal)

    def box(self, node: Node, x: float, y: float, width: float, height: float) -> None:
        style: dict[str, Any] = {
            "facecolor": _tint(node.colour, 0.08),
            "edgecolor": node.colour,
            "linewidth": 0.7,
        }
        self.axes.add_artist(
            FancyBboxPatch((x, y), width, height, "round,pad=0,rounding_size=3", zorder=2, **style)
        )

    def edge(self, child: Node, points: list[tuple[float, float]]) -> None:
        """A line whose last three points make a curve."""
        codes = [Path.MOVETO, *[Path.LINETO] * (len(points) - 4), *[Path.CURVE4] * 3]
        style = {"fill": False, "edgecolor": _tint(child.colour, 0.55), "linewidth": _thickness(child)}
        # Earlier branches lie on top, so that a shared trunk changes colour at each fork.
        self.axes.add_artist(PathPatch(Path(points, codes), zorder=1 / (1 + points[-1][1]), **style))

    def resize(self, width: float, height: float) -> None:
        self.figure.set_layout_engine("none")
        self.figure.set_size_inches(width / 72, height / 72)
        self.axes.set(xlim=(0, width), ylim=(height, 0))


def _thickness(node: Node) -> float:
    return 0.4 + 6 * math.sqrt(node.subtree_share)


def _tint(colour: str, strength: float) -> tuple[float, ...]:
    return tuple(1 - strength * (1 - channel) for channel in to_rgb(colour))


# Fonts for users' words


def families_for(text: str) -> list[str]:
    """Matplotlib's current font, then installed ones for the characters that it lacks, such as Japanese."""
    families = list(rcParams["font.family"])
    missing = _lacking(font_manager.findfont(font_manager.FontProperties()), set(text))
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)
    ):
        if not missing:
            break
        # Last Resort has a placeholder for every character.
        if font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort"):
            still_missing = _lacking(font.fname, missing)
            if still_missing != missing:
                families.append(font.name)
                missing = still_missing
    if missing:
        warnings.warn(
            f"no installed font has {''.join(sorted(missing)[:5])!r}, so the figure shows boxes there; "
            "install a font for this script, such as Noto Sans, and clear Matplotlib's font cache",
            stacklevel=2,
        )
    return families


@contextmanager
def one_glyph_warning() -> Iterator[None]:
    """Silences Matplotlib's warning for each missing character, since `families_for` gives one for all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def _lacking(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # Matplotlib's list of fonts can be out of date
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}


def save_figure(figure: Figure, path: PathLike[str], dpi: int = 200) -> None:
    with rc_context({"pdf.fonttype": 42}), one_glyph_warning():  # journals refuse the default, Type 3
        figure.savefig(path, dpi=dpi)
