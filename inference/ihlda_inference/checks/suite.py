"""All the checks as one run, with one false-alarm rate."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ihlda_inference.checks import calibration, posterior, priors, ratios
from ihlda_inference.checks.calibration import Schedule
from ihlda_inference.checks.joint import JointTest
from ihlda_inference.checks.rows import FALSE_ALARM_RATE, Row, judge, worst
from ihlda_inference.checks.running import ImpossibleDraw
from ihlda_inference.checks.subject import Subject
from ihlda_inference.hyperpriors import priors_without_compiled_form
from ihlda_inference.moves.proposal import TreeMove
from ihlda_models.draw import Documents

CHECKS = ("prior", "ratios", "enumeration", "geweke", "movement", "sbc")
REPLICATES_PER_TASK = 10


@dataclass(frozen=True)
class Effort:
    prior_draws: int
    ratio_cases: int
    reference_draws: int
    chains: int
    chain_steps: int
    geweke_replicates: int
    geweke_part_replicates: int
    geweke_steps: int
    sbc_replicates: int
    sbc_schedule: Schedule
    program: bool = True
    """Whether the NumPyro programs are compiled for the ratios and Geweke's test, where the tree allows."""
    tiny_corpus: Documents = posterior.TINY_CORPUS


PLAIN = Effort(1000, 8, 8000, 400, 8, 1000, 600, 3, 60, Schedule(draws=7, warmup=0, steps=10))
THOROUGH = Effort(5000, 40, 60_000, 2000, 15, 5000, 5000, 5, 500, Schedule(draws=9, warmup=20, steps=15))


@dataclass
class Evidence:
    rows: list[Row] = field(default_factory=list)
    ranks: dict[str, list[int]] = field(default_factory=dict)
    """Of simulation-based calibration, by quantity."""
    lengths: dict[str, np.ndarray] = field(default_factory=dict)
    """`priors.simulate_lengths`, by scaling."""


def run_checks(
    subject: Subject,
    effort: Effort = PLAIN,
    only: Sequence[str] = CHECKS,
    seed: int = 0,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    executor: Executor | None = None,
    announce: Callable[[str], None] = lambda activity: None,
) -> Evidence:
    """The result depends on the seed, but not on the executor, which runs the calibration's replicates."""
    run = _Run(subject, effort, seed, executor, announce)
    for name, rows in (
        ("prior", run.prior),
        ("ratios", run.ratios),
        ("enumeration", run.enumeration),
        ("geweke", run.geweke),
        ("sbc", run.sbc),
    ):
        if name in only or (name == "geweke" and "movement" in only):
            announce(name)
            run.evidence.rows += rows()
    ordered = sorted(run.evidence.rows, key=lambda row: CHECKS.index(row.check))
    return replace(run.evidence, rows=judge(ordered, false_alarm_rate))


@dataclass
class _Run:
    subject: Subject
    effort: Effort
    seed: int
    executor: Executor | None
    announce: Callable[[str], None]

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence()

    def rng(self, check: str) -> np.random.Generator:
        """A check draws the same numbers whichever others are run."""
        return np.random.default_rng([self.seed, CHECKS.index(check)])

    def prior(self) -> Iterator[Row]:
        spec, size, rng = self.subject.spec, self.effort.prior_draws, self.rng("prior")
        yield from priors.hierarchy_rows(spec, size, rng)
        yield from priors.level_mass_rows(spec, size, rng)
        self.evidence.lengths = priors.simulate_lengths(size, rng)
        yield from priors.length_rows(self.evidence.lengths)

    def ratios(self) -> Iterator[Row]:
        """Of the built-in steps only: those of a user report no weights."""
        subject, spec, cases, rng = (
            self.subject,
            self.subject.spec,
            self.effort.ratio_cases,
            self.rng("ratios"),
        )
        density = ratios.Density(spec, rng, self.effort.program)
        if subject.token_step and isinstance(subject.token_sampler, str):
            yield from ratios.token_rows(density, cases)
        if isinstance(subject.stick_choice, str) and not priors_without_compiled_form(spec):
            yield from ratios.stick_rows(density, cases)
        if subject.stick_choice == "slice":
            yield from ratios.forgetting_rows(spec, cases, rng)
        for part in subject.move_parts:
            if isinstance(part.sampler, TreeMove):
                yield from ratios.move_rows(spec, part.sampler, 10 * cases, rng)

    def enumeration(self) -> Iterator[Row]:
        subject, effort = self.subject, self.effort
        first, second = self.rng("enumeration").integers(2**32, size=2).tolist()
        problem = subject.spec, effort.tiny_corpus, effort.chains, effort.chain_steps
        if subject.token_step:
            rows = posterior.compare_token_step(subject.token_step, *problem, seed=first)
            states, others = rows[: posterior.STATES_SHOWN], rows[posterior.STATES_SHOWN :]
            yield from (replace(row, quantity=f"sticks held, {row.quantity}") for row in states)
            yield from ([worst(others, "sticks held")] if others else [])
        yield from posterior.compare_with_posterior(subject.kernel, *problem, effort.reference_draws, second)

    def geweke(self) -> Iterator[Row]:
        effort, rng = self.effort, self.rng("geweke")
        test = JointTest(self.subject.spec, effort.geweke_replicates, rng, program=effort.program)
        yield from test.whole(self.subject.kernel, effort.geweke_steps, rng)
        for name, sampler, must_move in self.subject.parts if effort.geweke_part_replicates else []:
            self.announce(f"geweke, {name} alone")
            yield from test.part(
                name, sampler, effort.geweke_steps, rng, effort.geweke_part_replicates, must_move
            )

    def sbc(self) -> Iterator[Row]:
        total, schedule, ranks = self.effort.sbc_replicates, self.effort.sbc_schedule, self.evidence.ranks
        sizes = [min(REPLICATES_PER_TASK, total - done) for done in range(0, total, REPLICATES_PER_TASK)]
        seeds = np.random.SeedSequence([self.seed, CHECKS.index("sbc")]).spawn(len(sizes))
        task = partial(_calibration_task, self.subject, schedule)
        try:
            for done, part in enumerate((self.executor.map if self.executor else map)(task, sizes, seeds), 1):
                self.announce(f"sbc, {sum(sizes[:done])} of {total} replicates")
                for name, values in part.items():
                    ranks.setdefault(name, []).extend(values)
        except ImpossibleDraw as impossible:
            ranks.clear()
            yield impossible.row("sbc")
        yield from calibration.calibration_rows(ranks, schedule.draws)


def _calibration_task(
    subject: Subject, schedule: Schedule, replicates: int, seed: np.random.SeedSequence
) -> dict[str, list[int]]:
    return calibration.simulate_ranks(subject.kernel, subject.spec, replicates, schedule, seed)
