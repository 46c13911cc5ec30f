"""The numbers on which a verdict rests. Each is computed when it is first needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from ihlda_ppl.diagnostics.mixing import summarise, summarise_within
from ihlda_ppl.diagnostics.quantities import Series, frozen_quantities, label_free
from ihlda_ppl.diagnostics.sampler import count_divergences
from ihlda_ppl.diagnostics.topic_series import MIN_SHARE, MIN_SIMILARITY, Tracks, track
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.settings import fewest_draws_to_judge


class Limits(NamedTuple):
    r_hat: float
    ess: float


LIMITS, TOPIC_LIMITS = Limits(1.01, 400), Limits(1.05, 100)


@dataclass(frozen=True)
class Evidence:
    fit: Result
    limits: Limits = LIMITS
    topic_limits: Limits = TOPIC_LIMITS
    min_similarity: float = MIN_SIMILARITY
    min_share: float = MIN_SHARE

    @property
    def fewest_draws(self) -> int:
        return fewest_draws_to_judge(len(self.fit.chains))

    @property
    def is_enough(self) -> bool:
        return self.fit.n_draws >= self.fewest_draws

    @cached_property
    def series(self) -> Series:
        return label_free(self.fit.trace)

    @cached_property
    def tracks(self) -> Tracks:
        return track(self.fit, self.min_similarity, self.min_share)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.series)

    @cached_property
    def topic_summary(self) -> pd.DataFrame:
        return summarise(self.tracks.series)

    @cached_property
    def within(self) -> pd.DataFrame:
        return summarise_within(self.series)

    @cached_property
    def topic_within(self) -> pd.DataFrame:
        return summarise_within(self.tracks.series)

    @cached_property
    def divergences(self) -> int | None:
        return count_divergences(self.fit)

    @cached_property
    def frozen(self) -> dict[int, list[str]]:
        """The frozen chains, each with the quantities that never change in it."""
        chains = range(len(self.fit.chains))
        return {c: names for c in chains if (names := frozen_quantities(self.fit.spec, self.series, c))}
