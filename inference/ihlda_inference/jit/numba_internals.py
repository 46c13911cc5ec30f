"""Every use of a name that Numba does not promise to keep. A test exercises each."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import caching, cgutils
from numba.extending import intrinsic

from ihlda_inference.jit.cache import cache_folder
from ihlda_inference.jit.fingerprint import fingerprint


def counting_references(wanted: bool) -> dict[str, Any]:
    """The option without which a compiled function cannot make arrays."""
    return {"_nrt": wanted}


ENTRY_OPTIONS = {"no_cfunc_wrapper": True} | counting_references(True)


class _Cache(caching.FunctionCache):
    """Files are named for the code's fingerprint. One that cannot be read or written costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name, self._py_func, self._enabled = repr(function), function, True
        self._impl = caching.CompileResultCacheImpl.__new__(caching.CompileResultCacheImpl)
        code = fingerprint(Path(function.__code__.co_filename))
        self._cache_path = str(cache_folder() / "numba" / code)
        name = f"{function.__qualname__}.{sys.implementation.cache_tag}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, code)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # those are addresses in this process
            with suppress(Exception):
                Path(self._cache_path).mkdir(parents=True, exist_ok=True)
                self._cache_file.save(self._index_key(signature, result.codegen), self._impl.reduce(result))


def keep_on_disk(dispatcher: Any) -> None:
    dispatcher._cache = _Cache(dispatcher.py_func)


@intrinsic
def prefetch_instruction(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        options = [cgutils.int32_t(value) for value in (0, 3, 1)]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(instruction, [address, *options])

    return types.none(array, index), generate
