"""`ihlda report`."""

from pathlib import Path
from typing import Annotated

import typer

from ihlda_ppl.cli.options import Chain, Documents, Force, Level, MinTokens, Run, Words, chain_choice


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
    cluster: Annotated[
        str, typer.Option(help="The column whose groups are independent; 'none'; or 'auto' to find it.")
    ] = "auto",
    chain: Chain = None,
    level: Level = None,
    min_tokens: MinTokens = None,
    words: Words = 15,
    documents: Documents = 5,
    force: Force = False,
) -> None:
    """Write one offline HTML file: the topics, how far to trust them, and how groups and times differ."""
    from ihlda_ppl import load

    path = load(run).report(
        out or run / "report.html",
        title=title or run.resolve().name,
        min_tokens=min_tokens,
        level=level,
        words=words,
        documents=documents,
        effects=effects,
        columns=column or (),
        cluster=None if cluster.lower() in ("none", "") else cluster,
        chain=chain_choice(chain),
        force=force,
    )
    typer.echo(path)
