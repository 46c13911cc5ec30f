"""The integrator. Position and momentum stay in double precision, so that a trajectory can be retraced."""

import numpy as np

from ihlda_inference.hamiltonian.approximations import vectorised
from ihlda_inference.hamiltonian.force import find_force
from ihlda_inference.hamiltonian.mixture import Mixture, as_point
from ihlda_inference.hamiltonian.workspace import Workspace
from ihlda_inference.jit.compiling import compiled

DIVERGENT_ENERGY = 1000.0


@vectorised
def _kick(momentum: np.ndarray, force: np.ndarray, scales: np.ndarray, share: float) -> float:
    energy = 0.0
    for i in range(len(momentum)):
        momentum[i] += share * scales[i] * force[i]
        energy += momentum[i] * momentum[i]
    return energy / 2


@compiled
def leapfrog(
    mixture: Mixture,
    position: np.ndarray,
    momentum: np.ndarray,
    scales: np.ndarray,
    steps: int,
    work: Workspace,
) -> bool:
    """(H20), in place. Gives up if the kinetic energy passes a fixed bound, as the reverse path would."""
    rounded, forces = np.empty(len(position), np.float32), np.zeros(len(position), np.float32)
    point, force = as_point(mixture, rounded), as_point(mixture, forces)
    for step in range(steps + 1):
        for i in range(len(position)):
            rounded[i] = position[i]
        find_force(mixture, point, force, work)
        energy = _kick(momentum, forces, scales, 1.0 if 0 < step < steps else 0.5)
        if step < steps:
            if not energy < len(position) + DIVERGENT_ENERGY:
                return False
            for i in range(len(position)):
                position[i] += scales[i] * momentum[i]
    return True
