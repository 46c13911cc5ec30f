"""The move: uncollapse, follow Hamiltonian trajectories, and collapse again."""

import math

import numpy as np

from ihlda_inference.convert import slots_level_by_level
from ihlda_inference.hamiltonian.collapse import draw_tokens, write_parameters
from ihlda_inference.hamiltonian.leapfrog import leapfrog
from ihlda_inference.hamiltonian.mixture import ANCHOR_SPREAD, Mixture, as_point, dimensions, mixture_of
from ihlda_inference.hamiltonian.target import in_range, log_target
from ihlda_inference.hamiltonian.uncollapse import draw_documents, draw_words, read_parameters
from ihlda_inference.hamiltonian.variates import normals, uniforms
from ihlda_inference.hamiltonian.workspace import new_workspace
from ihlda_inference.nodes import refresh_tree, represent_whole_tree
from ihlda_inference.priors import BETA, DISCOUNT, FIXED, NU, OTHER, THETA, A, B
from ihlda_inference.state import State
from ihlda_inference.steps import MoveInfo
from ihlda_inference.stream import Stream

HAMILTONIAN = "hamiltonian"
TRAJECTORIES = 4


def step_scales(mixture: Mixture) -> np.ndarray:
    """One over the root of each coordinate's mass, or 0 if it is held. Nothing here reads the position."""
    masses = np.empty(dimensions(mixture))
    mass, (n_words, n_documents) = as_point(mixture, masses), mixture.counts.shape
    stiffness, first = np.exp(2 * mixture.anchors)[mixture.levels], mixture.first_restaurant
    of_children = np.bincount(mixture.parents[1:], stiffness[1:], len(stiffness))
    entries = n_words * np.bincount(mixture.levels)
    mass.documents[:] = 1.5 + mixture.counts.sum(axis=0) / 30
    mass.words[:] = (6 + 8 * stiffness + 4 * of_children)[first:, None]
    mass.angles[:] = (4 + 2 * stiffness)[first:, None]
    mass.base[:] = 4 + n_documents / 2
    mass.concentrations[:] = 4 + n_documents * np.bincount(mixture.sticks.is_psi, minlength=2)
    mass.discounts[:], mass.thetas[:] = 4 + 5 * entries, 4 + entries / 3
    families, is_nu = mixture.priors["family"], ~mixture.sticks.is_psi
    if families[NU, 0] == BETA:  # the prior's own curvature
        mass.base[is_nu] += 1 / (1 / mixture.first_shapes + np.exp(-mixture.log_second_shapes))[is_nu]
    mass.base[is_nu & (families[NU, 0] == FIXED)] = np.inf
    held = families <= OTHER
    mass.concentrations[held[[A, B], 0]] = mass.discounts[held[DISCOUNT]] = mass.thetas[held[THETA]] = np.inf
    return masses**-0.5


def _auxiliary_energy(mixture: Mixture, discounts: np.ndarray, momentum: np.ndarray) -> float:
    """Minus the log of the last two factors of (H21)."""
    return (np.sum(momentum**2) + np.sum((discounts - mixture.anchors) ** 2) / ANCHOR_SPREAD**2) / 2


def run_trajectories(mixture: Mixture, position: np.ndarray, stream: Stream) -> int:
    """Moves the position in place, and returns how many trajectories were accepted.

    `scales` is the δ of (H20). Its random factor, from ⅓ to 1, and the random length ignore the position.
    """
    work, accepted = new_workspace(mixture), 0
    log_density = log_target(mixture, as_point(mixture, position))
    largest_step, mean_steps = min(1.9 * len(position) ** -0.25, 0.5), 5 + 1.8 * mixture.counts.sum() ** 0.5
    for _ in range(TRAJECTORIES):
        proposal, momentum = position.copy(), normals(stream, len(position))
        point = as_point(mixture, proposal)
        mixture.anchors[:] = point.discounts + ANCHOR_SPREAD * normals(stream, len(mixture.anchors))  # (H19)
        for_step, for_length, for_acceptance = uniforms(stream, 3)
        scales = step_scales(mixture) * largest_step / 3 ** (for_step**2)
        before = log_density - _auxiliary_energy(mixture, point.discounts, momentum)
        if leapfrog(mixture, proposal, momentum, scales, round(mean_steps * (0.5 + for_length)), work):
            proposed = log_target(mixture, point)
            after = proposed - _auxiliary_energy(mixture, point.discounts, momentum)
            if math.log(for_acceptance) < after - before:  # (H21)
                position[:], log_density, accepted = proposal, proposed, accepted + 1
    return accepted


def hamiltonian_move(state: State) -> MoveInfo:
    refresh_tree(state)
    # No need to forget first: the whole tree is used, so nothing depends on which nodes were represented.
    represent_whole_tree(state)
    mixture, slots = mixture_of(state), slots_level_by_level(state)
    position = np.empty(dimensions(mixture))
    point, accepted = as_point(mixture, position), 0
    read_parameters(state, mixture, slots, point)
    if not in_range(point):
        return MoveInfo(HAMILTONIAN, TRAJECTORIES, accepted)
    # Part 1: uncollapse.
    topic_of_slot = np.zeros(len(state.nodes), int)
    topic_of_slot[slots] = np.arange(len(slots))
    draw_documents(state, mixture, topic_of_slot[state.topics], point)
    if draw_words(state, mixture, topic_of_slot, point):
        accepted = run_trajectories(mixture, position, state.stream)  # Part 2
        write_parameters(state, mixture, slots, point)  # Part 3: collapse.
        draw_tokens(state, mixture, slots, point)
    return MoveInfo(HAMILTONIAN, TRAJECTORIES, accepted)
