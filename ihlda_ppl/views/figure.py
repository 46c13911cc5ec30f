"""The tree as a Matplotlib figure."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ihlda_models.errors import InputError
from ihlda_models.spec import require_count
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.outline import MOST_DRAWN, outline

if TYPE_CHECKING:
    from matplotlib.figure import Figure


TOPIC_LIMIT = 1500


def plot_tree(
    fit: Tree,
    min_tokens: int | None = None,
    level: int | None = None,
    words: int = 6,
    by: str = "distinctive",
    columns: int | None = None,
    figure: Figure | None = None,
) -> Figure:
    """As `Fit.plot_tree`, for any tree, such as a cut one."""
    from ihlda_ppl.views.drawing import draw_outline
    from ihlda_ppl.views.fonts import one_glyph_warning

    shown = outline(fit, min_tokens, level, words, by, MOST_DRAWN)
    if shown.size > TOPIC_LIMIT:
        raise InputError(
            f"a figure holds {TOPIC_LIMIT:,} topics, not {shown.size:,}; raise min_tokens or lower level"
        )
    if columns is not None:
        require_count("columns", columns)
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    caption = f"{by.capitalize()} words of each topic, and its {shown.share_caption}."
    with one_glyph_warning():
        draw_outline(figure, shown.root, [caption, *shown.notes], columns)
    return figure
