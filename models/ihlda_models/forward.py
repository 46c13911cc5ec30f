"""Exact forward simulation on any tree. A stick is drawn when a token first needs it.

Every document's own sticks are drawn too, so nothing here relies on the collapsed density.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

import jax
import numpy as np
import numpyro.distributions as dist

from ihlda_models.draw import Documents, Draw
from ihlda_models.errors import InputError
from ihlda_models.prior import LEAST_LOG_SHAPE
from ihlda_models.reference import Node, base_tree
from ihlda_models.restaurants import draw_words
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path

PRIOR_BATCH = 2048
"""Hyperparameters are drawn from their NumPyro priors this many at a time."""
MOST_NODES, MOST_LEVELS = 200_000, 500


class Simulator:
    """A seeded source of independent draws from the model.

    >>> documents, draw = Simulator(ModelSpec(depth=None, width=None), seed=0).joint([3, 2], n_words=4)
    >>> len(documents), len(draw.topics)
    (2, 5)
    """

    def __init__(self, spec: ModelSpec, seed: int | np.random.SeedSequence | np.random.Generator) -> None:
        self.spec = spec
        self.rng = np.random.default_rng(seed)
        self._unused: dict[str, list[float]] = {name: [] for name in spec.learned}

    def joint(
        self, lengths: Sequence[int], n_words: int, unigram: np.ndarray | None = None
    ) -> tuple[Documents, Draw]:
        """Documents of these lengths, and all that produced them."""
        return draw_words(self.spec, self.assignments(lengths), lengths, n_words, self.rng, unigram)

    def assignments(self, lengths: Sequence[int], given: Draw | None = None) -> Draw:
        """Hyperparameters, the sticks that the tokens needed, and topics; no tables.

        The hyperparameters and sticks of `given` are kept.
        """
        tree = _LazyTree(self, given or self.root())
        return replace(tree.draw, topics=[topic for n in lengths for topic in tree.document(n)], tables={})

    def root(self) -> Draw:
        """Hyperparameters and the root's stick."""
        alpha, gamma, a, b = map(self.hyperparameter, ("alpha", "gamma", "a", "b"))
        levels = range(self.spec.depth or 1)
        discount, theta = ([self.hyperparameter(name, at) for at in levels] for name in ("discount", "theta"))
        nu = -math.inf if self.spec.depth == 1 else self.rng.gumbel(math.log(alpha))
        return Draw(alpha, gamma, a, b, discount, theta, {(): nu}, {(): -math.inf}, [], {})

    def extended(self, draw: Draw, paths: Iterable[Path]) -> Draw:
        """A copy of `draw` that also represents `paths`, with the new sticks from the prior."""
        tree = _LazyTree(self, draw)
        for path in paths:
            for steps in range(len(path)):
                for position in range(path[steps] + 1):
                    tree.node((*path[:steps], position))
        return tree.draw

    def hyperparameter(self, name: str, steps_from_root: int = 0) -> float:
        if name in self.spec.fixed:
            value = self.spec.fixed[name]
            return value[steps_from_root] if isinstance(value, tuple) else value
        if not self._unused[name]:
            self._unused[name] = _prior_batch(self.spec.prior(name), self.rng).tolist()
        return self._unused[name].pop()


def pruned(spec: ModelSpec, draw: Draw) -> Draw:
    """`draw` with only the nodes that its tokens need: their topics, with ancestors and earlier siblings."""
    needed = {()} | {
        (*topic[:steps], position)
        for topic in set(draw.topics)
        for steps in range(len(topic))
        for position in range(topic[steps] + 1)
    }
    levels = spec.depth or 1 + max(map(len, needed))
    return replace(
        draw,
        discount=draw.discount[:levels],
        theta=draw.theta[:levels],
        nu_gumbel={path: draw.nu_gumbel[path] for path in sorted(needed)},
        psi_gumbel={path: draw.psi_gumbel[path] for path in sorted(needed)},
    )


