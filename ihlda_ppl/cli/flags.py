"""The arguments and flags that commands share."""

import functools
import inspect
import math
import re
import shutil
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import typer

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.read_options import ReadOptions, require_modest

# Single flags

Run = Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")]
Level = Annotated[int | None, typer.Option(help="Fold away topics below this level. The root is level 1.")]
MinTokens = Annotated[
    int | None,
    typer.Option(
        help="Fold away subtrees with fewer tokens; 0 shows all. Default: 100, less if the corpus is tiny."
    ),
]
MergeLevel = Annotated[
    int | None, typer.Option(help="Merge topics below this level into their ancestors; 2 gives the branches.")
]
MergeMinTokens = Annotated[int | None, typer.Option(help="Merge smaller subtrees into their parents.")]
Words = Annotated[int, typer.Option(help="Words to list for each topic.")]
Documents = Annotated[int, typer.Option(help="Documents to list for each topic.")]
Chain = Annotated[
    str | None,
    typer.Option(help="Use one chain's final state, by its number or as 'best'. Default: the consensus."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
Vocabulary = Annotated[Path | None, typer.Option(help="The word list of a file of counts (LDA-C or UCI).")]
ColumnTypes = Annotated[
    list[str] | None,
    typer.Option(help="Another type for a column, as in zip=category or trust=low<high. Repeatable."),
]
NewDocuments = Annotated[
    Path | None, typer.Option(help="New documents with their own metadata, in place of the fitted ones.")
]
WithMetadata = Annotated[
    bool, typer.Option("--with-metadata", help="Put each document's label and metadata beside its shares.")
]
Cluster = Annotated[
    str, typer.Option(help="The column whose groups are independent; 'none'; or 'auto' to find it.")
]
Seed = Annotated[int, typer.Option(help="Decides every draw.")]
Progress = Annotated[bool, typer.Option(help="Show progress on stderr.")]
CheckpointSeconds = Annotated[float, typer.Option(help="Save the run this often.")]


def chain_choice(text: str | None) -> int | Literal["best"] | None:
    if text is None:
        return None
    if text.strip().isdecimal() and len(text) < 20:
        return int(text)
    if text.strip().lower() == "best":
        return "best"
    raise InputError(f"--chain takes a number from 0, or 'best'; got {listed([text])}")


def cluster_choice(text: str) -> str | None:
    return None if text.lower() in ("none", "") else text


def terminal_width() -> int | None:
    """None for a file or a pipe, which gets whole lines."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def given_options(reading: ReadOptions, vocabulary: Path | None) -> dict[str, Any]:
    """The reading flags that were set, as keywords of `Corpus.align`."""
    defaults = asdict(ReadOptions()) | {"vocabulary": None}
    options = asdict(reading) | {"vocabulary": vocabulary}
    return {name: value for name, value in options.items() if value != defaults[name]}


# Groups of flags. A parameter annotated with one of these dataclasses becomes its flags.


def flag(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class SamplerFlags:
    token_sampler: str = flag("gibbs", "gibbs, or slice for the poster's sampler.")
    stick_sampler: str = flag(
        "auto", "nuts, slice, or auto: NUTS for long chains on a tree of at most 200 nodes."
    )
    moves: str = flag("all", "Moves: all (that suit the corpus), none, or names separated by commas.")

    def keywords(self) -> dict[str, Any]:
        names = [name.strip() for name in self.moves.split(",")]
        moves = {"all": True, "none": False}.get(self.moves.lower(), names)
        return vars(self) | {"moves": moves}


@dataclass(frozen=True)
class ChainFlags:
    chains: int | None = flag(
        None, "Chains. Default: many short ones, or 4 if --warmup, --draws or --until converged is given."
    )
    warmup: int | None = flag(
        None, "Iterations of each chain that are not kept. Default: as for --chains, or 300."
    )
    draws: int | None = flag(None, "Draws kept from each chain. Default: as for --chains, or 300.")
    thin: int = flag(1, "Iterations for each kept draw.")
    discard: int = flag(0, "Iterations after warm-up that are not kept either.")
    until: str | None = flag(
        None, "stable adds chains until the tree recurs; converged adds draws until R-hat passes."
    )
    max_minutes: float | None = flag(None, "The time limit of --until. Default: 10.")
    seed: int = flag(0, "Decides every draw.")
    init: str = flag("clusters", "Start from k-means of the documents (clusters), or at random (random).")
    target_accept: float = flag(0.85, "The acceptance rate that warm-up tunes NUTS to.")
    holdout: float | None = flag(None, "Share of the tokens to set aside for `ihlda evaluate`.")
    holdout_documents: float | None = flag(None, "Share of the documents to set aside for `ihlda compare`.")
    keep_assignments: bool = flag(False, "Keep each draw's topic of each token.")
    log_likelihood: bool = flag(False, "Add each token's log-likelihood to the trace.")
    max_nodes: int = flag(100_000, "Stop, with the run saved, if a tree needs more nodes.")
    max_trace_gb: float = flag(4.0, "Refuse a run whose draws would take more memory.")


def with_modest_numbers(command: Callable[..., Any]) -> Callable[..., Any]:
    """Typer takes a whole number of any length, and only a seed can use one."""

    @functools.wraps(command)
    def wrapper(**values: Any) -> Any:
        for name, value in values.items():
            if isinstance(value, int) and name != "seed":
                require_modest(f"--{name.replace('_', '-')}", value)
        return command(**values)

    return wrapper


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


@dataclass(frozen=True)
class ModelFlags:
    depth: str = flag("3", "Levels of the tree, the root's included, or 'none' for no limit.")
    width: str = flag(
        "6",
        "Children of a topic: a number, one for each level (6,5), 'none' for no limit, or in a fit 'auto'.",
    )
    scaling: str = flag("cumulative", "cumulative, parent, or none for the plain TSSB.")
    root: str = flag("learned", "The root's words: learned or unigram.")
    fixed: list[str] | None = flag(  # noqa: RUF009
        None,
        "Fix a hyperparameter or the stop probability, as in a=20, nu=0.4 or theta=100,50,10. Repeatable.",
    )
    priors: list[str] | None = flag(  # noqa: RUF009
        None, "Change a prior, as in 'gamma=Gamma(2,1)' or, by level, 'nu=Beta(40,60),Beta(3,7)'. Repeatable."
    )

    def fit_keywords(self) -> dict[str, Any]:
        """Only a fit has a corpus to choose the width by."""
        if self.width.strip().lower() == "auto":
            return replace(self, width="1").keywords() | {"width": "auto"}
        return self.keywords()

    def keywords(self) -> dict[str, Any]:
        """For `simulate` or `check`."""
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
        numbers = [float(value) for value in values.strip("()[] ").split(",")]
    except ValueError:
        raise InputError(f"--fixed takes a name and a number, as in alpha=2; got {text!r}") from None
    return name.strip(), numbers[0] if len(numbers) == 1 else numbers


def _prior(text: str) -> tuple[str, Any]:
    import numpyro.distributions as dist

    from ihlda_models.hyperpriors import NAMED_FAMILIES

    def beta_proportion(mean: float, strength: float, validate_args: bool) -> dist.Beta:
        return dist.Beta(mean * strength, (1 - mean) * strength, validate_args=validate_args)

    families = NAMED_FAMILIES | {"BetaProportion": beta_proportion}
    name, _, listed = text.replace(" ", "").partition("=")
    matches = [re.fullmatch(r"(\w+)\((.*)\)", each) for each in re.split(r"(?<=\)),", listed.strip("[]"))]
    priors = []
    for match in matches:
        if not match or match[1] not in families:
            raise InputError(
                f"--priors takes, for example, 'gamma=Gamma(2,1)', "
                f"with one of {', '.join(families)}; got {text!r}"
            )
        priors.append(_distribution(families[match[1]], match[1], match[2]))
    return name, priors[0] if len(priors) == 1 else priors


def _distribution(family: Any, name: str, parameters: str) -> Any:
    with suppress(TypeError, ValueError):
        numbers = [float(value) for value in parameters.split(",")]
        if all(map(math.isfinite, numbers)):
            return family(*numbers, validate_args=True)
    raise InputError(f"--priors: ({parameters}) are not valid parameters of {name}")
