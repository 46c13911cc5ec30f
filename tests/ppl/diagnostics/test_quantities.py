from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ihlda_ppl as ih
from ihlda_inference.readout.summary import SKETCH_LENGTH, TOPIC_VALUES
from ihlda_models.restaurants import seat_words
from ihlda_models.tree import topic_id, topic_path
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.sampling.chain import pack


def mirror(path):
    return tuple(1 - position for position in path)


def exchange_cousins(path):
    return {(0, 0): (1, 0), (1, 0): (0, 0)}.get(path, path)


def moved(fit, edit, move, chain=1):
    """The fit with one chain's topics at other places in the tree, in every draw and at the end."""

    def change(history):
        paths = [move(topic_path(name)) for name in history["topics/id"].astype(str)]
        draws = np.repeat(np.arange(fit.n_draws), history["topics/count"])
        order = sorted(range(len(paths)), key=lambda row: (draws[row], paths[row]))
        history["topics/id"] = np.array([topic_id(path) for path in paths], bytes)
        for name in ("topics/id", "topics/values", "topics/sketch"):
            history[name] = history[name][order]
        places = {path: place for place, path in enumerate(fit.spec.tree.paths)}
        history["posterior/pi"] = history["posterior/pi"][:, [places[move(path)] for path in places]]

    fit = edit(fit, change, [chain])
    state = fit.chains[chain].state
    draw = ih.draw_from_state(state.latent)
    draw.topics = [move(path) for path in draw.topics]
    draw.tables = {(move(path), word): sizes for (path, word), sizes in draw.tables.items()}
    documents = documents_of(fit.corpus)
    if move is not mirror:  # a topic's tables are customers of its new parent
        draw = seat_words(fit.spec, documents, draw, np.random.default_rng(0))[0]
    latent = ih.state_from_draw(fit.spec, documents, draw)
    fit.chains[chain] = replace(fit.chains[chain], packed=pack(state._replace(latent=latent)))
    return fit


def test_permuting_a_chain_s_siblings_changes_nothing(mixed, small_fit, edit):
    for fit, chain in (mixed, 0), (small_fit, 1):
        permuted = moved(fit, edit, mirror, chain)
        before, after = fit.diagnose(), permuted.diagnose()
        assert not np.allclose(permuted.trace["posterior"]["pi"], fit.trace["posterior"]["pi"])
        assert after.verdict == before.verdict
        pd.testing.assert_frame_equal(after.summary, before.summary)
        for column in "r_hat", "ess_bulk", "mean":
            np.testing.assert_allclose(
                np.sort(after.topic_summary[column]), np.sort(before.topic_summary[column])
            )


def test_a_mirrored_chain_finds_every_topic_under_its_parent(mixed, edit):
    stability = moved(mixed, edit, mirror).diagnose().stability
    assert len(stability) == 7
    assert (stability[["chains_found", "same_parent"]] == 4).all(axis=None)


def test_matched_sticks_are_the_topic_s_own(mixed, edit):
    def stamp(history):
        """Makes π̃ a mark of the topic's words: the weight of one word."""
        history["topics/values"][:, TOPIC_VALUES.index("pi")] = history["topics/sketch"][:, word] ** 2

    word = list(mixed.corpus.vocabulary).index("oven")
    fit = moved(edit(mixed, stamp, range(4)), edit, mirror)
    leaves = fit.topic_word["oven"].filter(like=".")
    means = fit.diagnose().topic_summary["mean"][[f"pi[{leaf}]" for leaf in leaves.index]]
    assert leaves.max() > 0.1 > 0.02 > leaves.median()
    np.testing.assert_allclose(means, leaves, atol=0.03)


def test_the_same_topics_under_other_parents_are_not_converged(mixed, edit):
    diagnosis = moved(mixed, edit, exchange_cousins).diagnose()
    assert diagnosis.summary["r_hat"].max() < 1.01
    assert diagnosis.verdict == "not converged"
    assert "same_parent[" in diagnosis.reasons[0]
    leaves = diagnosis.stability.filter(like=".", axis=0)
    assert (leaves["chains_found"] == 4).all() and (leaves["same_parent"] < 4).sum() >= 2


def replace_words(fit, topic, share):
    """Gives a leaf of the final state unheard-of words, in this share of a chain's draws."""
    sketch = fit.kept_draws.sketches[list(fit.pooled().consensus.rows).index(fit.topics.index.get_loc(topic))]
    rng = np.random.default_rng(0)

    def change(history):
        rows = (history["topics/sketch"] @ sketch > 0.7) & (np.char.count(history["topics/id"], b".") == 1)
        rows &= rng.random(len(rows)) < share
        history["topics/sketch"][rows] = np.eye(SKETCH_LENGTH)[-1]

    return change


def test_a_topic_that_one_chain_never_holds_is_not_converged(mixed, edit):
    diagnosis = edit(mixed, replace_words(mixed, "T1.1", share=1)).diagnose()
    assert diagnosis.summary["r_hat"].max() < 1.01
    assert diagnosis.verdict == "not converged"
    assert diagnosis.stability["r_hat"]["T1.1"] > 1.5
    assert diagnosis.stability["presence"]["T1.1"] == pytest.approx(0.75, abs=0.02)


def test_a_topic_that_comes_and_goes_in_every_chain_does_no_harm(mixed, edit):
    diagnosis = edit(mixed, replace_words(mixed, "T1.1", share=0.8), range(4)).diagnose()
    assert diagnosis.verdict == "converged"
    assert diagnosis.stability["tracking"]["T1.1"] == "fleeting"
    assert "pi[T1.1]" not in diagnosis.topic_summary.index
    assert "1 small or fleeting topic" in str(diagnosis)


def test_small_topics_are_said_to_be_untracked(mixed):
    diagnosis = mixed.diagnose(min_share=0.35)
    small = diagnosis.stability[diagnosis.stability["subtree_share"] < 0.35]
    assert len(small) == 4 and (small["tracking"] == "not tracked").all()
    assert small["r_hat"].isna().all() and (small["chains_found"] == 4).all()


def test_chains_with_nothing_in_common_do_not_pass_for_lack_of_listed_topics(monkeypatch):
    monkeypatch.setattr("ihlda_inference.start.STRAYS", 0)  # so that each start is exactly its seeds' tree
    documents = [list(first * 15 + second * 15) for first in "ab" for second in "cd"] * 5
    options = {"depth": 2, "width": 2, "warmup": 5, "draws": 60, "moves": False, "stick_sampler": "slice"}
    fits = [
        ih.fit(documents, chains=1, seed_words={w: [w] for w in words}, progress=False, **options)
        for words in ("ab", "cd")
    ]
    both = replace(
        fits[0], chains=[fit.chains[0] for fit in fits], settings=replace(fits[0].settings, chains=2)
    )
    diagnosis = both.diagnose()
    assert list(both.topics.index) == ["root"] and diagnosis.agreement == 0
    assert diagnosis.topic_summary["r_hat"].filter(like="@").max() > 1.5
    assert diagnosis.verdict == "not converged" and diagnosis.same_tree is False
