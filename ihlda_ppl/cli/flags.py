"""Groups of flags. A parameter annotated with one of these dataclasses becomes its flags."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Annotated, Any, get_type_hints

import typer

from ihlda_models.errors import InputError


def _flag(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class ModelFlags:
    depth: str = _flag("3", "Levels of the tree, the root's included, or 'none' for no limit.")
    width: str = _flag(
        "6", "Children of a topic: a number, one for each level (6,5), or 'none' for no limit."
    )
    scaling: str = _flag("cumulative", "cumulative, parent, or none for the plain TSSB.")
    root: str = _flag("learned", "The root's words: learned or unigram.")
    fixed: list[str] | None = _flag(  # noqa: RUF009
        None, "Fix a hyperparameter, as in alpha=2 or theta=100,50,10. Repeatable."
    )
    priors: list[str] | None = _flag(None, "Change a prior, as in 'gamma=Gamma(2,1)'. Repeatable.")  # noqa: RUF009

    def keywords(self) -> dict[str, Any]:
        """For `fit`, `simulate` or `check`."""
        from ihlda_ppl.sampling.limits import checked_spec

        widths = [_limit("width", entry) for entry in self.width.strip("()[] ").split(",")]
        keywords: dict[str, Any] = {
            "depth": _limit("depth", self.depth),
            "width": widths[0] if len(widths) == 1 else widths,
            "scaling": self.scaling,
            "root": self.root,
            "fixed": dict(map(_fixed_value, self.fixed or ())),
            "priors": dict(map(_prior, self.priors or ())),
        }
        checked_spec(**keywords)
        return keywords


@dataclass(frozen=True)
class SamplerFlags:
    token_sampler: str = _flag("gibbs", "gibbs, or slice for the poster's sampler.")
    stick_sampler: str = _flag(
        "auto", "nuts, slice, or auto: NUTS for a truncated tree of at most 200 nodes."
    )
    moves: str = _flag("all", "Moves: all (that suit the corpus), none, or names separated by commas.")

    def keywords(self) -> dict[str, Any]:
        names = [name.strip() for name in self.moves.split(",")]
        moves = {"all": True, "none": False}.get(self.moves.lower(), names)
        return vars(self) | {"moves": moves}


@dataclass(frozen=True)
class ChainFlags:
    chains: int = _flag(2, "Chains, which start differently and run in parallel.")
    warmup: int = _flag(300, "Iterations of each chain that are not kept.")
    draws: int = _flag(300, "Draws kept from each chain.")
    thin: int = _flag(1, "Iterations for each kept draw.")
    seed: int = _flag(0, "Decides every draw.")
    init: str = _flag("clusters", "Start from k-means of the documents (clusters), or at random (random).")
    holdout: float | None = _flag(None, "Share of the tokens to set aside for `ihlda evaluate`.")
    keep_assignments: bool = _flag(False, "Keep each draw's topic of each token.")
    log_likelihood: bool = _flag(False, "Add each token's log-likelihood to the trace.")
    max_nodes: int = _flag(100_000, "Stop, with the run saved, if a tree needs more nodes.")
    max_trace_gb: float = _flag(4.0, "Refuse a run whose draws would take more memory.")


def with_flag_groups(command: Callable[..., Any], hidden: Collection[str] = ()) -> Callable[..., Any]:
    """Shows Typer each dataclass parameter as its fields, and hands the command the dataclass."""
    hints = get_type_hints(command)
    groups: dict[str, Any] = {name: hint for name, hint in hints.items() if is_dataclass(hint)}
    parameters = [
        p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name not in groups
    ]
    for group in groups.values():
        for option in fields(group):
            flag = typer.Option(
                f"--{option.name.replace('_', '-')}",
                help=option.metadata["help"],
                hidden=option.name in hidden,
            )
            annotation = Annotated[option.type, flag]  # type: ignore[name-defined]
            parameters.append(
                inspect.Parameter(
                    option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
                )
            )

    @functools.wraps(command)
    def wrapper(**values: Any) -> Any:
        built = {
            name: group(**{f.name: values.pop(f.name) for f in fields(group)})
            for name, group in groups.items()
        }
        return command(**values, **built)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _limit(name: str, text: str) -> int | None:
    if text.strip().lower() == "none":
        return None
    try:
        return int(text)
    except ValueError:
        raise InputError(f"--{name} takes whole numbers or 'none'; got {text!r}") from None


def _fixed_value(text: str) -> tuple[str, float | list[float]]:
    name, _, values = text.partition("=")
    try:
        numbers = [float(value) for value in values.split(",")]
    except ValueError:
        raise InputError(f"--fixed takes a name and a number, as in alpha=2; got {text!r}") from None
    return name.strip(), numbers[0] if len(numbers) == 1 else numbers


def _prior(text: str) -> tuple[str, Any]:
    from ihlda_ppl.saving.arguments import SAVED_FAMILIES

    match = re.fullmatch(r"(\w+)=(\w+)\((.*)\)", text.replace(" ", ""))
    if not match or match[2] not in SAVED_FAMILIES:
        raise InputError(
            f"--priors takes, for example, 'gamma=Gamma(2,1)', "
            f"with one of {', '.join(SAVED_FAMILIES)}; got {text!r}"
        )
    with suppress(TypeError, ValueError):
        parameters = [float(value) for value in match[3].split(",")]
        if all(map(math.isfinite, parameters)):
            return match[1], SAVED_FAMILIES[match[2]](*parameters, validate_args=True)
    raise InputError(f"--priors: ({match[3]}) are not valid parameters of {match[2]}")
