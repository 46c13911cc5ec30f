"""The kernel agrees with NumPyro's NUTS on the marginal program, and a faulty kernel does not."""

import pytest

from ihlda_inference.checks import compare_with_nuts, failures, nuts_reference
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_models import ModelSpec

# Below the root, a·R, b·φ̃ and θ·H are often under 0.01.
SPEC = ModelSpec(
    3, 2, fixed={"alpha": 1, "gamma": 0.5, "a": 1, "b": 0.5, "discount": 0, "theta": [2, 1, 0.5]}
)


def sweep_with_theta_doubled(state):
    state.levels["theta"] *= 2
    refresh_tree(state)
    gibbs_step(state)
    state.levels["theta"] /= 2
    refresh_tree(state)


@pytest.fixture(scope="module")
def reference():
    return nuts_reference(SPEC, draws=1500)


def rows(reference, token_sampler):
    return compare_with_nuts(
        IhLDAKernel(SPEC, token_sampler=token_sampler, stick_sampler="slice", moves=False), reference
    )


def test_the_kernel_agrees_with_nuts_at_small_concentrations(reference):
    assert reference.diverging.mean() < 0.01
    assert failures(rows(reference, "gibbs")) == []


def test_a_sweep_with_the_wrong_theta_fails(reference):
    assert any("tables" in row.quantity for row in failures(rows(reference, sweep_with_theta_doubled)))
