"""`ihlda show`."""

import json
from typing import Annotated

import typer

from ihlda_ppl._util.messages import note
from ihlda_ppl.cli.options import AsJson, Chain, Documents, Level, MinTokens, Run, Words, chain_choice
from ihlda_ppl.cli.printing import terminal_width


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
    chain: Chain = None,
    as_json: AsJson = False,
) -> None:
    """Print a run's tree, or one topic's words and documents."""
    from ihlda_ppl import load
    from ihlda_ppl.results.names import find_topic
    from ihlda_ppl.views.outline import outline
    from ihlda_ppl.views.records import topic_records
    from ihlda_ppl.views.terminal import format_topic

    choice, fit, width = chain_choice(chain), load(run), terminal_width()
    if topic is None and not as_json:
        typer.echo(fit.format_tree(min_tokens, level, words, by, width, choice))
        for sentence in fit.truncation_notes():
            note(sentence)
        return

    records = topic_records(tree := fit.tables(choice), fit.corpus, words, documents)
    if topic is None:
        shown = {node.id: node.folded for node in outline(tree, min_tokens, level, words, by).root.walk()}
        records = [record | {"folded": shown[record["id"]]} for record in records if record["id"] in shown]
        typer.echo(json.dumps({"topics": records}, indent=2))
    else:
        record = records[tree.topics.index.get_loc(find_topic(tree.topics.index, topic))]
        typer.echo(json.dumps(record, indent=2) if as_json else format_topic(record, width))
