"""The commands that judge a run or the sampler: diagnose, evaluate, compare, simulate and check."""

import json
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, nullcontext
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer

import ihlda_ppl as ih
from ihlda_models.errors import InputError
from ihlda_ppl._util.files import staged
from ihlda_ppl._util.text import note, printable
from ihlda_ppl.cli.flags import (
    AsJson,
    Chain,
    Force,
    ModelFlags,
    Progress,
    Run,
    SamplerFlags,
    Seed,
    Vocabulary,
    chain_choice,
    given_options,
    with_flag_groups,
)
from ihlda_ppl.read_options import PREPROCESSING_OPTIONS, ReadOptions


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
    if var and plots is None:
        raise InputError("--var chooses what --plots draws: give --plots FOLDER too")
    fit = ih.load(run)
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
        check = None
        if predictive:
            from ihlda_ppl.diagnostics.predictive import predictive_check

            check = predictive_check(fit, replicates=replicates, max_tokens=max_tokens, seed=seed)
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
    from ihlda_ppl.scoring.evaluation import format_scores

    given = given_options(reading, vocabulary)
    scores = ih.load(run).evaluate(heldout, min_tokens=min_tokens, chain=chain_choice(chain), **given)
    typer.echo(json.dumps(scores, indent=2) if as_json else format_scores(scores))
    if scores["heldout_tokens"] is None:
        note("For perplexity, fit with --holdout 0.2, or name a file of held-out tokens.")


@partial(with_flag_groups, hidden=PREPROCESSING_OPTIONS)
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="The folders of the runs.")],
    reading: ReadOptions,
    unseen: Annotated[
        Path | None,
        typer.Option(help="Documents that no run has seen. Default: those of `fit --holdout-documents`."),
    ] = None,
    sweeps: Annotated[
        int, typer.Option(help="Gibbs sweeps over each half of a document, in each draw.")
    ] = 20,
    seed: Annotated[int, typer.Option(help="Decides the halves and the sweeps.")] = 0,
    vocabulary: Vocabulary = None,
    as_json: AsJson = False,
) -> None:
    """Rank runs by how well they predict unseen documents, with standard errors."""
    fits = {printable(str(run)): ih.load(run) for run in runs}
    options = given_options(reading, vocabulary)
    table = ih.compare(fits, unseen, sweeps=sweeps, seed=seed, **options)
    if as_json:
        typer.echo(table.reset_index(names="run").to_json(orient="records", indent=2))
    else:
        typer.echo(table.to_string(float_format="{:,.1f}".format, na_rep="-"))
        note("A run is clearly worse than the first if its elpd_diff is more than twice its dse.")


@with_flag_groups
def simulate(
    model: ModelFlags,
    out: Annotated[Path | None, typer.Option(help="A folder for corpus.jsonl and truth.json.")] = None,
    documents: Annotated[int, typer.Option(help="Documents to draw.")] = 300,
    length: Annotated[int, typer.Option(help="Tokens in each document.")] = 100,
    words: Annotated[int, typer.Option(help="Size of the vocabulary.")] = 1000,
    seed: Seed = 0,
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
    from ihlda_ppl import simulation

    if out is not None:
        drawn = simulation.simulate(documents, length, words, **model.keywords(), seed=seed)
        drawn.save(out, force=force)
        topics = json.loads(drawn.topics.to_json(orient="index", double_precision=15))
        summary = {"hyperparameters": drawn.hyperparameters, "topics": topics}
        typer.echo(json.dumps(summary, indent=2) if as_json else str(drawn))
    elif score is not None and truth is not None:
        recovery = simulation.Simulation.load(truth).score(ih.load(score), min_tokens)
        matches = json.loads(recovery.matches.to_json(orient="index"))
        typer.echo(
            json.dumps({**recovery.scores, "matches": matches}, indent=2) if as_json else str(recovery)
        )


@with_flag_groups
def check(
    model: ModelFlags,
    sampler: SamplerFlags,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Larger samples, and 500 replicates of calibration.")
    ] = False,
    only: Annotated[
        str | None,
        typer.Option(
            help="Some of prior, ratios, enumeration, geweke, movement, sbc, marginal, with commas."
        ),
    ] = None,
    replicates: Annotated[int | None, typer.Option(help="Another number of calibration replicates.")] = None,
    false_alarm_rate: Annotated[
        float, typer.Option(help="The chance allowed that a correct sampler fails the run.")
    ] = 0.01,
    seed: Seed = 0,
    jobs: Annotated[int, typer.Option(help="Processes that run the calibration's replicates.")] = 1,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the plots, and the table as JSON and CSV.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    progress: Progress = True,
) -> None:
    """Test the model and the sampler on tiny simulated corpora. Exits with status 1 if a check fails.

    Unless it is fixed or given a prior, theta gets Gamma(2, 1), under which tiny corpora are informative.
    """
    from ihlda_models.spec import require_count
    from ihlda_ppl import checking

    if out is not None:  # find out now, not after the run, whether the files can be written
        checking.require_writable(out, force)
    with ExitStack() as stack:
        pool = None
        if require_count("jobs", jobs) > 1:
            pool = ProcessPoolExecutor(jobs, get_context("spawn"))
            stack.callback(pool.shutdown, cancel_futures=True)
        report = checking.check(
            **model.keywords(),
            **sampler.keywords(),
            only=checking.CHECKS if only is None else [name.strip() for name in only.split(",")],
            thorough=thorough,
            replicates=replicates,
            false_alarm_rate=false_alarm_rate,
            seed=seed,
            executor=pool,
            progress=progress,
        )
    typer.echo(report.to_json() if as_json else str(report))
    if out is not None:
        report.save(out, force=force)
    if not report.passed:
        raise typer.Exit(1)
