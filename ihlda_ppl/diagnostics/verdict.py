"""From the numbers to a verdict, its reasons, and what to try."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ihlda_ppl.diagnostics.mixing import least_ess
from ihlda_ppl.diagnostics.quantities import Series, frozen_quantities
from ihlda_ppl.results.result import Result

Verdict = Literal["converged", "not converged", "undetermined"]

FEWEST_DRAWS_TO_JUDGE = 50
MOST_DIVERGENT = 0.01
FAR_APART = 1.5
"""An R-hat from which a somewhat longer run is unlikely to help."""
_KEPT_DRAWS = 5000


class Limits(NamedTuple):
    r_hat: float
    ess: float


class Finding(NamedTuple):
    verdict: Verdict
    """The best that it allows."""
    reason: str
    advice: Sequence[str] = ()


@dataclass(frozen=True)
class Evidence:
    fit: Result
    series: Series
    summary: pd.DataFrame
    topic_summary: pd.DataFrame
    divergences: int | None
    limits: Limits
    topic_limits: Limits


def judge(evidence: Evidence) -> tuple[Verdict, list[str], list[str]]:
    """The verdict, its reasons with the gravest first, and advice."""
    findings = list(_too_little(evidence))
    if evidence.fit.n_draws >= FEWEST_DRAWS_TO_JUDGE:
        findings += [*_frozen(evidence), *_degenerate(evidence), *_mixing(evidence)]
    findings += _divergent(evidence)
    if all(finding.verdict == "converged" for finding in findings):
        findings.insert(0, _all_is_well(evidence))
    findings.sort(key=lambda finding: ["not converged", "undetermined", "converged"].index(finding.verdict))
    advice = dict.fromkeys(line for finding in findings for line in finding.advice)
    return findings[0].verdict, [finding.reason for finding in findings], list(advice)


def _too_little(evidence: Evidence) -> Iterator[Finding]:
    fit = evidence.fit
    if fit.n_draws < FEWEST_DRAWS_TO_JUDGE:
        is_stopped = fit.n_draws < fit.settings.draws
        yield Finding(
            "undetermined",
            f"Too few draws to judge: {fit.n_draws} a chain, where it takes {FEWEST_DRAWS_TO_JUDGE}."
            if fit.n_draws
            else "There are no draws: the run stopped before its warm-up was over.",
            ["Finish the run: fit.resume(), or `ihlda resume RUN`." if is_stopped else _resume(500)],
        )
    if len(fit.chains) == 1:
        yield Finding(
            "undetermined",
            "A single chain cannot show that it is not stuck in one tree of many.",
            ["Fit with chains=4 (--chains 4), so that chains can be compared."],
        )


def _frozen(evidence: Evidence) -> Iterator[Finding]:
    fit = evidence.fit
    frozen = {chain: frozen_quantities(fit.spec, evidence.series, chain) for chain in range(len(fit.chains))}
    chains = [str(chain) for chain, names in frozen.items() if names]
    if chains:
        names = list(dict.fromkeys(name for names in frozen.values() for name in names))
        subject = f"Chain {chains[0]} is" if len(chains) == 1 else f"Chains {_some(chains)} are"
        other = "stick_sampler='slice'" if evidence.divergences is not None else "init"
        yield Finding(
            "not converged",
            f"{subject} frozen: {_some(names)} never changed in {fit.n_draws:,} draws.",
            [f"More draws will not free a frozen chain: fit again with another seed, or change to {other}."],
        )


def _degenerate(evidence: Evidence) -> Iterator[Finding]:
    """Cases in which R-hat would look fine because it has nothing to compare."""
    summary, series = evidence.summary, evidence.series
    if broken := summary.index[summary["mean"].isna()].tolist():
        yield Finding(
            "not converged",
            f"Some draws of {_some(broken)} are not finite.",
            ["Look for extreme values in fixed, priors or model."],
        )
    elif not summary["sd"].any():
        yield Finding("undetermined", "No traced quantity varies, so there is nothing to compare.")
        return
    for first, second in combinations(range(len(evidence.fit.chains)), 2):
        if all(np.array_equal(values[first], values[second]) for values in series.values()):
            yield Finding(
                "undetermined",
                f"Chains {first} and {second} hold the same draws, so their agreement shows nothing.",
                ["Give each chain its own random numbers, as one fit with chains=4 does."],
            )
            return


def _mixing(evidence: Evidence) -> Iterator[Finding]:
    tables = [
        (evidence.summary, evidence.limits, "quantities"),
        (evidence.topic_summary, evidence.topic_limits, "quantities of matched topics"),
    ]
    advice = [*_longer_warmup(evidence), *_longer_run(evidence)]
    for summary, limits, what in tables:
        r_hat, ess = summary["r_hat"].dropna(), least_ess(summary).dropna()
        high = r_hat[r_hat >= limits.r_hat].sort_values(ascending=False, kind="stable")
        low = ess[ess <= limits.ess].sort_values(kind="stable")
        if len(high):
            reason = f"R-hat is {limits.r_hat:g} or more for {len(high)} of {len(r_hat)} {what}"
            yield Finding("not converged", f"{reason}; worst: {_worst(high, '.3f')}.", advice)
        if len(low) and not (len(high) and summary is evidence.topic_summary):
            reason = f"ESS is {limits.ess:g} or less for {len(low)} of {len(ess)} {what}"
            yield Finding("undetermined", f"{reason}; worst: {_worst(low, '.0f')}.", advice)


def _longer_warmup(evidence: Evidence) -> list[str]:
    """Resuming keeps the early draws, so it is no cure for chains that had not yet settled."""
    scores, settings = evidence.series.get("log_predictive"), evidence.fit.settings
    if scores is None:
        return []
    first, *_, last = np.array_split(scores, 4, axis=1)
    if not (last.mean(axis=1) - first.mean(axis=1) > 2 * last.std(axis=1)).any():
        return []
    warmup = _round_up(3 * settings.iterations)
    return [f"log_predictive was still rising, so warm-up was too short: fit again with warmup={warmup}."]


def _longer_run(evidence: Evidence) -> list[str]:
    fit, settings = evidence.fit, evidence.fit.settings
    if (evidence.summary["r_hat"] >= FAR_APART).any() or (evidence.topic_summary["r_hat"] >= FAR_APART).any():
        remedies = [f"thin={10 * settings.thin}", "a smaller tree (depth, width)"]
        remedies += ["init='clusters'"] * (settings.init == "random")
        remedies += ["moves=True"] * (not settings.moves and fit.model is None)
        return [
            "The chains are far apart, and a few more draws will not join them. "
            f"Try {', or '.join(remedies)}.",
            "Or read the tree as one of several that fit, and rely on the topics that recur.",
        ]
    # ESS grows with the draws and R-hat's excess falls with them; doubling allows for noise.
    shortfalls = [1.0]
    for summary, limits in (
        (evidence.summary, evidence.limits),
        (evidence.topic_summary, evidence.topic_limits),
    ):
        shortfalls += [
            limits.ess / least_ess(summary).min(),
            (summary["r_hat"].max() - 1) / (limits.r_hat - 1),
        ]
    total = 2 * np.nanmax(shortfalls) * fit.n_draws
    if total <= max(10 * _KEPT_DRAWS, 3 * fit.n_draws):
        return [_resume(_round_up(total - fit.n_draws))]
    thin = _round_up(settings.thin * total / _KEPT_DRAWS)
    return [f"Run much longer, and keep less of it: fit again with draws={_KEPT_DRAWS} and thin={thin}."]


def _divergent(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.divergences:
        return
    share = evidence.divergences / (
        evidence.fit.n_draws * evidence.fit.settings.thin * len(evidence.fit.chains)
    )
    reason = f"NUTS diverged in {evidence.divergences:,} of the iterations ({share:.2%})"
    if share > MOST_DIVERGENT:
        cure = "a longer warmup" if evidence.fit.model else "a longer warmup, or stick_sampler='slice'"
        yield Finding(
            "not converged",
            f"{reason}, so it may miss part of the posterior.",
            [f"Against divergences, try {cure}."],
        )
    else:
        yield Finding("converged", f"{reason}, which is within the limit of {MOST_DIVERGENT:.0%}.")


def _all_is_well(evidence: Evidence) -> Finding:
    def extremes(summary: pd.DataFrame) -> str:
        return (
            f"R-hat is at most {summary['r_hat'].max():.3f} and ESS at least {least_ess(summary).min():,.0f}"
        )

    reason = f"The {len(evidence.fit.chains)} chains agree: {extremes(evidence.summary)}."
    if evidence.topic_summary["r_hat"].notna().any():
        reason += f" For matched topics, {extremes(evidence.topic_summary)}."
    return Finding("converged", reason)


def _resume(draws: int) -> str:
    return f"Run longer: fit.resume(draws={draws}), or `ihlda resume RUN --draws {draws}`."


def _round_up(number: float) -> int:
    """To one significant digit."""
    unit = 10 ** max(0, math.floor(math.log10(number)))
    return math.ceil(number / unit) * unit


def _worst(values: pd.Series, style: str) -> str:
    return ", ".join(f"{name} {value:{style}}" for name, value in values.head(3).items())


def _some(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