class _LazyTree:
    """A base tree that grows on demand, in a copy of the draw that it starts from."""

    def __init__(self, simulator: Simulator, draw: Draw) -> None:
        self.simulator, self.spec, self.rng = simulator, simulator.spec, simulator.rng
        self.draw = replace(
            draw,
            discount=list(draw.discount),
            theta=list(draw.theta),
            nu_gumbel=dict(draw.nu_gumbel),
            psi_gumbel=dict(draw.psi_gumbel),
        )
        self.nodes = base_tree(draw)

    def node(self, path: Path) -> Node:
        """The node at `path`, whose parent and earlier siblings exist."""
        if path in self.nodes:
            return self.nodes[path]
        spec, draw, parent = self.spec, self.draw, self.nodes[path[:-1]]
        if len(self.nodes) >= MOST_NODES or len(path) >= MOST_LEVELS:
            raise InputError(
                f"the simulated tree passed {MOST_NODES:,} topics or {MOST_LEVELS} levels at alpha = "
                f"{draw.alpha:.3g}, gamma = {draw.gamma:.3g}: lower them, or limit depth and width"
            )
        if len(path) == len(draw.theta):
            draw.discount.append(self.simulator.hyperparameter("discount", len(path)))
            draw.theta.append(self.simulator.hyperparameter("theta", len(path)))

        # ν̃ ~ Beta(1, α) and ψ̃ ~ Beta(1, γ·s), but 1 where the tree is cut
        log_s = {"cumulative": parent.length, "parent": parent.phi, "none": 0.0}[spec.scaling]
        log_shape = max(math.log(draw.gamma) + log_s, LEAST_LOG_SHAPE)
        deepest, last = len(path) + 1 == spec.depth, path[-1] + 1 == spec.width_below(len(path))
        draw.nu_gumbel[path] = -math.inf if deepest else self.rng.gumbel(math.log(draw.alpha))
        draw.psi_gumbel[path] = -math.inf if last else self.rng.gumbel(log_shape)

        nu, passing = _log_stick(draw.nu_gumbel[path])
        take, skip = _log_stick(draw.psi_gumbel[path])
        left = self.nodes[(*path[:-1], path[-1] - 1)].rest if path[-1] else 0.0
        phi = left + take
        self.nodes[path] = Node(nu, passing, phi, left + skip, parent.r + parent.passing, parent.length + phi)
        return self.nodes[path]

    def document(self, length: int) -> list[Path]:
        """The topics of one document's tokens."""
        log_a, log_b = math.log(self.draw.a), math.log(self.draw.b)
        nu: dict[Path, float] = {}
        psi: dict[Path, float] = {}

        def stops(path: Path) -> bool:
            if path not in nu:  # ν^d ~ Beta(a·R·ν̃, a·R·(1 − ν̃))
                node = self.node(path)
                nu[path] = _beta(self.rng, log_a + node.r + node.nu, log_a + node.r + node.passing)
            return self.rng.random() < nu[path]

        def takes(path: Path) -> bool:
            if path not in psi:  # ψ^d ~ Beta(b·φ̃_k, b·(1 − Σ_{j≤k} φ̃_j))
                node = self.node(path)
                psi[path] = _beta(self.rng, log_b + node.phi, log_b + node.rest)
            return self.rng.random() < psi[path]

        topics = []
        for _ in range(length):
            path: Path = ()
            while not stops(path):
                path = next(child for position in count() if takes(child := (*path, position)))
            topics.append(path)
        return topics


def _prior_batch(prior: dist.Distribution, rng: np.random.Generator) -> np.ndarray:
    # JAX would spend seconds compiling the samplers of the two default families.
    if type(prior) is dist.Gamma:
        values = rng.gamma(float(prior.concentration), 1 / float(prior.rate), PRIOR_BATCH)
        return np.maximum(values, np.finfo(float).tiny)
    if type(prior) is dist.Beta:
        values = rng.beta(float(prior.concentration1), float(prior.concentration0), PRIOR_BATCH)
        return np.clip(values, np.finfo(float).tiny, np.nextafter(1, 0))
    with jax.enable_x64(True):
        return np.asarray(prior.sample(jax.random.key(rng.integers(2**31)), (PRIOR_BATCH,)), dtype=float)


def _log_stick(gumbel: float) -> tuple[float, float]:
    hazard = math.exp(-gumbel)
    return (-gumbel if gumbel > 40 else math.log(-math.expm1(-hazard))), -hazard


def _beta(rng: np.random.Generator, log_first: float, log_second: float) -> float:
    """A Beta draw from the logs of its shapes, however small they are."""
    if max(log_first, log_second) < -100 or abs(log_first - log_second) > 100:  # v is 0 or 1 to every digit
        return float(rng.logistic() < log_first - log_second)
    first, second = (
        math.log(rng.standard_gamma(shape + 1)) - rng.standard_exponential() / shape
        for shape in (math.exp(log_first), math.exp(log_second))
    )
    return 0.5 + 0.5 * math.tanh((first - second) / 2)
