"""The nonparametric tree-structured neural topic model (Chen, Ding, Zhang, Rao and Xie, 2021).

A document breaks a stick over the leaves. A learned matrix passes each leaf's weight to the branches, and a
Gaussian vector weighs the three levels. Rows are the root, then the branches, then the leaves.
"""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import digamma

from benchmarks.rivals import neural
from benchmarks.rivals.interface import LEVELS, State, Topics
from benchmarks.rivals.neural import HIDDEN, LATENT, Decoded, Parameters, broken, layer, through
from ihlda_ppl import Corpus

LEAVES = 100
CONCENTRATION = 10.0
"""The sticks' prior is Beta(1, this)."""
SPEEDS = {"words": 1, "topics": 1, "links": 0.01}
"""The links start level and learn slowly. Otherwise they harden before the leaves have their words."""
WARMUP = np.linspace(0, 1, 600).clip(0.03).tolist()
"""Over these steps, the KL term's weight rises to 1 and the links to the branches sharpen."""
TRAINING = neural.Training(SPEEDS, WARMUP, starts=6, trial=len(WARMUP))
LAST_TEMPERATURE = 0.05
COVERED = 0.95
"""The tree has the first leaves of the stick that together hold this share of the leaves' weight."""


def states(train: Corpus, seed: int, width: int, rate: float = 0.03) -> Iterator[State]:
    """The truncation allows twice `width` branches, because with none to spare the families mix."""
    branches = 2 * width
    start = partial(_start, train=train, branches=branches)
    for model in neural.trained(train, seed, network, start, rate, TRAINING):
        tokens, topic_word, doc_topic = model.read(1.0)
        branch_of = 1 + np.asarray(model.parameters["links"]).argmax(axis=1)
        leaves = tokens[-LEAVES:]
        active = np.cumsum(leaves) - leaves < COVERED * leaves.sum()
        # The other topics predict, but the cut leaves out a topic with no tokens.
        in_tree = np.concatenate([[True], np.isin(1 + np.arange(branches), branch_of[active]), active])
        parents = np.concatenate([[-1], np.zeros(branches, int), branch_of])
        yield State(model.passes, Topics(parents, tokens * in_tree, topic_word, doc_topic))


def kumaraswamy_draw(a: Array, b: Array, key: Array) -> tuple[Array, Array]:
    """Sticks, and unbiased estimates of their divergences from the prior.

    The entropy is exact. The prior's term is taken at the draw, where the paper sums ten terms of a series.
    """
    uniform = jax.random.uniform(key, a.shape, minval=1e-4, maxval=1 - 1e-4)
    log_sticks = jnp.minimum(jnp.log(-jnp.expm1(jnp.log(uniform) / b)) / a, -1e-6)
    entropy = 1 - 1 / b + (1 - 1 / a) * (np.euler_gamma + digamma(b + 1)) - jnp.log(a * b)
    log_prior = np.log(CONCENTRATION) + (CONCENTRATION - 1) * jnp.log(-jnp.expm1(log_sticks))
    return jnp.exp(log_sticks), -entropy - log_prior


def _start(rng: np.random.Generator, train: Corpus, branches: int) -> Parameters:
    topics = neural.weights(rng, 1 + branches + LEAVES, HIDDEN)
    topics[:, 0] = 1
    return {
        "input": layer(rng, len(train.vocabulary), HIDDEN),
        "a": layer(rng, HIDDEN, LEAVES, scale=0.1),
        "b": layer(rng, HIDDEN, LEAVES, scale=0.1),
        "mean": layer(rng, HIDDEN, LATENT),
        "log_variance": layer(rng, HIDDEN, LATENT, scale=0),
        "level_hidden": layer(rng, LATENT, HIDDEN),
        "level": layer(rng, HIDDEN, LEVELS),
        "links": np.zeros((LEAVES, branches), np.float32),
        "topics": topics,
        "words": neural.word_embeddings(rng, train),
    }


def network(parameters: Parameters, first_layer: Array, key: Array, annealed: Array) -> Decoded:
    hidden, (stick_key, level_key) = jax.nn.sigmoid(first_layer), jax.random.split(key)
    # The offsets start the encoder near the prior.
    a = 0.01 + jax.nn.softplus(through(parameters["a"], hidden) + 0.5)
    b = 0.1 + jax.nn.softplus(through(parameters["b"], hidden) + CONCENTRATION)
    sticks, stick_divergence = kumaraswamy_draw(a, b, stick_key)
    leaves = broken(sticks)
    branches = leaves @ jax.nn.softmax(parameters["links"] * annealed / LAST_TEMPERATURE)

    latent, divergence = neural.gaussian_draw(parameters, hidden, level_key)
    level_hidden = jax.nn.sigmoid(through(parameters["level_hidden"], latent))
    levels = jax.nn.softmax(jax.nn.sigmoid(through(parameters["level"], level_hidden)))
    doc_topic = jnp.hstack([levels[:, :1], levels[:, 1:2] * branches, levels[:, 2:] * leaves])

    topic_word = jax.nn.softmax(parameters["topics"] @ parameters["words"])
    return Decoded(doc_topic, topic_word, annealed * (divergence + stick_divergence.sum(axis=1)))
