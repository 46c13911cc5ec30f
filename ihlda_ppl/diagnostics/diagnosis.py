"""`diagnose`, and the `Diagnosis` that it returns."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any
from weakref import WeakKeyDictionary

from ihlda_models.errors import InputError
from ihlda_ppl.diagnostics import formatting, trees
from ihlda_ppl.diagnostics.evidence import LIMITS, TOPIC_LIMITS, Evidence, Limits
from ihlda_ppl.diagnostics.findings import Findings
from ihlda_ppl.diagnostics.sampler import acceptance_rates
from ihlda_ppl.diagnostics.stability import stability_table
from ihlda_ppl.diagnostics.topic_series import MIN_SHARE, MIN_SIMILARITY
from ihlda_ppl.diagnostics.verdict import judge, next_step
from ihlda_ppl.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Findings):
    """Whether a fit's chains agree, and on which topics."""

    def brief(self) -> str:
        """A few lines: would another fit give this tree, have the chains converged, and what next."""
        return formatting.brief(self)

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values: a number that is missing or infinite is None."""
        return {
            "verdict": self.verdict,
            "agreement": self.agreement,
            "next_step": self.next_step,
            "mixed": self.mixed,
            "same_tree": self.same_tree,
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
            "within_chains": formatting.records(self.within_chains),
            "stability": formatting.records(self.stability),
        }

    def __str__(self) -> str:
        return formatting.in_full(self)

    def __repr__(self) -> str:
        return f"Diagnosis({self.verdict!r}, chains={self.chains}, draws={self.draws})"

    def _repr_html_(self) -> str:
        return formatting.as_html(self)


_LATEST: WeakKeyDictionary[Result, tuple[object, Diagnosis]] = WeakKeyDictionary()
"""Each fit's last diagnosis with its options, since a fit never changes and several views ask."""


def diagnose(
    fit: Result,
    limits: Limits = LIMITS,
    topic_limits: Limits = TOPIC_LIMITS,
    min_similarity: float = MIN_SIMILARITY,
    min_share: float = MIN_SHARE,
) -> Diagnosis:
    """See `Fit.diagnose`."""
    options = (
        _checked(limits, ""),
        _checked(topic_limits, "topic_"),
        _within("min_similarity", min_similarity, 0, 1),
        _within("min_share", min_share, 0, 1),
    )
    agreed = fit.unedited  # or dropping a topic could change the verdict
    if agreed not in _LATEST or _LATEST[agreed][0] != options:
        _LATEST[agreed] = options, _diagnosis(Evidence(agreed, *options))
    return replace(deepcopy(_LATEST[agreed][1]), is_before_edits=bool(fit.edits))


def _diagnosis(evidence: Evidence) -> Diagnosis:
    fit, (verdict, reasons, advice) = evidence.fit, judge(evidence)
    has_converged = verdict == "converged"
    return Diagnosis(
        verdict,
        reasons,
        advice,
        summary=evidence.summary,
        topic_summary=evidence.topic_summary,
        stability=stability_table(evidence),
        acceptance=acceptance_rates(fit.trace, len(fit.chains)),
        divergences=evidence.divergences,
        chains=len(fit.chains),
        draws=fit.n_draws,
        limits=evidence.limits,
        topic_limits=evidence.topic_limits,
        agreement=fit.pooled().agreement,
        next_step=next_step(evidence, advice),
        mixed=has_converged or trees.has_mixed(evidence),
        same_tree=has_converged or trees.share_a_tree(evidence),
        within_chains=trees.within_chains(evidence),
        answers={} if has_converged else trees.answers(evidence),
        until=fit.until,
    )


def _checked(limits: Limits, prefix: str) -> Limits:
    return Limits(_within(f"{prefix}max_r_hat", limits.r_hat, 1), _within(f"{prefix}min_ess", limits.ess, 0))


def _within(name: str, value: Any, lower: float, upper: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not lower < float(value) < upper:
        allowed = f"above {lower}" if upper == math.inf else f"between {lower} and {upper}"
        raise InputError(f"{name} must be a number {allowed}; got {value!r}")
    return float(value)
