import json
import re
from dataclasses import replace

import arviz_stats
import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_ppl.diagnostics.evidence import Evidence, draws_to_discard

TINY = [list("aabab"), list("ccdcd"), list("abcd"), list("bbad")]


def tiny_fit(**options):
    return ih.fit(TINY, **{"warmup": 20, "draws": 60, "stick_sampler": "slice", "progress": False} | options)


def says(lines, text):
    return any(text in line for line in lines)


def test_a_real_run_on_an_easy_posterior_converges():
    options = {"depth": 2, "width": 2, "chains": 2, "warmup": 20, "draws": 3000, "stick_sampler": "slice"}
    diagnosis = ih.fit([["a", "b"], ["b"]], fixed={"alpha": 1.0}, progress=False, **options).diagnose()
    assert (diagnosis.verdict, diagnosis.advice) == ("converged", [])
    assert 0 < diagnosis.acceptance.loc["sibling_swap"].min() < 1
    assert diagnosis.divergences is None


def test_the_summary_is_arviz_s(small_fit):
    summary, posterior = small_fit.diagnose().summary, small_fit.trace["posterior"].to_dataset()[["theta"]]
    expected = {
        "r_hat": arviz_stats.rhat(posterior),
        "ess_bulk": arviz_stats.ess(posterior),
        "ess_tail": arviz_stats.ess(posterior, method="tail", prob=(0.05, 0.95)),
        "mcse_mean": arviz_stats.mcse(posterior),
    }
    for column, values in expected.items():
        assert summary.loc["theta[3]", column] == pytest.approx(values["theta"].sel(level=3).item())
    assert not summary.index.str.match(r"(nu|psi|pi)\[").any()


def test_a_shifted_chain_is_named(mixed, edit):
    def shift(history):
        history["posterior/theta"][:, 2] += history["posterior/theta"][:, 2].std() / 2

    assert mixed.diagnose().verdict == "converged"
    shifted = edit(mixed, shift)
    diagnosis = shifted.diagnose()
    assert diagnosis.verdict == "not converged"
    assert "1 of" in diagnosis.reasons[0] and "theta[3]" in diagnosis.reasons[0]
    assert says(diagnosis.advice, "resume(draws=")
    assert shifted.diagnose(max_r_hat=2, min_ess=1).verdict == "converged"


def test_agreement_on_few_effective_draws_is_undetermined(mixed):
    diagnosis = mixed.diagnose(min_ess=5000)
    assert diagnosis.verdict == "undetermined"
    assert says(diagnosis.reasons, "ESS is 5000 or less")


def test_a_rising_chain_is_told_to_discard_its_early_draws(mixed, edit):
    def rise(history):
        scores = history["sample_stats/log_predictive"]
        scores += np.linspace(-10, 0, len(scores)) * scores.std()

    diagnosis = edit(mixed, rise).diagnose()
    assert diagnosis.verdict == "not converged"
    assert "discard the early draws" in diagnosis.advice[0]


def test_a_shared_drift_is_blamed_on_the_warm_up_and_only_it_is_discarded(mixed, edit):
    def start_high(history):
        history["posterior/alpha"][:90] += 5 * history["posterior/alpha"].std()

    drifted = edit(mixed, start_high, range(4))
    diagnosis = drifted.diagnose()
    assert says(diagnosis.reasons, "The warm-up was too short: alpha still drifted")
    assert "until='converged'" in diagnosis.next_step
    assert draws_to_discard(Evidence(drifted), most=200) == 100
    assert draws_to_discard(Evidence(mixed), most=200) <= 25


@pytest.mark.parametrize("repeats", [8, 20])
def test_the_advice_tells_about_how_long_a_run_is_needed(mixed, edit, repeats):
    def slow_down(history):
        history["posterior/alpha"][:] = history["posterior/alpha"].repeat(repeats)[: mixed.n_draws]

    advice = edit(mixed, slow_down, range(4)).diagnose().advice[0]
    iterations = int(re.search(r"about ([\d,]+) iterations a chain", advice)[1].replace(",", ""))
    for_the_least_ess = 400 * repeats / 4
    assert for_the_least_ess < iterations - mixed.settings.warmup < 4 * for_the_least_ess


