"""The generative program: ihLDA on a truncated tree, with nothing integrated out. See `models/README.md`."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.nn import log_sigmoid
from jax.typing import ArrayLike

from ihlda_models.distributions import LogitBeta
from ihlda_models.errors import InputError
from ihlda_models.prior import BaseTree, Hyperparameters, sample_base_tree, sample_hyperparameters
from ihlda_models.spec import ModelSpec, require_count
from ihlda_models.tree import TruncatedTree


def generative_model(
    spec: ModelSpec,
    lengths: Sequence[int],
    n_words: int,
    words: ArrayLike | None = None,
    unigram: ArrayLike | None = None,
    atoms: int = 200,
) -> None:
    """The NumPyro program that draws documents, with nothing integrated out.

    Every step is exact but one: a topic's Pitman-Yor process is cut at `atoms` atoms. The mass beyond them
    goes to the parent's distribution and is reported at the site `leftover` [node].

    Args:
        spec: The model, on a truncated tree.
        lengths: The tokens in each document.
        n_words: The size of the vocabulary.
        words: [token] Observed words, if any.
        unigram: [word] What `root="unigram"` fixes the root at; by default, the frequencies in `words`.
        atoms: How many sticks of each Pitman-Yor process are broken.

    Example:
        >>> import jax
        >>> from numpyro.infer import Predictive
        >>> def prior_predictive(key):
        ...     return Predictive(generative_model, num_samples=10)(key, ModelSpec(), [3, 2], n_words=4)
        >>> jax.eval_shape(prior_predictive, jax.random.key(0))["w"].shape
        (10, 5)

    References:
        Equations (M1) to (M10) of `models/README.md`, after Eshima and Mochihashi (2023), "Scale-Invariant
        Infinite Hierarchical Topic Model".
    """
    n_words, atoms = require_count("n_words", n_words), require_count("atoms", atoms)
    totals = None if words is None else jnp.bincount(jnp.asarray(words), length=n_words)
    base = root_base(spec, n_words, unigram, totals)
    hyper, z = assignment_model(spec, lengths)
    topic_word = sample_word_distributions(spec, hyper, base, atoms)
    with numpyro.plate("tokens", sum(lengths)):
        numpyro.sample("w", dist.Categorical(topic_word[z]), obs=words)


def root_base(spec: ModelSpec, n_words: int, unigram: ArrayLike | None, totals: ArrayLike | None) -> Array:
    """[word] The uniform H₀, or what a unigram root is fixed at: by default, the words' `totals` scaled."""
    if spec.root == "learned":
        return jnp.full(n_words, 1 / n_words)
    if unigram is None and totals is None:
        raise InputError('root="unigram" needs the root\'s distribution: give unigram or words')
    weights = jnp.asarray(totals if unigram is None else unigram)
    if weights.shape != (n_words,):
        raise InputError(f"unigram must have one entry for each of the {n_words} words; got {weights.shape}")
    if isinstance(totals, np.ndarray) and unigram is None and not totals.any():
        raise InputError('root="unigram" needs the root\'s distribution, and there are no words to count')
    return weights / weights.sum()


def assignment_model(spec: ModelSpec, lengths: Sequence[int]) -> tuple[Hyperparameters, Array]:
    """The exact part of `generative_model`: everything down to each token's node of `spec.tree`, `z`."""
    hyper = sample_hyperparameters(spec)
    base = sample_base_tree(spec, hyper)
    log_doc_topic = sample_document_trees(spec, hyper, base, len(lengths))
    numpyro.deterministic("doc_topic", jnp.exp(log_doc_topic))
    document = np.repeat(np.arange(len(lengths)), lengths)
    with numpyro.plate("tokens", len(document)):
        return hyper, jnp.asarray(numpyro.sample("z", dist.Categorical(jnp.exp(log_doc_topic)[document])))


