import math

import numpy as np
import pytest
from scipy import stats

from ihlda_inference.readout.stable import draw_tilted_stable
from ihlda_inference.stream import new_stream


@pytest.mark.parametrize("d, mass", [(0.02, 40.0), (0.5, 0.3), (0.95, 5.0)])
def test_tilted_stable_variables_have_their_laplace_transform(d, mass):
    values = np.exp(-np.exp(draw_tilted_stable(new_stream(0), d, np.full(4000, math.log(mass)))))

    def z(mass):
        return abs(values.mean() - math.exp(-mass * (2**d - 1))) / stats.sem(values)

    assert z(mass) < 4 < z(1.25 * mass)
