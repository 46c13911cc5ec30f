"""What the sampler says of itself: acceptance rates and divergences."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.history import group

if TYPE_CHECKING:
    import xarray as xr


def acceptance_rates(trace: xr.DataTree, n_chains: int) -> pd.DataFrame:
    """[step, chain] The mean over the draws. A move that was not due in one repeats its last rate."""
    steps = {
        "nuts" if name == "acceptance_rate" else str(name).removeprefix("accept_"): values
        for name, values in trace["sample_stats"].data_vars.items()
        if name == "acceptance_rate" or str(name).startswith("accept_")
    }
    return pd.DataFrame(
        [pd.DataFrame(values.to_numpy()).mean(axis=1).to_numpy() for values in steps.values()],
        pd.Index(list(steps), name="step", dtype=str),
        pd.RangeIndex(n_chains, name="chain"),
        float,
    )


def count_divergences(fit: Result) -> int | None:
    """After warm-up, those between kept draws included. None if NUTS took no step."""
    stats = group([chain.history for chain in fit.chains], "sample_stats", fit.n_draws)
    # The history has the share of a draw's iterations that diverged; the trace only says whether any did.
    return round(stats["diverging"].sum() * fit.settings.thin) if "diverging" in stats else None
