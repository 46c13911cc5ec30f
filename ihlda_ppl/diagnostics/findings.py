"""What `diagnose` finds, as plain data."""

from dataclasses import dataclass, field

import pandas as pd

from ihlda_ppl.diagnostics.evidence import Limits
from ihlda_ppl.diagnostics.verdict import Verdict
from ihlda_ppl.sampling.settings import Until


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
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
    mixed: bool | None = None
    """Whether each chain has mixed within its own tree, which alone is not convergence. None if unknown."""
    same_tree: bool | None = None
    """Whether the chains found the same tree. None if that is not clear."""
    within_chains: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For the quantities of both summaries, from each chain alone: the worst split `r_hat`, the median `ess`,
    and whether those count as `mixed`."""
    answers: dict[str, str] = field(default_factory=dict)
    """`mixed` and `same_tree` as sentences, under those names, unless the chains converged."""
    until: Until | None = None
    """What a run of open length recorded."""
    is_before_edits: bool = False
    """The fit was edited, and the topics and their ids here are those of `fit.unedited`."""
