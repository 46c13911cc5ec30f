"""Stop probabilities and priors by level, from the arguments to a saved run and its diagnosis."""

import json

import numpy as np
import numpyro.distributions as dist
import pytest

import ihlda_ppl as ih
from ihlda_ppl.cli.flags import ModelFlags
from ihlda_ppl.diagnostics.quantities import frozen_quantities, label_free
from ihlda_ppl.simulation import Simulation

QUICK = {"width": 2, "warmup": 10, "stick_sampler": "slice", "moves": ["subtree_exchange"], "progress": False}
PRIORS = {
    "nu": [dist.BetaProportion(0.4, 100.0), dist.Beta(3.0, 7.0)],
    "theta": [dist.Gamma(2.0, 1.0), dist.Uniform(5.0, 6.0), dist.Gamma(2.0, 0.1)],
}


@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize(
    "model", [{"fixed": {"nu": [0.4, 0.3]}}, {"priors": PRIORS}], ids=["fixed", "priors"]
)
def test_a_run_is_saved_and_resumes_as_one(small_corpus, tmp_path, model, depth):
    whole = ih.fit(small_corpus, depth=depth, draws=6, **model, **QUICK)
    ih.fit(small_corpus, depth=depth, draws=2, out=tmp_path / "run", **model, **QUICK)
    resumed = ih.load(tmp_path / "run").resume(draws=4, progress=False)
    assert resumed.trace.posterior.equals(whole.trace.posterior)
    assert json.dumps(resumed.describe()["priors"]) == json.dumps(whole.describe()["priors"])
    assert "alpha" not in whole.trace.posterior
    if "priors" in model:
        assert whole.describe()["priors"]["nu"][0] == {
            "family": "Beta",
            "concentration1": 40,
            "concentration0": 60,
        }
        assert np.all(abs(whole.trace.posterior["theta"].sel(level=2) - 5.5) < 0.5)


def test_a_fixed_nu_is_held_and_is_no_frozen_chain(small_corpus):
    fit = ih.fit(small_corpus, fixed={"nu": [0.4, 0.3]}, draws=60, **QUICK)
    np.testing.assert_allclose(fit.topics["nu"], fit.topics["level"].map({1: 0.4, 2: 0.3, 3: 1}))
    series = label_free(fit.trace)
    assert frozen_quantities(fit.spec, series, 0) == []
    assert "root_nu" in frozen_quantities(ih.ModelSpec(width=2), series, 0)
    diagnosis = fit.diagnose()
    assert not any(
        word in reason for reason in diagnosis.reasons for word in ("root_nu", "level_mass", "nu[")
    )


@pytest.mark.parametrize(
    "model", [{"fixed": {"nu": [0.4, 0.3]}}, {"priors": PRIORS}], ids=["fixed", "priors"]
)
def test_a_simulation_is_saved_without_an_alpha(tmp_path, model):
    simulation = ih.simulate(5, 20, 10, **model)
    simulation.save(tmp_path / "sim")
    assert Simulation.load(tmp_path / "sim").hyperparameters == simulation.hyperparameters
    assert "alpha" not in simulation.hyperparameters


def test_the_flags_take_lists():
    flags = {
        "depth": "3",
        "width": "2",
        "scaling": "none",
        "root": "learned",
        "fixed": ["discount=[0.1, 0.2, 0.3]"],
    }
    keywords = ModelFlags(**flags, priors=["nu=BetaProportion(0.4, 100), Beta(3,7)"]).keywords()
    assert keywords["fixed"] == {"discount": [0.1, 0.2, 0.3]}
    assert [(prior.concentration1, prior.concentration0) for prior in keywords["priors"]["nu"]] == [
        (40, 60),
        (3, 7),
    ]
    with pytest.raises(ih.InputError, match="--priors takes"):
        ModelFlags(**flags, priors=["nu=Beta(1,2),"]).keywords()
