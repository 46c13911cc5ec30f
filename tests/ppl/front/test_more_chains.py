"""The default's many chains, `resume(chains=n)` and `until="stable"`."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_ppl.front import stabilising
from ihlda_ppl.sampling import kept, settings
from ihlda_ppl.sampling.progress import plan_in_words
from ppl.support import assert_same_draws, quick_fit, refusal

STABLE = {"until": "stable", "width": 3, "moves": False}


@pytest.fixture(autouse=True)
def _little_room(monkeypatch):
    """More chains then keep fewer draws each."""
    monkeypatch.setattr(kept, "HIGHEST_LIMIT", 6)


@pytest.mark.parametrize(
    ("tokens", "given", "expected"),
    [
        (10**5, {}, (32, 40, 30)),
        (10**3, {}, (8, 300, 300)),
        (10**6, {}, (20, 25, 20)),
        (10**8, {"until": "stable"}, (16, 14, 25)),
        (10**8, {"chains": 16}, (16, 300, 300)),
        (10**5, {"chains": 16}, (16, 300, 300)),
        (10**5, {"draws": 9}, (4, 300, 9)),
        (10**5, {"until": "converged"}, (4, 300, 300)),
        (10**5, {"until": "stable", "chains": 8}, (8, 40, 30)),
    ],
)
def test_lengths(tokens, given, expected):
    arguments = dict.fromkeys(["until", "chains", "warmup", "draws"]) | given
    assert tuple(settings.choose_lengths(tokens, **arguments).values()) == expected


def test_a_larger_corpus_never_gets_more_iterations_and_always_enough_draws_for_a_verdict():
    chosen = [settings.default_lengths(round(1.05**power)) for power in range(400)]
    iterations = [chains * (warmup + draws) for chains, warmup, draws in chosen]
    assert iterations == sorted(iterations, reverse=True)
    assert all(draws >= settings.fewest_draws_to_judge(chains) for chains, _, draws in chosen)


def test_a_fit_says_its_plan_and_a_time_only_if_its_pace_is_known(corpus, short_fit, capsys):
    quick_fit(corpus, progress=True)
    assert "Running 2 chains of 8 + 6 iterations.\n" in capsys.readouterr().err
    spec = ih.ModelSpec(3, 6)
    settings = replace(short_fit.settings, chains=20, warmup=25, draws=20, moves=("seating",))
    assert "2 min on 2 cores" in plan_in_words(spec, settings, 10**6, 2)
    assert "14 s on 64 cores" in plan_in_words(spec, settings, 10**6, 64)
    assert "Expect" not in plan_in_words(spec, settings, 10**6, None)
    assert "Expect" not in plan_in_words(ih.ModelSpec(3, None), settings, 10**6, 2)
    assert "Expect" not in plan_in_words(spec, replace(settings, moves=("table_hopping",)), 10**6, 2)


def test_the_default_fit_records_its_choices_and_its_starts_differ_in_their_branches(
    small_corpus, monkeypatch
):
    monkeypatch.setattr(settings, "SMALL_CORPUS", 1000)
    monkeypatch.setattr(settings, "MANY_SHORT", settings.Lengths(6, 0, 1))
    fit = ih.fit(small_corpus, depth=2, width=4, moves=False, progress=False)
    assert (len(fit.chains), fit.describe()["stick_sampler"]) == (6, "slice")
    assert [(fit.tables(c).topics["share"][1:] > 0.05).sum() for c in range(6)] == [4, 4, 4, 4, 3, 4]
    assert_same_draws(ih.fit(small_corpus, **fit.describe(), progress=False), fit)


def test_added_chains_are_those_of_a_larger_fit(corpus, run, short_fit, ihlda):
    assert_same_draws(short_fit.resume(chains=7, progress=False), quick_fit(corpus, chains=9))
    assert ihlda("resume", run, "--chains", 3, "--draws", 4).status == 0
    assert_same_draws(ih.load(run), quick_fit(corpus, chains=5, draws=10))
    assert "at most 1,000" in refusal(short_fit.resume, chains=999)


@pytest.mark.parametrize("iteration", [0, 11])
def test_a_run_stopped_while_chains_join_keeps_its_tree_and_goes_on(
    corpus, run, short_fit, stopped_at, iteration
):
    with stopped_at(iteration), pytest.raises(KeyboardInterrupt), ThreadPoolExecutor(1) as pool:
        short_fit.resume(chains=7, out=run, force=True, executor=pool, progress=False)
    stopped = ih.load(run)
    assert_same_draws(stopped, short_fit)
    assert len(stopped.joining) == 7 and "Finish the run" in stopped.diagnose().next_step
    assert_same_draws(stopped.resume(progress=False), quick_fit(corpus, chains=9))


def test_stable_stops_at_the_first_look_that_passes(corpus, capsys):
    fit = quick_fit(corpus, **STABLE, progress=True)
    looks = list(map(float, re.findall(r"agree on ([\d.]+)%", capsys.readouterr().err)))
    assert len(looks) > 1 and max(looks[:-1]) < 90 <= looks[-1]
    assert fit.until.outcome == "stable" and fit.diagnose().agreement >= 0.9
    assert "we added chains, until two halves" in fit.methods() and not fit.joining
    assert_same_draws(ih.fit(corpus, **fit.describe(), progress=False), fit)
    assert_same_draws(fit.resume(max_minutes=1, progress=False), fit)
    assert_same_draws(
        quick_fit(corpus, **STABLE | {"until": None}).resume(until="stable", progress=False), fit
    )


def test_stable_keeps_to_its_time_and_goes_on_with_more(corpus, clock, tmp_path, ihlda, monkeypatch):
    unbroken = quick_fit(corpus, **STABLE)
    clock.now = 0
    with ThreadPoolExecutor(1) as pool:
        fit = quick_fit(corpus, **STABLE, max_minutes=0.05 / 60, out=tmp_path / "run", executor=pool)
    assert fit.until.outcome == "out of time" and clock.now <= 0.05 + 4.5 * clock.tick
    assert (len(fit.chains), len(fit.joining), fit.n_draws) == (2, 4, 6)
    assert "max_minutes=" in fit.diagnose().next_step
    assert ihlda("resume", "run", "--max-minutes", 1).status == 0
    assert_same_draws(ih.load(tmp_path / "run"), unbroken)


def test_stable_ends_where_the_draws_would_outgrow_their_memory(corpus, monkeypatch):
    monkeypatch.setattr(stabilising, "STABLE", np.inf)
    fit = quick_fit(corpus, **STABLE, max_trace_gb=2e-4)
    assert fit.until.outcome == "out of room" and 2 < len(fit.chains) < 20
