"""Fits whose chains are edited, so that the right verdict is known."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot

import ihlda_ppl as ih
from ihlda_inference.snapshot import runs
from ihlda_models.restaurants import seat_words
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.sampling.chain import Chain, pack
from ihlda_ppl.sampling.history import concatenate, record_draw

THEMES = [
    ("match team win", ["goal striker league", "serve racket set"]),
    ("cook taste dish", ["flour oven dough", "broth simmer ladle"]),
]
"""Those of `small_corpus`."""


def _take_draws(history, draws):
    counts = history["topics/count"]
    rows = runs((np.cumsum(counts) - counts)[draws], counts[draws])
    return {
        name: values[rows if name.startswith("topics/") and name != "topics/count" else draws]
        for name, values in history.items()
        if not name.startswith(("assignments/", "kept/"))
    }


@pytest.fixture(scope="session")
def resample():
    """Chains of independent draws from the pooled draws of a fit: mixing at its best, by construction."""

    def resampled(fit, chains=4, draws=400):
        pool = concatenate(chain.history for chain in fit.chains)
        picks = np.random.default_rng(0).integers(len(pool["topics/count"]), size=(chains, draws))
        new = [
            replace(fit.chains[i % len(fit.chains)], history=_take_draws(pool, picks[i]))
            for i in range(chains)
        ]
        return replace(fit, chains=new, settings=replace(fit.settings, chains=chains, draws=draws))

    return resampled


@pytest.fixture(scope="session")
def mixed(small_fit, resample):
    """Four chains that share the true tree of seven topics, which no search had to find."""
    corpus, spec, documents = small_fit.corpus, small_fit.spec, documents_of(small_fit.corpus)
    paths = dict.fromkeys(["said", "year", "people"], ())
    for branch, (general, subthemes) in enumerate(THEMES):
        paths |= dict.fromkeys(general.split(), (branch,))
        for leaf, words in enumerate(subthemes):
            paths |= dict.fromkeys(words.split(), (branch, leaf))
    simulator = ih.Simulator(spec, seed=0)
    draw = simulator.extended(simulator.root(), spec.tree.paths)
    draw = replace(draw, theta=[1.0] * 3, topics=[paths[corpus.vocabulary[word]] for word in corpus.words])
    draw = seat_words(spec, documents, draw, simulator.rng)[0]

    def after(iterations, seed, **sampler):
        kernel = ih.IhLDAKernel(spec, documents, stick_sampler="slice", moves=["sibling_swap"], **sampler)
        chain = kernel.start(ih.state_from_draw(spec, documents, draw, seed))
        for _ in range(iterations):
            chain = kernel.advance(chain)
        return chain

    # The sticks settle first. Each state is then two iterations from the true tree, too few to leave it.
    draw = ih.draw_from_state(after(30, seed=0, token_sampler=None).latent)
    states = [after(2, seed) for seed in range(100)]
    history = concatenate(record_draw(state, small_fit.settings, kept_every=2) for state in states)
    return resample(replace(small_fit, chains=[Chain(spec, documents, pack(states[-1]), history)]))


@pytest.fixture(scope="session")
def edit():
    """A copy of a fit after `change` has altered, in place, the histories of some chains."""

    def edited(fit, change, chains=(1,)):
        new = list(fit.chains)
        for number in chains:
            history = {name: values.copy() for name, values in new[number].history.items()}
            change(history)
            new[number] = replace(new[number], history=history)
        return replace(fit, chains=new)

    return edited


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
