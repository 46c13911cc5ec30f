"""`ihlda export`."""

from pathlib import Path
from typing import Annotated

import typer

from ihlda_ppl.cli.options import Chain, Documents, Force, Run, WithMetadata, Words, chain_choice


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
    min_tokens: Annotated[int | None, typer.Option(help="Merge smaller subtrees into their parents.")] = None,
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
    from ihlda_ppl import load
    from ihlda_ppl.views.export import DEFAULT_FORMATS

    paths = load(run).export(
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
