"""`ih.check` and `ihlda check` as a user meets them."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_inference.checks import failures, priors
from ihlda_inference.checks.calibration import Schedule
from ihlda_inference.checks.suite import PLAIN, THOROUGH
from ihlda_ppl import checking
from ihlda_ppl.cli import main

TINY = replace(
    PLAIN,
    prior_draws=100,
    ratio_cases=2,
    reference_draws=500,
    held_chains=50,
    chains=50,
    chain_steps=2,
    geweke_replicates=100,
    geweke_part_replicates=100,
    sbc_replicates=20,
    sbc_schedule=Schedule(draws=3, warmup=0, steps=5),
    marginal_draws=600,
)
check = partial(ih.check, depth=2, width=None, progress=False)


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    monkeypatch.setattr(checking, "PLAIN", TINY)


def test_a_whole_run_with_json_and_plots(tmp_path, capsys):
    arguments = [
        "check",
        "--depth=2",
        "--width=2",
        "--stick-sampler=slice",
        "--moves=none",
        f"--out={tmp_path}",
    ]
    assert main([*arguments, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["passed"]
    assert {row["check"] for row in printed["rows"]} == set(checking.CHECKS)
    assert sum("against NumPyro" in row["quantity"] for row in printed["rows"]) == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(checking.FILES)
    assert main(arguments) == 2
    assert "exists" in capsys.readouterr().err


def test_a_failure_sets_the_exit_status(monkeypatch, capsys):
    monkeypatch.setattr(ih.IhLDAKernel, "advance", lambda self, chain: chain)
    assert main(["check", "--width=none", "--only=movement", "--moves=none"]) == 1
    assert "FAILED" in capsys.readouterr().out


def test_a_users_moves_are_checked_alone():
    def inflate_alpha(state):
        state.head["alpha"] *= 1.5

    def idle(state):
        pass

    report = check(token_sampler=None, stick_sampler=None, moves=[inflate_alpha, idle], only="geweke")
    assert not report
    alone = [quantity.split()[0] for quantity in report.failures["quantity"] if " alone" in quantity]
    assert alone == ["inflate_alpha", "idle"]


def test_a_users_kernel_and_an_executor():
    make = partial(ih.IhLDAKernel, token_sampler="slice", moves=False)
    alone = check(kernel=make, only="sbc")
    with ThreadPoolExecutor(2) as executor:
        spec = ih.ModelSpec(2, None, priors={"theta": checking.THETA_PRIOR})
        shared = ih.check(kernel=make(spec), only="sbc", executor=executor, progress=False)
    assert alone.passed
    assert alone.evidence.ranks == shared.evidence.ranks
    assert THOROUGH.sbc_replicates >= 500


def test_a_kernel_that_is_tied_to_its_model_is_not_compared_with_nuts():
    kernel = ih.IhLDAKernel(ih.ModelSpec(2, None), moves=False)
    rows = ih.check(kernel=kernel, only=["movement", "marginal"], progress=False).table.set_index("check")
    assert rows.loc["marginal", "result"] == "shown"
    assert "function of the ModelSpec" in rows.loc["marginal", "quantity"]


def test_the_prior_checks_can_fail():
    lengths = priors.simulate_lengths(300, np.random.default_rng(0))
    assert failures(priors.length_rows({"none": lengths["cumulative"]}))
    assert not failures(priors.length_rows(lengths))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"only": "gewke"}, "only"),
        ({"only": []}, "only"),
        ({"false_alarm_rate": 0}, "false_alarm_rate"),
        ({"replicates": 3}, "replicates"),
        ({"seed": -1}, "seed"),
        ({"executor": 4}, "executor"),
        ({"kernel": 4}, "kernel"),
        ({"kernel": lambda spec: None}, "start"),
        ({"kernel": ih.IhLDAKernel, "moves": False}, "replaces"),
        ({"kernel": ih.IhLDAKernel, "only": "ratios"}, "nothing to test"),
        ({"stick_sampler": "nuts"}, "nuts"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    with pytest.raises(ih.InputError, match=cause):
        check(**arguments)
