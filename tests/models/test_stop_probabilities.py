"""`nu`, `discount` and `theta` by level, against SciPy's distributions."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from scipy import stats

from ihlda_models import InputError, ModelSpec, Simulator, reference
from ihlda_models.generative import assignment_model
from ihlda_models.sites import quick_jit

PRIORS = {
    "nu": [dist.BetaProportion(0.4, 100.0), dist.Beta(0.3, 2.0)],
    "theta": [dist.Gamma(2.0, 1.0), dist.Uniform(5.0, 6.0), dist.Exponential(4.0)],
}
LAWS = [stats.beta(40, 60), stats.beta(0.3, 2), stats.gamma(2), stats.uniform(5, 1), stats.expon(scale=0.25)]
SIZE, FALSE_ALARM_RATE = 1000, 0.001


def simulated(spec):
    """[draw, variable] ν̃ of levels 1 and 2, then θ of levels 1 to 3."""
    simulator = Simulator(spec, 0)
    draws = [simulator.extended(simulator.root(), [(0, 0)]) for _ in range(SIZE)]
    return np.array(
        [
            [*np.exp([reference.base_tree(draw)[path].nu for path in ((), (0,))]), *draw.theta]
            for draw in draws
        ]
    )


def from_the_program(spec):
    def once(key):
        trace = handlers.trace(handlers.seed(assignment_model, key)).get_trace(spec, [1])
        return trace["nu"]["value"][:2], trace["theta"]["value"]

    with jax.enable_x64(True):
        return np.hstack(quick_jit(jax.vmap(once))(jax.random.split(jax.random.key(0), SIZE)))


@pytest.mark.parametrize("source", [simulated, from_the_program])
def test_each_level_follows_its_own_prior(source):
    columns = source(ModelSpec(3, 1, priors=PRIORS)).T
    p_values = [stats.kstest(column, law.cdf).pvalue for column, law in zip(columns, LAWS, strict=True)]
    assert min(p_values) > FALSE_ALARM_RATE / len(LAWS)
    assert stats.kstest(columns[1], LAWS[0].cdf).pvalue < 1e-9


@pytest.mark.parametrize("source", [simulated, from_the_program])
def test_each_level_keeps_its_fixed_value(source):
    values = source(ModelSpec(3, 1, fixed={"nu": [0.4, 0.1], "theta": [3, 2, 1]}))
    np.testing.assert_allclose(values, np.tile([0.4, 0.1, 3, 2, 1], (SIZE, 1)), rtol=1e-12)


def test_the_last_entry_holds_for_all_deeper_levels_of_an_unbounded_tree():
    simulator = Simulator(ModelSpec(None, None, fixed={"nu": [0.4, 0.1], "theta": [3, 2]}), 0)
    draw = simulator.extended(simulator.root(), [(0, 0, 0)])
    assert np.exp([node.nu for node in reference.base_tree(draw).values()]) == pytest.approx(
        [0.4, 0.1, 0.1, 0.1]
    )
    assert draw.theta == [3, 2, 2, 2]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"fixed": {"nu": [0.4, 0.4, 1]}}, "give one, or 2, one per level above the deepest"),
        ({"fixed": {"nu": []}, "depth": None}, "1 to 100 entries"),
        ({"fixed": {"nu": 1}}, "at least 1e-06 and below 1"),
        ({"fixed": {"nu": [0.4, None]}}, "must be a number"),
        ({"fixed": {"nu": 0.4, "alpha": 1}}, "alpha only sets the default prior of nu"),
        ({"fixed": {"nu": 0.4}, "priors": {"nu": dist.Beta(1, 1)}}, "both fixed"),
        ({"priors": {"nu": dist.Uniform(0, 1)}}, "must be a Beta"),
        ({"priors": {"nu": dist.Beta(1e-9, 1)}}, "between 0.01 and 1,000,000"),
        ({"priors": {"nu": dist.Beta(np.ones(2), 1)}}, "or a list with one for each level"),
        ({"priors": {"theta": [dist.Gamma(2, 1)] * 2}}, "theta has 2 values but depth=3"),
        ({"priors": {"discount": [dist.Beta(1, 1)] * 2 + [dist.Gamma(2, 1)]}}, "not between 0 and 1"),
        ({"priors": {"a": [dist.Gamma(2, 1)] * 3}}, "must be a NumPyro distribution"),
        ({"fixed": {"theta": 10**400}}, "fixed theta must be positive and finite"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        ModelSpec(**arguments)
