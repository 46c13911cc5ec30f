"""The tree-structured neural topic model (Isonuma, Mori, Bollegala and Sakata, 2020), with three levels.

A Gaussian vector breaks one stick over the paths and one over the levels. Rows are the root, then the
branches, then the leaves branch by branch.

The tree keeps its shape, as with the `-static` option of the authors' program, because a new branch takes
the weight of its elder sibling and breaks up a family that was right. The warm-up is ours. Without it, the
words of leaves settle in the root and the branches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from benchmarks.rivals import neural
from benchmarks.rivals.interface import LEVELS, State, Topics
from benchmarks.rivals.neural import HIDDEN, LATENT, Decoded, Parameters, broken, layer, through
from ihlda_ppl import Corpus

GAIN = 2.0
"""Of the recurrent weights at the start. At 1 the states converge, and siblings start alike."""
TEMPERATURES = 10 ** (1 / np.arange(1, LEVELS + 1))
"""τ^(1 / level) flattens the words of the higher topics."""
SPEEDS = {"words": 1, "topics": 0.3} | dict.fromkeys(["input", "mean", "log_variance", "paths"], 0.03)
"""The encoder is slow, so that the topics can move apart before the documents commit to them."""


class Stage(NamedTuple):
    """A step of the warm-up. The defaults give the model itself."""

    all_levels: float = 1.0
    """At 0 only the branches have weight, so that they divide the documents first."""
    own_levels: float = 1.0
    """At 0 a document weighs the levels equally, so that only shared words can settle high in the tree."""
    kl_weight: float = 1.0
    balance: float = 0.0
    """The weight of a penalty on unequal use of the leaves, without which some never get a document."""


WARMUP = [
    Stage(
        all_levels=float(np.interp(step, [400, 600], [0, 1])),
        own_levels=float(np.interp(step, [900, 1100], [0, 1])),
        kl_weight=float(np.interp(step, [0, 600], [6, 1])),
        balance=float(np.interp(step, [900, 1100], [20, 0])),
    )
    for step in range(1200)
]
TRAINING = neural.Training(SPEEDS, WARMUP, starts=8, trial=400)


def states(train: Corpus, seed: int, width: int, rate: float = 0.01) -> Iterator[State]:
    network = Network(width)
    for model in neural.trained(train, seed, network, lambda rng: _start(rng, train), rate, TRAINING):
        yield State(model.passes, Topics(network.parents, *model.read(Stage())))


@dataclass(frozen=True)
class Network:
    width: int

    @property
    def parents(self) -> np.ndarray:
        return np.append(-1, np.arange(1 + self.width).repeat(self.width))

    def __call__(self, parameters: Parameters, first_layer: Array, key: Array, stage: Stage) -> Decoded:
        latent, divergence = neural.gaussian_draw(parameters, jnp.tanh(first_layer), key)

        logits = self._by_family(latent @ self._doubly_recurrent(parameters["paths"])[1:].T)
        # The offsets give siblings equal shares where the logits are 0.
        younger = np.maximum(self.width - 1 - np.arange(self.width), 1)
        shares = broken(jax.nn.sigmoid(logits - np.log(younger)))
        branches, leaves = shares[:, 0], (shares[:, 0, :, None] * shares[:, 1:]).reshape(len(latent), -1)

        states = [parameters["level"]["root"]]
        for _ in range(LEVELS):
            states.append(jnp.tanh(through(parameters["level"], states[-1])))
        levels = broken(jax.nn.sigmoid(latent @ jnp.stack(states[1:]).T))
        equal = stage.all_levels / LEVELS + (1 - stage.all_levels) * jnp.array([0, 1, 0])
        levels = stage.own_levels * levels + (1 - stage.own_levels) * equal
        doc_topic = jnp.hstack([levels[:, :1], levels[:, 1:2] * branches, levels[:, 2:] * leaves])

        embeddings = self._doubly_recurrent(parameters["topics"])
        temperatures = TEMPERATURES.repeat(self.width ** np.arange(LEVELS))
        topic_word = jax.nn.softmax(embeddings / temperatures[:, None] @ parameters["words"])
        imbalance = -jnp.log(leaves.mean(axis=0) * leaves.shape[1] + 1e-12).mean()
        penalty = self._penalty(embeddings) + stage.balance * imbalance
        return Decoded(doc_topic, topic_word, stage.kl_weight * divergence, penalty)

    def _by_family(self, children: Array) -> Array:
        """Splits the last axis, of all topics but the root, into parents × children."""
        return children.reshape(-1, 1 + self.width, self.width)

    def _doubly_recurrent(self, cell: Parameters) -> Array:
        """Each topic's vector, from its state h = tanh(W_p h_parent + W_s h_elder_sibling)."""

        def children(parents: Array) -> Array:
            from_parent = through(cell["parent"], parents)

            def next_sibling(elder: Array, _: None) -> tuple[Array, Array]:
                state = jnp.tanh(from_parent + through(cell["sibling"], elder))
                return state, state

            states = jax.lax.scan(next_sibling, jnp.zeros_like(parents), length=self.width)[1]
            return states.swapaxes(0, 1).reshape(-1, parents.shape[1])

        root = jnp.tanh(cell["root"])[None]
        branches = children(root)
        return through(cell["output"], jnp.concatenate([root, branches, children(branches)]))

    def _penalty(self, embeddings: Array) -> Array:
        """The mean squared cosine between two siblings, as seen from their parent."""
        steps = embeddings[1:] - embeddings[self.parents[1:]]
        steps = self._by_family((steps * jax.lax.rsqrt((steps**2).sum(axis=1, keepdims=True) + 1e-12)).T)
        first, second = np.triu_indices(self.width, 1)
        return (jnp.einsum("dpi,dpj->pij", steps, steps)[:, first, second] ** 2).mean()


def _start(rng: np.random.Generator, train: Corpus) -> Parameters:
    def recurrent(size: int) -> Parameters:
        cell = {name: layer(rng, size, size, scale=GAIN) for name in ("parent", "sibling", "output")}
        return cell | {"root": rng.normal(size=size).astype(np.float32)}

    paths, topics = recurrent(LATENT), recurrent(HIDDEN)
    # Larger weights saturate the sticks, so that most paths get no gradient.
    paths["output"]["weights"] *= 0.15
    topics["output"]["weights"][:, 0], topics["output"]["bias"][0] = 0, TEMPERATURES[-1]
    return {
        "input": layer(rng, len(train.vocabulary), HIDDEN),
        "mean": layer(rng, HIDDEN, LATENT),
        "log_variance": layer(rng, HIDDEN, LATENT, scale=0),
        "paths": paths,
        "topics": topics,
        "level": layer(rng, LATENT, LATENT, scale=0.4) | {"root": neural.weights(rng, 1, LATENT)[0]},
        "words": neural.word_embeddings(rng, train),
    }
