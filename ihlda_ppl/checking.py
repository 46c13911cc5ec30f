"""`check`: evidence that the sampler draws from the model's posterior. See `docs/correctness.md`."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import numpyro.distributions as dist
import pandas as pd
from matplotlib.figure import Figure
from rich.console import Console

from ihlda_inference.checks import calibration as sbc
from ihlda_inference.checks import priors
from ihlda_inference.checks.rows import FAIL, FALSE_ALARM_RATE, SHOWN, Row, threshold
from ihlda_inference.checks.subject import Kernel, Subject, step_name
from ihlda_inference.checks.suite import CHECKS, PLAIN, THOROUGH, Effort, Evidence, run_checks
from ihlda_inference.steps import Step
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_choice, require_count
from ihlda_ppl._util.files import staged
from ihlda_ppl._util.text import counted, printable, strict_json
from ihlda_ppl.sampling.executors import require_executor
from ihlda_ppl.sampling.limits import checked_spec

THETA_PRIOR = dist.Gamma(2.0, 1.0)
"""Under the default prior θ is about 200, and a few tokens say almost nothing about their topics."""
FILES = ("check.json", "check.csv", "agreement.png", "calibration.png", "scalings.png")
HEADINGS = {
    "prior": "Prior: each layer averages to the one above; topic lengths beside the poster's formulas",
    "ratios": "Conditional ratios: the sampler's weights beside differences of the log density",
    "enumeration": "Enumeration: the sampler's frequencies beside the posterior of a tiny corpus",
    "geweke": "Geweke's joint test: means after the sampler's steps beside those of forward draws",
    "movement": "Movement: the estimate must exceed the reference",
    "sbc": "Simulation-based calibration: the ECDF of the ranks where it is furthest from uniform",
    "marginal": "Marginal program: the kernel beside NumPyro's NUTS, at a discount of 0 on up to 7 nodes",
}


@dataclass(frozen=True, repr=False)
class CheckReport:
    settings: dict[str, Any]
    evidence: Evidence
    effort: Effort
    false_alarm_rate: float
    seconds: float

    @property
    def table(self) -> pd.DataFrame:
        """Columns: check, quantity, estimate, reference, error, p_value, result."""
        return pd.DataFrame(self.evidence.rows, columns=list(Row.__dataclass_fields__))

    @property
    def failures(self) -> pd.DataFrame:
        return self.table[self.table["result"] == FAIL]

    @property
    def passed(self) -> bool:
        return self.failures.empty

    def __bool__(self) -> bool:
        return self.passed

    @property
    def threshold(self) -> float:
        """The p-value below which a row fails."""
        return threshold(self.evidence.rows, self.false_alarm_rate)

    def to_json(self) -> str:
        rows = [strict_json(asdict(row)) for row in self.evidence.rows]
        summary = {
            "passed": self.passed,
            "false_alarm_rate": self.false_alarm_rate,
            "threshold": self.threshold,
        }
        whole = {**summary, "seconds": round(self.seconds, 1), "settings": self.settings, "rows": rows}
        return json.dumps(whole | {"sbc_ranks": self.evidence.ranks}, indent=2, allow_nan=False)

    def plots(self) -> dict[str, Figure]:
        """Of those that the checks run allow: `agreement`, `calibration` and `scalings`."""

        evidence, figures = self.evidence, {}
        if tested := [row for row in evidence.rows if row.p_value is not None and row.error > 0]:
            figures["agreement"] = _plot_agreement(tested)
        if evidence.ranks:
            figures["calibration"] = _plot_calibration(
                evidence.ranks, self.effort.sbc_schedule.draws, self.threshold
            )
        if evidence.lengths:
            figures["scalings"] = _plot_scalings(evidence.lengths)
        return figures

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes the table as JSON and CSV, and the plots."""
        figures = {f"{name}.png": figure for name, figure in self.plots().items()}
        with staged(Path(folder), ["check.json", "check.csv", *figures], force) as scratch:
            (scratch / "check.json").write_text(self.to_json() + "\n", encoding="utf-8")
            self.table.to_csv(scratch / "check.csv", index=False)
            for name, figure in figures.items():
                figure.savefig(scratch / name, dpi=110)

    def __str__(self) -> str:
        rows = self.evidence.rows
        width = max((len(printable(row.quantity)) for row in rows), default=0)

        def line(quantity: str, *cells: str) -> str:
            return f"  {quantity:<{width}}" + "".join(f"{cell:>10}" for cell in cells[:-1]) + f"  {cells[-1]}"

        lines = [f"{name}: {printable(value)}" for name, value in _described(self.settings).items()]
        for name, group in groupby(rows, key=lambda row: row.check):
            lines += ["", HEADINGS[name], line("quantity", "estimate", "reference", "error", "p", "result")]
            for row in group:
                numbers = _number(row.estimate, 4), _number(row.reference, 4), _number(row.error, 2)
                lines.append(line(printable(row.quantity), *numbers, _number(row.p_value, 2), row.result))
        tested, failed = sum(row.result != SHOWN for row in rows), self.failures
        outcome = f"PASSED: all {counted(tested, 'test')}"
        if len(failed):
            where = ", ".join(failed["check"].unique())
            outcome = f"FAILED: {len(failed)} of {counted(tested, 'test')}, in {where}"
        return "\n".join(
            [
                *lines,
                "",
                f"A row fails if p < {self.threshold:.1e}, which holds the false-alarm rate of the whole "
                f"run to {100 * self.false_alarm_rate:g}%.",
                f"{outcome} ({self.seconds:.0f} s)",
            ]
        )

    __repr__ = __str__


