"""What is kept of each draw."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ihlda_inference.convert import paths_of_slots
from ihlda_inference.readout.compact import TOPIC, OccupiedTree
from ihlda_inference.readout.summary import (
    MOST_SKETCHED_TOPICS,
    SKETCH_LENGTH,
    TOPIC_VALUES,
    is_modest,
    sketch_topics,
    traced_levels,
)
from ihlda_inference.snapshot import runs
from ihlda_inference.steps import ACCEPTED, PROPOSED, RATE, ChainState, counted_moves
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens.gibbs import token_log_predictives
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import topic_id, topic_path
from ihlda_ppl.sampling import kept
from ihlda_ppl.sampling.limits import MOST_CHAINS
from ihlda_ppl.sampling.settings import Settings

BYTES_A_KEPT_TOKEN = 2
"""About what the sparse counts of a kept draw take. They take less on long documents."""
MOST_DRAWS, LEAST_ROOM = 6000, 500
"""The limits of `most_draws`. Half of the first is still several times the ESS that a chain must supply."""

History = dict[str, np.ndarray]
"""Arrays that grow along their first axis, named `group/variable`. Each has a row for every draw, except
that a draw adds `topics/count` rows to the other `topics/` arrays, and `assignments/count` rows to
`assignments/id`. Only some draws add to the `kept/` arrays."""


def record_draw(chain: ChainState, settings: Settings, kept_every: int) -> History:
    state, paths = chain.latent, paths_of_slots(chain.latent)
    slots, all_paths = np.array(list(paths)), list(paths.values())
    places, values, sketches = sketch_topics(state, slots)
    draw = {f"posterior/{name}": np.asarray(value)[None] for name, value in chain.z.items()}
    draw |= {f"sample_stats/{name}": np.array([value], float) for name, value in chain.stats.items()}
    draw |= {
        "topics/count": np.array([len(places)]),
        "topics/id": np.array([topic_id(all_paths[place]) for place in places.tolist()], bytes),
        "topics/values": values,
        "topics/sketch": sketches,
    }
    draw_number = settings.draws_at(chain.iteration) - 1
    if kept.is_kept(draw_number, kept_every, settings.discarded_draws):
        draw |= kept.as_history({draw_number: OccupiedTree(state).compact})
    if settings.keep_assignments:
        number = np.zeros(len(state.nodes), np.int32)
        number[slots] = np.arange(len(slots))
        draw["assignments/count"] = np.array([len(slots)])
        draw["assignments/id"] = np.array([topic_id(path) for path in all_paths], bytes)
        draw["assignments/codes"] = number[state.topics][None]
    if settings.log_likelihood:
        draw["log_likelihood/words"] = apply_step(state, token_log_predictives)[1][None]
    return draw


def concatenate(parts: Iterable[History]) -> History:
    filled = [part for part in parts if part]
    if len(filled) <= 1:
        return filled[0] if filled else {}
    names = dict.fromkeys(name for part in filled for name in part)
    return {
        name: np.concatenate(
            [_column(part, name) for part in filled if name in part or not name.startswith(kept.PREFIX)]
        )
        for name in names
    }


def _column(history: History, name: str) -> np.ndarray:
    """A statistic is NaN at the draws before a step first reported it."""
    if name not in history and name.startswith("sample_stats/"):
        return np.full(count_draws(history), np.nan)
    return history[name]


def count_draws(history: History) -> int:
    return len(history.get("topics/count", ()))


def group(histories: Sequence[History], name: str, n_draws: int) -> dict[str, np.ndarray]:
    """[chain, draw, …] for each variable of the group."""
    keys = dict.fromkeys(key for history in histories for key in history if key.startswith(f"{name}/"))
    return {
        key.removeprefix(f"{name}/"): np.stack([_column(history, key)[:n_draws] for history in histories])
        for key in keys
        if n_draws
    }


def assignments(
    history: History, n_draws: int, n_tokens: int, renaming: Mapping[tuple[int, str], str] | None = None
) -> np.ndarray:
    """[draw, token] topic ids. They are shared Python strings, so each entry costs a pointer.

    `renaming` has new ids by draw and id. A topic that it lacks gets that of its nearest ancestor.
    """
    if not n_draws:
        return np.empty((0, n_tokens), object)
    counts = history["assignments/count"][:n_draws]
    names = history["assignments/id"].astype(str).astype(object)
    if renaming is not None:
        for row, draw in enumerate(np.repeat(np.arange(n_draws), counts).tolist()):
            while (draw, names[row]) not in renaming:
                names[row] = topic_id(topic_path(names[row])[:-1])
            names[row] = renaming[draw, names[row]]
    return names[history["assignments/codes"][:n_draws] + (np.cumsum(counts) - counts)[:, None]]


def topic_draws(history: History, n_draws: int) -> tuple[pd.DataFrame, np.ndarray]:
    counts = history["topics/count"][:n_draws] if n_draws else np.zeros(0, int)
    rows = slice(counts.sum())
    table = pd.DataFrame(
        history.get("topics/values", np.zeros((0, len(TOPIC_VALUES))))[rows], columns=TOPIC_VALUES
    )
    table.insert(0, "draw", np.repeat(np.arange(n_draws), counts))
    table.insert(1, "topic", history.get("topics/id", np.zeros(0, bytes))[rows].astype(str))
    sketches = history.get("topics/sketch", np.zeros((0, SKETCH_LENGTH)))[rows].astype(np.float32)
    return table.astype({"tokens": int, "subtree_tokens": int}), sketches


def _bytes(spec: ModelSpec, settings: Settings, n_tokens: int) -> tuple[int, int]:
    """What a draw of all chains takes, and what it takes more if it is kept for pooling."""
    topics = min(spec.tree.size, MOST_SKETCHED_TOPICS) if spec.is_truncated else MOST_SKETCHED_TOPICS
    numbers = 40 + 4 * traced_levels(spec) + (3 * spec.tree.size if is_modest(spec) else 0)
    a_draw = 8 * numbers + topics * (2 * SKETCH_LENGTH + 8 * len(TOPIC_VALUES) + 16)
    a_draw += 4 * n_tokens * (settings.keep_assignments + settings.log_likelihood)
    a_kept_draw = topics * TOPIC.itemsize + BYTES_A_KEPT_TOKEN * n_tokens
    return settings.chains * a_draw, settings.chains * a_kept_draw


def _gigabytes(spec: ModelSpec, settings: Settings, n_tokens: int) -> float:
    a_draw, a_kept_draw = _bytes(spec, settings, n_tokens)
    n_kept = settings.draws // kept.spacing(settings.draws, n_tokens, settings.chains)
    return (settings.draws * a_draw + n_kept * a_kept_draw) / 1e9


def most_chains(spec: ModelSpec, settings: Settings, n_tokens: int) -> int:
    """Those whose draws `max_trace_gb` has room for."""
    return min(
        int(settings.chains * settings.max_trace_gb / _gigabytes(spec, settings, n_tokens)), MOST_CHAINS
    )


def require_affordable(spec: ModelSpec, settings: Settings, n_tokens: int) -> None:
    """Refuses a run whose history would outgrow `max_trace_gb`, before any of it is spent."""
    gigabytes = _gigabytes(spec, settings, n_tokens)
    if gigabytes > settings.max_trace_gb:
        raise InputError(
            f"the draws would take {gigabytes:,.3g} GB: keep fewer (see thin), or raise max_trace_gb "
            f"(--max-trace-gb) from {settings.max_trace_gb:g}"
        )


def most_draws(spec: ModelSpec, settings: Settings, n_tokens: int) -> int:
    """The draws of a chain at which a run of open length drops every other one."""
    a_draw, a_kept_draw = _bytes(spec, settings, n_tokens)
    for_pooling = (
        2 * kept.limit(n_tokens, settings.chains) * a_kept_draw
    )  # it keeps spares, in case half are discarded
    affordable = int((1e9 * settings.max_trace_gb - for_pooling) // a_draw)
    if affordable < LEAST_ROOM:
        raise InputError(
            f"until needs room for {LEAST_ROOM} draws a chain, which take "
            f"{(LEAST_ROOM * a_draw + for_pooling) / 1e9:,.3g} GB: raise max_trace_gb (--max-trace-gb) "
            f"from {settings.max_trace_gb:g}"
        )
    return min(affordable, MOST_DRAWS)


# Dropping draws afterwards, to leave the history that a larger `discard` or `thin` would have given.


STATISTICS = "sample_stats/"
_COUNTED_BY = dict.fromkeys(("topics/id", "topics/values", "topics/sketch"), "topics/count") | {
    "assignments/id": "assignments/count"
}
"""The arrays to which a draw adds several rows."""


def without_first(history: History, draws: int) -> History:
    return _taken(history, np.arange(draws, count_draws(history)))


def halved(history: History) -> History:
    """The second draw of each pair, with the sampler's statistics of both."""
    second = np.arange(1, count_draws(history), 2)
    names = [name.removeprefix(STATISTICS) for name in history if name.startswith(STATISTICS)]
    late = {name: history[STATISTICS + name][second] for name in names}
    sums = {name: history[STATISTICS + name][second - 1] + late[name] for name in names}
    stats = {name: np.where(np.isnan(sums[name]), late[name], sums[name] / 2) for name in names}
    for move in counted_moves(names):
        accepted, proposed = sums[ACCEPTED + move], sums[PROPOSED + move]
        rate = np.divide(accepted, proposed, out=late[RATE + move], where=proposed > 0)
        stats |= {ACCEPTED + move: accepted, PROPOSED + move: proposed, RATE + move: rate}
    return _taken(history, second) | {STATISTICS + name: values for name, values in stats.items()}


def _taken(history: History, draws: np.ndarray) -> History:
    def rows(name: str) -> np.ndarray:
        if name not in _COUNTED_BY:
            return draws
        counts = history[_COUNTED_BY[name]]
        return runs((np.cumsum(counts) - counts)[draws], counts[draws])

    taken = {name: values[rows(name)] for name, values in history.items() if not name.startswith(kept.PREFIX)}
    trees = kept.kept_trees(history)
    return kept.with_trees(taken, {new: trees[old] for new, old in enumerate(draws.tolist()) if old in trees})
