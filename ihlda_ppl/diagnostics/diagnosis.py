"""`diagnose`, and the `Diagnosis` that it returns."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl.diagnostics import formatting
from ihlda_ppl.diagnostics.findings import Findings
from ihlda_ppl.diagnostics.matching import topics_of
from ihlda_ppl.diagnostics.mixing import summarise
from ihlda_ppl.diagnostics.quantities import label_free
from ihlda_ppl.diagnostics.sampler import acceptance_rates, count_divergences
from ihlda_ppl.diagnostics.stability import stability_table
from ihlda_ppl.diagnostics.tracking import MIN_SHARE, MIN_SIMILARITY, track
from ihlda_ppl.diagnostics.verdict import Evidence, Limits, judge
from ihlda_ppl.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Findings):
    """Whether a fit's chains agree, and on which topics."""

    def brief(self) -> str:
        """About twenty lines, to print after a fit."""
        return formatting.brief(self)

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values: a number that is missing or infinite is None."""
        return {
            "verdict": self.verdict,
            "recurring": formatting.recurring(self),
            "reasons": list(self.reasons),
            "advice": list(self.advice),
            "chains": self.chains,
            "draws": self.draws,
            "limits": self.limits._asdict(),
            "topic_limits": self.topic_limits._asdict(),
            "divergences": self.divergences,
            "acceptance": {
                step: list(row.values()) for step, row in formatting.records(self.acceptance).items()
            },
            "summary": formatting.records(self.summary),
            "topic_summary": formatting.records(self.topic_summary),
            "stability": formatting.records(self.stability),
        }

    def __str__(self) -> str:
        return formatting.in_full(self)

    def __repr__(self) -> str:
        return f"Diagnosis({self.verdict!r}, chains={self.chains}, draws={self.draws})"

    def _repr_html_(self) -> str:
        return formatting.as_html(self)


def diagnose(
    fit: Result,
    *,
    max_r_hat: float = 1.01,
    min_ess: float = 400,
    topic_max_r_hat: float = 1.05,
    topic_min_ess: float = 100,
    min_similarity: float = MIN_SIMILARITY,
    min_share: float = MIN_SHARE,
) -> Diagnosis:
    """Convergence diagnostics that do not depend on the order of siblings.

    Args:
        max_r_hat, min_ess: What every label-free quantity must meet. ESS is the lesser of bulk and tail.
        topic_max_r_hat, topic_min_ess: The same for matched topics. They are wider, as there may be hundreds
            of these quantities, and the worst of so many misses 1.01 by chance.
        min_similarity: The least Bhattacharyya coefficient between the words of two topics that match.
        min_share: Subtrees with a smaller share of the tokens are not tracked through the draws.

    >>> fit.diagnose().stability[["support", "parent_support"]].loc["root"].tolist()
    [1.0, 1.0]

    References:
        Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding, and
        localization: an improved R-hat for assessing convergence of MCMC", Bayesian Analysis 16(2).
    """
    limits = Limits(_within("max_r_hat", max_r_hat, 1), _within("min_ess", min_ess, 0))
    topic_limits = Limits(
        _within("topic_max_r_hat", topic_max_r_hat, 1), _within("topic_min_ess", topic_min_ess, 0)
    )
    _within("min_similarity", min_similarity, 0, 1)
    _within("min_share", min_share, 0, 1)

    series = label_free(fit.trace)
    finals = [topics_of(chain.state.latent) for chain in fit.chains]
    tracks = track(fit, finals, min_similarity, min_share)
    summary, topic_summary = summarise(series), summarise(tracks.series)
    divergences = count_divergences(fit)
    support = fit.pooled().topics[["support", "parent_support"]]
    return Diagnosis(
        *judge(Evidence(fit, series, summary, topic_summary, divergences, limits, topic_limits)),
        summary=summary,
        topic_summary=topic_summary,
        stability=stability_table(finals, fit.best_chain, tracks, topic_summary, min_similarity).join(
            support
        ),
        acceptance=acceptance_rates(fit.trace, len(fit.chains)),
        divergences=divergences,
        chains=len(fit.chains),
        draws=fit.n_draws,
        limits=limits,
        topic_limits=topic_limits,
    )


def _within(name: str, value: Any, lower: float, upper: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not lower < float(value) < upper:
        allowed = f"above {lower}" if upper == math.inf else f"between {lower} and {upper}"
        raise InputError(f"{name} must be a number {allowed}; got {value!r}")
    return float(value)
