"""Acceptance rates come from counts of proposals, and from the old rates where a run has no counts."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ihlda_ppl as ih
from ihlda_inference import moves
from ihlda_ppl.diagnostics.quantities import acceptance_rates

QUICK = {"width": 2, "warmup": 0, "chains": 1, "stick_sampler": "slice", "progress": False}


def test_a_rate_weighs_each_proposal_once():
    stats = {
        "proposed_swap": [[9, 0, 0, 1], [0, 0, 0, 0]],
        "accepted_swap": [[0, 0, 0, 1], [0, 0, 0, 0]],
        "accept_swap": [[0, 0, 0, 1], [1, 1, 1, 1]],
    }
    dataset = xr.Dataset(
        {name: (("chain", "draw"), np.array(values, float)) for name, values in stats.items()}
    )
    rates = acceptance_rates(xr.DataTree.from_dict({"sample_stats": dataset}), 2)
    np.testing.assert_array_equal(rates.loc["swap"], [0.1, np.nan])


def test_a_move_that_is_not_due_proposes_nothing_and_thinning_adds_up(small_corpus, monkeypatch):
    monkeypatch.setattr(moves, "SMALL_CORPUS", small_corpus.n_tokens // 2)  # a period of four iterations
    named = ["subtree_exchange", "sibling_swap"]
    every, thinned = (
        ih.fit(small_corpus, moves=named, draws=12 // thin, thin=thin, **QUICK).trace.sample_stats
        for thin in (1, 3)
    )
    assert every["proposed_subtree_exchange"][0].values.tolist() == [3, 0, 0, 0] * 3
    for name in ("proposed_subtree_exchange", "proposed_sibling_swap", "accepted_sibling_swap"):
        np.testing.assert_array_equal(thinned[name][0], every[name].values.reshape(4, 3).sum(axis=1))
    rates = thinned["accepted_sibling_swap"] / thinned["proposed_sibling_swap"]
    np.testing.assert_allclose(thinned["accept_sibling_swap"], rates)


def test_a_step_of_one_s_own_may_return_a_mapping_or_nothing(small_corpus):
    fit = ih.fit(
        small_corpus, moves=[lambda state: {"accept_mine": 0.25}, lambda state: None], draws=3, **QUICK
    )
    assert acceptance_rates(fit.trace, 1).to_dict() == {0: {"mine": 0.25}}


def test_a_run_without_counts_is_diagnosed_and_resumed(tmp_path):
    old = ih.load(shutil.copytree(Path(__file__).parents[1] / "saving/run-version-1", tmp_path / "run"))
    assert "proposed_sibling_swap" not in old.trace.sample_stats
    resumed = old.resume(draws=3, progress=False)
    assert resumed.trace.sample_stats["proposed_sibling_swap"].count() == 3 * len(old.chains)
    for fit in (old, resumed):
        expected = fit.trace.sample_stats["accept_sibling_swap"].mean("draw").values
        assert fit.diagnose().acceptance.loc["sibling_swap"].values == pytest.approx(expected)
