"""Seed words as people write them: in any form, with wildcards, and nested."""

import shlex
import statistics
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_inference.clustering import Seeding, document_paths, embed, word_counts
from ihlda_ppl.analysis.command import repeat_command
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.results.seeded import seed_notes
from ihlda_ppl.sampling.seeds import MOST_WILDCARDS, checked_seed_words, find_seed_words, tokenised
from ppl.results.planted import LEAVES, TRUE, planted_fit, topic_with
from ppl.support import UNBOUNDED, assert_same_draws, quick_fit, refusal

TEXTS = [
    "The Senate's taxes hit immigrants in a café. Social security pays.",
    "Immigration and social security worry the mice.",
] * 6
EVERY_WORD = {"min_df": 1, "max_df": 1.0, "language": "en"}
NESTED = {"food": ["cook", {"baking": ["oven", "flour"], "soup": ["broth"]}], "sport": {"tennis": ["rack*"]}}


def looked_up(corpus, *words):
    found, missing = find_seed_words(corpus, tokenised(corpus, checked_seed_words({"seed": words})))
    return {corpus.vocabulary[place] for place in found["seed"].words}, missing["seed"]


def judged(fit, seeds):
    return replace(fit, settings=replace(fit.settings, seed_words=seeds)).seeds


@pytest.mark.parametrize(
    ("options", "typed", "found"),
    [
        ({}, "SENATE’S", {"senate"}),
        ({}, "cafe\N{COMBINING ACUTE ACCENT}", {"café"}),
        ({}, "the Social Security", {"social", "security"}),
        ({"split": 20}, "senate, " * 40 + "mice", {"senate", "mice"}),
        ({"phrases": True}, "Social-Security", {"social_security"}),
        ({"lemmas": True}, "Taxes", {"tax"}),
        ({"keep_case": True}, "Social", {"Social"}),
        ({"tokenizer": lambda text: [word[:4] for word in text.split()]}, "immigrant", {"immi"}),
        ({}, "Immigr*", {"immigrants", "immigration"}),
        ({}, "*a*e*s", {"taxes"}),
        ({}, "cafe\N{COMBINING ACUTE ACCENT}*", {"café"}),
        ({"phrases": True}, "social sec*", {"social_security"}),
    ],
)
def test_a_word_is_read_as_the_text_was(options, typed, found):
    assert looked_up(ih.read_corpus(TEXTS, **EVERY_WORD, **options), typed) == (found, [])


def test_words_that_are_not_found_are_reported_as_typed():
    absent = ["Zebras", "the", "zeb*", "*", "[t]ax*", "ta?e*", "senate zebra"]
    assert looked_up(ih.read_corpus(TEXTS, **EVERY_WORD), *absent) == ({"senate"}, absent)


def test_a_word_of_the_vocabulary_is_taken_as_it_is():
    words = ["C++", "a*", "ab", "The", "9/11", "New York"]
    for corpus in (ih.read_corpus([words]), ih.read_corpus(np.ones((1, 6), int), vocabulary=words)):
        for word in words:
            assert looked_up(corpus, word) == ({word}, [])


def test_many_stars_do_not_backtrack():
    corpus = ih.read_corpus([["a" * 200, "b"]])
    assert looked_up(corpus, "b", "a*" * 50 + "c") == ({"b"}, ["a*" * 50 + "c"])


def test_a_run_needs_no_tokenizer_to_judge_its_seeds_or_to_add_chains(tmp_path):
    corpus = ih.read_corpus(TEXTS, **EVERY_WORD, tokenizer=lambda text: [word[:4] for word in text.split()])
    seeds = {"money": ["taxes", "zebra"]}
    quick_fit(corpus, seed_words=seeds, chains=1, out=tmp_path)
    later = ih.load(tmp_path).resume(chains=1, progress=False)
    assert later.seeds["missing"].item() == ["zebra"] and "money (taxe, zebra)" in later.methods()
    assert_same_draws(*(replace(f, attached_names=()) for f in (later, quick_fit(corpus, seed_words=seeds))))
    assert looked_up(later.corpus, "taxe", "taxes") == ({"taxe"}, ["taxes"])


def test_the_ways_to_nest_are_one():
    paths = {"war": ["army"], "war::navy": ["ship"], "war::air::jets": ["jet"]}
    inside = {"war": ["army", {"navy": ["ship"]}, {"air": {"jets": {"jet"}}}]}
    beside = {"war": Counter(["army"]), "war :: navy": ["ship"], "war::air": {"jets": ["jet"]}}
    assert checked_seed_words(inside) == checked_seed_words(beside) == checked_seed_words(paths) == paths


def starting_paths(corpus, seeds, width, seed):
    """Where most documents of each theme start."""
    counts, rng = word_counts(documents_of(corpus)), np.random.default_rng(seed)
    seeding = Seeding(counts, list(find_seed_words(corpus, checked_seed_words(seeds))[0].values()))
    paths = document_paths(ih.ModelSpec(depth=3, width=width), len(corpus), embed(counts, rng), rng, seeding)
    return [statistics.mode(map(tuple, paths.T[theme::4].tolist())) for theme in range(4)]


