"""ArviZ's groups `prior` and `log_prior`, under the names of the trace's variables."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import xarray as xr

from ihlda_inference.convert import state_from_draw
from ihlda_inference.readout.summary import is_modest, summarise
from ihlda_inference.storage import apply_step
from ihlda_models.forward import Simulator
from ihlda_models.restaurants import draw_words
from ihlda_models.spec import ModelSpec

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
