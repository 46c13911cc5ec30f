"""Properties of the model itself, which no sampler enters."""

from dataclasses import replace

import jax
import numpy as np
from numpyro import handlers

from ihlda_inference.checks.posterior import cut_tree
from ihlda_inference.checks.rows import Row, mean_row, p_zero_mean, standard_error, worst
from ihlda_models import reference
from ihlda_models.forward import Simulator
from ihlda_models.generative import generative_model
from ihlda_models.sites import quick_jit, sites_from_draw
from ihlda_models.spec import SCALINGS, ModelSpec
from ihlda_models.tree import topic_id

UNIGRAM = np.array([0.5, 0.3, 0.2])
ATOMS = 10  # the cut changes a word distribution's variance, not its mean
GAMMA, DEEPEST = 2.0, 5
"""For the comparison of scalings."""


def hierarchy_rows(spec: ModelSpec, size: int, rng: np.random.Generator) -> list[Row]:
    """In the generative program, on the tree cut to 13 nodes: each layer averages to the one above it."""
    spec = cut_tree(spec, depth=3, width=3)
    tree, simulator = spec.tree, Simulator(spec, rng)
    base = simulator.extended(simulator.root(), tree.paths)
    model = handlers.condition(generative_model, sites_from_draw(spec, base))

    def once(key: jax.Array) -> tuple[jax.Array, jax.Array]:
        trace = handlers.trace(handlers.seed(model, key)).get_trace(
            spec, [1], 3, unigram=UNIGRAM, atoms=ATOMS
        )
        return trace["doc_topic"]["value"][0], trace["topic_word"]["value"]

    with jax.enable_x64(True):
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), size)
        doc_topic, topic_word = jax.device_get(quick_jit(jax.vmap(once))(keys))

    nodes = reference.base_tree(base)
    by_topic = [
        mean_row("prior", topic_id(path), doc_topic[:, node], float(np.exp(nodes[path].pi)))
        for node, path in enumerate(tree.paths)
    ]
    rows = [worst(by_topic, "documents' trees average to the base tree")] if tree.size > 1 else []
    for level in range(2, tree.depth + 1):
        node = tree.nodes_at(level).start
        favourite = topic_word[:, tree.parents[node]].argmax(axis=1)
        child, parent = (topic_word[np.arange(size), at, favourite] for at in (node, tree.parents[node]))
        quantity = f"level {level} averages to its parent: the parent's top word"
        gap = child - parent
        rows.append(
            Row("prior", quantity, child.mean(), parent.mean(), standard_error(gap), p_zero_mean(gap))
        )
    return rows


def level_mass_rows(spec: ModelSpec, size: int, rng: np.random.Generator) -> list[Row]:
    """Under any scaling, a token that reaches a level stops there with the prior mean of its ν̃."""
    label, shown = "", range(1, min(spec.depth or 4, 4) + 1)
    if spec.uses_alpha:
        alpha = spec.fixed.get("alpha", 2.0)
        priors = {name: prior for name, prior in spec.priors.items() if name != "alpha"}
        spec, label = (
            replace(spec, fixed={**spec.fixed, "alpha": alpha}, priors=priors),
            f" at alpha = {alpha:g}",
        )
    simulator = Simulator(spec, rng)
    levels = np.array([len(simulator.assignments([1]).topics[0]) + 1 for _ in range(size)])
    rows, reaching = [], 1.0
    for level in shown:
        mass = reaching * _mean_nu(spec, level)
        rows.append(mean_row("prior", f"mass of level {level}{label}", (levels == level).astype(float), mass))
        reaching -= mass
    return rows


def _mean_nu(spec: ModelSpec, level: int) -> float:
    if level == spec.depth:
        return 1.0
    if spec.uses_alpha:
        return 1 / (1 + spec.value("alpha"))
    return spec.value("nu", level) if "nu" in spec.fixed else float(spec.prior("nu", level).mean)


def poster_lengths(scaled: bool) -> list[float]:
    """The poster's E[φ | level] from level 2: 1 / (2γ + 1 / the level above), or plain, 1 / (2γ + 1)^ℓ."""
    lengths = [1.0]
    for _ in range(1, DEEPEST):
        lengths.append(1 / (2 * GAMMA + 1 / lengths[-1]) if scaled else lengths[-1] / (2 * GAMMA + 1))
    return lengths[1:]


def simulate_lengths(size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """[replicate, level from 2] The horizontal length in one tree of a node drawn by length from another.

    Its mean is Σ E[length]² over a level's nodes, which is what the poster's formulas describe.
    """
    lengths = {}
    for scaling in SCALINGS:
        fixed = {"alpha": 1e15, "gamma": GAMMA}  # every token goes to the deepest level
        simulator, logs = Simulator(ModelSpec(DEEPEST, None, scaling, fixed=fixed), rng), []
        for _ in range(size):
            path = simulator.assignments([1]).topics[0]
            nodes = reference.base_tree(simulator.extended(simulator.root(), [path]))
            logs.append([nodes[path[:steps]].length for steps in range(1, DEEPEST)])
        lengths[scaling] = np.exp(logs)
    return lengths


def length_rows(lengths: dict[str, np.ndarray]) -> list[Row]:
    """The plain formula is exact. The scaled one plugs in a mean, so below level 2 it is only shown."""
    rows = []
    for scaling, values in lengths.items():
        for level, formula in enumerate(poster_lengths(scaling != "none"), start=2):
            quantity = f"topic length at level {level}, scaling {scaling}"
            row = mean_row("prior", quantity, values[:, level - 2], formula)
            rows.append(row if scaling == "none" or level == 2 else replace(row, p_value=None))
    return rows
