"""Only the first fit of a shape of tree compiles."""

import os
import subprocess
import sys

import jax
import numpy as np
from numba.core import event

import ihlda_ppl as ih

SHORT = {"width": 2, "chains": 1, "warmup": 3, "draws": 3, "progress": False}
NEXT_PROCESS = f"""
import jax.monitoring, ihlda_ppl as ih
from numba.core import event
seen = []
jax.monitoring.register_event_duration_secs_listener(lambda name, _, fun_name="": seen.append(fun_name))
with event.install_recorder("numba:compile") as numba_compiles:
    ih.fit([list("abcab"), list("cdecd")] * 10, **{SHORT})
assert not numba_compiles.buffer and not [name for name in seen if "program" in name], seen
"""


def random_documents(n_documents, length, n_words):
    words = np.random.default_rng(0).zipf(1.3, (n_documents, length)) % n_words
    return np.char.add("w", words.astype(str)).tolist()


def test_another_corpus_compiles_nothing_in_this_process_or_the_next():
    ih.fit(random_documents(20, 10, 8), **SHORT)
    seen = []

    def listener(name, seconds, **details):
        seen.append(name)

    jax.monitoring.register_event_duration_secs_listener(listener)
    try:
        with event.install_recorder("numba:compile") as numba_compiles:
            fit = ih.fit(random_documents(10, 1500, 30), **SHORT)
        assert not numba_compiles.buffer and not seen
        assert "n_steps" in fit.trace["sample_stats"]
        jax.jit(lambda x: x + 1)(1.0)
        assert seen  # so the listener does hear of a compilation
    finally:
        jax.monitoring.unregister_event_duration_listener(listener)

    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    command = [sys.executable, "-c", NEXT_PROCESS]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def test_a_default_fit_of_a_large_corpus_loads_no_jax_and_no_move_that_reshapes_the_tree():
    program = """
import sys, ihlda_ppl as ih
from ihlda_ppl.sampling import settings
settings.MANY_SHORT = settings.Lengths(2, 1, 2)
fit = ih.fit([list("abcab") * 20, list("cdecd") * 20] * 200, progress=False)
print(fit.describe()["moves"], len(str(fit)) > 0, "jax" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=300)
    assert done.stdout.strip() == "['sibling_swap', 'seating'] True False", done.stderr
