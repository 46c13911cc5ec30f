"""Between a `State`, which is fast, and a `Draw`, which is readable."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ihlda_inference.compiling import compiled
from ihlda_inference.nodes import child_at, next_node, refresh_tree
from ihlda_inference.restaurants import add_customer, find_or_open_cell
from ihlda_inference.state import NONE, ROOT, OutOfRoom, State
from ihlda_inference.storage import DEFAULT_MAX_NODES, apply_step, empty_state
from ihlda_inference.stream import new_stream
from ihlda_models.draw import Documents, Draw
from ihlda_models.spec import LEVEL_HYPERPARAMETERS, SCALAR_HYPERPARAMETERS, ModelSpec
from ihlda_models.tree import Path


@compiled
def slots_in_tree_order(state: State) -> np.ndarray:
    slots, node = np.empty(state.head[0].n_nodes, np.int64), ROOT
    for i in range(len(slots)):
        slots[i], node = node, next_node(state.nodes, node, ROOT)
    return slots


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


@compiled
def _add_tables(state: State, tables: np.ndarray) -> None:
    for i in range(len(tables)):
        node, word, size = tables[i, 0], tables[i, 1], tables[i, 2]
        cell = find_or_open_cell(state, node, word)
        table = np.int64(state.cells[cell].tables)
        for _ in range(size):
            add_customer(state, cell, word, table)


def state_from_draw(
    spec: ModelSpec,
    documents: Documents,
    draw: Draw,
    seed: int | np.random.SeedSequence = 0,
    max_nodes: int = DEFAULT_MAX_NODES,
) -> State:
    def fill(state: State) -> None:
        n_levels = len(draw.theta)
        if n_levels >= len(state.levels):
            raise OutOfRoom("levels")
        state.head["n_levels"] = n_levels
        set_hyperparameters(state, vars(draw))
        if spec.depth is None:
            state.levels["width"][1:] = state.levels["width"][1]
        slots = represent_paths(state, draw.nu_gumbel)
        for name in ("nu_gumbel", "psi_gumbel"):
            state.nodes[name][list(slots.values())] = [getattr(draw, name)[path] for path in slots]
        refresh_tree(state)
        state.topics[:] = [slots[path] for path in draw.topics]
        state.nodes["tokens"] = np.bincount(state.topics, minlength=len(state.nodes))
        tables = [(slots[path], word, size) for (path, word), sizes in draw.tables.items() for size in sizes]
        _add_tables(state, np.array(tables, np.int64).reshape(-1, 3))

    return apply_step(empty_state(spec, documents, new_stream(seed), max_nodes), fill)[0]


def used_cells(state: State) -> tuple[np.ndarray, np.ndarray]:
    """The cells in use, row by row, and the word of each."""
    lengths = state.rows["length"].astype(np.int64)
    words = np.repeat(np.arange(len(lengths)), lengths)
    first = state.rows["start"] - (np.cumsum(lengths) - lengths)
    return state.cells[first[words] + np.arange(len(words))], words


def draw_from_state(state: State) -> Draw:
    paths = paths_of_slots(state)
    cells, words = used_cells(state)
    nu, psi = state.nodes["nu_gumbel"].tolist(), state.nodes["psi_gumbel"].tolist()
    return Draw(
        **{name: value.tolist() for name, value in get_hyperparameters(state).items()},
        nu_gumbel={path: nu[slot] for slot, path in paths.items()},
        psi_gumbel={path: psi[slot] for slot, path in paths.items()},
        topics=[paths[slot] for slot in state.topics.tolist()],
        tables={
            (paths[node], word): state.sizes[start : start + tables].tolist()
            for (node, _, tables, start, _), word in zip(cells.tolist(), words.tolist(), strict=True)
        },
    )
