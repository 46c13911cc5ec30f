"""What each token step would draw one token from."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from ihlda_inference.cells import MISSING, refresh_weights
from ihlda_inference.checks.ratios.oracle import LENGTHS, Density, worst_pair
from ihlda_inference.checks.rows import Row, p_zero_mean, standard_error
from ihlda_inference.checks.subject import joint_draws
from ihlda_inference.convert import draw_from_state, paths_of_slots, state_from_draw
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.restaurants import unseat, word_probability
from ihlda_inference.state import State
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens.conditional import token_conditional
from ihlda_inference.tokens.gibbs import draw_host, gibbs_step, unassign_token, weigh_hosts
from ihlda_inference.tokens.slice import lengths_around, topic_to_the_left, topic_to_the_right
from ihlda_inference.urns import open_document, prepare_urns
from ihlda_models.draw import Documents, Draw
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path

HOSTS_A_CASE = 200


def gibbs_rows(density: Density, cases: int) -> list[Row]:
    """The Gibbs sweep's probability of each topic, and of each node's unrepresented descendants."""
    spec, pairs = density.spec, []
    for documents, draw in joint_draws(spec, cases, density.rng, LENGTHS):
        token = int(density.rng.integers(len(draw.topics)))
        unseated, topics, unrepresented = token_conditional(state_from_draw(spec, documents, draw), token)
        below = dict.fromkeys(topics, 0.0)
        for path, probability in _conditional(density, documents, unseated, token).items():
            if path in topics:
                pairs.append((topics[path], probability))
            else:
                ancestor = next(path[:end] for end in range(len(path), -1, -1) if path[:end] in topics)
                below[ancestor] += probability
        pairs += [(unrepresented[path], below[path]) for path in topics]
    return [worst_pair(f"token's topic probabilities against {density.name}", pairs)]


def host_row(spec: ModelSpec, cases: int, rng: np.random.Generator) -> Row:
    """A host that follows the weights must do so after `draw_host` too, so its weight keeps its mean."""
    weights = []
    for documents, draw in joint_draws(spec, cases, rng, LENGTHS):
        state = state_from_draw(spec, documents, draw, int(rng.integers(2**63)))
        word, _ = _take_out(state, int(rng.integers(LENGTHS[0])))
        start, length, _ = state.rows[word].tolist()
        hosts, cumulative = [*range(start, start + length), MISSING], np.empty(length + 2)
        total = weigh_hosts(state, word, cumulative)
        chances = dict(zip(hosts, np.diff(cumulative) / total, strict=True))
        for old in rng.choice(hosts, HOSTS_A_CASE, p=list(chances.values())).tolist():
            weights.append((chances[draw_host(state, word, old, cumulative)[0]], chances[old]))
    after, before = np.transpose(weights)
    quantity, change = "weight of a token's host, after its update and before", after - before
    return Row("ratios", quantity, after.mean(), before.mean(), standard_error(change), p_zero_mean(change))


def _take_out(state: State, token: int) -> tuple[int, int]:
    """Removes a token of the first document from all counts. Returns its word and its topic."""
    word, topic = int(state.words[token]), int(state.topics[token])
    refresh_tree(state)
    refresh_weights(state)
    prepare_urns(state)
    open_document(state, 0)
    unseat(state, topic, word)
    unassign_token(state, token)
    return word, topic


def slice_rows(density: Density, cases: int) -> list[Row]:
    """The slice sampler's interval and height for each topic, and that its search finds each interval."""
    spec, weights, searches = density.spec, list[tuple[float, float]](), []
    for documents, draw in joint_draws(spec, cases, density.rng, LENGTHS):
        token, state = int(density.rng.integers(LENGTHS[0])), state_from_draw(spec, documents, draw)
        word, old = _take_out(state, token)
        paths, wanted = paths_of_slots(state), _conditional(density, documents, draw_from_state(state), token)
        lengths = {slot: lengths_around(state, slot) for slot in paths}
        found = np.array([lengths[slot][1] * word_probability(state, slot, word) for slot in paths])
        expected = np.array([wanted[path] for path in paths.values()])
        weights += zip(found / found.sum(), expected / expected.sum(), strict=True)
        start, end = lengths[old][0], lengths[old][0] + lengths[old][1]
        for slot, (left, own, right) in lengths.items():
            weights.append((left + own + right, 1.0))
            if slot != old and own > 1e-9:
                middle = left + own / 2
                if middle < start:
                    searches.append((topic_to_the_left(state, old, start - middle), slot))
                else:
                    searches.append((topic_to_the_right(state, old, middle - end), slot))
    return [
        worst_pair(f"slice sampler's topic probabilities against {density.name}", weights),
        *([worst_pair("slice sampler's search: the node found", searches)] if searches else []),
    ]


def _conditional(density: Density, documents: Documents, unseated: Draw, token: int) -> dict[Path, float]:
    """The probability of each topic for one token, summed over the ways to seat it there."""
    spec = density.spec
    whole = density.complete(unseated) if density.is_program else _with_rests(spec, unseated)
    logs = [
        logsumexp(
            [density.of_discrete(documents, each) for each in _seatings(spec, documents, whole, token, path)]
        )
        for path in whole.nu_gumbel
    ]
    return dict(zip(whole.nu_gumbel, np.exp(logs - logsumexp(logs)), strict=True))


def lone_token_rows(spec: ModelSpec, cases: int, rng: np.random.Generator) -> list[Row]:
    """The sweep itself: with a corpus's only token removed, the base distribution alone predicts its word."""
    pairs = []
    for documents, draw in joint_draws(spec, cases, rng, (1,)):
        found = apply_step(state_from_draw(spec, documents, draw), gibbs_step)[1].log_predictive
        pairs.append((math.exp(found), documents.root_base(spec.root)[documents.words[0]]))
    return [worst_pair("sweep's probability of a lone token", pairs)]


def _with_rests(spec: ModelSpec, draw: Draw) -> Draw:
    """Adds to each node one child that takes the rest of its stick and stops.

    It stands for all the unrepresented descendants: they are empty, so they predict words alike.
    """
    draw = deepcopy(draw)
    for parent in list(draw.nu_gumbel):
        children = sum(path[:-1] == parent for path in draw.nu_gumbel if path)
        if children != spec.width_below(len(parent) + 1):
            draw.nu_gumbel[*parent, children] = draw.psi_gumbel[*parent, children] = -math.inf
    return replace(draw, discount=[*draw.discount, 0.5], theta=[*draw.theta, 1.0])


def _seatings(spec: ModelSpec, documents: Documents, draw: Draw, token: int, topic: Path) -> Iterator[Draw]:
    """Every labelled seating of one unseated token at this topic."""
    word, tables = int(documents.words[token]), dict(draw.tables)
    draw = replace(draw, topics=[*draw.topics[:token], topic, *draw.topics[token + 1 :]])
    for steps in range(len(topic), -1 if spec.root == "learned" else 0, -1):
        key = (topic[:steps], word)
        sizes = tables.get(key, [])
        for table, size in enumerate(sizes):
            yield replace(draw, tables=tables | {key: [*sizes[:table], size + 1, *sizes[table + 1 :]]})
        tables[key] = [*sizes, 1]
    yield replace(draw, tables=tables)
