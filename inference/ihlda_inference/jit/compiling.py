"""The decorators that compile a function with Numba, which is loaded when the first of them is needed."""

import ast
import hashlib
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

# Stand-ins for compiled functions, so that importing one does not load Numba.
#
# Reading a saved run imports the sampler's modules, and calls nothing that is compiled.


class Deferred:
    """Python calls the function as it is written. Compiled code calls what `prepare` makes of it."""

    __qualname__: str

    def __init__(self, function: Callable[..., Any], prepare: Callable[[], Any]) -> None:
        update_wrapper(self, function)
        self._function, self._prepare = function, prepare

    @cached_property
    def _numba_type_(self) -> Any:
        """Numba asks for this when it compiles a caller."""
        return self._prepare()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.__qualname__


class DeferredEntry(Deferred):
    """Python and compiled code both call the Numba dispatcher that `prepare` makes."""

    @property
    def dispatcher(self) -> Any:
        # Threads that race here end up with the same one.
        return vars(self).get("_dispatcher") or vars(self).setdefault("_dispatcher", self._prepare())

    @cached_property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.dispatcher(*arguments, **keywords)


# A hash of all the code that a compiled function can depend on.
#
# Numba's own cache looks at one file, so it would run stale code after a change to a callee in another.


PACKAGE_FOLDER = Path(__file__).parents[1]


def fingerprint(file: Path, package: Path) -> str:
    """Covers the file and every module of the package that it imports, directly or not."""
    digests: dict[Path, bytes] = {}
    pending = [file]
    while pending:
        if (module := pending.pop()) not in digests:
            digests[module], imported = _read(module, package)
            pending += imported
    return hashlib.sha256(b"".join(digests[module] for module in sorted(digests))).hexdigest()[:16]


@cache
def _read(file: Path, package: Path) -> tuple[bytes, list[Path]]:
    """A digest of the code without its comments and docstrings, and the package's files that it imports."""
    tree, names = ast.parse(file.read_bytes()), []
    pending: list[ast.AST] = [tree]
    while pending:
        match node := pending.pop():
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():  # what follows `import` may be a module itself
                here = ".".join(file.parent.relative_to(package.parent).parts)
                module = resolve_name("." * node.level + (node.module or ""), here)
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                node.body = [statement for statement in node.body if not _is_docstring(statement)]
        pending += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    stems = [package.parent.joinpath(*name.split(".")) for name in names if name.startswith(package.name)]
    files = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    return hashlib.sha256(ast.dump(tree).encode()).digest(), [path for path in files if path.is_file()]


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


# The decorators.


Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """An entry point: called from Python, cached on disk, and free of the GIL so that chains share cores."""
    file = Path(function.__code__.co_filename)
    is_ours = file.is_relative_to(PACKAGE_FOLDER) and file.is_file()
    sources = fingerprint(file, PACKAGE_FOLDER) if is_ours else None  # before anyone can edit them

    def prepare() -> Any:
        from ihlda_inference.jit.numba_internals import entry_point

        return entry_point(function, sources)

    # Only a module's own function can be pickled by its name.
    return cast(Function, DeferredEntry(function, prepare) if is_ours else prepare())


def _helper(function: Function, makes_arrays: bool, is_inlined: bool = False) -> Function:
    def prepare() -> Any:
        from ihlda_inference.jit.numba_internals import helper_type

        return helper_type(function, makes_arrays, is_inlined)

    return cast(Function, Deferred(function, prepare))


# The three below compile a function into its compiled callers. Called from Python, it runs as plain Python.


def allocating(function: Function) -> Function:
    """A helper that makes arrays."""
    return _helper(function, makes_arrays=True)


def routine(function: Function) -> Function:
    """A helper that makes no arrays, and so is spared reference counting, which costs more than its work."""
    return _helper(function, makes_arrays=False)


def inline(function: Function) -> Function:
    """A `routine` of the inner loops."""
    return _helper(function, makes_arrays=False, is_inlined=True)


# Asking the processor for memory before it is needed. It changes no result.


def _instruction() -> Any:
    from ihlda_inference.jit.numba_internals import prefetch_type

    return prefetch_type()


def _deferred(function: Callable[[np.ndarray, int], None]) -> Callable[[np.ndarray, int], None]:
    return Deferred(function, _instruction)


@_deferred
def prefetch(array: np.ndarray, index: int) -> None:
    """Any index is safe. In plain Python this does nothing."""
