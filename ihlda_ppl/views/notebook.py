"""The tree as a piece of HTML for a notebook: no script and no style sheet, which viewers strip."""

from collections.abc import Sequence
from html import escape

from ihlda_ppl._util.text import counted, word_separator
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.outline import MOST_DRAWN, MOST_OPEN, Node, outline


def to_html(
    fit: Tree,
    min_tokens: int | None = None,
    level: int | None = None,
    words: int = 8,
    by: str = "distinctive",
    notes: Sequence[str] = (),
) -> str:
    """A collapsible tree, with `notes` under it. The other arguments are those of `plot_tree`."""
    shown = outline(fit, min_tokens, level, words, by, MOST_DRAWN)
    sizes = (
        f"{counted(len(fit.topics), 'topic')}, {counted(len(fit.doc_topic), 'document')}, "
        f"{counted(shown.root.subtree_tokens, 'token')}"
    )
    caption = " ".join([f"{by.capitalize()} words, and each {shown.share_caption}.", *shown.notes, *notes])
    # The classes keep MathJax away from words with a dollar sign.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.6">'
        f"<div><b>ihLDA</b>: {sizes}</div>{_subtree(shown.root, shown.size <= MOST_OPEN)}"
        f'<div style="opacity:.7">{escape(caption)}</div></div>'
    )


def _subtree(node: Node, all_open: bool) -> str:
    words = escape(word_separator(node.words).join(node.words))
    line = (
        f'<b style="color:{node.colour}">{escape(node.heading)}</b> '
        f'<span style="opacity:.7">{escape(node.size)}</span> <span>{words}</span>'
    )
    if not node.children:
        return f'<div style="padding-left:1.05em">{line}</div>'
    children = "".join(_subtree(child, all_open) for child in node.children)
    return (
        f"<details{' open' * (all_open or node.level == 1)}>"
        f'<summary style="display:list-item;cursor:pointer">{line}</summary>'
        f'<div style="margin-left:.3em;padding-left:1em;border-left:1px solid {node.colour}">{children}</div>'
        "</details>"
    )