def check(
    *,
    depth: int | None = 3,
    width: int | Sequence[int | None] | None = 6,
    scaling: str = "cumulative",
    root: str = "learned",
    fixed: Mapping[str, Any] | None = None,
    priors: Mapping[str, Any] | None = None,
    token_sampler: str | Step | None = "gibbs",
    stick_sampler: str | Step | None = "auto",
    moves: bool | Sequence[str | Step] = True,
    kernel: Kernel | Callable[[ModelSpec], Kernel] | None = None,
    only: str | Sequence[str] = CHECKS,
    thorough: bool = False,
    replicates: int | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> CheckReport:
    """Tests a model and its sampler on tiny simulated corpora. The report is true if they pass.

    Unless θ is fixed or given a prior, it gets Gamma(2, 1), under which tiny corpora are informative.

    Args:
        depth, width, scaling, root, fixed, priors: The model, as in `fit`.
        token_sampler, stick_sampler: As in `fit`, or a step of your own, or `None` for no such step.
        moves: Whether to take the built-in moves, or a list of their names and of steps of your own. A step,
            here or as either sampler, changes a `State` in place.
        kernel: Your own kernel, in place of the samplers and moves: a function from a `ModelSpec` to an
            object with `start(state, warmup)` and `advance(chain)`. Or such an object itself, with its model
            as `spec`, which then replaces the model's arguments.
        only: Some of prior, ratios, enumeration, geweke, movement, sbc and marginal. The fourth and fifth go
            together.
        thorough: Larger samples everywhere, and 500 replicates of simulation-based calibration.
        replicates: Another number of those replicates.
        false_alarm_rate: The most that the chance may be of a correct sampler failing any row.
        seed: Decides every draw.
        executor: Runs the calibration's replicates. It does not change the result. For a pool of processes,
            use the "spawn" start method, and steps and kernel functions that can be pickled.
        progress: Show on stderr which check is running.

    Example:
        >>> check(depth=2, width=None, moves=False, only="ratios", progress=False).passed
        True

    References:
        Geweke (2004), "Getting It Right: Joint Distribution Tests of Posterior Simulators".
        Talts et al. (2018), "Validating Bayesian Inference Algorithms with Simulation-Based Calibration".
    """
    started = time.monotonic()
    spec = checked_spec(depth, width, scaling, root, fixed, priors)
    if "theta" not in {*spec.fixed, *spec.priors}:
        spec = replace(spec, priors={**spec.priors, "theta": THETA_PRIOR})
    if kernel is not None and (token_sampler, stick_sampler, moves) != ("gibbs", "auto", True):
        raise InputError("kernel= replaces token_sampler, stick_sampler and moves; give one or the other")
    subject = (
        Subject(spec, token_sampler, stick_sampler, moves) if kernel is None else _own_kernel(spec, kernel)
    )

    names = [only] if isinstance(only, str) else only
    if not isinstance(names, list | tuple) or not names:
        raise InputError(f"only must name one or more of {', '.join(CHECKS)}; got {only!r}")
    for name in names:
        require_choice("only", name, CHECKS)
    if not isinstance(false_alarm_rate, Real) or not 0 < false_alarm_rate < 1:
        raise InputError(f"false_alarm_rate must lie between 0 and 1; got {false_alarm_rate!r}")
    require_executor(executor)
    effort = THOROUGH if thorough else PLAIN
    if replicates is not None:
        effort = replace(effort, sbc_replicates=require_count("replicates", replicates, least=20))
    seed = require_count("seed", seed, least=0)
    settings = _settings(subject) | {
        "seed": seed,
        "thorough": bool(thorough),
        "sbc_replicates": effort.sbc_replicates,
    }

    console = Console(stderr=True, quiet=not progress, highlight=False, markup=False)
    with console.status("checking") as status:

        def announce(activity: str) -> None:
            status.update(f"checking: {printable(activity)}".replace("[", r"\["))
            if not console.is_terminal and activity in CHECKS:
                console.print(f"checking: {activity}")

        evidence = run_checks(subject, effort, names, seed, false_alarm_rate, executor, announce)
    if all(row.result == SHOWN for row in evidence.rows):
        raise InputError(f"{', '.join(names)} has nothing to test in this sampler; choose other checks")
    return CheckReport(settings, evidence, effort, float(false_alarm_rate), time.monotonic() - started)


class _OnlyLooking(Exception):
    pass


def require_writable(folder: Path, force: bool) -> None:
    """Raises what `CheckReport.save` would, and leaves the folder's files alone."""
    with suppress(_OnlyLooking), staged(folder, FILES, force):
        raise _OnlyLooking


def _own_kernel(spec: ModelSpec, kernel: Any) -> Subject:
    if isinstance(kernel, Kernel) and not isinstance(kernel, type):
        if not isinstance(own := getattr(kernel, "spec", None), ModelSpec):
            raise InputError(
                "this kernel has no `spec`; give a function from a ModelSpec to the kernel instead"
            )
        return Subject(own, make_kernel=_Given(kernel))
    if not callable(kernel):
        raise InputError(f"kernel must be a kernel, or a function from a ModelSpec to one; got {kernel!r}")
    return Subject(spec, make_kernel=kernel)


@dataclass
class _Given:
    kernel: Any

    def __call__(self, spec: ModelSpec) -> Any:
        return self.kernel


def _settings(subject: Subject) -> dict[str, Any]:
    spec = subject.spec
    model = {name: getattr(spec, name) for name in ("depth", "width", "scaling", "root", "fixed")}
    model["priors"] = {
        name: ", ".join(_prior_text(spec.prior(name, level + 1)) for level in range(spec.listed_levels(name)))
        for name in dict.fromkeys((*spec.learned, *spec.priors))
    }
    if subject.make_kernel:
        return {"model": model, "sampler": {"kernel": type(subject.kernel).__name__}}
    steps = {"tokens": step_name(subject.token_sampler), "sticks": step_name(subject.stick_choice)}
    return {"model": model, "sampler": steps | {"moves": [part.name for part in subject.move_parts]}}


def _prior_text(prior: dist.Distribution) -> str:
    values = (getattr(prior, name, None) for name in prior.arg_constraints)
    return (
        f"{type(prior).__name__}({', '.join(f'{float(value):g}' for value in values if value is not None)})"
    )


def _described(settings: dict[str, Any]) -> dict[str, str]:
    model, sampler = settings["model"], settings["sampler"]
    hyper = [f"{name} = {value}" for name, value in model["fixed"].items()]
    hyper += [f"{name} ~ {prior}" for name, prior in model["priors"].items()]
    return {
        "model": ", ".join(f"{name} {model[name]}" for name in ("depth", "width", "scaling", "root")),
        "hyperparameters": ", ".join(hyper),
        "sampler": "; ".join(
            f"{name} {(', '.join(value) or 'none') if isinstance(value, list) else value}"
            for name, value in sampler.items()
        ),
    }


def _number(value: float | None, digits: int) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.{digits}g}"


