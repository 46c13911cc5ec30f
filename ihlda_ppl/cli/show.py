"""`ihlda show`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ihlda_models.errors import InputError
from ihlda_ppl._util.messages import note
from ihlda_ppl._util.text import listed
from ihlda_ppl.cli.options import AsJson, Documents, Level, MinTokens, Run, Words
from ihlda_ppl.cli.printing import terminal_width

if TYPE_CHECKING:
    from ihlda_ppl.front.fit import Fit


def show(
    run: Run,
    topic: Annotated[str | None, typer.Argument(help="A topic id, such as T1.2, to show in full.")] = None,
    level: Level = None,
    min_tokens: MinTokens = None,
    words: Words = 8,
    by: Annotated[
        str, typer.Option(help="Rank the tree's words by: distinctive or probable.")
    ] = "distinctive",
    documents: Documents = 5,
    as_json: AsJson = False,
) -> None:
    """Print a run's tree, or one topic's words and documents."""
    from ihlda_ppl import load
    from ihlda_ppl.views.outline import outline
    from ihlda_ppl.views.records import topic_records
    from ihlda_ppl.views.terminal import format_topic, format_tree

    fit = load(run)
    width = terminal_width()
    if topic is not None:
        record = _record(fit, topic, words, documents)
        typer.echo(json.dumps(record, indent=2) if as_json else format_topic(record, width))
    elif as_json:
        shown = {node.id: node.folded for node in outline(fit, min_tokens, level, words, by).root.walk()}
        records = [
            r | {"folded": shown[r["id"]]} for r in topic_records(fit, words, documents) if r["id"] in shown
        ]
        typer.echo(json.dumps({"topics": records}, indent=2))
    else:
        typer.echo(format_tree(fit, min_tokens, level, words, by, width))
        for sentence in fit.truncation_notes():
            note(sentence)


def _record(fit: Fit, topic: str, words: int, documents: int) -> dict[str, Any]:
    from ihlda_ppl.views.records import topic_records

    if topic not in fit.topics.index:
        raise InputError(f"the run has no topic {topic!r}; it has {listed(fit.topics.index, 5)}")
    return topic_records(fit, words, documents)[fit.topics.index.get_loc(topic)]
