from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from ihlda_inference.convert import draw_from_state, state_from_draw
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_models import Documents, ModelSpec, Simulator, reference
from ihlda_models.hyperparameters import SETTABLE

DOCUMENTS = Documents(np.arange(30) % 7, np.array([0, 12, 13, 30]), 7)


@pytest.mark.parametrize("token_sampler", ["gibbs", "slice"])
@pytest.mark.parametrize("names", [("a", "b", "theta"), ("alpha", "gamma")])
def test_the_corners_of_the_stated_ranges_can_be_sampled(names, token_sampler):
    for values in product(*((SETTABLE[name].least, SETTABLE[name].most) for name in names)):
        spec = ModelSpec(3, 2, fixed=dict(zip(names, values, strict=True)))
        kernel = IhLDAKernel(
            spec, DOCUMENTS, token_sampler=token_sampler, stick_sampler="slice", init="random"
        )
        chain = kernel.first_state(np.random.SeedSequence(0))
        for _ in range(10):
            chain = kernel.advance(chain)
        assert reference.impossibility(spec, DOCUMENTS, draw_from_state(chain.latent)) is None


def test_learned_values_beyond_them_do_not_hang_the_sweep():
    spec = ModelSpec(3, 2, fixed={"alpha": 5, "theta": 1e30})
    documents, draw = Simulator(spec, 0).joint([1, 5] * 20, 3)
    state = state_from_draw(spec, documents, replace(draw, a=1e30, b=1e-30))
    for _ in range(20):
        state = apply_step(state, gibbs_step)[0]
    with pytest.raises(FloatingPointError, match="a or b"):
        gibbs_step(state_from_draw(spec, documents, replace(draw, a=1e-300, b=1e-300)))
