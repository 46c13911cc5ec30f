"""A compiled program is read from disk only if it is the same program."""

import os
import pickle
import subprocess
import sys

import jax
import numpy as np
import numpyro.distributions as dist
import pytest

from ihlda_inference.jit.executables import compiled_once
from ihlda_inference.sticks.program import Program
from ihlda_models import ModelSpec, collapsed_model

X = np.ones(5000, np.float32)
WITH_THE_CACHE_OF_JAX = """
import jax, numpy as np
from ihlda_inference.jit.executables import compiled_once
x = np.ones(50, np.float32)
for identity in "abb":
    jax.clear_caches()
    assert compiled_once(lambda x: (x + 2).cumsum().max(), (x,), identity)(x) == 150
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IHLDA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def value_and_traces(factor, identity, x=X):
    traces = []
    function = compiled_once(lambda x: traces.append(1) or (factor * x).sum(), (x,), identity)
    return float(function(x)), len(traces)


def test_a_known_program_is_not_even_traced_again(cache):
    found = [value_and_traces(factor, factor) for factor in (2, 2, 3)]
    assert found == [(10_000, 1), (10_000, 0), (15_000, 1)]
    assert value_and_traces(2, 2, X[:3]) == (6, 1)


def test_a_users_program_is_known_by_all_of_its_constants(cache):
    factors = np.arange(len(X), dtype=np.float32) % 2
    other = factors + (np.arange(len(X)) == 2500)
    assert [value_and_traces(each, None)[0] for each in (factors, other, factors)] == [2500, 2501, 2500]
    assert len(list((cache / "nuts").iterdir())) == 2


def test_a_program_that_calls_python_is_not_kept(cache):
    compiled_once(lambda x: jax.pure_callback(np.negative, x, x), (X,), None)
    assert not cache.exists()


def test_a_damaged_file_compiles_again_and_is_mended(cache):
    value_and_traces(2, "same")
    (file,) = (cache / "nuts").iterdir()
    contents = bytearray(file.read_bytes())
    contents[len(contents) // 2] ^= 1
    file.write_bytes(contents)
    assert [value_and_traces(2, "same") for _ in range(2)] == [(10_000, 1), (10_000, 0)]


def test_a_file_is_checked_before_any_of_it_is_unpickled(cache):
    class Marking:
        def __reduce__(self):
            return os.mkdir, (str(cache / "mark"),)

    value_and_traces(2, "same")
    (file,) = (cache / "nuts").iterdir()
    file.write_bytes(pickle.dumps(Marking()))
    assert value_and_traces(2, "same") == (10_000, 1) and not (cache / "mark").exists()


def test_a_file_in_place_of_the_folder_is_no_obstacle(cache):
    cache.write_text("")
    assert value_and_traces(2, "same") == (10_000, 1)


def test_what_is_kept_runs_when_the_cache_of_jax_has_the_same_program(cache):
    settings = {"JAX_COMPILATION_CACHE_DIR": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    command = [sys.executable, "-c", WITH_THE_CACHE_OF_JAX]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_each_model_has_an_identity_of_its_own_and_a_users_code_has_none():
    choices = [
        {},
        {"depth": 2},
        {"width": (6, 5)},
        {"scaling": "parent"},
        *({"fixed": {"theta": theta}} for theta in (1.0, 1 + 1e-15, [1, 1, 2])),
        *({"priors": {"b": prior}} for prior in (dist.Gamma(1, 2), dist.Gamma(1, 3), dist.Weibull(1, 2))),
        {"priors": {"a": dist.Gamma(1, 2)}},
    ]
    identities = {repr(Program(collapsed_model, ModelSpec(**choice))._identity()) for choice in choices}
    assert len(identities - {"None"}) == len(choices)
    assert Program(lambda *arguments: collapsed_model(*arguments), ModelSpec())._identity() is None
    unnamed = ModelSpec(priors={"b": dist.TruncatedNormal(low=0.0)})
    assert Program(collapsed_model, unnamed)._identity() is None
