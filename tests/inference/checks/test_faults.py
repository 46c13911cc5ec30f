"""Every planted fault is caught by a small run of the checks, and the same run passes the real sampler."""

from dataclasses import replace
from functools import cache

import numpy as np
import numpyro.distributions as dist
import pytest

from ihlda_inference.checks import failures, geweke
from ihlda_inference.checks.calibration import Schedule
from ihlda_inference.checks.ratios.moves import balance_row
from ihlda_inference.checks.subject import joint_draws
from ihlda_inference.checks.suite import PLAIN
from ihlda_inference.moves import MOVES
from ihlda_inference.moves.pairs import TreeMove
from ihlda_inference.nodes import forget_empty_nodes
from ihlda_inference.sticks.slice import slice_represented, slice_sticks
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_models import Documents, ModelSpec
from inference.checks.faults import (
    FAULTS,
    NU_BY_LEVEL,
    NU_FIXED,
    SPEC,
    TWO_LEVELS,
    Fault,
    without_proposal_ratio,
)

QUICK = replace(
    PLAIN,
    ratio_cases=3,
    reference_draws=500,
    held_chains=60,
    chains=40,
    chain_steps=4,
    geweke_replicates=200,
    geweke_part_replicates=0,
    geweke_steps=2,
    sbc_replicates=40,
    sbc_schedule=Schedule(draws=4, warmup=0, steps=6),
    program=False,
    tiny_corpus=Documents(np.array([0, 0]), np.array([0, 2]), 2),
)
DEEP = ModelSpec(3, 3, priors={"theta": dist.Gamma(2.0, 4.0), "alpha": dist.Gamma(8.0, 2.0)})
SMALL = ModelSpec(2, 3, fixed={"b": 2, "discount": 0.3, "theta": 1})  # NUTS is compiled for each fault

CAUGHT_BY = [
    ("token not removed before it is redrawn", "ratios", DEEP),
    ("every proposed host accepted", "ratios", DEEP),
    ("R dropped from the vertical concentration", "ratios", DEEP),
    ("scale s ignored in the prior", "ratios", DEEP),
    ("descendants' terms left out of a stick's update", "ratios", DEEP),
    ("posterior means in place of stick draws", "geweke", SPEC),
    ("one table per word", "enumeration", DEEP),
    ("one table per word", "sbc", SPEC),
    ("new table not passed to the parent", "geweke", SPEC),
    ("missing Jacobian", "ratios", DEEP),
    ("frozen kernel", "movement", SPEC),
    ("empty nodes forgotten after the stick step", "ratios", DEEP),
    ("NUTS: missing Jacobian", "ratios", SMALL),
    ("NUTS: gradient kept from before the sweep", "ratios", SMALL),
    ("NUTS: counts over 16 start again from 0", "ratios", SMALL),
    ("NUTS: empty nodes not forgotten", "ratios", SMALL),
    ("slice token step: a node's children left out of its right side", "ratios", DEEP),
    ("fixed nu: its node's vertical term dropped", "ratios", NU_FIXED),
    ("fixed nu: every level takes the root's", "geweke", NU_FIXED),
    ("prior of nu: the density takes the root's", "ratios", NU_BY_LEVEL),
    ("prior of nu: new nodes are drawn from the root's", "ratios", NU_BY_LEVEL),
    ("seating: a new table is no customer of the parent", "ratios", DEEP),
    ("seating: the summed sizes left out of d's density", "ratios", DEEP),
    ("seating: missing Jacobian of log θ", "ratios", DEEP),
    ("seating: sizes drawn as if d were 0", "ratios", DEEP),
    ("seating: t goes to its slice's end, not to its mirror image", "geweke", SPEC),
    ("table hopping: a token counts itself", "ratios", TWO_LEVELS),
    ("table hopping: the root weighed as one more child", "ratios", TWO_LEVELS),
]


@cache
def sound_rows(check, spec, **sampler):
    return Fault(sampler=sampler).run(spec, QUICK, [check])


@cache
def balance_draws():
    return joint_draws(SPEC, 1000, np.random.default_rng(0))


def test_every_fault_is_tried():
    assert {name for name, _, _ in CAUGHT_BY} | {"a move's proposal ratio dropped"} == set(FAULTS)


@pytest.mark.parametrize(
    "name, check, spec", CAUGHT_BY, ids=[f"{name}: {check}" for name, check, _ in CAUGHT_BY]
)
def test_fault_is_caught(name, check, spec):
    built_in = {
        step: choice for step, choice in FAULTS[name].sampler.items() if isinstance(choice, str | tuple)
    }
    assert not failures(sound_rows("geweke" if check == "movement" else check, spec, **built_in))
    assert {row.check for row in failures(FAULTS[name].run(spec, QUICK, [check]))} >= {check}


@pytest.mark.parametrize("name", [name for name, move in MOVES.items() if isinstance(move, TreeMove)])
def test_a_move_without_its_proposal_ratio_is_caught(name):
    def rows(move):
        return [balance_row(SPEC, move, balance_draws(), np.random.default_rng(1))]

    assert failures(rows(without_proposal_ratio(MOVES[name])))
    assert not failures(rows(MOVES[name]))


def test_forgetting_late_biases_an_unbounded_tree():
    def kernel(*stick_steps):
        def iterate(state):
            for step in [gibbs_step] * 20 + list(stick_steps):  # many sweeps leave many empty nodes
                step(state)

        return iterate

    spec = ModelSpec(None, None, fixed={"a": 1, "b": 1, "discount": 0.1, "theta": 1})
    settings = {"replicates": 300, "steps": 8, "lengths": (1,)}
    assert failures(geweke(kernel(slice_represented, forget_empty_nodes), spec, **settings))
    assert not failures(geweke(kernel(slice_sticks), spec, **settings))
