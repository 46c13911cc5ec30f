"""Where the chains run."""

import os
import pickle
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl.sampling.chain import Packed, Plan, Recipe, Stretch, run_stretch

LOCAL_STRETCH_SECONDS = 0.5
REMOTE_STRETCH_SECONDS = 5.0  # longer, because the state travels with every stretch


def require_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor must be a concurrent.futures.Executor, such as Dask's client.get_executor(); "
            f"got {type(executor).__name__}"
        )


def require_able(executor: Executor | None, recipe: Recipe) -> None:
    """Refuses a process pool that would hang on this run, or could not be sent it."""
    if not isinstance(executor, ProcessPoolExecutor):
        return
    context = getattr(executor, "_mp_context", None)
    if (
        recipe.settings.stick_sampler == "nuts"
        and context is not None
        and context.get_start_method() == "fork"
    ):
        raise InputError(
            "NUTS cannot run in a forked process: use stick_sampler='slice', or make the pool with "
            "ProcessPoolExecutor(mp_context=multiprocessing.get_context('spawn'))"
        )
    try:
        pickle.dumps((recipe.spec, recipe.settings, recipe.model))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"a process pool needs your model, moves and priors at the top level of a module: {error}"
        ) from error


def stretch_seconds(executor: Executor) -> float:
    return LOCAL_STRETCH_SECONDS if isinstance(executor, ThreadPoolExecutor) else REMOTE_STRETCH_SECONDS


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def executor_or_threads(executor: Executor | None) -> Iterator[Executor]:
    """The user's executor, which is left open, or one thread for each core."""
    if executor is not None:
        yield executor
        return
    pool = ThreadPoolExecutor(usable_cores(), thread_name_prefix="ihlda-chain")
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, the checkpoint comes first


class Workers:
    def __init__(self, executor: Executor, recipe: Recipe) -> None:
        self.recipe, self._executor, self._their_recipe = recipe, executor, _scattered(executor, recipe)

    def submit(self, plan: Plan, index: int, packed: Packed | None, most_seconds: float) -> Future[Stretch]:
        seconds = stretch_seconds(self._executor)
        return self._executor.submit(
            run_stretch, self._their_recipe, plan, index, packed, seconds, most_seconds
        )


def _scattered(executor: Executor, recipe: Recipe) -> Any:
    """On Dask, a future of the recipe, which each worker fetches once. No other executor has a way to."""
    client = getattr(executor, "_client", None)
    if client is None or not type(client).__module__.startswith("distributed."):
        return recipe
    # Unlike `scatter`, this waits for no worker, and survives the loss of all that hold the result.
    # The executor's own options say which workers may hold the corpus.
    return client.submit(_itself, recipe, **vars(executor)["_kwargs"] | {"pure": False})


def _itself(recipe: Recipe) -> Recipe:
    return recipe