# The figures of a report

GOOD, BAD, BAND = "#1f6fa8", "#c62828", "#dfe5ea"
FURTHEST = 12


def _plot_agreement(rows: Sequence[Row]) -> Figure:
    """Each row's gap in standard errors."""
    figure = Figure(figsize=(9, 1.2 + 0.16 * len(rows)), layout="constrained")
    axes = figure.subplots()
    gaps = np.clip([(row.estimate - row.reference) / row.error for row in rows], -FURTHEST, FURTHEST)
    colours = [BAD if row.result == FAIL else GOOD for row in rows]
    axes.axvspan(-2, 2, color=BAND)
    axes.hlines(range(len(rows)), 0, gaps, colors=colours, linewidth=0.8)
    axes.scatter(gaps, range(len(rows)), c=colours, s=14, zorder=3)
    labels = [printable(f"{row.check}: {row.quantity}", 95) for row in rows]
    axes.set_yticks(range(len(rows)), labels, fontsize=7, parse_math=False)
    reach = max(5.0, np.abs(gaps).max() + 0.5)
    axes.set(xlim=(-reach, reach), ylim=(len(rows), -1), xlabel=f"standard errors (cut at {FURTHEST})")
    axes.set_title("Estimate less reference; failures in red", fontsize=10)
    return figure


