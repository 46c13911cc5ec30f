"""The draws as values of the NumPyro programs' sample sites."""

import numpy as np

from ihlda_inference.readout.summary import MODEST_TREE, is_modest
from ihlda_inference.sticks.nuts.program import stick_sites
from ihlda_models.errors import InputError
from ihlda_ppl.results.result import Result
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
