"""Scheduling chains on an executor, with checkpoints."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from ihlda_inference.kernel import ChainState
from ihlda_models.errors import InputError
from ihlda_ppl.sampling.chain import Chain, Stretch, run_stretch
from ihlda_ppl.sampling.history import History, concatenate
from ihlda_ppl.sampling.progress import progress_bar
from ihlda_ppl.sampling.settings import Recipe

LOCAL_STRETCH_SECONDS = 0.5
REMOTE_STRETCH_SECONDS = 5.0  # longer, because the state travels with every stretch


class RunStopped(InputError):
    """The run reached `max_nodes`. `fit` holds what was drawn, and can be saved or resumed with a higher limit."""

    fit: Any = None


class Run:
    """The chains of one fit while they are being advanced."""

    def __init__(self, recipe: Recipe, chains: list[Chain] | None = None) -> None:
        self.recipe = recipe
        # One tuple a chain, replaced in one assignment, so that Ctrl-C cannot part a state from its draws.
        self._chains: list[tuple[ChainState | None, tuple[History, ...]]] = [
            (None, ())
        ] * recipe.settings.chains
        if chains:
            self._chains = [(chain.state, (chain.history,)) for chain in chains]

    def chains(self) -> list[Chain]:
        """Empty until every chain has started."""
        self._chains = [(state, (concatenate(parts),)) for state, parts in self._chains]
        started = [Chain(state, parts[0]) for state, parts in self._chains if state is not None]
        return started if len(started) == len(self._chains) else []

    def _iterations(self) -> list[int]:
        return [0 if state is None else state.iteration for state, _ in self._chains]

    def finish(
        self, executor: Executor | None, progress: bool, checkpoint: Callable[[], object], every: float
    ) -> None:
        """Runs every chain to its end, calling `checkpoint` when `every` seconds have passed."""
        settings, running, stopped = self.recipe.settings, {}, False
        local = executor is None or isinstance(executor, ThreadPoolExecutor)
        seconds = min(LOCAL_STRETCH_SECONDS if local else REMOTE_STRETCH_SECONDS, every)
        next_checkpoint = time.monotonic() + every
        with (
            _executor_or_threads(executor, settings.chains) as pool,
            progress_bar(progress, settings.chains * settings.iterations, sum(self._iterations())) as update,
        ):

            def submit(index: int) -> None:
                state = self._chains[index][0]
                if not stopped and (state is None or state.iteration < settings.iterations):
                    running[pool.submit(run_stretch, self.recipe, index, state, seconds)] = index

            try:
                for index in range(settings.chains):
                    submit(index)
                while running:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        index = running.pop(future)
                        stopped |= self._take(index, future)
                        submit(index)
                    iterations = self._iterations()
                    if any(iterations):
                        update(
                            sum(iterations), "warm-up" if min(iterations) < settings.warmup else "sampling"
                        )
                    if running and time.monotonic() > next_checkpoint:
                        checkpoint()
                        next_checkpoint = time.monotonic() + every
            finally:
                for future in running:
                    future.cancel()
        if stopped:
            raise RunStopped(
                f"the tree needs more than {settings.max_nodes:,} nodes: raise max_nodes (--max-nodes), "
                "or limit depth and width"
            )

    def _take(self, index: int, future: "Future[Stretch]") -> bool:
        stretch = future.result()
        self._chains[index] = stretch.state, (*self._chains[index][1], stretch.history)
        return stretch.hit_node_limit


@contextmanager
def _executor_or_threads(executor: Executor | None, n_chains: int) -> Iterator[Executor]:
    if executor is not None:
        yield executor
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pool = ThreadPoolExecutor(min(n_chains, cores), thread_name_prefix="ihlda-chain")
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, the checkpoint comes first
