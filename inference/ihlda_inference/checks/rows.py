"""One line of evidence, and how a table of them is judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
