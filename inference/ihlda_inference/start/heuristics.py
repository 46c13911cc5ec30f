"""Heuristics of early warm-up. They are not exact, and no kept draw is made while they act.

Settling. A start puts each document on one path, from which the stick step would conclude that b is nearly 0,
and the documents would then be unable to leave their paths. So a and b keep their starting values for a
while.

Regrouping. From a random start the chain finds good topics under arbitrary parents. On real text the exact
moves cannot mend that, because each topic has adapted to its parent. So a rival state is built by clustering
the documents on what the chain's own topics say of them, and is kept if it predicts the tokens better.

Restarting. On a small corpus a random start may settle with the wrong topic at the root, and stay there. So
rivals are settled from further random starts, and the one that predicts the tokens best goes on.
"""

from collections.abc import Callable

import numpy as np

from ihlda_inference.convert import get_hyperparameters, set_hyperparameters
from ihlda_inference.readout.compact import OccupiedTree
from ihlda_inference.start.clustering import single_threaded
from ihlda_inference.start.placing import start_state, state_from_features
from ihlda_inference.state import State
from ihlda_inference.storage import apply_step
from ihlda_inference.stream import draw_seed
from ihlda_inference.tokens.gibbs import sweep
from ihlda_models.draw import Documents
from ihlda_models.spec import ModelSpec

HEURISTICS = REGROUP, RESTART = "regroup", "restart"
MOST_SETTLING_ITERATIONS = 40
HELD_WHILE_SETTLING = ("a", "b")
LEAST_SETTLING_FOR_RIVALS = 10
RESTARTS, JUDGING_SWEEPS = 3, 50


def settling_iterations(warmup: int) -> int:
    return min(warmup // 4, MOST_SETTLING_ITERATIONS)


def hold_concentrations(state: State, before: State) -> None:
    values = get_hyperparameters(before)
    set_hyperparameters(state, {name: values[name] for name in HELD_WHILE_SETTLING})


def regroup(spec: ModelSpec, state: State, settle: Callable[[State], State]) -> State:
    """The better of `state` and a rival, which `settle` brings to the same age."""
    state, seed = apply_step(state, lambda copy: draw_seed(copy.stream))
    features, rng = _document_features(OccupiedTree(state)), np.random.default_rng(seed)
    rival = state_from_features(
        spec, _documents(state), features, get_hyperparameters(state), rng, int(state.head["node_limit"][0])
    )
    return max(state, settle(rival), key=lambda candidate: apply_step(candidate, sweep)[1])


def restart(spec: ModelSpec, state: State, settle: Callable[[State], State]) -> State:
    """The best of `state` and its rivals. They differ little, so each is judged on many sweeps."""
    state, seed = apply_step(state, lambda copy: draw_seed(copy.stream))
    rivals = (
        settle(start_state(spec, _documents(state), "random", each, int(state.head["node_limit"][0])))
        for each in np.random.SeedSequence(seed).spawn(RESTARTS)
    )
    return max(state, *rivals, key=lambda candidate: apply_step(candidate, _total_log_predictive)[1])


def _total_log_predictive(state: State) -> float:
    return sum(sweep(state) for _ in range(JUDGING_SWEEPS))


def _documents(state: State) -> Documents:
    return Documents(state.words, state.offsets, len(state.rows), state.base)


def _document_features(tree: OccupiedTree) -> np.ndarray:
    """Unit vectors in which topics that share documents lie close together."""
    shares = np.sqrt(tree.doc_topic())
    shares -= shares.mean(axis=0)
    with single_threaded():
        variances, axes = np.linalg.eigh(shares.T @ shares)
        features = shares @ axes * np.sqrt(np.maximum(variances, 0))  # stretched along the broad directions
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-300)
