"""Scheduling chains on an executor, with checkpoints."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from ihlda_ppl.sampling import kept
from ihlda_ppl.sampling.chain import Chain, Plan, Stretch
from ihlda_ppl.sampling.executors import Workers
from ihlda_ppl.sampling.history import History, concatenate
from ihlda_ppl.sampling.interrupts import Interrupts
from ihlda_ppl.sampling.settings import Settings

SECONDS_TO_NOTICE_CTRL_C = 0.2


class Run:
    """The chains of one fit while they are being advanced. It calls `checkpoint` every so many seconds."""

    def __init__(
        self,
        workers: Workers,
        chains: Sequence[Chain | None],
        checkpoint: Callable[[], object] | None,
        every: float,
        interrupts: Interrupts,
    ) -> None:
        self.hit_node_limit, self._workers, self._interrupts = False, workers, interrupts
        self._checkpoint, self._every, self._next_checkpoint = checkpoint, every, time.monotonic() + every
        self.settings = workers.recipe.settings
        """Those that describe the chains' histories. A run of open length revises them as it goes.

        Chains beyond `settings.chains` were added, and are still catching up."""
        # One tuple a chain, replaced in one assignment, so that no exception can part a state from its draws.
        self._chains: list[tuple[Chain | None, tuple[History, ...]]]
        self._chains = [(chain, ()) for chain in chains] or [(None, ())] * self.settings.chains
        self._kept_every, self.seconds_a_checkpoint = 0, 0.0

    @property
    def is_stopped(self) -> bool:
        return self.hit_node_limit or bool(self._interrupts.count)

    def _gathered(self) -> list[Chain | None]:
        """Each with the draws of its latest stretches."""
        self._chains = [
            (replace(chain, history=concatenate([chain.history, *parts])) if chain and parts else chain, ())
            for chain, parts in self._chains
        ]
        return [chain for chain, _ in self._chains]

    def chains(self) -> list[Chain]:
        """Those that count. Empty until each has started."""
        started = [chain for chain in self._gathered()[: self.settings.chains] if chain]
        return started if len(started) == self.settings.chains else []

    def joining(self) -> tuple[Chain | None, ...]:
        return tuple(self._gathered()[self.settings.chains :])

    def add(self, n_chains: int) -> None:
        self._chains = self._chains + [(None, ())] * n_chains

    def iterations(self) -> list[int]:
        return [chain.iteration if chain else 0 for chain, _ in self._chains]

    def revise(self, change: Callable[[History], History], settings: Settings) -> None:
        """Changes every chain's history, together with the settings that describe them."""
        self._chains = [(c and replace(c, history=change(c.history)), ()) for c in self._gathered()]
        self.settings, self._kept_every = settings, 0

    def keep_for(self, draws: int) -> None:
        """Spaces the draws that are kept for pooling as a run of this length does, those so far included."""
        settings = self.settings
        spacing = kept.spacing(draws, len(self._workers.recipe.documents.words), settings.chains)
        if spacing != self._kept_every:
            self.revise(lambda history: kept.thinned(history, spacing, settings.discarded_draws), settings)
            self._kept_every = spacing

    def finish(self, show: Callable[[], None], deadline: float = math.inf) -> bool:
        """As `advance`, to the planned draws. From there on, the chains that were added count."""
        self.keep_for(self.settings.draws)
        if is_finished := self.advance(self.settings.iterations, show, deadline):
            self.settings = replace(self.settings, chains=len(self._chains))
            self.keep_for(self.settings.draws)
        return is_finished

    def advance(self, stop: int, show: Callable[[], None], deadline: float = math.inf) -> bool:
        """Takes every chain to that iteration. False if the node limit, Ctrl-C or the deadline came first."""
        plan = Plan(stop, self.settings.discard, self.settings.thin, self._kept_every)
        running: dict[Future[Stretch], int] = {}

        def submit(index: int) -> None:
            chain, left = self._chains[index][0], deadline - time.monotonic()
            must_start = chain is None and index < self.settings.chains  # or there would be nothing to save
            if not self.hit_node_limit and (
                must_start or (left > 0 and (not chain or chain.iteration < stop))
            ):
                seconds = min(self._every, max(left, 0) / len(self._chains))  # others may be waiting
                running[self._workers.submit(plan, index, chain and chain.packed, seconds)] = index

        try:
            for index in range(len(self._chains)):
                submit(index)
            while running and not self._interrupts.count:
                done = wait(running, SECONDS_TO_NOTICE_CTRL_C, FIRST_COMPLETED).done
                for future in done:
                    index = running.pop(future)
                    self._take(index, future.result())
                    submit(index)
                if done and any(self.iterations()):
                    show()
                if (
                    self._checkpoint
                    and done
                    and running
                    and (now := time.monotonic()) > self._next_checkpoint
                ):
                    self._checkpoint()
                    self.seconds_a_checkpoint = time.monotonic() - now
                    self._next_checkpoint = time.monotonic() + self._every
        finally:
            for future in running:
                future.cancel()
        return min(self.iterations()) >= stop and not self.is_stopped

    def _take(self, index: int, stretch: Stretch) -> None:
        (chain, parts), recipe = self._chains[index], self._workers.recipe
        if stretch.packed is not None:
            chain = Chain(recipe.spec, recipe.documents, stretch.packed, chain.history if chain else {})
            self._chains[index] = chain, (*parts, stretch.history)
        self.hit_node_limit |= stretch.hit_node_limit
