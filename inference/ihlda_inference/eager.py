"""What `numpyro.infer.MCMC` needs in order to drive a kernel whose state is not made of JAX arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from ihlda_inference.chain_state import ChainState, flatten, unflatten
from ihlda_inference.jit.numpyro_internals import loops_in_python

jax.tree_util.register_pytree_node(ChainState, flatten, unflatten)


@contextmanager
def eager() -> Iterator[None]:
    """Makes MCMC's loop a Python loop that collects in float64. The NUTS step inside stays compiled.

    Example:
        >>> import ihlda_ppl as ih
        >>> from numpyro.infer import MCMC
        >>> spec = ih.ModelSpec(depth=2, width=None)
        >>> documents, _ = ih.Simulator(spec, seed=0).joint([3, 2], n_words=3)
        >>> kernel = ih.IhLDAKernel(spec, documents, init="random")
        >>> short = {"num_warmup": 2, "num_samples": 3, "progress_bar": False}
        >>> with ih.eager():
        ...     mcmc = MCMC(kernel, **short)
        ...     mcmc.run(jax.random.key(0))
        >>> mcmc.get_samples(group_by_chain=True)["root_nu"].shape
        (1, 3)

    References:
        Phan, Pradhan and Jankowiak (2019), "Composable Effects for Flexible and Accelerated Probabilistic
        Programming in NumPyro".
    """
    with loops_in_python(True), jax.enable_x64(True):
        yield


class ChainStates(NamedTuple):
    """The last states of several chains, whose trees differ in shape and cannot be stacked."""

    chains: list[ChainState]
    rng_key: Any

    @property
    def z(self) -> dict[str, Any]:
        """`MCMC.print_summary` reads the variables' names from it."""
        return self.chains[0].z


def one_after_another(run_chain: Callable[..., Any]) -> Callable[..., Any]:
    """A `chain_method` for MCMC, which runs several chains of `IhLDAKernel` in turn.

    It draws what "sequential" does, and leaves each chain's whole state in `mcmc.last_state.chains`.

    Args:
        run_chain: What MCMC passes to a chain method. Give MCMC this function itself, uncalled.

    Example:
        >>> import ihlda_ppl as ih
        >>> from numpyro.infer import MCMC
        >>> spec = ih.ModelSpec(depth=2, width=None)
        >>> documents, _ = ih.Simulator(spec, seed=0).joint([3, 2], n_words=3)
        >>> kernel = ih.IhLDAKernel(spec, documents, init="random")
        >>> short = {"num_warmup": 2, "num_samples": 3, "progress_bar": False}
        >>> with ih.eager():
        ...     mcmc = MCMC(kernel, num_chains=2, chain_method=ih.one_after_another, **short)
        ...     mcmc.run(jax.random.key(0))
        >>> mcmc.get_samples(group_by_chain=True)["root_nu"].shape
        (2, 3)

    References:
        Phan, Pradhan and Jankowiak (2019), "Composable Effects for Flexible and Accelerated Probabilistic
        Programming in NumPyro".
    """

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
