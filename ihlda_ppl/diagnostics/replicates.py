"""New documents from one state of a chain, drawn exactly."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ihlda_inference.convert import draw_from_state
from ihlda_inference.state import State
from ihlda_models.forward import Simulator
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path


class Replicator:
    """Draws from p(new documents | hyperparameters, base sticks, seating).

    Each document gets its own sticks from the HTSSB prior. Its words carry on the state's restaurants, which
    integrates the topics' word distributions over their posterior. Topics that are empty so far can be used.
    """

    def __init__(self, spec: ModelSpec, state: State, rng: np.random.Generator) -> None:
        self._simulator, self._rng, self._draw = Simulator(spec, rng), rng, draw_from_state(state)
        self._has_unigram_root = spec.root == "unigram"
        self._cumulative_base = np.cumsum(state.base)
        # For each topic, the word of each table, and of each customer who did not open a table.
        self._openers: dict[Path, list[int]] = defaultdict(list)
        self._joiners: dict[Path, list[int]] = defaultdict(list)
        for (path, word), sizes in self._draw.tables.items():
            self._openers[path] += [word] * len(sizes)
            self._joiners[path] += [word] * (sum(sizes) - len(sizes))

    def words(self, lengths: Sequence[int]) -> np.ndarray:
        """[token] One replicate. The next does not depend on it."""
        draw = self._simulator.assignments(lengths, given=self._draw)
        openers = defaultdict(list, {path: words.copy() for path, words in self._openers.items()})
        joiners = defaultdict(list, {path: words.copy() for path, words in self._joiners.items()})

        def serve(path: Path) -> int:
            if not path and self._has_unigram_root:
                return self._from_base()
            opened, joined = openers[path], joiners[path]
            discount, theta = draw.discount[len(path)], draw.theta[len(path)]
            # A table's weight, size − d, is 1 for each customer who joined it and 1 − d for its opener.
            point = self._rng.random() * (len(joined) + len(opened) + theta)
            if point < len(joined):
                joined.append(joined[int(point)])
            elif (table := (point - len(joined)) / (1 - discount)) < len(opened):
                joined.append(opened[int(table)])
            else:
                opened.append(serve(path[:-1]) if path else self._from_base())
                return opened[-1]
            return joined[-1]

        return np.array([serve(topic) for topic in draw.topics])

    def _from_base(self) -> int:
        cumulative = self._cumulative_base
        return int(cumulative.searchsorted(self._rng.random() * cumulative[-1], side="right"))
