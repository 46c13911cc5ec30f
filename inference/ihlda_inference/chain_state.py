"""What a chain carries from one iteration to the next, and how JAX may handle it."""

from typing import Any, NamedTuple

import numpy as np

from ihlda_inference.state import State
from ihlda_inference.steps import Tuning


class ChainState(NamedTuple):
    z: dict[str, np.ndarray]
    """The posterior variables of this draw."""
    latent: State
    iteration: int
    warmup: int
    """How many iterations, from the first, are warm-up."""
    tuning: Tuning
    extra: dict[str, np.ndarray]
    """Values of the sites that a variant `model` adds."""
    stats: dict[str, float]
    diverging: bool = False
    rng_key: Any = None
    shelf: Any = None
    """These two are used by `numpyro.infer.MCMC` only."""


class Shelf:
    """Keeps the chains that JAX holds by number.

    `MCMC` stacks the last states of its chains as a pytree. Their trees differ in shape and cannot be
    stacked, so JAX is given each chain's draw and key, and a number in place of the rest.
    """

    def __init__(self) -> None:
        self._chains: list[ChainState] = []

    def number(self, chain: ChainState) -> Any:
        if not isinstance(chain.latent, State):
            return chain.latent
        self._chains.append(chain)
        return len(self._chains) - 1

    def whole(self, chain: ChainState) -> ChainState:
        return chain if isinstance(chain.latent, State) else self._chains[int(chain.latent)]


def flatten(chain: ChainState) -> tuple[tuple[Any, ...], Shelf]:
    shelf = chain.shelf or Shelf()
    return (chain.z, shelf.number(chain), chain.rng_key), shelf


def unflatten(shelf: Shelf, parts: tuple[Any, ...]) -> ChainState:
    z, number, rng_key = parts
    return ChainState(z, number, 0, 0, Tuning(), {}, {}, rng_key=rng_key, shelf=shelf)
