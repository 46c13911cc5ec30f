"""One line of evidence, and how a table of them is judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

FALSE_ALARM_RATE = 0.01
PASS, FAIL, SHOWN = "pass", "FAIL", "shown"


@dataclass(frozen=True)
class Row:
    check: str
    quantity: str
    estimate: float
    reference: float
    error: float = math.nan
    """The standard error of estimate − reference; in a check with no randomness, the tolerance."""
    p_value: float | None = None
    result: str = SHOWN
    """`judge` sets it in the rows that have a p-value. A row that stays `SHOWN` asserts nothing."""


def verdict(holds: bool) -> str:
    return PASS if holds else FAIL


def threshold(rows: Sequence[Row], false_alarm_rate: float = FALSE_ALARM_RATE) -> float:
    """The p-value below which a row fails (Bonferroni)."""
    return false_alarm_rate / max(sum(row.p_value is not None for row in rows), 1)


def judge(rows: Sequence[Row], false_alarm_rate: float = FALSE_ALARM_RATE) -> list[Row]:
    """The rows with their results. A correct sampler fails any of them with at most this probability."""
    least = threshold(rows, false_alarm_rate)
    return [
        row if row.p_value is None else replace(row, result=verdict(row.p_value >= least)) for row in rows
    ]


def failures(rows: Sequence[Row], false_alarm_rate: float = FALSE_ALARM_RATE) -> list[Row]:
    return [row for row in judge(rows, false_alarm_rate) if row.result == FAIL]


def worst(rows: Sequence[Row], label: str) -> Row:
    """One row for several tests: that with the least p-value, which is corrected for their number."""
    row = min(
        rows, key=lambda row: (row.p_value, -abs(row.estimate - row.reference) / (row.error or math.inf))
    )
    quantity = f"{label}, worst of {len(rows)}: {row.quantity}"
    return replace(row, quantity=quantity, p_value=min((row.p_value or 0.0) * len(rows), 1.0))


# Tests of a mean that keep their level at any sample size, however skewed or rare the quantity.


def p_zero_mean(values: np.ndarray, least: float = -1.0, most: float = 1.0) -> float:
    """A p-value for "these independent values, which lie between `least` and `most`, have mean 0".

    Bet a fixed share λ of one's wealth on each value. If the mean is 0, the final wealth Π (1 + λ·x) has
    expectation 1, as has its average over several λ. By Markov's inequality, 1 / wealth is a p-value.
    """
    smallest = 2 / math.sqrt(len(values))
    stakes = []
    for limit in (-0.95 / min(least, -1e-6), -0.95 / max(most, 1e-6)):
        halvings = max(math.ceil(math.log2(abs(limit) / smallest)), 1)
        stakes += [limit / 2**halving for halving in range(halvings)]
    log_wealth = logsumexp(np.log1p(np.outer(stakes, values)).sum(axis=1)) - math.log(len(stakes))
    return math.exp(-max(log_wealth, 0.0))


def standard_error(values: np.ndarray) -> float:
    return float(np.std(values, ddof=1) / math.sqrt(len(values)))


def mean_row(
    check: str, quantity: str, values: np.ndarray, reference: float, reference_error: float = 0.0
) -> Row:
    """Whether independent values in [0, 1] have the mean `reference`.

    A reference with a Monte Carlo error of its own is moved towards the estimate, until the gap is as many of
    the estimate's standard errors as it was of both sides' together.
    """
    estimate, own_error = float(np.mean(values)), standard_error(values)
    floor = max(own_error, 1 / len(values))
    null = estimate + (reference - estimate) * floor / math.hypot(floor, reference_error)
    p_value = p_zero_mean(values - null, -null, 1 - null)
    return Row(check, quantity, estimate, reference, math.hypot(own_error, reference_error), p_value)
