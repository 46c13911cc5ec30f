"""The tree as text, as HTML, in Graphviz's DOT language and as a figure."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len, set_cell_size

from ihlda_models.errors import InputError
from ihlda_models.spec import require_count
from ihlda_ppl._util.text import chance, counted, percent, printable, word_separator
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.outline import MOST_DRAWN, MOST_OPEN, Node, outline, percent_range
from ihlda_ppl.views.rankings import RANKINGS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Text


def format_tree(
    fit: Tree,
    min_tokens: int | None = None,
    level: int | None = None,
    words: int = 8,
    by: str = "distinctive",
    width: int | None = None,
) -> str:
    """As `Fit.format_tree`, for any tree, such as a cut one."""
    shown = outline(fit, min_tokens, level, words, by)
    rows = [["topic", "subtree", *(["90% interval", "support"] if shown.pooled else ["tokens"])]]
    word_lists = [[f"{by} words"]]
    for lead, node in _branches(shown.root):
        support = "-" if math.isnan(node.support) else f"{node.mark} {chance(node.support)}"
        figures = [node.range, support * (node.level > 1)] if shown.pooled else [f"{node.tokens:,}"]
        rows.append([lead + node.heading, percent(node.subtree_share), *figures])
        word_lists.append(node.words)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [
        _with_words(
            "  ".join([set_cell_size(name, widths[0]), *map(str.rjust, figures, widths[1:])]) + " ",
            row,
            width,
        )
        for (name, *figures), row in zip(rows, word_lists, strict=True)
    ]
    notes = [textwrap.fill(note, width) if width else note for note in shown.notes]
    return "\n".join([*lines, "", *notes] if notes else lines)


def format_topic(record: dict[str, Any], width: int | None = None) -> str:
    """One of `tree_records`: the topic's size, both lists of words, and its documents."""
    place = f"level {record['level']}" + (f", under {record['parent']}" if record["parent"] else "")
    own, below = round(record["tokens"]), round(record["subtree_tokens"])
    heading = printable(f"{record['id']} {record.get('name') or ''}".rstrip())
    lines = [f"{heading} ({place}): {counted(own, 'token')} of its own, {below:,} in its subtree"]
    if "support" in record and record["parent"]:
        interval = percent_range(record["subtree_low"], record["subtree_high"])
        lines.append(f"Share of all tokens: {percent(record['subtree_share'])} (90% interval {interval})")
        if record.get("edit"):
            lines.append(f"Edited after the fit: {record['edit']}")
        captions = {"support": "Chance that another fit finds it", "parent_support": "under the same parent"}
        if chances := [
            f"{text}: {chance(record[key])}" for key, text in captions.items() if record[key] is not None
        ]:
            lines.append("; ".join(chances))
    lines.append("")
    for by in RANKINGS:
        words = [printable(entry["word"]) for entry in record[f"{by}_words"]]
        lines.append(f"{by + ':':<13}{word_separator(words).join(words)}")
    for document in record["documents"]:
        name = printable(document["document"]) + (
            f" [{printable(label)}]" if (label := document.get("label")) else ""
        )
        lines += ["", f"{name}: {percent(document['share'])} of {counted(document['tokens'], 'token')}"]
        lines.append(
            textwrap.indent(textwrap.fill(printable(document["excerpt"]), max(width or 100, 20) - 2), "  ")
        )
    return "\n".join(lines)


def _branches(node: Node, lead: str = "", indent: str = "") -> Iterator[tuple[str, Node]]:
    yield lead, node
    for child in node.children:
        corner, rail = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
        yield from _branches(child, indent + corner, indent + rail)


def _with_words(line: str, words: list[str], width: int | None) -> str:
    separator = word_separator(words)
    line += " " + words[0]
    for word in words[1:]:
        if width is not None and cell_len(line + separator + word) > width:
            break
        line += separator + word
    return line


# HTML for a notebook: no script and no style sheet, which viewers strip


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


# DOT

_WORDS_A_LINE = 3


def to_dot(
    fit: Tree,
    min_tokens: int | None = None,
    level: int | None = None,
    words: int = 6,
    by: str = "distinctive",
) -> str:
    """The tree for Graphviz, its nodes named by topic id. The arguments are those of `format_tree`."""
    shown = outline(fit, min_tokens, level, words, by)
    lines = [
        f'graph [rankdir=LR, nodesep=0.1, fontname="Helvetica", fontsize=10, label={_label(shown.notes)}]',
        'node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=10]',
        "edge [arrowhead=none]",
    ]
    for node in shown.root.walk():
        starts = range(0, len(node.words), _WORDS_A_LINE)
        rows = [word_separator(node.words).join(node.words[i : i + _WORDS_A_LINE]) for i in starts]
        label = _label([f"{node.heading}  {node.size}", *rows])
        lines.append(f'"{node.id}" [label={label}, color="{node.colour}", fillcolor="{node.colour}14"]')
        lines += [f'"{node.id}" -> "{child.id}" [color="{child.colour}"]' for child in node.children]
    return "digraph topics {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _label(rows: list[str]) -> str:
    # Graphviz expands backslash escapes and HTML entities even in a plain quoted label.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "".join(row.translate(escapes) + "\\l" for row in rows) + '"'


# A Matplotlib figure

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
    from ihlda_ppl.views.drawing import draw_outline, one_glyph_warning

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
