"""A progress bar on stderr, with the time left."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ihlda_inference.moves import TABLE_HOPPING
from ihlda_inference.readout.summary import is_modest
from ihlda_models.spec import ModelSpec
from ihlda_ppl._util.text import counted, duration
from ihlda_ppl.sampling.settings import SMALL_CORPUS, Settings

SECONDS_BETWEEN_LOG_LINES = 20
SECONDS_A_TOKEN, ITERATIONS_A_START = 2.5e-7, 10
"""The pace of the default tree and samplers in docs/benchmarks.md."""


def plan_in_words(spec: ModelSpec, settings: Settings, n_tokens: int, cores: int | None) -> str:
    """With the time to expect, if the cores are known and the run is like those whose pace was measured."""
    iterations = f"{settings.unrecorded:,} + {settings.iterations - settings.unrecorded:,} iterations"
    plan = f"Running {counted(settings.chains, 'chain')} of {iterations}."
    moves = () if isinstance(settings.moves, bool) else settings.moves
    has_slow_move = any(callable(move) or move == TABLE_HOPPING for move in moves)
    is_usual = is_modest(spec) and settings.token_sampler == "gibbs" and not has_slow_move
    if cores is None or not is_usual or n_tokens < SMALL_CORPUS:
        return plan
    turns = math.ceil(settings.chains / cores)
    seconds = SECONDS_A_TOKEN * n_tokens * (settings.iterations + ITERATIONS_A_START) * turns
    return f"{plan} Expect roughly {duration(seconds)} on {counted(cores, 'core')}, once it is compiled."


class Display:
    """Where stderr is a file, it gets an occasional line instead of the bar."""

    def __init__(self, enabled: bool, total: float, done: float, is_timed: bool) -> None:
        console = Console(stderr=True, highlight=False, markup=False, quiet=not enabled)
        self._is_live, self._is_timed = console.is_terminal or console.is_jupyter, is_timed
        self.bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            *[MofNCompleteColumn()] * (not is_timed),
            TimeRemainingColumn(),
            TextColumn("left at most" if is_timed else "left"),
            console=console,
            transient=True,
            refresh_per_second=2,  # drawing holds the interpreter's lock, for which the chains then wait
            disable=not (enabled and self._is_live),
        )
        self._task = self.bar.add_task("starting (the first run compiles)", total=total, completed=int(done))
        self._total, self._last_line = total, time.monotonic()

    def update(self, completed: float, phase: str) -> None:
        self.bar.update(self._task, completed=completed, description=phase)
        if self._is_live or time.monotonic() < self._last_line + SECONDS_BETWEEN_LOG_LINES:
            return
        if self._is_timed:
            self.say(f"{phase}, {duration(self._total - completed)} left at most")
        elif left := self.bar.tasks[0].time_remaining:
            self.say(f"{phase}: {completed:,} of {self._total:,} iterations, {left:,.0f} s left")

    def say(self, line: str) -> None:
        """A line that stays."""
        self.bar.console.print(line, soft_wrap=True)
        self._last_line = time.monotonic()


@contextmanager
def progress_bar(enabled: bool, total: float, done: float, is_timed: bool = False) -> Iterator[Display]:
    """It counts the iterations of all chains, or for a run with a time limit, seconds."""
    display = Display(enabled, total, done, is_timed)
    with display.bar:
        yield display
