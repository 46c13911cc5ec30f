"""The collapsed program, the reference density and the enumeration agree to rounding error."""

import math
from dataclasses import replace
from itertools import product

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density

from ihlda_models import Documents, ModelSpec, Simulator, collapsed_model, counts_from_draw, reference
from ihlda_models.collapsed import log_rising_tail
from ihlda_models.enumeration import enumerate_given_sticks, partitions
from ihlda_models.forward import pruned
from ihlda_models.sites import quick_jit, sites_from_draw


@pytest.mark.parametrize(
    "spec",
    [
        ModelSpec(4, (3, 1, 2), priors={"theta": dist.Gamma(2.0, 1.0)}),
        ModelSpec(4, 2, "parent", "unigram", fixed={"discount": 0.0, "a": 1e-3}),
        ModelSpec(3, 3, "none", fixed={"theta": (1.0, 2.0, 1e6)}),
        ModelSpec(1),
        ModelSpec(4, 2, fixed={"nu": [0.1, 0.5, 0.9]}),
        ModelSpec(
            3,
            2,
            priors={
                "nu": [dist.Beta(0.5, 3.0), dist.BetaProportion(0.4, 100.0)],
                "theta": [dist.Gamma(2.0, 1.0), dist.Uniform(1.0, 2.0), dist.Weibull(1.0, 2.0)],
            },
        ),
    ],
)
def test_collapsed_program_equals_reference(spec):
    simulator = Simulator(spec, 0)
    program = quick_jit(lambda counts, sites: log_density(collapsed_model, (spec, counts), {}, sites)[0])
    gaps = []
    for _ in range(20):
        documents, draw = simulator.joint([25, 0, 1, 12], 4)
        draw = simulator.extended(draw, spec.tree.paths)
        with jax.enable_x64(True):
            found = float(program(counts_from_draw(spec, documents, draw), sites_from_draw(spec, draw)))
        found += reference.log_root_base(spec, documents, draw)
        gaps.append(found - reference.log_joint(spec, documents, draw))
    assert np.ptp(gaps) < 1e-8
    assert abs(gaps[0]) < 1e-4  # NumPyro's Beta keeps its normalising constant in float32


@pytest.mark.parametrize("root", ["learned", "unigram"])
def test_enumerated_probabilities_of_all_corpora_sum_to_one(root):
    spec = ModelSpec(3, (2, 1), root=root, priors={"theta": dist.Gamma(2.0, 1.0)})
    simulator = Simulator(spec, 1)
    draw = simulator.extended(simulator.root(), spec.tree.paths)
    corpora = [
        Documents(np.array(words), np.array([0, 2, 3]), 2, np.array([0.3, 0.7]))
        for words in product(range(2), repeat=3)
    ]
    assert sum(enumerate_given_sticks(spec, each, draw).weights.sum() for each in corpora) == pytest.approx(1)


def test_partitions_count_the_bell_numbers():
    assert [sum(ways for _, ways in partitions(n)) for n in range(7)] == [1, 1, 2, 5, 15, 52, 203]


def test_rising_factorial_keeps_its_digits():
    cases = list(product([1e-300, 0.3, 200.0, 1e12], [0, 1, 2, 9, 10, 3000], [0.0, 1e-9, 0.4, 1.0]))
    x, n, step = map(np.array, zip(*cases, strict=True))
    with jax.enable_x64(True):
        found = np.asarray(log_rising_tail(x, n, step))
    expected = [math.fsum(math.log(x + i * step) for i in range(1, n)) for x, n, step in cases]
    usable = (x > 1e-300) | (step > 0)  # the product of eight such factors underflows
    np.testing.assert_allclose(found[usable], np.array(expected)[usable], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("depth, width", [(None, None), (None, 2), (3, (None, 2)), (1, 1)])
def test_simulated_draws_are_possible_and_minimal(depth, width):
    spec = ModelSpec(depth, width)
    simulator = Simulator(spec, 2)
    for _ in range(50):
        documents, draw = simulator.joint([4, 3], 3)
        assert reference.impossibility(spec, documents, draw) is None
        assert pruned(spec, draw) == draw
        assert math.isfinite(reference.log_joint(spec, documents, draw))


def test_impossible_draws_are_named():
    spec = ModelSpec(2, 2, fixed={"a": 1.0})
    documents, draw = Simulator(spec, 0).joint([4], 2)
    for change, reason in [
        ({"tables": {}}, "customers"),
        ({"a": 2.0}, "fixed a"),
        ({"gamma": math.nan}, "concentration"),
        ({"topics": [(5,)] * 4}, "no topic"),
        ({"nu_gumbel": {**draw.nu_gumbel, (): math.inf}}, "stick"),
    ]:
        assert reason in reference.impossibility(spec, documents, replace(draw, **change))
