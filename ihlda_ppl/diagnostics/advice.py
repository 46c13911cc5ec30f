"""What to do about chains that have not mixed, and how long that would take."""

import math

import numpy as np

from ihlda_ppl._util.text import counted
from ihlda_ppl.diagnostics.evidence import Evidence
from ihlda_ppl.diagnostics.mixing import least_ess
from ihlda_ppl.diagnostics.trees import has_mixed, share_a_tree
from ihlda_ppl.sampling.settings import Until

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


def how_to_mix(evidence: Evidence, is_drifting: bool) -> list[str]:
    fit, settings = evidence.fit, evidence.fit.settings
    if share_a_tree(evidence) is False:
        return _for_different_trees(evidence)
    needed = iterations_needed(evidence)
    length = f"At this rate it takes about {round_up(settings.unrecorded + needed):,} iterations a chain"
    if fit.until is not None and fit.until.goal == "converged":
        return [f"{length}. {more_time(_minutes_to(settings.unrecorded + needed, fit.until))}"]
    until = "fit.resume(until='converged'), or `ihlda resume RUN --until converged`"
    if len(fit.chains) == 1:
        longer_warmup = (
            f"Fit again with a longer warm-up, such as warmup={round_up(3 * settings.iterations)}."
        )
        return [longer_warmup] * is_drifting + [f"{length}."]
    if is_drifting:  # a plain resume would keep the early draws
        return [f"{length}. To discard the early draws and go on that long: {until}."]
    more = round_up(needed / settings.thin - fit.n_draws)
    return [f"{length}: {until}.", *[more_draws(more)] * (more <= MOST_DRAWS_TO_ADD)]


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


def more_draws(draws: int) -> str:
    return f"For a fixed length: fit.resume(draws={draws}), or `ihlda resume RUN --draws {draws}`."


def _minutes_to(iteration: int, until: Until) -> float:
    """At the speed between the looks, which leaves out reading and compiling. With none, as long again."""
    if not until.looks:
        return until.minutes
    first, last = until.looks[0], until.looks[-1]
    minutes, done = last.minutes, last.iteration
    if last.iteration > first.iteration:
        minutes, done = minutes - first.minutes, done - first.iteration
    return (iteration - last.iteration) * minutes / done


def more_time(minutes: float) -> str:
    minutes = round_up(max(minutes, 1))
    return (
        f"Give it about {counted(minutes, 'more minute')}: fit.resume(max_minutes={minutes}), "
        f"or `ihlda resume RUN --max-minutes {minutes}`."
    )


def round_up(number: float) -> int:
    """To one significant digit."""
    unit = 10 ** max(0, math.floor(math.log10(number)))
    return math.ceil(number / unit) * unit
