"""A fit as values of the NumPyro programs' sample sites."""

from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpyro.infer import init_to_feasible

from ihlda_inference.convert import draw_from_state
from ihlda_inference.readout.summary import MODEST_TREE, is_modest
from ihlda_inference.sticks.program import stick_sites
from ihlda_models.coordinates import unwrapped
from ihlda_models.errors import InputError
from ihlda_models.forward import Simulator
from ihlda_models.hyperparameters import HYPERPARAMETERS
from ihlda_models.sites import decentered_sticks, gamma_counts, sites_from_draw
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.sampling.history import group


def posterior_samples(fit: Result) -> dict[str, np.ndarray]:
    """Draws that condition `generative_model` on a fit, for `numpyro.infer.Predictive`.

    They hold the learned hyperparameters and the base tree, of all chains along one axis. The trace will not
    do in their place: it has the sticks as `nu` and `psi`, which are deterministic sites that `Predictive`
    ignores. The predictions follow the fit in `pi`, `doc_topic` and `z`. The topics' words are integrated out
    of the draws, so `topic_word` and `w` come from their prior given d and θ.

    Args:
        fit: Of a truncated tree with at most 200 topics.

    Example:
        >>> import ihlda_ppl as ih
        >>> short = {"chains": 1, "warmup": 2, "draws": 3, "stick_sampler": "slice", "progress": False}
        >>> fit = ih.fit([["a", "b"], ["b", "c"]], depth=2, width=2, **short)
        >>> posterior_samples(fit)["psi_gumbel_2"].shape
        (3, 1, 1)
    """
    spec = fit.spec
    if not is_modest(spec):
        raise InputError(
            f"the trace has the sticks of at most {MODEST_TREE} topics: fit a smaller depth or width"
        )
    if not fit.n_draws:
        raise InputError("this run has no draws yet: resume it")
    by_chain = group([chain.history for chain in fit.chains], "posterior", fit.n_draws)
    draws = {name: np.concatenate(values) for name, values in by_chain.items()}
    samples = {name: draws[name] for name in spec.learned}
    for name, (nodes, shape) in stick_sites(spec).items():
        free_psi = np.flatnonzero(spec.tree.has_free_psi)
        sticks = draws["nu"] if name == "nu_gumbel" else draws["psi"][:, np.searchsorted(free_psi, nodes)]
        sticks = np.clip(sticks, np.finfo(float).tiny, np.nextafter(1, 0))  # the trace has rounded some to 1
        samples[name] = -np.log(-np.log1p(-sticks)).reshape(-1, *shape)  # (M11)
    return samples


def init_to_fit(fit: Result, chain: ChainChoice = "best") -> partial:
    """Starts `marginal_model`, or an extension of it, at the final state of one of a fit's chains.

    It is NUTS's `init_strategy`, or an autoguide's `init_loc_fn`. The program must have the fit's documents,
    vocabulary and tree, and may differ in its priors and its discount. Its nodes then start as the topics of
    `fit.tables(chain)`. A site that the fit knows nothing of starts at 0, or at 1 if it is positive.

    Args:
        fit: Of a truncated tree.
        chain: Its number from 0, or "best".

    Example:
        >>> from numpyro.infer import NUTS
        >>> NUTS(ih.marginal_model, init_strategy=init_to_fit(fit, fit.best_chain)).model.__name__
        'marginal_model'
    """
    if not isinstance(fit, Result):
        raise InputError(f"init_to_fit takes the result of ih.fit; got {type(fit).__name__}")
    spec, paths, last = fit.spec, fit.spec.tree.paths, fit.chains[fit._chain_number(chain)]
    # The sticks of empty subtrees that the chain has forgotten follow their prior.
    draw = Simulator(spec, fit.settings.seed).extended(draw_from_state(last.state.latent), paths)
    values = {name: np.asarray(getattr(draw, name)) for name in HYPERPARAMETERS}
    values["nu_gumbel"] = np.array([draw.nu_gumbel[path] for path in paths[: spec.tree.inner_size]])
    values |= sites_from_draw(spec, draw) | decentered_sticks(spec, draw)
    return partial(_initial_value, values=values, counts=gamma_counts(spec, last.documents, draw))


def _initial_value(site: dict[str, Any], values: dict[str, np.ndarray], counts: dict[str, np.ndarray]) -> Any:
    name, known = site["name"], values | counts
    if site["type"] != "sample" or site["is_observed"] or name not in known:
        return init_to_feasible(site)
    if known[name].shape != site["fn"].shape():
        raise InputError(
            f"the site {name} has the shape {site['fn'].shape()}, and the fit gives it {known[name].shape}: "
            "use the fit's depth and width, and fit.corpus.counts()"
        )
    # A Gamma's coordinate depends on its shape, which the program has worked out from the earlier sites.
    return unwrapped(site["fn"]).expected_given(counts[name]) if name in counts else jnp.asarray(values[name])
