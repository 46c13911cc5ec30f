"""What `numpyro.infer.MCMC` needs in order to drive a kernel whose state is not made of JAX arrays.

>>> with eager():  # doctest: +SKIP
...     mcmc = MCMC(kernel, num_warmup=100, num_samples=100, num_chains=2, chain_method=one_after_another)
...     mcmc.run(jax.random.key(0))
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from numpyro.util import control_flow_prims_disabled

from ihlda_inference.kernel import ChainState


@contextmanager
def eager() -> Iterator[None]:
    """Makes MCMC's loop a Python loop that collects in float64. The NUTS step inside stays compiled."""
    with control_flow_prims_disabled(), jax.enable_x64(True):
        yield


class ChainStates(NamedTuple):
    """The last states of several chains, whose trees differ in shape and cannot be stacked."""

    chains: list[ChainState]
    rng_key: Any


def one_after_another(run_chain: Callable[..., Any]) -> Callable[..., Any]:
    """A `chain_method` for MCMC."""

    def run_all(arguments: tuple[Any, ChainStates | None, Any]) -> tuple[Any, ChainStates]:
        keys, resumed, init_params = arguments
        starts = [
            None if resumed is None else resumed.chains[i]._replace(rng_key=key) for i, key in enumerate(keys)
        ]
        draws, lasts = zip(
            *(run_chain((key, start, init_params)) for key, start in zip(keys, starts, strict=True)),
            strict=True,
        )
        stacked = jax.tree.map(lambda *chains: jnp.stack(chains), *draws)
        return stacked, ChainStates(list(lasts), jnp.stack([last.rng_key for last in lasts]))

    return run_all
