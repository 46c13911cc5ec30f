"""The trace, with the further groups that ArviZ's checks of a model need."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import jax
import numpy as np
import xarray as xr

from ihlda_inference.convert import state_from_draw
from ihlda_inference.readout.summary import is_modest, summarise
from ihlda_inference.storage import apply_step
from ihlda_models.errors import InputError
from ihlda_models.forward import Simulator
from ihlda_models.restaurants import draw_words
from ihlda_models.spec import ModelSpec, require_choice, require_count
from ihlda_ppl._util.text import listed
from ihlda_ppl.diagnostics.predictive import Replicator, count_matrix
from ihlda_ppl.diagnostics.quantities import COUNTS, is_constant
from ihlda_ppl.results.result import Result, documents_of

OF_THE_PRIOR = ("prior", "log_prior", "prior_predictive")
GROUPS = (
    *OF_THE_PRIOR,
    "posterior_predictive",
    "log_likelihood",
    "observed_data",
    "posterior",
    "sample_stats",
)


def to_arviz(fit: Result, groups: str | Sequence[str], seed: int) -> xr.DataTree:
    """See `Fit.to_arviz`."""
    wanted = _checked_groups(fit, groups)
    # A stream for each group, so that its draws do not depend on which others are asked for.
    streams = np.random.default_rng(require_count("seed", seed, 0)).spawn(len(GROUPS))
    rng = dict(zip(GROUPS, streams, strict=True))

    datasets = {name: group.to_dataset() for name, group in fit.trace.children.items()}
    datasets["sample_stats"] = datasets["sample_stats"].assign(datasets["posterior"][list(COUNTS)])
    posterior = datasets["posterior"].drop_vars(COUNTS)
    predictive = PredictiveGroups(fit, rng["observed_data"])
    datasets |= {"posterior": _varying(posterior, posterior), "observed_data": predictive.observed_data()}
    if "prior" in wanted:
        datasets["prior"] = _varying(prior(fit.spec, posterior, rng["prior"]), posterior)
    if "log_prior" in wanted:
        datasets["log_prior"] = log_prior(fit.spec, posterior)
    if "prior_predictive" in wanted:
        datasets["prior_predictive"] = predictive.prior_predictive(rng["prior_predictive"])
    if "posterior_predictive" in wanted:
        datasets["posterior_predictive"] = predictive.posterior_predictive(rng["posterior_predictive"])
    return xr.DataTree.from_dict(datasets)


def _checked_groups(fit: Result, groups: str | Sequence[str]) -> set[str]:
    wanted = list(groups) if isinstance(groups, list | tuple | set) else [groups]
    for group in wanted:
        require_choice("each of groups", group, GROUPS)
    if not fit.n_draws:
        raise InputError("this run has no draws yet: resume it")
    if "log_likelihood" in wanted and not fit.settings.log_likelihood:
        raise InputError("the log-likelihood was not kept: fit with log_likelihood=True")
    if of_the_prior := [group for group in OF_THE_PRIOR if group in wanted]:
        advice = f"leave {listed(of_the_prior)} out of groups"
        if fit.model is not None or "model" in fit.unsaved:
            raise InputError(f"a fit with model= has a prior that only its program knows: {advice}")
        if fit.unsaved_priors:
            raise InputError(
                f"the prior of {listed(fit.unsaved_priors)} was code, and was not saved: "
                f"pass priors= to resume, or {advice}"
            )
    return set(map(str, wanted))


def _varying(dataset: xr.Dataset, posterior: xr.Dataset) -> xr.Dataset:
    """The entries that vary in `posterior`. A variable that loses some gets a dimension of its own."""
    kept = {}
    for name, variable in posterior.items():
        entries = variable.to_numpy().reshape(variable.sizes["chain"] * variable.sizes["draw"], -1).T
        varies = np.array([len(entry) == 1 or not is_constant(entry) for entry in entries])
        if varies.all() or (varies.any() and variable.ndim > 3):
            kept[name] = dataset[name]
        elif varies.any():
            axis = variable.dims[2]
            kept[name] = dataset[name].isel({axis: varies}).rename({axis: f"{name}_{axis}"})
    return xr.Dataset(kept, attrs=posterior.attrs)


# `prior` and `log_prior`, under the names of the trace's variables

PRIOR_DRAWS = 500
SCOUTS = 100
"""A tree too large to draw whole is drawn as far as this many tokens reach."""


def prior(spec: ModelSpec, posterior: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """One chain of independent draws, each summarised by the code that summarises the sampler's states."""
    simulator, draws = Simulator(spec, rng), []
    for _ in range(PRIOR_DRAWS):
        tree = simulator.assignments([] if is_modest(spec) else [1] * SCOUTS)
        documents, draw = draw_words(spec, replace(tree, topics=[()]), [1], 1, rng)  # a state needs a token
        state = state_from_draw(spec, documents, draw, int(rng.integers(2**63)))
        draws.append(apply_step(state, partial(summarise, spec))[1])
    return xr.Dataset(
        {
            name: (like.dims, np.array([[draw[str(name)] for draw in draws]]))
            for name, like in posterior.items()
        },
        {**posterior.coords, "chain": [0], "draw": np.arange(PRIOR_DRAWS)},
    )