@pytest.mark.parametrize("variable", ["root_nu", "alpha", "branch_weights", "level_tokens"])
def test_a_quantity_frozen_alike_in_all_chains_is_caught(mixed, edit, variable):
    def freeze(history):
        history[f"posterior/{variable}"][:] = mixed.chains[0].history[f"posterior/{variable}"].mean(axis=0)

    diagnosis = edit(mixed, freeze, range(4)).diagnose()
    assert diagnosis.verdict == "not converged"
    assert "frozen" in diagnosis.reasons[0] and variable in diagnosis.reasons[0]
    assert diagnosis.summary.filter(like=variable, axis=0)["ess_bulk"].isna().all()


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 1},
        {"depth": 1, "root": "unigram"},
        {"depth": 2, "width": 1},
        {"depth": 3, "width": 2, "root": "unigram", "fixed": {"alpha": 2.0, "theta": 5.0}},
        {"depth": None, "width": None, "fixed": {"alpha": 0.5, "gamma": 0.1}},
    ],
    ids=str,
)
def test_structural_constants_are_not_frozen_chains(options, resample):
    diagnosis = resample(tiny_fit(**options)).diagnose()
    assert diagnosis.verdict == "converged", diagnosis.reasons
    assert not diagnosis.summary.index.str.startswith(tuple(options.get("fixed", ["no such name"]))).any()


def test_a_model_in_which_nothing_varies_is_undetermined():
    fixed = {"alpha": 1, "gamma": 1, "a": 1, "b": 1, "discount": 0.5, "theta": 1}
    diagnosis = tiny_fit(depth=1, root="unigram", fixed=fixed).diagnose()
    assert diagnosis.verdict == "undetermined"
    assert says(diagnosis.reasons, "nothing to compare")


def test_one_chain_or_copies_of_it_are_undetermined(mixed, resample):
    single = resample(mixed, chains=1, draws=1000)
    diagnosis = single.diagnose()
    assert diagnosis.verdict == "undetermined" and "resume(chains=" in diagnosis.next_step
    assert diagnosis.summary["ess_bulk"].min() > 400 and diagnosis.summary["r_hat"].isna().all()
    copies = replace(single, chains=single.chains * 2).diagnose()
    assert copies.verdict == "undetermined" and says(copies.reasons, "the same draws")


@pytest.mark.parametrize("draws", [0, 1, 4, 49])
def test_too_few_draws_are_undetermined_whatever_the_limits(mixed, resample, edit, draws):
    fit = resample(mixed, draws=draws) if draws else edit(mixed, dict.clear)
    diagnosis = fit.diagnose(max_r_hat=100, min_ess=0.1, topic_max_r_hat=100, topic_min_ess=0.1)
    assert diagnosis.verdict == "undetermined"
    assert says(diagnosis.advice, "resume")
    assert list(diagnosis.stability.index) == list(fit.topics.index)
    assert all(
        "undetermined" in text for text in (diagnosis.brief(), str(diagnosis), diagnosis._repr_html_())
    )
    assert json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))["draws"] == draws


def test_many_short_chains_are_judged_and_not_spared(mixed, resample, edit):
    short = resample(mixed, chains=20, draws=20)
    diagnosis = edit(short, lambda history: history["posterior/alpha"].__imul__(9), range(9)).diagnose()
    assert diagnosis.verdict == "not converged" and "alpha" in diagnosis.reasons[0]


def test_draws_that_are_not_finite_are_not_converged(mixed, edit):
    diagnosis = edit(mixed, lambda history: history["posterior/gamma"].put(7, np.nan)).diagnose()
    assert diagnosis.verdict == "not converged" and "gamma" in diagnosis.reasons[0]


@pytest.mark.parametrize(
    ("diverged", "thin", "verdict"), [(2, 1, "converged"), (20, 1, "not converged"), (20, 10, "converged")]
)
def test_divergences_count_against_iterations(mixed, edit, diverged, thin, verdict):
    def add_nuts(history):
        history["sample_stats/diverging"] = (np.arange(mixed.n_draws) < diverged) / thin
        history["sample_stats/acceptance_rate"] = np.full(mixed.n_draws, 0.75)

    diagnosis = edit(
        replace(mixed, settings=replace(mixed.settings, thin=thin)), add_nuts, range(4)
    ).diagnose()
    assert (diagnosis.verdict, diagnosis.divergences) == (verdict, 4 * diverged)
    assert says(diagnosis.reasons, "NUTS diverged")
    assert diagnosis.to_dict()["acceptance"]["nuts"] == [0.75] * 4


@pytest.mark.parametrize(
    "option",
    [{"max_r_hat": 1}, {"min_ess": "400"}, {"min_similarity": 1.5}, {"topic_min_ess": np.nan}],
    ids=str,
)
def test_bad_options_are_named(small_fit, option):
    with pytest.raises(ih.InputError, match=f"^{next(iter(option))} must be a number"):
        small_fit.diagnose(**option)