def sample_document_trees(spec: ModelSpec, hyper: Hyperparameters, base: BaseTree, documents: int) -> Array:
    """The hierarchical TSSB: log π^j [document, node].

    Sample sites, as logits: `doc_nu` [document, node above the deepest level] and `doc_psi` [document, child
    but the last of each such node]. The arrays of `base` may have a first axis of documents.
    """
    tree = spec.tree
    log_ar, log_b = jnp.log(hyper.a) + base.log_r, jnp.log(hyper.b)
    inner, free = np.arange(tree.inner_size), np.flatnonzero(tree.has_free_psi)
    with numpyro.plate("documents", documents):
        # (M7): ν^j ~ Beta(a·R·ν̃, a·R·(1 − ν̃))
        nu = _document_sticks("doc_nu", log_ar + base.log_nu, log_ar + base.log_pass, inner, documents)
        # (M8): ψ^j ~ Beta(b·φ̃_k, b·(1 − Σ_{i≤k} φ̃_i))
        psi = _document_sticks("doc_psi", log_b + base.log_phi, log_b + base.log_rest, free, documents)
    return _log_probabilities(tree, nu, psi)


def _document_sticks(
    name: str, log_first: Array, log_second: Array, free: np.ndarray, documents: int
) -> Array:
    """logit v [document, node]; v is Beta at the nodes `free` and 1 at the others."""
    logits = jnp.full((documents, log_first.shape[-1]), jnp.inf)
    if not len(free):
        return logits
    sticks = LogitBeta(log_first[..., free], log_second[..., free])
    return logits.at[:, free].set(numpyro.sample(name, sticks.to_event(1)))


@partial(jax.jit, static_argnums=0)
def _log_probabilities(tree: TruncatedTree, nu: Array, psi: Array) -> Array:
    """As in (M5), from logits: π^j = ν^j · Π (1 − ν^j) over strict ancestors · Π φ^j."""
    log_reach = [jnp.zeros((len(nu), 1))]
    for level, width in enumerate(tree.widths, start=2):
        siblings = psi[:, tree.nodes_at(level)].reshape(len(psi), -1, width)
        log_left = jnp.cumsum(log_sigmoid(-siblings[..., :-1]), axis=-1)
        log_phi = log_sigmoid(siblings) + jnp.pad(log_left, ((0, 0), (0, 0), (1, 0)))
        log_passed = log_reach[-1] + log_sigmoid(-nu[:, tree.nodes_at(level - 1)])
        log_reach.append((log_passed[..., None] + log_phi).reshape(len(psi), -1))
    return log_sigmoid(nu) + jnp.concatenate(log_reach, axis=-1)


def sample_word_distributions(spec: ModelSpec, hyper: Hyperparameters, base: Array, atoms: int) -> Array:
    """The hierarchical Pitman-Yor process by stick-breaking: H [node, word].

    Sample sites: `word_sticks` [node, atom], as logits, and `atoms_ℓ` [node of level ℓ, atom]. Deterministic
    sites `topic_word` and `leftover`. A unigram root ignores its sticks.
    """
    tree = spec.tree
    discount, theta = hyper.discount[tree.levels - 1, None], hyper.theta[tree.levels - 1, None]

    # the i-th atom takes Beta(1 − d, θ + i·d) of what is left
    sticks = LogitBeta(jnp.log1p(-discount), jnp.log(theta + discount * jnp.arange(1, atoms + 1)))
    logits = jnp.asarray(numpyro.sample("word_sticks", sticks.to_event()))
    left = jnp.exp(jnp.cumsum(log_sigmoid(-logits), axis=1))
    weights = jnp.exp(log_sigmoid(logits)) * jnp.pad(left[:, :-1], ((0, 0), (1, 0)), constant_values=1)
    leftover = left[:, -1] if spec.root == "learned" else left[:, -1].at[0].set(0)

    # (M9): H ~ PY(d, θ, parent's H): the atoms are words drawn from the parent
    by_level = [base[None]]
    for level, width in enumerate((1, *tree.widths), start=1):
        if level == 1 and spec.root == "unigram":
            by_level.append(by_level[-1])
            continue
        nodes, parent = tree.nodes_at(level), jnp.repeat(by_level[-1], width, axis=0)
        choice = dist.Categorical(parent[:, None]).expand((len(parent), atoms))
        words = numpyro.sample(f"atoms_{level}", choice.to_event())
        rows = jnp.arange(len(parent))[:, None]
        by_level.append((leftover[nodes, None] * parent).at[rows, words].add(weights[nodes]))
    numpyro.deterministic("leftover", leftover)
    return jnp.asarray(numpyro.deterministic("topic_word", jnp.concatenate(by_level[1:])))
