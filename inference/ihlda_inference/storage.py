"""Making, copying and regrowing a state. How much room it has never changes what is drawn."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ihlda_inference.cells import copy_cell
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.priors import encode_priors
from ihlda_inference.state import (
    CELL,
    CHANGE,
    HEAD,
    LEVEL,
    NODE,
    ROOT,
    ROUTE,
    ROW,
    TOTAL,
    UNBOUNDED,
    URN,
    OutOfRoom,
    State,
    as_int,
)
from ihlda_inference.stream import Stream
from ihlda_models.draw import Documents
from ihlda_models.spec import SCALINGS, ModelSpec

DEFAULT_MAX_NODES = 100_000
Result = TypeVar("Result")

_orders: WeakKeyDictionary[Documents, np.ndarray] = WeakKeyDictionary()  # all chains of a fit share one


def empty_state(
    spec: ModelSpec, documents: Documents, stream: Stream, max_nodes: int = DEFAULT_MAX_NODES
) -> State:
    """A root and nothing else. Hyperparameters, sticks and topics are still to be set."""
    n_levels, n_tokens = spec.depth or 1, len(documents.words)
    head, nodes, levels = np.zeros(1, HEAD), np.zeros(64, NODE), np.zeros(n_levels + 8, LEVEL)
    head["depth"], head["n_levels"] = spec.depth or UNBOUNDED, n_levels
    head["scaling"], head["top_restaurant"] = SCALINGS.index(spec.scaling), 1 if spec.root == "learned" else 2
    head["node_limit"], head["n_nodes"], head["slots_used"], head["journal_used"] = max_nodes, 1, ROOT + 1, -1
    nodes["level"][ROOT] = 1
    for level in range(1, n_levels + 1):
        width = spec.width_below(level)
        levels["width"][level] = UNBOUNDED if width is None else min(width, UNBOUNDED)
    return State(
        head=head,
        nodes=nodes,
        totals=np.zeros(len(nodes), TOTAL),
        urns=np.zeros(len(nodes), URN),
        routes=np.zeros(len(nodes), ROUTE),
        levels=levels,
        priors=encode_priors(spec),
        rows=np.zeros(documents.n_words, ROW),
        cells=np.zeros(n_tokens // 2 + 256, CELL),
        sizes=np.zeros(n_tokens + 256, np.int32),
        journal=np.zeros(n_tokens // 4 + 256, CHANGE),
        topics=np.full(n_tokens, ROOT, np.int32),
        stream=stream,
        words=np.array(documents.words, np.int32),
        order=_sweep_order(documents),
        offsets=np.array(documents.offsets, np.int64),
        base=np.array(documents.root_base(spec.root), np.float64),
    )


def _sweep_order(documents: Documents) -> np.ndarray:
    """A word that a document repeats finds its cells in the cache."""
    if documents not in _orders:
        keys = np.repeat(np.arange(len(documents)), np.diff(documents.offsets)) * documents.n_words
        _orders[documents] = np.argsort(keys + documents.words, kind="stable").astype(np.uint32)
    return _orders[documents]


@compiled
def _repack(source: State, target: State) -> None:
    """Copies the restaurants without the gaps that moved rows and closed cells have left."""
    cells_used = sizes_used = 0
    for word in range(len(source.rows)):
        old_row, row = source.rows[word], target.rows[word]
        row.start, row.length, row.room = cells_used, old_row.length, old_row.room
        cells_used += row.room
        for i in range(as_int(row.length)):
            old, cell = source.cells[old_row.start + i], target.cells[row.start + i]
            copy_cell(old, cell)
            cell.start = sizes_used
            for table in range(old.shared):
                target.sizes[sizes_used + table] = source.sizes[old.start + table]
            sizes_used += cell.room
    target.head[0].cells_used, target.head[0].sizes_used = cells_used, sizes_used


def _copied(array: np.ndarray, length: int) -> np.ndarray:
    """As bytes, which NumPy copies many times faster than records."""
    copy = np.zeros(length, array.dtype)
    copy[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return copy


def copy_tree(state: State) -> State:
    """A copy of the nodes and hyperparameters that shares the restaurants and the tokens."""
    return state._replace(
        **{
            name: _copied(getattr(state, name), len(getattr(state, name)))
            for name in ("head", "nodes", "totals", "levels")
        }
    )


def copy_state(state: State, doubled: Sequence[str] = ()) -> State:
    """An independent copy, in which an array's room is doubled as often as `doubled` names it."""

    def room(name: str) -> int:
        return len(getattr(state, name)) * 2 ** doubled.count(name)

    copy = state._replace(
        head=_copied(state.head, 1),
        nodes=_copied(state.nodes, room("nodes")),
        totals=_copied(state.totals, room("nodes")),
        urns=np.zeros(room("nodes"), URN),
        routes=np.empty(room("nodes"), ROUTE),
        levels=_copied(state.levels, room("levels")),
        rows=np.empty(len(state.rows), ROW),
        cells=np.empty(room("cells"), CELL),
        sizes=np.empty(room("sizes"), np.int32),
        journal=np.empty(room("journal"), CHANGE),
        topics=state.topics.copy(),
        stream=state.stream.copy(),
    )
    _repack(state, copy)
    return copy


def apply_step(state: State, step: Callable[[State], Result]) -> tuple[State, Result]:
    """Runs an in-place step on a copy. One that runs out of room is run again on the same random numbers."""
    doubled: list[str] = []
    while True:
        copy = copy_state(state, doubled)
        try:
            return copy, step(copy)
        except OutOfRoom as full:
            doubled.append(full.args[0])
        del copy  # or three states would be held at once
