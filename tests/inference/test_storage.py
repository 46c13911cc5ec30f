import numpy as np

from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.snapshot import take_snapshot
from ihlda_inference.storage import copy_state
from ihlda_models import ModelSpec, Simulator


def simulated(spec, seed=0):
    return Simulator(spec, np.random.default_rng(seed)).joint([30] * 20, 40)[0]


def test_room_never_changes_the_draws():
    spec = ModelSpec(None, None, fixed={"alpha": 6, "gamma": 20, "theta": 2})
    kernel = IhLDAKernel(spec, simulated(spec), init="random")
    tight = kernel.first_state(np.random.SeedSequence(0))
    start, roomy = tight.latent, tight.latent
    for name in ("nodes", "levels", "cells", "sizes", "journal") * 6:
        roomy = copy_state(roomy, doubled=name)
    roomy = tight._replace(latent=roomy)
    for _ in range(60):
        tight, roomy = kernel.advance(tight), kernel.advance(roomy)
    assert all(len(getattr(tight.latent, name)) > len(getattr(start, name)) for name in ("nodes", "levels"))
    for found, expected in zip(take_snapshot(tight.latent), take_snapshot(roomy.latent), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_large_truncated_tree_costs_what_it_occupies():
    spec = ModelSpec(6, 10)
    kernel = IhLDAKernel(spec, simulated(spec), init="random")
    chain = kernel.first_state(np.random.SeedSequence(0))
    for _ in range(20):
        chain = kernel.advance(chain)
    assert kernel.stick_sampler == "slice"
    assert len(chain.latent.nodes) < spec.tree.size / 100
