"""`preset`, `width="auto"` and flat `seed_words`."""

import shlex
from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest

import ihlda_ppl as ih
from ihlda_ppl.analysis.command import repeat_command
from ihlda_ppl.results.seeded import seed_notes
from ihlda_ppl.sampling.settings import PRESETS
from ppl.results.planted import LEAVES, TRUE, planted_fit
from ppl.support import UNBOUNDED, assert_same_draws, quick_fit, refusal

READABLE = PRESETS["readable"]


@pytest.mark.parametrize("shape", [{}, {"depth": 1}, {"depth": 4}, UNBOUNDED])
def test_the_preset_is_spelt_out_and_equals_its_values(corpus, shape, tmp_path):
    fit = quick_fit(corpus, preset="readable", out=tmp_path, **shape)
    described = ih.load(tmp_path).describe()
    assert (described["preset"], described["fixed"]) == ("readable", READABLE)
    assert_same_draws(fit, quick_fit(corpus, fixed=READABLE, **shape))


@pytest.mark.parametrize(
    ("given", "fixed"),
    [
        ({"fixed": {"a": 3}}, {"nu": READABLE["nu"], "a": 3}),
        ({"priors": {"nu": dist.Beta(4, 6)}}, {"a": READABLE["a"]}),
        ({"fixed": {"alpha": 2}}, {"a": READABLE["a"], "alpha": 2}),
    ],
)
def test_explicit_arguments_override_the_preset(corpus, given, fixed):
    assert quick_fit(corpus, preset="readable", **given).spec.fixed == fixed


def test_auto_takes_the_suggested_width_and_records_it(small_corpus, capsys):
    fit = quick_fit(small_corpus, width="auto", progress=True)
    assert fit.describe()["width"] == list(ih.choose_width(small_corpus).width) == [2, 2]
    assert "suggests a width of 2, 2" in capsys.readouterr().err
    assert len(quick_fit(small_corpus, width="auto", depth=1).topics) == 1
    seeds = dict(list(LEAVES.items())[:3])
    assert quick_fit(small_corpus, width="auto", seed_words=seeds).spec.width == (3, 2)


@pytest.mark.parametrize("seed", range(3))
def test_seeds_start_branches_that_clustering_would_not(small_corpus, seed):
    """Of four themes, three branches can keep only two apart. The seeds say which."""
    for pair in (("football", "tennis"), ("baking", "soup")):
        seeds = {name: [LEAVES[name][0].upper(), LEAVES[name][1], "zebra"] for name in pair}
        fit = quick_fit(small_corpus, width=(3, 2), seed_words=seeds, seed=seed, moves=False)
        assert fit.seeds["held"].all() and fit.seeds["missing"].tolist() == [["zebra"]] * 2
        assert {name: topic for topic, name in fit.names.items()} == fit.seeds["branch"].to_dict()
        assert f"The seed '{pair[0]}' held" in str(fit) and "not in the vocabulary: 'zebra'" in str(fit)


def test_seeds_change_the_start_and_no_step(corpus):
    seeded = quick_fit(corpus, seed_words={"soup": LEAVES["soup"]})
    unseeded = replace(seeded, settings=replace(seeded.settings, seed_words=None))
    assert_same_draws(
        *(replace(fit.resume(5, progress=False), attached_names=()) for fit in (seeded, unseeded))
    )
    assert not np.array_equal(seeded.trace.posterior["a"], quick_fit(corpus).trace.posterior["a"])


def test_a_seed_that_did_not_hold_is_said_to(small_corpus):
    fit = planted_fit(small_corpus, TRUE)
    seeds = {"soup": ["broth"], "baking": ["oven", "flour", "dough", "goal"], "general": ["said"]}
    table = replace(fit, settings=replace(fit.settings, seed_words=seeds)).seeds
    assert table["held"].tolist() == [True, False, False]
    assert [note.split(": ")[1][:12] for note in seed_notes(table)] == [
        f"{table['branch']['soup']} has 100.0",
        f"it shares {table['branch']['soup']}",
        "no branch ha",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"preset": "pretty"}, "preset must be one of readable"),
        ({"width": "auto", "depth": None}, "depth must be a number"),
        ({"seed_words": ["goal"]}, "map names to words"),
        ({"seed_words": {"sport": "goal"}}, "a list of words"),
        ({"seed_words": {"war": ["army"]}}, "no word of the seed 'war'"),
        ({"seed_words": LEAVES}, "4 seeds need a branch each"),
        ({"seed_words": {"sport": ["goal"]}, "init": "random"}, "init='clusters'"),
    ],
)
def test_mistakes(corpus, arguments, cause):
    assert cause in refusal(quick_fit, corpus, **arguments)


def test_the_flags_mirror_the_keywords_and_the_command_repeats_the_run(corpus_file, ihlda):
    flags = "--width auto --preset readable --seed-words soup=broth,ladle --chains 2 --warmup 8 --draws 6"
    assert ihlda("fit", corpus_file, *flags.split(), "--stick-sampler", "slice", "--out", "first").status == 0
    fit = quick_fit(corpus_file, width="auto", preset="readable", seed_words={"soup": ["broth", "ladle"]})
    assert_same_draws(ih.load("first"), fit)
    assert ihlda(*shlex.split(repeat_command(fit))[1:], "--out", "second").status == 0
    assert_same_draws(ih.load("second"), fit)
