"""`ihlda diagnose`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ihlda_models.errors import InputError
from ihlda_ppl._util.messages import note
from ihlda_ppl._util.staging import staged
from ihlda_ppl.cli.options import AsJson, Force, Run


def diagnose(
    run: Run,
    brief: Annotated[bool, typer.Option("--brief", help="Print the short form, as after a fit.")] = False,
    plots: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write trace.png and rank.png, and predictive.png.")
    ] = None,
    var: Annotated[
        list[str] | None, typer.Option(help="What to plot, such as theta, pi[T1.2] or T1. Can be repeated.")
    ] = None,
    predictive: Annotated[
        bool, typer.Option("--predictive", help="Also compare the corpus with replicates from the model.")
    ] = False,
    replicates: Annotated[int, typer.Option(help="Corpora to draw for --predictive.")] = 100,
    max_tokens: Annotated[
        int, typer.Option(help="Tokens of the sample of documents for --predictive.")
    ] = 20_000,
    seed: Annotated[int, typer.Option(help="The seed of --predictive.")] = 0,
    max_r_hat: Annotated[float, typer.Option(help="R-hat must be below this.")] = 1.01,
    min_ess: Annotated[float, typer.Option(help="Bulk and tail ESS must be above this.")] = 400,
    topic_max_r_hat: Annotated[float, typer.Option(help="The limit of R-hat for matched topics.")] = 1.05,
    topic_min_ess: Annotated[float, typer.Option(help="The limit of ESS for matched topics.")] = 100,
    min_similarity: Annotated[float, typer.Option(help="How alike two topics must be to match.")] = 0.7,
    min_share: Annotated[float, typer.Option(help="Track subtrees with this share of the tokens.")] = 0.01,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Say whether the chains converged, and which topics they agree on."""
    from ihlda_ppl import load
    from ihlda_ppl.diagnostics.predictive import predictive_check

    if var and plots is None:
        raise InputError("--var chooses what --plots draws: give --plots FOLDER too")
    fit = load(run)
    files = ["trace.png", "rank.png", *["predictive.png"] * predictive]
    with nullcontext() if plots is None else staged(plots, files, force) as scratch:
        diagnosis = fit.diagnose(
            max_r_hat=max_r_hat,
            min_ess=min_ess,
            topic_max_r_hat=topic_max_r_hat,
            topic_min_ess=topic_min_ess,
            min_similarity=min_similarity,
            min_share=min_share,
        )
        check = (
            predictive_check(fit, replicates=replicates, max_tokens=max_tokens, seed=seed)
            if predictive
            else None
        )
        if scratch is not None:
            from matplotlib import pyplot

            from ihlda_ppl.diagnostics.plots import plot_rank, plot_trace

            figures = [
                plot_trace(fit, var or None),
                plot_rank(fit, var or None),
                *([check.plot()] if check else []),
            ]
            for name, figure in zip(files, figures, strict=True):
                figure.savefig(scratch / name, dpi=120)
                pyplot.close(figure)

    if as_json:
        record = diagnosis.to_dict() | ({"predictive": check.to_dict()} if check else {})
        typer.echo(json.dumps(record, indent=2, allow_nan=False))
    else:
        typer.echo((diagnosis.brief() if brief else str(diagnosis)) + (f"\n\n{check}" if check else ""))
    if plots is not None:
        note(f"Wrote {', '.join(files)} in {plots}.")
