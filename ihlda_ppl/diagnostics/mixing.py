"""R-hat, effective sample sizes and Monte Carlo errors, as in Vehtari et al. (2021).

ArviZ takes one series at a time, which would make a diagnosis several times slower, and it has no R-hat for
one chain's halves. The tests hold these estimators to ArviZ's numbers.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import ndtri

from ihlda_ppl.diagnostics.quantities import Series, is_constant

# Tables: among the chains, and within each

COLUMNS = ["mean", "sd", "r_hat", "ess_bulk", "ess_tail", "mcse_mean"]
FEWEST_DRAWS = 4
"""A chain's halves need two each."""
_NUMBERS_AT_A_TIME = 100_000


def summarise(series: Series) -> pd.DataFrame:
    """Rank-normalised split R-hat, bulk and tail ESS, and the MCSE of the mean (Vehtari et al. 2021).

    A constant has none of these, where ArviZ would give it the full ESS. A single chain has no R-hat.
    """
    table = np.full((len(series), len(COLUMNS)), np.nan)
    for row, values in zip(table, series.values(), strict=True):
        if np.isfinite(values).all():
            row[:2] = (values[0, 0], 0.0) if is_constant(values) else (values.mean(), values.std(ddof=1))
    for rows, values in varying(series):
        r_hat, table[rows, 3], table[rows, 4] = rank_diagnostics(values)
        table[rows, 2] = r_hat if values.shape[1] > 1 else np.nan
        table[rows, 5] = table[rows, 1] / np.sqrt(plain_ess(split(values)))
    return pd.DataFrame(table, _index(series), COLUMNS)


def summarise_within(series: Series) -> pd.DataFrame:
    """Of each chain alone: the worst split R-hat, and the median ESS, since the least is too noisy.

    Chains in which the quantity is constant do not count.
    """
    table = np.full((len(series), 2), np.nan)
    for rows, values in varying(series):
        r_hat, bulk, tail = rank_diagnostics(values[:, :, None])
        ess = np.ma.median(np.ma.masked_where(np.isnan(r_hat), np.minimum(bulk, tail)), axis=1)
        table[rows] = np.column_stack([np.fmax.reduce(r_hat, axis=1), ess.filled(np.nan)])
    return pd.DataFrame(table, _index(series), ["r_hat", "ess"])


def varying(series: Series) -> Iterator[tuple[list[int], np.ndarray]]:
    """Those that have an ESS, some at a time: their places, and their values [quantity, chain, draw]."""
    arrays = list(series.values())
    rows = [
        row
        for row, values in enumerate(arrays)
        if values.shape[1] >= FEWEST_DRAWS and np.isfinite(values).all() and not is_constant(values)
    ]
    size = max(_NUMBERS_AT_A_TIME // arrays[0].size, 1) if rows else 1
    for start in range(0, len(rows), size):
        yield rows[start : start + size], np.stack([arrays[row] for row in rows[start : start + size]])


def least_ess(summary: pd.DataFrame) -> pd.Series:
    return summary[["ess_bulk", "ess_tail"]].min(axis=1)


def _index(series: Series) -> pd.Index:
    return pd.Index(list(series), name="quantity", dtype=str)


# The estimators. Every argument is [..., chain, draw], and every result [...].

TAILS = (0.05, 0.95)


def split(values: np.ndarray) -> np.ndarray:
    """Each chain's halves as two chains. An odd draw in the middle is left out."""
    half = values.shape[-1] // 2
    return np.concatenate([values[..., :half], values[..., -half:]], axis=-2)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantiles of the ranks among all chains. Ties share their mean rank."""
    rows = values.reshape(-1, size := values.shape[-2] * values.shape[-1])
    order = np.argsort(rows, axis=1)
    is_first = np.ones(rows.shape, bool)
    is_first[:, 1:] = np.diff(np.take_along_axis(rows, order, axis=1), axis=1) != 0
    firsts = np.flatnonzero(is_first)
    ties = np.diff(firsts, append=rows.size)
    by_half_rank = ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
    in_order = np.repeat(by_half_rank[2 * (firsts % size) + ties - 1], ties)
    scores = np.empty(rows.shape)
    np.put_along_axis(scores, order, in_order.reshape(rows.shape), axis=1)
    return scores.reshape(values.shape)


def plain_r_hat(values: np.ndarray) -> np.ndarray:
    """NaN for a constant, and infinite for chains that are each constant."""
    n = values.shape[-1]
    between, within = values.mean(axis=-1).var(axis=-1, ddof=1), values.var(axis=-1, ddof=1).mean(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat = np.sqrt(between / within + (n - 1) / n)
    return np.where(_varies(values), np.where(r_hat > 1e6, np.inf, r_hat), np.nan)


def plain_ess(values: np.ndarray) -> np.ndarray:
    """From the autocorrelations, summed by Geyer's initial monotone sequence. A constant gets its size."""
    chains, n = values.shape[-2:]
    means, length = values.mean(axis=-1, keepdims=True), fft.next_fast_len(2 * n, real=True)
    spectra = fft.rfft(values - means, length)
    covariances = fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=-2), length)[..., :n] / n
    within, varies = covariances[..., :1] * n / (n - 1), _varies(values)
    total = np.where(varies[..., None], covariances[..., :1] + means.var(axis=-2, ddof=1), 1)
    correlations = 1 - (within - covariances) / total
    correlations[..., 0] = 1

    n_pairs = max((n - 1) // 2, 1)
    even = correlations[..., : 2 * n_pairs : 2]
    pairs = even + correlations[..., 1 : 2 * n_pairs : 2]
    is_summed = np.logical_and.accumulate(pairs > 0, axis=-1)
    is_summed[..., -1] = False
    summed = (np.minimum.accumulate(pairs, axis=-1) * is_summed).sum(axis=-1)
    # The even lag of the first pair that is left out lowers the variance for antithetic chains.
    next_even, next_pair = (
        np.take_along_axis(each, is_summed.sum(axis=-1, keepdims=True), axis=-1)[..., 0]
        for each in (even, pairs)
    )
    time = 2 * summed - 1 + np.where((next_even > 0) | (next_pair >= 0), next_even, 0)
    return chains * n / np.where(varies, np.maximum(time, 1 / np.log10(chains * n)), 1)


def rank_diagnostics(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rank-normalised split R-hat, the greater of the bulk's and the folded one; bulk ESS; and tail ESS."""
    halves, both = split(values), (-2, -1)
    scores = normal_scores(halves)
    folded = normal_scores(np.abs(halves - np.median(halves, axis=both, keepdims=True)))
    low, high = (plain_ess(1.0 * (halves <= end)) for end in np.quantile(values, TAILS, both, keepdims=True))
    return np.fmax(plain_r_hat(scores), plain_r_hat(folded)), plain_ess(scores), np.minimum(low, high)


def _varies(values: np.ndarray) -> np.ndarray:
    return np.ptp(values, axis=(-2, -1)) >= np.finfo(float).resolution
