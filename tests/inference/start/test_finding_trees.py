"""From a random start the exact moves find a planted tree, where token moves alone keep the wrong one.

Of 20 starts, token moves alone found it in 4 to 6, and each remedy in all. At rates of 0.3 and 0.98, a
comparison of five starts raises a false alarm for under 1% of seeds.
"""

import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_inference.moves import MOVES
from ihlda_inference.start.heuristics import restart
from ihlda_ppl.results.result import documents_of
from seeds import each_seed

BRANCHES, LEAVES, SEEDS = "ab", "xyz", range(5)


@pytest.fixture(scope="module")
def planted():
    """Each leaf has 20 documents, which also use a sibling's words. A word's prefix names its owner."""
    rng, documents = np.random.default_rng(0), []
    for branch in BRANCHES * 20:
        for leaf in LEAVES:
            owners = rng.choice(
                ["r", branch, branch + leaf, branch + rng.choice(list(LEAVES))], 30, p=[0.2, 0.2, 0.45, 0.15]
            )
            documents.append([f"{owner}_{rng.integers(6)}" for owner in owners])
    return ih.read_corpus(documents)


def found_the_tree(fit):
    owners = fit.topic_word.T.groupby(lambda word: word.split("_")[0]).sum().T
    leaves = owners.loc[fit.topics["level"] == 3, [branch + leaf for branch in BRANCHES for leaf in LEAVES]]
    names = leaves.idxmax(axis=1)
    families = {(fit.topics["parent"][topic], name[0]) for topic, name in names.items()}
    return names.nunique() == len(BRANCHES) * len(LEAVES) and len(families) == len(BRANCHES)


def successes(corpus, moves, warmup):
    arguments = {"width": (2, 3), "init": "random", "chains": 1, "draws": 1, "stick_sampler": "slice"}
    fits = (
        ih.fit(corpus, moves=moves, warmup=warmup, seed=seed, progress=False, **arguments) for seed in SEEDS
    )
    return sum(map(found_the_tree, fits))


def test_exact_moves_repair_what_token_moves_cannot(planted):
    assert successes(planted, False, 400) < successes(planted, list(MOVES), 400) >= len(SEEDS) - 1


def test_regrouping_repairs_it_alone(planted):
    assert successes(planted, False, 100) < successes(planted, ["regroup"], 100) >= len(SEEDS) - 1


@each_seed
def test_restarting_keeps_whichever_state_predicts_best(planted, seed):
    kernel = ih.IhLDAKernel(
        ih.ModelSpec(3, (2, 3)), documents_of(planted), init="random", stick_sampler="slice"
    )
    fresh = kernel.first_state(np.random.SeedSequence(seed)).latent
    good = ih.fit(
        planted,
        width=(2, 3),
        chains=1,
        warmup=100,
        draws=1,
        moves=False,
        seed=seed,
        stick_sampler="slice",
        progress=False,
    )
    settled = good.chains[0].state.latent
    assert np.array_equal(restart(kernel.spec, fresh, lambda rival: settled).topics, settled.topics)
    assert np.array_equal(restart(kernel.spec, settled, lambda rival: rival).topics, settled.topics)
