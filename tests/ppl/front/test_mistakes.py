"""A mistake gets one line, before any work is done."""

import numpy as np
import numpyro.distributions as dist
import pytest

import ihlda_ppl as ih
from ppl.support import quick_fit, refusal


def unread():
    raise AssertionError("the corpus was read before the arguments were checked")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"depth": 0}, "depth must be a whole number"),
        ({"depth": 2.5}, "depth must be a whole number"),
        ({"depth": 10**9}, "depth must be at most 100, or None"),
        ({"width": 10**9}, "width must be at most 1,000,000, or None"),
        ({"width": (2, 10**30)}, "width must be at most"),
        ({"width": (2, 2, 2)}, "width has 3 entries"),
        ({"width": "6"}, "width must be a whole number"),
        ({"scaling": "log"}, "scaling must be one of"),
        ({"root": None}, "root must be one of"),
        ({"fixed": {"beta": 1}}, "'beta'"),
        ({"fixed": {"alpha": float("nan")}}, "alpha must be positive"),
        ({"fixed": {"alpha": 1}, "priors": {"alpha": dist.Gamma(2, 1)}}, "both fixed"),
        ({"priors": {"gamma": dist.Normal(0, 1)}}, "not positive"),
        ({"priors": {"gamma": dist.Weibull(1, 2)}}, "Weibull prior of gamma"),
        ({"model": "mine"}, "model must be a function"),
        ({"model": ih.collapsed_model}, "needs stick_sampler='nuts'"),
        ({"stick_sampler": "nuts", "width": None}, "at most 5,000 topics"),
        ({"stick_sampler": "nuts", "depth": 100, "width": 10**6}, "at most 5,000 topics"),
        ({"stick_sampler": None}, "stick_sampler must be one of"),
        ({"token_sampler": "Gibbs"}, "token_sampler must be one of"),
        ({"init": "kmeans"}, "init must be one of"),
        ({"moves": ["shuffle"]}, "'shuffle'"),
        ({"moves": "sibling_swap"}, "a list"),
        ({"chains": 0}, "chains must be a whole number"),
        ({"chains": 10**9}, "chains must be at most"),
        ({"warmup": -1}, "warmup must be a whole number"),
        ({"draws": True}, "draws must be a whole number"),
        ({"draws": 10**400}, "draws must be at most"),
        ({"draws": 10**8}, "raise max_trace_gb"),
        ({"thin": 0}, "thin must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"holdout": 20}, "holdout must be a share"),
        ({"holdout": "0.2"}, "holdout must be a positive number"),
        ({"keep_assignments": "no"}, "True or False"),
        ({"max_nodes": 10**30}, "max_nodes must be at most"),
        ({"max_trace_gb": float("inf")}, "max_trace_gb must be a positive number"),
        ({"checkpoint_seconds": 0}, "checkpoint_seconds must be a positive number"),
        ({"executor": 2}, "concurrent.futures.Executor"),
        ({"out": 3}, "give a path"),
        ({"force": "no"}, "True or False"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_bad_argument_is_named_before_the_corpus_is_read(arguments, cause, tmp_path):
    assert cause in refusal(quick_fit, unread, **{"out": tmp_path / "runs" / "run"} | arguments)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([], "no documents"),
        ([[], []], "empty"),
        (["it is", "the"], "stop word"),
        (7, "int"),
        ("gone.csv", "gone.csv"),
    ],
)
def test_an_unusable_corpus_is_explained_and_leaves_no_folder(source, cause, tmp_path):
    assert cause in refusal(quick_fit, source, out=tmp_path / "runs" / "run")
    assert not any(tmp_path.iterdir())


def test_the_trace_limit_counts_the_tokens_and_is_near_the_truth(corpus):
    chains = quick_fit(corpus, keep_assignments=True, log_likelihood=True).chains
    gigabytes = sum(array.nbytes for chain in chains for array in chain.history.values()) / 1e9
    keep = {"keep_assignments": True, "log_likelihood": True}
    assert "max_trace_gb" in refusal(quick_fit, corpus, max_trace_gb=0.95 * gigabytes, **keep)
    fit = quick_fit(corpus, max_trace_gb=2 * gigabytes, **keep)
    assert "max_trace_gb" in refusal(fit.resume, 100)
    assert fit.resume(10, max_trace_gb=1, progress=False).n_draws == 16


def test_numpy_numbers_are_good_arguments(corpus, tmp_path):
    numbers = {
        "depth": np.int8(2),
        "draws": np.int64(2),
        "holdout": np.float32(0.25),
        "max_trace_gb": np.int64(1),
    }
    quick_fit(corpus, out=tmp_path / "run", **numbers)
    assert ih.load(tmp_path / "run").describe().items() >= numbers.items()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit", "CORPUS"),
        ("fti CORPUS", "fti"),
        ("fit gone.csv", "gone.csv"),
        ("fit EMPTY", "no documents"),
        ("fit CORPUS --dept 3", "--dept"),
        ("fit CORPUS --draws many", "--draws"),
        ("fit CORPUS --depth three", "--depth takes whole numbers"),
        ("fit CORPUS --depth 1000000000", "--depth none"),
        ("fit CORPUS --width 6,1000000000", "--width none"),
        ("fit CORPUS --draws 100000000", "--max-trace-gb"),
        ("fit CORPUS --fixed alpha", "--fixed takes"),
        ("fit CORPUS --priors gamma=Normal(0,1)", "--priors takes"),
        ("fit CORPUS --priors gamma=Gamma(-1,1)", "not valid parameters"),
        ("fit CORPUS --priors gamma=Gamma(2,1,1)", "not valid parameters"),
        ("fit CORPUS --priors gamma=Gamma(inf,1)", "not valid parameters"),
        ("fit CORPUS --moves shuffle", "'shuffle'"),
        ("fit CORPUS --out EMPTY", "is a file"),
        ("fit CORPUS --out EMPTY/run", "cannot write"),
        ("fit CORPUS --out .", "holds other files"),
        ("simulate --depth 1000000000 --out simulated", "--depth none"),
        ("resume nowhere", "no run at nowhere"),
        ("resume .", "not a saved run"),
        ("resume RUN --draws -1", "draws must be"),
        ("infer RUN gone.txt", "gone.txt"),
        ("infer RUN CORPUS --sweeps 0", "sweeps must be"),
        ("infer RUN CORPUS --out EMPTY", "exists"),
        ("infer CORPUS RUN", "is a file"),
    ],
)
def test_a_mistake_on_the_command_line_is_one_line_and_status_2(arguments, cause, ihlda, corpus_file, run):
    (run.parent / "EMPTY").touch()
    before = set(run.parent.iterdir())
    status, out, err = ihlda(
        *({"CORPUS": corpus_file, "RUN": run}.get(word, word) for word in arguments.split())
    )
    assert (status, out) == (2, "")
    assert err.startswith("ihlda: ") and err.count("\n") == 1 and cause in err
    assert set(run.parent.iterdir()) == before
