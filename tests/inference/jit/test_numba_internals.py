"""Each private name of Numba's still does its job, and no state of the cache's folder runs the wrong code."""

import errno
import os
import pickle
import sys
from importlib import import_module

import numba
import numpy as np
import pytest
from numba.core import compiler
from numba.core.errors import TypingError

from ihlda_inference.jit import compiling
from ihlda_inference.jit.compiling import _read, allocating, compiled, inline, prefetch, routine

CALLER = """
from ihlda_inference.jit.compiling import compiled
from toy.inner import factor

@compiled
def scale(x):
    return factor() * x
"""
CALLEE = "from ihlda_inference.jit.compiling import routine\n@routine\ndef factor():\n    return {}\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IHLDA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def load(tmp_path, cache, monkeypatch):
    """Imports the function as a new process would, with its callee behind a package's `__init__`."""
    package = tmp_path / "toy"
    (package / "inner").mkdir(parents=True)
    (package / "caller.py").write_text(CALLER)
    (package / "inner/__init__.py").write_text("from toy.inner.callee import factor")
    monkeypatch.setattr(compiling, "PACKAGE_FOLDER", package)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def forget():
        _read.cache_clear()
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]

    def load(factor):
        forget()
        (package / "inner/callee.py").write_text(CALLEE.format(factor))
        return import_module("toy.caller").scale

    yield load
    forget()


def result_and_hits(function, x=5):
    return function(x), sum(function.dispatcher.stats.cache_hits.values())


def test_code_is_kept_until_a_callee_changes(load):
    assert [result_and_hits(load(factor)) for factor in (2, 2, 3)] == [(10, 0), (10, 1), (15, 0)]


def files_in(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data + b"\0"],
    ids=["emptied", "cut short", "lengthened"],
)
def test_a_damaged_file_compiles_again_and_is_mended(load, cache, damage):
    load(2)(5)
    for file in files_in(cache):
        file.write_bytes(damage(file.read_bytes()))
    assert [result_and_hits(load(2)) for _ in range(2)] == [(10, 0), (10, 1)]


def test_a_file_does_not_pass_for_another(load, cache):
    load(2)(5)
    (first,) = files_in(cache)
    load(3)(5)
    (second,) = set(files_in(cache)) - {first}
    first.replace(second)
    assert result_and_hits(load(3)) == (15, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize("pattern", ["cache", "cache/numba", "cache/numba/*"])
def test_what_others_can_write_is_not_loaded(load, cache, pattern):
    load(2)(5)
    for path in cache.parent.glob(pattern):
        path.chmod(0o777)
    assert result_and_hits(load(2)) == (10, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such owners")
def test_another_users_folder_is_neither_read_nor_written(load, cache, monkeypatch, caplog):
    load(2)(5)
    before = files_in(cache)
    monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + 1)
    assert [result_and_hits(load(factor)) for factor in (2, 3)] == [(10, 0), (15, 0)]
    assert files_in(cache) == before and caplog.text.count("another user owns it") == 1


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS], ids=["full", "read-only"])
def test_a_folder_that_refuses_writes_runs_current_code(load, monkeypatch, code):
    def refuse(*arguments, **options):
        raise OSError(code, os.strerror(code))

    load(2)(5)
    monkeypatch.setattr(os, "replace", refuse)
    if code == errno.EROFS:
        monkeypatch.setattr(os, "mkdir", refuse)
    assert [result_and_hits(load(factor)) for factor in (3, 3, 2)] == [(15, 0), (15, 0), (10, 1)]


def test_a_file_in_place_of_the_folder_is_no_obstacle(load, cache):
    cache.write_text("")
    assert result_and_hits(load(2)) == (10, 0)


def test_each_signature_gets_its_own_code(load):
    first = load(2)
    first(5), first(0.25)
    second = load(2)
    assert (second(0.25), *result_and_hits(second)) == (0.5, 10, 2)


def test_an_entry_point_is_pickled_by_its_name(load):
    function = load(2)
    assert pickle.loads(pickle.dumps(function)) is function


def test_only_an_allocating_helper_makes_arrays():
    def caller_of(decorator):
        helper = decorator(lambda: np.ones(2))
        return compiled(lambda: helper()[1])

    assert caller_of(allocating)() == 1
    with pytest.raises(TypingError, match="array"):
        caller_of(routine)()


def test_a_helper_is_compiled_once_for_all_its_callers(monkeypatch):
    seen, compile_extra = [], compiler.compile_extra
    monkeypatch.setattr(
        compiler, "compile_extra", lambda *a, **k: seen.append(a[2]) or compile_extra(*a, **k)
    )
    leaf = routine(lambda x, scale=2: scale * x)
    middle = inline(lambda x: leaf(x) + leaf(x, scale=3))
    top = allocating(lambda x: middle(x) + leaf(1, x))
    assert compiled(lambda x: leaf(x) + top(x))(5) == 40
    assert numba.njit(lambda x: top(x))(5) == 30  # as in a user's own step
    assert [seen.count(function.__wrapped__) for function in (leaf, middle, top)] == [1, 1, 1]


def test_a_helper_raises_through_its_callers_and_divides_as_numpy_does():
    @routine
    def inverse(x):
        if x < 0:
            raise ValueError("negative")
        return 1 / x

    middle = routine(lambda x: inverse(x))
    function = compiled(lambda x: middle(x))
    assert function(0.0) == np.inf
    with pytest.raises(ValueError, match="negative"):
        function(-1.0)


def test_a_prefetch_is_one_instruction_and_safe_at_any_index():
    function = compiled(lambda array: prefetch(array, 10**12))
    function(np.zeros(1))
    assert "llvm.prefetch" in function.inspect_llvm(function.signatures[0])