@pytest.mark.parametrize("seed", range(3))
def test_a_start_follows_the_seeds_against_the_themes(small_corpus, seed):
    families = {"a": ("football", "soup"), "b": ("tennis", "baking")}
    seeds = {key: {name: LEAVES[name] for name in names} for key, names in families.items()}
    football, baking, tennis, soup = starting_paths(small_corpus, seeds, 2, seed)
    assert len({football, baking, tennis, soup}) == 4
    assert football[0] == soup[0] != tennis[0] == baking[0]
    # Clustering alone would part sport from food.
    seeds = {"all": {"a": ["goal", "broth"], "b": ["racket", "oven"]}}
    football, baking, tennis, soup = starting_paths(small_corpus, seeds, (1, 2), seed)
    assert football == soup != tennis == baking


def test_nested_seeds_name_their_subtopics(small_corpus):
    families = {"sport": ("football", "tennis"), "food": ("baking", "soup")}
    seeds = {key: {name: LEAVES[name] for name in names} for key, names in families.items()}
    fit = quick_fit(small_corpus, seed_words=seeds, preset="readable", moves=False)
    assert fit.seeds["held"].all() and fit.seeds["chains"].eq(2).all()
    for family, names in families.items():
        for name in names:
            topic = topic_with(fit, LEAVES[name][0])
            assert (fit.names[topic], fit.names[fit.topics.at[topic, "parent"]]) == (name, family)


def test_a_nested_seed_needs_a_topic_of_its_own_below_its_parents(small_corpus):
    fit = planted_fit(small_corpus, TRUE, TRUE)
    seeds = {
        "food": {"soup": ["broth", "ladle"], "stew": ["simmer", "broth", "oven"], "tennis": ["racket"]},
        "any": ["said", {"soup": ["match", "team"]}],
    }
    table = judged(fit, seeds)
    assert table.index.tolist() == ["food", "food::soup", "stew", "tennis", "any", "any::soup"]
    assert table["held"].tolist() == [True, True, False, False, True, False]
    assert table.at["food::soup", "branch"] == topic_with(fit, "broth") == table.at["stew", "branch"]
    assert table["parent"].dropna().tolist() == ["food"] * 3 + ["any"]
    notes = seed_notes(table)
    assert "with the seed 'food::soup'" in notes[2] and "no subtopic of T" in notes[3]
    orphan = judged(fit, {"soup": ["broth"], "mixed": ["goal", {"baking": LEAVES["baking"]}]})
    assert orphan["held"].tolist() == [True, False, False] and "nor did its parent" in seed_notes(orphan)[2]


def test_a_seed_holds_by_the_vote_of_the_chains(small_corpus):
    """Where a chain leaves the word at the root, the tokens of the others would decide a sum."""
    without = TRUE | {"broth": ()}
    for trees, held in (([TRUE, without, without], False), ([TRUE, TRUE, without], True)):
        table = judged(planted_fit(small_corpus, *trees), {"soup": ["broth"]})
        assert (table["held"].item(), table["chains"].item()) == (held, trees.count(TRUE))


@pytest.mark.parametrize("shape", [UNBOUNDED, {"width": "auto", "depth": 5}])
def test_there_is_room_for_deep_seeds(corpus, shape):
    seeds = {"a::b::c": {name: words for name, words in LEAVES.items() if name != "soup"}}
    fit = quick_fit(corpus, seed_words=seeds, chains=1, warmup=0, draws=1, moves=False, **shape)
    assert max(map(len, fit.chains[0].tree.paths)) >= 4 and len(fit.seeds) == 6


def circle():
    seeds = {}
    seeds["again"] = seeds
    return seeds


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed_words": NESTED, "depth": 2}, "need a depth of 3"),
        ({"seed_words": {"all": LEAVES}}, "4 seeds need a subtopic each at level 3"),
        ({"seed_words": {"food": {"soup": "broth"}}}, "'soup' needs a list of words"),
        ({"seed_words": {"food": {}}}, "'food' needs a list of words"),
        ({"seed_words": {"food::": ["broth"]}}, "needs a name"),
        ({"seed_words": {3: ["broth"]}}, "needs a name"),
        ({"seed_words": {"food": ["cook", {"fish": ["cod*"]}]}}, "no word of the seed 'food::fish'"),
        ({"seed_words": circle()}, "nested more than"),
        ({"seed_words": {"food": ["a*"] * (MOST_WILDCARDS + 1)}}, "wildcards; the limit"),
    ],
)
def test_mistakes(corpus, arguments, cause):
    assert cause in refusal(quick_fit, corpus, **arguments)


def test_nested_seeds_are_flags_and_are_saved_resumed_and_stated(corpus_file, ihlda):
    fit = quick_fit(corpus_file, seed_words=NESTED)
    command = repeat_command(fit)
    assert "--seed-words food=cook --seed-words food::baking=oven,flour" in command
    assert ihlda(*shlex.split(command.replace("--chains 2", "--chains 1"))[1:], "--out", "run").status == 0
    later = ih.load("run").resume(chains=1, progress=False)
    assert_same_draws(*(replace(each, attached_names=()) for each in (later, fit)))
    assert later.seeds.equals(fit.seeds) and "tennis under sport (rack*)" in later.methods()
