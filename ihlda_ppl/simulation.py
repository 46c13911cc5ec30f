"""The public name of `ihlda_ppl.validation.simulation`."""

from ihlda_ppl.validation.simulation import *  # noqa: F403