def _plot_calibration(ranks: Mapping[str, list[int]], draws: int, threshold: float) -> Figure:
    """Each quantity's ECDF of ranks less the uniform one. A row fails where its line leaves the band."""
    # ArviZ's plot_ecdf_pit takes ranks for continuous, and its band is not that of the rows' exact test.
    columns, replicates = min(4, len(ranks)), len(next(iter(ranks.values())))
    n_rows = math.ceil(len(ranks) / columns)
    figure = Figure(figsize=(11, 0.9 + 1.7 * n_rows), layout="constrained")
    least, most = sbc.band(replicates, draws, threshold)
    for place, (name, values) in enumerate(ranks.items(), start=1):
        axes = figure.add_subplot(n_rows, columns, place)
        expected, found = sbc.ecdf(values, draws)
        low, high, line = (np.pad(counts / replicates - expected, 1) for counts in (least, most, found))
        points = [0, *expected, 1]
        axes.fill_between(points, low, high, color=BAND)
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.plot(points, line, marker=".", color=GOOD if np.all((least <= found) & (found <= most)) else BAD)
        axes.set_title(name, fontsize=8)
        axes.tick_params(labelsize=7)
    figure.suptitle(f"Simulation-based calibration: {replicates} replicates, {draws} draws each")
    figure.supxlabel("fractional rank of the true value", fontsize=10)
    figure.supylabel("ECDF less uniform", fontsize=10)
    return figure


def _plot_scalings(lengths: Mapping[str, np.ndarray]) -> Figure:
    """Topic length by level under each scaling, beside the poster's two formulas."""
    figure = Figure(figsize=(6.5, 4.2), layout="constrained")
    axes, levels = figure.subplots(), range(2, priors.DEEPEST + 1)
    for scaling, values in lengths.items():
        error = 2 * values.std(axis=0) / math.sqrt(len(values))
        axes.errorbar(
            levels, values.mean(axis=0), error, marker="o", capsize=3, label=f"simulated, {scaling}"
        )
    axes.plot(levels, priors.poster_lengths(True), "k--", label="poster, scaled: 1 / (2γ + 1 / level above)")
    axes.plot(levels, priors.poster_lengths(False), "k:", label="poster, plain: level above / (2γ + 1)")
    axes.set(yscale="log", xticks=levels, xlabel="level", ylabel="expected horizontal length of a topic")
    axes.set_title(
        f"How fast topics shrink down the tree (γ = {priors.GAMMA:g}, ± 2 standard errors)", fontsize=10
    )
    axes.legend(fontsize=8)
    return figure
