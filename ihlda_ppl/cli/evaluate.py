"""`ihlda evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ihlda_ppl.cli.view_options import AsJson, Chain, Run


def evaluate(
    run: Run,
    heldout: Annotated[
        Path | None,
        typer.Argument(help="Further tokens of the fitted documents. Default: those of `fit --holdout`."),
    ] = None,
    min_tokens: Annotated[
        int, typer.Option(help="Score the topics with this many tokens of their own.")
    ] = 100,
    chain: Chain = None,
    as_json: AsJson = False,
) -> None:
    """Score a run: held-out perplexity, the poster's tree scores, coherence, and agreement with labels."""
    from ihlda_ppl import evaluation, load

    scores = evaluation.evaluate(load(run), heldout, min_tokens=min_tokens, chain=chain)
    typer.echo(json.dumps(scores, indent=2) if as_json else evaluation.format_scores(scores))
    if scores["heldout_tokens"] is None:
        typer.echo("For perplexity, fit with --holdout 0.2, or name a file of held-out tokens.", err=True)
