"""`ihlda methods`."""

from typing import Annotated

import typer

from ihlda_ppl.cli.options import Run


def methods(
    run: Run,
    command: Annotated[
        bool, typer.Option("--command", help="Print only the command that repeats the run.")
    ] = False,
) -> None:
    """Print a methods paragraph for a paper, with the citation and the command that repeats the run."""
    from ihlda_ppl import load
    from ihlda_ppl._util.text import printable
    from ihlda_ppl.analysis.command import repeat_command

    fit = load(run)
    typer.echo(printable(repeat_command(fit)) if command else fit.methods())
