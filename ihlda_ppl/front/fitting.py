"""`fit`: from the user's arguments to finished chains."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import replace
from itertools import zip_longest
from os import PathLike
from typing import Any, Literal

from ihlda_inference.priors import priors_without_compiled_form
from ihlda_inference.steps import TARGET_ACCEPTANCE, Model, Step
from ihlda_inference.storage import DEFAULT_MAX_NODES
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec
from ihlda_ppl._util.text import note
from ihlda_ppl.corpus import Corpus, read_corpus, report_corpus
from ihlda_ppl.front.fit import Fit
from ihlda_ppl.front.running import complete, require_runnable
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.sampling.chain import make_kernel
from ihlda_ppl.sampling.executors import usable_cores
from ihlda_ppl.sampling.limits import checked_spec, require_positive
from ihlda_ppl.sampling.progress import plan_in_words
from ihlda_ppl.sampling.seeds import (
    checked_seed_words,
    find_seed_words,
    missing_word_notes,
    require_room,
    tokenised,
    widths_needed,
)
from ihlda_ppl.sampling.settings import (
    WARMUP_FOR_NUTS,
    Settings,
    checked_until,
    choose_lengths,
    wants_many,
    with_preset,
)
from ihlda_ppl.saving import replacing
from ihlda_ppl.saving.layout import CHECKPOINT_SECONDS
from ihlda_ppl.saving.writer import RunWriter
from ihlda_ppl.scoring.comparison import set_aside
from ihlda_ppl.sizing import choose_width

MOST_WORDS = 500_000
"""Each topic has a probability for every word, in every table."""


def fit(
    corpus: Any,
    *,
    depth: int | None = 3,
    width: int | Sequence[int | None] | Literal["auto"] | None = 6,
    scaling: str = "cumulative",
    root: str = "learned",
    fixed: Mapping[str, Any] | None = None,
    priors: Mapping[str, Any] | None = None,
    preset: str | None = None,
    model: Model | None = None,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int = 1,
    discard: int = 0,
    until: Literal["stable", "converged"] | None = None,
    max_minutes: float | None = None,
    seed: int = 0,
    init: str = "clusters",
    seed_words: Mapping[str, Any] | None = None,
    token_sampler: str = "gibbs",
    stick_sampler: str = "auto",
    target_accept: float = TARGET_ACCEPTANCE,
    moves: bool | Sequence[str | Step] = True,
    holdout: float | None = None,
    holdout_documents: float | None = None,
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
        width: Children of a topic: one number, one for each level below the root, `None` for no limit, or
            "auto" for what `choose_width` suggests.
        scaling: "cumulative", "parent", or "none" for the plain TSSB.
        root: "learned", or "unigram" to fix the root's words at the corpus frequencies.
        fixed: Values for any of alpha, gamma, a, b, discount, theta and nu, which are otherwise learned. The
            last three also take a list by level.
        priors: NumPyro distributions for any of the same names.
        preset: "readable" keeps general words high in the tree. `fixed` and `priors` override it.
        model: A variant of `collapsed_model`. It needs NUTS and a truncated tree, and turns the moves off.
        chains: How many chains. They start differently and run in parallel. If none of `chains`, `warmup`,
            `draws` and `until` is given, there are many short ones; otherwise 4, of 300 + 300 iterations.
        warmup: Iterations of each chain that are not kept.
        draws: Draws kept from each chain. With `until="converged"`, those before the first look.
        thin: Iterations for each kept draw.
        discard: Iterations after warm-up that are not kept either. Nothing adapts in them.
        until: "stable" adds short chains until two halves of them list the same topics. "converged" makes the
            chains longer until `Fit.diagnose` says so. `Fit.describe` gives the values that repeat the run.
        max_minutes: The time limit of `until`, from this call on. Default: 10.
        seed: Decides every draw, however the chains are scheduled.
        init: "clusters" starts from k-means of the documents, "random" from random paths.
        seed_words: Words for some topics, by name. `*` in a word is a wildcard, and a mapping in place of a
            list, or inside it, seeds subtopics. They steer the start, and not the posterior.
        token_sampler: "gibbs", or "slice" for the poster's.
        stick_sampler: "nuts", "slice", or "auto": NUTS for a truncated tree of at most 200 nodes, except in
            the short chains of the default.
        target_accept: The acceptance rate that warm-up tunes NUTS to. A higher one takes smaller steps.
        moves: `True` for the moves that suit the corpus, `False` for none, or a list of names and steps.
        holdout: A share of the tokens to set aside for `Fit.evaluate`.
        holdout_documents: A share of the documents to set aside for `Fit.score` and `compare`. Every fit of
            the corpus sets aside the same ones, whatever its seed.
        keep_assignments: Keep each draw's topic of each token, for `Fit.assignments`.
        log_likelihood: Add each token's log-likelihood at each draw to the trace.
        max_nodes: The run stops with `RunStopped` if a chain's tree needs more nodes.
        max_trace_gb: A run whose draws would take more memory is refused.
        out: A folder to save the run in: every `checkpoint_seconds`, and however the run ends.
        force: Replace a run that is in `out` already. Its names go to the topics that are found again.
        checkpoint_seconds: See `out`.
        executor: Where the chains run. By default, on one thread for each core.
        progress: Show on stderr what was read, and the time left.

    >>> documents = [["goal", "team", "said"] * 5, ["oven", "flour", "said"] * 5] * 10
    >>> ih.fit(documents, depth=2, width=2, warmup=20, draws=20, stick_sampler="slice", progress=False)
    Fit(3 topics, chains=4, draws=20, Corpus(20 documents, 300 tokens, 5 words))

    References:
        Eshima and Mochihashi (2023), "Scale-Invariant Infinite Hierarchical Topic Model", Findings of ACL.
    """

    began = time.monotonic()

    def spec_of(widths: Any) -> ModelSpec:
        return with_preset(checked_spec(depth, widths, scaling, root, fixed, priors), preset)

    is_auto, seeds = isinstance(width, str) and width == "auto", checked_seed_words(seed_words)
    if is_auto and depth is None:
        raise InputError("width='auto' chooses level by level, so depth must be a number, not None")
    needed = widths_needed(seeds)
    spec = spec_of(max(needed, default=1) if is_auto else width)  # until the corpus is read, a narrow one
    require_room(spec, init, seeds)
    settings = Settings(
        **choose_lengths(0, until, chains, warmup, draws),  # until the corpus is read, a small one's
        thin=thin,
        discard=discard,
        seed=seed,
        init=init,
        token_sampler=token_sampler,
        stick_sampler=stick_sampler,
        moves=moves,
        keep_assignments=keep_assignments,
        log_likelihood=log_likelihood,
        max_nodes=max_nodes,
        max_trace_gb=max_trace_gb,
        target_accept=target_accept,
        preset=preset,
        seed_words=seeds,
    )
    holdout = _checked_share("holdout", holdout, "tokens")
    holdout_documents = _checked_share("holdout_documents", holdout_documents, "documents")
    goal = checked_until(until, max_minutes, settings.chains)
    require_runnable(spec, settings, goal, 0, checkpoint_seconds, executor)
    may_be_short = wants_many(until, chains, warmup, draws) and stick_sampler == "auto" and model is None
    may_slice = may_be_short and not priors_without_compiled_form(spec)
    # This refuses bad arguments before a long read.
    make_kernel(spec, replace(settings, stick_sampler="slice") if may_slice else settings, model)

    with nullcontext() if out is None else RunWriter(out, force) as writer:
        corpus, heldout, unseen = _fittable(read_corpus(corpus() if callable(corpus) else corpus)), None, None
        if progress:
            report_corpus(corpus)
        if holdout_documents is not None:
            corpus, unseen = set_aside(corpus, holdout_documents)
        if holdout is not None:
            corpus, heldout = corpus.split(holdout, settings.seed)
        seeds = seeds and tokenised(corpus, seeds)
        notes = missing_word_notes(find_seed_words(corpus, seeds or {})[1])
        if is_auto and depth is not None:
            widths, width_notes = _suggested_widths(corpus, depth, needed)
            spec, notes = spec_of(widths or None), notes + width_notes
        for sentence in notes * progress:
            note(sentence)
        lengths = choose_lengths(corpus.n_tokens, until, chains, warmup, draws)
        settings = replace(settings, **lengths, seed_words=seeds)
        if may_slice and settings.warmup < WARMUP_FOR_NUTS:
            settings = replace(settings, stick_sampler="slice")
        # The kernel settles "auto" and True, so that the run records its choices.
        kernel = make_kernel(spec, settings, model, documents_of(corpus))
        settings = replace(settings, stick_sampler=str(kernel.stick_sampler), moves=tuple(kernel.moves))
        unstarted = Fit(
            corpus, heldout, spec, settings, [], model, holdout, holdout_documents, unseen, until=goal
        )
        unstarted = unstarted if writer is None else replacing.starting(unstarted, writer)
        if progress and goal is None:
            note(plan_in_words(spec, settings, corpus.n_tokens, None if executor else usable_cores()))
        return complete(unstarted, writer, checkpoint_seconds, executor, progress, began)


def _checked_share(name: str, share: float | None, what: str) -> float | None:
    if share is not None and (share := require_positive(name, share)) >= 1:
        raise InputError(f"{name} must be a share of the {what}, below 1; got {share:g}")
    return share


def _fittable(corpus: Corpus) -> Corpus:
    if corpus.n_tokens == 0:
        raise InputError("the corpus has no tokens")
    if len(corpus.vocabulary) > MOST_WORDS:
        raise InputError(
            f"the corpus has {len(corpus.vocabulary):,} distinct words, and a fit takes {MOST_WORDS:,}: "
            "keep the commonest with max_vocabulary (--max-vocabulary)"
        )
    return corpus


def _suggested_widths(corpus: Corpus, depth: int, needed: list[int]) -> tuple[list[int], list[str]]:
    """With room for each seed, and notes on the choice. It ignores `seed`, so that fits share a model."""
    choice = choose_width(corpus, depth)
    widths, notes = list(choice.width), list(choice.notes)
    if widths:
        notes.insert(0, f"The corpus suggests a width of {', '.join(map(str, widths))}.")
    return [max(pair) for pair in zip_longest(widths, needed, fillvalue=1)], notes
