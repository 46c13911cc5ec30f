"""R-hat, effective sample sizes and Monte Carlo errors, from ArviZ."""

import numpy as np
import pandas as pd

from ihlda_ppl.diagnostics.quantities import Series, is_constant

COLUMNS = ["mean", "sd", "r_hat", "ess_bulk", "ess_tail", "mcse_mean"]
FEWEST_DRAWS = 4
"""ArviZ computes nothing from fewer."""


def summarise(series: Series) -> pd.DataFrame:
    """Rank-normalised split R-hat, bulk and tail ESS, and the MCSE of the mean (Vehtari et al. 2021).

    A constant has none of these, where ArviZ would give it the full ESS. A single chain has no R-hat.
    """
    rows = [_row(values) for values in series.values()]
    return pd.DataFrame(rows, pd.Index(list(series), name="quantity", dtype=str), COLUMNS, float)


def _row(values: np.ndarray) -> list[float]:
    from arviz_stats.base import array_stats

    if not np.isfinite(values).all():
        return [np.nan] * len(COLUMNS)
    if is_constant(values):
        return [values[0, 0], 0.0, *[np.nan] * 4]
    mean, sd = values.mean(), values.std(ddof=1)
    if values.shape[1] < FEWEST_DRAWS:
        return [mean, sd, *[np.nan] * 4]
    with np.errstate(divide="ignore", invalid="ignore"):  # chains that are each constant have no variance
        r_hat = float(array_stats.rhat(values)) if len(values) > 1 else np.nan
        return [
            mean,
            sd,
            np.inf if r_hat > 1e6 else r_hat,
            float(array_stats.ess(values, method="bulk")),
            float(array_stats.ess(values, method="tail", prob=(0.05, 0.95))),
            float(array_stats.mcse(values, method="mean")),
        ]


def least_ess(summary: pd.DataFrame) -> pd.Series:
    return summary[["ess_bulk", "ess_tail"]].min(axis=1)
