"""A run that is stopped and resumed draws what an unbroken one does."""

import subprocess
import sys

import numpyro
import numpyro.distributions as dist
import pytest

import ihlda_ppl as ih
from ihlda_inference.kernel import Kernel
from ihlda_ppl.saving.writer import RunWriter
from ppl.support import UNBOUNDED, assert_same_draws, quick_fit, refusal

NUTS = {"stick_sampler": "nuts"}
# The arguments, and the iteration at which Ctrl-C comes. Without one, 7 draws are planned and finished.
CASES = {
    "truncated": ({"keep_assignments": True, "log_likelihood": True, "holdout": 0.2}, None),
    "unbounded": (UNBOUNDED | {"token_sampler": "slice", "keep_assignments": True}, None),
    "nuts": (NUTS, None),
    "thinned": ({"thin": 3}, None),
    "between two thinned draws": ({"thin": 3}, 13),
    "before the first iteration": ({"chains": 1}, 0),
    "in warm-up": (UNBOUNDED, 5),
    "in warm-up with nuts": (NUTS, 5),
    "from a random start": ({"warmup": 40, "init": "random"}, 6),
}
RESUME = """
import sys, pathlib, ihlda_ppl as ih
for run in pathlib.Path(sys.argv[1]).iterdir():
    ih.load(run).resume(12, out=run, force=True, progress=False)
"""


def test_7_draws_and_12_in_a_new_process_equal_19(corpus, stopped_at, tmp_path):
    for name, (arguments, stop) in CASES.items():
        if stop is None:
            quick_fit(corpus, draws=7, out=tmp_path / name, **arguments)
        else:
            with stopped_at(stop), pytest.raises(KeyboardInterrupt):
                quick_fit(corpus, draws=7, out=tmp_path / name, **{"chains": 1} | arguments)
            assert [chain.state.iteration for chain in ih.load(tmp_path / name).chains] == [stop]
    subprocess.run([sys.executable, "-c", RESUME, tmp_path], check=True, timeout=600)
    for name, (arguments, _) in CASES.items():
        resumed = ih.load(tmp_path / name)
        assert resumed.n_draws == 19, name
        assert_same_draws(resumed, quick_fit(corpus, draws=19, **{"chains": len(resumed.chains)} | arguments))


def test_resume_leaves_the_shorter_fit_as_it_was(corpus, short_fit):
    fit = quick_fit(corpus)
    assert fit.resume(3, progress=False).n_draws == 9
    assert_same_draws(fit, short_fit)
    assert_same_draws(fit.resume(progress=False), short_fit)


def test_a_fault_in_a_chain_is_raised_with_the_run_saved(corpus, stopped_at, tmp_path):
    with stopped_at(10, ZeroDivisionError), pytest.raises(ZeroDivisionError):
        quick_fit(corpus, chains=1, out=tmp_path)
    assert ih.load(tmp_path).n_draws == 2


def test_a_run_stopped_in_warm_up_can_be_read(corpus_file, stopped_at, ihlda):
    with stopped_at(3):
        status, _, err = ihlda(
            "fit", corpus_file, "--out", "my run", "--chains", 1, "--stick-sampler", "slice"
        )
    assert status == 130 and "`ihlda resume 'my run'`" in err
    for command in ("show", "evaluate", "diagnose", "report"):
        status, _, err = ihlda(command, "my run")
        assert status == 0 or (status == 2 and "draw" in err), command
    assert ihlda("export", "my run", "--format", "csv,json,nc").status == 0


def test_ctrl_c_before_a_forced_fit_has_saved_does_not_point_to_the_old_run(
    corpus_file, run, short_fit, ihlda, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Kernel, "first_state", interrupt)
    status, _, err = ihlda("fit", corpus_file, "--out", run, "--force", "--stick-sampler", "slice")
    assert status == 130 and "nothing saved" in err
    assert_same_draws(ih.load(run), short_fit)


GROWING = UNBOUNDED | {"fixed": {"alpha": 3, "gamma": 5, "a": 50, "b": 50}, "draws": 20}


@pytest.fixture(scope="module")
def tight_limit(corpus):
    """The least `max_nodes` under which the chains can start, which the growing tree then exceeds."""
    for limit in range(10, 1000, 10):
        with pytest.raises(ih.RunStopped, match="raise max_nodes") as stop:
            quick_fit(corpus, max_nodes=limit, **GROWING)
        if stop.value.fit is not None:
            return limit
    pytest.fail("the chains never started")


