"""Every use of a name that NumPyro does not promise to keep. A test exercises each."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpyro.util
from numpyro.infer.mcmc import MCMCKernel


def loops_run_in_python() -> bool:
    return numpyro.util._DISABLE_CONTROL_FLOW_PRIM


@contextmanager
def loops_in_python(wanted: bool) -> Iterator[None]:
    """Whether NumPyro's loops, those of `MCMC` and of NUTS, run in Python or are compiled."""
    before, numpyro.util._DISABLE_CONTROL_FLOW_PRIM = loops_run_in_python(), wanted
    try:
        yield
    finally:
        numpyro.util._DISABLE_CONTROL_FLOW_PRIM = before


class Resumable(MCMCKernel):
    """Tells `MCMC` that it need not call `init` again, and build a new start, in order to resume."""

    @property
    def _sample_fn(self) -> object:
        return self.sample
