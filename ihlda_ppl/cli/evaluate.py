"""`ihlda evaluate`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ihlda_ppl._util.messages import note
from ihlda_ppl.cli.flags import with_flag_groups
from ihlda_ppl.cli.options import AsJson, Chain, Run, Vocabulary, chain_choice, given_options
from ihlda_ppl.corpus.options import PREPROCESSING_OPTIONS, ReadOptions


@partial(with_flag_groups, hidden=PREPROCESSING_OPTIONS)
def evaluate(
    run: Run,
    reading: ReadOptions,
    heldout: Annotated[
        Path | None,
        typer.Argument(help="Further tokens of the fitted documents. Default: those of `fit --holdout`."),
    ] = None,
    min_tokens: Annotated[
        int, typer.Option(help="Score the topics with this many tokens of their own.")
    ] = 100,
    chain: Chain = None,
    vocabulary: Vocabulary = None,
    as_json: AsJson = False,
) -> None:
    """Score a run: held-out perplexity, scores of the tree, coherence, and agreement with labels."""
    from ihlda_ppl import load
    from ihlda_ppl.scoring.evaluation import format_scores

    given = given_options(reading, vocabulary)
    scores = load(run).evaluate(heldout, min_tokens=min_tokens, chain=chain_choice(chain), **given)
    typer.echo(json.dumps(scores, indent=2) if as_json else format_scores(scores))
    if scores["heldout_tokens"] is None:
        note("For perplexity, fit with --holdout 0.2, or name a file of held-out tokens.")
