"""The numbers on which a verdict rests. Each is computed when it is first needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihlda_ppl._util.text import counted
from ihlda_ppl.diagnostics.mixing import (
    least_ess,
    normal_scores,
    plain_ess,
    split,
    summarise,
    summarise_within,
    varying,
)
from ihlda_ppl.diagnostics.quantities import (
    FEWEST_TOKENS,
    LASTING,
    MIN_SHARE,
    MIN_SIMILARITY,
    Series,
    Tracks,
    count_divergences,
    frozen_quantities,
    label_free,
    topic_of,
    track,
)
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


# Drift: whether some draws are from before the chains had settled, and how many to discard

STANDARD_ERRORS = 4
CUTS = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
"""As shares of the most that may be discarded."""
TOO_FEW_TO_TELL = 0.1
"""Below this share of its limit, an ESS cannot tell drift from slow mixing. Such draws are worth little."""


def drifting(series: Series) -> list[str]:
    """Those whose first quarter lies to the same side of the last half in every chain, the clearest first.

    This is the test of Geweke (1992) on the mean of the chains. `log_predictive` counts if it rises in any.
    """
    names, scores = list(series), dict[str, float]()
    for rows, values in varying(series):
        values, n = normal_scores(values), values.shape[-1]
        first, last = values[..., : n // 4], values[..., n // 2 :]
        shifts, settled = last.mean(axis=-1) - first.mean(axis=-1), _centred(last)
        # The first quarter has half the last half's effective draws.
        errors = settled.std(axis=(1, 2)) * np.sqrt(3 / plain_ess(split(settled)))
        is_shared = np.abs(np.sign(shifts).mean(axis=1)) == 1
        sizes = is_shared * np.abs(shifts.mean(axis=1)) / np.maximum(errors, 1e-12)
        scores |= {names[row]: size for row, size in zip(rows, sizes, strict=True) if size > STANDARD_ERRORS}
    if "log_predictive" in series:
        first, *_, last = np.array_split(series["log_predictive"], 4, axis=1)
        if (last.mean(axis=1) - first.mean(axis=1) > 2 * last.std(axis=1)).any():
            scores.setdefault("log_predictive", 0)
    return sorted(scores, key=lambda name: -scores[name])


def draws_to_discard(evidence: Evidence, most: int) -> int:
    """The cut that leaves the worst quantity the most effective draws, as in Chodera (2016).

    Each chain is measured from its own mean, so the choice ignores whether the chains agree.
    """
    if not evidence.is_enough or most < 1:
        return 0
    cuts = np.array([int(share * most) for share in CUTS])
    shares, worst = cuts / evidence.fit.n_draws, np.full(len(cuts), np.inf)
    for series, limits in (evidence.series, evidence.limits), (evidence.tracks.series, evidence.topic_limits):
        for ess in _ess_after(series, shares):
            worst = np.minimum(worst, ess / limits.ess)
    if worst.max() < TOO_FEW_TO_TELL:
        return most
    return int(cuts[worst.argmax()])


def _ess_after(series: Series, shares: np.ndarray) -> Iterator[np.ndarray]:
    """[share] The least ESS of some of the series, once that share of their draws is cut."""
    for _, values in varying(series):
        scores, cuts = normal_scores(values), (shares * values.shape[-1]).astype(int)
        yield np.array([plain_ess(split(_centred(scores[..., cut:]))).min() for cut in cuts])


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=-1, keepdims=True)


# For chains that disagree: has each mixed within its tree, and are the trees the same?

WITHIN_LIMITS, TOPIC_WITHIN_LIMITS = Limits(1.1, 50), Limits(1.2, 25)
"""One chain's halves give a noisier R-hat. Under 2% of chains fail at an ESS of 100, and 98% at 5."""
APART, FAR_APART = 1.1, 1.5
"""R-hats among the chains: from the first for chains that have mixed, and from the second for any."""


def within_chains(evidence: Evidence) -> pd.DataFrame:
    tables = [(evidence.within, WITHIN_LIMITS), (evidence.topic_within, TOPIC_WITHIN_LIMITS)]
    return pd.concat(
        table.assign(mixed=~((table["r_hat"] >= limits.r_hat) | (table["ess"] <= limits.ess)))
        for table, limits in tables
    )


