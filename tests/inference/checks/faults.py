"""Faults planted in the sampler, as edits to a private copy of its source or as steps around the real ones.

`python tests/inference/checks/faults.py` compiles each and prints which checks catch it.
"""

import ast
import builtins
import math
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpyro.distributions as dist

from ihlda_inference.checks.suite import CHECKS, PLAIN, THOROUGH
from ihlda_inference.convert import draw_from_state, paths_of_slots, state_from_draw
from ihlda_inference.jit import compiling
from ihlda_inference.moves import MOVES
from ihlda_inference.moves.pairs import TreeMove
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.sticks.slice import slice_sticks
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_models import Documents, ModelSpec

PACKAGE = "ihlda_inference"
SPEC = ModelSpec(3, 6, priors={"theta": dist.Gamma(2.0, 1.0)})
NU_FIXED = replace(SPEC, fixed={"nu": [0.4, 0.2]})
NU_BY_LEVEL = replace(SPEC, priors=SPEC.priors | {"nu": [dist.Beta(4.0, 6.0), dist.Beta(7.0, 3.0)]})
NUTS = {"stick_sampler": "nuts"}
SEATING = {"moves": ("seating",)}
HOPPING = {"moves": ("table_hopping",)}
TWO_LEVELS = replace(SPEC, depth=2, width=3)
NEVER_COPIED = {f"{PACKAGE}.readout.convert", f"{PACKAGE}.checks"}


@dataclass(frozen=True)
class Fault:
    edits: list = field(default_factory=list)
    """(module, old text, new text)"""
    sampler: dict = field(default_factory=dict)
    spec: ModelSpec = SPEC
    """A model in which the fault matters."""

    def run(self, spec, effort, only, compiled=False):
        """The rows of the checks. Unless `compiled`, the edited code and its callers run as plain Python."""
        suite = _Copy(self.edits, compiled).load(f"{PACKAGE}.checks.suite")
        subject = suite.Subject(spec, **{"stick_sampler": "slice", "moves": False} | self.sampler)
        return suite.run_checks(subject, effort, only).rows


def posterior_means(state):
    slice_sticks(state)
    nodes, head = state.nodes, state.head[0]
    for slot, path in paths_of_slots(state).items():
        node, parent, sticks = nodes[slot], nodes[nodes[slot].parent], {}
        sticks["nu_gumbel"] = (1 + node.tokens) / (1 + head.alpha + node.subtree_tokens)
        if path:
            tokens, sibling = 0, slot
            while sibling:
                tokens, sibling = tokens + nodes[sibling].subtree_tokens, nodes[sibling].next_sibling
            shape = head.gamma * math.exp(parent.log_length)
            sticks["psi_gumbel"] = min((1 + node.subtree_tokens) / (1 + shape + tokens), 1 - 1e-12)
        for name, mean in sticks.items():
            node[name] = -math.log(-math.log1p(-mean))
    refresh_tree(state)


def one_table_per_word(state):
    gibbs_step(state)
    draw, documents = draw_from_state(state), Documents(state.words, state.offsets, len(state.base))
    customers = Counter(zip(draw.topics, state.words.tolist(), strict=True))
    customers.update((path[:-1], word) for path, word in draw.tables if path)
    draw.tables = {key: [size] for key, size in customers.items()}
    merged = state_from_draw(SPEC, documents, draw)
    for name in ("head", "nodes", "rows", "cells", "sizes", "topics"):
        getattr(state, name)[: len(getattr(merged, name))] = getattr(merged, name)


def without_proposal_ratio(move):
    def propose(state, counts):
        proposal = move.propose(state, counts)
        return proposal._replace(log_proposal=0.0) if proposal.log_proposal > -math.inf else proposal

    return replace(move, propose=propose)


