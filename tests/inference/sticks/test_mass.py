from dataclasses import replace

import numpy as np

from ihlda_inference.convert import state_from_draw
from ihlda_inference.density import count_documents, count_tables
from ihlda_inference.sticks.nuts import hyperparameter_curvatures
from ihlda_models import ModelSpec, Simulator


def test_the_mass_of_a_discount_does_not_hang_on_a_stale_reference():
    """Taken at d = 0.001 when the tables say 0.2, the curvature would be thousands of times too small."""
    spec = ModelSpec(1, fixed={"discount": 0.2, "theta": 20})
    documents, draw = Simulator(spec, np.random.default_rng(0)).joint([3000], 5000)
    curvatures = []
    for reference in (0.001, 0.2):
        state = state_from_draw(spec, documents, replace(draw, discount=[reference]))
        curvatures.append(
            hyperparameter_curvatures(state, count_documents(state), count_tables(state)).discount[0]
        )
    assert 0.5 < curvatures[0] / curvatures[1] < 2
