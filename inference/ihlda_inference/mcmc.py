"""The kernel under `numpyro.infer.MCMC`, which has to drive a state that is not made of JAX arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ihlda_inference.jit.numpyro_internals import Resumable, loops_in_python, loops_run_in_python
from ihlda_inference.kernel import Kernel
from ihlda_inference.readout.summary import is_modest
from ihlda_inference.state import State
from ihlda_inference.steps import ChainState, Tuning
from ihlda_inference.sticks.nuts import base_tree_sites
from ihlda_inference.stream import new_stream
from ihlda_models.errors import InputError


class IhLDAKernel(Kernel, Resumable):
    """An exact sampler of the ihLDA posterior. Under `numpyro.infer.MCMC` it runs inside `eager`.

    Args:
        spec: The model.
        documents: The corpus. Without it, a chain can only `start` from a given state.
        token_sampler: "gibbs", "slice" for the poster's, a step of your own, or `None` to hold the topics.
        stick_sampler: "nuts", "slice", a step, `None`, or "auto": NUTS for a tree of at most 200 nodes.
        moves: `True` for the moves that suit the corpus, `False` for none, or a list of names and steps.
        model: A variant of `collapsed_model`, with the same arguments, that changes the prior of the sticks
            or the hyperparameters. It needs NUTS, and turns the built-in moves off.
        init: "clusters" starts from k-means of the documents, "random" from random paths.
        max_nodes: A tree that needs more nodes raises `NodeLimitReached`.
        target_accept: The acceptance rate that warm-up tunes NUTS to. A higher one takes smaller steps.

    Example:
        >>> import ihlda_ppl as ih
        >>> documents = ih.Documents(np.array([0, 0, 1, 2, 2]), np.array([0, 3, 5]), n_words=3)
        >>> kernel = ih.IhLDAKernel(ih.ModelSpec(depth=2, width=None), documents, init="random")
        >>> chain = kernel.advance(kernel.first_state(np.random.SeedSequence(0)))
        >>> chain.iteration, chain.z["level_mass"].shape
        (1, (2,))

    References:
        `inference/README.md` derives every step. NUTS is that of Hoffman and Gelman (2014), "The No-U-Turn
        Sampler", and slice sampling that of Neal (2003), "Slice Sampling".
    """

    model = None  # ArviZ would call it with MCMC's arguments, and this kernel takes none

    @cached_property
    def _held(self) -> "_HeldChains":
        return _HeldChains()

    @property
    def sample_field(self) -> str:
        return "z"

    @property
    def default_fields(self) -> tuple[str, ...]:
        return ("z", "diverging")

    def init(
        self, rng_key: Any, num_warmup: int, init_params: Any, model_args: Any, model_kwargs: Any
    ) -> ChainState:
        if init_params is not None:
            raise InputError("the kernel takes no init_params: choose its start with init=")
        rng_key, seed = _split(rng_key)
        chain = self.first_state(seed, num_warmup)
        stats = dict.fromkeys(self.advance(chain).stats, 0.0)  # MCMC looks for `extra_fields` in this state
        return self._for_mcmc(chain._replace(stats=stats), rng_key)

    def sample(self, state: ChainState, model_args: Any, model_kwargs: Any) -> ChainState:
        rng_key, seed = _split(state.rng_key)
        chain = (state.held or self._held).whole(state)
        chain = self.advance(chain._replace(latent=chain.latent._replace(stream=new_stream(seed))))
        return self._for_mcmc(chain, rng_key)

    def _for_mcmc(self, chain: ChainState, rng_key: Any) -> ChainState:
        """The draw gains the programs' sample sites, for `Predictive`, and loses its empty arrays."""
        z = chain.z | (base_tree_sites(self.spec, chain.latent) if is_modest(self.spec) else {})
        z = {name: values for name, values in z.items() if np.size(values)}
        return chain._replace(z=z, rng_key=rng_key, held=self._held)


def _split(rng_key: Any) -> tuple[Any, np.random.SeedSequence]:
    if (
        isinstance(rng_key, jax.core.Tracer)
        or not loops_run_in_python()
        or jax.random.key_data(rng_key).ndim > 1
    ):
        raise InputError(
            "this kernel cannot be traced or vectorised by JAX: run MCMC inside "
            "`with ih.eager():`, with chain_method='sequential' for several chains"
        )
    rng_key, used = jax.random.split(rng_key)
    return rng_key, np.random.SeedSequence(np.asarray(jax.random.key_data(used)).tolist())


class _HeldChains:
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


def _flatten(chain: ChainState) -> tuple[tuple[Any, ...], _HeldChains]:
    held = chain.held or _HeldChains()
    return (chain.z, held.number(chain), chain.rng_key), held


def _unflatten(held: _HeldChains, parts: tuple[Any, ...]) -> ChainState:
    z, number, rng_key = parts
    return ChainState(z, number, 0, 0, Tuning(), {}, {}, rng_key=rng_key, held=held)


jax.tree_util.register_pytree_node(ChainState, _flatten, _unflatten)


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