def has_mixed(evidence: Evidence) -> bool | None:
    """None if there is too little to tell by."""
    if not evidence.is_enough:
        return None
    if evidence.frozen or evidence.summary["mean"].isna().any():
        return False
    table = within_chains(evidence)
    return bool(table["mixed"].all()) if table["r_hat"].notna().any() else None


def have_settled_apart(evidence: Evidence) -> bool:
    """Each chain has mixed, and yet they differ by far more than their own noise explains."""
    if not has_mixed(evidence):
        return False
    within = within_chains(evidence)
    # By chance alone, R-hat exceeds 1 by about the reciprocal of one chain's ESS.
    noise = np.fmax(10 / within["ess"], 3 * (within["r_hat"] - 1))
    return bool((_r_hats(evidence) > np.fmax(APART, 1 + noise)).any())


def _are_shared(evidence: Evidence) -> pd.Series:
    """For each tracked topic below the root, whether every chain has it, under the same parent."""
    (presence, series, _), shared = evidence.tracks, {}
    for topic in presence.index[1:]:
        placed = series.get(f"same_parent[{topic}]")
        shared[topic] = placed is not None and placed.mean(axis=1).min() >= LASTING
    return pd.Series(shared, dtype=bool)


def share_a_tree(evidence: Evidence) -> bool | None:
    """None if it is not clear. That some chain lacks a topic is no proof: it may come and go in all alike."""
    if len(evidence.fit.chains) == 1 or not evidence.is_enough:
        return None
    shared = _are_shared(evidence)
    if have_settled_apart(evidence) or (not shared.all() and (_r_hats(evidence) >= FAR_APART).any()):
        return False
    return True if len(shared) and shared.all() else None


def answers(evidence: Evidence) -> dict[str, str]:
    """Both answers in words, where there is enough to give them."""
    sentences, mixed = {}, has_mixed(evidence)
    if mixed is not None:
        sentences["mixed"] = (
            "Each chain has mixed within its own tree, which alone is not convergence."
            if mixed
            else f"The chains have not mixed within their own trees{_where_unmixed(evidence)}."
        )
    if len(evidence.fit.chains) > 1 and evidence.is_enough:
        answer = {
            True: "The chains found the same tree",
            False: "The chains found different trees",
            None: "The chains' trees may differ",
        }[share_a_tree(evidence)]
        shared = _are_shared(evidence)
        if have_settled_apart(evidence) and shared.all():
            answer += f": they share their larger topics, but stay apart in {_r_hats(evidence).idxmax()}"
        elif len(shared):
            answer += f", with {counted(shared.sum(), 'larger topic')} in every chain under the same parent"
        sentences["same_tree"] = f"{answer}."
    return sentences


def _where_unmixed(evidence: Evidence) -> str:
    table = within_chains(evidence)
    if table["mixed"].all():
        return ""
    return f", in {(~table['mixed']).sum()} of {table['r_hat'].notna().sum()} quantities"


def _r_hats(evidence: Evidence) -> pd.Series:
    return pd.concat([evidence.summary["r_hat"], evidence.topic_summary["r_hat"]])


def stability_table(evidence: Evidence) -> pd.DataFrame:
    """`Diagnosis.stability` documents the columns."""
    topics, summary = evidence.fit.topics, evidence.topic_summary
    presence = evidence.tracks.presence.reindex(topics.index)
    most = presence.max(axis=1)
    columns = {
        "support": topics["support"],
        "parent_support": topics["parent_support"],
        "chains_found": topics["chains"],
        "same_parent": evidence.fit.pooled().consensus.placed,
        "similarity": summary["mean"].reindex("similarity[" + topics.index + "]").to_numpy(),
        "subtree_share": topics["subtree_share"],
        "tracking": np.select(
            [most >= LASTING, most.notna(), topics["subtree_tokens"] < FEWEST_TOKENS],
            ["tracked", "fleeting", "too small"],
            "not tracked",
        ),
        "presence": presence.mean(axis=1),
        "r_hat": summary["r_hat"].groupby(topic_of).max().reindex(topics.index),
        "ess": least_ess(summary).groupby(topic_of).min().reindex(topics.index),
    }
    return pd.DataFrame(columns, topics.index)
