"""The tree as text."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len, set_cell_size

from ihlda_ppl._util.text import chance, counted, percent, printable, word_separator
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.outline import Node, outline, percent_range
from ihlda_ppl.views.words import RANKINGS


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
