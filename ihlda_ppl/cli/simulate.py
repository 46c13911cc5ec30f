"""`ihlda simulate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ihlda_models.errors import InputError
from ihlda_ppl.cli.flags import with_flag_groups
from ihlda_ppl.cli.model_flags import ModelFlags
from ihlda_ppl.cli.options import AsJson, Force


@with_flag_groups
def simulate(
    model: ModelFlags,
    out: Annotated[Path | None, typer.Option(help="A folder for corpus.jsonl and truth.json.")] = None,
    documents: Annotated[int, typer.Option(help="Documents to draw.")] = 300,
    length: Annotated[int, typer.Option(help="Tokens in each document.")] = 100,
    words: Annotated[int, typer.Option(help="Size of the vocabulary.")] = 1000,
    seed: Annotated[int, typer.Option(help="Decides every draw.")] = 0,
    score: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Draw nothing, but score this run against --truth.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(help="The folder of the simulation that RUN was fitted to.")
    ] = None,
    min_tokens: Annotated[
        int | None, typer.Option(help="Score the topics with this many tokens. Default: 100, less if tiny.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Draw a corpus with its true tree from the model, or score how well a run recovered that tree."""
    scoring = score is not None and truth is not None and out is None
    if not scoring and (out is None or score is not None or truth is not None):
        raise InputError("give either --out FOLDER to simulate, or --score RUN with --truth FOLDER")
    from ihlda_ppl import load
    from ihlda_ppl.validation import simulation

    if out is not None:
        drawn = simulation.simulate(documents, length, words, **model.keywords(), seed=seed)
        drawn.save(out, force=force)
        topics = json.loads(drawn.topics.to_json(orient="index", double_precision=15))
        summary = {"hyperparameters": drawn.hyperparameters, "topics": topics}
        typer.echo(json.dumps(summary, indent=2) if as_json else str(drawn))
    elif score is not None and truth is not None:
        recovery = simulation.Simulation.load(truth).score(load(score), min_tokens)
        matches = json.loads(recovery.matches.to_json(orient="index"))
        typer.echo(
            json.dumps({**recovery.scores, "matches": matches}, indent=2) if as_json else str(recovery)
        )
