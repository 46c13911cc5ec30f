"""Our R-hat and ESS are ArviZ's, and the limits within a chain tell mixing from its absence."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from ihlda_ppl.diagnostics.evidence import TOPIC_WITHIN_LIMITS, WITHIN_LIMITS, drifting
from ihlda_ppl.diagnostics.mixing import summarise, summarise_within


def autoregressive(shape, time, seed=0):
    """Stationary, with variance 1 and this autocorrelation time."""
    correlation = (time - 1) / (time + 1)
    shocks = np.random.default_rng(seed).normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)


def named(values):
    return {f"x[{number}]": series for number, series in enumerate(values)}


@pytest.mark.parametrize("draws", [4, 5, 7, 8, 50, 301])
def test_the_numbers_are_arviz_s(draws):
    values = np.concatenate([autoregressive((2, 3, draws), time) for time in (0.2, 1, 30, 1000)])
    values = np.concatenate([values, values.round(), 1.0 * (values > 0.5), np.exp(3 * values)])
    series = {name: each for name, each in named(values).items() if np.ptp(each)}
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = np.array(
            [
                [
                    array_stats.rhat(each),
                    array_stats.ess(each, method="bulk"),
                    array_stats.ess(each, method="tail", prob=(0.05, 0.95)),
                    array_stats.mcse(each, method="mean"),
                ]
                for each in series.values()
            ]
        )
    expected[expected > 1e6] = np.inf
    ours = summarise(series)[["r_hat", "ess_bulk", "ess_tail", "mcse_mean"]]
    np.testing.assert_allclose(ours.clip(upper=1e6), expected.clip(max=1e6), rtol=1e-8)


@pytest.mark.parametrize(("limits", "least_caught"), [(WITHIN_LIMITS, 0.95), (TOPIC_WITHIN_LIMITS, 0.5)])
def test_chains_that_mixed_pass_wherever_they_lie_and_one_that_moved_fails(limits, least_caught):
    def failing(values):
        table = summarise_within(named(values))
        return ((table["r_hat"] >= limits.r_hat) | (table["ess"] <= limits.ess)).mean()

    values = autoregressive((500, 4, 500), time=5) + 10 * np.arange(4)[:, None]  # an ESS of 100 a chain
    assert failing(values) < 0.02
    assert failing(autoregressive((500, 4, 500), time=100)) > 0.98
    values[:, 0, 250:] += 1
    assert failing(values) > least_caught


@pytest.mark.parametrize("time", [1, 10, 50])
def test_a_shared_drift_is_told_from_slow_mixing(time):
    values = autoregressive((300, 4, 300), time)
    assert len(drifting(named(values))) <= 3
    assert len(drifting(named(values + 5 * np.exp(-np.arange(300) / 100)))) >= 270
