"""A state as plain arrays that do not depend on the memory layout. Saved runs hold these."""

from typing import Any, NamedTuple

import numpy as np

from ihlda_inference.cells import find_or_open_cell, open_table
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.nodes import child_at, next_node, refresh_tree
from ihlda_inference.state import ROOT, OutOfRoom, State
from ihlda_inference.storage import DEFAULT_MAX_NODES, apply_step, empty_state
from ihlda_models.draw import Documents
from ihlda_models.hyperparameters import SCALAR_HYPERPARAMETERS
from ihlda_models.spec import ModelSpec


class Snapshot(NamedTuple):
    """Nodes are numbered in tree order. Cells and tables keep their order, on which later draws depend."""

    concentrations: np.ndarray  # α, γ, a, b
    discount: np.ndarray  # [level]
    theta: np.ndarray  # [level]
    parents: np.ndarray  # [node]; −1 for the root
    nu_gumbel: np.ndarray  # [node]
    psi_gumbel: np.ndarray  # [node]
    topics: np.ndarray  # [token] node
    cell_nodes: np.ndarray  # [cell]
    cell_words: np.ndarray  # [cell]
    cell_tables: np.ndarray  # [cell]
    table_sizes: np.ndarray  # [table], cell after cell
    stream: np.ndarray


