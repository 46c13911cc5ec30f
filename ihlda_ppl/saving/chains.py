"""A chain as named arrays and a few JSON values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ihlda_inference.snapshot import Snapshot, check_snapshot
from ihlda_inference.steps import ChainState, Tuning
from ihlda_models.draw import Documents
from ihlda_models.spec import ModelSpec
from ihlda_ppl.sampling.chain import Chain
from ihlda_ppl.sampling.history import count_draws
from ihlda_ppl.sampling.kept import kept_trees
from ihlda_ppl.sampling.settings import Settings


def pack_chain(chain: Chain) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    state = chain.packed
    parts = {
        "state": state.latent._asdict(),
        "z": state.z,
        "extra": state.extra,
        "stats": {name: float(value) for name, value in state.stats.items()},  # may be NaN, unlike JSON
        "history": chain.history,
    }
    arrays = {
        f"{part}/{name}": np.asarray(value)
        for part, values in parts.items()
        for name, value in values.items()
    }
    return {"iteration": state.iteration, "tuning": state.tuning._asdict()}, arrays


def unpack_chain(
    spec: ModelSpec,
    settings: Settings,
    documents: Documents,
    values: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> Chain:
    def part(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

    snapshot, history, iteration = Snapshot(**part("state/")), part("history/"), int(values["iteration"])
    check_snapshot(spec, documents, snapshot)
    if count_draws(history) != settings.draws_at(iteration):
        raise ValueError("the number of draws does not match the number of iterations")
    for tree in kept_trees(history).values():
        tree.check(len(documents), documents.n_words)
    # Earlier releases saved one more field, which decided no draw.
    tuning = Tuning(**{name: value for name, value in values["tuning"].items() if name != "padded_bins"})
    stats = {name: float(value) for name, value in part("stats/").items()}
    latent: Any = snapshot
    packed = ChainState(part("z/"), latent, iteration, settings.warmup, tuning, part("extra/"), stats)
    return Chain(spec, documents, packed, history)
