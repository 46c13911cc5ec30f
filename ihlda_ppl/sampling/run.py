"""Scheduling chains on an executor, with checkpoints."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from ihlda_inference.kernel import ChainState
from ihlda_ppl.sampling import kept
from ihlda_ppl.sampling.chain import Chain, Stretch, run_stretch
from ihlda_ppl.sampling.executors import executor_or_threads, stretch_seconds
from ihlda_ppl.sampling.history import History, concatenate
from ihlda_ppl.sampling.interrupts import Interrupts
from ihlda_ppl.sampling.progress import progress_bar
from ihlda_ppl.sampling.recipe import Recipe

SECONDS_TO_NOTICE_CTRL_C = 0.2


class Run:
    """The chains of one fit while they are being advanced."""

    def __init__(self, recipe: Recipe, chains: Sequence[Chain]) -> None:
        self.recipe, self.hit_node_limit = recipe, False
        # One tuple a chain, replaced in one assignment, so that no exception can part a state from its draws.
        self._chains: list[tuple[ChainState | None, tuple[History, ...]]]
        if chains:
            every = kept.spacing(recipe.settings.draws, len(recipe.documents.words))
            self._chains = [(chain.state, (kept.thinned(chain.history, every),)) for chain in chains]
        else:
            self._chains = [(None, ())] * recipe.settings.chains

    def chains(self) -> list[Chain]:
        """Empty until every chain has started."""
        self._chains = [(state, (concatenate(parts),)) for state, parts in self._chains]
        started = [Chain(state, parts[0]) for state, parts in self._chains if state is not None]
        return started if len(started) == len(self._chains) else []

    def _iterations(self) -> list[int]:
        return [0 if state is None else state.iteration for state, _ in self._chains]

    def finish(
        self,
        executor: Executor | None,
        progress: bool,
        checkpoint: Callable[[], object],
        every: float,
        interrupts: Interrupts,
    ) -> None:
        """Runs to the end, the node limit or Ctrl-C, with a checkpoint every so many seconds."""
        settings, running = self.recipe.settings, dict[Future[Stretch], int]()
        next_checkpoint = time.monotonic() + every
        with (
            executor_or_threads(executor, settings.chains) as pool,
            progress_bar(progress, settings.chains * settings.iterations, sum(self._iterations())) as update,
        ):
            seconds = min(stretch_seconds(pool), every)

            def submit(index: int) -> None:
                state = self._chains[index][0]
                if not self.hit_node_limit and (state is None or state.iteration < settings.iterations):
                    running[pool.submit(run_stretch, self.recipe, index, state, seconds)] = index

            try:
                for index in range(settings.chains):
                    submit(index)
                while running and not interrupts.count:
                    done = wait(running, SECONDS_TO_NOTICE_CTRL_C, FIRST_COMPLETED).done
                    for future in done:
                        index = running.pop(future)
                        self._take(index, future.result())
                        submit(index)
                    if done and any(iterations := self._iterations()):
                        update(
                            sum(iterations), "warm-up" if min(iterations) < settings.warmup else "sampling"
                        )
                    if done and running and time.monotonic() > next_checkpoint:
                        checkpoint()
                        next_checkpoint = time.monotonic() + every
            finally:
                for future in running:
                    future.cancel()

    def _take(self, index: int, stretch: Stretch) -> None:
        self._chains[index] = stretch.state, (*self._chains[index][1], stretch.history)
        self.hit_node_limit |= stretch.hit_node_limit