@compiled
def slots_in_tree_order(state: State) -> np.ndarray:
    slots, node = np.empty(state.head[0].n_nodes, np.int64), ROOT
    for i in range(len(slots)):
        slots[i], node = node, next_node(state.nodes, node, ROOT)
    return slots


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of `range(start, start + length)`."""
    lengths = lengths.astype(np.int64)
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def take_snapshot(state: State) -> Snapshot:
    slots, nodes = slots_in_tree_order(state), state.nodes
    number = np.full(len(nodes), -1, np.int32)
    number[slots] = np.arange(len(slots))
    levels = state.levels[1 : state.head["n_levels"][0] + 1]
    cells = state.cells[runs(state.rows["start"], state.rows["length"])]
    sizes, firsts = np.ones(cells["tables"].sum(), np.int32), np.cumsum(cells["tables"]) - cells["tables"]
    sizes[runs(firsts, cells["shared"])] = state.sizes[runs(cells["start"], cells["shared"])]
    return Snapshot(
        concentrations=np.array([state.head[name][0] for name in SCALAR_HYPERPARAMETERS]),
        discount=levels["discount"].copy(),
        theta=levels["theta"].copy(),
        parents=number[nodes["parent"][slots]],
        nu_gumbel=nodes["nu_gumbel"][slots],
        psi_gumbel=nodes["psi_gumbel"][slots],
        topics=number[state.topics],
        cell_nodes=number[cells["node"]],
        cell_words=np.repeat(np.arange(len(state.rows), dtype=np.int32), state.rows["length"]),
        cell_tables=cells["tables"].copy(),
        table_sizes=sizes,
        stream=state.stream.copy(),
    )


@compiled
def _rebuild(state: State, parents: np.ndarray, cells: np.ndarray, table_sizes: np.ndarray) -> np.ndarray:
    slots, n_children = np.full(len(parents), ROOT), np.zeros(len(parents), np.int64)
    for node in range(1, len(parents)):
        slots[node] = child_at(state, slots[parents[node]], n_children[parents[node]])
        n_children[parents[node]] += 1
    read = 0
    for i in range(len(cells)):
        word = cells[i, 1]
        cell = find_or_open_cell(state, slots[cells[i, 0]], word)
        for _ in range(cells[i, 2]):
            open_table(state, cell, word, table_sizes[read])
            read += 1
    return slots


def restore(
    spec: ModelSpec, documents: Documents, snapshot: Snapshot, max_nodes: int = DEFAULT_MAX_NODES
) -> State:
    """The inverse of `take_snapshot`. It trusts its input: see `check_snapshot`."""
    cells = np.column_stack([snapshot.cell_nodes, snapshot.cell_words, snapshot.cell_tables]).astype(np.int64)

    def fill(state: State) -> None:
        n_levels = len(snapshot.theta)
        if n_levels >= len(state.levels):
            raise OutOfRoom("levels")
        for name, value in zip(SCALAR_HYPERPARAMETERS, snapshot.concentrations, strict=True):
            state.head[name] = value
        levels = state.levels[1 : n_levels + 1]
        state.head["n_levels"], levels["discount"], levels["theta"] = (
            n_levels,
            snapshot.discount,
            snapshot.theta,
        )
        if spec.depth is None:
            levels["width"] = levels["width"][0]
        slots = _rebuild(
            state, snapshot.parents.astype(np.int64), cells, snapshot.table_sizes.astype(np.int64)
        )
        state.nodes["nu_gumbel"][slots], state.nodes["psi_gumbel"][slots] = (
            snapshot.nu_gumbel,
            snapshot.psi_gumbel,
        )
        refresh_tree(state)
        state.topics[:] = slots[snapshot.topics]
        state.totals["tokens"] = np.bincount(state.topics, minlength=len(state.nodes))
        state.stream[:] = snapshot.stream

    state = apply_step(empty_state(spec, documents, snapshot.stream, len(snapshot.parents)), fill)[0]
    state.head["node_limit"] = max_nodes
    return state


def node_levels(parents: np.ndarray) -> np.ndarray:
    levels = np.ones(len(parents), np.int64)
    for node, parent in enumerate(parents.tolist()[1:], start=1):
        levels[node] = levels[parent] + 1
    return levels


def check_snapshot(spec: ModelSpec, documents: Documents, snapshot: Snapshot) -> None:
    """Raises ValueError unless this is a state of the model. Compiled code itself checks no index."""

    def require(condition: Any, what: str) -> None:
        if not np.all(condition):
            raise ValueError(what)

    s, n_nodes, n_words = snapshot, len(snapshot.parents), documents.n_words
    integers = (s.parents, s.topics, s.cell_nodes, s.cell_words, s.cell_tables, s.table_sizes)
    require(
        [array.ndim == 1 for array in s] + [array.dtype.kind == "i" for array in integers],
        "wrong array types",
    )
    require(s.stream.dtype == np.uint64 and len(s.stream) == 4 and s.stream.any(), "no random stream")
    require(n_nodes and s.parents[0] == -1, "no root")
    require((s.parents[1:] >= 0) & (s.parents[1:] < np.arange(1, n_nodes)), "the nodes form no tree")
    levels = node_levels(s.parents)
    require(
        len(s.theta) == len(s.discount) == (spec.depth or len(s.theta)) >= levels.max(),
        "wrong number of levels",
    )
    widths = np.array([np.inf if (w := spec.width_below(level)) is None else w for level in levels.tolist()])
    require(np.bincount(s.parents[1:], minlength=n_nodes) <= widths, "the tree is wider than the model's")
    positive = np.concatenate([s.concentrations, s.theta])
    require(
        len(s.concentrations) == len(SCALAR_HYPERPARAMETERS) and np.all((positive > 0) & (positive < np.inf)),
        "bad hyperparameters",
    )
    require((s.discount >= 0) & (s.discount < 1), "bad discounts")
    require(
        [len(sticks) == n_nodes and np.all(sticks < np.inf) for sticks in (s.nu_gumbel, s.psi_gumbel)],
        "bad sticks",
    )
    require(len(s.topics) == len(documents.words), "not one topic for each token")
    for numbers, bound in ((s.topics, n_nodes), (s.cell_nodes, n_nodes), (s.cell_words, n_words)):
        require((numbers >= 0) & (numbers < bound), "an index is out of range")
    require(
        s.cell_tables.sum() == len(s.table_sizes) and np.all(s.cell_tables > 0) and np.all(s.table_sizes > 0),
        "bad tables",
    )

    # Each restaurant's customers are its own tokens and its children's tables.
    def cells_of(nodes: np.ndarray, words: np.ndarray) -> np.ndarray:
        keys = nodes.astype(np.int64) * n_words + words
        return np.sort(keys[nodes >= (1 if spec.root == "unigram" else 0)])

    table_nodes, table_words = np.repeat(s.cell_nodes, s.cell_tables), np.repeat(s.cell_words, s.cell_tables)
    arrived = cells_of(
        np.concatenate([s.topics, s.parents[table_nodes]]), np.concatenate([documents.words, table_words])
    )
    require(s.table_sizes.sum() == len(arrived), "the seating does not match the tokens")
    seated = cells_of(np.repeat(table_nodes, s.table_sizes), np.repeat(table_words, s.table_sizes))
    require(np.array_equal(arrived, seated), "the seating does not match the tokens")
