"""The plan for going on with a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ihlda_inference.steps import Model, Step
from ihlda_models.errors import InputError
from ihlda_ppl.front.converging import draws_at_next_look
from ihlda_ppl.results.result import AnyResult, Result
from ihlda_ppl.sampling.limits import MOST_CHAINS, require_between
from ihlda_ppl.sampling.settings import Settings, Until, checked_until
from ihlda_ppl.saving.arguments import describe

REMOVED_MOVES = ("hamiltonian", "regroup", "restart")
"""A run of format 1 or 2 may name these, and goes on without them."""


def extended(
    previous: AnyResult,
    draws: int | None,
    *,
    chains: int | None = None,
    until: str | None = None,
    max_minutes: float | None = None,
    max_nodes: int | None = None,
    max_trace_gb: float | None = None,
    priors: Mapping[str, Any] | None = None,
    model: Model | None = None,
    moves: Sequence[str | Step] | None = None,
) -> AnyResult:
    """The same run with more draws, chains or time planned, new limits, and the code that was not saved."""
    spec, settings = previous.spec, previous.settings
    for name, code in {"priors": priors, "model": model, "moves": moves}.items():
        if code is None and name in previous.unsaved:
            raise InputError(
                f"this run had {name}= of its own, which cannot be saved: pass it again to Fit.resume"
            )
    if priors is not None:
        replace(spec, priors=priors)  # says what is wrong with them
        spec = replace(spec, priors={**spec.priors, **priors})
    if moves is not None and not isinstance(moves, list | tuple):
        raise InputError(f"moves must be the list that this run began with; got {moves!r}")
    changes: dict[str, Any] = {"max_nodes": max_nodes, "max_trace_gb": max_trace_gb, "moves": moves}
    changes["draws"] = settings.draws + (0 if draws is None else require_between("draws", draws, 0))
    settings = replace(settings, **{name: value for name, value in changes.items() if value is not None})
    if draws is not None and (until is not None or max_minutes is not None):
        raise InputError("give draws for a run of fixed length, or until and max_minutes, but not both")
    joining = previous.joining + (None,) * (
        0 if chains is None else require_between("chains", chains, 0, MOST_CHAINS)
    )
    n_chains = require_between("the chains in all", settings.chains + len(joining), 1, MOST_CHAINS)
    goal = None
    if draws is None and (chains is None or until is not None or max_minutes is not None):
        goal, settings = _with_more_time(previous, settings, n_chains, until, max_minutes)
    if goal and chains:
        goal = replace(goal, outcome=None)
    model = previous.model if model is None else model
    planned = replace(
        previous,
        spec=spec,
        settings=settings,
        model=model,
        unsaved=(),
        unsaved_priors=(),
        until=goal,
        joining=joining,
    )

    before, after = describe(previous), describe(planned)
    for name in ("priors", "model", "moves"):
        if before[name] != after[name]:
            raise InputError(
                f"a resumed run keeps its {name}, {before[name]}; for {after[name]}, start a new fit"
            )
    if isinstance(settings.moves, bool):
        return planned
    kept = tuple(move for move in settings.moves if move not in REMOVED_MOVES)
    return replace(planned, settings=replace(settings, moves=kept))


def _with_more_time(
    previous: Result, settings: Settings, n_chains: int, until: str | None, max_minutes: float | None
) -> tuple[Until | None, Settings]:
    so_far = previous.until
    if so_far is None or until not in (None, so_far.goal):
        goal = checked_until(until, max_minutes, n_chains)
        return goal and replace(goal, retained=settings.draws * settings.thin), settings
    more = checked_until(so_far.goal, max_minutes, n_chains)
    is_asked = max_minutes is not None or (until is not None and so_far.outcome is not None)
    if more is None or not is_asked or so_far.outcome == so_far.goal:
        return so_far, settings
    if so_far.goal == "converged" and so_far.outcome is not None and previous.n_draws:
        settings = replace(settings, draws=draws_at_next_look(settings, settings.iterations, 0))
    return replace(so_far, max_minutes=so_far.minutes + more.max_minutes, outcome=None), settings