FAULTS = {
    "token not removed before it is redrawn": Fault(
        [
            (
                "tokens.gibbs",
                "stand_up(state, as_int(state.topics[np.uint64(token)]), word)\n"
                "    unassign_token(state, token)",
                "-1",
            ),
            (
                "tokens.gibbs",
                "sit_down(state, topic, word, old_host, host)",
                "unseat(state, as_int(state.topics[token]), word); unassign_token(state, token); "
                "seat(state, topic, word)",
            ),
            ("tokens.gibbs", "sit_down, stand_up", "seat, stand_up, unseat"),
        ]
    ),
    "every proposed host accepted": Fault(
        [("tokens.gibbs", "threshold * (total - proposed) >= total - own", "False")]
    ),
    "R dropped from the vertical concentration": Fault(
        [("state.urns", " + record.log_r", ""), ("density", " + record.log_r", "")]
    ),
    "scale s ignored in the prior": Fault(
        [
            (
                "density",
                "log_psi_shape(state.head[0], state.nodes[record.parent])",
                "math.log(state.head[0].gamma)",
            )
        ]
    ),
    "descendants' terms left out of a stick's update": Fault(
        [
            (
                "sticks.slice",
                "top)\n    return total\n",
                "top)\n    return log_nu_prior(state, top) + log_vertical(state, counts, top)\n",
            ),
            ("sticks.slice", "else log_psi_prior(state, node)", "else 0.0"),
        ]
    ),
    "posterior means in place of stick draws": Fault(sampler={"stick_sampler": posterior_means}),
    "one table per word": Fault(sampler={"token_sampler": one_table_per_word}),
    "new table not passed to the parent": Fault(
        [
            (
                "state.restaurants",
                "    if host != old_host:",
                "    if host != MISSING and state.cells[host].node != node:\n        host = MISSING\n"
                "    if host != old_host:",
            ),
            ("state.restaurants", "as_int(1))\n", "as_int(1))\n        return\n"),
            (
                "state.restaurants",
                "close_lone_table(state, cell, word)\n",
                "close_lone_table(state, cell, word)\n        break\n",
            ),
        ]
    ),
    "missing Jacobian": Fault([("sticks.slice", "prior + point + ", "prior + ")]),
    "frozen kernel": Fault(sampler={"token_sampler": None, "stick_sampler": None}),
    "empty nodes forgotten after the stick step": Fault(
        [
            (
                "sticks.slice",
                "forget_empty_nodes(state)\n    slice_represented(state)",
                "slice_represented(state)\n    forget_empty_nodes(state)",
            )
        ]
    ),
    "NUTS: missing Jacobian": Fault([("sticks.nuts.program", " - sum(log_jacobians)", "")], NUTS),
    "NUTS: gradient kept from before the sweep": Fault(
        [
            ("sticks.nuts.program", "step_size: Any, seed: Any)", "step_size: Any, seed: Any, old: Any)"),
            (
                "sticks.nuts.program",
                "state = sample(state)",
                "stale = jax.grad(lambda point: self.potential(unravel(point), problem.centred, old)[0])\n"
                "        state = sample(state._replace(z_grad=stale(start)))",
            ),
            (
                "sticks.nuts.program",
                "arguments = problem, step_size, seed",
                "arguments = problem, step_size, seed, getattr(self, 'old', problem.counts)\n"
                "        self.old = problem.counts",
            ),
        ],
        NUTS,
    ),
    "NUTS: counts over 16 start again from 0": Fault(
        [("sticks.nuts.tallies", "owner, row * ROW_LENGTH", "owner, 0")], NUTS
    ),
    "NUTS: empty nodes not forgotten": Fault(
        [("sticks.nuts.step", "forget_empty_nodes(state)", "pass")], NUTS
    ),
    "slice token step: a node's children left out of its right side": Fault(
        [("tokens.slice", "(after + share * right)", "after")], {"token_sampler": "slice"}
    ),
    "fixed nu: its node's vertical term dropped": Fault(
        [("density", "if not is_inner(state, node):", "if not has_free_nu(state, node):")], spec=NU_FIXED
    ),
    "fixed nu: every level takes the root's": Fault(
        [("state.nodes", "fixed_nu_gumbel(state, record.level)", "fixed_nu_gumbel(state, 1)")], spec=NU_FIXED
    ),
    "prior of nu: the density takes the root's": Fault(
        [("density", "nu_shapes(state, record.level)", "nu_shapes(state, 1)")], spec=NU_BY_LEVEL
    ),
    "prior of nu: new nodes are drawn from the root's": Fault(
        [("state.nodes", "draw_nu_gumbel(state, record.level)", "draw_nu_gumbel(state, 1)")], spec=NU_BY_LEVEL
    ),
    "seating: a new table is no customer of the parent": Fault(
        [("seating.reflections", "gain * growth * c /", "gain * c /")], SEATING
    ),
    "seating: the summed sizes left out of d's density": Fault(
        [("seating.reflections", "    return total + math.log(product)", "    return total")], SEATING
    ),
    "seating: missing Jacobian of log θ": Fault(
        [("sticks.slice", "prior + log_jacobian + ", "prior + ")], SEATING | {"stick_sampler": None}
    ),
    "seating: sizes drawn as if d were 0": Fault(
        [("seating.stirling", "numbers[np.uint64(size), 1] * ", "")], SEATING
    ),
    "seating: t goes to its slice's end, not to its mirror image": Fault(
        [("seating.reflections", "change = left + right if", "change = right if")], SEATING
    ),
    "table hopping: a token counts itself": Fault(
        [("moves.table_hopping", "board.tokens[topic] - 1 + ", "board.tokens[topic] + ")], HOPPING, TWO_LEVELS
    ),
    "table hopping: the root weighed as one more child": Fault(
        [("moves.table_hopping", "(passes + state.head[0].b) /", "passing /")], HOPPING, TWO_LEVELS
    ),
    "a move's proposal ratio dropped": Fault(
        sampler={
            "moves": [without_proposal_ratio(move) for move in MOVES.values() if isinstance(move, TreeMove)]
        }
    ),
}


