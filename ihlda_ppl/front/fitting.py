"""`fit`: from the user's arguments to finished chains."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from typing import Any

from ihlda_inference.state.storage import DEFAULT_MAX_NODES
from ihlda_inference.steps import Step
from ihlda_inference.sticks.nuts.program import Model
from ihlda_models.errors import InputError
from ihlda_ppl.corpus import read_corpus
from ihlda_ppl.corpus.announcing import report_corpus
from ihlda_ppl.front.fit import Fit
from ihlda_ppl.front.running import complete, require_runnable
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.sampling.limits import checked_spec, require_positive
from ihlda_ppl.sampling.recipe import make_kernel
from ihlda_ppl.sampling.settings import Settings
from ihlda_ppl.saving.layout import CHECKPOINT_SECONDS
from ihlda_ppl.saving.writer import RunWriter

MOST_WORDS = 500_000
"""Each topic has a probability for every word, in every table."""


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
    chains: int = 4,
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
        corpus: A `Corpus`, or anything that `read_corpus` takes. A function that returns one is called
            once the other arguments have been checked.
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
        moves: `True` for the moves that suit the corpus, `False` for none, or a list of names and steps.
        holdout: A share of the tokens to set aside for `Fit.evaluate`.
        keep_assignments: Keep each draw's topic of each token, for `Fit.assignments`.
        log_likelihood: Add each token's log-likelihood at each draw to the trace.
        max_nodes: The run stops with `RunStopped` if a chain's tree needs more nodes.
        max_trace_gb: A run whose draws would take more memory is refused.
        out: A folder to save the run in: every `checkpoint_seconds`, and however the run ends.
        force: Replace a run that is in `out` already.
        checkpoint_seconds: See `out`.
        executor: Where the chains run. By default, on one thread for each core.
        progress: Show on stderr what was read, and the time left.
    """
    spec = checked_spec(depth, width, scaling, root, fixed, priors)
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
    if holdout is not None and (holdout := require_positive("holdout", holdout)) >= 1:
        raise InputError(f"holdout must be a share of the tokens, below 1; got {holdout:g}")
    require_runnable(spec, settings, 0, checkpoint_seconds, executor)
    make_kernel(spec, settings, model)  # refuses bad arguments before a long read

    with nullcontext() if out is None else RunWriter(out, force) as writer:
        corpus, heldout = read_corpus(corpus() if callable(corpus) else corpus), None
        if corpus.n_tokens == 0:
            raise InputError("the corpus has no tokens")
        if len(corpus.vocabulary) > MOST_WORDS:
            raise InputError(
                f"the corpus has {len(corpus.vocabulary):,} distinct words, and a fit takes {MOST_WORDS:,}: "
                "keep the commonest with max_vocabulary (--max-vocabulary)"
            )
        if progress:
            report_corpus(corpus)
        if holdout is not None:
            corpus, heldout = corpus.split(holdout, settings.seed)
        # The kernel settles "auto" and True, so that the run records its choices.
        kernel = make_kernel(spec, settings, model, documents_of(corpus))
        settings = replace(settings, stick_sampler=str(kernel.stick_sampler), moves=tuple(kernel.moves))
        unstarted = Fit(corpus, heldout, spec, settings, [], model, holdout=holdout)
        return complete(unstarted, writer, checkpoint_seconds, executor, progress)
