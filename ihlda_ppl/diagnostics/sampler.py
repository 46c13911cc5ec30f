"""What the sampler says of itself: acceptance rates and divergences."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ihlda_inference.steps import ACCEPTED, PROPOSED, RATE, counted_moves
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.history import group

if TYPE_CHECKING:
    import xarray as xr


def acceptance_rates(trace: xr.DataTree, n_chains: int) -> pd.DataFrame:
    """[step, chain] A move's acceptances over its proposals, NaN if it made none; NUTS's mean rate.

    Where some draws have a rate but no counts, as in a run of format 1, it is the mean of the rates.
    """
    stats = {str(name): values for name, values in trace["sample_stats"].data_vars.items()}
    rates = {
        "nuts" if name == "acceptance_rate" else name.removeprefix(RATE): values.mean("draw")
        for name, values in stats.items()
        if name == "acceptance_rate" or name.startswith(RATE)
    }
    for move in counted_moves(stats):
        accepted, proposed = (stats[count + move].sum("draw") for count in (ACCEPTED, PROPOSED))
        uncounted = (stats[PROPOSED + move].isnull() & stats[RATE + move].notnull()).any("draw")
        rates[move] = rates[move].where(uncounted, accepted / proposed.where(proposed > 0))
    return pd.DataFrame(
        [values.to_numpy() for values in rates.values()],
        pd.Index(list(rates), name="step", dtype=str),
        pd.RangeIndex(n_chains, name="chain"),
        float,
    )


def count_divergences(fit: Result) -> int | None:
    """After warm-up, those between kept draws included. None if NUTS took no step."""
    stats = group([chain.history for chain in fit.chains], "sample_stats", fit.n_draws)
    # The history has the share of a draw's iterations that diverged; the trace only says whether any did.
    return round(stats["diverging"].sum() * fit.settings.thin) if "diverging" in stats else None
