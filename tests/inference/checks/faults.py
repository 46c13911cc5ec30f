"""Planted faults: wrong steps, and wrong functions that stand in for a part of a step."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from unittest.mock import patch

import jax
import numpy as np
import numpyro.distributions as dist
from jax.flatten_util import ravel_pytree
from numpyro.infer.hmc import hmc

from ihlda_inference import density, nodes, priors, restaurants, urns
from ihlda_inference.cells import MISSING, close_lone_table, find_cell, find_or_open_cell, open_table
from ihlda_inference.checks import Subject, run_checks
from ihlda_inference.convert import draw_from_state, paths_of_slots, state_from_draw
from ihlda_inference.jit.executables import compiled_once
from ihlda_inference.moves import seating, stirling
from ihlda_inference.moves.table_hopping import _root_factor, _weigh_child
from ihlda_inference.restaurants import sit_down
from ihlda_inference.state import NONE, ROOT
from ihlda_inference.sticks import nuts, program
from ihlda_inference.sticks import slice as stick_slice
from ihlda_inference.tokens import gibbs
from ihlda_inference.tokens.slice import lengths_around
from ihlda_models import Documents, ModelSpec
from inference.planting import planted

SPEC = ModelSpec(3, 6, priors={"theta": dist.Gamma(2.0, 1.0)})
DEEP = ModelSpec(3, 3, priors={"theta": dist.Gamma(2.0, 4.0), "alpha": dist.Gamma(8.0, 2.0)})
SMALL = ModelSpec(2, 3, fixed={"b": 2, "discount": 0.3, "theta": 1})  # NUTS is compiled for each fault
NU_FIXED = replace(SPEC, fixed={"nu": [0.4, 0.2]})
NU_BY_LEVEL = replace(SPEC, priors=SPEC.priors | {"nu": [dist.Beta(4.0, 6.0), dist.Beta(7.0, 3.0)]})
TWO_LEVELS = replace(SPEC, depth=2, width=3)
NUTS, SEATING, HOPPING = {"stick_sampler": "nuts"}, {"moves": ("seating",)}, {"moves": ("table_hopping",)}


@dataclass(frozen=True)
class Fault:
    name: str
    caught_by: str = "ratios"
    spec: ModelSpec = DEEP
    """A model in which the fault matters."""
    wrong: dict = field(default_factory=dict)
    sampler: dict = field(default_factory=dict)
    compiled: bool = False

    def rows(self, effort, check):
        subject = Subject(self.spec, **{"stick_sampler": "slice", "moves": False} | self.sampler)
        with planted(self.wrong, self.compiled):
            return run_checks(subject, effort, [check]).rows


FAULTS = []


def instead_of(right, *details, **sampler):
    """Lists the decorated function as a fault. It is given the right one as its first argument."""

    def add(function):
        wrong = {right: lambda *arguments: function(right, *arguments)}
        FAULTS.append(Fault(function.__name__, *details or ["ratios", DEEP], wrong, sampler))

    return add


# The token steps


@instead_of(gibbs.redraw_token)
def token_not_removed_before_it_is_redrawn(_, state, token, cumulative):
    word, old = int(state.words[token]), int(state.topics[token])
    host, probability = gibbs.draw_host(state, word, MISSING, cumulative)
    topic = gibbs.draw_topic_below(state, ROOT if host == MISSING else int(state.cells[host].node))
    restaurants.unseat(state, old, word)
    gibbs.unassign_token(state, token)
    restaurants.seat(state, topic, word)
    gibbs.assign_token(state, token, topic)
    return probability


@instead_of(gibbs.accepts)
def every_proposed_host_accepted(*_):
    return True


def without_r(right, state, *arguments):
    record = state.nodes[arguments[-1]]
    log_r, record.log_r = record.log_r, 0.0
    result = right(state, *arguments)
    record.log_r = log_r
    return result


@instead_of(urns._prepare_urn)
def r_dropped_from_the_urns(*arguments):
    return without_r(*arguments)


@instead_of(lengths_around, token_sampler="slice")
def slice_step_leaves_the_children_out_of_the_right_side(right, state, topic):
    left, own, rest = right(state, topic)
    return left, own, rest - (urns.reach_probability(state, topic) - own)


def sit_down_alone(state, node, word, old_host, host):
    if host == MISSING or state.cells[host].node != node:
        restaurants.give_up_seat(state, old_host, word)
        open_table(state, find_or_open_cell(state, node, word), word, 1)
    else:
        sit_down(state, node, word, old_host, host)


def stand_up_alone(state, node, word):
    cell = find_cell(state, node, word)
    if restaurants._shares_table(state, cell):
        restaurants.count_customers(state, cell, -1)
        return cell
    close_lone_table(state, cell, word)
    return MISSING


ALONE = {sit_down: sit_down_alone, restaurants.stand_up: stand_up_alone}


def one_table_per_word(state):
    gibbs.gibbs_step(state)
    draw, documents = draw_from_state(state), Documents(state.words, state.offsets, len(state.base))
    customers = Counter(zip(draw.topics, state.words.tolist(), strict=True))
    customers.update((path[:-1], word) for path, word in draw.tables if path)
    draw.tables = {key: [size] for key, size in customers.items()}
    merged = state_from_draw(SPEC, documents, draw)
    for name in ("head", "nodes", "totals", "rows", "cells", "sizes", "topics"):
        getattr(state, name)[: len(getattr(merged, name))] = getattr(merged, name)


FAULTS += [
    Fault("new_table_not_passed_to_the_parent", "geweke", SPEC, ALONE),
    Fault("one_table_per_word", "enumeration", sampler={"token_sampler": one_table_per_word}),
    Fault("one_table_per_word", "sbc", SPEC, sampler={"token_sampler": one_table_per_word}),
    Fault("frozen_kernel", "movement", SPEC, sampler={"token_sampler": None, "stick_sampler": None}),
]

# The density and the slice stick step


@instead_of(density.log_vertical)
def r_dropped_from_the_density(*arguments):
    return without_r(*arguments)


@instead_of(density.log_psi_prior)
def scale_ignored_in_the_prior(right, state, node):
    parent = state.nodes[state.nodes[node].parent]
    log_length, parent.log_length = parent.log_length, 0.0
    result = right(state, node)
    parent.log_length = log_length
    return result


@instead_of(stick_slice.nu_conditional)
def descendants_left_out_of_a_sticks_update(right, state, counts, top, value):
    right(state, counts, top, value)
    return density.log_nu_prior(state, top) + density.log_vertical(state, counts, top)


@instead_of(stick_slice.conditional)
def missing_jacobian(right, state, counts, kind, where, point):
    return right(state, counts, kind, where, point) - point * (kind < priors.DISCOUNT)


@instead_of(stick_slice.slice_sticks)
def empty_nodes_forgotten_after_the_stick_step(_, state):
    stick_slice.slice_represented(state)
    nodes.forget_empty_nodes(state)


def posterior_means(state):
    stick_slice.slice_sticks(state)
    head, totals = state.head[0], state.totals
    for slot, path in paths_of_slots(state).items():
        node, total = state.nodes[slot], totals[slot]
        sticks = {"nu_gumbel": (1 + total.tokens) / (1 + head.alpha + total.subtree_tokens)}
        if path:
            tokens, sibling = 0, slot
            while sibling != NONE:
                tokens, sibling = tokens + totals[sibling].subtree_tokens, state.nodes[sibling].next_sibling
            shape = head.gamma * math.exp(state.nodes[node.parent].log_length)
            sticks["psi_gumbel"] = min((1 + total.subtree_tokens) / (1 + shape + tokens), 1 - 1e-12)
        for name, mean in sticks.items():
            node[name] = -math.log(-math.log1p(-mean))
    nodes.refresh_tree(state)


FAULTS += [Fault("posterior_means_for_draws", "geweke", SPEC, sampler={"stick_sampler": posterior_means})]

# Stop probabilities by level


@instead_of(density.log_vertical, "ratios", NU_FIXED)
def vertical_term_of_a_fixed_nu_dropped(right, state, counts, node):
    return right(state, counts, node) * nodes.has_free_nu(state, node)


@instead_of(priors.fixed_nu_gumbel, "geweke", NU_FIXED)
def every_level_takes_the_roots_fixed_nu(right, state, level):
    return right(state, 1)


@instead_of(density.log_nu_prior, "ratios", NU_BY_LEVEL)
def density_takes_the_roots_prior_of_nu(_, state, node):
    value, shapes = state.nodes[node].nu_gumbel, priors.nu_shapes(state, 1)
    return priors.log_beta_stick(value, *shapes) if nodes.has_free_nu(state, node) else 0.0


@instead_of(priors.draw_nu_gumbel, "ratios", NU_BY_LEVEL)
def new_nodes_drawn_from_the_roots_prior_of_nu(right, state, level):
    return right(state, 1)


# NUTS


def in_nuts(right):
    """As `instead_of`. The wrong program is compiled afresh, and is kept neither in memory nor on disk."""

    def add(function):
        instead_of(right, "ratios", SMALL, **NUTS)(function)
        FAULTS[-1].wrong[nuts._shared_program] = cache(nuts._shared_program.__wrapped__)
        FAULTS[-1].wrong[compiled_once] = lambda function, arguments, identity: jax.jit(function)

    return add


@in_nuts(program.from_position)
def nuts_misses_a_jacobian(right, *arguments):
    return right(*arguments)[0], 0.0


@in_nuts(program.Program)
def nuts_keeps_the_gradient_from_before_the_sweep(right, *arguments):
    class Stale(right):
        def transition(self, problem, step_size, seed):
            old, self.old = getattr(self, "old", problem.counts), problem.counts
            return super().transition(problem, step_size, (seed, old))

        def _transition(self, problem, step_size, seed_and_old):
            seed, old = seed_and_old
            unravel = ravel_pytree(self.position(problem.values, problem.centred, problem.counts))[1]
            gradient = jax.grad(lambda point: self.potential(unravel(point), problem.centred, old)[0])

            def stale_hmc(potential, algo):
                init, sample = hmc(potential, algo=algo)
                return init, lambda state: sample(state._replace(z_grad=gradient(state.z)))

            with patch.object(program, "hmc", stale_hmc):
                return super()._transition(problem, step_size, seed)

    return Stale(*arguments)


@instead_of(nuts._tally, "ratios", SMALL, **NUTS)
def nuts_counts_over_16_start_again_from_0(right, *arguments):
    where, first, times = right(*arguments)
    return where, 0 * first, times


@instead_of(nodes.forget_empty_nodes, "ratios", SMALL, **NUTS)
def nuts_forgets_no_empty_nodes(_, state):
    pass


# The seating move and table hopping


@instead_of(seating.one_more_table, **SEATING)
def new_table_is_no_customer_of_the_parent(right, state, entry, numbers, parent_numbers, extra):
    return right(state, entry, numbers, np.ones_like(parent_numbers), extra)


@instead_of(seating.summed_conditional, **SEATING)
def summed_sizes_left_out_of_the_density_of_d(_, state, held, free, scratch, *coordinate):
    return stick_slice.level_conditional(state, held, *coordinate)


@instead_of(stick_slice.level_conditional, stick_sampler=None, **SEATING)
def seating_misses_the_jacobian_of_log_theta(right, state, tables, kind, level, point):
    return right(state, tables, kind, level, point) - point * (kind == priors.THETA)


@instead_of(stirling.size_weight, **SEATING)
def sizes_drawn_as_if_d_were_0(right, numbers, customers, tables, size):
    return right(numbers, customers, tables, size) / numbers[size, 1]


def end_of_the_slice(left, right):
    return right


FAULTS += [
    Fault("tables_go_too_far", "geweke", SPEC, {seating.mirror_image: end_of_the_slice}, SEATING, True)
]


@instead_of(_weigh_child, "ratios", TWO_LEVELS, **HOPPING)
def hopping_token_counts_itself(right, state, factors, slot):
    right(state, factors, slot)
    factors.own[slot] = factors.other[slot]


@instead_of(_root_factor, "ratios", TWO_LEVELS, **HOPPING)
def hopping_weighs_the_root_as_one_more_child(_, state, stops, passes, customers):
    return (stops + state.urns[ROOT].ar_stop) / (state.nodes[ROOT].theta + max(customers, 1))


def without_proposal_ratio(move):
    def propose(state, counts):
        proposal = move.propose(state, counts)
        return proposal._replace(log_proposal=0.0) if proposal.log_proposal > -math.inf else proposal

    return replace(move, propose=propose)
