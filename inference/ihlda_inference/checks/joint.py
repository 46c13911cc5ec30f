"""Geweke's joint test, and the test that the sampler moves at all.

Draw latent variables and a corpus from the model, and run the sampler on that corpus from those variables.
If it leaves the posterior invariant, the result is again a draw from the model. So every quantity has the
same distribution before and after, whether or not the sampler mixes; the replicates are independent.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ihlda_inference.checks.quantities import joint_quantities
from ihlda_inference.checks.rows import SHOWN, Row, p_zero_mean, standard_error, verdict, worst
from ihlda_inference.checks.subject import LENGTHS, ImpossibleDraw, Sampler, joint_draws, run
from ihlda_models.draw import Documents, Draw
from ihlda_models.forward import pruned
from ihlda_models.restaurants import seat_words
from ihlda_models.spec import ModelSpec

PILOT = 200
"""Further forward draws, which set each quantity's quantile scale."""
LEAST_MOVEMENT = 0.02
"""Of the mean squared jump on that scale, where an unrelated state makes 1 and a frozen chain 0."""


class JointTest:
    """Forward draws, against which any number of samplers can be tried."""

    def __init__(
        self,
        spec: ModelSpec,
        replicates: int,
        rng: np.random.Generator,
        lengths: Sequence[int] = LENGTHS,
        program: bool = False,
    ) -> None:
        self.spec = spec
        joint = joint_draws(spec, PILOT + replicates, rng, lengths, program)
        self.names = list(joint_quantities(spec, *joint[0]))
        values = self._measure(joint)
        self.joint, self.before, self.pilot = joint[PILOT:], values[PILOT:], np.sort(values[:PILOT], axis=0)

    def after(
        self, sampler: Sampler, steps: int, rng: np.random.Generator, size: int | None = None
    ) -> list[Draw]:
        """Where the sampler takes the first `size` replicates."""
        return [next(run(sampler, self.spec, *start, rng, every=steps)) for start in self.joint[:size]]

    def whole(self, sampler: Sampler, steps: int, rng: np.random.Generator) -> list[Row]:
        """Invariance and movement of a complete sampler, one row for each quantity."""
        try:
            after = self._measure_after(self.after(sampler, steps, rng))
        except ImpossibleDraw as impossible:
            return [impossible.row("geweke")]
        return self._invariance(after) + self._movement(after, rng)

    def part(
        self,
        name: str,
        sampler: Sampler,
        steps: int,
        rng: np.random.Generator,
        size: int | None = None,
        must_move: bool = True,
    ) -> list[Row]:
        """Invariance of one step alone, which the other steps could mask; and that it did something."""
        try:
            draws = self.after(sampler, steps, rng, size)
        except ImpossibleDraw as impossible:
            return [impossible.row("geweke", f"{name} alone")]
        pairs = zip(self.joint, draws, strict=False)
        moved = float(
            np.mean([_essence(self.spec, old) != _essence(self.spec, new) for (_, old), new in pairs])
        )
        result = verdict(moved > 0) if moved or must_move else SHOWN
        tests = self._invariance(self._measure_after(draws))
        return [
            *([worst(tests, f"{name} alone")] if tests else []),
            Row("movement", f"{name} alone: share of replicates changed", moved, 0, result=result),
        ]

    def _measure(self, joint: Sequence[tuple[Documents, Draw]]) -> np.ndarray:
        # Rounded, so that the order of a sum cannot break a tie.
        return np.array([list(joint_quantities(self.spec, *pair).values()) for pair in joint]).round(9)

    def _measure_after(self, draws: Sequence[Draw]) -> np.ndarray:
        return self._measure(
            [(documents, draw) for (documents, _), draw in zip(self.joint, draws, strict=False)]
        )

    def _quantiles(self, values: np.ndarray, column: int) -> np.ndarray:
        pilot, values = self.pilot[:, column], values[:, column]
        return (pilot.searchsorted(values, "left") + pilot.searchsorted(values, "right")) / (2 * PILOT)

    def _invariance(self, after: np.ndarray) -> list[Row]:
        before, rows = self.before[: len(after)], []
        for column, name in enumerate(self.names):
            if self.pilot[0, column] == self.pilot[-1, column]:
                continue
            old, new = self._quantiles(before, column), self._quantiles(after, column)
            old_spread, new_spread = np.abs(2 * old - 1), np.abs(2 * new - 1)
            of_centre, of_spread = p_zero_mean(new - old), p_zero_mean(new_spread - old_spread)
            label, old, new = name, before[:, column], after[:, column]
            if of_spread < min(of_centre, 0.01):
                label, old, new = f"{name} (spread)", old_spread, new_spread
            p_value = min(2 * of_centre, 2 * of_spread, 1.0)
            rows.append(Row("geweke", label, new.mean(), old.mean(), standard_error(new - old), p_value))
        return rows

    def _movement(self, after: np.ndarray, rng: np.random.Generator) -> list[Row]:
        # The yardstick is a jump to an unrelated state with the same words, which fix some quantities.
        pairs = pairwise(self.joint[: PILOT + 1])
        unrelated = self._measure_after(
            [seat_words(self.spec, own[0], other[1], rng)[0] for own, other in pairs]
        )
        jumps = {}
        for column, name in enumerate(self.names):
            old, new, far = (self._quantiles(values, column) for values in (self.before, after, unrelated))
            yardstick = (far - old[: len(far)]) ** 2
            if np.mean(yardstick > 0) > 0.2:
                jumps[name] = float(np.mean((new - old) ** 2) / yardstick.mean())
        slowest = sorted(jumps, key=jumps.__getitem__)
        shown = [name for name in slowest if jumps[name] < LEAST_MOVEMENT] or slowest[:1]
        return [
            Row(
                "movement",
                f"least squared jump of {len(jumps)}: {name}"
                if name == slowest[0]
                else f"squared jump: {name}",
                jumps[name],
                LEAST_MOVEMENT,
                result=verdict(jumps[name] >= LEAST_MOVEMENT),
            )
            for name in shown
        ]


def _essence(spec: ModelSpec, draw: Draw) -> Draw:
    draw = pruned(spec, draw)
    draw.tables = {key: sorted(sizes) for key, sizes in draw.tables.items()}
    return draw


def geweke(
    sampler: Sampler,
    spec: ModelSpec,
    replicates: int = 1000,
    steps: int = 3,
    seed: int = 0,
    lengths: Sequence[int] = LENGTHS,
    name: str = "step",
) -> list[Row]:
    """Whether a kernel or steps, which need not reach every state, leave the posterior invariant and move."""
    rng = np.random.default_rng(seed)
    return JointTest(spec, replicates, rng, lengths).part(name, sampler, steps, rng)