def test_the_node_limit_stops_with_the_state_saved(corpus, tight_limit, tmp_path, ihlda):
    unbroken = quick_fit(corpus, **GROWING)
    with pytest.raises(ih.RunStopped) as stop:
        quick_fit(corpus, max_nodes=tight_limit, out=tmp_path / "run", **GROWING)
    assert stop.value.fit.n_draws < 20
    assert_same_draws(stop.value.fit.resume(max_nodes=10**5, progress=False), unbroken)

    status, _, err = ihlda("resume", "run")
    assert status == 2 and "--max-nodes" in err and "`ihlda resume run`" in err and err.count("\n") == 1
    assert ihlda("resume", "run", "--max-nodes", 10**5).status == 0
    assert_same_draws(ih.load("run"), unbroken)


def test_a_node_limit_too_low_to_start_saves_nothing(corpus, tmp_path):
    with pytest.raises(ih.RunStopped, match="more than 2 nodes") as stop:
        quick_fit(corpus, max_nodes=2, out=tmp_path / "run")
    assert stop.value.fit is None and not any(tmp_path.iterdir())


def test_a_common_prior_is_saved_and_cannot_be_changed(corpus, tmp_path):
    priors = {"gamma": dist.Gamma(2, 1), "discount": dist.Beta(2, 5)}
    quick_fit(corpus, priors=priors, draws=2, out=tmp_path)
    loaded, unbroken = ih.load(tmp_path), quick_fit(corpus, priors=priors)
    assert_same_draws(loaded.resume(4, progress=False), unbroken)
    assert_same_draws(loaded.resume(4, priors=priors, progress=False), unbroken)
    assert "keeps its priors" in refusal(loaded.resume, 4, priors={"gamma": dist.Gamma(3, 1)})
    assert "keeps its model" in refusal(loaded.resume, 4, model=ih.collapsed_model)
    assert "keeps its moves" in refusal(loaded.resume, 4, moves=[])
    assert "dictionary" in refusal(loaded.resume, 4, priors=[])


def count_nodes(state):
    return {"nodes": state.head["n_nodes"][0]}


def test_a_step_of_your_own_must_be_passed_again(corpus, tmp_path, ihlda):
    moves = ["sibling_swap", count_nodes]
    quick_fit(corpus, moves=moves, draws=2, out=tmp_path / "run")
    ih.load("run").save("copy")
    loaded = ih.load("copy")
    assert loaded.unsaved == ("moves",) and "moves=" in refusal(loaded.resume, 4)
    assert "keeps its moves" in refusal(loaded.resume, 4, moves=moves[::-1])
    assert ihlda("resume", "run").status == 2
    resumed = loaded.resume(4, moves=moves, progress=False)
    assert_same_draws(resumed, quick_fit(corpus, moves=moves))
    assert resumed.unsaved == () and (resumed.trace.sample_stats["nodes"] >= 1).all()


def test_a_statistic_that_a_step_reports_late_is_nan_before(corpus):
    calls = iter(range(100))

    def late(state):
        return {"late": 1.0} if next(calls) >= 4 else None

    fit = quick_fit(corpus, moves=[late], chains=1, warmup=0, thin=2, draws=4)
    assert fit.trace.sample_stats["late"].fillna(-1).values.tolist() == [[-1, -1, 1, 1]]


def variant(spec, counts):
    numpyro.sample("spread", dist.Uniform(5, 6))
    ih.collapsed_model(spec, counts)


def test_a_model_and_a_rare_prior_must_be_passed_again(corpus, tmp_path, monkeypatch):
    own = {"model": variant, "priors": {"gamma": dist.TruncatedNormal(30, 1, low=25)}}
    write = RunWriter.write  # one early checkpoint is kept, which spares compiling the model for a third fit
    monkeypatch.setattr(RunWriter, "write", lambda writer, fit: fit.n_draws == 2 and write(writer, fit))
    unbroken = quick_fit(corpus, chains=1, out=tmp_path, checkpoint_seconds=1e-9, **NUTS, **own)
    loaded = ih.load(tmp_path)
    assert loaded.unsaved == ("priors", "model") and loaded.n_draws == 2
    assert "priors=" in refusal(loaded.resume, 4, model=variant)
    assert "model=" in refusal(loaded.resume, 4, priors=own["priors"])
    assert "keeps its priors" in refusal(loaded.resume, 4, model=variant, priors={})
    resumed = loaded.resume(progress=False, **own)
    assert_same_draws(resumed, unbroken)
    posterior = resumed.trace.posterior
    assert posterior["gamma"].min() > 25 and 5 < posterior["spread"].min() < posterior["spread"].max() < 6
