"""The draws as an ArviZ DataTree."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ihlda_inference.readout.summary import is_modest, traced_branches, traced_levels
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import topic_id
from ihlda_ppl.sampling.history import History, group

DIMENSIONS = {
    "discount": "level",
    "theta": "level",
    "level_mass": "level",
    "level_tokens": "level",
    "branch_weights": "branch",
    "nu": "inner_topic",
    "psi": "child_topic",
    "pi": "topic",
    "words": "token",
}


def _coordinates(spec: ModelSpec) -> dict[str, np.ndarray]:
    coordinates = {
        "level": np.arange(traced_levels(spec)) + 1,
        "branch": np.arange(traced_branches(spec)) + 1,
    }
    if is_modest(spec):
        ids = np.array([topic_id(path) for path in spec.tree.paths])
        coordinates |= {
            "topic": ids,
            "inner_topic": ids[: spec.tree.inner_size],
            "child_topic": ids[spec.tree.has_free_psi],
        }
    return coordinates


def _dataset(variables: dict[str, np.ndarray], coordinates: dict[str, np.ndarray]) -> xr.Dataset:
    def dimensions(name: str, values: np.ndarray) -> list[str]:
        others = (
            [DIMENSIONS[name]] if name in DIMENSIONS else [f"{name}_dim_{i}" for i in range(values.ndim - 2)]
        )
        return ["chain", "draw", *others]

    dataset = xr.Dataset(
        {name: (dimensions(name, values), values) for name, values in variables.items() if values.size}
    )
    used = {name: values for name, values in coordinates.items() if name in {*dataset.dims, "chain", "draw"}}
    return dataset.assign_coords(used).assign_attrs(inference_library="ihlda-ppl")


def make_trace(spec: ModelSpec, histories: Sequence[History], n_draws: int, words: np.ndarray) -> xr.DataTree:
    coordinates = _coordinates(spec) | {"chain": np.arange(len(histories)), "draw": np.arange(n_draws)}
    groups = {
        name: group(histories, name, n_draws) for name in ("posterior", "sample_stats", "log_likelihood")
    }
    if "diverging" in groups["sample_stats"]:
        groups["sample_stats"]["diverging"] = groups["sample_stats"]["diverging"] > 0
    datasets = {name: _dataset(variables, coordinates) for name, variables in groups.items()}
    if groups["log_likelihood"]:
        datasets["observed_data"] = xr.Dataset({"words": ("token", words)})
    else:
        del datasets["log_likelihood"]
    return xr.DataTree.from_dict(datasets)
