"""Running a kernel, or bare steps, from a `Draw`."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ihlda_inference.checks.rows import Row, verdict
from ihlda_inference.readout.convert import draw_from_state, state_from_draw
from ihlda_inference.state.records import State
from ihlda_inference.state.storage import apply_step
from ihlda_inference.steps import Step
from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.forward import Simulator
from ihlda_models.sites import program_draws
from ihlda_models.spec import ModelSpec

LENGTHS, N_WORDS = (4, 3, 2), 3
"""The simulated corpora: small, so that a fault moves the posterior far and a chain mixes at once."""
LARGEST_PROGRAM = 200
"""The NumPyro programs hold every node, so they serve trees up to this size."""


@runtime_checkable
class Kernel(Protocol):
    """What the checks ask of a kernel. A chain has its `State` as `latent`."""

    def start(self, state: State, warmup: int = 0) -> Any: ...

    def advance(self, chain: Any) -> Any: ...


Sampler = Kernel | Step | Sequence[Step]


class ImpossibleDraw(Exception):
    """The sampler left a state of probability zero, of which no statistic means anything."""

    def row(self, check: str, part: str = "kernel") -> Row:
        return Row(check, f"{part}: {self}", 1, 0, 0, result=verdict(False))


def run(
    sampler: Sampler,
    spec: ModelSpec,
    documents: Documents,
    start: Draw,
    rng: np.random.Generator,
    every: int = 1,
    warmup: int = 0,
) -> Iterator[Draw]:
    """The chain from `start`, every so many iterations after the warm-up."""
    states = _states(sampler, state_from_draw(spec, documents, start, int(rng.integers(2**63))), warmup)
    for iteration, state in enumerate(states, start=1 - warmup):
        if iteration > 0 and iteration % every == 0:
            draw = draw_from_state(state)
            if reason := reference.impossibility(spec, documents, draw):
                raise ImpossibleDraw(reason)
            yield draw


def _states(sampler: Sampler, state: State, warmup: int) -> Iterator[State]:
    if isinstance(sampler, Kernel):
        chain = sampler.start(state, warmup=warmup)
        while True:
            chain = sampler.advance(chain)
            yield chain.latent
    while True:
        for step in sampler if isinstance(sampler, Sequence) else [sampler]:
            state = apply_step(state, step)[0]
        yield state


def fits_program(spec: ModelSpec) -> bool:
    return spec.is_truncated and spec.tree.size <= LARGEST_PROGRAM


def joint_draws(
    spec: ModelSpec,
    size: int,
    rng: np.random.Generator,
    lengths: Sequence[int] = LENGTHS,
    program: bool = False,
) -> list[tuple[Documents, Draw]]:
    """Independent corpora with their latents; by the generative NumPyro program if asked and able."""
    if program and fits_program(spec):
        return program_draws(spec, lengths, N_WORDS, size, rng)
    simulator = Simulator(spec, rng)
    return [simulator.joint(lengths, N_WORDS) for _ in range(size)]
