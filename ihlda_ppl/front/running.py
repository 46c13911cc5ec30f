"""Seeing a planned run through, and saving it however it ends."""

from concurrent.futures import Executor
from typing import Any

from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec
from ihlda_ppl.results.result import AnyResult, documents_of
from ihlda_ppl.sampling.executors import require_able, require_executor
from ihlda_ppl.sampling.history import require_affordable
from ihlda_ppl.sampling.interrupts import deferred_interrupts
from ihlda_ppl.sampling.limits import require_positive
from ihlda_ppl.sampling.recipe import Recipe
from ihlda_ppl.sampling.run import Run
from ihlda_ppl.sampling.seeds import find_seed_words
from ihlda_ppl.sampling.settings import Settings
from ihlda_ppl.saving.writer import RunWriter


class RunStopped(InputError):
    """The run reached `max_nodes`, or a checkpoint could not be written.

    `fit` is the `Fit` of what was drawn, to be saved or resumed, or `None` if a chain could not even start.
    """

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        self.fit = fit


def require_runnable(
    spec: ModelSpec, settings: Settings, n_tokens: int, checkpoint_seconds: float, executor: Executor | None
) -> None:
    require_positive("checkpoint_seconds", checkpoint_seconds)
    require_executor(executor)
    require_affordable(spec, settings, n_tokens)


def complete(
    planned: AnyResult,
    writer: RunWriter | None,
    checkpoint_seconds: float,
    executor: Executor | None,
    progress: bool,
) -> AnyResult:
    """Runs the chains to the planned end. However the run ends, the writer gets its latest state."""
    require_runnable(planned.spec, planned.settings, planned.corpus.n_tokens, checkpoint_seconds, executor)
    seed_words = tuple(find_seed_words(planned.corpus, planned.settings.seed_words or {})[0].values())
    recipe = Recipe(planned.spec, planned.settings, documents_of(planned.corpus), planned.model, seed_words)
    require_able(executor, recipe)
    run = Run(recipe, planned.chains)

    def checkpoint() -> AnyResult:
        current = planned.with_chains(run.chains())
        if writer is not None and current.chains:
            try:
                writer.write(current)
            except InputError as error:
                raise RunStopped(str(error), current) from error
        return current

    with deferred_interrupts() as interrupts:
        try:
            run.finish(executor, progress, checkpoint, checkpoint_seconds, interrupts)
        except BaseException as error:  # a lost worker, or a fault in a user's step
            if not interrupts.insisted and not isinstance(error, RunStopped):
                checkpoint()
            raise
        result = checkpoint()
    if run.hit_node_limit:
        raise RunStopped(
            f"the tree needs more than {planned.settings.max_nodes:,} nodes: raise max_nodes (--max-nodes), "
            "or limit depth and width",
            result if result.chains else None,
        )
    return result
