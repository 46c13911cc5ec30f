"""The plan for going on with a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ihlda_inference.steps import Step
from ihlda_inference.sticks.nuts.program import Model
from ihlda_models.errors import InputError
from ihlda_ppl.results.result import AnyResult
from ihlda_ppl.sampling.limits import require_between
from ihlda_ppl.saving.arguments import describe


def extended(
    previous: AnyResult,
    draws: int | None,
    *,
    max_nodes: int | None = None,
    max_trace_gb: float | None = None,
    priors: Mapping[str, Any] | None = None,
    model: Model | None = None,
    moves: Sequence[str | Step] | None = None,
) -> AnyResult:
    """The same chains with more draws planned, new limits, and the code that could not be saved."""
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
    model = previous.model if model is None else model
    planned = replace(previous, spec=spec, settings=settings, model=model, unsaved=(), unsaved_priors=())
    if previous.names:  # their ids are those of the saved best chain, which another release may not pick
        vars(planned)["best_chain"] = previous.best_chain

    before, after = describe(previous), describe(planned)
    for name in ("priors", "model", "moves"):
        if before[name] != after[name]:
            raise InputError(
                f"a resumed run keeps its {name}, {before[name]}; for {after[name]}, start a new fit"
            )
    return planned
