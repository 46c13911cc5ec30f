"""The tree as text."""

import textwrap
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len

from ihlda_ppl._util.text import counted, percent, printable, word_separator
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.outline import Node, outline
from ihlda_ppl.views.words import RANKINGS


def format_tree(
    fit: Tree,
    min_tokens: int | None = None,
    level: int | None = None,
    words: int = 8,
    by: str = "distinctive",
    width: int | None = None,
) -> str:
    """The tree, one topic a line: its subtree's share of all tokens, its own tokens, and its words.

    Args:
        min_tokens: Fold away subtrees with fewer tokens. Default: 100, or 1% of a corpus under 10,000 tokens.
        level: Fold away the topics below this level. The root is level 1.
        words: Words a topic.
        by: `"distinctive"` or `"probable"`, as in `top_words`.
        width: Leave out the words that would run past this column.
    """
    shown = outline(fit, min_tokens, level, words, by)
    rows = [("topic", "subtree", "tokens", [f"{by} words"])]
    for lead, node in _branches(shown.root):
        rows.append((lead + node.name, percent(node.subtree_share), f"{node.tokens:,}", node.words))
    name_width = max(len(row[0]) for row in rows)
    count_width = max(len(row[2]) for row in rows)
    lines = [
        _with_words(f"{name:<{name_width}}  {share:>7}  {tokens:>{count_width}} ", word_list, width)
        for name, share, tokens, word_list in rows
    ]
    notes = [textwrap.fill(note, width) if width else note for note in shown.notes]
    return "\n".join([*lines, "", *notes] if notes else lines)


def format_topic(record: dict[str, Any], width: int | None = None) -> str:
    """One of `topic_records`: the topic's size, both lists of words, and its documents."""
    place = f"level {record['level']}" + (f", under {record['parent']}" if record["parent"] else "")
    size = f"{counted(record['tokens'], 'token')} of its own, {record['subtree_tokens']:,} in its subtree"
    lines = [f"{record['id']} ({place}): {size}", ""]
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
