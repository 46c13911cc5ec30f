"""JAX programs that are compiled once, and kept on disk for later processes.

JAX's own cache is a setting of the whole process, and so the user's to choose. It also knows a program only
after tracing it, which takes longer than loading it.
"""

import hashlib
import os
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jaxlib
import numpyro
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from llvmlite import binding

from ihlda_inference.jit.cache import read_cached, write_cached


def compiled_once(function: Callable[..., Any], arguments: tuple[Any, ...], identity: object) -> Any:
    """`function`, compiled for arguments of these shapes.

    `identity` must have a `repr` that tells it from every other function. If it is None, the function is
    traced, and known by the result.
    """
    # A new name keeps JAX's own cache from supplying the program, which would serialise without its code.
    name = f"program_{uuid.uuid4().hex}"

    def lower() -> Any:
        named = partial(function)
        vars(named)["__name__"] = name
        return jax.jit(named).lower(*arguments)

    lowered = lower() if identity is None else None
    text = repr(identity) if lowered is None else lowered.as_text().replace(name, "")
    if "callback" in text:  # which has an address in this process
        return (lowered or lower()).compile()
    shapes = jax.tree.map(jax.typeof, arguments), lowered and lowered.out_tree
    digest = hashlib.sha256(repr((text, shapes, _surroundings())).encode()).hexdigest()[:32]
    if contents := read_cached("nuts", digest):
        with suppress(Exception):  # the backend may refuse it
            code, inputs, outputs = pickle.loads(contents)
            return deserialize_and_load(code, inputs, outputs, execution_devices=jax.devices()[:1])
    executable = (lowered or lower()).compile()
    with suppress(Exception):  # not every backend can serialise
        write_cached("nuts", digest, pickle.dumps(serialize(executable)))
    return executable


def source_digest(*functions: Callable[..., Any]) -> str | None:
    """Of all modules in the functions' folders; None if one of the functions does not come from a file."""
    files = [Path(function.__code__.co_filename) for function in functions]
    if not all(file.is_file() for file in files):
        return None
    modules = (module for file in files for module in sorted(file.parent.glob("*.py")))
    return hashlib.sha256(b"".join(module.read_bytes() for module in modules)).hexdigest()


def _surroundings() -> tuple[Any, ...]:
    """All but the program that decides the machine code."""
    settings = {name: value for name, value in jax.config.values.items() if "cache" not in name}
    return (
        [library.__version__ for library in (jax, jaxlib, numpyro)],
        (
            jax.devices()[0].device_kind,
            binding.get_host_cpu_name(),
            binding.get_host_cpu_features().flatten(),
        ),
        (sorted(settings.items()), os.environ.get("XLA_FLAGS")),
    )
