"""Seeing a planned run through, and saving it however it ends."""

import time
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec
from ihlda_ppl.front.converging import Convergence
from ihlda_ppl.front.stabilising import Stabilising
from ihlda_ppl.results.result import AnyResult, documents_of
from ihlda_ppl.sampling.chain import Recipe
from ihlda_ppl.sampling.executors import Workers, executor_or_threads, require_able, require_executor
from ihlda_ppl.sampling.history import most_draws, require_affordable
from ihlda_ppl.sampling.interrupts import deferred_interrupts
from ihlda_ppl.sampling.limits import require_positive
from ihlda_ppl.sampling.progress import progress_bar
from ihlda_ppl.sampling.run import Run
from ihlda_ppl.sampling.seeds import find_seed_words
from ihlda_ppl.sampling.settings import Settings, Until
from ihlda_ppl.saving.writer import RunWriter


class RunStopped(InputError):
    """The run reached `max_nodes`, or a checkpoint could not be written.

    `fit` is the `Fit` of what was drawn, to be saved or resumed, or `None` if a chain could not even start.
    """

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        self.fit = fit


def require_runnable(
    spec: ModelSpec,
    settings: Settings,
    until: Until | None,
    n_tokens: int,
    checkpoint_seconds: float,
    executor: Executor | None,
) -> None:
    require_positive("checkpoint_seconds", checkpoint_seconds)
    require_executor(executor)
    (most_draws if until and until.goal == "converged" else require_affordable)(spec, settings, n_tokens)


def complete(
    planned: AnyResult,
    writer: RunWriter | None,
    checkpoint_seconds: float,
    executor: Executor | None,
    progress: bool,
    began: float | None = None,
) -> AnyResult:
    """Runs the chains to the planned end. However the run ends, the writer gets its latest state.

    A time limit counts from `began`, a reading of `time.monotonic`, or else from this call.
    """
    began = time.monotonic() if began is None else began
    spec, settings, until = planned.spec, planned.settings, planned.until
    in_all = replace(settings, chains=settings.chains + len(planned.joining))
    require_runnable(spec, in_all, until, planned.corpus.n_tokens, checkpoint_seconds, executor)
    seed_words = tuple(find_seed_words(planned.corpus, settings.seed_words or {})[0].values())
    recipe = Recipe(spec, settings, documents_of(planned.corpus), planned.model, seed_words)
    require_able(executor, recipe)

    def checkpoint() -> AnyResult:
        latest = until if pursuit is None else pursuit.until
        current = planned.with_chains(
            run.chains(), settings=run.settings, until=latest, joining=run.joining()
        )
        if writer is not None and current.chains:
            try:
                writer.write(current)
            except InputError as error:
                raise RunStopped(str(error), current) from error
        return current

    with deferred_interrupts() as interrupts, executor_or_threads(executor) as pool:
        periodic = None if writer is None else checkpoint
        run = Run(
            Workers(pool, recipe),
            [*planned.chains, *planned.joining],
            periodic,
            checkpoint_seconds,
            interrupts,
        )
        pursuit: Convergence | Stabilising | None = None
        if until is not None and until.outcome is None:
            pursuit = (Stabilising if until.goal == "stable" else Convergence)(planned, until, run, began)
        try:
            if until is None or (planned.joining and isinstance(pursuit, Convergence)):
                _finish_fixed(run, progress)
            if pursuit is not None and not run.is_stopped:
                pursuit.finish(progress)
        except BaseException as error:  # a lost worker, or a fault in a user's step
            if not interrupts.insisted and not isinstance(error, RunStopped):
                checkpoint()
            raise
        result = checkpoint()
    if run.hit_node_limit:
        raise RunStopped(
            f"the tree needs more than {settings.max_nodes:,} nodes: raise max_nodes (--max-nodes), "
            "or limit depth and width",
            result if result.chains else None,
        )
    return result


def _finish_fixed(run: Run, progress: bool) -> None:
    settings = run.settings

    def show() -> None:
        iterations = run.iterations()
        display.update(sum(iterations), "warm-up" if min(iterations) < settings.warmup else "sampling")

    done = run.iterations()
    with progress_bar(progress, len(done) * settings.iterations, sum(done)) as display:
        run.finish(show)
