import math

import pytest

from ihlda_inference.density import log_rising


@pytest.mark.parametrize("x", [1e-200, 1e-3, 1.0, 13.9, 1e9])
@pytest.mark.parametrize("step", [0.0, 1e-12, 0.4, 1.0])
def test_log_rising_keeps_its_digits(x, step):
    for n in (0, 1, 4, 5, 30, 2000):
        exact = math.fsum(math.log(x + i * step) for i in range(n))
        assert log_rising(x, n, step) == pytest.approx(exact, rel=1e-13, abs=1e-12)
