"""From the numbers to a verdict, its reasons, and what to try."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ihlda_ppl._util.text import counted
from ihlda_ppl.diagnostics.evidence import Evidence, drifting, has_mixed, share_a_tree
from ihlda_ppl.diagnostics.mixing import least_ess
from ihlda_ppl.results.consensus import STABLE
from ihlda_ppl.sampling.settings import FEW_LONG, FEWEST_DRAWS_TO_JUDGE, Until

Verdict = Literal["converged", "not converged", "undetermined"]

MOST_DIVERGENT = 0.01
_GRAVEST_FIRST: list[Verdict] = ["not converged", "undetermined", "converged"]


class Finding(NamedTuple):
    verdict: Verdict
    """The best that it allows."""
    reason: str
    advice: Sequence[str] = ()


def next_step(evidence: Evidence, advice: Sequence[str]) -> str:
    """The one thing to do first. A sound run comes before a tree that recurs, and that before convergence."""
    fit, agreement = evidence.fit, evidence.fit.pooled().agreement
    if fit.until is not None and fit.until.outcome == "out of time" and fit.until.goal == "stable":
        return _more_time(fit.until.minutes)
    if (fit.n_draws < fit.settings.draws or fit.joining) and not (fit.until and fit.until.outcome):
        return "Finish the run: fit.resume(), or `ihlda resume RUN`."
    faults = [*_divergent(evidence), *(_frozen(evidence) if evidence.is_enough else ())]
    if remedies := [line for finding in faults for line in finding.advice]:
        return remedies[0]
    if agreement is not None and agreement < STABLE and advice:
        return "Add chains: fit.resume(until='stable'), or `ihlda resume RUN --until stable`."
    return advice[0] if advice else "Read the tree, and report its topics with their intervals."


def verdict_of(evidence: Evidence) -> Verdict:
    """The verdict of `judge`, which is cheaper without the advice."""
    return _gravest_first(evidence, list(_mixing(evidence)))[0].verdict


def judge(evidence: Evidence) -> tuple[Verdict, list[str], list[str]]:
    """The verdict, its reasons with the gravest first, and advice."""
    if mixing := list(_mixing(evidence)):
        unsettled = drifting(evidence.series)
        mixing[0] = mixing[0]._replace(
            advice=[] if evidence.frozen else _how_to_mix(evidence, bool(unsettled))
        )
        if unsettled:
            cause = (
                "The chains had not settled" if evidence.fit.settings.discard else "The warm-up was too short"
            )
            mixing.append(Finding("undetermined", f"{cause}: {_some(unsettled, 3)} still drifted."))
    findings = _gravest_first(evidence, mixing)
    advice = dict.fromkeys(line for finding in findings for line in finding.advice)
    return findings[0].verdict, [finding.reason for finding in findings], list(advice)


def _gravest_first(evidence: Evidence, mixing: list[Finding]) -> list[Finding]:
    findings = list(_too_little(evidence))
    if evidence.is_enough:
        findings += [*_frozen(evidence), *_degenerate(evidence), *mixing]
    findings += _divergent(evidence)
    if all(finding.verdict == "converged" for finding in findings):
        findings.insert(0, _all_is_well(evidence))
    return sorted(findings, key=lambda finding: _GRAVEST_FIRST.index(finding.verdict))


def _too_little(evidence: Evidence) -> Iterator[Finding]:
    fit, settings = evidence.fit, evidence.fit.settings
    if not evidence.is_enough:
        ending = "the run stopped"
        if fit.until is not None and fit.until.outcome == "out of time":
            ending, advice = "the time was up", _more_time(4 * fit.until.minutes)
        elif fit.n_draws < settings.draws:
            advice = "Finish the run: fit.resume(), or `ihlda resume RUN`."
        else:
            more = FEWEST_DRAWS_TO_JUDGE if len(fit.chains) > FEW_LONG.chains else FEW_LONG.draws
            advice = f"Run longer: fit.resume(draws={more}), or `ihlda resume RUN --draws {more}`."
        yield Finding(
            "undetermined",
            f"Too few draws to judge: {fit.n_draws} a chain, where it takes {evidence.fewest_draws}."
            if fit.n_draws
            else f"There are no draws: {ending} before the warm-up was over.",
            [advice],
        )
    if len(fit.chains) == 1:
        yield Finding(
            "undetermined",
            "A single chain cannot show that it is not stuck in one tree of many.",
            ["Add chains to compare it with: fit.resume(chains=7), or `ihlda resume RUN --chains 7`."],
        )


def _frozen(evidence: Evidence) -> Iterator[Finding]:
    fit, frozen = evidence.fit, evidence.frozen
    if chains := list(map(str, frozen)):
        names = list(dict.fromkeys(name for names in frozen.values() for name in names))
        subject = f"Chain {chains[0]} is" if len(chains) == 1 else f"Chains {_some(chains)} are"
        other = "stick_sampler='slice'" if evidence.divergences is not None else "another init"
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
    if not evidence.is_enough:
        return
    tables = [
        (evidence.summary, evidence.limits, "quantities"),
        (evidence.topic_summary, evidence.topic_limits, "quantities of matched topics"),
    ]
    for summary, limits, what in tables:
        r_hat, ess = summary["r_hat"].dropna(), least_ess(summary).dropna()
        high = r_hat[r_hat >= limits.r_hat].sort_values(ascending=False, kind="stable")
        low = ess[ess <= limits.ess].sort_values(kind="stable")
        if len(high):
            reason = f"R-hat is {limits.r_hat:g} or more for {len(high)} of {len(r_hat)} {what}"
            yield Finding("not converged", f"{reason}; worst: {_worst(high, '.3f')}.")
        if len(low) and not (len(high) and summary is evidence.topic_summary):
            reason = f"ESS is {limits.ess:g} or less for {len(low)} of {len(ess)} {what}"
            yield Finding("undetermined", f"{reason}; worst: {_worst(low, '.0f')}.")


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


def _worst(values: pd.Series, style: str) -> str:
    """An R-hat is infinite where each chain keeps to a value of its own."""
    worst = [f"{name} {value:{style}}" for name, value in values[np.isfinite(values)].head(3).items()]
    if apart := values.index[np.isinf(values)].tolist():
        worst.insert(0, f"{_some(apart, 2)} (constant within chains, but not between them)")
    return ", ".join(worst)


def _some(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


# What to do about chains that have not mixed, and how long that would take

MARGIN = 1.5
"""An R-hat below 1.01 in every quantity usually takes this many times the limit of ESS."""
MOST_DRAWS_TO_ADD = 10_000


def iterations_needed(evidence: Evidence) -> int:
    """To converge, after warm-up and any discards.

    ESS grows with the draws, and R-hat's excess over 1 falls with them. A short run overstates its ESS.
    """
    tables = [(evidence.summary, evidence.limits), (evidence.topic_summary, evidence.topic_limits)]
    factors = [1.5]
    for table, limits in tables:
        excess = table["r_hat"][np.isfinite(table["r_hat"])].clip(upper=2).max() - 1
        factors += [MARGIN * limits.ess / least_ess(table).min(), excess / (limits.r_hat - 1)]
    return math.ceil(np.nanmax(factors) * evidence.fit.n_draws * evidence.fit.settings.thin)


def _how_to_mix(evidence: Evidence, is_drifting: bool) -> list[str]:
    fit, settings = evidence.fit, evidence.fit.settings
    if share_a_tree(evidence) is False:
        return _for_different_trees(evidence)
    needed = iterations_needed(evidence)
    length = f"At this rate it takes about {_round_up(settings.unrecorded + needed):,} iterations a chain"
    if fit.until is not None and fit.until.goal == "converged":
        return [f"{length}. {_more_time(_minutes_to(settings.unrecorded + needed, fit.until))}"]
    until = "fit.resume(until='converged'), or `ihlda resume RUN --until converged`"
    if len(fit.chains) == 1:
        longer_warmup = (
            f"Fit again with a longer warm-up, such as warmup={_round_up(3 * settings.iterations)}."
        )
        return [longer_warmup] * is_drifting + [f"{length}."]
    if is_drifting:  # a plain resume would keep the early draws
        return [f"{length}. To discard the early draws and go on that long: {until}."]
    more = _round_up(needed / settings.thin - fit.n_draws)
    fixed = f"For a fixed length: fit.resume(draws={more}), or `ihlda resume RUN --draws {more}`."
    return [f"{length}: {until}.", *[fixed] * (more <= MOST_DRAWS_TO_ADD)]


def _for_different_trees(evidence: Evidence) -> list[str]:
    fit, settings = evidence.fit, evidence.fit.settings
    remedies = ["a smaller tree (depth, width)"]
    remedies += ["init='clusters'"] * (settings.init == "random")
    remedies += ["moves=True"] * (not settings.moves and fit.model is None)
    outlook = "More time will not help" if has_mixed(evidence) else "A longer run is unlikely"
    return [
        f"Report the topics with a support of 0.9 or more. {outlook} to join the chains.",
        f"For chains that converge, try {', or '.join(remedies)}.",
    ]


def _minutes_to(iteration: int, until: Until) -> float:
    """At the speed between the looks, which leaves out reading and compiling. With none, as long again."""
    if not until.looks:
        return until.minutes
    first, last = until.looks[0], until.looks[-1]
    minutes, done = last.minutes, last.iteration
    if last.iteration > first.iteration:
        minutes, done = minutes - first.minutes, done - first.iteration
    return (iteration - last.iteration) * minutes / done


def _more_time(minutes: float) -> str:
    minutes = _round_up(max(minutes, 1))
    return (
        f"Give it about {counted(minutes, 'more minute')}: fit.resume(max_minutes={minutes}), "
        f"or `ihlda resume RUN --max-minutes {minutes}`."
    )


def _round_up(number: float) -> int:
    """To one significant digit."""
    unit = 10 ** max(0, math.floor(math.log10(number)))
    return math.ceil(number / unit) * unit
