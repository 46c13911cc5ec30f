"""`fit`, and the resuming of a fit."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from typing import Any

from ihlda_inference.kernel import Step
from ihlda_inference.nuts.program import Model
from ihlda_inference.storage import DEFAULT_MAX_NODES
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_count
from ihlda_ppl.corpus import read_corpus
from ihlda_ppl.messages import report_corpus
from ihlda_ppl.result import Fit, documents_of
from ihlda_ppl.sampling.history import require_affordable
from ihlda_ppl.sampling.run import Run, RunStopped
from ihlda_ppl.sampling.settings import Recipe, Settings
from ihlda_ppl.saving.writer import RunWriter

CHECKPOINT_SECONDS = 60.0


def fit(
    corpus: Any,
    *,
    depth: int | None = 3,
    width: int | Sequence[int | None] | None = 6,
    scaling: str = "cumulative",
    root: str = "learned",
    fixed: Mapping[str, Any] | None = None,
    priors: Mapping[str, Any] | None = None,
    model: Model | None = None,
    chains: int = 2,
    warmup: int = 300,
    draws: int = 300,
    thin: int = 1,
    seed: int = 0,
    init: str = "clusters",
    token_sampler: str = "gibbs",
    stick_sampler: str = "auto",
    moves: bool | Sequence[str | Step] = True,
    holdout: float | None = None,
    keep_assignments: bool = False,
    log_likelihood: bool = False,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_trace_gb: float = 4.0,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
    executor: Executor | None = None,
    progress: bool = True,
) -> Fit:
    """Fits ihLDA to a corpus.

    Args:
        corpus: A `Corpus`, or anything that `read_corpus` takes.
        depth: Levels of the tree, the root's included; `None` for no limit.
        width: Children of a topic: one number, one for each level below the root, or `None` for no limit.
        scaling: "cumulative", "parent", or "none" for the plain TSSB.
        root: "learned", or "unigram" to fix the root's words at the corpus frequencies.
        fixed: Values for any of alpha, gamma, a, b, discount and theta, which are otherwise learned.
        priors: NumPyro distributions for any of the same names.
        model: A variant of `collapsed_model`. It needs NUTS and a truncated tree, and turns the moves off.
        chains: How many chains. They start differently and run in parallel.
        warmup: Iterations of each chain that are not kept.
        draws: Draws kept from each chain.
        thin: Iterations for each kept draw.
        seed: Decides every draw, however the chains are scheduled.
        init: "clusters" starts from k-means of the documents, "random" from random paths.
        token_sampler: "gibbs", or "slice" for the poster's.
        stick_sampler: "nuts", "slice", or "auto": NUTS for a truncated tree of at most 200 nodes.
        moves: `True` for all moves on the tree, `False` for none, or a list of names and steps of your own.
        holdout: A share of the tokens to set aside for `Fit.evaluate`.
        keep_assignments: Keep each draw's topic of each token, for `Fit.assignments`.
        log_likelihood: Add each token's log-likelihood at each draw to the trace.
        max_nodes: The run stops with `RunStopped` if a chain's tree needs more nodes.
        max_trace_gb: A run whose draws would take more memory is refused.
        out: A folder to save the run in: at the end, after Ctrl-C, and every `checkpoint_seconds`.
        force: Replace a run that is in `out` already.
        checkpoint_seconds: See `out`.
        executor: Where the chains run. By default, on one thread for each core.
        progress: Show a progress bar on stderr.
    """
    spec = ModelSpec(
        depth, width, scaling, root, {} if fixed is None else fixed, {} if priors is None else priors
    )
    settings = Settings(
        chains=chains,
        warmup=warmup,
        draws=draws,
        thin=thin,
        seed=seed,
        init=init,
        token_sampler=token_sampler,
        stick_sampler=stick_sampler,
        moves=moves,
        keep_assignments=keep_assignments,
        log_likelihood=log_likelihood,
        max_nodes=max_nodes,
        max_trace_gb=max_trace_gb,
    )
    with nullcontext() if out is None else RunWriter(out, force) as writer:
        corpus, heldout = read_corpus(corpus), None
        if holdout is not None:
            corpus, heldout = corpus.split(holdout, settings.seed)
        if corpus.n_tokens == 0:
            raise InputError("the corpus has no tokens")
        unstarted = Fit(corpus, heldout, spec, settings, [], model, holdout=holdout)
        return complete(unstarted, writer, checkpoint_seconds, executor, progress)


def extended(previous: Fit, draws: int | None, given: Mapping[str, Any]) -> Fit:
    """The same chains with more draws planned, new limits, and the arguments that could not be saved."""
    given = {name: value for name, value in given.items() if value is not None}
    for name in ("priors", "model", "moves"):
        if name in previous.unsaved and name not in given:
            raise InputError(
                f"this run had {name}= of its own, which cannot be saved: pass it to Fit.resume again"
            )
        if name in given and name not in previous.unsaved:
            raise InputError(f"a resumed run keeps its {name}; to change that, start a new fit")
    if not set(previous.unsaved_priors) <= set(given.get("priors", ())):
        raise InputError(f"priors= must hold this run's own priors of {', '.join(previous.unsaved_priors)}")
    spec = replace(previous.spec, priors={**previous.spec.priors, **given.pop("priors", {})})
    model = given.pop("model", previous.model)
    total = previous.settings.draws + (0 if draws is None else require_count("draws", draws, 0))
    settings = replace(previous.settings, draws=total, **given)
    return Fit(
        previous.corpus, previous.heldout, spec, settings, previous.chains, model, holdout=previous.holdout
    )


def complete(
    planned: Fit,
    writer: RunWriter | None,
    checkpoint_seconds: float,
    executor: Executor | None,
    progress: bool,
) -> Fit:
    """Runs the chains to the planned end. However the run ends, the writer gets its latest state."""
    if not isinstance(checkpoint_seconds, int | float) or not checkpoint_seconds > 0:
        raise InputError(f"checkpoint_seconds must be a positive number; got {checkpoint_seconds!r}")
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            "executor must be a concurrent.futures.Executor; for Dask, pass client.get_executor()"
        )
    require_affordable(planned.spec, planned.settings, planned.corpus.n_tokens)
    recipe = Recipe(planned.spec, planned.settings, documents_of(planned.corpus), planned.model)
    settings = replace(
        planned.settings, stick_sampler=str(recipe.kernel.stick_sampler), moves=tuple(recipe.kernel.moves)
    )
    run = Run(recipe, planned.chains)
    if progress and not planned.chains:
        report_corpus(planned.corpus)

    def checkpoint() -> Fit:
        current = replace(planned, settings=settings, chains=run.chains())
        if writer is not None and current.chains:
            writer.write(current)
        return current

    try:
        run.finish(executor, progress, checkpoint, checkpoint_seconds)
    except RunStopped as stop:
        current = checkpoint()
        stop.fit = current if current.chains else None
        raise
    except KeyboardInterrupt:
        checkpoint()
        raise
    return checkpoint()
