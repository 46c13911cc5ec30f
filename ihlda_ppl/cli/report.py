"""`ihlda report`."""

from pathlib import Path
from typing import Annotated

import typer

from ihlda_ppl.cli.options import Documents, Force, Level, MinTokens, Run, Words


def report(
    run: Run,
    out: Annotated[Path | None, typer.Option(help="The file to write. Default: RUN/report.html.")] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading. Default: the run's name.")] = None,
    level: Level = None,
    min_tokens: MinTokens = None,
    words: Words = 15,
    documents: Documents = 5,
    force: Force = False,
) -> None:
    """Write one offline HTML file: a searchable tree, scores, diagnostics and settings."""
    from ihlda_ppl import load
    from ihlda_ppl.views.report import write_report

    path = write_report(
        load(run),
        out or run / "report.html",
        title=title or run.resolve().name,
        min_tokens=min_tokens,
        level=level,
        words=words,
        documents=documents,
        force=force,
    )
    typer.echo(path)