@cache
def _source(name):
    return Path(find_spec(name).origin).read_text(encoding="utf-8")


@cache
def _imports(name):
    found = []
    for node in ast.parse(_source(name)).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith(PACKAGE):
            inside = [f"{node.module}.{alias.name}" for alias in node.names]
            found += [node.module, *(module for module in inside if module in sys.modules)]
    return found


class _Copy:
    """Fresh modules for the edited files and all that import them. The real ones are untouched."""

    def __init__(self, edits, compiled):
        self.compiled, self.modules, self.sources = compiled, {}, {}
        for module, old, new in edits:
            name = f"{PACKAGE}.{module}"
            source = self.sources.get(name, _source(name))
            assert source.count(old) == 1, f"{module}.py has changed: plant the fault at {old!r} again"
            self.sources[name] = source.replace(old, new)
        self.is_copied = cache(self.is_copied)

    def is_copied(self, name):
        return name in self.sources or (name not in NEVER_COPIED and any(map(self.is_copied, _imports(name))))

    def load(self, name):
        if not self.is_copied(name):
            return import_module(name)
        if name not in self.modules:
            # Numba names machine code after its module, and could take the cached real code for this.
            module = self.modules[name] = sys.modules[f"faulty_{name}"] = ModuleType(f"faulty_{name}")
            module.__builtins__ = vars(builtins) | {"__import__": self.imported}
            exec(compile(self.sources.get(name, _source(name)), f"<faulty {name}>", "exec"), vars(module))
        return self.modules[name]

    def imported(self, name, globals=None, locals=None, fromlist=(), level=0):
        if not name.startswith(PACKAGE):
            return __import__(name, globals, locals, fromlist, level)
        if name == compiling.__name__ and not self.compiled:
            return SimpleNamespace(**dict.fromkeys(fromlist, lambda function: function))
        return SimpleNamespace(
            **{
                item: self.load(f"{name}.{item}")
                if f"{name}.{item}" in sys.modules
                else getattr(self.load(name), item)
                for item in fromlist
            }
        )


def failing_checks(fault, effort, checks):
    return {row.check for row in fault.run(fault.spec, effort, checks, compiled=True) if row.result == "FAIL"}


if __name__ == "__main__":
    checks = CHECKS[1:]  # no sampler enters the prior checks
    print("| fault |", " | ".join(checks), "|\n|---|" + "---|" * len(checks))
    for name in sys.argv[1:] or FAULTS:
        cells = dict.fromkeys(failing_checks(FAULTS[name], PLAIN, checks), "caught")
        if set(cells) <= {"ratios"}:  # which a user's own kernel does not get
            cells |= dict.fromkeys(
                failing_checks(FAULTS[name], THOROUGH, ["enumeration", "geweke"]), "thorough"
            )
        print(f"| {name} |", " | ".join(cells.get(check, "") for check in checks), "|", flush=True)
