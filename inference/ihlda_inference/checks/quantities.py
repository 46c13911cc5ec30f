"""The functions of a draw that the checks compare. None depends on which empty nodes are represented."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
from scipy.special import betaincc

from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.forward import pruned
from ihlda_models.hyperparameters import LEVEL_HYPERPARAMETERS
from ihlda_models.spec import ModelSpec

ORDERED = (
    "first child's psi",
    "mean prior quantile of the psi",
    "psi far out in their prior's tails",
    "mean position among siblings",
)
"""The quantities that change when siblings change places."""


def stick(gumbel: float) -> float:
    return -math.expm1(-math.exp(-max(gumbel, -700.0)))


def joint_quantities(spec: ModelSpec, documents: Documents, draw: Draw) -> dict[str, float]:
    """Some of every part of the state, and of how the parts depend on each other and on the words."""
    draw = pruned(spec, draw)
    topics, words, nodes = draw.topics, documents.words.tolist(), reference.base_tree(draw)
    document = np.repeat(np.arange(len(documents)), np.diff(documents.offsets)).tolist()
    together = [(i, j) for i, j in combinations(range(len(topics)), 2) if topics[i] == topics[j]]
    branches = Counter(topic[0] for topic in topics if topic)
    levels = {(own, topic[0], len(topic)) for own, topic in zip(document, topics, strict=True) if topic}
    psi = reference.psi_residuals(spec, draw, nodes)
    nu = {
        path: beta_tail(y, *reference.nu_shapes(spec, draw, path))
        for path, y in reference.free_nu(spec, draw).items()
    }

    values = {}
    for name in spec.learned:
        value = getattr(draw, name)
        if name in LEVEL_HYPERPARAMETERS:
            values[f"{name}, mean over levels"] = sum(value) / len(value)
            if spec.listed_levels(name) > 1:
                values[f"{name}, deepest less first"] = value[-1] - value[0]
        else:
            values[name] = value
    return values | {
        "root's nu": stick(draw.nu_gumbel[()]),
        "first child's psi": stick(draw.psi_gumbel.get((0,), math.inf)),
        "mean prior quantile of the nu": _mean(list(nu.values())),
        "mean prior quantile of the nu below the root": _mean([nu[path] for path in nu if path]),
        "mean prior quantile of the psi": _mean([_gumbel_cdf(value) for value in psi]),
        "psi far out in their prior's tails": sum(not -1.7 < value < 5 for value in psi),
        "mean base weight of a token's topic": _mean([math.exp(nodes[topic].pi) for topic in topics]),
        "mean level": 1 + _mean([len(topic) for topic in topics]),
        "mean position among siblings": _mean([step for topic in topics for step in topic]),
        "occupied topics": len(set(topics)),
        "tokens in the largest branch": max(branches.values(), default=0),
        "pairs of one topic and document": sum(document[i] == document[j] for i, j in together),
        "pairs of one topic, two documents": sum(document[i] != document[j] for i, j in together),
        "pairs of one topic, two words": sum(words[i] != words[j] for i, j in together),
        "further levels in documents' branches": len(levels) - len({key[:2] for key in levels}),
        "tables": sum(map(len, draw.tables.values())),
        "shared tables": sum(size > 1 for sizes in draw.tables.values() for size in sizes),
        "log p(topics | sticks)": float(reference.log_assignments(documents, draw, nodes)),
        "log-likelihood": float(reference.log_seating(spec, documents, draw)),
    }


def discrete_quantities(draw: Draw) -> dict[str, float]:
    """Of a tiny corpus's topics and seating; each lies in [0, 1]."""
    topics, values = draw.topics, {}
    for i in (0, len(topics) - 1):
        values[f"P(token {i} at the root)"] = float(not topics[i])
        values[f"P(token {i} below level 2)"] = float(len(topics[i]) > 1)
        values[f"P(token {i} in the first branch)"] = float(topics[i][:1] == (0,))
    for i in range(1, len(topics)):
        values[f"P(tokens 0, {i} share a topic)"] = float(topics[0] == topics[i])
        values[f"P(tokens 0, {i} share a branch)"] = float(bool(topics[0]) and topics[0][:1] == topics[i][:1])
    sizes = [size for tables in draw.tables.values() for size in tables]
    values["P(some table is shared)"] = float(any(size > 1 for size in sizes))
    values["tables per customer"] = len(sizes) / max(sum(sizes), 1)
    return values


def continuous_quantities(spec: ModelSpec, draw: Draw) -> dict[str, float]:
    """Of the root's stick and the learned hyperparameters; each lies in [0, 1]."""
    values = {"root's nu": stick(draw.nu_gumbel[()])}
    for name in spec.learned:
        value = getattr(draw, name)[0] if name in LEVEL_HYPERPARAMETERS else getattr(draw, name)
        values[f"{name} / (1 + {name})"] = value / (1 + value)
    return values


def beta_tail(gumbel: float, first: float, second: float) -> float:
    """The probability that a Beta(first, second) stick is larger than this one."""
    if first == 1:  # in closed form, which keeps its digits where the stick rounds to 1
        return _gumbel_cdf(gumbel - math.log(second))
    return float(betaincc(first, second, stick(gumbel)))


def _gumbel_cdf(value: float) -> float:
    return math.exp(-math.exp(-max(value, -700.0)))


def _mean(values: list) -> float:
    return sum(values) / len(values) if values else 0.0