def log_prior(spec: ModelSpec, posterior: xr.Dataset) -> xr.Dataset:
    """The log density of each prior that the user chooses. The sticks' own law belongs to the model."""

    def density(name: str, values: np.ndarray, level: int = 1) -> np.ndarray:
        with jax.enable_x64(True):
            return np.asarray(spec.prior(name, level).log_prob(values))

    def by_level(name: str, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return np.stack([density(name, values[..., i], int(at)) for i, at in enumerate(levels)], axis=-1)

    densities = {}
    for name in spec.learned:
        variable = posterior[name]
        if "level" in variable.dims:
            densities[name] = variable.copy(data=by_level(name, variable.values, variable["level"].values))
        else:
            densities[name] = variable.copy(data=density(name, variable.values))
    if "nu" in spec.priors and "nu" in posterior:
        nu = posterior["nu"].values.clip(np.finfo(float).tiny, np.nextafter(1, 0))  # some round to 0 or 1
        densities["nu"] = posterior["nu"].copy(data=by_level("nu", nu, spec.tree.levels[: nu.shape[-1]]))
    return xr.Dataset(densities)


# `observed_data`, `prior_predictive` and `posterior_predictive`

REPLICATES = 100
MOST_WORDS = 50_000_000
"""In all replicates of the corpus together, unless one for each chain needs more."""
MOST_DOCUMENTS, MOST_TOKENS = 100, 50
"""`distinct_words` is counted in a random excerpt of this size, so its cost is the same for any corpus."""


class PredictiveGroups:
    """The corpus and its replicates, as `words` by token and `distinct_words` by document."""

    def __init__(self, fit: Result, rng: np.random.Generator) -> None:
        self._fit, corpus = fit, fit.corpus
        chosen = np.sort(rng.permutation(np.flatnonzero(np.diff(corpus.offsets)))[:MOST_DOCUMENTS])
        # A document's tokens are exchangeable, so a random few of them are a shorter document of the model.
        self._excerpts = [
            rng.permutation(corpus.words[corpus.offsets[j] : corpus.offsets[j + 1]])[:MOST_TOKENS]
            for j in chosen
        ]
        self._lengths, self._ids = list(map(len, self._excerpts)), [corpus.ids[j] for j in chosen]

    def _distinct(self, words: np.ndarray) -> np.ndarray:
        return np.diff(count_matrix(words, np.array(self._lengths), len(self._fit.corpus.vocabulary)).indptr)

    def observed_data(self) -> xr.Dataset:
        distinct = self._distinct(np.concatenate(self._excerpts))
        variables = {"words": ("token", self._fit.corpus.words), "distinct_words": ("document", distinct)}
        return xr.Dataset(variables, {"document": self._ids})

    def prior_predictive(self, rng: np.random.Generator) -> xr.Dataset:
        """It has no `words`: a learned root's prior treats all words alike."""
        simulator, base = Simulator(self._fit.spec, rng), documents_of(self._fit.corpus).root_base("unigram")
        corpora = (simulator.joint(self._lengths, len(base), base)[0] for _ in range(REPLICATES))
        distinct = [[self._distinct(corpus.words) for corpus in corpora]]
        return xr.Dataset(
            {"distinct_words": (("chain", "draw", "document"), distinct)},
            {"chain": [0], "draw": np.arange(REPLICATES), "document": self._ids},
        )

    def posterior_predictive(self, rng: np.random.Generator) -> xr.Dataset:
        """`words` follows the kept draws. `distinct_words` needs seatings, so it follows final states."""
        fit, kept = self._fit, self._fit.kept_draws
        n_kept, n_tokens = len(kept.numbers), fit.corpus.n_tokens
        affordable = max(MOST_WORDS // (n_tokens * kept.n_chains), 1)
        n_draws = min(n_kept, math.ceil(REPLICATES / kept.n_chains), affordable)
        places = np.linspace(n_kept - 1, 0, n_draws).round().astype(int)[::-1]
        documents = np.repeat(np.arange(len(fit.corpus)), np.diff(fit.corpus.offsets))

        words, distinct = np.empty((kept.n_chains, n_draws, n_tokens), np.int32), []
        for number, chain in enumerate(fit.chains):
            for row, draw in zip(words[number], number * n_kept + places, strict=True):
                topics = _choose(kept.trees[draw].doc_topic(), documents, rng)
                row[:] = _choose(kept.topic_word(draw), topics, rng)
            replicator = Replicator(fit.spec, chain.state.latent, rng)
            distinct.append([self._distinct(replicator.words(self._lengths)) for _ in places])
        return xr.Dataset(
            {
                "words": (("chain", "draw", "token"), words),
                "distinct_words": (("chain", "draw", "document"), distinct),
            },
            {"chain": np.arange(kept.n_chains), "draw": kept.numbers[places], "document": self._ids},
        )


def _choose(probabilities: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column from each of these rows. Rows sum to 1, so row i takes up [i, i + 1) of the running sum."""
    n_columns = probabilities.shape[1]
    cells = probabilities.cumsum().searchsorted(rows + rng.random(len(rows)), side="right")
    return np.clip(cells - rows * n_columns, 0, n_columns - 1)
