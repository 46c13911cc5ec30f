"""Every use of a name that Numba does not promise to keep. A test exercises each."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

from llvmlite import ir
from numba import __version__ as numba_version
from numba import njit, typeof, types
from numba.core import caching, cgutils, codegen, compiler, imputils, registry, serialize
from numba.core.compiler import CompileResult
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

from ihlda_inference.jit.cache import cache_folder, read_cached, write_cached

_ENTRY_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": True}  # the second lets it make arrays


class _Cache(caching.NullCache):
    """A file for each signature. Numba's own files have no checksum, and damaged machine code would run."""

    def __init__(self, name: str, fingerprint: str) -> None:
        self._name, self._fingerprint = name, fingerprint

    @property
    def cache_path(self) -> str:
        return str(cache_folder() / "numba")

    def _file(self, signature: Any, codegen: Any) -> str:
        key = self._fingerprint, signature, codegen.magic_tuple()  # the last names the processor
        digest = hashlib.sha256(repr((key, numba_version, sys.version)).encode()).hexdigest()[:32]
        return f"{self._name}.{digest}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if contents := read_cached("numba", self._file(signature, context.codegen())):
            with suppress(Exception):  # it may name a class that has gone
                saved_for, saved = pickle.loads(contents)
                if saved_for == signature:  # two types can print alike
                    return CompileResult._rebuild(context, *saved)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # those are addresses in this process
            contents = serialize.dumps((signature, result._reduce()))
            write_cached("numba", self._file(signature, result.codegen), contents)


def entry_point(function: Callable[..., Any], fingerprint: str | None) -> Any:
    """A dispatcher, whose code is kept on disk if there is a fingerprint."""
    dispatcher: Any = njit(nogil=True, error_model="numpy", **_ENTRY_OPTIONS)(function)
    if fingerprint and dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
        dispatcher._cache = _Cache(function.__qualname__, fingerprint)
    return dispatcher


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        options = [cgutils.int32_t(value) for value in (0, 3, 1)]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(instruction, [address, *options])

    return types.none(array, index), generate


def prefetch_type() -> Any:
    context = registry.cpu_target.typing_context
    context.refresh()
    return context.resolve_value_type(_prefetch)


# Helpers that are compiled only into their callers.
#
# Numba's `register_jitable` does the same job. But it compiles a helper again for each caller's options, and
# optimises it into machine code of its own that nothing runs, which nearly doubles the time to compile.


class _Fragment(codegen.JITCodeLibrary):
    """Code as Numba first writes it. The entry point that takes it in links, optimises and compiles it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True
        # Callers come before their callees, since the linker drops a function that nothing calls yet.
        needed = (getattr(callee, "with_callees", [callee]) for callee in self._linking_libraries)
        self.with_callees = list(dict.fromkeys(chain([self], *needed)))


def helper_type(function: Callable[..., Any], makes_arrays: bool, is_inlined: bool) -> Any:
    """Lets compiled code call the function, which is compiled once for each tuple of argument types."""
    parameters = inspect.signature(function)

    @cache
    def compiled_for(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.nrt, flags.forceinline = "numpy", makes_arrays, is_inlined
        target = registry.cpu_target
        library = _Fragment(target.target_context.codegen(), function.__qualname__)
        result = compiler.compile_extra(
            target.typing_context, target.target_context, function, arguments, None, flags, {}, library
        )
        library.finalize()
        return result

    class Typing(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            given = parameters.bind(*arguments, **keywords).arguments
            kinds = tuple(
                given[name] if name in given else typeof(parameter.default)
                for name, parameter in parameters.parameters.items()
            )
            return compiled_for(kinds).signature.replace(pysig=parameters)

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled_for(signature.args)
        context.add_linking_libs(result.library.with_callees)
        return imputils.user_function(result.fndesc, ())(context, builder, signature, arguments)

    return types.Function(Typing)
