"""`until="converged"`: extending a run, look by look, until its verdict passes or its time is up.

The clock decides only where the run ends. What it discards, when it thins and when it looks follow from the
draws, and its result is the run of fixed length that has its final `discard`, `thin` and `draws`.
Each look chooses afresh which early draws to leave out, and only the last one lets them go: a short run
cannot tell drift from slow mixing, and a longer one may want them back.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ihlda_ppl._util.text import duration, strict_json
from ihlda_ppl.diagnostics.evidence import Evidence, draws_to_discard, have_settled_apart
from ihlda_ppl.diagnostics.mixing import least_ess
from ihlda_ppl.diagnostics.verdict import iterations_needed, verdict_of
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.history import halved, most_draws, without_first
from ihlda_ppl.sampling.progress import Display, progress_bar
from ihlda_ppl.sampling.run import Run
from ihlda_ppl.sampling.settings import FEWEST_DRAWS_TO_JUDGE, Look, Outcome, Settings, Until

LEAST_GROWTH, MOST_GROWTH = 1.5, 2.0
"""Of the iterations after warm-up, from one look to the next. Frequent looks would pass a run by luck."""
LONGEST_LAP, LAST_LAP = 20.0, 0.5
"""In seconds. All chains meet at the end of a lap, so the run can end there."""
LAP_GROWTH = 2
"""A lap is at most this many times as long as the laps that timed it."""


class _Pace:
    """The speed of the recent laps. That of the first is left out, since it may have had to compile."""

    def __init__(self) -> None:
        self.iterations, self._seconds, self._is_first = 0.0, 0.0, True

    def add(self, iterations: int, seconds: float) -> None:
        if not self._is_first:
            self.iterations, self._seconds = self.iterations / 2 + iterations, self._seconds / 2 + seconds
        self._is_first = False

    @property
    def seconds_an_iteration(self) -> float:
        """0 until it is known."""
        return self._seconds and self._seconds / self.iterations


class Convergence:
    """Takes one run to its end. `began` is the reading of `time.monotonic` from which its minutes count."""

    def __init__(self, planned: Result, until: Until, run: Run, began: float) -> None:
        self._planned, self._until, self._run, self._began = planned, until, run, began
        self._deadline = until.deadline(began)
        self._most_draws = most_draws(planned.spec, planned.settings, planned.corpus.n_tokens)
        self._pace, self._seconds_a_look, self._status = _Pace(), 0.0, "sampling"

    @property
    def until(self) -> Until:
        return self._until.spent(self._began)

    def finish(self, progress: bool) -> None:
        """Leaves `until.outcome` at None if the node limit or Ctrl-C comes first."""
        with progress_bar(progress, self._deadline - self._began, 0, is_timed=True) as display:
            self._finish(display)

    def _finish(self, display: Display) -> None:
        run, show = self._run, partial(self._show, display)
        if not run.advance(run.settings.unrecorded, show, self._deadline):
            if not run.is_stopped:
                self._until = replace(self._until, outcome="out of time")
            return
        while self._until.outcome is None:
            if self._done < run.settings.iterations and (iterations := self._affordable_lap()):
                if not self._lap(iterations, show):
                    return
            else:
                self._look(display)

    @property
    def _done(self) -> int:
        return min(self._run.iterations())

    @property
    def _is_level(self) -> bool:
        """All chains are at the same draw, as they are unless a run was stopped within a lap."""
        settings = self._run.settings
        return set(self._run.iterations()) == {settings.iteration_of(settings.draws_at(self._done))}

    def _seconds_left(self) -> float:
        """For sampling: the last look and the last checkpoint must fit in as well."""
        reserve = MOST_GROWTH * self._seconds_a_look + self._run.seconds_a_checkpoint
        return self._deadline - time.monotonic() - reserve

    def _affordable_lap(self) -> int:
        """In iterations, or 0 if the time is up. It takes half of what is left, in case the machine slows."""
        left, thin, cost = self._seconds_left(), self._run.settings.thin, self._pace.seconds_an_iteration
        if left <= thin * cost:
            return 0 if self._is_level else thin
        seconds = left if left < LAST_LAP else min(left / 2, LONGEST_LAP)
        return max(int(min(seconds / cost, LAP_GROWTH * self._pace.iterations)), thin) if cost else thin

    def _lap(self, iterations: int, show: Callable[[], None]) -> bool:
        run, start = self._run, self._done
        while self._is_level and run.settings.draws_at(start) >= self._most_draws:
            self._halve()
        settings = run.settings
        draws = min(settings.draws_at(start + iterations), settings.draws, self._most_draws)
        draws = max(draws, settings.draws_at(start) + 1, settings.draws_at(max(run.iterations()) - 1) + 1)
        run.keep_for(self._fewest_draws())
        stop, clock = settings.iteration_of(draws), time.monotonic()
        is_complete = run.advance(stop, show)
        self._pace.add(stop - start, time.monotonic() - clock)
        return is_complete

    def _fewest_draws(self) -> int:
        """That a look may leave: half of all since warm-up, and no fewer than an earlier ending left.

        So a run never needs a draw for pooling that it has already let go.
        """
        settings = self._run.settings
        iterations = max((self._done - settings.warmup) // 2, self._until.retained)
        return min(iterations // settings.thin, settings.draws_at(self._done))

    def _discard(self, draws: int) -> None:
        self._run.revise(partial(without_first, draws=draws), _discarding(self._run.settings, draws))

    def _halve(self) -> None:
        if self._run.settings.discarded_draws % 2:  # the draws kept for pooling must be among those that stay
            self._discard(1)
        old = self._run.settings
        self._run.revise(halved, replace(old, thin=2 * old.thin, draws=math.ceil(old.draws / 2)))

    def _evidence(self, cut: int = 0) -> Evidence:
        """From all but each chain's first `cut` draws."""
        chains = self._run.chains()
        if cut:
            chains = [replace(chain, history=without_first(chain.history, cut)) for chain in chains]
        return Evidence(replace(self._planned, chains=chains, settings=_discarding(self._run.settings, cut)))

    def _look(self, display: Display) -> None:
        run, clock = self._run, time.monotonic()
        evidence = self._evidence()
        spare = evidence.fit.n_draws - max(self._fewest_draws(), FEWEST_DRAWS_TO_JUDGE)
        if cut := draws_to_discard(evidence, spare):
            evidence = self._evidence(cut)
        judged, verdict = evidence.fit.settings, verdict_of(evidence)
        r_hat, ess = float(evidence.summary["r_hat"].max()), float(least_ess(evidence.summary).min())
        worst = strict_json({"r_hat": r_hat, "ess": ess})
        look = Look(self._done, judged.discard, judged.thin, self.until.minutes, verdict, **worst)
        needed = judged.unrecorded + (iterations_needed(evidence) if evidence.is_enough else 0)
        outlook = self._outlook(evidence, needed) if verdict != "converged" else "converged"
        self._seconds_a_look = time.monotonic() - clock
        self._until = replace(self._until, looks=(*self._until.looks, look))

        if verdict == "converged":
            self._end("converged", cut)
        elif self._done < run.settings.iterations or not self._affordable_lap():
            self._end("out of time", cut)
        else:
            run.settings = replace(run.settings, draws=draws_at_next_look(run.settings, self._done, needed))
        if evidence.is_enough:
            self._status = f"R-hat {r_hat:.3f}, ESS {ess:,.0f}"
            left_out = f" (the first {judged.unrecorded:,} left out)"
            display.say(f"After {self._done:,} iterations{left_out}: worst {self._status}; {outlook}.")

    def _end(self, outcome: Outcome, cut: int) -> None:
        run = self._run
        if cut:
            self._discard(cut)
        draws = run.settings.draws_at(self._done)
        run.settings = replace(run.settings, draws=draws or run.settings.draws)
        run.keep_for(draws)
        self._until = replace(self._until, outcome=outcome, retained=draws * run.settings.thin)

    def _outlook(self, evidence: Evidence, needed: int) -> str:
        if evidence.is_enough and evidence.frozen:
            return "a chain is frozen, so more time will not help"
        if have_settled_apart(evidence):
            return "each chain has mixed, but in a tree of its own, so more time will not help"
        if not self._pace.seconds_an_iteration:
            return "not converged yet"
        seconds = (needed - self._done) * self._pace.seconds_an_iteration
        is_past = seconds > self._seconds_left()
        return f"about {duration(seconds)} to go" + ", which is past the limit" * is_past

    def _show(self, display: Display) -> None:
        settings, done = self._run.settings, self._done
        phase = (
            "warm-up" if done < settings.warmup else f"{self._status}, next look at {settings.iterations:,}"
        )
        display.update(time.monotonic() - self._began, f"{phase}: iteration {done:,}")


def _discarding(settings: Settings, draws: int) -> Settings:
    return replace(settings, discard=settings.discard + draws * settings.thin, draws=settings.draws - draws)


def draws_at_next_look(settings: Settings, done: int, needed: int) -> int:
    """From the iterations that are done, and those that seem to be needed."""
    sampled = done - settings.warmup
    wanted = min(max(needed - settings.warmup, LEAST_GROWTH * sampled), MOST_GROWTH * sampled)
    return max(math.ceil((wanted - settings.discard) / settings.thin), FEWEST_DRAWS_TO_JUDGE)
