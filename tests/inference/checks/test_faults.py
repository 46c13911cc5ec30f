"""Every planted fault is caught by a small run of the checks, and the same run passes the real sampler."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from ihlda_inference.checks import failures, geweke
from ihlda_inference.checks.calibration import Schedule
from ihlda_inference.checks.ratios.moves import balance_row
from ihlda_inference.checks.subject import joint_draws
from ihlda_inference.checks.suite import PLAIN
from ihlda_inference.moves import TREE_MOVES
from ihlda_inference.moves.pairs import TreeMove
from ihlda_inference.nodes import forget_empty_nodes
from ihlda_inference.sticks.slice import slice_represented, slice_sticks
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_models import Documents, ModelSpec
from inference.checks.faults import (
    FAULTS,
    SPEC,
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


@cache
def sound_rows(check, spec, **sampler):
    return Fault("none", spec=spec, sampler=sampler).rows(QUICK, check)


@cache
def balance_draws():
    return joint_draws(SPEC, 1000, np.random.default_rng(0))


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: f"{fault.name}: {fault.caught_by}")
def test_fault_is_caught(fault):
    check = fault.caught_by
    built_in = {step: choice for step, choice in fault.sampler.items() if isinstance(choice, str | tuple)}
    assert check in {row.check for row in failures(fault.rows(QUICK, check))}
    # Afterwards, which also shows that the fault is gone.
    assert not failures(sound_rows("geweke" if check == "movement" else check, fault.spec, **built_in))


@pytest.mark.parametrize("name", [name for name, move in TREE_MOVES.items() if isinstance(move, TreeMove)])
def test_a_move_without_its_proposal_ratio_is_caught(name):
    def rows(move):
        return [balance_row(SPEC, move, balance_draws(), np.random.default_rng(1))]

    assert failures(rows(without_proposal_ratio(TREE_MOVES[name])))
    assert not failures(rows(TREE_MOVES[name]))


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
