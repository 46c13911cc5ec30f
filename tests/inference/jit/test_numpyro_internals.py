import jax
import pytest
from numpyro.infer import MCMC
from numpyro.util import fori_loop

import ihlda_ppl as ih
from ihlda_inference.jit.numpyro_internals import loops_in_python, loops_run_in_python


@pytest.mark.parametrize("wanted", [True, False])
def test_the_switch_decides_how_numpyro_loops(wanted):
    turns = []
    with loops_in_python(not wanted):
        with loops_in_python(wanted):
            fori_loop(0, 3, lambda i, total: turns.append(i) or total, 0)
        assert loops_run_in_python() is not wanted
    assert len(turns) == (3 if wanted else 1)  # a compiled loop traces its body once
    assert not loops_run_in_python()


def test_mcmc_resumes_without_building_a_new_start(monkeypatch):
    spec = ih.ModelSpec(2, None)
    kernel = ih.IhLDAKernel(spec, ih.Simulator(spec, 0).joint([3], 2)[0], init="random")
    with ih.eager():
        mcmc = MCMC(kernel, num_warmup=1, num_samples=2, progress_bar=False)
        mcmc.warmup(jax.random.key(0))
        monkeypatch.setattr(kernel, "init", None)
        mcmc.run(jax.random.key(1))
    assert mcmc.last_state.iteration == 3
