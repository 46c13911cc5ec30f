"""From a random start the exact moves find a planted tree, where token moves alone keep the wrong one.

Of 20 starts, token moves alone found it in 4 to 6, and the exact moves in all. At rates of 0.3 and 0.98, a
comparison of five starts raises a false alarm for under 1% of seeds.
"""

import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_inference.moves import TREE_MOVES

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
    assert successes(planted, False, 400) < successes(planted, list(TREE_MOVES), 400) >= len(SEEDS) - 1
