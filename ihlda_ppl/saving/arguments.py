"""A fit's arguments as JSON values, and back. Code is never saved: it is named as unsaved."""

from dataclasses import fields, replace
from typing import Any

from ihlda_models.hyperparameters import CUSTOM as CUSTOM
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.limits import checked_spec
from ihlda_ppl.sampling.settings import Look, Settings, Until


def _describe_prior(prior: Any) -> Any:
    from ihlda_models import hyperpriors

    return hyperpriors.describe_prior(prior)


def _interpret_prior(saved: Any) -> Any:
    from ihlda_models import hyperpriors  # so only a run with priors of its own loads JAX

    return hyperpriors.interpret_prior(saved)


def describe(fit: Result) -> dict[str, Any]:
    """See `Fit.describe`."""
    spec, moves = fit.spec, fit.settings.moves
    priors = {name: _describe_prior(prior) for name, prior in spec.priors.items()}
    arguments = {
        "depth": spec.depth,
        "width": list(spec.width) if isinstance(spec.width, tuple) else spec.width,
        "scaling": spec.scaling,
        "root": spec.root,
        "fixed": {
            name: list(value) if isinstance(value, tuple) else value for name, value in spec.fixed.items()
        },
        "priors": priors | {name: {"family": CUSTOM} for name in fit.unsaved_priors},
        "model": CUSTOM if fit.model is not None or "model" in fit.unsaved else None,
        "holdout": fit.holdout,
        "holdout_documents": fit.holdout_documents,
    }
    arguments |= {field.name: getattr(fit.settings, field.name) for field in fields(Settings)}
    return arguments | {
        "moves": moves if isinstance(moves, bool) else [m if isinstance(m, str) else CUSTOM for m in moves]
    }


def interpret(arguments: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Fit` that `describe` stands for."""
    priors, custom_priors = {}, []
    for name, saved in arguments["priors"].items():
        if saved == {"family": CUSTOM}:
            custom_priors.append(name)
        else:
            priors[name] = _interpret_prior(saved)
    shape = {name: arguments[name] for name in ("depth", "width", "scaling", "root", "fixed")}
    spec = checked_spec(**shape, priors=priors)
    settings = {field.name: arguments[field.name] for field in fields(Settings) if field.name in arguments}
    settings["moves"] = tuple(settings["moves"])
    lost = {"priors": custom_priors, "model": arguments["model"], "moves": CUSTOM in arguments["moves"]}
    return {
        "spec": spec,
        "settings": Settings(**settings),
        "holdout": arguments["holdout"],
        "holdout_documents": arguments.get("holdout_documents"),
        "unsaved": tuple(name for name, value in lost.items() if value),
        "unsaved_priors": tuple(custom_priors),
    }


def describe_until(until: Until | None) -> dict[str, Any] | None:
    return None if until is None else vars(until) | {"looks": [look._asdict() for look in until.looks]}


def interpret_until(saved: dict[str, Any] | None) -> Until | None:
    if saved is None:
        return None
    return replace(Until(**saved), looks=tuple(Look(**look) for look in saved["looks"]))
