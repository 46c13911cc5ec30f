"""What TSNTM and nTSNTM share: the encoder's first layer, and training by the ELBO."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from benchmarks.rivals.interface import INTERVAL
from ihlda_ppl import Corpus

HIDDEN = 128
"""The size of the hidden layer and of the embeddings. The papers have 256, which halves the steps."""
LATENT = 32
BATCH = 128
LAYER_RATE = 0.1
"""The layers learn at this share of the embeddings' rate, which would saturate their units."""
DRAWS = 10
"""The draws from the encoder over which a document's topics are averaged."""

Parameters = dict[str, Any]


class Decoded(NamedTuple):
    doc_topic: Array
    topic_word: Array
    divergence: Array
    """By document, the KL term of the ELBO."""
    penalty: Array | float = 0.0


Network = Callable[[Parameters, Array, Array, Any], Decoded]
"""Takes the parameters, the encoder's first layer before its activation, a key, and the model's own state."""


class Training(NamedTuple):
    """Several starts are tried, because one alone often ends in a local optimum with a wrong tree."""

    speeds: Mapping[str, float]
    """The share of the learning rate for each parameter, where that is not `LAYER_RATE`."""
    warmup: Sequence[Any]
    """The network's own state at each step. The last one stays in force."""
    starts: int
    trial: int
    """After so many steps, only the start with the best ELBO goes on."""


def trained(
    train: Corpus,
    seed: int,
    network: Network,
    start: Callable[[np.random.Generator], Parameters],
    rate: float,
    training: Training,
) -> Iterator["Autoencoder"]:
    """The model after its warm-up, and then at intervals for ever."""
    rng, (speeds, warmup, starts, trial) = np.random.default_rng(seed), training

    def tried() -> Autoencoder:
        parameters = start(rng)
        rates = {name: rate * speeds.get(name, LAYER_RATE) for name in parameters}
        model = Autoencoder(train, network, parameters, rates, rng)
        model.run(warmup[:trial])
        return model

    model = max((tried() for _ in range(starts)), key=lambda candidate: candidate.elbo(warmup[trial - 1]))
    model.run(warmup[trial:])
    while True:
        yield model
        model.run([warmup[-1]] * -(-INTERVAL * len(train) // model.batch))


class Autoencoder:
    def __init__(
        self,
        train: Corpus,
        network: Network,
        parameters: Parameters,
        rates: dict[str, float],
        rng: np.random.Generator,
    ):
        self.counts, self.rng = train.counts().astype(np.float32), rng
        self.mean = self.counts.mean(axis=0)
        self.network, self.parameters, self.rates = network, parameters, rates
        self.moments = optax.adam(1.0).init(parameters)
        self.batch, self.steps = min(BATCH, len(train)), 0

    @property
    def passes(self) -> int:
        return self.steps * self.batch // self.counts.shape[0]

    def run(self, states: Sequence[Any]) -> None:
        """One step of Adam for each of the network's states."""
        for state in states:
            batch = self.counts[self.rng.choice(self.counts.shape[0], self.batch, replace=False)].toarray()
            self.parameters, self.moments = _update(
                self.network, self.parameters, self.moments, self.rates, batch, self.mean, self._seed(), state
            )
        self.steps += len(states)

    def read(self, state: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `tokens`, `topic_word` and `doc_topic` of every topic of the network."""
        draws = self._draws(state)
        doc_topic = np.mean([draw.doc_topic for draw in draws], axis=0)
        return self.counts.sum(axis=1) @ doc_topic, np.array(draws[0].topic_word), doc_topic

    def elbo(self, state: Any) -> float:
        """The mean over the training documents."""
        counts = self.counts.toarray()
        return float(np.mean([_elbo(counts, draw).mean() for draw in self._draws(state)]))

    def _draws(self, state: Any) -> list[Decoded]:
        first = jax.tree.map(np.asarray, self.parameters["input"])
        first_layer = self.counts @ first["weights"] - self.mean @ first["weights"] + first["bias"]
        return [
            _decode(self.network, self.parameters, first_layer, self._seed(), state) for _ in range(DRAWS)
        ]

    def _seed(self) -> int:
        return int(self.rng.integers(2**31))


def weights(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Glorot's uniform start."""
    return (rng.uniform(-1, 1, (rows, columns)) * np.sqrt(6 / (rows + columns))).astype(np.float32)


def layer(rng: np.random.Generator, inputs: int, outputs: int, scale: float = 1.0) -> Parameters:
    return {"weights": scale * weights(rng, inputs, outputs), "bias": np.zeros(outputs, np.float32)}


def word_embeddings(rng: np.random.Generator, train: Corpus) -> np.ndarray:
    """Dimensions × words. The first dimension starts at the words' log frequencies.

    Otherwise every topic spends its first steps on learning those, and they all end up alike.
    """
    embeddings = weights(rng, HIDDEN, len(train.vocabulary))
    frequencies = np.log(train.counts().sum(axis=0) + 0.5)
    embeddings[0] = frequencies - frequencies.mean()
    return embeddings


def through(layer: Parameters, inputs: Array) -> Array:
    return inputs @ layer["weights"] + layer["bias"]


def gaussian_draw(parameters: Parameters, hidden: Array, key: Array) -> tuple[Array, Array]:
    """A draw from the encoder's Gaussian, and that Gaussian's divergence from the standard one."""
    mean, log_variance = through(parameters["mean"], hidden), through(parameters["log_variance"], hidden)
    divergence = (mean**2 + jnp.exp(log_variance) - log_variance - 1).sum(axis=1) / 2
    return mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape), divergence


def broken(sticks: Array) -> Array:
    """The pieces of a stick along the last axis. The last piece takes all the rest."""
    size = sticks.shape[-1]
    log_rest = jnp.log1p(-jnp.minimum(sticks, 1 - 1e-6))
    return jnp.exp(log_rest @ np.triu(np.ones((size, size)), 1)) * jnp.asarray(sticks).at[..., -1].set(1)


def _elbo(counts: Array | np.ndarray, out: Decoded) -> Array:
    return (counts * jnp.log(out.doc_topic @ out.topic_word + 1e-12)).sum(axis=1) - out.divergence


@partial(jax.jit, static_argnums=0)
def _decode(network: Network, parameters: Parameters, first_layer: Array, seed: int, state: Any) -> Decoded:
    return network(parameters, first_layer, jax.random.key(seed), state)


@partial(jax.jit, static_argnums=0, donate_argnums=(1, 2))
def _update(
    network: Network,
    parameters: Parameters,
    moments: Any,
    rates: dict[str, float],
    batch: Array,
    mean: Array,
    seed: int,
    state: Any,
) -> tuple[Parameters, Any]:
    def loss(parameters: Parameters) -> Array:
        # Centring only shifts the bias, but without it Adam saturates the hidden units.
        out = _decode(network, parameters, through(parameters["input"], batch - mean), seed, state)
        return out.penalty - _elbo(batch, out).mean()

    change, moments = optax.adam(1.0).update(jax.grad(loss)(parameters), moments)
    change = {name: optax.tree.scale(rates[name], part) for name, part in change.items()}
    return optax.apply_updates(parameters, change), moments
