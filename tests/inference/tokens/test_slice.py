import math

import numpy as np
import pytest
from scipy import stats

from ihlda_inference.convert import draw_from_state, state_from_draw
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens.slice import slice_sweep
from ihlda_models import Documents, Draw, ModelSpec


@pytest.mark.parametrize("start", [(1,), (2,)])
def test_slice_sampler_resolves_topics_narrower_than_a_float(start):
    """Two topics of mass 1e-20 and 3e-20 lie side by side at ¾, and only they can explain the first token."""
    spec = ModelSpec(2, 4, root="unigram")
    documents = Documents(np.array([0]), np.array([0, 1]), 2, unigram=np.array([1e-60, 1.0]))
    half, children = -math.log(math.log(2)), [(0,), (1,), (2,), (3,)]
    draw = Draw(
        *(1.0, 1.0, 1.0, 1.0, [0.0, 0.0], [1.0, 1.0]),
        nu_gumbel={(): half} | dict.fromkeys(children, -math.inf),
        psi_gumbel=dict(
            zip(
                [(), *children],
                [-math.inf, half, -math.log(4e-20), -math.log(12e-20), -math.inf],
                strict=True,
            )
        ),
        topics=[start],
        # One more customer in each keeps the word there when the token is away.
        tables={((1,), 0): [1], ((2,), 0): [1]} | {(start, 0): [2]},
    )
    ends = []
    for seed in range(150):
        state = state_from_draw(spec, documents, draw, seed)
        for _ in range(25):
            state = apply_step(state, slice_sweep)[0]
        ends += draw_from_state(state).topics
    assert set(ends) == {(1,), (2,)}
    assert stats.binomtest(ends.count((2,)), len(ends), 0.75).pvalue > 0.001
