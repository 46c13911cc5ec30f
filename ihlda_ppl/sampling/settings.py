"""Everything that decides a run's draws."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ihlda_inference.kernel import TOKEN_SAMPLERS, IhLDAKernel, Step
from ihlda_inference.nuts.program import Model
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_choice, require_count

MOST_CHAINS = 1000
_LEAST = {"chains": 1, "warmup": 0, "draws": 1, "thin": 1, "seed": 0, "max_nodes": 1}


@dataclass(frozen=True)
class Settings:
    """The sampler's settings; `fit` documents each."""

    chains: int
    warmup: int
    draws: int
    thin: int
    seed: int
    init: str
    token_sampler: str
    stick_sampler: str
    moves: bool | Sequence[str | Step]
    keep_assignments: bool
    log_likelihood: bool
    max_nodes: int
    max_trace_gb: float

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            object.__setattr__(self, name, require_count(name, getattr(self, name), least))
        if self.chains > MOST_CHAINS:
            raise InputError(f"chains must be at most {MOST_CHAINS}; got {self.chains}")
        require_choice("token_sampler", self.token_sampler, list(TOKEN_SAMPLERS))
        require_choice("stick_sampler", self.stick_sampler, ("auto", "nuts", "slice"))
        for name in ("keep_assignments", "log_likelihood"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} must be True or False; got {getattr(self, name)!r}")
        if not isinstance(self.max_trace_gb, int | float) or not self.max_trace_gb > 0:
            raise InputError(f"max_trace_gb must be a positive number; got {self.max_trace_gb!r}")

    @property
    def iterations(self) -> int:
        """Of each chain."""
        return self.warmup + self.draws * self.thin

    def chain_seed(self, chain: int) -> np.random.SeedSequence:
        """Does not depend on how many chains there are."""
        return np.random.SeedSequence(self.seed, spawn_key=(chain,))


_worker_kernels: dict[str, IhLDAKernel] = {}


@dataclass(frozen=True)
class Recipe:
    """What a worker needs to advance a chain."""

    spec: ModelSpec
    settings: Settings
    documents: Documents
    model: Model | None = None
    token: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)

    @cached_property
    def kernel(self) -> IhLDAKernel:
        settings = self.settings
        return IhLDAKernel(
            self.spec,
            self.documents,
            token_sampler=settings.token_sampler,
            stick_sampler=settings.stick_sampler,
            moves=settings.moves,
            model=self.model,
            init=settings.init,
            max_nodes=settings.max_nodes,
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "kernel"}

    def __setstate__(self, state: dict[str, object]) -> None:
        """A worker in another process keeps the run's kernel between tasks, so that it compiles once."""
        vars(self).update(state)
        kernel = _worker_kernels.get(self.token) or self.kernel
        _worker_kernels.clear()
        vars(self)["kernel"] = _worker_kernels[self.token] = kernel
