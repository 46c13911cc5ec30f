"""What is being checked, a model and a sampler for it, and how it is run from a `Draw`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, runtime_checkable
from uuid import uuid4

import numpy as np

from ihlda_inference.checks.rows import Row, verdict
from ihlda_inference.convert import draw_from_state, state_from_draw
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.moves import MOVES
from ihlda_inference.state import State
from ihlda_inference.steps import Step
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens import TOKEN_SAMPLERS
from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.errors import InputError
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


class Part(NamedTuple):
    name: str
    sampler: Sampler
    built_in: bool
    """Such a step may have nothing to do in a narrow tree; a user's must move."""


@dataclass(frozen=True, eq=False)
class Subject:
    """The arguments of `IhLDAKernel`, or `make_kernel(spec)` for a kernel of one's own."""

    spec: ModelSpec
    token_sampler: str | Step | None = "gibbs"
    stick_sampler: str | Step | None = "auto"
    moves: bool | Sequence[str | Step] = True
    make_kernel: Callable[[ModelSpec], Any] | None = None
    identity: int = field(default_factory=lambda: uuid4().int)
    """Survives pickling, so that a worker builds and compiles the kernel once."""

    def __hash__(self) -> int:
        return hash(self.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subject) and other.identity == self.identity

    @property
    def kernel(self) -> Any:
        return _build(self)

    def kernel_for(self, spec: ModelSpec) -> Any:
        """The same sampler, of another model."""
        kernel = replace(self, spec=spec, stick_sampler=self.stick_choice, identity=uuid4().int).kernel
        if getattr(kernel, "spec", spec) is not spec:
            raise InputError("this kernel is tied to one model; give kernel= a function of the ModelSpec")
        return kernel

    @property
    def token_step(self) -> Step | None:
        if self.make_kernel:
            return None
        return (
            TOKEN_SAMPLERS[self.token_sampler] if isinstance(self.token_sampler, str) else self.token_sampler
        )

    @property
    def stick_choice(self) -> str | Step | None:
        """With "auto" resolved."""
        return None if self.make_kernel else self.kernel.stick_sampler

    @property
    def move_parts(self) -> list[Part]:
        moves = [] if self.make_kernel else self.kernel.moves
        return [
            Part(move, MOVES[move], True) if isinstance(move, str) else Part(step_name(move), move, False)
            for move in moves
        ]

    @property
    def parts(self) -> list[Part]:
        """Each step of the kernel, to be run alone."""
        parts = []
        if self.token_step:
            parts.append(Part("token step", self.token_step, isinstance(self.token_sampler, str)))
        if self.stick_choice:
            alone = IhLDAKernel(self.spec, token_sampler=None, stick_sampler=self.stick_choice, moves=False)
            parts.append(Part("stick step", alone, isinstance(self.stick_choice, str)))
        return parts + self.move_parts


def step_name(step: object) -> str:
    if step is None or isinstance(step, str):
        return str(step)
    return str(getattr(step, "name", None) or getattr(step, "__name__", type(step).__name__))


@lru_cache(maxsize=4)
def _build(subject: Subject) -> Kernel:
    if subject.make_kernel is None:
        return IhLDAKernel(
            subject.spec,
            token_sampler=subject.token_sampler,
            stick_sampler=subject.stick_sampler,
            moves=subject.moves,
        )
    kernel = subject.make_kernel(subject.spec)
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"a kernel needs the methods start(state, warmup) and advance(chain); got {kernel!r}"
        )
    return kernel
