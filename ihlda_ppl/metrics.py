"""The public name of `ihlda_ppl.scoring.metrics`."""

from ihlda_ppl.scoring.metrics import *  # noqa: F403
