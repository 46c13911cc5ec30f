"""`to_arviz`: the trace, with the further groups that ArviZ's checks of a model need."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ihlda_models.errors import InputError
from ihlda_models.spec import require_choice, require_count
from ihlda_ppl._util.text import listed
from ihlda_ppl.diagnostics.quantities import COUNTS, is_constant
from ihlda_ppl.results.result import Result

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
    from ihlda_ppl.diagnostics import prior_groups  # these two load JAX
    from ihlda_ppl.diagnostics.predictive_groups import PredictiveGroups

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
        datasets["prior"] = _varying(prior_groups.prior(fit.spec, posterior, rng["prior"]), posterior)
    if "log_prior" in wanted:
        datasets["log_prior"] = prior_groups.log_prior(fit.spec, posterior)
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
