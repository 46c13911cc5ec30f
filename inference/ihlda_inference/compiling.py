"""Numba decorators, with a cache that notices when a callee in another file changes."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from ihlda_inference.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config
_PACKAGE = Path(__file__).parent
_SIBLING_IMPORT = re.compile(r"^from ihlda_inference\.([\w.]+) import", re.MULTILINE)


@cache
def _source_hash(file: Path) -> str:
    """A hash of the file and of every module of this package that it imports, directly or not."""
    source = file.read_text(encoding="utf-8")
    imported = (_PACKAGE / f"{name.replace('.', '/')}.py" for name in _SIBLING_IMPORT.findall(source))
    parts = [source, *(_source_hash(module) for module in imported if module.exists())]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def compiled(function: Function) -> Function:
    """An entry point: called from Python, cached on disk, and free of the GIL so that chains share cores."""
    options: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": True}
    dispatcher = numba.njit(**options)(function)
    file = Path(function.__code__.co_filename)
    if not _config.DISABLE_JIT and file.is_relative_to(_PACKAGE):
        users_folder = _config.CACHE_DIR
        _config.CACHE_DIR = str(cache_folder() / "numba" / _source_hash(file))
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            pass  # nowhere to write: compile in every process instead
        finally:
            _config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


# The three below compile a function into its compiled callers. Called from Python, it runs as plain Python.


def allocating(function: Function) -> Function:
    """A helper that makes arrays."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=True)(function))


def routine(function: Function) -> Function:
    """A helper that makes no arrays, and so is spared reference counting, which costs more than its work."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))


def inline(function: Function) -> Function:
    """A `routine` of the inner loops."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function))
