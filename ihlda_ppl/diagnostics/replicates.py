"""New documents from one state of a chain, drawn exactly."""

from collections.abc import Sequence

import numpy as np

from ihlda_inference.convert import draw_from_state
from ihlda_inference.state import State
from ihlda_models.forward import Simulator
from ihlda_models.restaurants import Franchise
from ihlda_models.spec import ModelSpec


class Replicator:
    """Draws from p(new documents | hyperparameters, base sticks, seating).

    Each document gets its own sticks from the HTSSB prior. Its words carry on the state's restaurants, which
    integrates the topics' word distributions over their posterior. Topics that are empty so far can be used.
    """

    def __init__(self, spec: ModelSpec, state: State, rng: np.random.Generator) -> None:
        self._simulator, self._rng, self._draw = Simulator(spec, rng), rng, draw_from_state(state)
        self._franchise = Franchise(spec, state.base, self._draw.tables)

    def words(self, lengths: Sequence[int]) -> np.ndarray:
        """[token] One replicate. The next does not depend on it."""
        draw, franchise = self._simulator.assignments(lengths, given=self._draw), self._franchise.copy()
        return np.array([franchise.serve(topic, draw, self._rng) for topic in draw.topics])
