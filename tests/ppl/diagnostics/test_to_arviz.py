from dataclasses import replace

import arviz_plots
import arviz_stats
import numpy as np
import numpyro.distributions as dist
import pytest
import xarray as xr
from matplotlib import pyplot
from scipy import stats

import ihlda_ppl as ih
from ihlda_ppl.diagnostics import to_arviz

ADDED = ["prior", "log_prior", "prior_predictive", "posterior_predictive"]
QUICK = {"chains": 2, "warmup": 30, "draws": 40, "stick_sampler": "slice", "progress": False}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def fitted(corpus):
    priors = {"nu": dist.Beta(4, 6), "theta": [dist.Gamma(2, 0.1), dist.LogNormal(1, 0.5)]}
    return ih.fit(corpus, depth=2, width=2, priors=priors, **QUICK)


@pytest.fixture(scope="module")
def data(fitted):
    return fitted.to_arviz(ADDED)


def test_ranks_can_be_plotted_although_the_trace_has_a_constant(fitted, data):
    assert np.ptp(fitted.trace["posterior"]["depth_reached"].values) == 0
    assert data["sample_stats"]["depth_reached"].equals(fitted.trace["posterior"]["depth_reached"])
    arviz_plots.plot_rank(data, backend="none")
    arviz_plots.plot_prior_posterior(data, backend="none")
    assert np.isfinite(arviz_stats.rhat(data).to_dataset().to_dataarray()).all()


def test_the_prior_has_the_laws_that_were_asked_for(data):
    prior = data["prior"].to_dataset().isel(chain=0)
    assert set(prior) == set(data["posterior"].data_vars)
    laws = [
        (prior["root_nu"], stats.beta(4, 6)),
        (prior["theta"].sel(level=1), stats.gamma(2, scale=10)),
        (prior["theta"].sel(level=2), stats.lognorm(0.5, scale=np.e)),
        (-prior["gamma"] * np.log1p(-prior["psi"].squeeze()), stats.expon()),  # ψ̃ ~ Beta(1, γ)
    ]
    for values, law in laws:
        assert stats.kstest(values, law.cdf).pvalue > 1e-4
    assert stats.kstest(prior["root_nu"], stats.beta(6, 4).cdf).pvalue < 1e-4


def test_log_prior_is_scipys_and_serves_power_scaling_without_a_likelihood(data):
    posterior, found = data["posterior"], data["log_prior"]
    assert set(found.data_vars) == {"gamma", "a", "b", "discount", "theta", "nu"}
    np.testing.assert_allclose(found["nu"], stats.beta(4, 6).logpdf(posterior["nu"]), atol=1e-5)
    np.testing.assert_allclose(found["gamma"], stats.gamma(2, scale=4).logpdf(posterior["gamma"]))
    deeper = stats.lognorm(0.5, scale=np.e).logpdf(posterior["theta"].sel(level=2))
    np.testing.assert_allclose(found["theta"].sel(level=2), deeper)
    assert arviz_stats.psense(data, var_names="gamma", group="prior")["gamma"] > 0


def test_replicated_words_follow_each_documents_predictions(fitted, data):
    words, corpus = data["posterior_predictive"]["words"], fitted.corpus
    assert set(words["draw"].values) <= set(data["posterior"]["draw"].values)
    np.testing.assert_array_equal(data["observed_data"]["words"], corpus.words)
    replicates = np.split(words.values.reshape(-1, corpus.n_tokens), corpus.offsets[1:-1], axis=1)
    counts = np.array([np.bincount(each.ravel(), minlength=len(corpus.vocabulary)) for each in replicates])

    def p_value(probabilities):
        expected = probabilities * counts.sum(axis=1, keepdims=True)
        return stats.chi2(counts.size - len(counts)).sf(np.sum((counts - expected) ** 2 / expected))

    predicted = fitted.word_probabilities().to_numpy()
    assert p_value(np.roll(predicted, 1, axis=0)) < 1e-4 < p_value(predicted)


def test_distinct_words_are_counted_by_document(fitted, data):
    counted = [len(set(fitted.corpus.tokens(j))) for j in range(len(fitted.corpus))]
    assert data["observed_data"]["distinct_words"].values.tolist() == counted


def test_replicates_of_one_fixed_topic_have_the_distinct_words_of_independent_tokens(corpus):
    single = ih.fit(corpus, depth=1, root="unigram", **QUICK)
    data = single.to_arviz(["prior_predictive", "posterior_predictive"])
    expected = np.sum(1 - (1 - np.bincount(corpus.words) / corpus.n_tokens) ** len(corpus.tokens(0)))
    for group in ("prior_predictive", "posterior_predictive"):
        found = data[group]["distinct_words"].values.ravel()
        assert abs(found.mean() - expected) < 4.5 * stats.sem(found)


def test_a_seed_decides_each_group_alone_and_the_groups_can_be_saved(fitted, data, tmp_path):
    data.to_netcdf(tmp_path / "data.nc", engine="h5netcdf")
    with xr.open_datatree(tmp_path / "data.nc", engine="h5netcdf") as saved:
        again, other = (fitted.to_arviz("posterior_predictive", seed=seed) for seed in (0, 1))
        assert again["posterior_predictive"]["words"].equals(saved["posterior_predictive"]["words"])
        assert not other["posterior_predictive"]["words"].equals(saved["posterior_predictive"]["words"])


def test_a_large_corpus_gets_fewer_replicates(fitted, monkeypatch):
    monkeypatch.setattr(to_arviz, "MOST_WORDS", 6 * fitted.corpus.n_tokens)
    words = fitted.to_arviz("posterior_predictive")["posterior_predictive"]["words"]
    assert words.shape[:2] == (2, 3) and words["draw"][-1] == fitted.n_draws - 1


@pytest.mark.parametrize(
    "options",
    [{"depth": None, "width": None}, {"depth": 2, "width": 2, "fixed": {"nu": 0.4}, "root": "unigram"}],
    ids=["unbounded", "fixed"],
)
def test_other_trees_have_every_group_and_no_constant(corpus, options, monkeypatch):
    monkeypatch.setattr(to_arviz, "PRIOR_DRAWS", 30)
    monkeypatch.setattr(to_arviz, "REPLICATES", 4)
    data = ih.fit(corpus, **options, **QUICK).to_arviz(ADDED)
    assert set(ADDED) < set(data.children)
    for name, variable in data["posterior"].data_vars.items():
        assert (variable.std(["chain", "draw"]) > 1e-14).all(), name
        assert data["prior"][name].shape[2:] == variable.shape[2:]
    arviz_plots.plot_rank(data, backend="none")


@pytest.mark.parametrize(
    "change, groups, message",
    [
        ({}, ["priors"], "each of groups must be one of prior, log_prior"),
        ({}, ["log_likelihood"], "fit with log_likelihood=True"),
        ({"model": ih.collapsed_model}, ["prior"], "model= has a prior"),
        ({"unsaved": ("model",)}, "log_prior", "model= has a prior"),
        ({"unsaved_priors": ("a",)}, ["prior_predictive"], "was not saved"),
    ],
)
def test_a_group_that_the_run_cannot_give_is_refused(fitted, change, groups, message):
    with pytest.raises(ih.InputError, match=message):
        replace(fitted, **change).to_arviz(groups)
