"""All the checks as one run, with one false-alarm rate."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ihlda_inference.checks import calibration, marginal, posterior, priors
from ihlda_inference.checks.calibration import Schedule
from ihlda_inference.checks.joint import JointTest
from ihlda_inference.checks.ratios import moves, seating, sticks, tokens
from ihlda_inference.checks.ratios.oracle import Density
from ihlda_inference.checks.rows import FALSE_ALARM_RATE, Row, judge, worst
from ihlda_inference.checks.subject import ImpossibleDraw, Subject, joint_draws
from ihlda_inference.moves.pairs import TreeMove
from ihlda_inference.moves.seating import seating_move
from ihlda_inference.moves.table_hopping import table_hopping
from ihlda_inference.priors import priors_without_compiled_form
from ihlda_inference.steps import Tuning
from ihlda_inference.sticks.slice import slice_sticks
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError

CHECKS = ("prior", "ratios", "enumeration", "geweke", "movement", "sbc", "marginal")
REPLICATES_PER_TASK = 10


@dataclass(frozen=True)
class Effort:
    prior_draws: int
    ratio_cases: int
    balance_draws: int
    reference_draws: int
    held_chains: int
    chains: int
    chain_steps: int
    geweke_replicates: int
    geweke_part_replicates: int
    geweke_steps: int
    sbc_replicates: int
    sbc_schedule: Schedule
    marginal_draws: int
    """Of NUTS on the marginal program. The kernel makes half as many again."""
    program: bool = True
    """Whether the NumPyro programs are compiled for the ratios and Geweke's test, where the tree allows."""
    tiny_corpus: Documents = posterior.TINY_CORPUS


PLAIN = Effort(
    prior_draws=1000,
    ratio_cases=6,
    balance_draws=1500,
    reference_draws=6000,
    held_chains=1500,
    chains=300,
    chain_steps=5,
    geweke_replicates=800,
    geweke_part_replicates=400,
    geweke_steps=3,
    sbc_replicates=50,
    sbc_schedule=Schedule(draws=4, warmup=0, steps=8),
    marginal_draws=2000,
)
THOROUGH = Effort(
    prior_draws=5000,
    ratio_cases=40,
    balance_draws=20_000,
    reference_draws=60_000,
    held_chains=6000,
    chains=2000,
    chain_steps=12,
    geweke_replicates=5000,
    geweke_part_replicates=5000,
    geweke_steps=5,
    sbc_replicates=500,
    sbc_schedule=Schedule(draws=9, warmup=15, steps=10),
    marginal_draws=20_000,
)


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
        ("marginal", run.marginal),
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
    evidence: Evidence = field(default_factory=Evidence)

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
        """Of the steps that report their weights: the built-in ones, and any `TreeMove`."""
        subject, spec = self.subject, self.subject.spec
        cases, rng = self.effort.ratio_cases, self.rng("ratios")
        density = Density(spec, rng, self.effort.program)
        if subject.token_step and subject.token_sampler == "gibbs":
            yield from tokens.gibbs_rows(density, cases)
            yield tokens.host_row(spec, 10 * cases, rng)
            yield from tokens.lone_token_rows(spec, cases, rng)
        if subject.token_step and subject.token_sampler == "slice":
            yield from tokens.slice_rows(density, cases)
        if isinstance(subject.stick_choice, str) and not priors_without_compiled_form(spec):
            yield from sticks.stick_rows(density, cases, sliced=subject.stick_choice == "slice")
            yield from sticks.new_node_rows(spec, 50 * cases, rng)
        if subject.stick_choice == "slice":
            yield from sticks.forgetting_rows(slice_sticks, spec, cases, rng)
        if subject.stick_choice == "nuts":
            step = subject.kernel.nuts
            yield from sticks.energy_rows(spec, cases, rng)
            yield from sticks.memory_rows(spec, cases, rng)
            yield from sticks.forgetting_rows(lambda state: step(state, Tuning(), {}, 0)[2], spec, cases, rng)
        joint: list = []
        for _, move, built_in in subject.move_parts:
            if move is seating_move:
                yield from seating.seating_rows(spec, cases, rng)
            if move is table_hopping:
                yield from seating.hopping_rows(density, cases)
            if isinstance(move, TreeMove):
                yield from moves.move_rows(spec, move, 10 * cases, rng) if built_in else []
                joint = joint or joint_draws(spec, self.effort.balance_draws, rng)
                yield moves.balance_row(spec, move, joint, rng)

    def enumeration(self) -> Iterator[Row]:
        subject, effort = self.subject, self.effort
        first, second = self.rng("enumeration").integers(2**32, size=2).tolist()
        problem, steps = (subject.spec, effort.tiny_corpus), effort.chain_steps
        if subject.token_step:
            rows = posterior.compare_token_step(
                subject.token_step, *problem, effort.held_chains, steps, first
            )
            states, others = rows[: posterior.STATES_SHOWN], rows[posterior.STATES_SHOWN :]
            yield from (replace(row, quantity=f"sticks held, {row.quantity}") for row in states)
            yield from ([worst(others, "sticks held")] if others else [])
        yield from posterior.compare_with_posterior(
            subject.kernel, *problem, effort.chains, steps, effort.reference_draws, second
        )

    def geweke(self) -> Iterator[Row]:
        effort, rng = self.effort, self.rng("geweke")
        test = JointTest(self.subject.spec, effort.geweke_replicates, rng, program=effort.program)
        yield from test.whole(self.subject.kernel, effort.geweke_steps, rng)
        for name, sampler, built_in in self.subject.parts if effort.geweke_part_replicates else []:
            self.announce(f"geweke, {name} alone")
            yield from test.part(
                name, sampler, effort.geweke_steps, rng, effort.geweke_part_replicates, not built_in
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

    def marginal(self) -> Iterator[Row]:
        spec, draws = marginal.marginal_form(self.subject.spec), self.effort.marginal_draws
        first, second = self.rng("marginal").integers(2**31, size=2).tolist()
        try:
            kernel = self.subject.kernel_for(spec)
            reference = marginal.nuts_reference(spec, draws=draws, seed=first)
        except InputError as refusal:
            yield Row("marginal", f"not run: {refusal}", math.nan, math.nan)
        else:
            yield from marginal.compare_with_nuts(kernel, reference, 3 * draws // 2, second)


def _calibration_task(
    subject: Subject, schedule: Schedule, replicates: int, seed: np.random.SeedSequence
) -> dict[str, list[int]]:
    return calibration.simulate_ranks(subject.kernel, subject.spec, replicates, schedule, seed)
