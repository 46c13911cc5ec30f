"""`until="stable"`: adding chains until two halves of them list the same topics, or the time is up.

The clock decides only where the run ends. Its result is the run of fixed length that has as many chains.
"""

import time
from dataclasses import replace

from ihlda_ppl.results.consensus import STABLE, format_agreement
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.history import most_chains
from ihlda_ppl.sampling.progress import Display, progress_bar
from ihlda_ppl.sampling.run import Run
from ihlda_ppl.sampling.settings import Outcome, Until

GROWTH, FEWEST_TO_ADD = 0.25, 4
"""Of the chains, from one look to the next. Frequent looks would pass a run by luck."""


class Stabilising:
    """Takes one run to its end. `began` is the reading of `time.monotonic` from which its minutes count."""

    def __init__(self, planned: Result, until: Until, run: Run, began: float) -> None:
        self._planned, self._until, self._run, self._began = planned, until, run, began
        self._deadline = until.deadline(began)

    @property
    def until(self) -> Until:
        return self._until.spent(self._began)

    def finish(self, progress: bool) -> None:
        """Leaves `until.outcome` at None if the node limit or Ctrl-C comes first."""
        with progress_bar(progress, self._deadline - self._began, 0, is_timed=True) as display:
            self._until = replace(self._until, outcome=self._outcome(display))

    def _outcome(self, display: Display) -> Outcome | None:
        run, planned = self._run, self._planned

        def show() -> None:
            display.update(time.monotonic() - self._began, f"running {len(run.iterations())} chains")

        while run.finish(show, self._deadline):
            chains = run.settings.chains
            agreement = replace(planned, chains=run.chains(), settings=run.settings).pooled().agreement
            if agreement is not None:
                shown = format_agreement(agreement)
                display.say(f"With {chains} chains, two halves agree on {shown} of their topics.")
            if agreement is not None and agreement >= STABLE:
                return "stable"
            room = most_chains(planned.spec, run.settings, planned.corpus.n_tokens) - chains
            if room < 1:
                return "out of room"
            run.add(min(max(round(GROWTH * chains), FEWEST_TO_ADD), room))
        return None if run.is_stopped else "out of time"
