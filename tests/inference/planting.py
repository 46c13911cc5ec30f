"""Runs the sampler with some of its functions replaced by wrong ones."""

import sys
from contextlib import ExitStack, contextmanager
from itertools import count
from types import FunctionType
from unittest.mock import patch

from ihlda_inference.jit.compiling import Deferred, DeferredEntry, allocating
from ihlda_inference.jit.numba_internals import entry_point

_copies = count()


@contextmanager
def planted(wrong=None, compiled=False, **constants):
    """`wrong` maps functions of the sampler to those that stand in for them, and may call them.

    Compiled code that reaches one runs as plain Python, unless `compiled` has it compiled again.
    """
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("ihlda_inference.")]
    wrong = {id(right): allocating(other) if compiled else other for right, other in (wrong or {}).items()}
    everything = {id(value): value for names in modules for value in names.values()}
    assert wrong.keys() <= everything.keys() and constants.keys() <= set().union(*modules)
    with ExitStack() as stack:
        for function in _callers(everything, set(wrong), constants):
            stack.enter_context(patch.dict(vars(function), _unprepared(function, compiled), clear=True))
        for names in modules:
            changes = {name: wrong[id(value)] for name, value in names.items() if id(value) in wrong}
            for name, value in (
                changes | {name: constants[name] for name in constants.keys() & names}
            ).items():
                stack.callback(names.__setitem__, name, names[name])
                names[name] = value
        yield


def _callers(everything, changed, constants):
    """The compiled functions whose machine code holds something that is changed."""
    found = {}
    while True:
        more = {
            key: value
            for key, value in everything.items()
            if isinstance(value, Deferred) and key not in found
            for name in value.__wrapped__.__code__.co_names
            if name in constants or id(value.__wrapped__.__globals__.get(name)) in changed | found.keys()
        }
        if not more:
            return found.values()
        found |= more


def _unprepared(function, compiled):
    """The attributes of a twin that has no machine code yet, and keeps none on disk."""
    plain = function.__wrapped__
    copy = FunctionType(plain.__code__, plain.__globals__, argdefs=plain.__defaults__)
    copy.__qualname__ = f"wrong_{next(_copies)}"  # Numba links by name, and could take the cached code for it
    if isinstance(function, DeferredEntry):
        return vars(DeferredEntry(copy, lambda: entry_point(copy, None) if compiled else copy))
    return vars(allocating(copy))
