"""`diagnose`, and the `Diagnosis` that it returns."""

from __future__ import annotations

import html
import math
import textwrap
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, duration, strict_json
from ihlda_ppl.diagnostics.evidence import (
    LIMITS,
    TOPIC_LIMITS,
    Evidence,
    Limits,
    answers,
    has_mixed,
    share_a_tree,
    stability_table,
    within_chains,
)
from ihlda_ppl.diagnostics.quantities import MIN_SHARE, MIN_SIMILARITY, acceptance_rates
from ihlda_ppl.diagnostics.verdict import Verdict, judge, next_step
from ihlda_ppl.results.consensus import DOUBTFUL, RELIABLE, STABLE, format_agreement
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.settings import Until


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Whether a fit's chains agree, and on which topics."""

    verdict: Verdict
    reasons: list[str]
    advice: list[str]
    summary: pd.DataFrame
    """By label-free quantity: mean, sd, and unless it is constant, r_hat, ess_bulk, ess_tail, mcse_mean."""
    topic_summary: pd.DataFrame
    """The same for each tracked topic's own sticks, parent and words, after matching it in every draw."""
    stability: pd.DataFrame
    """By topic of `fit.topics`: `support`, `parent_support`, `subtree_share`, the chains that have it
    (`chains_found`) and those with the `same_parent`. From all draws: `tracking`, the share of them that hold
    it (`presence`), the mean `similarity` of its words, and its quantities' worst `r_hat` and `ess`."""
    acceptance: pd.DataFrame
    """Acceptance rates, step × chain."""
    divergences: int | None
    """Iterations after warm-up in which NUTS diverged; None without NUTS."""
    chains: int
    draws: int
    limits: Limits
    topic_limits: Limits
    agreement: float | None
    """Of the topics that one half of the chains lists, the share that the other half lists too. None with one
    chain, or no draws."""
    next_step: str
    mixed: bool | None
    """Whether each chain has mixed within its own tree, which alone is not convergence. None if unknown."""
    same_tree: bool | None
    """Whether the chains found the same tree. None if that is not clear."""
    within_chains: pd.DataFrame
    """For the quantities of both summaries, from each chain alone: the worst split `r_hat`, the median `ess`,
    and whether those count as `mixed`."""
    answers: dict[str, str]
    """`mixed` and `same_tree` as sentences, under those names, unless the chains converged."""
    until: Until | None
    """What a run of open length recorded."""
    is_before_edits: bool = False
    """The fit was edited, and the topics and their ids here are those of `fit.unedited`."""

    def brief(self) -> str:
        """A few lines: would another fit give this tree, have the chains converged, and what next."""
        return _bullets(_lead(self))

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values: a number that is missing or infinite is None."""
        return {
            "verdict": self.verdict,
            "agreement": self.agreement,
            "next_step": self.next_step,
            "mixed": self.mixed,
            "same_tree": self.same_tree,
            "recurring": recurring(self),
            "reasons": list(self.reasons),
            "advice": list(self.advice),
            "chains": self.chains,
            "draws": self.draws,
            "limits": self.limits._asdict(),
            "topic_limits": self.topic_limits._asdict(),
            "divergences": self.divergences,
            "acceptance": {step: list(row.values()) for step, row in records(self.acceptance).items()},
            "summary": records(self.summary),
            "topic_summary": records(self.topic_summary),
            "within_chains": records(self.within_chains),
            "stability": records(self.stability),
        }

    def __str__(self) -> str:
        tables = [f"{title}\n{as_strings(table).to_string()}" for title, table in titled_tables(self)]
        return "\n\n".join([self.brief(), _bullets(_details(self)), *tables])

    def __repr__(self) -> str:
        return f"Diagnosis({self.verdict!r}, chains={self.chains}, draws={self.draws})"

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{title}:</strong> {html.escape(line)}</p>" for title, (line,) in _lead(self)]
        for title, lines in _details(self):
            parts.append(
                f"<p>{title}</p><ul>{''.join(f'<li>{html.escape(line)}</li>' for line in lines)}</ul>"
            )
        for number, (title, table) in enumerate(titled_tables(self)):
            parts.append(
                f"<details{'' if number else ' open'}><summary>{html.escape(title)}</summary>"
                f"{as_strings(table).to_html(border=0)}</details>"
            )
        return f"<div>{''.join(parts)}</div>"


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
        mixed=has_converged or has_mixed(evidence),
        same_tree=has_converged or share_a_tree(evidence),
        within_chains=within_chains(evidence),
        answers={} if has_converged else answers(evidence),
        until=fit.until,
    )


def _checked(limits: Limits, prefix: str) -> Limits:
    return Limits(_within(f"{prefix}max_r_hat", limits.r_hat, 1), _within(f"{prefix}min_ess", limits.ess, 0))


def _within(name: str, value: Any, lower: float, upper: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not lower < float(value) < upper:
        allowed = f"above {lower}" if upper == math.inf else f"between {lower} and {upper}"
        raise InputError(f"{name} must be a number {allowed}; got {value!r}")
    return float(value)


# As text, as HTML and as JSON values

WIDTH = 100
MOST_CHAINS_LISTED = 8
MOST_TOPICS_NAMED = 24
MOST_TOPICS_LISTED = 60
MOST_TOPIC_QUANTITIES_LISTED = 10
BEFORE_EDITS = " This diagnosis, with its ids, is of the tree before it was edited."
_STYLES = {"r_hat": ".3f", "ess_bulk": ",.0f", "ess_tail": ",.0f", "ess": ",.0f", "similarity": ".2f"}
_STYLES |= {"subtree_share": ".1%", "presence": ".0%", "support": ".2f", "parent_support": ".2f"}


def records(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {str(name): strict_json(row) for name, row in table.to_dict("index").items()}


def as_strings(table: pd.DataFrame) -> pd.DataFrame:
    columns = {name: [_cell(value, _STYLES.get(str(name))) for value in table[name]] for name in table}
    return pd.DataFrame(columns, table.index.rename(None))


def _cell(value: Any, style: str | None = None) -> str:
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return "-"
    if math.isinf(value):  # the R-hat of chains that each keep to a value of their own
        return "apart"
    return format(value, style or (",.0f" if abs(value) >= 1000 else ".3g"))


def _lead(diagnosis: Diagnosis) -> list[tuple[str, list[str]]]:
    return [
        ("Tree", [recurrence(diagnosis) + BEFORE_EDITS * diagnosis.is_before_edits]),
        ("Verdict", [_convergence(diagnosis)]),
        ("Next", [diagnosis.next_step]),
    ]


def recurrence(diagnosis: Diagnosis) -> str:
    """Would another fit give this tree?"""
    agreement, n_topics = diagnosis.agreement, len(diagnosis.stability) - 1
    if agreement is None:
        cause = "one chain" if diagnosis.draws else "a run with no draws"
        return f"Whether another seed would give it again cannot be told from {cause}."
    if not n_topics:
        return "It is the root alone, since the chains agree on no topic below it."
    answer = "would give a somewhat different" if agreement >= DOUBTFUL else "would give a different"
    return (
        f"Another seed {'should give nearly this' if agreement >= STABLE else answer} tree. Two halves of "
        f"the chains agree on {format_agreement(agreement)} of their topics, and "
        f"{len(recurring(diagnosis))} of the {n_topics:,} here have a support of {RELIABLE} or more."
    )


def _convergence(diagnosis: Diagnosis) -> str:
    run = f"{counted(diagnosis.chains, 'chain')} of {counted(diagnosis.draws, 'draw')}"
    if diagnosis.divergences is not None:
        run += f", {counted(diagnosis.divergences, 'divergence')}"
    if (until := diagnosis.until) is not None and until.outcome is not None:
        ending = {"converged": "in", "stable": "stable after"}.get(until.outcome, f"{until.outcome} after")
        run += f", {ending} {duration(60 * until.minutes)}"
    reason = diagnosis.reasons[0].partition("; worst:")[0].removesuffix(".")
    caveat = ", so the intervals are not posterior intervals" * (diagnosis.verdict == "not converged")
    return f"{diagnosis.verdict} ({run}). {reason}{caveat}."


def _details(diagnosis: Diagnosis) -> list[tuple[str, list[str]]]:
    sections = [
        *_what_recurs(diagnosis),
        ("Chains", list(diagnosis.answers.values())),
        ("Why", diagnosis.reasons),
        ("Try", [line for line in diagnosis.advice if line != diagnosis.next_step]),
    ]
    if diagnosis.draws and (left_out := (diagnosis.stability["tracking"] != "tracked").iloc[1:].sum()):
        untracked = (
            f"The sticks of {counted(left_out, 'small or fleeting topic')} are not tracked through the draws."
        )
        sections.append(("Note", [untracked]))
    return [(title, lines) for title, lines in sections if lines]


def _bullets(sections: list[tuple[str, list[str]]]) -> str:
    return "\n".join(
        wrapped
        for title, lines in sections
        for number, line in enumerate(lines)
        for wrapped in textwrap.wrap(
            line,
            WIDTH,
            initial_indent=f"{'' if number else title + ':':9}",
            subsequent_indent=" " * (9 if len(lines) == 1 else 11),
            break_on_hyphens=False,
        )
    )


def recurring(diagnosis: Diagnosis) -> list[str]:
    """The topics below the root that a fit with another seed is expected to find."""
    support = diagnosis.stability["support"].drop("root")
    return support.index[support >= RELIABLE].tolist()


def _what_recurs(diagnosis: Diagnosis) -> list[tuple[str, list[str]]]:
    topics = diagnosis.stability.drop("root")
    if diagnosis.agreement is None or topics.empty:
        return []
    recurs, is_branch = topics["support"] >= RELIABLE, ~topics.index.str.contains(".", regex=False)

    def described(chosen: pd.Series) -> str:
        branches, lower = int((chosen & is_branch).sum()), int((chosen & ~is_branch).sum())
        kinds = [counted(branches, "top-level topic")] * bool(branches)
        return " and ".join(kinds + [counted(lower, "lower topic")] * bool(lower))

    def named(chosen: pd.Series) -> str:
        largest = topics["subtree_share"][chosen].nlargest(MOST_TOPICS_NAMED).index
        more = f" and {rest:,} smaller" if (rest := chosen.sum() - len(largest)) else ""
        return ", ".join(topics.index[topics.index.isin(largest)]) + more

    rely, doubt = [f"No topic is known to recur with another seed (support {RELIABLE} or more)."], []
    if recurs.any():
        verb = "recurs" if recurs.sum() == 1 else "recur"
        rely = [
            f"{described(recurs)} {verb} with another seed (support {RELIABLE} or more): {named(recurs)}."
        ]
    if (moving := recurs & (topics["parent_support"] < DOUBTFUL)).any():
        doubt.append(f"Another fit probably has these under another parent: {named(moving)}.")
    if not recurs.all():
        doubt.insert(0, f"{described(~recurs)} may not recur: {named(~recurs)}.")
    return [("Rely", rely), *[("Doubt", doubt)] * bool(doubt)]


def titled_tables(diagnosis: Diagnosis) -> Iterator[tuple[str, pd.DataFrame]]:
    if len(diagnosis.summary):
        yield "Quantities free of labels (a dash: constant, or too few chains or draws)", diagnosis.summary
    topics = diagnosis.topic_summary.dropna(subset="ess_bulk")
    if len(topics):
        worst = topics.sort_values(["r_hat", "ess_bulk"], ascending=[False, True])
        worst = worst.head(MOST_TOPIC_QUANTITIES_LISTED)
        yield f"Quantities of matched topics: the worst {len(worst)} of {len(topics)}", worst
    within = diagnosis.within_chains.dropna()
    if len(within):
        worst = within.sort_values(["mixed", "r_hat"], ascending=[True, False]).head(
            MOST_TOPIC_QUANTITIES_LISTED
        )
        worst["mixed"] = worst["mixed"].map({True: "yes", False: "no"})
        yield f"Within each chain alone: the worst {len(worst)} of {len(within)}", worst
    stability, title = diagnosis.stability, "Stability of topics"
    if len(stability) > MOST_TOPICS_LISTED:
        title += f": the largest {MOST_TOPICS_LISTED} of {len(stability):,}"
        stability = stability[
            stability["subtree_share"].rank(method="first", ascending=False) <= MOST_TOPICS_LISTED
        ]
    yield title, stability
    if len(diagnosis.acceptance):
        yield "Acceptance rates", _acceptance_table(diagnosis)


def _acceptance_table(diagnosis: Diagnosis) -> pd.DataFrame:
    """By chain, or their range if they are too many for a line."""
    if diagnosis.chains <= MOST_CHAINS_LISTED:
        return diagnosis.acceptance.rename(columns="chain {}".format)
    rates = diagnosis.acceptance
    return pd.DataFrame(
        {"lowest": rates.min(axis=1), "mean": rates.mean(axis=1), "highest": rates.max(axis=1)}
    )
