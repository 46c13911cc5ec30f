"""Reading and writing a state by path and by name, up to a whole `Draw`."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ihlda_inference.jit.compiling import compiled
from ihlda_inference.nodes import child_at
from ihlda_inference.snapshot import Snapshot, restore, slots_in_tree_order, take_snapshot
from ihlda_inference.state import NONE, ROOT, State
from ihlda_inference.storage import DEFAULT_MAX_NODES
from ihlda_inference.stream import new_stream
from ihlda_models.draw import Documents, Draw
from ihlda_models.hyperparameters import LEVEL_HYPERPARAMETERS, SCALAR_HYPERPARAMETERS
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path


def paths_of_slots(state: State) -> dict[int, Path]:
    """Every represented node, in tree order."""
    slots = slots_in_tree_order(state)[1:]
    paths: dict[int, Path] = {ROOT: ()}
    parents, positions = state.nodes["parent"][slots].tolist(), state.nodes["position"][slots].tolist()
    for slot, parent, position in zip(slots.tolist(), parents, positions, strict=True):
        paths[slot] = (*paths[parent], position)
    return paths


@compiled
def slots_level_by_level(state: State) -> np.ndarray:
    """When a truncated tree is whole, this is the order of `TruncatedTree`."""
    slots, filled = np.full(state.head[0].n_nodes, ROOT), 1
    for i in range(len(slots)):
        child = state.nodes[slots[i]].first_child
        while child != NONE:
            slots[filled], filled, child = child, filled + 1, state.nodes[child].next_sibling
    return slots


@compiled
def _child_at(state: State, parent: int, position: int) -> int:
    return child_at(state, parent, position)


def represent_paths(state: State, paths: Iterable[Path]) -> dict[Path, int]:
    """The slots of these paths and of their ancestors. Missing nodes are drawn from the prior."""
    slots: dict[Path, int] = {(): ROOT}
    for path in paths:
        for end in range(1, len(path) + 1):
            if path[:end] not in slots:
                slots[path[:end]] = _child_at(state, slots[path[: end - 1]], int(path[end - 1]))
    return slots


def get_hyperparameters(state: State) -> dict[str, np.ndarray]:
    levels = state.levels[1 : state.head["n_levels"][0] + 1]
    scalars = {name: state.head[name][0] for name in SCALAR_HYPERPARAMETERS}
    return scalars | {name: levels[name].copy() for name in LEVEL_HYPERPARAMETERS}


def set_hyperparameters(state: State, values: Mapping[str, ArrayLike]) -> None:
    """Takes the hyperparameters among `values`. `refresh_tree` must follow."""
    levels = state.levels[1 : state.head["n_levels"][0] + 1]
    for names, records in ((SCALAR_HYPERPARAMETERS, state.head), (LEVEL_HYPERPARAMETERS, levels)):
        for name in values.keys() & names:
            records[name] = values[name]


def state_from_draw(
    spec: ModelSpec,
    documents: Documents,
    draw: Draw,
    seed: int | np.random.SeedSequence = 0,
    max_nodes: int = DEFAULT_MAX_NODES,
) -> State:
    """The sampler's arrays for a draw, from which a kernel can `start`.

    Args:
        spec: The model.
        documents: The words.
        draw: Every latent variable, for example from `Simulator.joint`.
        seed: Decides the random numbers of the steps that follow.
        max_nodes: A step that needs more nodes raises `NodeLimitReached`.

    Example:
        >>> import ihlda_ppl as ih
        >>> spec = ih.ModelSpec(depth=2, width=2)
        >>> documents, draw = ih.Simulator(spec, seed=0).joint([3, 2], n_words=4)
        >>> len(state_from_draw(spec, documents, draw).topics)
        5
    """
    paths = sorted(draw.nu_gumbel)
    number = {path: node for node, path in enumerate(paths)}
    tables = {cell: sizes for cell, sizes in draw.tables.items() if len(sizes)}
    snapshot = Snapshot(
        concentrations=np.array([getattr(draw, name) for name in SCALAR_HYPERPARAMETERS]),
        discount=np.array(draw.discount),
        theta=np.array(draw.theta),
        parents=np.array([number[path[:-1]] if path else -1 for path in paths]),
        nu_gumbel=np.array([draw.nu_gumbel[path] for path in paths]),
        psi_gumbel=np.array([draw.psi_gumbel[path] for path in paths]),
        topics=np.array([number[path] for path in draw.topics], int),
        cell_nodes=np.array([number[path] for path, _ in tables], int),
        cell_words=np.array([word for _, word in tables], int),
        cell_tables=np.array([len(sizes) for sizes in tables.values()], int),
        table_sizes=np.array([size for sizes in tables.values() for size in sizes], int),
        stream=new_stream(seed),
    )
    return restore(spec, documents, snapshot, max_nodes)


def draw_from_state(state: State) -> Draw:
    """The inverse of `state_from_draw`: the sampler's arrays as plain Python values.

    Args:
        state: For example, a chain's `latent`.

    Example:
        >>> import ihlda_ppl as ih
        >>> spec = ih.ModelSpec(depth=2, width=2)
        >>> documents, draw = ih.Simulator(spec, seed=0).joint([3, 2], n_words=4)
        >>> draw_from_state(state_from_draw(spec, documents, draw)).topics == draw.topics
        True
    """
    snapshot, paths = take_snapshot(state), list(paths_of_slots(state).values())
    sizes, ends = snapshot.table_sizes.tolist(), np.cumsum(snapshot.cell_tables).tolist()
    cells = zip(snapshot.cell_nodes.tolist(), snapshot.cell_words.tolist(), [0, *ends], ends, strict=False)
    return Draw(
        **{name: value.tolist() for name, value in get_hyperparameters(state).items()},
        nu_gumbel=dict(zip(paths, snapshot.nu_gumbel.tolist(), strict=True)),
        psi_gumbel=dict(zip(paths, snapshot.psi_gumbel.tolist(), strict=True)),
        topics=[paths[node] for node in snapshot.topics.tolist()],
        tables={(paths[node], word): sizes[start:end] for node, word, start, end in cells},
    )
