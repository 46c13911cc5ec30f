"""The commands that show a run: show, document, methods, export and report."""

import json
import sys
from html import escape
from pathlib import Path
from typing import Annotated

import typer

import ihlda_ppl as ih
from ihlda_ppl._util.files import staged
from ihlda_ppl._util.text import note, printable
from ihlda_ppl.cli.flags import (
    AsJson,
    Chain,
    Cluster,
    Documents,
    Force,
    Level,
    MergeLevel,
    MergeMinTokens,
    MinTokens,
    Run,
    WithMetadata,
    Words,
    chain_choice,
    cluster_choice,
    terminal_width,
)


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
    from ihlda_ppl.results.edits import find_topic
    from ihlda_ppl.views.outline import outline
    from ihlda_ppl.views.rankings import topic_records
    from ihlda_ppl.views.trees import format_topic

    choice, fit, width = chain_choice(chain), ih.load(run), terminal_width()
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


def document(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="ID", help="The id of a document, or of one of its pieces.")],
    level: MergeLevel = 2,
    min_tokens: MergeMinTokens = None,
    out: Annotated[Path | None, typer.Option(help="An HTML file to write.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Show one document with its words coloured by branch."""
    from rich.console import Console

    shown, console = ih.load(run).document(name, level, min_tokens), Console(file=sys.stdout)
    if out is not None:
        head = f'<!doctype html><meta charset="utf-8"><title>{escape(shown.title)}</title>'
        with staged(out.parent, [out.name], force) as scratch:
            page = f'{head}<body style="font-family:sans-serif;margin:2em">{shown.to_html()}</body>\n'
            (scratch / out.name).write_text(page, encoding="utf-8")
    if as_json:
        typer.echo(json.dumps(shown.words.to_dict("records"), indent=2))
    elif out is not None:
        typer.echo(out)
    elif console.color_system and not console.no_color:
        console.print(shown)
    else:
        typer.echo(str(shown))


def methods(
    run: Run,
    command: Annotated[
        bool, typer.Option("--command", help="Print only the command that repeats the run.")
    ] = False,
) -> None:
    """Print a methods paragraph for a paper, with the citation and the command that repeats the run."""
    from ihlda_ppl.analysis.command import repeat_command

    fit = ih.load(run)
    typer.echo(printable(repeat_command(fit)) if command else fit.methods())


def export(
    run: Run,
    out: Annotated[Path | None, typer.Option(help="The folder to write into. Default: RUN/export.")] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="Any of csv,json,dot,png,pdf,svg,nc,pooled. Default: all but svg."),
    ] = None,
    level: Annotated[
        int | None, typer.Option(help="Merge topics below this level into their ancestors.")
    ] = None,
    min_tokens: MergeMinTokens = None,
    words: Words = 10,
    documents: Documents = 5,
    prevalence_by: Annotated[
        list[str] | None,
        typer.Option(help="A metadata column for prevalence.csv; may be repeated. Default: label."),
    ] = None,
    with_metadata: WithMetadata = False,
    chain: Chain = None,
    force: Force = False,
) -> None:
    """Write a run as CSV tables, JSON, Graphviz DOT, figures, and a trace for ArviZ."""
    from ihlda_ppl.views.export import DEFAULT_FORMATS

    paths = ih.load(run).export(
        out or run / "export",
        [name.strip().lower() for entry in formats or DEFAULT_FORMATS for name in entry.split(",")],
        words=words,
        documents=documents,
        level=level,
        min_tokens=min_tokens,
        prevalence_by=prevalence_by or (),
        with_metadata=with_metadata,
        chain=chain_choice(chain),
        force=force,
    )
    typer.echo("\n".join(map(str, paths)))


def report(
    run: Run,
    out: Annotated[Path | None, typer.Option(help="The file to write. Default: RUN/report.html.")] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading. Default: the run's name.")] = None,
    effects: Annotated[
        str | None,
        typer.Option(
            help="Metadata columns to compare, as in 'party + bs(year, df=5)'. "
            "Each is shown with the others held equal."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            help="A column to show by itself, beside the label and the documents' time. Repeatable."
        ),
    ] = None,
    cluster: Cluster = "auto",
    chain: Chain = None,
    level: Level = None,
    min_tokens: MinTokens = None,
    words: Words = 15,
    documents: Documents = 5,
    force: Force = False,
) -> None:
    """Write one offline HTML file: the topics, how far to trust them, and how groups and times differ."""
    path = ih.load(run).report(
        out or run / "report.html",
        title=title or run.resolve().name,
        min_tokens=min_tokens,
        level=level,
        words=words,
        documents=documents,
        effects=effects,
        columns=column or (),
        cluster=cluster_choice(cluster),
        chain=chain_choice(chain),
        force=force,
    )
    typer.echo(path)
